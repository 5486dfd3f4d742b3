// Metal's math, relational and integer functions, for scalars.
//
// They are plain overloads, as in Metal, so `max(1.0f, 2)` and `exp(1)` are ambiguous here too.
#pragma once

#include "fast_math.h"

#define SIM_UNARY_OF(T, name, value) \
  inline T name(T a) { const float x = a; return T(value); }
#define SIM_BINARY_OF(T, name, value) \
  inline T name(T a, T b) { const float x = a, y = b; return T(value); }
#define SIM_TERNARY_OF(T, name, value) \
  inline T name(T a, T b, T c) { const float x = a, y = b, z = c; return T(value); }
#define SIM_UNARY(...) SIM_EACH_TYPE(SIM_UNARY_OF, __VA_ARGS__)
#define SIM_BINARY(...) SIM_EACH_TYPE(SIM_BINARY_OF, __VA_ARGS__)
#define SIM_TERNARY(...) SIM_EACH_TYPE(SIM_TERNARY_OF, __VA_ARGS__)

#define SIM_EXPONENT_FUNCTIONS(T, ...)                                           \
  inline T ldexp(T x, int k) { return T(__builtin_ldexpf(x, k)); }               \
  inline T frexp(T x, __private int& k) { return T(sim_frexp(x, &k)); }
extern "C" float sim_frexp(float, __private int*);

#define SIM_PRECISE(precise, fast) precise
#define SIM_FAST(precise, fast) fast

namespace metal {

// These namespaces have no overloads for half, which therefore comes back as a float.
#define SIM_EACH_TYPE(define, ...) define(float, __VA_ARGS__) define(bfloat, __VA_ARGS__)
namespace precise {
#define SIM_EITHER SIM_PRECISE
#include "math_builtins.h"
SIM_EACH_TYPE(SIM_EXPONENT_FUNCTIONS)
#undef SIM_EITHER
}  // namespace precise

#define SIM_EITHER SIM_FAST
namespace fast {
#include "math_builtins.h"
SIM_EACH_TYPE(SIM_EXPONENT_FUNCTIONS)
}  // namespace fast
#undef SIM_EACH_TYPE

// Without a namespace, a function is the fast one, as on macOS 15.
#define SIM_EACH_TYPE(define, ...) \
  define(float, __VA_ARGS__) define(half, __VA_ARGS__) define(bfloat, __VA_ARGS__)
#include "math_builtins.h"
SIM_EACH_TYPE(SIM_EXPONENT_FUNCTIONS)

#define SIM_CLASSIFY(T, ...)                                                     \
  inline bool isnan(T x) { return __builtin_isnan(float(x)); }                   \
  inline bool isinf(T x) { return __builtin_isinf(float(x)); }                   \
  inline bool isfinite(T x) { return __builtin_isfinite(float(x)); }             \
  inline bool signbit(T x) { return as_type<int>(float(x)) < 0; }                \
  inline T select(T a, T b, bool second) { return second ? b : a; }
SIM_EACH_TYPE(SIM_CLASSIFY)

// MLX adds no bfloat overloads of these.
#define SIM_WITHOUT_BFLOAT(T)                                                    \
  SIM_BINARY_OF(T, copysign, __builtin_copysignf(x, y))                          \
  SIM_UNARY_OF(T, sign, x > 0 ? 1.0f : x < 0 ? -1.0f : x == 0 ? x : 0.0f)        \
  SIM_TERNARY_OF(T, clamp, fmin(fmax(x, y), z))
SIM_WITHOUT_BFLOAT(float) SIM_WITHOUT_BFLOAT(half)

inline float nextafter(float x, float y) { return __builtin_nextafterf(x, y); }
inline half nextafter(half x, half y) {
  if (x != x || y != y) return x + y;
  if (x == y) return y;
  if (x == 0) return copysign(numeric_limits<half>::denorm_min(), y);
  return as_type<half>(ushort(as_type<ushort>(x) + ((x < y) == (x > 0) ? 1 : -1)));
}
// MLX's overload steps in float and rounds back, so it does not reach the next bfloat.
SIM_BINARY_OF(bfloat, nextafter, nextafter(x, y))

#define SIM_INTEGER(T, Unsigned)                                                            \
  inline T abs(T x) { return x < 0 ? T(0 - Unsigned(x)) : x; }                              \
  inline T min(T a, T b) { return b < a ? b : a; }                                          \
  inline T max(T a, T b) { return a < b ? b : a; }                                          \
  inline T clamp(T x, T low, T high) { return min(max(x, low), high); }                     \
  inline T select(T a, T b, bool second) { return second ? b : a; }                         \
  inline T popcount(T x) { return __builtin_popcountl(Unsigned(x)); }                       \
  inline T ctz(T x) { return x ? __builtin_ctzl(Unsigned(x)) : 8 * sizeof x; }              \
  inline T clz(T x) { return 8 * sizeof x - (x ? 64 - __builtin_clzl(Unsigned(x)) : 0); }
SIM_INTEGER(char, uchar) SIM_INTEGER(int8_t, uchar) SIM_INTEGER(uchar, uchar)
SIM_INTEGER(short, ushort) SIM_INTEGER(ushort, ushort)
SIM_INTEGER(int, uint) SIM_INTEGER(uint, uint)
SIM_INTEGER(long, ulong) SIM_INTEGER(ulong, ulong)
inline uint mulhi(uint a, uint b) { return ulong(a) * b >> 32; }
inline int mulhi(int a, int b) { return long(a) * b >> 32; }

}  // namespace metal
