// Compares two runs of a candidate with two runs of its control, and ORs the findings into the
// case's status. The word after the status keeps the complement of the first bad position.
//
// All four are unsigned integers U; a complex number is two of them. The runs had different
// poisons, so a value is unwritten only if it holds each in turn. Each value gives one kind of
// finding: unwritten, else non-finite, else mismatch. The bits are those of Status in case.py.
//
// Launch: a row of `threads` threads, which stride over the values. Limit: under 2^32 values.

const uint32_t threads = args[0], count = args[1], slot = args[2], first_position = args[3];
const uint32_t fraction = args[4];  // 0 for integers.
const uint32_t parts = args[5], ulps = args[6];
const Double atol = float64::from_bits(uint64_t(args[11]) << 32 | args[10]);
const Double rtol = float64::from_bits(uint64_t(args[13]) << 32 | args[12]);
const bool allow_nonfinite = args[7] != 0;
const U poison0 = U(args[8] * uint64_t(0x100000001)), poison1 = U(args[9] * uint64_t(0x100000001));
const uint64_t sign = uint64_t(1) << (8 * sizeof(U) - 1);
if (THREAD_INDEX >= threads) return;

for (uint32_t i = THREAD_INDEX; i < count; i += threads) {
  const U wanted[2] = {control0[i], control1[i]}, given[2] = {candidate0[i], candidate1[i]};
  const bool control_unwritten = wanted[0] == poison0 && wanted[1] == poison1;
  const bool candidate_unwritten = given[0] == poison0 && given[1] == poison1;
  uint32_t found = (control_unwritten ? 1u : 0u) | (candidate_unwritten ? 4u : 0u);

  for (int run = 0; run < 2; run++) {
    const Real want = {uint64_t(wanted[run]), sign, fraction};
    const Real got = {uint64_t(given[run]), sign, fraction};
    if (fraction != 0 && !allow_nonfinite) {
      if (!control_unwritten && !is_finite(want)) found |= 2;
      if (!candidate_unwritten && !is_finite(got)) found |= 8;
    }
    if (found != 0 || wanted[run] == given[run]) continue;

    bool close = false;
    if (fraction != 0 && is_finite(want) && is_finite(got)) {
      const Double gap = float64::fabs(value_of(got) - value_of(want));
      Real larger = want;  // A complex number is measured by its larger part.
      if (parts == 2) {
        const Real other = {uint64_t(control0[i ^ 1]), sign, fraction};
        if (is_finite(other) && magnitude(other) > magnitude(want)) larger = other;
        close = ulps > 0 && is_finite(other) && gap <= float64::ldexp(ulps, ulp_exponent(other));
      }
      const Double allowed = atol + rtol * float64::fabs(value_of(larger));
      close = close || steps_between(want, got) <= ulps || (allowed > 0 && gap <= allowed);
    } else if (fraction != 0) {
      close = is_nan(want) && is_nan(got);
    }
    if (!close) found |= 16;
  }

  if (found != 0) {
    atomic_or(SLOTS(table) + 2 * slot, found);
    atomic_max(SLOTS(table) + 2 * slot + 1, ~(first_position + i / parts));
  }
}
