// What Metal's threads do together: barriers, SIMD-group functions and atomics.
#pragma once

namespace sim {

template <class T> constexpr bool is_simd_scalar() {
  return among<T, char, int8_t, uchar, short, ushort, int, uint, half, float, bfloat>();
}
template <class T> constexpr bool is_simd_value() {
  return is_simd_scalar<T>() ||
         among<T, int2, int3, int4, uint2, uint3, uint4, float2, float3, float4, half2, half4>();
}
// Metal's SIMD functions take neither bool nor 64-bit integers.
template <class T> using simd_value = metal::enable_if_t<is_simd_value<T>(), T>;
template <class T> using simd_integer = metal::enable_if_t<is_simd_scalar<T>() && metal::is_integral_v<T>, T>;

// The values that the lanes pass to one call. Constructing it waits for them all.
template <class T> struct Lanes {
  const Exchange* exchange;

  Lanes(T value, int line) {
    Lane bits = {};
    __builtin_memcpy(&bits, &value, sizeof value);
    exchange = sim_offer(bits.low, bits.high, line);
  }

  T operator[](uint lane) const {
    const Lane bits = exchange->lanes[lane % 32];
    T value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
  }

  // Combines the active lanes below `end`.
  template <class Combine> T fold(uint end, T none, Combine combine) const {
    uint rest = exchange->active & uint((1ul << end) - 1);
    if (!rest) return none;
    T total = (*this)[__builtin_ctz(rest)];
    while (rest &= rest - 1) total = combine(total, (*this)[__builtin_ctz(rest)]);
    return total;
  }
};

}  // namespace sim

#define SIM_LINE int line = __builtin_LINE()

namespace metal {

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void threadgroup_barrier(mem_flags) { sim_barrier(); }
inline void simdgroup_barrier(mem_flags, SIM_LINE) { sim_offer(0, 0, line); }

#define SIM_FOLD(name, Result, end, none, combined)                                        \
  template <class T> sim::Result<T> name(T value, SIM_LINE) {                              \
    return sim::Lanes<T>(value, line).fold(end, T(none), [](T a, T b) { return T(combined); }); \
  }
SIM_FOLD(simd_sum, simd_value, 32, 0, a + b)
SIM_FOLD(simd_product, simd_value, 32, 1, a * b)
SIM_FOLD(simd_min, simd_value, 32, 0, min(a, b))
SIM_FOLD(simd_max, simd_value, 32, 0, max(a, b))
SIM_FOLD(simd_and, simd_integer, 32, 0, a & b)
SIM_FOLD(simd_or, simd_integer, 32, 0, a | b)
SIM_FOLD(simd_xor, simd_integer, 32, 0, a ^ b)
SIM_FOLD(simd_broadcast_first, simd_value, 32, 0, a)
SIM_FOLD(simd_prefix_inclusive_sum, simd_value, sim_lane() + 1, 0, a + b)
SIM_FOLD(simd_prefix_exclusive_sum, simd_value, sim_lane(), 0, a + b)
SIM_FOLD(simd_prefix_inclusive_product, simd_value, sim_lane() + 1, 1, a * b)
SIM_FOLD(simd_prefix_exclusive_product, simd_value, sim_lane(), 1, a * b)

#define SIM_SHUFFLE(name, result)                                          \
  template <class T> sim::simd_value<T> name(T value, ushort n, SIM_LINE) { \
    const sim::Lanes<T> lanes(value, line);                                \
    const uint own = sim_lane();                                           \
    return result;                                                         \
  }
SIM_SHUFFLE(simd_shuffle, lanes[n])
SIM_SHUFFLE(simd_broadcast, lanes[n])
SIM_SHUFFLE(simd_shuffle_xor, lanes[own ^ n])
SIM_SHUFFLE(simd_shuffle_up, lanes[own < n ? own : own - n])
SIM_SHUFFLE(simd_shuffle_down, lanes[own + n > 31 ? own : own + n])
SIM_SHUFFLE(simd_shuffle_rotate_up, lanes[own - n])
SIM_SHUFFLE(simd_shuffle_rotate_down, lanes[own + n])

template <class T> sim::simd_value<T> simd_shuffle_and_fill_up(T value, T fill, ushort n, SIM_LINE) {
  const T shifted = simd_shuffle_rotate_up(value, n, line);
  const T filled = simd_shuffle_rotate_up(fill, n, line);
  return sim_lane() < n ? filled : shifted;
}
template <class T> sim::simd_value<T> simd_shuffle_and_fill_down(T value, T fill, ushort n, SIM_LINE) {
  const T shifted = simd_shuffle_rotate_down(value, n, line);
  const T filled = simd_shuffle_rotate_down(fill, n, line);
  return sim_lane() + n > 31 ? filled : shifted;
}

struct simd_vote {
  using vote_t = ulong;
  vote_t sim_bits;
  explicit operator vote_t() const { return sim_bits; }
};
inline simd_vote simd_ballot(bool yes, SIM_LINE) { return {simd_or(uint(yes) << sim_lane(), line)}; }
inline bool simd_any(bool yes, SIM_LINE) { return simd_or(uint(yes), line); }
inline bool simd_all(bool yes, SIM_LINE) { return simd_and(uint(yes), line); }
inline bool simd_is_first(SIM_LINE) { return simd_broadcast_first(sim_lane(), line) == sim_lane(); }

// Fibers never switch inside these functions, so plain reads and writes are atomic.
enum memory_order { memory_order_relaxed };
template <class T> struct atomic {
  static_assert(sim::among<T, int, uint, float>(), "Metal's atomics hold int, uint or float");
  using value_type = T;
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;
  volatile T sim_value;
};
// Macros, because OpenCL has types of these names.
#define atomic_int atomic<int>
#define atomic_uint atomic<uint>
#define atomic_float atomic<float>

#define SIM_UPDATE(Space, name, Result, updated)                                              \
  template <class T>                                                                          \
  Result name(volatile Space atomic<T>* object, typename atomic<T>::value_type b, memory_order) { \
    const T a = object->sim_value;                                                            \
    object->sim_value = updated;                                                              \
    return static_cast<Result>(a);                                                            \
  }
#define SIM_ATOMICS(Space)                                                                    \
  template <class T> T atomic_load_explicit(const volatile Space atomic<T>* object, memory_order) { \
    return object->sim_value;                                                                 \
  }                                                                                           \
  template <class T> bool atomic_compare_exchange_weak_explicit(                              \
      volatile Space atomic<T>* object, __private T* expected,                                \
      typename atomic<T>::value_type desired, memory_order, memory_order) {                   \
    const T held = object->sim_value;                                                         \
    if (as_type<uint>(held) != as_type<uint>(*expected)) return *expected = held, false;      \
    return object->sim_value = desired, true;                                                 \
  }                                                                                           \
  SIM_UPDATE(Space, atomic_store_explicit, void, b)                                           \
  SIM_UPDATE(Space, atomic_exchange_explicit, T, b)                                           \
  SIM_UPDATE(Space, atomic_fetch_and_explicit, sim::simd_integer<T>, a & b)                   \
  SIM_UPDATE(Space, atomic_fetch_or_explicit, sim::simd_integer<T>, a | b)                    \
  SIM_UPDATE(Space, atomic_fetch_xor_explicit, sim::simd_integer<T>, a ^ b)                   \
  SIM_UPDATE(Space, atomic_fetch_min_explicit, sim::simd_integer<T>, min(a, b))               \
  SIM_UPDATE(Space, atomic_fetch_max_explicit, sim::simd_integer<T>, max(a, b))
SIM_ATOMICS(__global)
SIM_ATOMICS(__local)
// Floats add atomically in device memory only.
SIM_UPDATE(__global, atomic_fetch_add_explicit, T, a + b)
SIM_UPDATE(__global, atomic_fetch_sub_explicit, T, a - b)
SIM_UPDATE(__local, atomic_fetch_add_explicit, sim::simd_integer<T>, a + b)
SIM_UPDATE(__local, atomic_fetch_sub_explicit, sim::simd_integer<T>, a - b)

}  // namespace metal
