// The CUDA half of the prelude that lets one cooperative kernel serve both dialects.
// prelude.metal defines the same names. Kernels declare shared memory as Metal spells it.

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define threadgroup __shared__

typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned int atomic_uint;

// Metal's functions of these names may be fast and rough, unless they are called precise.
namespace precise {
using ::exp;
using ::fmod;
using ::log;
using ::sqrt;
}  // namespace precise

INLINE void group_barrier() { __syncthreads(); }
INLINE void lane_barrier() { __syncwarp(); }
INLINE void device_barrier() { __syncthreads(); }

// An output that other threads write too. The compiler would keep its values across a barrier.
template <typename T>
INLINE T* shared_by_threads(T* output) {
  asm volatile("" : "+l"(output));
  return output;
}

// Every lane of the warp must make these calls. V is 32 bits wide.
template <typename V>
INLINE V from_lane(V value, uint lane) { return __shfl_sync(~0u, value, lane); }
template <typename V>
INLINE V from_below(V value, uint distance) { return __shfl_up_sync(~0u, value, distance); }

// The lanes whose word agrees with this lane's in the one bit that `mask` has set.
// This is a radix sort's inner loop, and from C++ it compiles to twice the instructions.
INLINE uint lanes_alike(uint word, uint mask) {
  uint lanes;
  asm volatile(
      "{ .reg .pred on;"
      "  and.b32 %0, %1, %2;"
      "  setp.ne.u32 on, %0, 0;"
      "  vote.sync.ballot.b32 %0, on, 0xffffffff;"
      "  @!on not.b32 %0, %0; }"
      : "=r"(lanes)
      : "r"(word), "r"(mask));
  return lanes;
}

INLINE bool in_any_lane(bool holds) { return __any_sync(~0u, holds); }

INLINE uint count_bits(uint word) { return __popc(word); }
INLINE uint bits_of_float(float value) { return __float_as_uint(value); }
INLINE float float_of_bits(uint bits) { return __uint_as_float(bits); }

INLINE uint read_atomic(const uint* cell) { return *cell; }
INLINE void clear_atomic(uint* cell) { *cell = 0; }
template <typename V>
INLINE void add_atomic(V* cell, V value) { atomicAdd(cell, value); }
INLINE void max_atomic(uint* cell, uint value) { atomicMax(cell, value); }

// Adds to the float whose bits the cell holds.
INLINE void add_float_atomic(uint* cell, float value) {
  atomicAdd(reinterpret_cast<float*>(cell), value);
}

// The elements that a thread moves at once: 16 bytes.
template <typename T>
struct Pack {
  enum : uint { SIZE = 16 / sizeof(T) };
  T item[SIZE];
};

template <typename T>
INLINE Pack<T> load_whole_pack(const T* from) {
  Pack<T> pack;
  // A slice of an array can start at any element.
  if (reinterpret_cast<size_t>(from) % 16 == 0) {
    const uint4 words = *reinterpret_cast<const uint4*>(from);
    memcpy(&pack, &words, 16);
  } else {
    UNROLL for (uint i = 0; i < Pack<T>::SIZE; i++) pack.item[i] = from[i];
  }
  return pack;
}

// `to` must be a whole number of packs into an output, which MLX allocates aligned.
template <typename T>
INLINE void store_whole_pack(T* to, Pack<T> pack) {
  uint4 words;
  memcpy(&words, &pack, 16);
  *reinterpret_cast<uint4*>(to) = words;
}
