// A panel is up to 32 columns of a strip of float32, from the diagonal down. A strip comes
// transposed, as (count, width, rows), so that neighbouring threads read neighbouring rows.
//
// Launch: a threadgroup of 512 for each strip. strips.py gives the words.
// Limits: fewer than 2^31 elements in each array, and no more columns than rows.

enum : uint { PANEL = SIMD_SIZE, THREADS = 512, WAYS = THREADS / SIMD_SIZE };

#define TAKE_PANEL(output)                                                              \
  const uint width = words[0], rows = words[1], start = words[2], item = here.group_x;  \
  const uint steps = lesser(PANEL, width - start);                                      \
  const auto work = matrix_in<float>(shared_by_threads(output), item, PANEL, rows).transposed(); \
  copy_panel(here, work, matrix_in<float>(strip, item, width, rows).transposed(), start, steps, rows)

// With zeros above the panel, and to its right.
template <typename To, typename From>
INLINE void copy_panel(Place here, To to, From strip, uint start, uint steps, uint rows) {
  for (uint i = here.x; i < rows; i += THREADS) {
    float row[PANEL];
    UNROLL for (uint j = 0; j < PANEL; j++) {
      row[j] = i >= start && j < steps ? strip.get(i, start + j) : 0.0f;
    }
    UNROLL for (uint j = 0; j < PANEL; j++) to.set(i, j, row[j]);
  }
  wait_for_all_writes();
}

INLINE float sum_of_lanes(float value, uint lane) {
  UNROLL for (uint bit = 1; bit < SIMD_SIZE; bit *= 2) value += from_lane(value, lane ^ bit);
  return value;
}

INLINE float largest_of_lanes(float value, uint lane) {
  UNROLL for (uint bit = 1; bit < SIMD_SIZE; bit *= 2) value = larger(value, from_lane(value, lane ^ bit));
  return value;
}

struct Candidate {
  float size;
  uint row;
};

// The first of the largest.
INLINE Candidate best_of_lanes(Candidate best, uint lane) {
  UNROLL for (uint bit = 1; bit < SIMD_SIZE; bit *= 2) {
    const Candidate other = {from_lane(best.size, lane ^ bit), from_lane(best.row, lane ^ bit)};
    if (other.size > best.size || (other.size == best.size && other.row < best.row)) best = other;
  }
  return best;
}
