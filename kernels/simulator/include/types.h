// Metal's scalar and vector types, with their traits and limits.
#pragma once

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = uchar;
using uint16_t = ushort;
using uint32_t = uint;
using uint64_t = ulong;
using size_t = ulong;
using ptrdiff_t = long;

struct bfloat;

namespace sim {
template <class T> struct Plain { using type = T; };
template <class T> struct Plain<__private T> { using type = T; };
template <class T> struct Plain<__global T> { using type = T; };
template <class T> struct Plain<__local T> { using type = T; };
template <class T> struct Plain<__constant T> { using type = T; };
template <class T> struct Plain<__generic T> { using type = T; };
template <class T> using plain = typename Plain<T>::type;
// OpenCL gives each local variable an address space, which Metal's decltype does not show.
template <class T> struct Local { using type = T; };
template <class T> struct Local<__private T> { using type = T; };
template <class T, class... Set> constexpr bool among() {
  return (__is_same(const plain<T>, const Set) || ...);
}
}  // namespace sim

namespace metal {
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class T, class F> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
template <bool B, class T, class F> using conditional_t = typename conditional<B, T, F>::type;
template <class T> using remove_addrspace_t = sim::plain<T>;

template <bool B> struct bool_constant { static constexpr __constant bool value = B; };
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class A, class B> constexpr __constant bool is_same_v =
    __is_same(typename sim::Local<A>::type, typename sim::Local<B>::type);
template <class A, class B> struct is_same : bool_constant<is_same_v<A, B>> {};
template <class A, class B> constexpr __constant bool is_convertible_v = __is_convertible(A, B);

#define SIM_TRAIT(name, ...)                                            \
  template <class T> constexpr __constant bool name##_v = __VA_ARGS__; \
  template <class T> struct name : bool_constant<name##_v<T>> {};
SIM_TRAIT(is_integral, __is_integral(T))
SIM_TRAIT(is_floating_point, sim::among<T, float, half, bfloat>())
SIM_TRAIT(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
SIM_TRAIT(is_signed, __is_signed(T) || is_floating_point_v<T>)
SIM_TRAIT(is_unsigned, __is_unsigned(T))

template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));

template <class T, size_t N> struct array {
  T elements[N];
  constexpr T& operator[](size_t i) { return elements[i]; }
  constexpr const T& operator[](size_t i) const { return elements[i]; }
  constexpr size_t size() const { return N; }
};
}  // namespace metal

template <class To, class From> constexpr To as_type(From value) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs two types of one size");
  return __builtin_bit_cast(To, value);
}

// Implicit members do not reach constant memory. As templates, these leave the implicit ones alone.
#define SIM_COPY_FROM_CONSTANT(Class, ...)                                              \
  template <int = 0> constexpr Class(const __constant Class& other) : __VA_ARGS__ {}    \
  template <int = 0> Class& operator=(const __constant Class& other) { return *this = Class(other); }

// Converts to float silently, and from float or half only by a cast.
struct bfloat {
  ushort sim_bits;

  bfloat() = default;
  template <class T, metal::enable_if_t<metal::is_integral_v<T>, int> = 0>
  constexpr bfloat(T value) : sim_bits(rounded(float(value))) {}
  template <class T, metal::enable_if_t<sim::among<T, float, half>(), long> = 0>
  constexpr explicit bfloat(T value) : sim_bits(rounded(value)) {}
  SIM_COPY_FROM_CONSTANT(bfloat, sim_bits(other.sim_bits))
  constexpr explicit bfloat(float value) __constant : sim_bits(rounded(value)) {}
  constexpr operator float() const { return as_type<float>(uint(sim_bits) << 16); }
  constexpr operator float() const __constant { return as_type<float>(uint(sim_bits) << 16); }

  static constexpr ushort rounded(float value) {
    const uint bits = as_type<uint>(value);
    return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

namespace sim {
// An operation stays in bfloat when its other operand is a bfloat or an integer.
template <class A, class B> using bfloat_result = metal::enable_if_t<
    (among<A, bfloat>() && (among<B, bfloat>() || metal::is_integral_v<B>)) ||
        (metal::is_integral_v<A> && among<B, bfloat>()),
    bfloat>;
}  // namespace sim

// Templates, so that these beat the built-in operators that the conversion to float opens up.
#define SIM_BFLOAT_OPERATOR(op)                                                             \
  template <class A, class B> constexpr sim::bfloat_result<A, B> operator op(A a, B b) {    \
    return bfloat(float(bfloat(a)) op float(bfloat(b)));                                    \
  }                                                                                         \
  template <class B, class = sim::bfloat_result<bfloat, B>>                                 \
  constexpr bfloat& operator op##=(bfloat& a, B b) { return a = a op b; }                   \
  SIM_BFLOAT_MIXED(op, float)
#define SIM_BFLOAT_MIXED(op, Result)                                                        \
  template <class B, metal::enable_if_t<sim::among<B, float>(), int> = 0>                   \
  constexpr Result operator op(bfloat a, B b) { return float(a) op b; }                     \
  template <class A, metal::enable_if_t<sim::among<A, float>(), int> = 0>                   \
  constexpr Result operator op(A a, bfloat b) { return a op float(b); }
#define SIM_BFLOAT_COMPARISON(op)                                                           \
  template <class A, class B, class = sim::bfloat_result<A, B>>                             \
  constexpr bool operator op(A a, B b) { return float(bfloat(a)) op float(bfloat(b)); }     \
  SIM_BFLOAT_MIXED(op, bool)
SIM_BFLOAT_OPERATOR(+) SIM_BFLOAT_OPERATOR(-) SIM_BFLOAT_OPERATOR(*) SIM_BFLOAT_OPERATOR(/)
SIM_BFLOAT_COMPARISON(==) SIM_BFLOAT_COMPARISON(!=) SIM_BFLOAT_COMPARISON(<)
SIM_BFLOAT_COMPARISON(<=) SIM_BFLOAT_COMPARISON(>) SIM_BFLOAT_COMPARISON(>=)
constexpr bfloat operator-(bfloat x) { return as_type<bfloat>(ushort(x.sim_bits ^ 0x8000)); }

#define SIM_VECTORS(T) \
  using T##2 = metal::vec<T, 2>; using T##3 = metal::vec<T, 3>; using T##4 = metal::vec<T, 4>;
SIM_VECTORS(uchar) SIM_VECTORS(short) SIM_VECTORS(ushort) SIM_VECTORS(int) SIM_VECTORS(uint)
SIM_VECTORS(long) SIM_VECTORS(ulong) SIM_VECTORS(half) SIM_VECTORS(float)

namespace sim {
// `ByValue() = x` is a copy of x that has no address space. launcher.py puts it in each ?:.
struct ByValue {
  template <class T> constexpr T operator=(T value) const { return value; }
};

template <class T, int N> T element_of(metal::vec<T, N>);
// Metal's `float2(a, b)`, for which clang's vectors have no syntax. launcher.py calls this instead.
template <class V, class... Parts> constexpr V make_vector(Parts... parts) {
  using Element = decltype(element_of(V{}));
  if constexpr (sizeof...(parts) != 1) return V{static_cast<Element>(parts)...};
  else if constexpr ((metal::is_arithmetic_v<Parts> && ...)) return V(static_cast<Element>(parts)...);
  else if constexpr ((__is_class(Parts) && ...)) return (parts.sim_lanes(), ...);
  else return (__builtin_convertvector(parts, V), ...);
}
}  // namespace sim

namespace metal {
template <class T> struct numeric_limits {
  static_assert(is_integral_v<T>, "numeric_limits needs a scalar type");
  static constexpr __constant bool is_integer = true, is_signed = is_signed_v<T>;
  static constexpr __constant bool has_infinity = false, has_quiet_NaN = false;
  static constexpr __constant int digits = is_same_v<T, bool> ? 1 : 8 * sizeof(T) - is_signed;
  static constexpr T max() { return T(~0ul >> (64 - digits)); }
  static constexpr T min() { return is_signed ? T(-max() - 1) : T(0); }
  static constexpr T lowest() { return min(); }
};

#define SIM_FLOAT_LIMITS(T, Bits, fraction)                                              \
  template <> struct numeric_limits<T> {                                                 \
    static constexpr __constant bool is_integer = false, is_signed = true;               \
    static constexpr __constant bool has_infinity = true, has_quiet_NaN = true;          \
    static constexpr __constant int digits = fraction + 1;                               \
    static constexpr T from(uint bits) { return as_type<T>(Bits(bits)); }                \
    static constexpr uint exponent() { return Bits(~0u) >> digits << fraction; }         \
    static constexpr T infinity() { return from(exponent()); }                           \
    static constexpr T quiet_NaN() { return from(exponent() | 1 << (fraction - 1)); }    \
    static constexpr T max() { return from(exponent() - 1); }                            \
    static constexpr T lowest() { return -max(); }                                       \
    static constexpr T min() { return from(1 << fraction); }                             \
    static constexpr T denorm_min() { return from(1); }                                  \
    static constexpr T epsilon() { return T(1.0f / (1 << fraction)); }                   \
  };
SIM_FLOAT_LIMITS(float, uint, 23) SIM_FLOAT_LIMITS(half, ushort, 10) SIM_FLOAT_LIMITS(bfloat, ushort, 7)
}  // namespace metal

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VALF INFINITY
#define MAXFLOAT __FLT_MAX__
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define HALF_MAX 65504.0h
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX 9223372036854775807l
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xfffffffffffffffful
#define M_E_F 2.718281828459f
#define M_LOG2E_F 1.442695040889f
#define M_LOG10E_F 0.434294481903f
#define M_LN2_F 0.693147180560f
#define M_LN10_F 2.302585092994f
#define M_PI_F 3.141592653590f
#define M_PI_2_F 1.570796326795f
#define M_PI_4_F 0.785398163397f
#define M_1_PI_F 0.318309886184f
#define M_2_PI_F 0.636619772368f
#define M_2_SQRTPI_F 1.128379167096f
#define M_SQRT2_F 1.414213562373f
#define M_SQRT1_2_F 0.707106781187f
