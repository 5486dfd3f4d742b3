// One step of Gaussian elimination with partial pivoting, in a team's workspace. See teams.h.

// Leaves the multipliers in column k, and gives the row that it swapped with row k.
template <typename Crew, typename M>
INLINE uint eliminate(Crew team, M work, uint k, uint rows, uint columns) {
  typedef typename M::Number Number;
  typedef typename Kind<Number>::Real Real;

  // The first of the largest. NaN is never larger, so it cannot lead outside the matrix.
  Real best = Real(-1);
  uint row = k;
  for (uint i = k + team.lane; i < rows; i += Crew::LANES) {
    const Number value = work.get(i, k);
    const Real size = magnitude(real_of(value)) + magnitude(imag_of(value));
    if (size > best) best = size, row = i;
  }
  UNROLL for (uint bit = 1; bit < Crew::LANES; bit *= 2) {
    const Real size = of_lane(best, team.simd_lane ^ bit);
    const uint other = from_lane(row, team.simd_lane ^ bit);
    if (size > best || (size == best && other < row)) best = size, row = other;
  }
  const Number pivot = work.get(row, k);
  team.wait();

  for (uint j = team.rank; j < columns; j += Crew::SIZE) {
    const Number above = work.get(k, j), below = work.get(row, j);
    work.set(k, j, below);
    work.set(row, j, above);
  }
  team.wait();
  for (uint i = k + 1 + team.rank; i < rows && !is_zero(pivot); i += Crew::SIZE) {
    work.set(i, k, work.get(i, k) / pivot);
  }
  team.wait();
  for (uint j = k + 1 + team.way; j < columns; j += Crew::WAYS) {
    add_column(team, work, j, work, k, -work.get(k, j), k + 1, rows);
  }
  team.wait();
  return row;
}
