// x (batch, channels, lengths) read at `places` (batch, points, AXES), from TAPS elements along
// each axis. That gives out (batch, channels, points). With GRID, the places have their axes in
// reverse, and run from -1 to 1 along each.
//
// Launch: a thread for each POINTS points of each item of the batch, and each SHARE channels.
// Limits: fewer than 2^31 elements in each array, and lengths of at most 2^24.

enum : uint { CORNERS = TAPS * TAPS * (AXES == 3 ? TAPS : 1) };

const uint batch = words[0], channels = words[1], points = words[2], threads = words[3];
const uint at = here.group_x * GROUP_SIZE + here.x, line = quotient(at, words[4], words[5]);
const uint first = at - line * threads, shares = divide_up(channels, SHARE);
const uint item = line / shares, top = line % shares * SHARE;
if (item >= batch) return;

uint plane = 1;
UNROLL for (uint axis = 0; axis < AXES; axis++) plane *= words[8 + axis];

int sources[POINTS][CORNERS];  // -1 outside the array
float weights[POINTS][CORNERS];
UNROLL for (uint i = 0; i < POINTS; i++) {
  const uint start = (item * points + lesser(first + i * threads, points - 1)) * AXES;
  Neighbour around[AXES][TAPS];
  UNROLL for (uint axis = 0; axis < AXES; axis++) {
    const Edges edges = {words[8 + axis], words[6], words[7] != 0};
    const float given = places[start + (GRID ? AXES - 1 - axis : axis)];
    UNROLL for (uint tap = 0; tap < TAPS; tap++) {
      around[axis][tap] = neighbour(edges, GRID ? in_elements(edges, given) : given, tap, TAPS);
    }
  }
  UNROLL for (uint corner = 0; corner < CORNERS; corner++) {
    uint source = 0, step = CORNERS;
    bool is_within = true;
    weights[i][corner] = 1.0f;
    UNROLL for (uint axis = 0; axis < AXES; axis++) {
      step /= TAPS;
      const Neighbour near = around[axis][corner / step % TAPS];
      source = source * words[8 + axis] + near.position;
      weights[i][corner] *= near.weight;
      is_within = is_within && near.position >= 0;
    }
    sources[i][corner] = is_within ? int(source) : -1;
  }
}

// One channel at a time, so that the threadgroup finds its plane in the cache.
ROLLED for (uint channel = top; channel < lesser(top + SHARE, channels); channel++) {
  const uint slice = item * channels + channel;
  float sums[POINTS] = {};
  UNROLL for (uint i = 0; i < POINTS; i++) {
    UNROLL for (uint corner = 0; corner < CORNERS; corner++) {
      const int source = sources[i][corner];
      const float value = source < 0 ? 0.0f : float(x[slice * plane + source]);
      sums[i] = fma(weights[i][corner], value, sums[i]);
    }
  }
  UNROLL for (uint i = 0; i < POINTS; i++) {
    if (first + i * threads < points) out[slice * points + first + i * threads] = sums[i];
  }
}
