// The inverses of the incomplete gamma and beta functions, and of the distributions built on them.
//
// A header for per-element kernels: it has no launch of its own. Real is Double. Each solves for
// log(x) or logit(x), in which the logarithm of either tail is concave, by up to 40 Halley steps.

// A probability and its complement, as logarithms. Steps aim at the smaller, which has the digits.
struct Level {
  Real log_lower;
  Real log_upper;
  // The standard normal distribution's quantile.
  Real z;
};

// For p between 0 and 1.
SPECIAL_SHARED Level level_of(Real p, bool is_upper) {
  const Real given = log(p), other = log1p(-p), z = ndtri(p);
  return is_upper ? Level{other, given, -z} : Level{given, other, z};
}

struct Step {
  Real size;
  bool is_last;
};

// `bend` is the slope of the density's logarithm.
SPECIAL_LONG Step halley_step(Tail tail, Level level, Real bend) {
  const bool is_upper = level.z > 0.0f;
  Real logarithm, rate;
  if (tail.is_upper == is_upper) {
    logarithm = tail.exponent + log(tail.factor), rate = tail.weight / tail.factor;
  } else {
    const Real scale = exp(tail.exponent), other = scale * tail.factor;
    logarithm = log1p(-other), rate = scale * tail.weight / (1.0f - other);
  }
  const Real miss = logarithm - (is_upper ? level.log_upper : level.log_lower);
  const Real slope = is_upper ? -rate : rate, newton = -miss / slope;
  const Real size = newton / min(max(1.0f + 0.5f * newton * (bend - slope), Real(0.5f)), Real(2));
  // The error after a step is about the cube of that step.
  const bool is_short = !(fabs(size) * (1.0f + fabs(bend) + rate) > 4e-6f);
  return Step{size, is_short || fabs(size) < 4.0f * roundoff() || fabs(miss) < roundoff()};
}

// Wilson and Hilferty's cube, or the first term of a tail.
SPECIAL_SHARED Real rough_gamma_quantile(Real a, Level level) {
  const Real log_factorial = a < 1.0f ? gammaln_1p(a) : gammaln(a + 1.0f);
  const Real low = a < 1e6f ? exp((level.log_lower + log_factorial) / a) : Real(0);
  const Real far = log(a) - level.log_upper - log_factorial;
  const Real near = low * (1.0f + low / (1.0f + a));
  if (a < 1.0f) return far > 1.0f ? far + (a - 1.0f) * log(far) : near;
  const Real spread = rsqrt(9.0f * a), root = 1.0f + spread * (level.z - spread);
  return max(a * root * root * root, near);
}

SPECIAL_SHARED Real gamma_quantile(Real a, Real p, bool is_upper) {
  if (!(a >= 0.0f && is_probability(p))) return not_a_number();
  if (p == 0.0f || p == 1.0f) return is_upper == (p == 0.0f) ? infinity() : 0.0f;
  if (a == 0.0f || isinf(a)) return not_a_number();
  const Level level = level_of(p, is_upper);
  Real x = rough_gamma_quantile(a, level);
  for (int turn = 0; turn < 40 && x > Format<Real>::tiny(); turn++) {
    const Step step = halley_step(gamma_tail(a, x), level, a - x);
    x += x * expm1(min(max(step.size, Real(-2)), Real(2)));
    if (step.is_last) break;
  }
  return x;
}

inline Real gammaincinv(Real a, Real p) { return gamma_quantile(a, p, false); }
inline Real gammainccinv(Real a, Real p) { return gamma_quantile(a, p, true); }
inline Real chdtri(Real v, Real p) { return 2.0f * gammainccinv(0.5f * v, p); }

inline Real pdtri(Real count, Real p) {
  const Real k = trunc(count);
  return k >= 0.0f && p < 1.0f && isfinite(k) ? gammainccinv(k + 1.0f, p) : Real(not_a_number());
}

// The logit at which the first term of the lower tail has this logarithm. The quantile is above.
SPECIAL_SHARED Real least_logit(Real a, Real b, Real log_lower) {
  const Real log_x = (log_lower + log_lead(a, b)) / a;
  return b >= 1.0f && log_x < -1e-9f ? log_x - log(-expm1(log_x)) : log_x;
}

// For a <= b. Where both are above 1, it is 26.5.22 of Abramowitz and Stegun.
SPECIAL_LONG Real rough_logit(Real a, Real b, Level level) {
  if (b <= 1.0f) return level.log_lower < log(b / (a + b)) ? -infinity() : infinity();
  if (a <= 1.0f) {  // Then -log(y) is close to a gamma variable.
    const Real u = rough_gamma_quantile(a, level) / (b + 0.5f * (a - 1.0f));
    return u + log(-expm1(-u));
  }
  const Real first = 1.0f / (2.0f * a - 1.0f), second = 1.0f / (2.0f * b - 1.0f);
  const Real r = 0.5f * (first + second), skew = (level.z * level.z - 3.0f) / 6.0f;
  const Real shift = (second - first) * (skew + (5.0f - 4.0f * r) / 6.0f);
  return log(a / b) + 2.0f * (level.z * sqrt(r * max(1.0f + skew * r, Real(0))) + shift);
}

// The quantile's logit, as a sum of two. For finite a and b above 0.
SPECIAL_SHARED Exact<Real> quantile_logit(Real a, Real b, Real p, bool is_upper) {
  if (p == 0.0f || p == 1.0f) {
    return Exact<Real>{Real(is_upper == (p == 0.0f) ? infinity() : -infinity()), Real(0)};
  }
  const Level level = level_of(p, is_upper);
  const Real low = least_logit(a, b, level.log_lower), high = -least_logit(b, a, level.log_upper);
  // So far out, the first term is the whole tail.
  if (low < -690.0f) return Exact<Real>{low, Real(0)};
  if (high > 690.0f) return Exact<Real>{high, Real(0)};
  const Level mirrored = Level{level.log_upper, level.log_lower, -level.z};
  const Real guess = a <= b ? rough_logit(a, b, level) : -rough_logit(b, a, mirrored);
  const Real peak = log_beta_peak(a, b);
  Real logit = min(max(guess, low), high), change = 0.0f;
  for (int turn = 0; turn < 40; turn++) {
    logit = min(max(logit + change, low - 0.01f), high + 0.01f);
    const Real odds = exp(logit), y = 1.0f / (1.0f + odds), x = odds * y;
    const Step step = halley_step(beta_tail(a, b, x, y, peak), level, lack_of(a, b, x, y));
    change = step.size;
    if (step.is_last || logit + change == logit) break;
  }
  return Exact<Real>{logit, change};
}

// e^(power logit)
inline Real odds_of(Exact<Real> logit, Real power) {
  return exp(power * logit.rounded) * exp(power * logit.lost);
}

SPECIAL_SHARED Real beta_quantile(Real a, Real b, Real p, bool is_upper) {
  if (!(a > 0.0f && b > 0.0f && is_probability(p))) return not_a_number();
  if (!isfinite(a + b) && p > 0.0f && p < 1.0f) return not_a_number();
  const Real odds = odds_of(quantile_logit(a, b, p, is_upper), Real(1));
  return odds < 1.0f ? odds / (1.0f + odds) : 1.0f - 1.0f / (1.0f + odds);
}

inline Real betaincinv(Real a, Real b, Real p) { return beta_quantile(a, b, p, false); }

inline Real bdtri(Real successes, Real trials, Real p) {
  const Real k = floor(successes);
  if (k < 0.0f || isinf(trials)) return not_a_number();
  return beta_quantile(k + 1.0f, trunc(trials) - k, p, true);
}

inline Real nbdtri(Real failures, Real successes, Real p) {
  const Real k = trunc(failures);
  if (k < 0.0f || isinf(k + successes)) return not_a_number();
  return betaincinv(trunc(successes), k + 1.0f, p);
}

inline Real fdtri(Real above, Real below, Real p) {
  const bool is_valid = above > 0.0f && below > 0.0f && isfinite(above + below);
  if (!(is_valid && is_probability(p))) return not_a_number();
  const Real root = odds_of(quantile_logit(0.5f * above, 0.5f * below, p, false), Real(0.5f));
  return root * (below / above) * root;
}

inline Real stdtrit(Real freedom, Real p) {
  if (!(freedom > 0.0f && is_probability(p))) return not_a_number();
  if (freedom > 1e30) return ndtri(p);
  const Real outside = 2.0f * min(p, 1.0f - p);
  const Exact<Real> logit = quantile_logit(Real(0.5f), 0.5f * freedom, outside, true);
  return copysign(sqrt(freedom) * odds_of(logit, Real(0.5f)), p - 0.5f);
}
