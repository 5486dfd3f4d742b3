// Bessel functions of orders 0 and 1, and Y of any whole order.
//
// A header for per-element kernels: it has no launch of its own. The loop in yn runs to the order,
// which is at most MAX_ORDER.

// These four are for large x. One reciprocal root serves for 1 / x too.
#define SPECIAL_FAR(name)                              \
  inline Real name(Real x) {                           \
    const Real root = rsqrt(x);                        \
    return fitted_##name(root * root) * root;          \
  }
SPECIAL_FAR(i0_far) SPECIAL_FAR(i1_far) SPECIAL_FAR(k0_far) SPECIAL_FAR(k1_far)

inline Real i0e(Real x) {
  return fabs(x) < 8.0f ? fitted_i0(x * x) * exp(-fabs(x)) : i0_far(fabs(x));
}

inline Real i1e(Real x) {
  return fabs(x) < 8.0f ? x * fitted_i1(x * x) * exp(-fabs(x)) : copysign(i1_far(fabs(x)), x);
}

inline Real i0(Real x) {
  if (fabs(x) < 700.0f) { ELEMENT_PREFER(cyl_bessel_i0, x); }
  return fabs(x) < 8.0f ? fitted_i0(x * x) : times_exp(i0_far(fabs(x)), fabs(x));
}

inline Real i1(Real x) {
  if (fabs(x) < 700.0f) { ELEMENT_PREFER(cyl_bessel_i1, x); }
  return fabs(x) < 8.0f ? x * fitted_i1(x * x) : copysign(times_exp(i1_far(fabs(x)), fabs(x)), x);
}

// These two are for x up to 2.
inline Real k0_near(Real x) {
  return fitted_k0(x * x) - (log(x) - Format<Real>::ln_2()) * fitted_i0_near(x * x);
}

inline Real k1_near(Real x) {
  if (x == 0.0f) return infinity();
  return fitted_k1(x * x) / x + (log(x) - Format<Real>::ln_2()) * x * fitted_i1_near(x * x);
}

inline Real k0e(Real x) { return x <= 2.0f ? k0_near(x) * exp(x) : k0_far(x); }
inline Real k1e(Real x) { return x <= 2.0f ? k1_near(x) * exp(x) : k1_far(x); }
inline Real k0(Real x) { return x <= 2.0f ? k0_near(x) : k0_far(x) * exp(-x); }
inline Real k1(Real x) { return x <= 2.0f ? k1_near(x) : k1_far(x) * exp(-x); }

// Hankel's form of J or Y, for x >= 8. The phase x - pi/4 would round, so its sine is expanded.
SPECIAL_LONG Real oscillating(Real x, int order, bool is_second_kind) {
  const Real root = rsqrt(x), r = root * root, square = r * r;
  const Real p = order == 0 ? fitted_p0(square) : fitted_p1(square);
  const Real q = r * (order == 0 ? fitted_q0(square) : fitted_q1(square));
  const Real sine = sin(x), cosine = cos(x), sum = sine + cosine, difference = sine - cosine;
  const int turns = order + int(is_second_kind);
  const Real wave = turns == 1 ? p * difference + q * sum : p * sum - q * difference;
  return Real(0.5641895835477563) * root * (turns == 2 ? -wave : wave);
}

inline Real j0(Real x) {
  if (!(fabs(x) < 8.0f)) return oscillating(fabs(x), 0, false);
  const Real square = x * x;
  return square < 4.0f ? fitted_j0_near(square) : fitted_j0(square);
}

inline Real j1(Real x) {
  if (fabs(x) < 8.0f) return x * fitted_j1(x * x);
  return copysign(Real(1), x) * oscillating(fabs(x), 1, false);
}

inline Real y0(Real x) {
  if (!(x < 8.0f)) return oscillating(x, 0, true);
  return Real(0.6366197723675814) * log(x) * fitted_j0(x * x) + fitted_y0(x * x);
}

inline Real y1(Real x) {
  if (!(x < 8.0f)) return oscillating(x, 1, true);
  if (x == 0.0f) return -infinity();
  const Real singular = log(x) * x * fitted_j1(x * x) - 1.0f / x;
  return Real(0.6366197723675814) * singular + x * fitted_y1(x * x);
}

inline Real yn(Real order, Real x) {
  const Real n = fabs(trunc(order));
  if (!(n <= Real(MAX_ORDER))) return not_a_number();
  Real below = y0(x), value = n == 0.0f ? below : y1(x);
  const Real step = 2.0f / x;
  for (Real k = 1.0f; k < n && isfinite(value); k += 1.0f) {
    const Real next = fma(k * step, value, -below);
    below = value, value = next;
  }
  return order < 0.0f && is_odd(n) ? -value : value;
}
