// out[i] is the operation numbered words[1], of x[i], y[i] and z[i]. One build serves them all.
//
// Launch: a thread for each of words[0] elements. Limit: under 2^31 elements.

if (i < words[0]) out[i] = float64::apply<Double>(words[1], x[i], y[i], z[i]);
