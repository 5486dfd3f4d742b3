// The common functions of scipy.special, with SciPy's special values.
//
// A header for per-element kernels: it has no launch of its own. formula.py includes it once for
// each type that Real stands for, after that type's approximations. The error is relative, also in
// the tails, except beside the negative zeros of gammaln and digamma, where it is absolute.

inline Real erfc(Real x) {
  ELEMENT_PREFER(erfc, x);
  if (fabs(x) < 0.5f) return 1.0f - erf(x);
  const Real tail = scaled_erfc(fabs(x)) * gaussian(x, Real(1));
  return x < 0.0f ? 2.0f - tail : tail;
}

inline Real ndtr(Real x) {
  ELEMENT_PREFER(normcdf, x);
  if (fabs(x) < 0.7f) return 0.5f + 0.5f * erf(Format<Real>::sqrt_half() * x);
  const Real scaled = scaled_erfc(Format<Real>::sqrt_half() * fabs(x));
  const Real tail = 0.5f * scaled * gaussian(x, Real(0.5f));
  return x < 0.0f ? tail : 1.0f - tail;
}

inline Real log_ndtr(Real x) {
  const Real scaled = 0.5f * scaled_erfc(Format<Real>::sqrt_half() * fabs(x));
  // A GPU runs both sides of a branch, so the two sides share their logarithm.
  const Real tail = x < 0.0f ? Real(0) : scaled * gaussian(x, Real(0.5f)), rest = 1.0f - tail;
  const Real logarithm = log(x < 0.0f ? scaled : rest);
  // What the subtraction lost is small enough that 1 + tail + ... stands in for 1 / rest.
  const Real lost = (tail - (1.0f - rest)) * fma(tail, 1.0f + 2.0f * tail, Real(1));
  return x < 0.0f ? logarithm - 0.5f * x * x : -(lost - logarithm);
}

inline Real expit(Real x) {
  const Real small = exp(-fabs(x));
  return (x < 0.0f ? small : 1.0f) / (1.0f + small);
}

inline Real log_expit(Real x) {
  const Real correction = log1p(exp(-fabs(x)));
  return x < 0.0f ? x - correction : -correction;
}

// Near 1/2, the quotient's rounding is added back.
inline Real logit(Real p) {
  const Real q = 1.0f - p, odds = p / q;
  const Real residual = p < 0.5f ? fma(odds, p, p - odds) : fma(-odds, q, p);
  return p > 0.3f && p < 0.7f ? fma(Real(2), residual, log(odds)) : log(odds);
}

// For finite x above -1/2. All the ranges share one logarithm.
ELEMENT_LONG Real gammaln_right(Real x) {
  const Real n = rint(x), t = x - n;
  const bool is_far = x > 10.0f;
  Real product = is_far || n == 1.0f ? x : n == 0.0f ? fma(fabs(t), t, fabs(t)) : Real(1);
  if (!is_far) {
#pragma nounroll
    for (Real factor = t + 2.0f; factor < x; factor += 1.0f) product *= factor;
  }
  const Real logarithm = log(product);
  if (is_far) return fma(x - 0.5f, logarithm - 1.0f, stirling_rest(1.0f / x));
  return gammaln_near_two(t) + (n < 2.0f ? -logarithm : logarithm);
}

inline Real gammaln(Real x) {
  if (!isfinite(x)) return x;
  const Real right = gammaln_right(x > -0.5f ? x : -x);
  if (x > -0.5f) return right;
  const Real t = x - rint(x), pi = Format<Real>::pi();
  return t == 0.0f ? Real(infinity()) : -log(fabs(x * sin(pi * t)) / pi) - right;
}

// For x above 0.
ELEMENT_LONG Real digamma_right(Real x) {
  if (!(x < 10.0f)) return log(x) - digamma_rest(1.0f / x);
  // The sum of the recurrence's steps, over one denominator.
  const bool is_low = x < 1.0f;
  Real y = is_low ? x + 1.0f : x, top = is_low ? -1.0f : 0.0f, bottom = is_low ? x : Real(1);
#pragma nounroll
  while (y > 2.0f) y -= 1.0f, top = top * y + bottom, bottom *= y;
  return top / bottom + digamma_near_root(y);
}

inline Real digamma(Real x) {
  if (x == 0.0f) return -1.0f / x;
  if (!(x < 0.0f)) return digamma_right(x);
  const Real t = x - rint(x);
  if (!(fabs(t) > 0.0f)) return not_a_number();
  // The cotangent of pi t, from whichever of t and 1/2 - t is smaller.
  const Real pi = Format<Real>::pi();
  const Real cotangent =
      fabs(t) < 0.25f ? 1.0f / tan(pi * t) : tan(pi * (copysign(Real(0.5f), t) - t));
  return digamma_right(1.0f - x) - pi * cotangent;
}

inline Real xlogy(Real x, Real y) { return x == 0.0f && !isnan(y) ? 0.0f : x * log(y); }
inline Real xlog1py(Real x, Real y) { return x == 0.0f && !isnan(y) ? 0.0f : x * log1p(y); }
inline Real entr(Real x) { return x < 0.0f ? -infinity() : x == 0.0f ? 0.0f : -x * log(x); }

inline Real rel_entr(Real x, Real y) {
  if (isnan(x) || isnan(y)) return not_a_number();
  if (x == 0.0f && y >= 0.0f) return 0.0f;
  if (x <= 0.0f || y <= 0.0f) return infinity();
  const Real ratio = x / y;
  const bool is_normal = ratio > Format<Real>::tiny() && isfinite(ratio);
  if (!is_normal) return x * (log(x) - log(y));
  return fma(x, log(ratio), fma(-ratio, y, x));  // With what the quotient lost.
}
