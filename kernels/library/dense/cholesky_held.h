// As cholesky.h, for a larger float32 matrix, which the threads hold in registers. It is dealt out
// in blocks of 16 by 16, and each thread has one element of each block of the lower triangle.
//
// Launch: a threadgroup of 16 by 16 threads for each matrix.
// Limits: sides of up to 16 * BLOCKS, and fewer than 2^31 elements.

enum : uint { SIDE = 16 };
threadgroup float columns[2][SIDE * BLOCKS];  // They take turns, so that a step needs one barrier.

const uint n = words[0];
const auto given = matrix_in<float>(x, here.group_x, n, n);
const auto lower = matrix_in<float>(factor, here.group_x, n, n);

float held[BLOCKS][BLOCKS];
UNROLL for (uint i = 0; i < BLOCKS; i++) {
  UNROLL for (uint j = 0; j <= i; j++) {
    const uint row = i * SIDE + here.y, column = j * SIDE + here.x;
    held[i][j] = row < n && column <= row ? given.get(row, column) : 0.0f;
  }
}

bool holds = true;
UNROLL for (uint block = 0; block < BLOCKS; block++) {
  ROLLED for (uint step = 0; step < SIDE && block * SIDE + step < n; step++) {
    const uint turn = step % 2;
    if (here.x == step) {
      UNROLL for (uint i = block; i < BLOCKS; i++) columns[turn][i * SIDE + here.y] = held[i][block];
    }
    group_barrier();
    const float square = columns[turn][block * SIDE + step];
    const float pivot = root_of(square), scale = 1.0f / pivot;
    holds = holds && square > 0.0f;

    float beside[BLOCKS];
    UNROLL for (uint j = block; j < BLOCKS; j++) beside[j] = columns[turn][j * SIDE + here.x] * scale;
    UNROLL for (uint i = block; i < BLOCKS; i++) {
      const float own = columns[turn][i * SIDE + here.y] * scale;
      UNROLL for (uint j = block + 1; j <= i; j++) held[i][j] = fused(-own, beside[j], held[i][j]);
      if (here.x > step) held[i][block] = fused(-own, beside[block], held[i][block]);
      if (here.x == step) held[i][block] = i == block && here.y == step ? pivot : own;
    }
  }
}

UNROLL for (uint i = 0; i < BLOCKS; i++) {
  UNROLL for (uint j = 0; j < BLOCKS; j++) {
    const uint row = i * SIDE + here.y, column = j * SIDE + here.x;
    if (row < n && column < n) lower.set(row, column, j <= i && column <= row ? held[i][j] : 0.0f);
  }
}
if (here.x == 0 && here.y == 0) is_definite[here.group_x] = holds;
