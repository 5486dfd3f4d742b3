// Householder's reflections. The k-th is I - tau v v^H, where v is 0 above row k and 1 in it, and
// has its other rows in column k of a workspace.

// Reflects columns `left` to `right` of `to`, whose rows end at `rows`.
template <typename Crew, typename M, typename Number>
INLINE void reflect(Crew team, M to, uint left, uint right, M vectors, uint k, Number tau, uint rows) {
  for (uint j = left + team.way; j < right; j += Crew::WAYS) {
    const Number top = to.get(k, j);
    Number along = team.lane == 0 ? top : from_real(typename Kind<Number>::Real(0), As<Number>());
    for (uint i = k + 1 + team.lane; i < rows; i += Crew::LANES) {
      along = fused(conjugate(vectors.get(i, k)), to.get(i, j), along);
    }
    const Number step = -(tau * team.sum(along));
    if (is_zero(tau)) continue;
    if (team.lane == 0) to.set(k, j, top + step);
    add_column(team, to, j, vectors, k, step, k + 1, rows);
  }
}
