// Reading one axis of an array between its elements.

enum : uint { ZEROS, BORDER, REFLECTION };

struct Edges {
  uint length, padding;
  bool align_corners;
};

// From a place that is -1 and 1 at the ends.
INLINE float in_elements(Edges edges, float place) {
  const float last = float(edges.length - 1);
  return (place * (edges.align_corners ? last : last + 1.0f) + last) / 2.0f;
}

// Where a place that may lie past the ends is read. NaN stays NaN.
INLINE float padded(Edges edges, float place) {
  if (edges.padding == ZEROS) return place;
  const float last = float(edges.length - 1);
  if (edges.padding == REFLECTION && edges.length > 1) {
    const float start = edges.align_corners ? 0.0f : -0.5f, span = last - 2.0f * start;
    place = start + span - fabs(precise::fmod(fabs(place - start), 2.0f * span) - span);
  }
  return place <= 0.0f ? 0.0f : place >= last ? last : place;
}

// Keys' cubic with a slope of -0.75, at distances up to 2.
INLINE float cubic(float distance, bool is_near) {
  return is_near ? (1.25f * distance - 2.25f) * distance * distance + 1.0f
                 : -0.75f * (((distance - 5.0f) * distance + 8.0f) * distance - 4.0f);
}

struct Neighbour {
  int position;  // -1 outside the array
  float weight;
};

// One of the 1, 2 or 4 elements around a place.
INLINE Neighbour neighbour(Edges edges, float place, uint tap, uint taps) {
  float position = rint(padded(edges, place)), weight = 1.0f;
  if (taps > 1) {
    if (taps == 2) place = padded(edges, place);
    const float offset = float(tap) - float(taps / 2 - 1), fraction = place - floor(place);
    position = floor(place) + offset;
    if (taps == 2) weight = tap ? fraction : 1.0f - fraction;
    if (taps == 4) {
      position = padded(edges, position);
      weight = cubic(fabs(offset - fraction), tap == 1 || tap == 2);
    }
  }
  return {position >= 0.0f && position < float(edges.length) ? int(position) : -1, weight};
}
