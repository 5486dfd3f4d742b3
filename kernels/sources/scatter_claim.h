// For each of row_count[0] rows, one more than the last position at which `rows` names it, in
// `writers`, which starts at zero. An entry outside the rows is ignored.
//
// Launch: a thread for each entry of `rows`.
// Limits: fewer than 2^31 entries.

const uint at = here.group_x * GROUP_SIZE + here.x;
if (at >= uint(rows_shape[0])) return;
const uint64_t row = uint64_t(rows[at]);
if (row < row_count[0]) max_atomic(&writers[row], at + 1);
