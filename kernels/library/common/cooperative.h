// What the cooperative kernels share, on top of the prelude: where a thread is, which part of an
// array is its own, and a scan across threads. __init__.py chooses the matching launches.
//
// Positions are 32-bit. Pointers are template parameters, because Metal passes an input in the
// `constant` or the `device` address space according to its size.

enum : uint { GROUP_SIZE = 256, SIMD_SIZE = 32, SIMD_COUNT = GROUP_SIZE / SIMD_SIZE };

// Every kernel has its thread's place as `here`.
struct Place {
  uint x, y;                // in the threadgroup
  uint width, height;       // of the threadgroup
  uint group_x, group_y;    // of the threadgroup in the grid
  uint groups_x, groups_y;  // threadgroups in the grid
  uint lane, simd;
};

template <typename V, typename D>
INLINE Place locate(V position, D size, V group, D groups) {
  const uint flat = position.y * size.x + position.x;
  return {position.x, position.y, size.x,   size.y,           group.x,
          group.y,    groups.x,   groups.y, flat % SIMD_SIZE, flat / SIMD_SIZE};
}

INLINE uint divide_up(uint a, uint b) { return (a + b - 1) / b; }
INLINE uint lesser(uint a, uint b) { return a < b ? a : b; }

// For what the threads of a group have written, to an output or to the group's memory.
INLINE void wait_for_all_writes() {
  device_barrier();
  group_barrier();
}

// The register type that holds an unsigned element.
template <typename U>
struct Widened { typedef uint type; };
template <>
struct Widened<uint64_t> { typedef uint64_t type; };

INLINE uint64_t join_words(uint high, uint low) { return uint64_t(high) << 32 | low; }

// Metal shuffles no 64-bit values.
INLINE uint64_t from_lane(uint64_t value, uint lane) {
  const uint high = from_lane(uint(value >> 32), lane);
  return join_words(high, from_lane(uint(value), lane));
}
INLINE uint64_t from_below(uint64_t value, uint distance) {
  const uint high = from_below(uint(value >> 32), distance);
  return join_words(high, from_below(uint(value), distance));
}

// A team is the `here.width` threads that share a row: a power of two up to 32, or all 256.
// It walks one chunk of the row, `here.group_y`, with a pack for each thread at each step.
// Packs are aligned in the array, not in the row, so that rows of any length get wide accesses.
struct Walk {
  uint row;
  uint begin, end;  // flat positions: the row's start, and the chunk's end
  uint at;          // the flat position of this thread's pack
  uint stride;
  uint steps;       // equal across the grid, so that a step may hold barriers
};

template <typename T>
INLINE Walk walk_row(Place here, uint rows, uint length) {
  const uint size = Pack<T>::SIZE;
  const uint packs = divide_up(length % size ? length + size - 1 : length, size);
  Walk walk;
  walk.row = here.group_x * here.height + here.y;
  walk.stride = here.width * size;
  walk.steps = divide_up(divide_up(packs, here.width), here.groups_y);
  walk.begin = walk.row < rows ? walk.row * length : 0;
  const uint span = walk.steps * walk.stride;
  const uint start = walk.begin / size * size + here.group_y * span;
  walk.end = walk.row < rows ? lesser(walk.begin + length, start + span) : 0;
  walk.at = start + here.x * size;
  return walk;
}

INLINE bool within(uint at, uint begin, uint end) { return at >= begin && at < end; }

// The pack at `at`, with `fill` in place of elements outside [begin, end).
template <typename T, typename P>
INLINE Pack<T> load_pack(P from, uint at, uint begin, uint end, T fill) {
  if (at >= begin && at + Pack<T>::SIZE <= end) return load_whole_pack<T>(from + at);
  Pack<T> pack;
  UNROLL for (uint i = 0; i < Pack<T>::SIZE; i++) {
    pack.item[i] = fill;
    if (within(at + i, begin, end)) pack.item[i] = from[at + i];
  }
  return pack;
}

template <typename T, typename P>
INLINE void store_pack(P to, uint at, uint begin, uint end, Pack<T> pack) {
  if (at >= begin && at + Pack<T>::SIZE <= end) {
    store_whole_pack(to + at, pack);
    return;
  }
  UNROLL for (uint i = 0; i < Pack<T>::SIZE; i++) {
    if (within(at + i, begin, end)) to[at + i] = pack.item[i];
  }
}

// One thread's chunk of one column, where neighbours in memory belong to different columns.
struct Strip {
  uint column;
  uint chunk, chunks;
  uint begin, end;  // along the column
};

INLINE Strip strip_of_column(Place here, uint length) {
  Strip strip;
  strip.column = here.group_x * here.width + here.x;
  strip.chunk = here.group_y * here.height + here.y;
  strip.chunks = here.groups_y * here.height;
  const uint span = divide_up(length, strip.chunks);
  strip.begin = lesser(strip.chunk * span, length);
  strip.end = lesser(strip.begin + span, length);
  return strip;
}

// The flat position at which a column of an (outer, length, inner) array starts.
INLINE uint column_start(uint column, uint length, uint inner) {
  return column / inner * length * inner + column % inner;
}

// How many loads a thread that walks a column starts before it uses the first.
enum : uint { IN_FLIGHT = 8 };

template <typename A>
struct Add {
  static INLINE A identity() { return A(0); }
  static INLINE A apply(A a, A b) { return a + b; }
};

// How a scan's values move between lanes. A later header may add types.
template <typename A>
struct Lanes {
  static INLINE A from(A value, uint lane) { return from_lane(value, lane); }
  static INLINE A below(A value, uint distance) { return from_below(value, distance); }
};

template <typename A>
struct Scanned {
  A before;  // over the team's earlier threads
  A total;
};

// Every thread of the threadgroup must call this. `scratch` holds SIMD_COUNT values.
template <typename Op, typename A, typename P>
INLINE Scanned<A> team_scan(Place here, A value, P scratch) {
  const uint member = here.x % SIMD_SIZE;
  UNROLL for (uint distance = 1; distance < SIMD_SIZE; distance *= 2) {
    const A below = Lanes<A>::below(value, distance);
    if (member >= distance) value = Op::apply(below, value);
  }
  const A below = Lanes<A>::below(value, 1u);
  const A before = member > 0 ? below : Op::identity();
  if (here.width <= SIMD_SIZE) return {before, Lanes<A>::from(value, here.lane | (here.width - 1))};

  if (here.lane == SIMD_SIZE - 1) scratch[here.simd] = value;
  group_barrier();
  A earlier = Op::identity(), total = Op::identity();
  UNROLL for (uint simd = 0; simd < SIMD_COUNT; simd++) {
    if (simd == here.simd) earlier = total;
    total = Op::apply(total, A(scratch[simd]));
  }
  group_barrier();
  return {Op::apply(earlier, before), total};
}
