// The elementary functions of scipy.special: roots, degrees, Box-Cox transforms and losses.
//
// A header for per-element kernels: it has no launch of its own.

inline Real cbrt(Real x) {
  ELEMENT_PREFER(cbrt, x);
  if (x == 0.0f || !isfinite(x)) return x;
  const int shift = fabs(x) < 1e-20f ? 40 : 0;  // Or the residual would be subnormal.
  const Real cube = fabs(x) * Format<Real>::power_of_two(3 * shift);
  const Real rough = exp2(log2(cube) * Real(0.3333333333333333));
  // Newton's step on an exact residual, so that the root of a cube is exact.
  const Exact<Real> square = exact_square(rough);
  const Real residual = fma(square.lost, rough, fma(square.rounded, rough, -cube));
  const Real root = rough - residual / (3.0f * square.rounded);
  return copysign(root * Format<Real>::power_of_two(-shift), x);
}

inline Real exp10(Real x) {
  ELEMENT_PREFER(exp10, x);
  return pow(Real(10), x);
}

inline Real exprel(Real x) {
  if (fabs(x) < roundoff()) return 1.0f;
  if (x < Format<Real>::exp_limit()) return expm1(x) / x;
  return isinf(x) ? x : times_exp(1.0f / x, x);
}

inline Real cosm1(Real x) {
  const Real sine = sin(0.5f * x);
  return 0.0f - 2.0f * sine * sine;
}

inline Real sinc(Real x) {
  if (fabs(x) < roundoff()) return 1.0f;
  return sin_pi(x) * Real(0.3183098861837907) / x;
}

inline Real erfcx(Real x) {
  const Real right = scaled_erfc(fabs(x));
  if (!(x < 0.0f)) return right;
  const Exact<Real> square = exact_square(max(x, Real(-40)));
  return exp(square.rounded) * (2.0f + 2.0f * square.lost) - right;
}

// An angle as whole quarter turns, and radians from -pi/4 to pi/4. The split is exact.
struct Angle {
  int quarters;
  Real rest;
};

inline Angle of_degrees(Real x) {
  const Real degrees = fabs(x) < 1e6f ? x : fmod(x, Real(360));
  const Real n = rint(degrees * Real(0.011111111111111112));
  const int quarters = isnan(n) ? 0 : static_cast<int>(n);
  return Angle{quarters, fma(Real(-90), n, degrees) * Real(0.017453292519943295)};
}

// SciPy gives 0 for these angles.
inline bool is_too_many_degrees(Real x) { return fabs(x) > Real(1e14); }

// These two are for x up to pi/4 in size.
inline Real sine_near(Real x) { return fma(x * (x * x), fitted_sine(x * x), x); }
inline Real cosine_near(Real x) { return fma(x * x, fitted_cosine(x * x), Real(1)); }

inline Real wave_of_degrees(Real x, int ahead) {
  if (is_too_many_degrees(x)) return 0.0f;
  const Angle angle = of_degrees(x);
  const int quarters = angle.quarters + ahead;
  const Real value = quarters & 1 ? cosine_near(angle.rest) : sine_near(angle.rest);
  return quarters & 2 ? -value : value;
}

inline Real slope_of_degrees(Real x, bool is_inverted) {
  if (is_too_many_degrees(x)) return 0.0f;
  const Angle angle = of_degrees(x);
  const bool is_odd_quarter = (angle.quarters & 1) != 0, is_steep = is_odd_quarter != is_inverted;
  if (angle.rest == 0.0f) return is_steep ? infinity() : 0.0f;
  const bool is_diagonal = fabs(angle.rest) == 45.0f * Real(0.017453292519943295);
  const Real run = cosine_near(angle.rest);
  const Real rise = is_diagonal ? copysign(run, angle.rest) : sine_near(angle.rest);
  const Real slope = (is_steep ? run : rise) / (is_steep ? rise : run);
  return is_odd_quarter ? -slope : slope;
}

inline Real sindg(Real x) { return wave_of_degrees(x, 0); }
inline Real cosdg(Real x) { return wave_of_degrees(x, 1); }
inline Real tandg(Real x) { return slope_of_degrees(x, false); }
inline Real cotdg(Real x) {
  // In radians, a tiny angle could be subnormal.
  if (x != 0.0f && fabs(x) < 1e-10f) return Real(57.29577951308232) / x;
  return slope_of_degrees(x, true);
}

inline Real radian(Real degrees, Real minutes, Real seconds) {
  const Real small = fma(minutes, Real(2.908882086657216e-4), seconds * Real(4.84813681109536e-6));
  return fma(degrees, Real(0.017453292519943295), small);
}

// (e^(lambda u) - 1) / lambda
inline Real power_transform(Real u, Real lambda) {
  const Real exponent = lambda * u;
  if (lambda == 0.0f || fabs(exponent) < roundoff()) return u;
  if (exponent < Format<Real>::exp_limit()) return expm1(exponent) / lambda;
  return times_exp(1.0f / lambda, exponent);
}

// The u whose power transform is y.
inline Real inverse_power_transform(Real y, Real lambda) {
  const Real product = lambda * y;
  if (lambda == 0.0f || fabs(product) < roundoff()) return y;
  if (product == infinity()) return (log(fabs(y)) + log(fabs(lambda))) / lambda;
  return (product < -0.5f ? log(fma(lambda, y, Real(1))) : log1p(product)) / lambda;
}

inline Real boxcox(Real x, Real lambda) { return power_transform(log(x), lambda); }
inline Real boxcox1p(Real x, Real lambda) { return power_transform(log1p(x), lambda); }
inline Real inv_boxcox(Real y, Real lambda) { return exp(inverse_power_transform(y, lambda)); }
inline Real inv_boxcox1p(Real y, Real lambda) { return expm1(inverse_power_transform(y, lambda)); }

inline Real huber(Real delta, Real r) {
  if (delta < 0.0f) return infinity();
  return fabs(r) <= delta ? 0.5f * r * r : delta * (fabs(r) - 0.5f * delta);
}

inline Real pseudo_huber(Real delta, Real r) {
  if (delta < 0.0f) return infinity();
  if (delta == 0.0f || r == 0.0f) return 0.0f;
  if (isinf(delta)) return not_a_number();
  const Real size = fabs(r), small = min(size, delta), ratio = small / max(size, delta);
  return size * (small / (sqrt(1.0f + ratio * ratio) + (size < delta ? Real(1) : ratio)));
}

inline Real kl_div(Real x, Real y) {
  if (isnan(x) || isnan(y)) return not_a_number();
  if (x > 0.0f && y > 0.0f) return isinf(x) ? Real(not_a_number()) : deviance(x, y, y - x);
  return x == 0.0f && y >= 0.0f ? y : Real(infinity());
}
