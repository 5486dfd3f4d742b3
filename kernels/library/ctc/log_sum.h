// The logarithm of the sum of three exponentials.
INLINE float log_sum(float a, float b, float c) {
  const float most = fmax(fmax(a, b), c);
  return most + log(exp(a - most) + exp(b - most) + exp(c - most));
}
