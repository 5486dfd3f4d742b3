// The part of MLX's utils.h that custom kernels use. MLX puts that header before each of them.
#pragma once

using float16_t = half;
using bfloat16_t = bfloat;

template <class T> struct complex_t;
template <class T> constexpr __constant bool is_complex_v = false;
template <class T> constexpr __constant bool is_complex_v<complex_t<T>> = true;

namespace sim {
template <class T> using if_real = enable_if_t<is_arithmetic_v<T>, int>;
}

template <class T> struct complex_t {
  using value_type = T;
  T real, imag;

  constexpr complex_t() : real(0), imag(0) {}
  constexpr complex_t(T real, T imag) : real(real), imag(imag) {}
  constexpr complex_t(T real, T imag) __constant : real(real), imag(imag) {}
  SIM_COPY_FROM_CONSTANT(complex_t, real(other.real), imag(other.imag))
  constexpr complex_t(vec<T, 2> lanes) : real(lanes.x), imag(lanes.y) {}
  template <class U, sim::if_real<U> = 0> constexpr complex_t(U x) : real(T(x)), imag(0) {}
  template <class U, sim::if_real<U> = 0> constexpr operator U() const { return U(real); }
  template <class U, sim::if_real<U> = 0> constexpr operator U() const __constant { return U(real); }
  constexpr vec<T, 2> sim_lanes() const { return {real, imag}; }
};
using complex64_t = complex_t<float>;

#define SIM_COMPLEX(Result, op) \
  template <class T> constexpr Result operator op(complex_t<T> a, complex_t<T> b)
SIM_COMPLEX(bool, ==) { return a.real == b.real && a.imag == b.imag; }
SIM_COMPLEX(bool, <) { return a.real == b.real ? a.imag < b.imag : a.real < b.real; }
SIM_COMPLEX(bool, <=) { return a < b || a == b; }
SIM_COMPLEX(bool, >) { return b < a; }
SIM_COMPLEX(bool, >=) { return b <= a; }
SIM_COMPLEX(complex_t<T>, +) { return {a.real + b.real, a.imag + b.imag}; }
SIM_COMPLEX(complex_t<T>, -) { return {a.real - b.real, a.imag - b.imag}; }
SIM_COMPLEX(complex_t<T>, *) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
SIM_COMPLEX(complex_t<T>, /) {  // Smith's method, turned so that the real part is the larger.
  if (abs(b.real) < abs(b.imag)) a = {a.imag, -a.real}, b = {b.imag, -b.real};
  const T slope = b.imag / b.real, scale = b.real + b.imag * slope;
  return {(a.real + a.imag * slope) / scale, (a.imag - a.real * slope) / scale};
}
template <class T> constexpr complex_t<T> operator-(complex_t<T> z) { return {-z.real, -z.imag}; }
inline complex64_t& operator+=(complex64_t& a, complex64_t b) { return a = a + b; }

#define SIM_MIXED(op, A, B, ...)                     \
  template <class T, class U, sim::if_real<U> = 0>   \
  constexpr complex_t<T> operator op(A a, B b) { return __VA_ARGS__; }
SIM_MIXED(+, complex_t<T>, U, {a.real + T(b), a.imag})
SIM_MIXED(-, complex_t<T>, U, {a.real - T(b), a.imag})
SIM_MIXED(+, U, complex_t<T>, b + a)
SIM_MIXED(-, U, complex_t<T>, -b + a)
SIM_MIXED(/, U, complex_t<T>, complex_t<T>(a) / b)

namespace sim {
template <class T> constexpr T extreme(bool high, bool finite) {
  using limits = numeric_limits<T>;
  if constexpr (is_floating_point_v<T>)
    if (!finite) return high ? limits::infinity() : T(-limits::infinity());
  return high ? limits::max() : limits::lowest();
}
}  // namespace sim

template <class T> struct Limits {
  static constexpr __constant T max = T(sim::extreme<T>(true, false) + 0);
  static constexpr __constant T min = T(sim::extreme<T>(false, false) + 0);
  static constexpr __constant T finite_max = T(sim::extreme<T>(true, true) + 0);
  static constexpr __constant T finite_min = T(sim::extreme<T>(false, true) + 0);
};
template <> struct Limits<bfloat> {
  static constexpr __constant bfloat max{INFINITY}, min{-INFINITY};
  static constexpr __constant bfloat finite_max{0x1.fep127f}, finite_min{-0x1.fep127f};
};
template <> struct Limits<complex64_t> {
  static constexpr __constant complex64_t max{INFINITY, INFINITY}, min{-INFINITY, -INFINITY};
};

template <bool B, class T, class F> struct ConditionalType : conditional<B, T, F> {};
template <class T, class U> T ceildiv(T n, U m) { return (n + m - 1) / m; }

template <class Index = long>
Index elem_to_loc(Index element, __constant int* shape, __constant long* strides, int ndim) {
  Index offset = 0;
  for (; ndim-- > 0 && element > 0; element /= shape[ndim])
    offset += element % shape[ndim] * Index(strides[ndim]);
  return offset;
}

inline float log1p(float x) { return __builtin_log1pf(x); }
inline bfloat log1p(bfloat x) { return bfloat(log1p(float(x))); }
inline float hypot(float x, float y) { return __builtin_hypotf(x, y); }

// MLX extends these shuffles, and no others, to bool and to the 8-byte types.
#define SIM_WIDE_SHUFFLES(T, Carrier, pack, unpack)                                        \
  SIM_WIDE_SHUFFLE(simd_shuffle, T, pack, unpack)                                          \
  SIM_WIDE_SHUFFLE(simd_shuffle_up, T, pack, unpack)                                       \
  SIM_WIDE_SHUFFLE(simd_shuffle_down, T, pack, unpack)                                     \
  inline T simd_shuffle_and_fill_up(T value, T fill, ushort n, SIM_LINE) {                 \
    return unpack(metal::simd_shuffle_and_fill_up<Carrier>(pack(value), pack(fill), n, line)); \
  }
#define SIM_WIDE_SHUFFLE(name, T, pack, unpack) \
  inline T name(T value, ushort n, SIM_LINE) { return unpack(metal::name(pack(value), n, line)); }
SIM_WIDE_SHUFFLES(bool, uint, uint, bool)
SIM_WIDE_SHUFFLES(long, uint2, as_type<uint2>, as_type<long>)
SIM_WIDE_SHUFFLES(ulong, uint2, as_type<uint2>, as_type<ulong>)
SIM_WIDE_SHUFFLES(complex64_t, uint2, as_type<uint2>, as_type<complex64_t>)

#define MLX_MTL_PRAGMA_UNROLL
