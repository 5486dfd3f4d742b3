// The weighted sum of the taps of a stencil (see stencil.h), over the divisor in the last word.

const Stencil s = stencil_of(here, words);
if (s.plane >= s.planes) return;

const float divisor = float_of_bits(words[16]);
float sums[PLANES] = {};
for (Point tap = s.first; is_tap(s, tap); tap = next_tap(s, tap)) {
  const int source = source_of(s, tap, positions);
  if (source < 0) continue;
  const float weight = weights[tap.z] * weights[tap.y] * weights[tap.x];
  UNROLL for (uint i = 0; i < PLANES; i++) {
    sums[i] = fma(weight, float(x[plane_start(s, i) + source]), sums[i]);
  }
}
UNROLL for (uint i = 0; i < PLANES; i++) {
  if (s.plane + i < s.planes) out[(s.plane + i) * s.area + s.flat] = T(sums[i] / divisor);
}
