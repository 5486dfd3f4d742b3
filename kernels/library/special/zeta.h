// The zeta functions, and the relatives of gamma that need no cancelling quotient.
//
// A header for per-element kernels: it has no launch of its own.

inline Real loggamma(Real x) { return x < 0.0f ? Real(not_a_number()) : gammaln(x); }
inline Real rgamma(Real x) { return x < 0.0f && is_whole(x) ? Real(0) : 1.0f / gamma(x); }

inline Real gammasgn(Real x) {
  if (x >= 0.0f) return copysign(Real(1), x);
  return isnan(x) || is_whole(x) ? not_a_number() : is_odd(floor(x)) ? -1.0f : 1.0f;
}

// A few products are far cheaper than pow.
inline bool is_small_power(Real s) { return s <= 8.0f && is_whole(s); }

inline Real small_power(Real base, Real s) {
  const int n = static_cast<int>(s);
  const Real square = base * base;
  const Real low = (n & 1 ? base : Real(1)) * (n & 2 ? square : Real(1));
  return n < 4 ? low : square * square * (n == 8 ? square * square : low);
}

// The sum of (unit / (q + k))^s over k >= 0, for s > 1 and q > 0. It adds terms, as shares of the
// first, until the formula of Euler and Maclaurin has the rest. That takes at most 12.
SPECIAL_LONG Real sum_of_powers(Real unit, Real s, Real q) {
  // B(2k) / (2k)!
  const Real terms[] = {Real(0.08333333333333333),    Real(-0.001388888888888889),
                        Real(3.306878306878307e-05),  Real(-8.267195767195768e-07),
                        Real(2.08767569878681e-08),   Real(-5.284190138687493e-10),
                        Real(1.3382536530684679e-11), Real(-3.3896802963225827e-13),
                        Real(8.586062056277845e-15),  Real(-2.174868698558062e-16)};
  const int count = sizeof(Real) == 8 ? 10 : 4;
  const Real reach = (s + Real(count)) * Real(0.15915494309189535), inverse = 1.0f / q;
  Real total = 0.0f, term = 1.0f, r = inverse, k = 0.0f;
  while (term > 0.0f) {
    // The formula's error is below the term times this ratio to the power 2 count + 1.
    const Real ratio = reach * r, cube = ratio * ratio * ratio, ninth = cube * cube * cube;
    const Real error = term * (count == 4 ? ninth : ninth * ninth * cube);
    if (error < roundoff() * (total + term)) break;
    total += term, k += 1.0f, r = 1.0f / (q + k);
    term = is_small_power(s) ? small_power(q * r, s) : exp(-s * log1p(k * inverse));
  }
  Real series = 0.0f;
  SPECIAL_UNROLL
  for (int j = count - 1; j >= 0; j--) {
    series = fma(series, ((s + Real(2 * j + 1)) * r) * ((s + Real(2 * j + 2)) * r), terms[j]);
  }
  const Real less = s - 1.0f;
  const Real share = term * inverse;
  const Real rest = (term + k * share) / less + share * fma(s * r, series, Real(0.5f));
  const Real lead = is_small_power(s) ? small_power(unit * inverse, less) : pow(q / unit, -less);
  return lead * (unit * (total * inverse + (term > 0.0f ? rest : Real(0))));
}

// For any q. The terms on each side of 0 are two such sums, less the end of one.
inline Real hurwitz_sum(Real unit, Real s, Real q) {
  if (q > 0.0f) return isinf(q) ? Real(0) : sum_of_powers(unit, s, q);
  if (is_whole(q)) return infinity();
  if (isnan(q) || !is_whole(s)) return not_a_number();
  const Real sign = is_odd(s) ? -1.0f : 1.0f, right = q - floor(q), left = ceil(q) - q;
  Real total = 0.0f;
  for (int part = right == left && sign < 0.0f ? 2 : 0; part < 3 && isfinite(total); part++) {
    const bool is_right = (part == 0) == (right < left);  // The nearer pole comes first.
    const Real start = part == 2 ? 1.0f - q : is_right ? right : left;
    total += (part == 2 ? -sign : is_right ? Real(1) : sign) * sum_of_powers(unit, s, start);
  }
  return total;
}

inline Real hurwitz_zeta(Real s, Real q) {
  return s > 1.0f ? hurwitz_sum(Real(1), s, q) : Real(s == 1.0f ? infinity() : not_a_number());
}

inline Real polygamma(Real n, Real x) {
  if (n == 0.0f) return digamma(x);
  if (!(n > 0.0f && is_whole(n))) return not_a_number();
  // With this unit, neither n! nor the sum leaves the range of floats before their product does.
  const Real unit = n < 5.0f || n > 170.0f ? Real(1) : 0.359375f * n, inverse = 1.0f / unit;
  Real factor = n > 170.0f ? Real(infinity()) : inverse;
  for (Real k = 1.0f; k <= n && isfinite(factor); k += 1.0f) factor *= k * inverse;
  return (is_odd(n) ? factor : -factor) * hurwitz_sum(unit, n + 1.0f, x);
}

// zeta(s) - 1 for s >= 0, given also s - 1.
SPECIAL_LONG Real zetac_right(Real s, Real from_pole) {
  if (s < 8.0f) return exp2(-s) * fitted_zeta_near(s) / from_pole;
  return exp2(-s) * (s < 96.0f ? fitted_zeta_far(1.0f / (s + 16.0f)) : Real(1));
}

// By the functional equation, for s < 0.
SPECIAL_LONG Real zeta_left(Real s) {
  if (s > -roundoff()) return -0.5f;
  const Real u = -s, sine = sin_pi(0.5f * s);
  if (sine == 0.0f) return 0.0f;
  const Real rest = sine / pi() * (1.0f + zetac_right(1.0f + u, u));
  if (u < 20.0f) return rest * u * gamma(u) * pow(2.0f * pi(), s);
  const Real root = pow(u * Real(0.05854983152431916), 0.5f * u);  // 1 / (2 pi e)
  return rest * sqrt(2.0f * pi() * u) * exp(stirling_error(u)) * root * root;
}

inline Real zetac(Real s) { return s < 0.0f ? zeta_left(s) - 1.0f : zetac_right(s, s - 1.0f); }
inline Real zeta(Real s) { return s < 0.0f ? zeta_left(s) : 1.0f + zetac_right(s, s - 1.0f); }
