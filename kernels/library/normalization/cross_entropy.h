// The cross entropy of each row of `logits` (rows, length) and its label. The row's greatest logit
// is taken out first, or a small loss would cancel.
//
// Launch: a team of threads for each row.
// Limits: labels within the row, and fewer than 2^31 elements.

threadgroup float scratch[SIMD_COUNT];

const uint rows = words[0], length = words[1], size = Pack<float>::SIZE;
const Walk walk = walk_row<float>(here, rows, length);
const float least = Greatest::identity();

float greatest = least;
for (uint at = walk.at; at < walk.end; at += walk.stride) {
  const Pack<float> pack = load_pack(logits, at, walk.begin, walk.end, least);
  UNROLL for (uint i = 0; i < size; i++) greatest = fmax(greatest, pack.item[i]);
}
greatest = team_scan<Greatest>(here, greatest, scratch).total;

float total = 0.0f;
for (uint at = walk.at; at < walk.end; at += walk.stride) {
  const Pack<float> pack = load_pack(logits, at, walk.begin, walk.end, least);
  UNROLL for (uint i = 0; i < size; i++) total += precise::exp(pack.item[i] - greatest);
}
total = team_scan<Add<float>>(here, total, scratch).total;

if (here.x == 0 && walk.row < rows) {
  out[walk.row] = precise::log(total) - (logits[walk.begin + uint(labels[walk.row])] - greatest);
}
