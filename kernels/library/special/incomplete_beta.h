// The regularized incomplete beta function, and the distributions that are built on it.
//
// A header for per-element kernels: it has no launch of its own. Real is Double. A point comes as
// both x and y = 1 - x, and the smaller of them is taken to be exact.

// The series of `uniform_tail`, for a distribution with mean p = 1 - q. With x = p + p q u, it is
// z / u, and u solves u u' = z (1 + q u) (1 - p u).
SPECIAL_SHARED Series<14> beta_density_series(Real p, Real q) {
  Real ratio[14], square[14];  // Of u / z.
  Series<14> series;
  ratio[0] = 1.0f, square[0] = 1.0f, series.terms[0] = 1.0f;
  for (int k = 1; k < 14; k++) {
    const Real slope = (q - p) * ratio[k - 1] - (k > 1 ? p * q * square[k - 2] : Real(0));
    square[k] = slope * 2.0f / Real(k + 2);
    Real inner = 0.0f, inverse = 0.0f;
    for (int i = 1; i < k; i++) {
      inner += ratio[i] * ratio[k - i], inverse -= ratio[i] * series.terms[k - i];
    }
    ratio[k] = 0.5f * (square[k] - inner), series.terms[k] = inverse - ratio[k];
  }
  return series;
}

// The lower tail over x^a y^b / beta(a, b), by the even part of the classical continued fraction.
// It takes the distance from the mean as `lack`, a - (a + b) x, so that no term cancels.
SPECIAL_LONG Real beta_fraction(Real a, Real b, Real x, Real lack) {
  Real r = 1.0f / (a + 1.0f), total = a * r * (lack + 1.0f), quotient = 0.0f, change = 0.0f;
  for (Real m = 1.0f; m < 400.0f; m += 1.0f) {
    const Real r_next = 1.0f / (a + (2.0f * m + 1.0f)), shared = m * ((b - m) * x) * r;
    const Real above = (a + (m - 1.0f)) * r * ((a + b + (m - 1.0f)) * x) * shared;
    const Real beside = m + shared + (a + m) * r_next * (lack + 1.0f + m * (2.0f - x));
    const Real next = 1.0f / (beside + above * quotient);
    change = above * next * (m == 1.0f ? Real(1) : -quotient * change);
    total += change, quotient = next, r = r_next;
    if (!(fabs(change) > roundoff() * total)) break;
  }
  return 1.0f / total;
}

// The power series, for a small a.
SPECIAL_LONG Tail beta_series(Real a, Real b, Real x) {
  Real total = 0.0f, term = 1.0f;
  for (Real n = 1.0f; fabs(term) > roundoff() * fabs(total); n += 1.0f) {
    term *= (n - b) * x / n, total += term / (a + n);
  }
  return smaller_tail(log_rising(b, a, x) - gammaln_1p(a), a * total, a * exp(b * log1p(-x)));
}

// log(p^a q^b / beta(a, b)) at the mean p: the greatest density by logit(x).
inline Real log_beta_peak(Real a, Real b) { return log_peak(a) + log_peak(b) - log_peak(a + b); }

SPECIAL_LONG Real lack_of(Real a, Real b, Real x, Real y) {
  const Exact<Real> sum = exact_sum(a, b);
  const Real near = min(x, y), lack = fma(-sum.rounded, near, x < y ? a : b) - sum.lost * near;
  return x < y ? lack : -lack;
}

// For finite a, b, x and y above 0.
SPECIAL_SHARED Tail beta_tail(Real a, Real b, Real x, Real y, Real peak) {
  const Real sum = a + b, lack = lack_of(a, b, x, y), size = a / sum * b;
  const bool is_upper = lack < x - y;  // The series and the fraction converge on the other side.
  const Real first = is_upper ? b : a, second = is_upper ? a : b, point = is_upper ? y : x;
  Tail tail;
  if (first < 0.5f) {
    tail = beta_series(first, second, point);
  } else {
    const Real fall = deviance(a, sum * x, -lack) + deviance(b, sum * y, lack);
    if (size > 250.0f && fall < 0.02f * size) {
      return uniform_tail(beta_density_series(a / sum, b / sum), size, fall, lack < 0.0f);
    }
    const Real fraction = beta_fraction(first, second, point, is_upper ? -lack : lack);
    tail = Tail{peak - fall, fraction, Real(1), false};
  }
  tail.is_upper = tail.is_upper != is_upper;
  return tail;
}

SPECIAL_SHARED Real incomplete_beta(Real a, Real b, Real x, Real y, bool is_upper) {
  const bool is_valid = a >= 0.0f && b >= 0.0f && x >= 0.0f && y >= 0.0f;
  if (!is_valid || (a == b && (a == 0.0f || isinf(a)))) return not_a_number();
  if (x == 0.0f || y == 0.0f) return is_upper == (x == 0.0f) ? 1.0f : 0.0f;
  if (a == 0.0f || isinf(b)) return is_upper ? 0.0f : 1.0f;
  if (b == 0.0f || isinf(a)) return is_upper ? 1.0f : 0.0f;
  return probability(beta_tail(a, b, x, y, log_beta_peak(a, b)), is_upper);
}

inline Real betainc(Real a, Real b, Real x) { return incomplete_beta(a, b, x, 1.0f - x, false); }
inline Real betaincc(Real a, Real b, Real x) { return incomplete_beta(a, b, x, 1.0f - x, true); }

// The chance of more than k successes in n trials, or of at most k.
inline Real binomial(Real successes, Real trials, Real p, bool is_more) {
  const Real k = floor(successes), n = trunc(trials);
  if (!is_probability(p) || !(k <= n) || isinf(n)) return not_a_number();
  if (k < 0.0f) return is_more ? 1.0f : not_a_number();
  if (k == n) return is_more ? 0.0f : 1.0f;
  return incomplete_beta(k + 1.0f, n - k, p, 1.0f - p, !is_more);
}

inline Real bdtr(Real k, Real n, Real p) { return binomial(k, n, p, false); }
inline Real bdtrc(Real k, Real n, Real p) { return binomial(k, n, p, true); }

inline Real negative_binomial(Real failures, Real successes, Real p, bool is_more) {
  const Real k = trunc(failures), n = trunc(successes);
  if (!(k >= 0.0f && n > 0.0f && isfinite(k + n))) return not_a_number();
  return incomplete_beta(n, k + 1.0f, p, 1.0f - p, is_more);
}

inline Real nbdtr(Real k, Real n, Real p) { return negative_binomial(k, n, p, false); }
inline Real nbdtrc(Real k, Real n, Real p) { return negative_binomial(k, n, p, true); }

// log(a beta(a, b)). Near 0, the lower tail is x^a over its exponential.
SPECIAL_SHARED Real log_lead(Real a, Real b) {
  return a < 0.5f ? gammaln_1p(a) - log_rising(b, a, Real(1)) : log(a) + log_beta(a, b);
}

// At the point whose odds x / y are the product of these two, which may be beyond any float.
SPECIAL_SHARED Real beta_at_odds(Real a, Real b, Real first, Real second, bool is_upper) {
  const Real odds = first * second;
  if (odds > 1e-300 && odds < 1e300) {
    const Real y = 1.0f / (1.0f + odds);
    return incomplete_beta(a, b, odds * y, y, is_upper);
  }
  const Real logit = log(first) + log(second);
  const bool is_high = logit > 0.0f;
  const Real near = is_high ? b : a, lead = -near * fabs(logit) - log_lead(near, is_high ? a : b);
  return is_high == is_upper ? exp(lead) : 0.0f - expm1(lead);
}

inline Real fisher(Real above, Real below, Real x, bool is_upper) {
  if (!(above > 0.0f && below > 0.0f && x >= 0.0f)) return not_a_number();
  if (isinf(x)) return is_upper ? 0.0f : 1.0f;
  if (isinf(above) || isinf(below)) return not_a_number();
  return beta_at_odds(0.5f * above, 0.5f * below, above / below, x, is_upper);
}

inline Real fdtr(Real above, Real below, Real x) { return fisher(above, below, x, false); }
inline Real fdtrc(Real above, Real below, Real x) { return fisher(above, below, x, true); }

inline Real stdtr(Real freedom, Real t) {
  if (!(freedom > 0.0f) || isnan(t)) return not_a_number();
  if (freedom > 1e30) return ndtr(t);
  const Real root = fabs(t) * rsqrt(freedom);
  const Real tail = 0.5f * beta_at_odds(Real(0.5f), 0.5f * freedom, root, root, true);
  return t < 0.0f ? tail : 1.0f - tail;
}
