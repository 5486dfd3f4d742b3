// `Double` as CUDA's own double, under the names that binary64.h gives the software type.
//
// The functions are CUDA's, and have its errors. Those may pass 2 ULP in asinh and acosh.

typedef double Double;

namespace float64 {

constexpr Double from_bits(uint64_t bits) { return __builtin_bit_cast(double, bits); }
constexpr uint64_t to_bits(Double x) { return __builtin_bit_cast(uint64_t, x); }

FLOAT64_INLINE float round_to_odd_float(Double x) {
  const float truncated = __double2float_rz(x);
  return __uint_as_float(__float_as_uint(truncated) | uint32_t(truncated != x));
}

// `using ::exp` would also bring the overload for float, which callers define for themselves.
#define FLOAT64_UNARY(name) FLOAT64_INLINE Double name(Double x) { return ::name(x); }
#define FLOAT64_BINARY(name) FLOAT64_INLINE Double name(Double x, Double y) { return ::name(x, y); }
#define FLOAT64_TEST(name) FLOAT64_INLINE bool name(Double x) { return ::name(x); }
FLOAT64_UNARY(sqrt) FLOAT64_UNARY(rsqrt) FLOAT64_UNARY(fabs)
FLOAT64_UNARY(floor) FLOAT64_UNARY(ceil) FLOAT64_UNARY(trunc) FLOAT64_UNARY(rint)
FLOAT64_UNARY(exp) FLOAT64_UNARY(exp2) FLOAT64_UNARY(expm1)
FLOAT64_UNARY(log) FLOAT64_UNARY(log2) FLOAT64_UNARY(log10) FLOAT64_UNARY(log1p)
FLOAT64_UNARY(sin) FLOAT64_UNARY(cos) FLOAT64_UNARY(tan)
FLOAT64_UNARY(asin) FLOAT64_UNARY(acos) FLOAT64_UNARY(atan)
FLOAT64_UNARY(sinh) FLOAT64_UNARY(cosh) FLOAT64_UNARY(tanh)
FLOAT64_UNARY(asinh) FLOAT64_UNARY(acosh) FLOAT64_UNARY(atanh)
FLOAT64_BINARY(copysign) FLOAT64_BINARY(fmod) FLOAT64_BINARY(pow)
FLOAT64_BINARY(atan2)
FLOAT64_TEST(isnan) FLOAT64_TEST(isinf) FLOAT64_TEST(isfinite) FLOAT64_TEST(signbit)
FLOAT64_INLINE Double fma(Double x, Double y, Double z) { return ::fma(x, y, z); }
FLOAT64_INLINE Double ldexp(Double x, int n) { return ::ldexp(x, n); }

// CUDA's own is wrong for the greatest double and the least. A side that short changes no bit.
FLOAT64_INLINE Double hypot(Double x, Double y) {
  const Double longer = ::fmax(::fabs(x), ::fabs(y)), shorter = ::fmin(::fabs(x), ::fabs(y));
  return shorter < longer * 0x1p-27 ? longer : ::hypot(x, y);
}

}  // namespace float64
