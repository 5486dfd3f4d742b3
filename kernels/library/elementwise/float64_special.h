// The approximations in Double that special_math.h builds on.
//
// A header for per-element kernels: it has no launch of its own. Each long polynomial interpolates
// the function that its comment names at Chebyshev nodes, with a relative error below 2e-16.

// Where Double is CUDA's own type, CUDA's own functions are faster.
#undef ELEMENT_PREFER
#ifdef __METAL_VERSION__
#define ELEMENT_PREFER(function, x)
#else
#define ELEMENT_PREFER(function, x) \
  if (!__is_class(Double)) return ::function(__longlong_as_double(float64::to_bits(x)))
#endif

ELEMENT_LONG Double fitted_scaled_erfc(Double x) {
  // (x + 1/2) e^(x^2) erfc(x), in q from -1 to 1.
  const Double q = isinf(x) ? 1.0 : (x - 4.0) / (x + 4.0);
  const Double fit = polynomial(
      q, 0.6164975593127763, -0.06981055842028125, 0.007689826051305081, 0.0340485271273431,
      -0.05051953301792647, 0.04686641749932586, -0.033165182910251834, 0.0185837577659216,
      -0.00809886698996213, 0.0025159850162743474, -0.00037888685709194423, -9.962850206092407e-05,
      7.531155892581035e-05, -1.2199058971039975e-05, -5.612570177224829e-06,
      2.8536197868466286e-06, 1.4902980276613844e-07, -4.109010327406522e-07,
      3.5559562140052115e-08, 5.341721463372293e-08, -8.178691991062384e-09, -6.272412701927759e-09,
      7.856076819159532e-10, 4.827704112741432e-10);
  return fit / (x + 0.5);
}

// e^(x^2) erfc(x), for x >= 0.
inline Double scaled_erfc(Double x) {
  ELEMENT_PREFER(erfcx, x);
  return fitted_scaled_erfc(x);
}

inline Double erf(Double x) {
  ELEMENT_PREFER(erf, x);
  if (!(fabs(x) < 1.0)) return copysign(1.0 - scaled_erfc(fabs(x)) * gaussian(x, 1.0), x);
  // erf(x) / x, in x^2 from 0 to 1.
  return x * polynomial(
      x * x, 1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
      0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05,
      1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08,
      -7.795898827002142e-10);
}

// erfinv(x), given also 1 - x^2, which keeps the digits that x loses as it nears 1.
ELEMENT_LONG Double inverse_erf(Double x, Double complement) {
  const Double w = -log(complement);
  if (!isfinite(w)) return copysign(w, x);
  // erfinv(x) / x, for w from 0 to 6.
  if (w < 6.0) return x * polynomial(
      w - 3.0, 1.6235420064648298, 0.24163040416615827, -0.005738135221005968,
      -0.0008361817769093166, 0.00019506132441372799, -1.2716422638720585e-05,
      -1.7480020967030342e-06, 4.4998542545718333e-07, -2.368872626492295e-08,
      -5.4671789842189004e-09, 1.1107974232037305e-09, -3.1425551279949383e-11,
      -1.7328538731928835e-11, 2.6989652309090837e-12, 6.190781479406349e-15,
      -5.292972044721015e-14, 6.339002394406591e-15, 2.7405937576493665e-16, -1.62547328079684e-16,
      1.2874404438465058e-17, 2.0411289874716924e-18, -3.916147418354864e-19,
      -1.0208579184069643e-20, 4.3365108728076584e-21);
  // erfinv(x) / sqrt(w), for w from 6 to 40, and from there to 746.
  const Double root = copysign(sqrt(w), x), power = log(w);
  if (w < 40.0) return root * polynomial(
      power - 2.75, 0.9593837580166739, 0.02499662771030483, -0.004892213209484779,
      -0.0007355637183606555, 0.000671371386869389, -0.0001796540353209043, 1.0733079435469418e-05,
      2.002883611543604e-05, -2.0005120414309067e-05, 1.2097914116407358e-05,
      -1.9505160899383478e-06, -4.377681153346274e-06, 4.077529590699415e-06,
      -3.776345244301754e-07, -1.7242867630783856e-06, 9.391439415753516e-07,
      4.0450375416473236e-07, -5.018314998131608e-07, -4.193019102851026e-08,
      1.7552498899613874e-07, -5.103558039398994e-09, -4.162969499690186e-08,
      1.7385936846476846e-09, 5.112973025606151e-09);
  return root * polynomial(
      power - 5.125, 0.9927268585880821, 0.005793865551651956, -0.0021588444924656404,
      0.00047428295318567966, -5.75067225765476e-05, -6.016454408427146e-07, 2.0692693710780636e-06,
      -5.570083894822346e-07, 9.520939325594751e-08, -1.128723549883071e-08, 6.582250605524244e-10,
      9.82420489446987e-11, -4.152901425296534e-11, 8.506956463730215e-12, -1.2311799570118943e-12,
      9.751751678016304e-14, 1.5356052892935322e-14, -4.976362117360577e-15);
}

inline Double erfinv(Double x) {
  if (x == 0.0) return 0.0;  // SciPy's zero is positive, here and in ndtri.
  ELEMENT_PREFER(erfinv, x);
  return inverse_erf(x, (1.0 - x) * (1.0 + x));
}

inline Double ndtri(Double p) {
  if (p == 0.5) return 0.0;
  ELEMENT_PREFER(normcdfinv, p);
  return 1.4142135623730951 * inverse_erf(2.0 * p - 1.0, 4.0 * p * (1.0 - p));
}

// gammaln(2 + t), for t from -1/2 to 1/2.
inline Double gammaln_near_two(Double t) {
  // gammaln(2 + t) / t.
  return t * polynomial(
      t, 0.42278433509846713, 0.3224670334241132, -0.06735230105319563, 0.02058080842778338,
      -0.007385551028935545, 0.002890510330865901, -0.0011927539009983087, 0.0005096695196526673,
      -0.00022315497746292723, 9.945761692157133e-05, -4.4923727564247656e-05,
      2.050601970174762e-05, -9.45628851510172e-06, 4.3828545383846665e-06, -1.9743106888421067e-06,
      9.242852225162277e-07, -5.811277768921246e-07, 2.7475390051909663e-07);
}

// gammaln(x) - (x - 1/2) (log(x) - 1), for r = 1 / x below 1/10. The terms are B(2k) / 2k (2k - 1).
inline Double stirling_rest(Double r) {
  return 0.4189385332046727 + r * polynomial(
      r * r, 0.08333333333333333, -0.002777777777777778, 0.0007936507936507937,
      -0.0005952380952380953, 0.0008417508417508417, -0.0019175269175269176, 0.00641025641025641);
}

// exp(gammaln(x)) would lose three digits.
inline Double gamma(Double x) {
  if (x == 0.0) return 1.0 / x;
  if (!(x < 172.0)) return x * Double(infinity());
  const Double n = rint(x), t = x - n;
  if (x < 0.0 && !(fabs(t) > 0.0)) return not_a_number();
  if (fabs(n) < 24.0) {  // The recurrence has exact factors, so it gives exact factorials.
    const Double core = exp(gammaln_near_two(t));
    const int whole = static_cast<int>(n);
    if (whole >= 2) return rising_product(core, t + 2.0, whole - 2);
    if (whole == 1) return core / x;
    return (whole % 2 == 0 ? core : -core) / rising_product(t * (1.0 + t), 1.0 - t, -whole);
  }
  // Stirling's formula, in two factors that are finite wherever the result is not 0.
  const Double y = min(fabs(x), 200.0), second = pow(y, 0.5 * y - 0.25);
  const Double first = second * exp(-y) * exp(stirling_rest(1.0 / y) + 0.5);
  if (x > 0.0) return first * second;
  const Double pi = Format<Double>::pi(), sine = sin(pi * t);
  return pi / (y * (fmod(n, 2.0) == 0.0 ? sine : -sine)) / first / second;
}

// log(x) - digamma(x), for r = 1 / x up to 1/10. The terms are B(2k) / 2k.
inline Double digamma_rest(Double r) {
  const Double series = polynomial(
      r * r, 0.08333333333333333, -0.008333333333333333, 0.003968253968253968,
      -0.004166666666666667, 0.007575757575757576, -0.021092796092796094, 0.08333333333333333);
  return r * fma(r, series, 0.5);
}

// For y from 1 to 2.
inline Double digamma_near_root(Double y) {
  // y digamma(y) / (y - zero). The zero takes two Doubles.
  const Double fit = polynomial(
      y - 1.5, 1.4265838140477494, 0.31561474410964213, -0.06281369492029978, 0.017935099659918786,
      -0.005921836372897031, 0.0021055245446859176, -0.0007808824168024009, 0.0002971386992203237,
      -0.00011492336176934886, 4.4925108689132856e-05, -1.7694365857968033e-05,
      7.000115165772718e-06, -2.745020735209861e-06, 1.092012498099367e-06, -5.1758163215571e-07,
      2.0651639995273118e-07);
  return ((y - 1.4616321449683622) - 9.549995429965697e-17) * fit / y;
}
