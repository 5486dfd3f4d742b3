// The solution of each system with one column `b`, which is eliminated along. See teams.h.

JOIN_TEAM;

const uint n = rows;
EACH_ELEMENT(n, n) work.set(i, j, given.get(i, j));
EACH_ELEMENT(n, 1) work.set(i, n, matrix_in<T>(b, team.item, n, 1).get(i, 0));
team.wait();

for (uint k = 0; k < n; k++) eliminate(team, work, k, n, n + 1);

bool holds = true;
for (uint k = n; k-- > 0;) {
  const Number pivot = work.get(k, k), known = work.get(k, n) / pivot;
  holds = holds && !is_zero(pivot);
  if (team.rank == 0 && team.exists) matrix_in<T>(out, team.item, n, 1).set(k, 0, known);
  if (team.way == 0) add_column(team, work, n, work, k, -known, 0, k);
  team.wait();
}
if (team.rank == 0 && team.exists) is_regular[team.item] = holds;
