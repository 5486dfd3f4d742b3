// The logarithm of the sum of three exponentials.
INLINE float log_sum(float a, float b, float c) {
  const float most = fmax(fmax(a, b), c);
  const float total = precise::exp(a - most) + precise::exp(b - most) + precise::exp(c - most);
  return most + precise::log(total);
}
