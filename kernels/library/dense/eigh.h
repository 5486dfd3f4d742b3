// The ascending eigenvalues of each Hermitian matrix, from its lower triangle, and with VECTORS its
// eigenvectors. See teams.h and rotations.h.

JOIN_TEAM;

const uint n = rows;
const auto angles = work.from_column(n), basis = angles.from_column(2);

EACH_ELEMENT(n, n) {
  if (VECTORS) basis.set(i, j, i == j ? one : zero);
  if (j > i) continue;
  const Number value = i == j ? from_real(real_of(given.get(i, j)), As<Number>()) : given.get(i, j);
  work.set(i, j, value);
  work.set(j, i, conjugate(value));
}
const Scale<Real> scale = normalize<Real>(team, work, n, n);

bool has_rotated = true;
for (uint sweep = 0; sweep < MAX_SWEEPS && in_any_lane(has_rotated); sweep++) {
  has_rotated = false;
  for (uint round = 0; round < rounds_of(n); round++) {
    for (uint pair = team.rank; 2 * pair < n; pair += TEAM) {
      const Pairing at = pairing(n, round, pair);
      const uint q = lesser(at.q, n - 1);
      const Real alpha = real_of(work.get(at.p, at.p)), beta = real_of(work.get(q, q));
      const Number gamma = work.get(at.p, q);
      const Real noise = epsilon(alpha) * root_of(magnitude(alpha * beta)) * Real(0.5f);
      const bool is_needed = at.q < n && largest_part(gamma) > larger(noise, Real(0x1p-50f));
      note_rotation(angles, pair, is_needed, alpha, beta, gamma);
    }
    team.wait();
    const bool sees = sees_rotation(team, angles, n);
    has_rotated = has_rotated || sees;
    if (in_any_lane(sees)) {
      rotate_both_ways(team, work, n, angles, round);
      if (VECTORS) rotate(team, basis, n, n, angles, round);
    }
    team.wait();
  }
}
const bool has_converged = team.largest(has_rotated ? 1.0f : 0.0f) == 0.0f;

for (uint j = team.rank; j < n; j += TEAM) angles.set(j, 0, work.get(j, j));
team.wait();
if (!team.exists) return;
const auto result = matrix_in<T>(vectors, team.item, n, n);
for (uint j = team.rank; j < n; j += TEAM) {
  const uint place = place_of(angles, j, n);
  values[team.item * n + place] = scale.undone(real_of(angles.get(j, 0)));
  for (uint i = 0; VECTORS && i < n; i++) result.set(i, place, basis.get(i, j));
}
if (team.rank == 0) is_sound[team.item] = scale.is_finite && has_converged;
