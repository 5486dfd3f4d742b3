// The LU factors of a panel, in Crout's order, which writes each column once. See panels.h.
//
// `corner` gets the panel's top rows, and `lower` the rows below them, with zeros above. `pivots`
// gets the `earlier` ones and those of this panel.

TAKE_PANEL(lower);

enum : uint { ROWS = 4, DEPTH = 4 };
threadgroup float top[PANEL * PANEL], sizes[WAYS];
threadgroup uint places[WAYS];

for (uint k = here.x; k < width; k += THREADS) {
  if (!within(k, start, start + steps)) pivots[item * width + k] = k < start ? earlier[item * width + k] : 0;
}

float divisor = 1.0f;  // Of the column before, which the pass over the next one applies.
for (uint k = 0; k < steps; k++) {
  // NaN is never larger, so it cannot lead outside the matrix.
  Candidate best = {-1.0f, start + k};
  for (uint first = start + k + here.x; first < rows; first += ROWS * THREADS) {
    uint at[ROWS];
    float sums[ROWS], last[ROWS];
    UNROLL for (uint r = 0; r < ROWS; r++) {
      at[r] = first + r * THREADS < rows ? first + r * THREADS : first;
      sums[r] = work.get(at[r], k);
      last[r] = k ? work.get(at[r], k - 1) / divisor : 0.0f;
    }
    ROLLED for (uint left = 0; left + 1 < k; left += DEPTH) {
      float known[DEPTH][ROWS];
      UNROLL for (uint j = 0; j < DEPTH; j++) {
        UNROLL for (uint r = 0; r < ROWS; r++) known[j][r] = work.get(at[r], left + j);
      }
      UNROLL for (uint j = 0; j < DEPTH; j++) {
        if (left + j + 1 >= k) break;
        UNROLL for (uint r = 0; r < ROWS; r++) sums[r] = fma(-known[j][r], top[(left + j) * PANEL + k], sums[r]);
      }
    }
    UNROLL for (uint r = 0; r < ROWS; r++) {
      if (first + r * THREADS >= rows) break;
      if (k) {
        sums[r] = fma(-last[r], top[(k - 1) * PANEL + k], sums[r]);
        work.set(at[r], k - 1, last[r]);
      }
      work.set(at[r], k, sums[r]);
      if (fabs(sums[r]) > best.size) best = {fabs(sums[r]), at[r]};
    }
  }
  best = best_of_lanes(best, here.lane);
  if (here.lane == 0) sizes[here.simd] = best.size, places[here.simd] = best.row;
  wait_for_all_writes();

  if (here.simd == 0) {
    const uint row = best_of_lanes({sizes[here.lane % WAYS], places[here.lane % WAYS]}, here.lane).row;
    float value = work.get(row, here.lane);
    work.set(row, here.lane, work.get(start + k, here.lane));
    work.set(start + k, here.lane, 0.0f);
    for (uint j = 0; j < k; j++) {
      const float factor = from_lane(value, j);
      if (here.lane > k) value = fma(-factor, top[j * PANEL + here.lane], value);
    }
    top[k * PANEL + here.lane] = value;
    corner[(item * PANEL + k) * PANEL + here.lane] = value;
    if (here.lane == 0) pivots[item * width + start + k] = int(row);
  }
  wait_for_all_writes();
  divisor = top[k * PANEL + k] == 0.0f ? 1.0f : top[k * PANEL + k];
}
for (uint i = start + steps + here.x; i < rows; i += THREADS) {
  work.set(i, steps - 1, work.get(i, steps - 1) / divisor);
}
