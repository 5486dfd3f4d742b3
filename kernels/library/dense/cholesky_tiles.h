// As cholesky.h, for larger matrices. `factor` is the transpose of the lower factor. See tiles.h.
//
// Launch: a threadgroup of 32 by some ways of threads, for each matrix.
// Limits: fewer than 2^31 elements.

TAKE_TILES;

const uint n = words[0];
const Number zero = from_real(Real(0), As<Number>());
const auto given = matrix_in<T>(x, here.group_x, n, n);
const auto upper = matrix_in<T>(shared_by_threads(factor), here.group_x, n, n);

bool holds = true;
ROLLED for (uint top = 0; top < n; top += TILE) {
  const uint height = lesser(TILE, n - top);
  for (uint i = here.y; i < height; i += here.height) {
    for (uint j = here.lane; j < top; j += TILE) upper.set(top + i, j, zero);
  }
  ROLLED for (uint left = top; left < n; left += TILE) {
    const uint column = lesser(left + here.lane, n - 1);
    for (uint i = here.y; i < height; i += here.height) rests.set(i, 0, given.get(column, top + i));
    group_barrier();
    subtract_known<DEPTH, true>(here, upper.transposed(), upper.from_column(column), rests, top, height);
    group_barrier();
    ROLLED for (uint i = 0; here.y == 0 && i < height; i++) {
      Number value = remainder_of(corner, rests, i);
      if (left == top) {
        const Real square = of_lane(real_of(value), i), pivot = root_of(square);
        holds = holds && square > Real(0);
        value = here.lane == i ? from_real(pivot, As<Number>()) : here.lane > i ? value / pivot : zero;
        lane_barrier();
        corner.set(here.lane, i, conjugate(value));
        lane_barrier();
      } else {
        value = value / real_of(corner.get(i, i));
      }
      rests.set(i, 0, value);
      if (left + here.lane < n) upper.set(top + i, column, value);
    }
    wait_for_all_writes();
  }
}
if (here.x == 0 && here.y == 0) is_definite[here.group_x] = holds;
