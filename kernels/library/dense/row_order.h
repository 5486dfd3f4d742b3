// For `pivots` (count, steps), the row of the whole stack that their swaps bring to each row of
// out (count, rows), or with the last word that undoing them does.
//
// Launch: a thread for each row of each matrix.
// Limits: fewer than 2^31 rows. A pivot outside its matrix counts as the last row.

const uint count = words[0], steps = words[1], rows = words[2];
const uint at = here.group_x * here.width + here.x, item = at / rows;
if (item >= count) return;
out[at] = int(item * rows + lesser(row_behind(at % rows, pivots + item * steps, steps, words[3]), rows - 1));
