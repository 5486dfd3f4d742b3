// The functions of real numbers that are the same in each precision, and tools for the others.
//
// A header for per-element kernels: it has no launch of its own. formula.py includes it once for
// each type that Real stands for.

inline Real abs(Real x) { return fabs(x); }
inline Real sign(Real x) { return isnan(x) ? x : Real(x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : 0.0f); }

inline Real logaddexp(Real x, Real y) {
  if (x == y) return x + Format<Real>::ln_2();  // Also for infinities, whose difference is NaN.
  return max(x, y) + log1p(exp(-fabs(x - y)));
}

// The result has the sign of y, as in Python.
inline Real remainder(Real x, Real y) {
  const Real rest = fmod(x, y);
  if (rest == 0.0f) return copysign(Real(0), y);
  return (rest < 0.0f) != (y < 0.0f) ? rest + y : rest;
}

// Not floor(x / y), whose quotient may round up to an integer: 1 // 0.1 is 9.
inline Real floor_divide(Real x, Real y) {
  if (y == 0.0f || !isfinite(x) || !isfinite(y)) return x / y;
  const Real rest = fmod(x, y);
  const bool rounded_up = rest != 0.0f && (rest < 0.0f) != (y < 0.0f);
  const Real nearly_whole = (x - rest) / y - (rounded_up ? 1.0f : 0.0f);
  const Real below = floor(nearly_whole);
  const Real whole = nearly_whole - below > 0.5f ? below + 1.0f : below;
  return signbit(x) == signbit(y) ? fabs(whole) : -fabs(whole);
}

inline Exact<Real> exact_sum(Real x, Real y) {
  const Real sum = x + y;
  const Real from_y = sum - x;
  return Exact<Real>{sum, (x - (sum - from_y)) + (y - from_y)};
}

inline Exact<Real> exact_square(Real x) {
  // A compiler may fuse a plain product into a later sum, which would skip this rounding.
  const Real square = fma(x, x, Real(0));
  return Exact<Real>{square, fma(x, x, -square)};
}

// e^(-rate x^2), for a rate of 1 or 1/2. The exponential would magnify the square's rounding.
inline Real gaussian(Real x, Real rate) {
  const Exact<Real> square = exact_square(min(fabs(x), Real(40)));
  const Real rough = exp(-rate * square.rounded);
  return fma(-rate * square.lost, rough, rough);
}

// start first (first + 1) ... (first + count - 1)
ELEMENT_LONG Real rising_product(Real start, Real first, int count) {
  Real product = start, factor = first;
#pragma nounroll
  for (int k = 1; k < count; k += 2) product *= fma(factor, factor, factor), factor += 2.0f;
  return count & 1 ? product * factor : product;
}
