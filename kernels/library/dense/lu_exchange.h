// The strip after the swaps of lu_panel.h, with that panel's factors and its rows of U in their
// places. `upper` (count, width, 32) gets those rows right of the panel, and zeros elsewhere.
//
// Launch: a threadgroup for each column of each strip, with the words of panels.h.
// Limits: fewer than 2^31 elements in each array.

const uint width = words[0], rows = words[1], start = words[2], steps = lesser(PANEL, width - start);
const uint item = here.group_x / width, column = here.group_x % width, first = here.group_x * rows;
const bool is_own = within(column, start, start + steps), is_right = column >= start + steps;
const auto top = matrix_in<float>(corner, item, PANEL, PANEL);

threadgroup uint swaps[PANEL];
if (here.x < steps) swaps[here.x] = uint(pivots[item * width + start + here.x]) - start;
group_barrier();

for (uint i = here.x; i < rows; i += GROUP_SIZE) {
  if (within(i, start, start + steps)) continue;
  if (i >= start && is_own) {
    out[first + i] = lower[(item * PANEL + column - start) * rows + i];
  } else {
    out[first + i] = strip[first + (i < start ? i : start + row_behind(i - start, &swaps[0], steps, false))];
  }
}

if (here.simd != 0) return;
const uint own = lesser(here.lane, steps - 1);
float value = strip[first + start + row_behind(own, &swaps[0], steps, false)];
if (is_own) value = top.get(own, column - start);
if (is_right) {  // The panel is then a whole one.
  UNROLL for (uint k = 0; k < PANEL; k++) {
    const float known = from_lane(value, k), factor = top.get(own, k);
    if (own > k) value = fma(-factor, known, value);
  }
}
if (here.lane < steps) out[first + start + own] = value;
upper[here.group_x * PANEL + here.lane] = is_right ? value : 0.0f;
