// For `emissions` (steps, batch, states), the log-probability of reaching each state before it
// emits. A path stays, moves on by one, or by two where `can_skip` (batch, states) allows it.
//
// Launch: 256 threads for each item of the batch.
// Limits: at most STATES states, and fewer than 2^31 elements.

threadgroup float scores[2][STATES];

const uint steps = words[0], batch = words[1], states = words[2], own = here.group_x * states;
const float never = float_of_bits(words[3]);

for (uint step = 0; step < steps; step++) {
  const uint before = ~step & 1;
  for (uint state = here.x; state < states; state += GROUP_SIZE) {
    const uint at = step * batch * states + own + state;
    float arrival = is_start[own + state] ? 0.0f : never;
    if (step > 0) {
      const float stay = scores[before][state];
      const float move = state > 0 ? scores[before][state - 1] : never;
      const float skip = state > 1 && can_skip[own + state] ? scores[before][state - 2] : never;
      arrival = log_sum(stay, move, skip);
    }
    out[at] = arrival;
    scores[step & 1][state] = arrival + emissions[at];
  }
  group_barrier();
}
