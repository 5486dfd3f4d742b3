"""The first two derivatives of every op, at awkward points, against finite differences.

Where the differences show that the op is smooth, both must be right. At a kink, the gradient must
be right along each line on which the op is smooth. ../against_torch/ holds the rest of it.
"""

import itertools
import zlib
from functools import cache

import numpy as np
import pytest
from sweeps.calls import IS_LONG, OPS, calls_of
from sweeps.slopes import expectations, probes

from mlxbackend import TraceError

#: These refuse, by name.
REFUSING = {"linalg.eig", "linalg.eigvals", "quantize"}
REFUSING |= {"histogram", "histogram2d", "histogram_bin_edges"}
#: Where values repeat or the rank drops, the derivatives of these orders may be NaN.
THROUGH_VECTORS = {
    **dict.fromkeys(["linalg.eigh", "linalg.svd", "linalg.qr", "linalg.lu_factor"], (1, 2)),
    **dict.fromkeys(["linalg.eigvalsh", "linalg.svdvals"], (2,)),
}


def is_true_gradient(call):
    """Two options of `embedding` change the gradient, and differences need all of float64."""
    if call.name == "real_if_close" and call.arrays()[0].dtype.kind == "c":
        return False  # A step off the real axis changes the dtype of its result.
    if "float32" in call.arguments:
        return False
    return call.options.get("padding_idx") is None and not call.options.get("scale_grad_by_freq")


@cache
def cases_of(name, dtype):
    calls = filter(is_true_gradient, calls_of(name, dtype, 2))
    found = list(itertools.chain.from_iterable(map(probes, calls)))
    if not IS_LONG:
        order = np.random.default_rng(zlib.crc32(name.encode())).permutation(len(found))
        found = [found[i] for i in order[:3]]
    return [(probe, expectations(probe)) for probe in found]


def faults(xp, probe, expected, dtype):
    name = probe.call.name
    try:
        derivatives = probe.derivatives(xp, dtype)
    except TraceError as error:
        if name not in str(error) or not (name in REFUSING or "complete a basis" in str(error)):
            yield f"{probe}: {error}"
        return
    for order, direction, wanted in expected:
        if abs(wanted) > float(np.finfo(dtype).max):
            continue  # As with a product of many elements. Only the wider dtype can hold it.
        pairs = zip(derivatives[order - 1], direction, strict=True)
        terms = np.concatenate([(one.conj() * step).real.ravel() for one, step in pairs])
        if (
            np.isnan(terms).any()
            and order in THROUGH_VECTORS.get(name, ())
            and probe.point != "drawn"
        ):
            continue
        tolerance = 3e-4 if order == 2 or np.finfo(dtype).bits == 32 else 1e-6
        if (
            not abs(terms.sum() - wanted)
            <= tolerance * (1 + abs(wanted) + np.linalg.norm(terms))
            < np.inf
        ):
            yield f"{probe}: derivative {order} is {terms.sum()}, not {wanted}"


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("name", OPS)
def test_derivatives_match_finite_differences(xp, name, dtype):
    cases = cases_of(name, np.result_type(dtype, "float64").name)
    assert not "\n".join(fault for case in cases for fault in faults(xp, *case, dtype))
