// The short transforms from which fft_columns.h makes a long one.

// Unlike each dialect's own complex type, it may lie in threadgroup memory.
template <typename Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real real, imag;
};

template <typename Real, typename T>
INLINE Pair<Real> pair_of(T z) { return {z.real, z.imag}; }

INLINE float multiply_add(float a, float b, float c) { return fma(a, b, c); }
#ifdef MLXBACKEND_FLOAT64
INLINE Double multiply_add(Double a, Double b, Double c) { return float64::fma(a, b, c); }
#endif

template <typename Real>
INLINE Pair<Real> plus(Pair<Real> a, Pair<Real> b) { return {a.real + b.real, a.imag + b.imag}; }

template <typename Real>
INLINE Pair<Real> minus(Pair<Real> a, Pair<Real> b) { return {a.real - b.real, a.imag - b.imag}; }

template <typename Real>
INLINE Pair<Real> times(Pair<Real> a, Pair<Real> b) {
  return {multiply_add(a.real, b.real, -(a.imag * b.imag)),
          multiply_add(a.real, b.imag, a.imag * b.real)};
}

template <typename Real>
INLINE Pair<Real> plus_scaled(Pair<Real> total, Real factor, Pair<Real> z) {
  return {multiply_add(factor, z.real, total.real), multiply_add(factor, z.imag, total.imag)};
}

template <typename Real, int RADIX>
struct Pairs {
  Pair<Real> item[RADIX];
};

// The transform of `given`. Terms q and RADIX - q meet conjugate roots, and so do such results.
template <typename Real, int RADIX>
INLINE Pairs<Real, RADIX> butterfly(Pairs<Real, RADIX> given, Pairs<Real, RADIX> roots) {
  Pairs<Real, RADIX> result;
  UNROLL for (int p = 0; 2 * p <= RADIX; p++) {
    const bool is_single = p == 0 || 2 * p == RADIX;
    Pair<Real> even = given.item[0], odd = {};
    if (RADIX % 2 == 0) {
      even = p % 2 ? minus(even, given.item[RADIX / 2]) : plus(even, given.item[RADIX / 2]);
    }
    UNROLL for (int q = 1; 2 * q < RADIX; q++) {
      const Pair<Real> root = roots.item[p * q % RADIX];
      even = plus_scaled(even, root.real, plus(given.item[q], given.item[RADIX - q]));
      if (!is_single) odd = plus_scaled(odd, root.imag, minus(given.item[q], given.item[RADIX - q]));
    }
    const Pair<Real> turned = {-odd.imag, odd.real};
    result.item[p] = is_single ? even : plus(even, turned);
    if (!is_single) result.item[RADIX - p] = minus(even, turned);
  }
  return result;
}

// A thread's column: where it starts in the arrays, and the distance between its elements.
struct Column {
  uint start, pitch;
  bool exists;
};

// Splits each stretch of SPAN elements into RADIX shorter ones, in place. The first stage reads x.
// The last writes out, where the digits of a position, in the bases BASE0 to BASE2, are reversed.
template <typename T, typename Real, int LENGTH, int COLUMNS, int SPAN, int RADIX, int BASE0,
          int BASE1, int BASE2, typename In, typename Roots, typename Tile, typename Out>
INLINE void stage(Place here, Column column, In x, Roots roots, Tile tile, Out out) {
  if (RADIX == 1) return;
  const uint gap = SPAN / RADIX, own = here.x % COLUMNS;
  const Real factor = pair_of<Real>(T(roots[LENGTH])).real;
  Pairs<Real, RADIX> short_roots, values;
  UNROLL for (int q = 0; q < RADIX; q++) {
    short_roots.item[q] = pair_of<Real>(T(roots[q * (LENGTH / RADIX)]));
  }
  if (SPAN < LENGTH) group_barrier();
  if (!column.exists) return;

  for (uint turn = here.x / COLUMNS; turn < LENGTH / RADIX; turn += GROUP_SIZE / COLUMNS) {
    const uint phase = turn % gap, first = turn / gap * SPAN + phase;
    UNROLL for (int q = 0; q < RADIX; q++) {
      const uint at = first + q * gap;
      if (SPAN == LENGTH) values.item[q] = pair_of<Real>(T(x[column.start + at * column.pitch]));
      if (SPAN < LENGTH) values.item[q] = tile[at * COLUMNS + own];
    }
    values = butterfly(values, short_roots);
    if (gap > 1) {
      UNROLL for (int p = 0; p < RADIX; p++) {
        const Pair<Real> root = pair_of<Real>(T(roots[p * phase * (LENGTH / SPAN)]));
        tile[(first + p * gap) * COLUMNS + own] = p ? times(values.item[p], root) : values.item[p];
      }
      continue;
    }
    const uint rest0 = LENGTH / BASE0, rest1 = rest0 / BASE1, rest2 = rest1 / BASE2;
    const uint lowest =
        first / rest0 + BASE0 * (first / rest1 % BASE1 + BASE1 * (first / rest2 % BASE2));
    UNROLL for (int p = 0; p < RADIX; p++) {
      const uint at = column.start + (lowest + p * (LENGTH / RADIX)) * column.pitch;
      out[at] = T{factor * values.item[p].real, factor * values.item[p].imag};
    }
  }
}
