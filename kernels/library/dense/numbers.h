// Real and complex numbers of both precisions, under one set of names.

template <typename Real>
struct Cx {
  Real real, imag;
};

// What a kernel computes in, for the type of an array's elements.
template <typename T>
struct Kind { typedef T Real, Number; };
template <typename R>
struct Kind<Cx<R>> { typedef R Real; typedef Cx<R> Number; };
template <>
struct Kind<complex64_t> : Kind<Cx<float>> {};

template <typename T>
struct As {};

INLINE float fused(float a, float b, float c) { return fma(a, b, c); }
INLINE float root_of(float x) { return precise::sqrt(x); }
INLINE float logarithm_of(float x) { return precise::log(x); }
INLINE float magnitude(float x) { return fabs(x); }
INLINE float epsilon(float) { return 0x1p-23f; }
INLINE int greatest_exponent(float) { return 126; }
INLINE int raw_exponent(float x) { return int(bits_of_float(x) >> 23 & 0xff) - 127; }
INLINE float power_of_two(int exponent, float) { return float_of_bits(uint(exponent + 127) << 23); }
INLINE float of_lane(float x, uint lane) { return from_lane(x, lane); }
INLINE Cx<float> number_of(complex64_t z) { return {z.real, z.imag}; }
INLINE complex64_t stored(Cx<float> z, As<complex64_t>) { return complex64_t(z.real, z.imag); }

#ifdef MLXBACKEND_FLOAT64
template <>
struct Kind<Complex128> : Kind<Cx<Double>> {};

INLINE Double fused(Double a, Double b, Double c) { return float64::fma(a, b, c); }
INLINE Double root_of(Double x) { return float64::sqrt(x); }
INLINE Double logarithm_of(Double x) { return float64::log(x); }
INLINE Double magnitude(Double x) { return float64::fabs(x); }
INLINE Double epsilon(Double) { return Double(0x1p-52f); }
INLINE int greatest_exponent(Double) { return 1022; }
INLINE int raw_exponent(Double x) { return int(float64::to_bits(x) >> 52 & 0x7ff) - 1023; }
INLINE Double power_of_two(int exponent, Double) {
  return float64::from_bits(uint64_t(exponent + 1023) << 52);
}
INLINE Double of_lane(Double x, uint lane) {
  return float64::from_bits(from_lane(float64::to_bits(x), lane));
}
INLINE Cx<Double> number_of(Complex128 z) { return {z.real, z.imag}; }
INLINE Complex128 stored(Cx<Double> z, As<Complex128>) { return {z.real, z.imag}; }
#endif

#define REAL template <typename R> INLINE

REAL R number_of(R x) { return x; }
REAL R stored(R x, As<R>) { return x; }
REAL R from_real(R x, As<R>) { return x; }
REAL Cx<R> from_real(R x, As<Cx<R>>) { return {x, R(0)}; }

REAL R larger(R a, R b) { return b > a || b != b ? b : a; }  // NaN wins.
REAL bool is_finite(R x) { return raw_exponent(x) <= greatest_exponent(x) + 1; }

// Of the power of two at or below x, within the range in which it has a reciprocal.
REAL int exponent_of(R x) {
  const int exponent = raw_exponent(x), limit = greatest_exponent(x);
  return exponent < -limit ? -limit : exponent > limit ? limit : exponent;
}

REAL R hypotenuse(R a, R b) {
  const int exponent = exponent_of(larger(magnitude(a), magnitude(b)));
  const R x = a * power_of_two(-exponent, a), y = b * power_of_two(-exponent, a);
  return root_of(fused(x, x, y * y)) * power_of_two(exponent, a);
}

REAL Cx<R> operator+(Cx<R> a, Cx<R> b) { return {a.real + b.real, a.imag + b.imag}; }
REAL Cx<R> operator-(Cx<R> a, Cx<R> b) { return {a.real - b.real, a.imag - b.imag}; }
REAL Cx<R> operator-(Cx<R> z) { return {-z.real, -z.imag}; }
REAL Cx<R> operator*(Cx<R> z, R x) { return {z.real * x, z.imag * x}; }
REAL Cx<R> operator/(Cx<R> z, R x) { return {z.real / x, z.imag / x}; }
REAL Cx<R> operator*(Cx<R> a, Cx<R> b) {
  return {fused(a.real, b.real, -(a.imag * b.imag)), fused(a.real, b.imag, a.imag * b.real)};
}

// With the divisor scaled to about 1. No product is fused, so that z / z is exactly 1.
REAL Cx<R> operator/(Cx<R> a, Cx<R> b) {
#pragma clang fp contract(off)
  const R scale = power_of_two(-exponent_of(larger(magnitude(b.real), magnitude(b.imag))), b.real);
  const Cx<R> x = a * scale, y = b * scale;
  const R square = y.real * y.real + y.imag * y.imag;
  return {(x.real * y.real + x.imag * y.imag) / square, (x.imag * y.real - x.real * y.imag) / square};
}

REAL Cx<R> fused(Cx<R> a, Cx<R> b, Cx<R> c) {
  return {fused(-a.imag, b.imag, fused(a.real, b.real, c.real)),
          fused(a.imag, b.real, fused(a.real, b.imag, c.imag))};
}

REAL R real_of(R x) { return x; }
REAL R real_of(Cx<R> z) { return z.real; }
REAL R imag_of(R) { return R(0); }
REAL R imag_of(Cx<R> z) { return z.imag; }
REAL R conjugate(R x) { return x; }
REAL Cx<R> conjugate(Cx<R> z) { return {z.real, -z.imag}; }
REAL bool is_zero(R x) { return x == R(0); }
REAL bool is_zero(Cx<R> z) { return z.real == R(0) && z.imag == R(0); }
REAL R magnitude(Cx<R> z) { return hypotenuse(z.real, z.imag); }
REAL R largest_part(R x) { return magnitude(x); }
REAL R largest_part(Cx<R> z) { return larger(magnitude(z.real), magnitude(z.imag)); }
REAL R plus_square(R total, R x) { return fused(x, x, total); }
REAL R plus_square(R total, Cx<R> z) { return fused(z.imag, z.imag, fused(z.real, z.real, total)); }
REAL Cx<R> of_lane(Cx<R> z, uint lane) { return {of_lane(z.real, lane), of_lane(z.imag, lane)}; }

// x over its magnitude, and 0 for 0.
REAL R phase_of(R x) { return x > R(0) ? R(1) : x < R(0) ? R(-1) : magnitude(x); }
REAL Cx<R> phase_of(Cx<R> z) { return is_zero(z) ? Cx<R>{R(0), R(0)} : z / magnitude(z); }

#undef REAL

// A matrix in any address space. A step may be negative, since the sums wrap.
template <typename Cell, typename P>
struct Matrix {
  typedef typename Kind<Cell>::Number Number;
  P cells;
  uint start, down, across;

  INLINE Number get(uint i, uint j) const {
    const Cell cell = cells[start + i * down + j * across];
    return number_of(cell);
  }
  INLINE void set(uint i, uint j, Number value) const {
    cells[start + i * down + j * across] = stored(value, As<Cell>());
  }
  INLINE Matrix from_column(uint j) const { return {cells, start + j * across, down, across}; }
  INLINE Matrix transposed() const { return {cells, start, across, down}; }
  // With the first `rows` and `columns` in reverse order.
  INLINE Matrix reversed(uint rows, uint columns) const {
    return {cells, start + (rows - 1) * down + (columns - 1) * across, 0 - down, 0 - across};
  }
};

// One of a stack of matrices in row order.
template <typename Cell, typename P>
INLINE Matrix<Cell, P> matrix_in(P cells, uint item, uint rows, uint columns) {
  return {cells, item * rows * columns, columns, 1};
}

// The row that `steps` swaps, of each row k with row pivots[k], bring to row `at`. With `undo`,
// that which undoing them brings there.
template <typename P>
INLINE uint row_behind(uint at, P pivots, uint steps, bool undo) {
  for (uint step = 0; step < steps; step++) {
    const uint k = undo ? step : steps - 1 - step, other = uint(pivots[k]);
    at = at == k ? other : at == other ? k : at;
  }
  return at;
}
