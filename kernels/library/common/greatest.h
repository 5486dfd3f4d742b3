// The maximum as an operation of `team_scan`. It passes over NaN.
struct Greatest {
  static INLINE float identity() { return float_of_bits(0xff800000u); }
  static INLINE float apply(float a, float b) { return fmax(a, b); }
};
