// The lower triangular factor of each Hermitian matrix, from its lower triangle. See teams.h.

JOIN_TEAM;

EACH_ELEMENT(rows, columns) work.set(i, j, j <= i ? given.get(i, j) : zero);
team.wait();

bool holds = true;
for (uint k = 0; k < rows; k++) {
  for (uint i = k + team.rank; i < rows; i += TEAM) {
    Number total = work.get(i, k);
    for (uint j = 0; j < k; j++) total = fused(-work.get(i, j), conjugate(work.get(k, j)), total);
    work.set(i, k, total);
  }
  team.wait();
  const Real square = real_of(work.get(k, k)), pivot = root_of(square);
  holds = holds && square > Real(0);
  team.wait();
  for (uint i = k + team.rank; i < rows; i += TEAM) {
    work.set(i, k, i == k ? from_real(pivot, As<Number>()) : work.get(i, k) / pivot);
  }
  team.wait();
}

if (!team.exists) return;
const auto result = matrix_in<T>(factor, team.item, rows, columns);
EACH_ELEMENT(rows, columns) result.set(i, j, work.get(i, j));
if (team.rank == 0) is_definite[team.item] = holds;
