// Substitution by a threadgroup, 32 rows at a time. Each lane has a column of the unknowns `x`.
//
// The SIMD groups, or ways, share the products with the rows that are known. The first one then
// solves the corner, which is the tile on the diagonal. `rests` is the lane's column of a tile.

enum : uint { TILE = SIMD_SIZE };

#define TAKE_TILES                                                                     \
  typedef typename Kind<T>::Real Real;                                                 \
  typedef typename Kind<T>::Number Number;                                             \
  threadgroup Number cells[2 * TILE * TILE];                                           \
  const auto corner = matrix_in<Number>(&cells[0], 0, TILE, TILE);                     \
  const auto rests = matrix_in<Number>(&cells[0], 1, TILE, TILE).from_column(here.lane)

// Takes from `height` rests the products of their rows of `a`, from `top` on, with the rows of `x`
// above `top`. DEPTH of those are in flight together.
template <int DEPTH, bool CONJUGATED, typename A, typename X, typename R>
INLINE void subtract_known(Place here, A a, X x, R rests, uint top, uint height) {
  typedef typename A::Number Number;
  enum : uint { ROWS = DEPTH > 1 ? 4 : 1 };
  ROLLED for (uint first = here.y * ROWS; top && first < height; first += here.height * ROWS) {
    Number sums[ROWS];
    UNROLL for (uint i = 0; i < ROWS; i++) sums[i] = rests.get(first + i, 0);
    ROLLED for (uint left = 0; left < top; left += DEPTH) {
      UNROLL for (uint j = 0; j < DEPTH; j++) {
        const Number known = -x.get(left + j, 0);
        UNROLL for (uint i = 0; i < ROWS; i++) {
          const Number factor = a.get(top + lesser(first + i, height - 1), left + j);
          sums[i] = fused(CONJUGATED ? conjugate(factor) : factor, known, sums[i]);
        }
      }
    }
    UNROLL for (uint i = 0; i < ROWS; i++) rests.set(first + i, 0, sums[i]);
  }
}

// Row i of the rests, less the products of the corner's row with the solved rows above it.
template <typename M>
INLINE typename M::Number remainder_of(M corner, M rests, uint i) {
  auto total = rests.get(i, 0);
  for (uint j = 0; j < i; j++) total = fused(corner.get(i, j), -rests.get(j, 0), total);
  return total;
}
