// Four floats that move as one, for the kernels that multiply tiles in threadgroup memory.

struct alignas(16) Quad {
  float item[4];
};

// The first `count` of four values, at any position of an output.
template <typename P>
INLINE void store_quad(P to, uint at, uint count, Pack<float> values) {
  if (count >= 4 && at % 4 == 0) {
    store_whole_pack(to + at, values);
    return;
  }
  UNROLL for (uint i = 0; i < 4; i++) {
    if (i < count) to[at + i] = values.item[i];
  }
}

// A SIMD group as 4 rows of 8 columns. Neighbouring lanes share a row and lanes two apart a column,
// which lets NVIDIA's GPUs serve a read of quads by either at twice the rate.
INLINE uint row_of_lane(uint lane) { return (lane >> 1 & 1) | (lane >> 3 & 2); }
INLINE uint column_of_lane(uint lane) { return (lane & 1) | (lane >> 1 & 6); }
