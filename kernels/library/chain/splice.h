// A copy of `old` in which each of up to eight runs holds elements of its own input. Where runs
// overlap, the later one wins.
//
// Launch: a thread for each element.
// Limits: fewer than 2^31 elements. splices.py fills in the name that starts with a dollar sign.

const uint32_t at = $thread_index;
if (at >= words[0]) return;

auto from = old;
uint32_t i = at;
// The words of a run are its start, its length, and the offset and the stride in its input.
#define TAKE(k)                                                          \
  if (at - words[4 * k + 1] < words[4 * k + 2]) {                        \
    from = in##k;                                                        \
    i = words[4 * k + 3] + (at - words[4 * k + 1]) * words[4 * k + 4];   \
  }
TAKE(0) TAKE(1) TAKE(2) TAKE(3) TAKE(4) TAKE(5) TAKE(6) TAKE(7)
#undef TAKE
out[at] = from[i];
