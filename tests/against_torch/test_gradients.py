"""Gradients at the sweep's awkward points against PyTorch's, which holds the conventions at kinks.

test_nn.py does so at ordinary points, and on each route.
"""

import itertools
from functools import cache, reduce
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from array_api_compat import torch as compatible
from every_route import is_gpu
from sweeps.calls import CPU, IS_LONG, OPS, WRITING, calls_of
from sweeps.slopes import expectations, probes

SPACES = {"nn": torch.nn.functional, "special": torch.special}
#: We refuse the first three. PyTorch's own gradients of the others are off at ordinary points.
LEFT_OUT = {"linalg.eig", "linalg.eigvals", "from_dlpack", "nextafter", "nn.hardsigmoid", *WRITING}
#: With complex numbers, PyTorch takes one side of a branch cut whichever its value is on, and gives
#: `cholesky` a gradient that is not Hermitian.
REAL_ONLY = {"acos", "acosh", "asin", "asinh", "linalg.cholesky"}
#: At kinks these choose among many subgradients by LAPACK's vectors or a sort's order, or the
#: function jumps or has no finite slope, where PyTorch gives a number and we do not.
SMOOTH_ONLY = {
    *(f"linalg.{name}" for name in ["cond", "eigh", "eigvalsh", "qr", "svd", "svdvals"]),
    *["median", "nanmedian", "atan2", "special.xlogy", "special.xlog1py"],
}


def expanded_det(x):
    """By minors. Where a complex matrix is singular, PyTorch's own second derivative is wrong."""
    if x.shape[-1] < 2:
        return torch.linalg.det(x) if not x.shape[-1] else x[..., 0, 0]
    minors = [torch.cat([x[..., 1:, :j], x[..., 1:, j + 1 :]], -1) for j in range(x.shape[-1])]
    return sum((-1) ** j * x[..., 0, j] * expanded_det(one) for j, one in enumerate(minors))


def torch_function(name):
    if name == "linalg.det":
        return expanded_det
    space, _, last = name.rpartition(".")
    try:
        return (
            getattr(SPACES[space], last)
            if space in SPACES
            else reduce(getattr, name.split("."), compatible)
        )
    except AttributeError:
        return None


def by_torch(probe):
    """Its results and two derivatives, as `Probe.derivatives` gives them."""
    results, function = [], torch_function(probe.call.name)

    def keep(*arguments, **options):
        result = function(*arguments, **options)
        results.extend(result if isinstance(result, tuple | list) else [result])

    leaves = [torch.tensor(x, requires_grad=True) for x in probe.floats]
    probe.call(SimpleNamespace(_function=lambda _: keep), *probe.operands(leaves, torch.tensor))
    results = [y for y in results if y.is_floating_point() or y.is_complex()]

    def gradients(total):
        if not total.requires_grad:
            return [torch.zeros_like(x) for x in leaves]
        return torch.autograd.grad(total, leaves, create_graph=True, materialize_grads=True)

    first = gradients(probe.weighed(torch, results))
    pairs = zip(first, probe.direction(0), strict=True)
    second = gradients(sum((one.conj() * torch.tensor(step)).real.sum() for one, step in pairs))
    return [[x.numpy(force=True) for x in xs] for xs in (results, first, second)]


def orders_to_compare(probe):
    """At a kink, second derivatives have no convention."""
    call, is_smooth = probe.call, any(order == 2 for order, *_ in expectations(probe))
    if call.name in ("linalg.eigh", "linalg.qr", "linalg.svd"):
        return (1, 2) if probe.point == "drawn" and call.options else ()
    if call.name == "linalg.lu_factor" and "rank" in probe.point:
        return ()  # PyTorch divides by the last pivot, which is only a rounding there.
    if is_smooth:  # PyTorch takes x ** 0 for a constant, and so misses its mixed derivative.
        return (1,) if call.name == "pow" or probe.point == "repeated" else (1, 2)
    is_spectral = "norm" in call.name and call.options.get("ord") in ("nuc", 2, -2)
    has_no_room = call.name == "clip" and len(probe.arrays) == 3  # Its bounds may be equal.
    return () if call.name in SMOOTH_ONLY or is_spectral or has_no_room else (1,)


@cache
def cases_of(name, dtype):
    """The probes at which PyTorch takes the call, and gives our values."""
    cases = []
    for probe in itertools.chain.from_iterable(map(probes, calls_of(name, dtype, 1))):
        try:
            values, *derivatives = by_torch(probe)
        except (TypeError, ValueError, IndexError, RuntimeError):
            continue
        pairs = zip(probe.results(CPU, map(CPU.asarray, probe.floats)), values, strict=False)
        is_same = all(x.shape == y.shape and np.allclose(x, y, 1e-9, 1e-9) for x, y in pairs)
        # Only rounding keeps the inverse of such a matrix finite, and float32 rounds otherwise.
        # Cholesky's slope there is only the root of an inverse's.
        huge = 1e6 if name == "linalg.cholesky" else 1e12
        may_be_singular = "rank" in probe.point or name == "linalg.cond"
        is_pole = may_be_singular and any((abs(x) > huge).any() for x in derivatives[0])
        if is_same and not is_pole and (orders := orders_to_compare(probe)):
            cases.append((probe, {order: derivatives[order - 1] for order in orders}))
    return cases


NAMES = [name for name in OPS if name not in LEFT_OUT and torch_function(name)]


@pytest.mark.parametrize("name", NAMES)
def test_derivatives_are_pytorchs_wherever_those_are_finite(xp, name):
    for wide, narrow in [("float64", "float32"), ("complex128", "complex64")][
        : 2 - (name in REAL_ONLY)
    ]:
        # The simulator would build a kernel for each op in each of the other dtypes.
        dtypes = [wide, narrow] if IS_LONG else [wide] if not is_gpu(xp) else {narrow} & {"float32"}
        for dtype, (probe, expected) in itertools.product(dtypes, cases_of(name, wide)):
            derivatives, tolerance = probe.derivatives(xp, dtype), 1e-7 if dtype == wide else 5e-4
            for order, parts in expected.items():
                for ours, theirs in zip(derivatives[order - 1], parts, strict=True):
                    is_known = np.isfinite(theirs)
                    atol = tolerance * abs(theirs[is_known]).max(initial=1)
                    label = f"{probe}, {dtype}, order {order}"
                    np.testing.assert_allclose(
                        ours[is_known], theirs[is_known], 0, atol, err_msg=label
                    )


def test_the_kinks_are_among_the_cases():
    for name in ("abs", "maximum", "max", "copysign", "hypot", "nn.relu", "nn.max_pool2d"):
        assert "zeros" in [probe.point for probe, _ in cases_of(name, "float64")], name
