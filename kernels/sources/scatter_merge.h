// x (n, m), with each row that has a writer (see scatter_claim.h) taken from `values` instead.
// One thread writes each element, so none can be torn.
//
// Launch: 256 threads for each 256 * ITEMS elements of x.
// Limits: fewer than 2^31 elements in each array.

const uint width = x_shape[1], size = x_shape[0] * width;
const uint first = here.group_x * GROUP_SIZE * ITEMS + here.x;

U held[ITEMS];
UNROLL for (int i = 0; i < ITEMS; i++) {
  const uint at = lesser(first + i * GROUP_SIZE, size - 1);
  const uint writer = writers[at / width];
  held[i] = writer > 0 ? U(values[(writer - 1) * width + at % width]) : U(x[at]);
}
UNROLL for (int i = 0; i < ITEMS; i++) {
  if (first + i * GROUP_SIZE < size) out[first + i * GROUP_SIZE] = held[i];
}
