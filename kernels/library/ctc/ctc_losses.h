// The loss of each item of `log_probs` (steps, batch, classes), for its `labels` (batch, longest),
// with the greatest of its faults: 3 for its length, 2 for its duration, 1 for a label, or else 0.
//
// Launch: 256 threads for each item of the batch.
// Limits: at most STATES states, and fewer than 2^31 elements.

threadgroup float scores[2][STATES];

const uint steps = words[0], batch = words[1], classes = words[2], longest = words[3];
const uint blank = words[4], item = here.group_x, own = item * longest;
const float never = float_of_bits(words[5]), impossible = float_of_bits(words[6]);
const bool length_fits = uint64_t(lengths[item]) <= longest;
const bool duration_fits = uint64_t(durations[item]) <= steps;
const uint length = length_fits ? uint(lengths[item]) : 0, states = 2 * length + 1;
const uint duration = duration_fits ? uint(durations[item]) : 0;

// Before the first step, every path is in the first blank.
for (uint state = here.x; state < states; state += GROUP_SIZE) {
  scores[1][state] = state == 0 ? 0.0f : never;
}
group_barrier();

for (uint step = 0; step < duration; step++) {
  const uint before = ~step & 1;
  for (uint state = here.x; state < states; state += GROUP_SIZE) {
    const uint64_t label = state % 2 ? uint64_t(labels[own + state / 2]) : blank;
    const bool can_skip = state % 2 && state > 1 && uint64_t(labels[own + state / 2 - 1]) != label;
    const float emitted = log_probs[(step * batch + item) * classes + (label < classes ? label : 0)];
    const float stay = scores[before][state], move = state > 0 ? scores[before][state - 1] : never;
    const float skip = can_skip ? scores[before][state - 2] : never;
    scores[step & 1][state] = log_sum(stay, move, skip) + (emitted < never ? never : emitted);
  }
  group_barrier();
}
if (here.x > 0) return;

const uint last = ~duration & 1;
const float loss =
    -log_sum(scores[last][states - 1], length ? scores[last][states - 2] : never, never);
losses[item] = loss > -never / 2 ? loss * impossible : loss;

bool are_labels = true;
for (uint at = own; at < own + length; at++) {
  are_labels = are_labels && uint64_t(labels[at]) < classes && uint64_t(labels[at]) != blank;
}
faults[item] = !length_fits ? 3 : !duration_fits ? 2 : !are_labels;
