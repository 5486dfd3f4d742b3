// The descending singular values of each matrix that is not wide. With VECTORS also `vh`, and in
// `scaled` a multiple of U times those values. See teams.h and rotations.h.
//
// Rotations make the columns orthogonal. One that vanishes on the way has no direction, so it is
// for a QR decomposition of `scaled` to find U.

JOIN_TEAM;

const uint n = columns;
const auto angles = work.from_column(n), basis = angles.from_column(2);

EACH_ELEMENT(rows, n) {
  work.set(i, j, given.get(i, j));
  if (VECTORS && i < n) basis.set(i, j, i == j ? one : zero);
}
const Scale<Real> scale = normalize<Real>(team, work, rows, n);
const Real tolerance = epsilon(Real()) * root_of(Real(float(rows))), negligible = Real(0x1p-100f);

bool has_rotated = true;
for (uint sweep = 0; sweep < MAX_SWEEPS && in_any_lane(has_rotated); sweep++) {
  has_rotated = false;
  for (uint round = 0; round < rounds_of(n); round++) {
    for (uint pair = team.rank; 2 * pair < n; pair += TEAM) {
      const Pairing at = pairing(n, round, pair);
      Real alpha = Real(0), beta = Real(0);
      Number gamma = zero;
      for (uint i = 0; at.q < n && i < rows; i++) {
        const Number left = work.get(i, at.p), right = work.get(i, at.q);
        alpha = plus_square(alpha, left);
        beta = plus_square(beta, right);
        gamma = fused(conjugate(left), right, gamma);
      }
      const bool is_needed = alpha > negligible && beta > negligible &&
                             largest_part(gamma) > tolerance * root_of(alpha) * root_of(beta);
      note_rotation(angles, pair, is_needed, alpha, beta, gamma);
    }
    team.wait();
    const bool sees = sees_rotation(team, angles, n);
    has_rotated = has_rotated || sees;
    if (in_any_lane(sees)) {
      rotate(team, work, rows, n, angles, round);
      if (VECTORS) rotate(team, basis, n, n, angles, round);
    }
    team.wait();
  }
}
const bool has_converged = team.largest(has_rotated ? 1.0f : 0.0f) == 0.0f;

for (uint j = team.rank; j < n; j += TEAM) {
  Real largest = Real(0), squares = Real(0);
  for (uint i = 0; i < rows; i++) largest = larger(largest, largest_part(work.get(i, j)));
  const int exponent = exponent_of(largest);
  for (uint i = 0; i < rows; i++) {
    squares = plus_square(squares, work.get(i, j) * power_of_two(-exponent, largest));
  }
  angles.set(j, 0, from_real(-root_of(squares) * power_of_two(exponent, largest), As<Number>()));
}
team.wait();
if (!team.exists) return;
const auto left = matrix_in<T>(scaled, team.item, rows, n), right = matrix_in<T>(vh, team.item, n, n);
for (uint j = team.rank; j < n; j += TEAM) {
  const uint place = place_of(angles, j, n);
  values[team.item * n + place] = scale.undone(magnitude(real_of(angles.get(j, 0))));
  for (uint i = 0; VECTORS && i < rows; i++) left.set(i, place, work.get(i, j));
  for (uint i = 0; VECTORS && i < n; i++) right.set(place, i, conjugate(basis.get(i, j)));
}
if (team.rank == 0) is_sound[team.item] = scale.is_finite && has_converged;
