// What the special functions share. __init__.py includes each header once, with Real as float or
// as Double, after the fitted polynomials of that precision.
//
// A header for per-element kernels: it has no launch of its own.

inline Real roundoff() { return Format<Real>::power_of_two(sizeof(Real) == 8 ? -53 : -24); }
inline Real pi() { return Format<Real>::pi(); }

inline bool is_whole(Real x) { return x == floor(x); }
inline bool is_odd(Real whole) { return !is_whole(0.5f * whole); }
inline bool is_probability(Real p) { return p >= 0.0f && p <= 1.0f; }
// Of the gamma function.
inline bool is_pole(Real x) { return x <= 0.0f && is_whole(x); }

// sin(pi t), for t up to 1/2 in size.
inline Real sin_pi_near(Real t) { return t * fitted_sin_pi(t * t); }

// sin(pi x), which is 0 at each integer.
inline Real sin_pi(Real x) {
  const Real n = rint(x), sine = sin_pi_near(x - n);
  return is_odd(n) ? -sine : sine;
}

// sin(pi (x + y)), with the fraction that the sum would round away.
SPECIAL_LONG Real sin_pi(Real x, Real y) {
  const Real n = rint(x), m = rint(y);
  const Exact<Real> sum = exact_sum(x - n, y - m);
  const Real k = rint(sum.rounded), sine = sin_pi_near((sum.rounded - k) + sum.lost);
  return (is_odd(n) != is_odd(m)) != is_odd(k) ? -sine : sine;
}

// a log(a / m) + m - a, for a and m above 0. The caller knows m - a best.
SPECIAL_LONG Real deviance(Real a, Real m, Real excess) {
  if (excess > -0.5f * a && excess < a) {
    const Real s = 0.5f * excess / (a + 0.5f * excess), square = s * s;
    return s * (excess - a * square * fitted_atanh_rest(square));
  }
  const Real ratio = m / a;
  const bool is_normal = ratio > Format<Real>::tiny() && isfinite(ratio);
  return excess - a * (is_normal ? log(ratio) : log(m) - log(a));
}

// factor e^x, also where e^x alone would overflow.
inline Real times_exp(Real factor, Real x) {
  const bool is_large = x > Format<Real>::exp_limit();
  const Real growth = exp(is_large ? 0.5f * x : x);
  return is_large ? factor * growth * growth : factor * growth;
}

// What Stirling's formula leaves out of gammaln(x), for x >= 10.
inline Real stirling_error(Real x) {
  const Real r = 1.0f / x;
  return r * fitted_stirling(r * r);
}

// gammaln(1 + a), for a from 0 to 3/2.
SPECIAL_LONG Real gammaln_1p(Real a) {
  return gammaln_near_two(a < 0.5f ? a : a - 1.0f) - (a < 0.5f ? log1p(a) : Real(0));
}

// Legendre's continued fraction for e^x x^-a times the upper incomplete gamma function. It takes
// up to 70 steps where x > max(a + 1, 3/2) or a < -18. Scaled like this, no step divides.
SPECIAL_LONG Real legendre_fraction(Real a, Real x) {
  const Real r = 1.0f / ((x - a) + 1.0f);
  Real top = 1.0f, top_before = 0.0f, bottom = 1.0f, bottom_before = 1.0f, gap = 1.0f;
  for (Real n = 1.0f; n < 100.0f && fabs(gap) > roundoff() * fabs(top * bottom_before); n += 1.0f) {
    const Real step = n * r, above = step * ((a - n) * r), beside = 1.0f + 2.0f * step;
    const Real next_top = beside * top + above * top_before;
    const Real next_bottom = beside * bottom + above * bottom_before;
    top_before = top, bottom_before = bottom, top = next_top, bottom = next_bottom;
    gap *= above;
  }
  return r * top / bottom;
}
