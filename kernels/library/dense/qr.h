// Q (rows, width) and R (width, columns) of each matrix, with LAPACK's signs. See teams.h.
//
// The last word asks for other results. SIGNED: Q's columns take the signs of R's diagonal.
// REFLECTORS: `q` holds the reflections' vectors, or zeros where none was needed, and `weights`
// holds 1 / tau, or 1.

JOIN_TEAM;

enum : uint { FACTORS, SIGNED, REFLECTORS };
const uint width = words[5], wanted = words[6], steps = lesser(rows, columns);
const auto taus = work.from_column(columns), basis = taus.from_column(1);

EACH_ELEMENT(rows, columns) work.set(i, j, given.get(i, j));
team.wait();

for (uint k = 0; k < steps; k++) {
  // Scaled, the column's squares neither overflow nor vanish.
  const Number top = work.get(k, k);
  const Real below = largest_in<Real>(team, work, k + 1, rows, k, k + 1);
  const int exponent = exponent_of(larger(below, largest_part(top)));
  const Real scale = power_of_two(-exponent, below);
  Real squares = Real(0);
  for (uint i = k + team.lane; i < rows; i += Team<TEAM>::LANES) {
    squares = plus_square(squares, work.get(i, k) * scale);
  }
  const Real length = root_of(team.sum(squares));
  const Real beta = real_of(top) < Real(0) ? length : -length;
  const Number gap = top * scale - from_real(beta, As<Number>());
  const bool is_done = below == Real(0) && imag_of(top) == Real(0);
  const Number tau = is_done ? zero : -gap / beta, shrink = one / gap;
  team.wait();

  for (uint i = k + team.rank; i < rows && !is_done; i += TEAM) {
    const Number diagonal = from_real(beta * power_of_two(exponent, beta), As<Number>());
    work.set(i, k, i == k ? diagonal : work.get(i, k) * scale * shrink);
  }
  if (team.rank == 0) taus.set(k, 0, tau);
  team.wait();
  reflect(team, work, k + 1, columns, work, k, conjugate(tau), rows);
  team.wait();
}

if (wanted != REFLECTORS) {
  EACH_ELEMENT(rows, width) basis.set(i, j, i == j ? one : zero);
  team.wait();
  for (uint k = steps; k-- > 0;) {
    reflect(team, basis, k, width, work, k, taus.get(k, 0), rows);
    team.wait();
  }
}

if (!team.exists) return;
const auto left = matrix_in<T>(q, team.item, rows, width);
const auto right = matrix_in<T>(r, team.item, width, columns);
EACH_ELEMENT(width, columns) right.set(i, j, i <= j ? work.get(i, j) : zero);
if (wanted != REFLECTORS) {
  EACH_ELEMENT(rows, width) {
    const bool turns = wanted == SIGNED && j < steps && real_of(work.get(j, j)) < Real(0);
    left.set(i, j, turns ? -basis.get(i, j) : basis.get(i, j));
  }
  return;
}
EACH_ELEMENT(rows, width) {
  left.set(i, j, i < j || is_zero(taus.get(j, 0)) ? zero : i == j ? one : work.get(i, j));
}
const auto inverses = matrix_in<T>(weights, team.item, 1, width);
EACH_ELEMENT(1, width) inverses.set(0, j, is_zero(taus.get(j, 0)) ? one : one / taus.get(j, 0));
