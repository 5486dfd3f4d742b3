// The LU factors of each matrix, with partial pivoting, as LAPACK's getrf gives them. See teams.h.

JOIN_TEAM;

EACH_ELEMENT(rows, columns) work.set(i, j, given.get(i, j));
team.wait();

const uint steps = lesser(rows, columns);
bool holds = true;
for (uint k = 0; k < steps; k++) {
  const uint row = eliminate(team, work, k, rows, columns);
  holds = holds && !is_zero(work.get(k, k));
  if (team.rank == 0 && team.exists) pivots[team.item * steps + k] = int(row);
}

if (!team.exists) return;
const auto result = matrix_in<T>(factors, team.item, rows, columns);
EACH_ELEMENT(rows, columns) result.set(i, j, work.get(i, j));
if (team.rank == 0) is_regular[team.item] = holds;
