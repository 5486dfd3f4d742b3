// The LU factors of each matrix, with partial pivoting, as LAPACK's getrf gives them. See teams.h.

JOIN_TEAM;

EACH_ELEMENT(rows, columns) work.set(i, j, given.get(i, j));
team.wait();

const uint steps = lesser(rows, columns), lanes = Team<TEAM>::LANES;
bool holds = true;
for (uint k = 0; k < steps; k++) {
  // The first of the largest. NaN is never larger, so it cannot lead outside the matrix.
  Real best = Real(-1);
  uint row = k;
  for (uint i = k + team.lane; i < rows; i += lanes) {
    const Number value = work.get(i, k);
    const Real size = magnitude(real_of(value)) + magnitude(imag_of(value));
    if (size > best) best = size, row = i;
  }
  UNROLL for (uint bit = 1; bit < lanes; bit *= 2) {
    const Real size = of_lane(best, team.simd_lane ^ bit);
    const uint other = from_lane(row, team.simd_lane ^ bit);
    if (size > best || (size == best && other < row)) best = size, row = other;
  }
  const Number pivot = work.get(row, k);
  holds = holds && !is_zero(pivot);
  if (team.rank == 0 && team.exists) pivots[team.item * steps + k] = int(row);
  team.wait();

  for (uint j = team.rank; j < columns; j += TEAM) {
    const Number above = work.get(k, j), below = work.get(row, j);
    work.set(k, j, below);
    work.set(row, j, above);
  }
  team.wait();
  for (uint i = k + 1 + team.rank; i < rows && !is_zero(pivot); i += TEAM) {
    work.set(i, k, work.get(i, k) / pivot);
  }
  team.wait();
  for (uint j = k + 1 + team.way; j < columns; j += Team<TEAM>::WAYS) {
    add_column(team, work, j, work, k, -work.get(k, j), k + 1, rows);
  }
  team.wait();
}

if (!team.exists) return;
const auto result = matrix_in<T>(factors, team.item, rows, columns);
EACH_ELEMENT(rows, columns) result.set(i, j, work.get(i, j));
if (team.rank == 0) is_regular[team.item] = holds;
