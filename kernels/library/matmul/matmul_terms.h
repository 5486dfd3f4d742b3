// The arithmetic of a product. Booleans and integers are in unsigned words, which wrap.

template <typename W>
INLINE W added(W a, W b) { return a + b; }

template <typename W>
INLINE W multiply_add(W a, W b, W total) { return a * b + total; }

INLINE float multiply_add(float a, float b, float total) { return fma(a, b, total); }

#ifdef MLXBACKEND_FLOAT64
INLINE Double multiply_add(Double a, Double b, Double total) { return float64::fma(a, b, total); }

INLINE Complex128 added(Complex128 a, Complex128 b) { return {a.real + b.real, a.imag + b.imag}; }

INLINE Complex128 multiply_add(Complex128 a, Complex128 b, Complex128 total) {
  return {multiply_add(-a.imag, b.imag, multiply_add(a.real, b.real, total.real)),
          multiply_add(a.imag, b.real, multiply_add(a.real, b.imag, total.imag))};
}
#endif
