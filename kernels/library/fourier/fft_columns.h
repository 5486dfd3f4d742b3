// The Fourier transform of x (outer, LENGTH, inner) along its middle axis, by decimation in
// frequency. `roots` holds the LENGTH roots of unity, and then a factor for the result.
//
// Launch: 256 threads for each COLUMNS neighbouring columns.
// Limits: LENGTH is the product of the four radices, and those that are 1 come last. Fewer than
// 2^31 elements.

threadgroup Pair<Real> tile[LENGTH * COLUMNS];

const uint inner = words[0], tiles = words[1];
const uint across = here.group_x % tiles * COLUMNS + here.x % COLUMNS;
const Column column = {here.group_x / tiles * LENGTH * inner + across, inner, across < inner};

#define STAGE(SPAN, RADIX) \
  stage<T, Real, LENGTH, COLUMNS, SPAN, RADIX, RADIX0, RADIX1, RADIX2>(here, column, x, roots, tile, out)
STAGE(LENGTH, RADIX0);
STAGE(RADIX1 * RADIX2 * RADIX3, RADIX1);
STAGE(RADIX2 * RADIX3, RADIX2);
STAGE(RADIX3, RADIX3);
#undef STAGE
