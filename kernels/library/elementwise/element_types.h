// The types in which per-element code computes, and their conversions from and to storage.
//
// Halves compute as float, and complex64 as Complex. Double and Complex128 compute as they are
// stored. A header: it has no launch of its own. math_dialects.py fills in the names that start
// with a dollar sign. MLXBACKEND_FLOAT64 is defined only in launches that have a 64-bit float.

inline uint32_t to_bits(float x) { return $float_to_bits(x); }
inline float from_bits(uint32_t bits) { return $bits_to_float(bits); }

// It has no methods, as Metal would need each of them once per address space.
struct Complex {
  float real;
  float imag;
};
using Complex64 = Complex;

inline Complex complex(float real, float imag) { return Complex{real, imag}; }
inline Complex complex(float real) { return Complex{real, 0.0f}; }
inline Complex complex(Complex z) { return z; }

template <typename T>
inline T widen(T x) { return x; }
inline float widen(float16_t x) { return static_cast<float>(x); }
inline float widen(bfloat16_t x) { return static_cast<float>(x); }
inline Complex widen(complex64_t z) { return complex(z.real, z.imag); }

// A value that T cannot hold, as its rounding and what the rounding lost.
template <typename T>
struct Exact {
  T rounded;
  T lost;
};

template <typename T>
inline bool is_true(T x) { return x != T(0); }
// By its bits: a comparison on Metal takes a subnormal number for zero.
inline bool is_true(float x) { return to_bits(x) << 1 != 0; }
inline bool is_true(Complex z) { return is_true(z.real) || is_true(z.imag); }

// A value that rounds to the same half as x.
template <typename V>
inline float toward_half(V x) { return static_cast<float>(x); }

template <typename V>
inline Complex as_complex64(V x) { return complex(static_cast<float>(x)); }
inline Complex as_complex64(Complex z) { return z; }

// As in NumPy on x86, a float goes through a wide signed integer, and so wraps. A GPU saturates.
template <typename T, typename V>
inline T float_to_integer(V x) {
  if (sizeof(T) < 4) return T(static_cast<int32_t>(x));
  const bool wraps = T(-1) > T(0) && (sizeof(T) == 4 || x < V(0));
  return wraps ? T(static_cast<int64_t>(x)) : static_cast<T>(x);
}

template <typename T, typename V>
inline T as_integer(V x) { return static_cast<T>(x); }
template <typename T>
inline T as_integer(float x) { return float_to_integer<T>(x); }

#ifdef MLXBACKEND_FLOAT64
inline Complex128 complex(Double real, Double imag) { return Complex128{real, imag}; }
inline Complex128 complex(Double real) { return Complex128{real, Double(0)}; }
inline Complex128 complex(Complex128 z) { return z; }

inline bool is_true(Complex128 z) { return is_true(z.real) || is_true(z.imag); }
inline float toward_half(Double x) { return float64::round_to_odd_float(x); }

inline Complex as_complex64(Complex128 z) {
  return complex(static_cast<float>(z.real), static_cast<float>(z.imag));
}

template <typename V>
inline Complex128 as_complex128(V x) { return complex(static_cast<Double>(x)); }
inline Complex128 as_complex128(Complex z) { return complex(Double(z.real), Double(z.imag)); }
inline Complex128 as_complex128(Complex128 z) { return z; }

template <typename T>
inline T as_integer(Double x) { return float_to_integer<T>(x); }
#endif

// Stored<T>::from(x) is x as a T.
template <typename T>
struct Stored {
  template <typename V>
  static T from(V x) { return as_integer<T>(x); }
};

#define ELEMENT_STORED(T, value)         \
  template <>                            \
  struct Stored<T> {                     \
    template <typename V>                \
    static T from(V x) { return value; } \
  };
ELEMENT_STORED(bool, is_true(x))
ELEMENT_STORED(float, static_cast<float>(x))
ELEMENT_STORED(float16_t, static_cast<float16_t>(toward_half(x)))
ELEMENT_STORED(bfloat16_t, static_cast<bfloat16_t>(toward_half(x)))
ELEMENT_STORED(complex64_t, complex64_t(as_complex64(x).real, as_complex64(x).imag))
#ifdef MLXBACKEND_FLOAT64
ELEMENT_STORED(Double, static_cast<Double>(x))
ELEMENT_STORED(Complex128, as_complex128(x))
#endif
#undef ELEMENT_STORED
