"""The derivative by each operand, on every device, at the sampled points of ordinary size."""

from functools import cache

import mpmath as mp
import numpy as np
import pytest
from against_mpmath.domains import DOMAINS, sample
from against_mpmath.exact import DIGITS, INVERTED, VALUES

import mlxbackend

#: The operands that are whole numbers, whose derivative is 0.
WHOLE = {
    **dict.fromkeys(["yn", "expn", "polygamma", "pdtr", "pdtrc", "pdtri", "lpmv"], (0,)),
    **{f"{n}bdtr{end}": (0, 1) for n in ("", "n") for end in ("", "c", "i")},
}
ON_HOST = {
    "hyp1f1": [[0.5, -2.5, 7, -3], [1.5, 0.25, -2.5, 4], [0.5, 3, -2, 20]],
    "lpmv": [[0, 1, 2, -1], [2, 3.5, 7, 2.25], [0.5, -0.25, 0.875, 0.125]],
}


def ordinary_points(label):
    if label in ON_HOST:
        return np.array(ON_HOST[label], float)
    operands = np.array(np.broadcast_arrays(*sample(label, "float32", 3000)), float)
    fraction = abs(operands - np.rint(operands))
    is_near_pole = (operands < 0) & (fraction < 0.02) & (label != "yn")
    is_near_pole |= (fraction > 0) & (fraction < 0.02)
    is_ordinary = (abs(operands) > 0.02) & (abs(operands) < 30) & ~is_near_pole
    return operands[:, is_ordinary.all(axis=0)][:, :6]


def slope(function, point, index):
    def moved(step):
        return function(*[x + step * (i == index) for i, x in enumerate(point)])

    step = abs(point[index]) * mp.mpf(10) ** -12
    return (moved(step) - moved(-step)) / (2 * step)


@cache
@mp.workdps(DIGITS)
def exact_slopes(label):
    """For each point, the value and then the derivatives."""
    name, rows, points = label.partition("(")[0], [], ordinary_points(label)
    if name in INVERTED:
        cpu = mlxbackend.MLXBackend("cpu")
        roots = np.asarray(getattr(cpu.special, name)(*points))
        points = np.vstack([points[:-1], roots])
    for point in points.T.tolist():
        function = INVERTED[name][0] if name in INVERTED else VALUES[name]
        point = list(map(mp.mpf, point))
        fixed = WHOLE.get(name, (1,) * (name == "multigammaln"))
        if name in ("zeta", "polygamma") and point[-1] < 0 and len(point) == 2:
            fixed = (0,)
        slopes = [0 if i in fixed else slope(function, point, i) for i in range(len(point))]
        if name in INVERTED:
            slopes = [*(-one / slopes[-1] for one in slopes[:-1]), 1 / slopes[-1]]
        rows.append([point[-1] if name in INVERTED else function(*point), *slopes])
    return np.array(rows, float).T


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-9)])
@pytest.mark.parametrize("label", [*DOMAINS, *ON_HOST])
def test_gradients_are_the_derivatives(xp, label, dtype, tolerance):
    function = getattr(xp.special, label.partition("(")[0])
    points, (values, *expected) = ordinary_points(label), exact_slopes(label)
    is_kept = (abs(values) > 1e-20) & (abs(values) < 1e20)
    if label.startswith("zeta("):  # For a negative q, the exponent must be whole.
        is_kept &= points[1] > 0
    assert is_kept.any()
    points, values = points[:, is_kept], values[is_kept]
    operands = [xp.asarray(x.astype(dtype)) for x in points]
    if label == "multigammaln":
        operands, function = operands[:1], lambda a: xp.special.multigammaln(a, 4)
    size = np.maximum(abs(values), label == "stdtrit")  # It passes through 0.
    indices = tuple(range(len(operands)))
    gradients = mlxbackend.grad(lambda *x: function(*x).sum(), indices)(*operands)
    for gradient, x, exact in zip(gradients, points, expected, strict=False):
        assert gradient.dtype == dtype
        allowed = tolerance * (abs(exact[is_kept]) + size / np.maximum(abs(x), 0.02) / 100)
        np.testing.assert_array_less(abs(np.asarray(gradient) - exact[is_kept]), allowed)
