// Substitution by one thread, in blocks of rows whose loads are in flight together.

// Solves, in place in column 0 of x, the lower triangle of the n rows of `a`.
template <int BLOCK, typename A, typename X>
INLINE void substitute_down(A a, X x, uint n, bool has_unit_diagonal) {
  typedef typename A::Number Number;
  ROLLED for (uint top = 0; top < n; top += BLOCK) {
    Number rests[BLOCK];
    UNROLL for (uint i = 0; i < BLOCK; i++) rests[i] = x.get(lesser(top + i, n - 1), 0);
    ROLLED for (uint left = 0; left < top; left += BLOCK) {
      Number known[BLOCK];
      UNROLL for (uint j = 0; j < BLOCK; j++) known[j] = -x.get(left + j, 0);
      UNROLL for (uint i = 0; i < BLOCK; i++) {
        UNROLL for (uint j = 0; j < BLOCK; j++) {
          rests[i] = fused(a.get(lesser(top + i, n - 1), left + j), known[j], rests[i]);
        }
      }
    }
    UNROLL for (uint i = 0; i < BLOCK; i++) {
      if (top + i >= n) break;
      UNROLL for (uint j = 0; j < i; j++) {
        rests[i] = fused(a.get(top + i, top + j), -rests[j], rests[i]);
      }
      if (!has_unit_diagonal) rests[i] = rests[i] / a.get(top + i, top + i);
      x.set(top + i, 0, rests[i]);
    }
  }
}
