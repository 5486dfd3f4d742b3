// The regularized incomplete gamma functions, and the distributions that are built on them.
//
// A header for per-element kernels: it has no launch of its own. No loop takes over 100 steps.

// The tail of a distribution that can be computed without cancelling: e^exponent times factor.
// e^exponent times weight is the density by log(x), or for the beta distribution by logit(x).
struct Tail {
  Real exponent;
  Real factor;
  Real weight;
  bool is_upper;
};

inline Real probability(Tail tail, bool is_upper) {
  const Real value = exp(tail.exponent) * tail.factor;
  return tail.is_upper == is_upper ? value : 1.0f - value;
}

// Temme's uniform expansion. The density is e^(-size z^2 / 2) times this series in z, up to a
// constant, and integration by parts leaves an error function and a polynomial.
template <int N>
inline Tail uniform_tail(Series<N> series, Real size, Real fall, bool is_upper) {
  const Real r = 1.0f / size, distance = sqrt(2.0f * fall * r), z = is_upper ? distance : -distance;
  Real total = 0.0f, latest = 0.0f, earlier = 0.0f;
  SPECIAL_UNROLL
  for (int k = N - 1; k > 0; k--) {
    const Real term = series.terms[k] + Real(k + 1) * r * earlier;
    total = total * z + term;
    earlier = latest, latest = term;
  }
  const Real unit = Real(0.3989422804014327) * sqrt(r) / (1.0f + r * earlier);
  const Real factor = 0.5f * scaled_erfc(sqrt(fall)) + (is_upper ? total : -total) * unit;
  return Tail{-fall, factor, size * unit, is_upper};
}

// The lower tail is e^lead (1 + rest). A small parameter makes both small, and the upper tail too.
inline Tail smaller_tail(Real lead, Real rest, Real weight) {
  if (lead < -0.7f) return Tail{lead, 1.0f + rest, weight, false};
  const Real rise = expm1(lead);
  return Tail{Real(0), -rise - (1.0f + rise) * rest, (1.0f + rise) * weight, true};
}

// log(a^a e^-a / gamma(a)), the greatest density by log(x).
SPECIAL_SHARED Real log_peak(Real a) {
  if (a < 10.0f) return a * (log(a) - 1.0f) - gammaln_right(a);
  return 0.5f * log(a * Real(0.15915494309189535)) - stirling_error(a);
}

// The sum of x^n / (a (a + 1) ... (a + n)), for x < a + 1, over one denominator.
SPECIAL_LONG Real gamma_series(Real a, Real x) {
  const Real r = 1.0f / (a + 1.0f), ratio = x * r;
  Real top = 1.0f, bottom = 1.0f, power = 1.0f;
  for (Real n = 0.0f; power > roundoff() * top; n += 1.0f) {
    const Real factor = 1.0f + n * r;
    power *= ratio, top = top * factor + power, bottom *= factor;
  }
  return top / (bottom * a);
}

// For finite a and x above 0.
SPECIAL_LONG Tail gamma_tail(Real a, Real x) {
  if (a < 1.0f && x < 1.5f) {
    // The sum of (-x)^n / (n! (a + n)) from n = 1, over one denominator.
    Real top = 0.0f, bottom = 1.0f, power = 1.0f, sums = 1.0f;
    for (Real n = 1.0f; fabs(power * sums) > roundoff() * fabs(top); n += 1.0f) {
      const Real factor = n * (a + n);
      power *= -x, top = top * factor + power * sums, bottom *= factor, sums *= a + n;
    }
    return smaller_tail(a * log(x) - gammaln_1p(a), a * (top / bottom), a * exp(-x));
  }
  Real exponent;
  if (a < 10.0f) {
    exponent = a * log(x) - x - gammaln_right(a);
  } else {
    const Real fall = deviance(a, x, x - a);
    if (fall < 0.5f * a) return uniform_tail(gamma_density_series(), a, fall, x > a);
    exponent = log_peak(a) - fall;
  }
  if (a >= 1.0f && x < a + 1.0f) return Tail{exponent, gamma_series(a, x), Real(1), false};
  return Tail{exponent, legendre_fraction(a, x), Real(1), true};
}

SPECIAL_SHARED Real incomplete_gamma(Real a, Real x, bool is_upper) {
  if (!(a >= 0.0f && x >= 0.0f) || (a == x && (a == 0.0f || isinf(a)))) return not_a_number();
  if (a == 0.0f || isinf(x)) return is_upper ? 0.0f : 1.0f;
  if (x == 0.0f || isinf(a)) return is_upper ? 1.0f : 0.0f;
  return probability(gamma_tail(a, x), is_upper);
}

inline Real gammainc(Real a, Real x) { return incomplete_gamma(a, x, false); }
inline Real gammaincc(Real a, Real x) { return incomplete_gamma(a, x, true); }
inline Real chdtr(Real v, Real x) { return gammainc(0.5f * v, 0.5f * x); }
inline Real chdtrc(Real v, Real x) { return gammaincc(0.5f * v, 0.5f * x); }

inline Real gdtr(Real rate, Real shape, Real x) {
  return x < 0.0f ? Real(not_a_number()) : gammainc(shape, rate * x);
}

inline Real gdtrc(Real rate, Real shape, Real x) {
  return x < 0.0f ? Real(not_a_number()) : gammaincc(shape, rate * x);
}

inline Real pdtr(Real k, Real mean) {
  return k < 0.0f ? Real(not_a_number()) : gammaincc(floor(k) + 1.0f, mean);
}

inline Real pdtrc(Real k, Real mean) {
  return k < 0.0f ? Real(not_a_number()) : gammainc(floor(k) + 1.0f, mean);
}
