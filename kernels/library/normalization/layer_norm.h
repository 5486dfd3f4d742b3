// Each row of x (rows, length) with a mean of 0 and a variance of 1, and then with the first AFFINE
// of `weight` and `bias`. A team holds its row in registers, so that x is read once.
//
// Launch: a team of threads for each row.
// Limits: rows of whole packs, at most PACKS for each thread. Fewer than 2^31 elements.

enum : uint { SIZE = Pack<T>::SIZE };
threadgroup float scratch[SIMD_COUNT];

const uint rows = words[0], length = words[1], row = here.group_x * here.height + here.y;
const uint start = lesser(row, rows - 1) * length;

float values[PACKS][SIZE] = {}, sum = 0.0f;
UNROLL for (uint i = 0; i < PACKS; i++) {
  const uint at = (i * here.width + here.x) * SIZE;
  if (at >= length) continue;
  const Pack<T> pack = load_whole_pack<T>(x + start + at);
  UNROLL for (uint j = 0; j < SIZE; j++) values[i][j] = float(pack.item[j]);
}
UNROLL for (uint i = 0; i < PACKS; i++) {
  UNROLL for (uint j = 0; j < SIZE; j++) sum += values[i][j];
}
const float mean = team_scan<Add<float>>(here, sum, scratch).total / float(length);

float squares = 0.0f;
UNROLL for (uint i = 0; i < PACKS; i++) {
  if ((i * here.width + here.x) * SIZE >= length) continue;
  UNROLL for (uint j = 0; j < SIZE; j++) {
    values[i][j] -= mean;
    squares = fma(values[i][j], values[i][j], squares);
  }
}
const float variance = team_scan<Add<float>>(here, squares, scratch).total / float(length);
const float scale = 1.0f / precise::sqrt(variance + float_of_bits(words[2]));

UNROLL for (uint i = 0; i < PACKS; i++) {
  const uint at = (i * here.width + here.x) * SIZE;
  if (row >= rows || at >= length) continue;
  Pack<T> pack, factors, terms;
  if (AFFINE > 0) factors = load_whole_pack<T>(weight + at);
  if (AFFINE > 1) terms = load_whole_pack<T>(bias + at);
  UNROLL for (uint j = 0; j < SIZE; j++) {
    float value = values[i][j] * scale;
    if (AFFINE > 0) value *= float(factors.item[j]);
    if (AFFINE > 1) value += float(terms.item[j]);
    pack.item[j] = T(value);
  }
  store_whole_pack(out + start + at, pack);
}
