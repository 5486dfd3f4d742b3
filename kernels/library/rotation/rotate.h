// Each row of x, from position `cut` on and then from its start.
//
// Launch: threadgroups of 256, each taking 256 * ITEMS consecutive elements.
// Limits: 1 to 2^31 elements, and `cut` within a row.

const uint size = words[0], cut = words[1], length = words[2];
const uint first = here.group_x * GROUP_SIZE * ITEMS + here.x;

U held[ITEMS];
UNROLL for (uint i = 0; i < ITEMS; i++) {
  const uint at = lesser(first + i * GROUP_SIZE, size - 1);
  const uint along = at - quotient(at, words[3], words[4]) * length;
  held[i] = x[at + cut - (along + cut < length ? 0 : length)];
}
UNROLL for (uint i = 0; i < ITEMS; i++) {
  if (first + i * GROUP_SIZE < size) out[first + i * GROUP_SIZE] = held[i];
}
