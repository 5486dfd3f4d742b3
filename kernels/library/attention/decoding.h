// Masked attention of one query, as each step of text generation needs it.
// q is (heads, queries, width). k and v are (heads / ratio, keys, width or v_width). The mask holds
// truth values or terms of the scores, at any strides. A query that sees no key gives zeros.
//
// Each thread first scores whole keys. Then it sums one pack of columns, over a share of the keys.
//
// Launch: 256 threads for each query of each head. `span` is a power of two that covers a row of v
// in packs.
// Limits: MAX_KEYS keys, widths of 256, and fewer than 2^31 elements in each array.

enum : uint { SIZE = Pack<T>::SIZE };
threadgroup float query[GROUP_SIZE], weights[MAX_KEYS], sums[GROUP_SIZE * SIZE];
threadgroup float scratch[SIMD_COUNT];

const uint queries = words[0], keys = words[1], width = words[2], v_width = words[3];
const uint heads = words[6], span = words[7];
const uint row = here.group_x, head = row / queries, first_key = head / words[4] * keys;
const uint mask_start = head / heads * words[8] + head % heads * words[9] + row % queries * words[10];
const float NEVER = Greatest::identity();

query[here.x] = here.x < width ? float(q[row * width + here.x]) * float_of_bits(words[5]) : 0.0f;
group_barrier();

float greatest = NEVER, seen = 0.0f;
for (uint key = here.x; key < keys; key += GROUP_SIZE) {
  const uint start = (first_key + key) * width;
  float score = 0.0f;
  for (uint at = 0; at < width; at += SIZE) {
    const Pack<T> pack = load_pack(k, start + at, 0, start + width, T(0.0f));
    UNROLL for (uint i = 0; i < SIZE; i++) score = fma(float(pack.item[i]), query[at + i], score);
  }
  const float term = float(mask[mask_start + key * words[11]]);
  const bool is_seen = IS_BOOLEAN ? term != 0.0f : term != NEVER;
  weights[key] = score = !IS_BOOLEAN ? score + term : is_seen ? score : NEVER;
  greatest = fmax(greatest, score);
  seen += float(is_seen);
}
greatest = team_scan<Greatest>(here, greatest, scratch).total;
seen = team_scan<Add<float>>(here, seen, scratch).total;

float total = 0.0f;
for (uint key = here.x; key < keys; key += GROUP_SIZE) {
  total += weights[key] = precise::exp(weights[key] - greatest);
}
total = team_scan<Add<float>>(here, total, scratch).total;
group_barrier();

const uint column = here.x % span * SIZE, shares = GROUP_SIZE / span;
float own[SIZE] = {};
for (uint key = here.x / span; key < keys && column < v_width; key += shares) {
  const uint start = (first_key + key) * v_width;
  const Pack<T> pack = load_pack(v, start + column, 0, start + v_width, T(0.0f));
  UNROLL for (uint i = 0; i < SIZE; i++) own[i] = fma(float(pack.item[i]), weights[key], own[i]);
}
UNROLL for (uint i = 0; i < SIZE; i++) sums[here.x * SIZE + i] = own[i];
group_barrier();

if (here.x < v_width) {
  float sum = 0.0f;
  for (uint share = 0; share < shares; share++) sum += sums[share * span * SIZE + here.x];
  out[row * v_width + here.x] = T(seen > 0.0f ? sum / total : 0.0f);
}
