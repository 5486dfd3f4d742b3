// As substitute.h, for larger triangles. See tiles.h.
//
// Launch: a threadgroup of 32 by some ways of threads, for each 32 columns of each b.
// Limits: fewer than 2^31 elements in each array, and pivots within the matrix.

TAKE_TILES;
constexpr bool IS_FLOAT32 = sizeof(Number) == 4;

const uint n = words[1], columns = words[2], across = divide_up(columns, TILE);
const uint item = here.group_x / across, wanted = here.group_x % across * TILE + here.lane;
const uint column = lesser(wanted, columns - 1);  // A lane past the end stores nothing.

const auto stored_a = matrix_in<T>(a, item, n, n);
const auto whole = !FROM_LU && words[4] ? stored_a.transposed() : stored_a;
const auto stored_b = matrix_in<T>(b, item, n, columns).from_column(column);
const auto result = matrix_in<T>(shared_by_threads(out), item, n, columns).from_column(column);

ROLLED for (uint stage = 0; stage < (FROM_LU ? 2 : 1); stage++) {
  // In reverse order, an upper triangle is a lower one.
  const bool is_lower = FROM_LU ? stage == 0 : words[3] != words[4];
  const bool has_unit_diagonal = FROM_LU ? stage == 0 : words[5];
  const auto system = is_lower ? whole : whole.reversed(n, n);
  const auto given = is_lower ? stored_b : stored_b.reversed(n, 1);
  const auto x = is_lower ? result : result.reversed(n, 1);

  ROLLED for (uint top = 0; top < n; top += TILE) {
    const uint height = lesser(TILE, n - top), own = top + lesser(here.lane, height - 1);
    const uint behind = FROM_LU && stage == 0 ? row_behind(own, pivots + item * n, n, false) : own;
    for (uint i = here.y; i < height; i += here.height) {
      const uint row = FROM_LU ? from_lane(behind, i) : top + i;
      const Number of_identity = from_real(Real(int(row == column)), As<Number>());
      corner.set(i, here.lane, system.get(top + i, own));
      rests.set(i, 0, stage ? x.get(row, 0) : FROM_LU && words[3] ? of_identity : given.get(row, 0));
    }
    group_barrier();
    subtract_known<DEPTH, false>(here, system, x, rests, top, height);
    wait_for_all_writes();
    if (IS_FLOAT32 && here.y == 0) {  // In registers, no row waits for the loads of a long sum.
      Number held[TILE];
      UNROLL for (uint i = 0; i < TILE; i++) held[i] = rests.get(lesser(i, height - 1), 0);
      UNROLL for (uint i = 0; i < TILE; i++) {
        if (i >= height) continue;
        if (!has_unit_diagonal) held[i] = held[i] / corner.get(i, i);
        if (wanted < columns) x.set(top + i, 0, held[i]);
        UNROLL for (uint k = i + 1; k < TILE; k++) held[k] = fused(corner.get(k, i), -held[i], held[k]);
      }
    }
    ROLLED for (uint i = 0; !IS_FLOAT32 && here.y == 0 && i < height; i++) {
      Number value = remainder_of(corner, rests, i);
      if (!has_unit_diagonal) value = value / corner.get(i, i);
      rests.set(i, 0, value);
      if (wanted < columns) x.set(top + i, 0, value);
    }
    wait_for_all_writes();
  }
}
