// The sign, the logarithm of the magnitude, and the value of each determinant, from LU factors.
//
// Launch: a thread for each matrix.
// Limits: fewer than 2^31 elements.

typedef typename Kind<T>::Real Real;
typedef typename Kind<T>::Number Number;

const uint count = words[0], n = words[1], item = here.group_x * here.width + here.x;
if (item >= count) return;

// The exponent is kept apart, so that no partial product overflows or vanishes.
const auto lu = matrix_in<T>(factors, item, n, n);
Number product = from_real(Real(1), As<Number>());
int exponent = 0;
for (uint first = 0; first < n; first += IN_FLIGHT) {
  Number pivot[IN_FLIGHT];
  UNROLL for (uint i = 0; i < IN_FLIGHT; i++) {
    const uint k = lesser(first + i, n - 1);
    pivot[i] = uint(pivots[item * n + k]) == k ? lu.get(k, k) : -lu.get(k, k);
  }
  UNROLL for (uint i = 0; i < IN_FLIGHT; i++) {
    if (first + i >= n) break;
    const int own = exponent_of(largest_part(pivot[i])), gained = exponent_of(largest_part(product));
    product = product * power_of_two(-gained, Real()) * (pivot[i] * power_of_two(-own, Real()));
    exponent += own + gained;
  }
}

const Real scale = Real(float(exponent)) * logarithm_of(Real(2));
signs[item] = stored(phase_of(product), As<T>());
logarithms[item] = logarithm_of(magnitude(product)) + scale;
const int limit = greatest_exponent(Real());
UNROLL for (uint turn = 0; turn < 3; turn++) {
  const int step = exponent < -limit ? -limit : exponent > limit ? limit : exponent;
  product = product * power_of_two(step, Real());
  exponent -= step;
}
values[item] = stored(product, As<T>());
