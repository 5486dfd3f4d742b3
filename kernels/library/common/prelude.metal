// The Metal half of the prelude that lets one cooperative kernel serve both dialects.
// prelude.cu defines the same names. Both take a SIMD group to be 32 consecutive threads.

#define INLINE inline
#define UNROLL _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")

INLINE void group_barrier() { threadgroup_barrier(mem_flags::mem_threadgroup); }
INLINE void lane_barrier() { simdgroup_barrier(mem_flags::mem_threadgroup); }
INLINE void device_barrier() { threadgroup_barrier(mem_flags::mem_device); }

// An output that other threads write too.
template <typename P>
INLINE P shared_by_threads(P output) { return output; }

// Every lane of the SIMD group must make these calls. V is 32 bits wide.
template <typename V>
INLINE V from_lane(V value, uint lane) { return simd_shuffle(value, ushort(lane)); }
template <typename V>
INLINE V from_below(V value, uint distance) { return simd_shuffle_up(value, ushort(distance)); }

// The lanes whose word agrees with this lane's in the one bit that `mask` has set.
INLINE uint lanes_alike(uint word, uint mask) {
  const bool set = (word & mask) != 0;
  const uint lanes = uint((simd_vote::vote_t)simd_ballot(set));
  return set ? lanes : ~lanes;
}

INLINE bool in_any_lane(bool holds) { return (simd_vote::vote_t)simd_ballot(holds) != 0; }

INLINE uint count_bits(uint word) { return popcount(word); }
INLINE uint bits_of_float(float value) { return as_type<uint>(value); }
INLINE float float_of_bits(uint bits) { return as_type<float>(bits); }

template <typename P>
INLINE uint read_atomic(P cell) { return atomic_load_explicit(cell, memory_order_relaxed); }
template <typename P>
INLINE void clear_atomic(P cell) { atomic_store_explicit(cell, 0u, memory_order_relaxed); }
template <typename P, typename V>
INLINE void add_atomic(P cell, V value) {
  atomic_fetch_add_explicit(cell, value, memory_order_relaxed);
}
template <typename P>
INLINE void max_atomic(P cell, uint value) {
  atomic_fetch_max_explicit(cell, value, memory_order_relaxed);
}

// Adds to the float whose bits the cell holds: Metal has no threadgroup atomic<float>.
template <typename P>
INLINE void add_float_atomic(P cell, float value) {
  uint seen = read_atomic(cell);
  while (!atomic_compare_exchange_weak_explicit(
      cell, &seen, bits_of_float(float_of_bits(seen) + value), memory_order_relaxed,
      memory_order_relaxed)) {
  }
}

// The elements that a thread moves at once: 16 bytes.
template <typename T>
struct Pack {
  enum : uint { SIZE = 16 / sizeof(T) };
  T item[SIZE];
};

template <typename T, typename P>
INLINE Pack<T> load_whole_pack(P from) {
  Pack<T> pack;
  UNROLL for (uint i = 0; i < Pack<T>::SIZE; i++) pack.item[i] = from[i];
  return pack;
}

template <typename T, typename P>
INLINE void store_whole_pack(P to, Pack<T> pack) {
  UNROLL for (uint i = 0; i < Pack<T>::SIZE; i++) to[i] = pack.item[i];
}
