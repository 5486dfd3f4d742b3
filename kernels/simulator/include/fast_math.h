// The errors of the fast functions, within the bounds of the Metal Shading Language specification.
#pragma once

namespace sim {
// x moved by some units in the last place, up or down as its own last bit says.
inline float off(float x, int units) {
  const int bits = as_type<int>(x), size = bits & 0x7fffffff;
  if (size < 0x01000000 || size >= 0x7f000000 || !(size & 0xffff)) return x;
  return as_type<float>(bits & 1 ? bits + units : bits - units);
}
// x to the nearest multiple of a power of two.
inline float coarse(float x, float step) { return __builtin_rintf(x / step) * step; }
inline float fast_exp2(float x) { return off(__builtin_exp2f(x), 2); }
inline float fast_exp(float x) { return fast_exp2(x * 0x1.715476p0f); }
inline float fast_log2(float x) { return coarse(off(__builtin_log2f(x), 1), 0x1p-23f); }
inline float fast_log(float x) { return fast_log2(x) * 0x1.62e43p-1f; }
inline float fast_sin(float x) { return coarse(__builtin_sinf(x), 0x1p-13f); }
inline float fast_cos(float x) { return coarse(__builtin_cosf(x), 0x1p-13f); }
}  // namespace sim
