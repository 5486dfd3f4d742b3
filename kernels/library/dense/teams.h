// A team of threads decomposes one matrix of a stack, in a workspace that holds it by columns.
//
// Up to 32 threads have their workspace in threadgroup memory, and share a SIMD group with other
// teams, so all must take the same turns through each barrier and shuffle. A team of 256 has it in
// the output `scratch`. Its SIMD groups, or ways, take different columns, and repeat reductions.
//
// Launch: threadgroups of TEAM by TEAMS threads. teams.py gives the first five words.
// Limits: fewer than 2^31 elements in each array.

template <int TEAM>
struct Team {
  enum : uint {
    SIZE = TEAM,
    LANES = TEAM < SIMD_SIZE ? TEAM : SIMD_SIZE,
    WAYS = TEAM / LANES,
    // Loads that a thread starts before its first store. Only device memory needs several.
    ITEMS = TEAM > SIMD_SIZE ? 8 : 1
  };
  uint rank, lane, way, simd_lane;
  uint item;
  bool exists;  // A team past the end of the stack repeats the last matrix, and stores nothing.

  INLINE void wait() const {
    if (TEAM > SIMD_SIZE) device_barrier();
    if (TEAM <= SIMD_SIZE) lane_barrier();
  }
  template <typename V>
  INLINE V sum(V value) const {
    UNROLL for (uint bit = 1; bit < LANES; bit *= 2) value = value + of_lane(value, simd_lane ^ bit);
    return value;
  }
  template <typename V>
  INLINE V largest(V value) const {
    UNROLL for (uint bit = 1; bit < LANES; bit *= 2) {
      value = larger(value, of_lane(value, simd_lane ^ bit));
    }
    return value;
  }
};

template <int TEAM>
INLINE Team<TEAM> team_of(Place here, uint count) {
  const uint item = here.group_x * here.height + here.y, lanes = Team<TEAM>::LANES;
  return {here.x, here.x % lanes, here.x / lanes, here.lane, lesser(item, count - 1), item < count};
}

template <bool IS_LARGE>
struct Size {};

template <typename T, typename Near, typename Far>
INLINE Matrix<typename Kind<T>::Number, Near> workspace(Size<false>, Near near, Far, uint pitch) {
  return {near, 0, 1, pitch};
}

template <typename T, typename Near, typename Far>
INLINE Matrix<T, Far> workspace(Size<true>, Near, Far far, uint pitch) {
  return {far, 0, 1, pitch};
}

#define JOIN_TEAM                                                                            \
  typedef typename Kind<T>::Real Real;                                                       \
  typedef typename Kind<T>::Number Number;                                                   \
  threadgroup Number cells[TEAMS * CELLS];                                                   \
  const Team<TEAM> team = team_of<TEAM>(here, words[0]);                                     \
  const uint rows = words[1], columns = words[2];                                            \
  const Number zero = from_real(Real(0), As<Number>()), one = from_real(Real(1), As<Number>()); \
  const auto given = matrix_in<T>(x, team.item, rows, columns);                              \
  const auto work = workspace<T>(                                                            \
      Size<(TEAM > SIMD_SIZE)>(), &cells[here.y * CELLS],                                    \
      shared_by_threads(scratch) + team.item * words[3], words[4])

// The team's share of the elements (i, j) of a matrix, with neighbours along a row.
#define EACH_ELEMENT(rows, columns)                                               \
  for (uint at = team.rank, i = at / (columns), j = at % (columns); i < (rows);   \
       at += TEAM, i = at / (columns), j = at % (columns))

// Rows `begin` to `end` of column j of `to` gain `factor` times those of column k of `from`.
template <typename Crew, typename M, typename Number>
INLINE void add_column(Crew team, M to, uint j, M from, uint k, Number factor, uint begin, uint end) {
  for (uint first = begin + team.lane; first < end; first += Crew::ITEMS * Crew::LANES) {
    Number sums[Crew::ITEMS];
    UNROLL for (uint item = 0; item < Crew::ITEMS; item++) {
      const uint i = first + item * Crew::LANES;
      if (i < end) sums[item] = fused(from.get(i, k), factor, to.get(i, j));
    }
    UNROLL for (uint item = 0; item < Crew::ITEMS; item++) {
      const uint i = first + item * Crew::LANES;
      if (i < end) to.set(i, j, sums[item]);
    }
  }
}

// The largest real or imaginary part in a block, or NaN if it holds one.
template <typename Real, typename Crew, typename M>
INLINE Real largest_in(Crew team, M a, uint top, uint bottom, uint left, uint right) {
  Real largest = Real(0);
  for (uint j = left; j < right; j++) {
    for (uint i = top + team.lane; i < bottom; i += Crew::LANES) {
      largest = larger(largest, largest_part(a.get(i, j)));
    }
  }
  return team.largest(largest);
}
