// The approximations in float that special_math.h builds on.
//
// A header for per-element kernels: it has no launch of its own. Each polynomial of decimal
// coefficients is a least-squares fit at Chebyshev nodes to the function that its comment names,
// with a relative error below 6e-8.

// In float, CUDA runs the same code as Metal. See float64_special.h.
#define ELEMENT_PREFER(function, x)

// e^(x^2) erfc(x), for x >= 0.
inline float scaled_erfc(float x) {
  // (x + 2) e^(x^2) erfc(x), in q from -1 to 1.
  const float r = 1.0f / (x + 2.0f), q = fma(-4.0f, r, 1.0f);
  return r * polynomial(
      q, 1.0215827f, -0.6871606f, 0.27947158f, -0.03644394f, -0.021504043f, 0.0064903833f,
      0.0030605374f, -0.0008694684f, -0.0006013124f, 8.1466584e-05f, 8.534315e-05f,
      -3.0439724e-06f);
}

inline float erf(float x) {
  if (!(fabs(x) < 1.0f)) {
    const float size = min(fabs(x), 4.0f);
    // -log(erfc(x)) / x, for x from 1 to 4. This fit is weighted for the error of erf.
    const float rate = polynomial(
        size - 1.0f, 1.8496056f, 0.7893617f, 0.053749677f, -0.012209289f, 0.002217952f,
        -0.00026964268f, 1.46709235e-05f);
    return copysign(1.0f - exp(-size * rate), x);
  }
  // erf(x) / x, in x^2 from 0 to 1.
  return x * polynomial(
      x * x, 1.1283791f, -0.37612465f, 0.11282329f, -0.026811559f, 0.0051189656f, -0.00074621465f,
      6.184928e-05f);
}

// erfinv(x), given also 1 - x^2, which keeps the digits that x loses as it nears 1.
inline float inverse_erf(float x, float complement) {
  const float w = -log(complement);
  if (w < 5.0f) {
    // erfinv(x) / x, for w from 0 to 5.
    return x * polynomial(
        w - 2.5f, 1.5014094f, 0.2466403f, -0.0041775f, -0.0012527597f, 0.00021841053f,
        -4.9532982e-06f, -3.476942e-06f, 4.6406169e-07f, 2.4252822e-08f, -8.643e-09f);
  }
  // erfinv(x) / sqrt(w), for w from 5 to 106.
  const float root = sqrt(w);
  const float fit = polynomial(
      1.0f / root - 0.25f, 0.9599459f, -0.19819719f, 0.08021696f, 0.5542223f, -0.8720016f,
      0.8017061f, -3.4425752f, 1.9115715f, -6.891755f, 62.200172f);
  return copysign(root * fit, x);
}

inline float erfinv(float x) { return x == 0.0f ? 0.0f : inverse_erf(x, (1.0f - x) * (1.0f + x)); }

inline float ndtri(float p) {
  return 1.41421356f * inverse_erf(2.0f * p - 1.0f, 4.0f * p * (1.0f - p));
}

// gammaln(2 + t), for t from -1/2 to 1/2.
inline float gammaln_near_two(float t) {
  // gammaln(2 + t) / t.
  return t * polynomial(
      t, 0.42278433f, 0.32246703f, -0.0673519f, 0.020581359f, -0.007391972f, 0.0028807004f,
      -0.0011537885f, 0.0005664451f, -0.00031235628f);
}

// gammaln(x) - (x - 1/2) (log(x) - 1), for r = 1 / x below 1/10.
inline float stirling_rest(float r) {
  return 0.418938533f + r * polynomial(r * r, 1.0f / 12, -1.0f / 360, 1.0f / 1260);
}

// By the recurrence, whose factors are exact: exp(gammaln(x)) would lose two digits.
inline float gamma(float x) {
  if (x == 0.0f) return 1.0f / x;
  if (!(x < 36.0f)) return x * infinity();
  const float n = rint(x), t = x - n;
  if (x < 0.0f && !(fabs(t) > 0.0f)) return not_a_number();
  const float core = exp(gammaln_near_two(t));
  if (n >= 2.0f) return rising_product(core, t + 2.0f, int(n) - 2);
  if (n < -50.0f) return fmod(floor(x), 2.0f) == 0.0f ? 0.0f : -0.0f;
  if (n == 1.0f) return core / x;
  // The scale lets the product pass the largest float, where the result is subnormal.
  const float scale = n < -20.0f ? Format<float>::power_of_two(-60) : 1.0f;
  const float product = rising_product(scale * t * (1.0f + t), 1.0f - t, -int(n));
  return (int(n) % 2 == 0 ? core : -core) * scale / product;
}

// log(x) - digamma(x), for r = 1 / x up to 1/10.
inline float digamma_rest(float r) {
  return r * fma(r, polynomial(r * r, 1.0f / 12, -1.0f / 120, 1.0f / 252), 0.5f);
}

// For y from 1 to 2.
inline float digamma_near_root(float y) {
  // y digamma(y) / (y - zero). The zero takes two floats.
  const float fit = polynomial(
      y - 1.5f, 1.4265838f, 0.3156147f, -0.06281255f, 0.01793658f, -0.0059252176f, 0.0020916478f,
      -0.000811798f, 0.00034369144f);
  return ((y - 1.4616321f) - 1.24381498e-8f) * fit / y;
}
