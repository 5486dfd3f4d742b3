// A binary search for each of `values` (rows, count) in its row of `sorted` (rows, length).
// It gives the first position at which the value could be inserted, or the last if
// code / ORDER_CODES is set. With MEMBERSHIP it gives whether the row holds the value instead.
//
// Launch: a thread for each value.
// Limits: length at least 1, and fewer than 2^31 elements in each array.

typedef typename Order<U>::Key Key;

const uint at = here.group_x * GROUP_SIZE + here.x;
if (at >= uint(values_shape[0] * values_shape[1])) return;

const Order<U> order = Order<U>::decode(code[0]);
const bool after_equals = code[0] >= ORDER_CODES;
const uint length = sorted_shape[1];
const uint row_start = at / values_shape[1] * length;
const U bits = values[at];
const Key key = order.key(bits);

uint low = 0, high = length;
while (low < high) {
  const uint middle = (low + high) / 2;
  const Key other = order.key(sorted[row_start + middle]);
  if (other < key || (after_equals && other == key)) {
    low = middle + 1;
  } else {
    high = middle;
  }
}

if (MEMBERSHIP) {
  out[at] = low < length && !order.is_nan(bits) && order.key(sorted[row_start + low]) == key;
} else {
  out[at] = low;
}
