// Solves for each column of b (count, n, columns), with a triangle of each a (count, n, n). With
// FROM_LU, `a` and `pivots` are LU factors, and the last word asks for the identity as b.
//
// Launch: a thread for each column of each b.
// Limits: fewer than 2^31 elements in each array, and pivots within the matrix.

typedef typename Kind<T>::Real Real;
typedef typename Kind<T>::Number Number;

const uint count = words[0], n = words[1], columns = words[2];
const uint at = here.group_x * here.width + here.x, item = at / columns, column = at % columns;
if (item >= count) return;

const auto stored_a = matrix_in<T>(a, item, n, n);
const auto given = matrix_in<T>(b, item, n, columns);
const auto x = matrix_in<T>(out, item, n, columns).from_column(column);
for (uint i = 0; i < n; i++) {
  const uint row = FROM_LU ? row_behind(i, pivots + item * n, n, false) : i;
  const bool is_identity = FROM_LU && words[3];
  x.set(i, 0, is_identity ? from_real(Real(int(row == column)), As<Number>()) : given.get(row, column));
}

const auto system = !FROM_LU && words[4] ? stored_a.transposed() : stored_a;
ROLLED for (uint stage = 0; stage < (FROM_LU ? 2 : 1); stage++) {
  // In reverse order, an upper triangle is a lower one.
  const bool is_lower = FROM_LU ? stage == 0 : words[3] != words[4];
  const bool has_unit_diagonal = FROM_LU ? stage == 0 : words[5];
  substitute_down<BLOCK>(is_lower ? system : system.reversed(n, n), is_lower ? x : x.reversed(n, 1),
                         n, has_unit_diagonal);
}
