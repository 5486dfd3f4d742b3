// The reflections that reduce a panel, with LAPACK's signs. See panels.h.
//
// `vectors` gets V, with zeros where no reflection was needed, and `weights` the `earlier` ones and
// 1 / tau, or 1. Together they are I - V inv(S) V^T, and `weighted` gets inv(S) V^T. S is the upper
// triangle of V^T V, with the weights on its diagonal.

TAKE_PANEL(vectors);

enum : uint { ITEMS = 16 };
threadgroup float s[PANEL * PANEL], peaks[WAYS], sums[WAYS];

for (uint k = 0; k < steps; k++) {
  // Scaled, the column's squares neither overflow nor vanish.
  const uint diagonal = start + k;
  const float top = work.get(diagonal, k);
  float below = 0.0f, squares = 0.0f;
  for (uint i = diagonal + 1 + here.x; i < rows; i += THREADS) below = larger(below, fabs(work.get(i, k)));
  below = largest_of_lanes(below, here.lane);
  if (here.lane == 0) peaks[here.simd] = below;
  group_barrier();
  below = largest_of_lanes(peaks[here.lane % WAYS], here.lane);
  const float scale = power_of_two(-exponent_of(larger(below, fabs(top))), top);
  for (uint i = diagonal + here.x; i < rows; i += THREADS) squares = plus_square(squares, work.get(i, k) * scale);
  squares = sum_of_lanes(squares, here.lane);
  if (here.lane == 0) sums[here.simd] = squares;
  wait_for_all_writes();

  const float share = here.lane < WAYS ? sums[here.lane] : 0.0f;
  const float length = precise::sqrt(sum_of_lanes(share, here.lane));
  const float beta = top < 0.0f ? length : -length, gap = top * scale - beta;
  const bool is_done = below == 0.0f;
  const float tau = is_done ? 1.0f : -gap / beta;
  for (uint i = start + here.x; i < rows; i += THREADS) {
    work.set(i, k, is_done || i < diagonal ? 0.0f : i == diagonal ? 1.0f : work.get(i, k) * scale / gap);
  }
  if (here.x == 0) s[k * PANEL + k] = 1.0f / tau;
  wait_for_all_writes();

  // Its product with an earlier column goes into S, and that with a later one reflects the column.
  for (uint j = here.simd; j < steps; j += WAYS) {
    if (j == k) continue;
    float along = 0.0f;
    ROLLED for (uint first = diagonal + here.lane; first < rows; first += ITEMS * SIMD_SIZE) {
      UNROLL for (uint n = 0; n < ITEMS; n++) {
        const uint i = first + n * SIMD_SIZE;
        along = fma(i < rows ? work.get(i, k) : 0.0f, i < rows ? work.get(i, j) : 0.0f, along);
      }
    }
    along = sum_of_lanes(along, here.lane);
    if (j < k && here.lane == 0) s[j * PANEL + k] = along;
    ROLLED for (uint first = diagonal + here.lane; j > k && first < rows; first += ITEMS * SIMD_SIZE) {
      float reflected[ITEMS];
      UNROLL for (uint n = 0; n < ITEMS; n++) {
        const uint i = first + n * SIMD_SIZE;
        reflected[n] = i < rows ? fma(-tau * along, work.get(i, k), work.get(i, j)) : 0.0f;
      }
      UNROLL for (uint n = 0; n < ITEMS; n++) {
        if (first + n * SIMD_SIZE < rows) work.set(first + n * SIMD_SIZE, j, reflected[n]);
      }
    }
  }
  wait_for_all_writes();
}

for (uint k = here.x; k < width; k += THREADS) {
  const bool is_own = within(k, start, start + steps);
  weights[item * width + k] = is_own ? s[(k - start) * (PANEL + 1)] : k < start ? earlier[item * width + k] : 1.0f;
}
const auto result = matrix_in<float>(weighted, item, PANEL, rows).transposed();
ROLLED for (uint i = here.x; i < rows; i += THREADS) {
  float row[PANEL];
  UNROLL for (uint j = 0; j < PANEL; j++) row[j] = work.get(i, j);
  UNROLL for (uint back = 0; back < PANEL; back++) {
    const uint k = PANEL - 1 - back;
    if (k < steps) {
      row[k] /= s[k * PANEL + k];
      UNROLL for (uint j = 0; j < k; j++) row[j] = fma(-s[j * PANEL + k], row[k], row[j]);
    }
    result.set(i, k, row[k]);
  }
}
