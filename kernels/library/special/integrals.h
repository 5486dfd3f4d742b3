// Exponential and elliptic integrals, and the dilogarithm.
//
// A header for per-element kernels: it has no launch of its own.

SPECIAL_LONG Real exp1(Real x) {
  if (!(x > 1.0f)) return fitted_e1(x) - log(x);
  const Real r = 1.0f / x;
  return exp(-x) * r * (x < 4.0f ? fitted_e1_middle(r) : fitted_e1_far(r));
}

inline Real expi(Real x) {
  if (x <= 0.0f) return -exp1(-x);
  if (x < 6.0f) {  // Both terms vanish at the function's zero, which takes two floats.
    const Real zero = Real(0.3725074107813666), inverse = Real(2.6845103508207075);
    const Real past = (x - 0.372507423f) + Real(1.2381093692686445e-08);
    return (x < 0.5f * zero ? log(x * inverse) : log1p(past * inverse)) + past * fitted_ei(x);
  }
  if (isinf(x)) return x;
  const Real r = 1.0f / x;
  const Real scaled = x < 16.0f   ? fitted_ei_middle(r)
                      : x < 40.0f ? fitted_ei_outer(r)
                                  : fitted_ei_far(r);
  return times_exp(r * scaled, x);
}

inline Real expn(Real order, Real x) {
  const Real n = trunc(order);
  if (!(n >= 0.0f && x >= 0.0f) || isinf(n)) return not_a_number();
  if (x == 0.0f) return n < 2.0f ? Real(infinity()) : 1.0f / (n - 1.0f);
  const Real decay = exp(-x);
  if (n == 0.0f || decay == 0.0f) return decay / x;
  if (n >= 20.0f || (x > 2.0f && n > 1.0f)) return decay * legendre_fraction(1.0f - n, x);
  Real value = exp1(x);
  for (Real k = 1.0f; k < n; k += 1.0f) value = (decay - x * value) / k;
  return value;
}

inline Real ellipkm1(Real p) {
  if (isinf(p) && p > 0.0f) return 0.0f;
  const Real scale = p > 1.0f ? rsqrt(p) : Real(1), inner = p > 1.0f ? 1.0f / p : p;
  return scale * (fitted_ellipk(inner) - log(inner) * fitted_ellipk_log(inner));
}

inline Real ellipk(Real m) { return ellipkm1(1.0f - m); }

// spence(e^-u), for u up to log(2) in size.
inline Real spence_of_log(Real u) { return u * (fitted_spence(u * u) - 0.25f * u); }

inline Real spence(Real x) {
  if (x == 0.0f) return Real(1.6449340668482264);
  if (isinf(x)) return not_a_number();
  const Real logarithm = log(x);
  if (x >= 0.5f && x <= 2.0f) return spence_of_log(0.0f - logarithm);
  const Real u = -log1p(x > 2.0f ? -1.0f / x : -x);
  const Real reflected = Real(1.6449340668482264) - fabs(logarithm) * u - spence_of_log(u);
  return x > 2.0f ? -0.5f * logarithm * logarithm - reflected : reflected;
}
