// Quotients of gamma functions. Each reflects to positive arguments, and subtracts the large terms
// of Stirling's formula by algebra, so that none cancels in rounding.
//
// A header for per-element kernels: it has no launch of its own. Real is Double.

// stirling_error(x + m) - stirling_error(x), term by term, which keeps the digits of a small m.
SPECIAL_LONG Real stirling_change(Real x, Real m) {
  const Real terms[] = {0.08333333333333333,    -0.002777777777777778, 0.0007936507936507937,
                        -0.0005952380952380953, 0.0008417508417508417, -0.0019175269175269176,
                        0.00641025641025641,    -0.029550653594771242};
  const Real r = 1.0f / x, r_after = 1.0f / (x + m);
  // For each odd n, the power is r^(n - 1), and the chord is (r_after^n - r^n) / (r_after - r).
  Real total = 0.0f, power = 1.0f, chord = 1.0f;
  SPECIAL_UNROLL
  for (int k = 0; k < 8; k++) {
    total += terms[k] * chord;
    chord = r_after * r_after * chord + power * r * (r + r_after);
    power *= r * r;
  }
  return -(m * r_after) * r * total;
}

// log(scale^m gamma(x + m) / gamma(x)), for x and x + m above 0.
SPECIAL_SHARED Real log_rising(Real x, Real m, Real scale) {
  // The product of 1 + m / x over the steps up to 10, less 1.
  Real excess = 0.0f;
  for (; x < 10.0f || x + m < 10.0f; x += 1.0f) excess += (1.0f + excess) * (m / x);
  const Real stirling = (x - 0.5f) * log1p(m / x) + m * (log((x + m) * scale) - 1.0f);
  return stirling + stirling_change(x, m) - log1p(excess);
}

// log(beta(a, b)), for a and b above 0.
SPECIAL_SHARED Real log_beta(Real a, Real b) {
  const Real large = max(a, b), small = min(a, b);
  if (large < 10.0f) {
    if (small > 1e-100) return log(gamma(small) / gamma(a + b) * gamma(large));
    return gammaln(large) - gammaln(a + b) - log(small);
  }
  if (small < 10.0f) return gammaln(small) - log_rising(large, small, Real(1));
  const Real spread = (large - 0.5f) * log1p(small / large) + small * log1p(large / small);
  const Real errors = stirling_error(a) + stirling_error(b) - stirling_error(a + b);
  return 0.9189385332046728 - 0.5f * log(small) + errors - spread;
}

SPECIAL_LONG Real betaln(Real a, Real b) {
  const Real high = max(a, b), low = min(a, b), sum = a + b;
  if (is_pole(low)) {  // A pole of gamma(a + b) may cancel it.
    const bool cancels = high > 0.0f && is_whole(high) && sum <= 0.0f && isfinite(low);
    return cancels ? log_beta(1.0f - sum, high) : Real(infinity());
  }
  if (is_pole(high)) return infinity();
  if (isinf(high)) return isinf(low) ? not_a_number() : low > 0.0f ? -infinity() : infinity();
  if (!(low < 0.0f)) return log_beta(a, b);
  const Real sine = sin_pi(low);
  if (sum > 0.0f) return -log(fabs(sine / pi())) - log(high) - log_beta(sum, 1.0f - low);
  const Real log_sines = log(fabs(sin_pi(a, b) / sine));
  if (high > 0.0f) return log_sines + log_beta(1.0f - sum, high);
  const Real log_rest = log(fabs(sin_pi(high) / pi() * (1.0f - sum)));
  return log_sines - log_rest - log_beta(1.0f - a, 1.0f - b);
}

// Up to this many factors are multiplied out, so that whole results are exact.
inline bool is_few(Real count) { return is_whole(count) && count >= 0.0f && count <= 32.0f; }

SPECIAL_LONG Real binom(Real n, Real k) {
  if (isnan(n) || isnan(k) || (n < 0.0f && is_whole(n))) return not_a_number();
  const Real fewer = is_whole(n) && is_whole(k) && n - k < k ? n - k : k;
  if (is_few(fewer)) {
    Real product = 1.0f;
    for (Real i = 0.0f; i < fewer; i += 1.0f) {
      const bool is_large = fabs(product) > 1e18;
      product = is_large ? product * ((n - i) / (i + 1.0f)) : product * (n - i) / (i + 1.0f);
    }
    return product;
  }
  if (is_pole(k + 1.0f) && is_whole(k)) return 0.0f;
  // The result is gamma(n + 1) / (gamma(p) gamma(q)). Each of the three that is negative reflects.
  const Exact<Real> gap = exact_sum(n, -k);
  const Real p = k + 1.0f, q = (gap.rounded + 1.0f) + gap.lost;
  Real factor, first, second;
  bool divides = true;
  if (p > 0.0f && q > 0.0f) {
    factor = 1.0f / (n + 1.0f), first = p, second = q;
  } else if (p <= 0.0f && q <= 0.0f) {
    factor = sin_pi(k) * sin_pi(k, -n) / (pi() * sin_pi(n)), first = -k, second = k - n;
    divides = false;
  } else {
    const Real sine = p > 0.0f ? sin_pi(k, -n) : -sin_pi(k), mirrored = p > 0.0f ? k - n : -k;
    divides = n < -1.0f;
    factor = divides ? -sine / (sin_pi(n) * mirrored) : sine / pi();
    first = divides ? -n : n + 1.0f, second = divides ? max(p, q) : mirrored;
  }
  if (factor == 0.0f) return 0.0f;
  const Real logarithm = log_beta(first, second);
  return times_exp(factor, divides ? -logarithm : logarithm);
}

// gamma(top) / gamma(bottom), for both above 0, given also their difference.
SPECIAL_SHARED Real gamma_quotient(Real top, Real bottom, Real m) {
  const Real small = min(top, bottom);
  if (small >= 10.0f) {
    const Real logarithm = log_rising(small, fabs(m), Real(1));
    return exp(m < 0.0f ? -logarithm : logarithm);
  }
  if (max(top, bottom) < 170.0f && small > 1e-300) return gamma(top) / gamma(bottom);
  return exp(gammaln(top) - gammaln(bottom));
}

SPECIAL_LONG Real poch(Real a, Real m) {
  if (is_few(fabs(m))) {
    Real product = 1.0f;
    for (Real i = min(m, Real(0)); i < max(m, Real(0)); i += 1.0f) product *= a + i;
    return m >= 0.0f ? product : product == 0.0f ? Real(infinity()) : 1.0f / product;
  }
  const Real end = a + m;
  if (a > 0.0f && end > 0.0f) return isinf(end) ? pow(end, m) : gamma_quotient(end, a, m);
  if (isnan(end) || isinf(a)) return not_a_number();
  if (is_pole(a)) {
    if (!is_whole(m) || end > 0.0f || isinf(m)) return 0.0f;
    return (is_odd(m) ? -1.0f : 1.0f) * gamma_quotient(1.0f - a, 1.0f - end, m);
  }
  if (a < 0.0f && end > 0.0f) {
    return times_exp(sin_pi(a) / pi(), gammaln(end) + gammaln(1.0f - a));
  }
  const Real sine = sin_pi(a, m);
  if (sine == 0.0f) return infinity();
  if (a > 0.0f) return times_exp(pi() / sine, -gammaln(a) - gammaln(1.0f - end));
  return sin_pi(a) / sine * gamma_quotient(1.0f - a, 1.0f - end, m);
}
