// Jacobi's method. In each round the columns meet in disjoint pairs, as players in a tournament
// do, and each pair is rotated. A sweep is the rounds in which all pairs meet once.

enum : uint { MAX_SWEEPS = 60 };
// A matrix is scaled to about this power of two, where squares fit and small entries survive.
enum : int { WORKING_EXPONENT = 40 };

struct Pairing {
  uint p, q;  // With an odd number of columns, one q is past the end, and its p rests.
};

INLINE uint rounds_of(uint columns) { return (columns - 1) | 1; }

INLINE Pairing pairing(uint columns, uint round, uint pair) {
  const uint rounds = rounds_of(columns), ahead = round + pair, behind = round + rounds - pair;
  return {ahead < rounds ? ahead : ahead - rounds,
          pair == 0 ? rounds : behind < rounds ? behind : behind - rounds};
}

// Notes 1 - cosine and the sine that make [[alpha, gamma], [conj(gamma), beta]] diagonal.
template <typename M, typename Real, typename Number>
INLINE void note_rotation(M angles, uint pair, bool is_needed, Real alpha, Real beta, Number gamma) {
  Number versine = from_real(Real(0), As<Number>()), sine = versine;
  if (is_needed) {
    const Real size = magnitude(gamma), gap = (beta - alpha) * Real(0.5f);
    const Real slope = size / (magnitude(gap) + hypotenuse(gap, size));
    const Real secant = root_of(fused(slope, slope, Real(1))), height = slope / secant;
    versine = from_real(height * slope / (Real(1) + secant), As<Number>());
    sine = gamma / size * (gap < Real(0) ? -height : height);
  }
  angles.set(pair, 0, versine);
  angles.set(pair, 1, sine);
}

template <typename Number>
struct Two {
  Number left, right;
};

// The rotation of one pair. A pair that rests has the same column twice.
template <typename Number>
struct Rotation {
  uint p, q;
  typename Kind<Number>::Real versine;
  Number sine;

  // Adding a small change, in place of a product with the cosine, keeps a basis orthonormal.
  INLINE Two<Number> of(Number left, Number right) const {
    return {left - fused(conjugate(sine), right, left * versine),
            right + fused(sine, left, -(right * versine))};
  }
};

template <typename M>
INLINE Rotation<typename M::Number> rotation_of(M angles, uint columns, uint round, uint pair) {
  const Pairing at = pairing(columns, round, pair);
  return {at.p, at.q < columns ? at.q : at.p, real_of(angles.get(pair, 0)), angles.get(pair, 1)};
}

// A thread keeps to one pair, and shares its `count` rows with a few others. In threadgroup memory
// each takes a half, which lies in other banks, and in device memory neighbours take neighbours.
template <typename Crew>
struct Share {
  enum : uint { PARTS = Crew::WAYS > 1 ? SIMD_SIZE : 2, PAIRS = Crew::SIZE / PARTS };
  enum : uint { STEP = Crew::WAYS > 1 ? SIMD_SIZE : 1 };
  uint pair, begin, end;
};

template <typename Crew>
INLINE Share<Crew> share_of(Crew team, uint count) {
  const uint pair = team.rank / Share<Crew>::PARTS, part = team.rank % Share<Crew>::PARTS;
  const uint middle = (count + 1) / 2;
  if (Crew::WAYS > 1) return {pair, part, count};
  return {pair, part * middle, part ? count : middle};
}

template <typename Crew, typename M>
INLINE void rotate(Crew team, M a, uint rows, uint columns, M angles, uint round) {
  const Share<Crew> own = share_of(team, rows);
  for (uint pair = own.pair; 2 * pair < columns; pair += Share<Crew>::PAIRS) {
    const auto turn = rotation_of(angles, columns, round, pair);
    if (is_zero(turn.sine)) continue;
    for (uint i = own.begin; i < own.end; i += Share<Crew>::STEP) {
      const auto turned = turn.of(a.get(i, turn.p), a.get(i, turn.q));
      a.set(i, turn.p, turned.left);
      a.set(i, turn.q, turned.right);
    }
  }
}

// Rotates the columns and the rows of a Hermitian matrix, in blocks of two by two.
template <typename Crew, typename M>
INLINE void rotate_both_ways(Crew team, M a, uint n, M angles, uint round) {
  typedef typename M::Number Number;
  const Number zero = from_real(typename Kind<Number>::Real(0), As<Number>());
  const Share<Crew> own = share_of(team, (n + 1) / 2);
  for (uint pair = own.pair; 2 * pair < n; pair += Share<Crew>::PAIRS) {
    const auto across = rotation_of(angles, n, round, pair);
    for (uint other = own.begin; other < own.end; other += Share<Crew>::STEP) {
      auto down = rotation_of(angles, n, round, other);
      if (is_zero(across.sine) && is_zero(down.sine)) continue;
      down.sine = conjugate(down.sine);
      const auto top = across.of(a.get(down.p, across.p), a.get(down.p, across.q));
      const auto bottom = across.of(a.get(down.q, across.p), a.get(down.q, across.q));
      const auto left = down.of(top.left, bottom.left), right = down.of(top.right, bottom.right);
      a.set(down.p, across.p, left.left);
      a.set(down.q, across.p, other == pair ? zero : left.right);
      a.set(down.p, across.q, other == pair ? zero : right.left);
      a.set(down.q, across.q, right.right);
    }
  }
}

// Whether this lane sees a rotation. Between them, the lanes of each way see all.
template <typename Crew, typename M>
INLINE bool sees_rotation(Crew team, M angles, uint columns) {
  bool sees = false;
  for (uint pair = team.lane; 2 * pair < columns; pair += Crew::LANES) {
    sees = sees || !is_zero(angles.get(pair, 1));
  }
  return sees;
}

// The place of value j among the first `count` in column 0, from the least on. Ties keep their order.
template <typename M>
INLINE uint place_of(M values, uint j, uint count) {
  const auto own = real_of(values.get(j, 0));
  uint place = 0;
  for (uint i = 0; i < count; i++) {
    const auto other = real_of(values.get(i, 0));
    place += other < own || (other == own && i < j);
  }
  return place;
}

// A matrix's scale takes two factors, since one could pass the range of its type.
template <typename Real>
struct Scale {
  int exponent;
  bool is_finite;

  template <typename Number>
  INLINE Number applied(Number x) const {
    if (!is_finite) return from_real(Real(0), As<Number>());
    return x * power_of_two(first(), Real()) * power_of_two(total() - first(), Real());
  }
  INLINE Real undone(Real x) const {
    return x * power_of_two(-first(), x) * power_of_two(first() - total(), x);
  }
  INLINE int total() const { return WORKING_EXPONENT - exponent; }
  INLINE int first() const { return total() / 2; }
};

// Scales the workspace's matrix, or clears it if it is not finite.
template <typename Real, typename Crew, typename M>
INLINE Scale<Real> normalize(Crew team, M a, uint rows, uint columns) {
  team.wait();
  const Real largest = largest_in<Real>(team, a, 0, rows, 0, columns);
  const Scale<Real> scale = {exponent_of(largest), is_finite(largest)};
  team.wait();
  for (uint j = team.way; j < columns; j += Crew::WAYS) {
    for (uint i = team.lane; i < rows; i += Crew::LANES) a.set(i, j, scale.applied(a.get(i, j)));
  }
  team.wait();
  return scale;
}
