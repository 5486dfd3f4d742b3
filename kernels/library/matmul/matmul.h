// What the kernels of a product share: where its operands' elements are, and a team's sum.
//
// A stride may be negative. Positions are unsigned, so the sums wrap to the right place.

// Two offsets, and the words that `_words` gives. Then come BATCH_WORDS for each batch axis.
enum : uint {
  A_START, B_START, COUNT, SIDE_K,
  SIDE_M, SIDE_N = SIDE_M + 3,  // Each has the two words for `quotient` after it.
  A_STEP_M = SIDE_N + 3, A_STEP_K, B_STEP_K, B_STEP_N,
  BATCH, BATCH_WORDS = 5
};

struct Starts {
  uint a, b;
};

// Where the operands of one product in the batch start. The innermost axis comes first.
template <int AXES, typename P>
INLINE Starts starts_of(uint matrix, P words) {
  Starts starts = {words[A_START], words[B_START]};
  UNROLL for (uint at = BATCH; at < BATCH + AXES * BATCH_WORDS; at += BATCH_WORDS) {
    const uint rest = quotient(matrix, words[at + 1], words[at + 2]);
    const uint index = matrix - rest * words[at];
    starts.a += index * words[at + 3];
    starts.b += index * words[at + 4];
    matrix = rest;
  }
  return starts;
}

// A team is the TEAM threads that share one sum. They are neighbours where the terms of a sum are
// neighbours in memory. Otherwise neighbours work on different sums.
struct Member {
  uint sum, rank;
  uint spacing;  // between the team's threads
};

template <int TEAM>
INLINE Member member_of(Place here, bool is_together) {
  const uint teams = GROUP_SIZE / TEAM, first = here.group_x * teams;
  if (is_together) return {first + here.x / TEAM, here.x % TEAM, 1};
  return {first + here.x % teams, here.x / teams, teams};
}

// The sum over a team, for its thread of rank 0. Every thread of the threadgroup must call this.
template <int TEAM, typename W, typename P>
INLINE W team_total(Place here, Member member, W total, P scratch) {
  ROLLED for (uint half_team = TEAM / 2; half_team > 0; half_team /= 2) {
    if (within(member.rank, half_team, 2 * half_team)) scratch[here.x] = total;
    group_barrier();
    if (member.rank < half_team) {
      const W other = scratch[here.x + half_team * member.spacing];
      total = added(total, other);
    }
  }
  return total;
}
