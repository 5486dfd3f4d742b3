"""The awkward points at which the sweeps take gradients, and a call's derivatives there."""

from typing import NamedTuple

import numpy as np

from mlxbackend import grad
from mlxbackend._check.calls import CPU, Call

STEP = 1e-4
#: They raise outside their domain, where the awkward points or steps from them would lie.
WITH_A_DOMAIN = {"special.multigammaln", "nn.binary_cross_entropy"}
#: Functions of Hermitian matrices, which read one triangle.
HERMITIAN = {"linalg.cholesky", "linalg.eigh", "linalg.eigvalsh"}
#: LAPACK chooses the signs or phases of their vectors, so the loss takes squared magnitudes.
SIGNED = {"linalg.eigh", "linalg.qr", "linalg.svd"}


def _with_spectrum(*values):
    """A matrix with these singular values, the last repeated as needed, and turned vectors."""

    def change(x):
        square = np.cos(np.arange(max(x.shape[-2:]) ** 2) ** 2).reshape(max(x.shape[-2:]), -1)
        left, right = (np.linalg.qr(square[:n, :n]).Q for n in x.shape[-2:])
        spectrum = np.take(values, np.arange(x.shape[-1]), mode="clip")
        return left @ (np.eye(*x.shape[-2:]) * spectrum) @ right.T

    return change


#: Each turns the drawn values of an operand, which are round and often tie, into others.
POINTS = {
    "drawn": lambda x: x,
    "zeros": lambda x: 0,
    "ones": lambda x: 1,
    "fractions": lambda x: 0.25 + np.round(abs(x) * 4) % 3 / 4,
    "whole": lambda x: 2 + np.round(abs(x) * 4) % 9,
    "half zeros": lambda x: np.maximum(x.real, 0),
    "one constant line": lambda x: np.where(np.indices(x.shape)[-1:].sum(0), x, 5),
    "minus ones": lambda x: -1,
}
MATRICES = {
    "identity": lambda x: np.eye(*x.shape[-2:]),
    "repeated": _with_spectrum(3, 2),
    "rank one": _with_spectrum(2, 0),
    "rank two": _with_spectrum(3, 1, 0),
    "diagonal of rank one": lambda x: np.eye(*x.shape[-2:]) * (np.arange(x.shape[-1]) == 0),
}


def noise(like, *seed):
    real, imag = np.random.default_rng(seed).uniform(-1, 1, (2, *like.shape))
    return real + 1j * imag if like.dtype.kind == "c" else real


class Probe(NamedTuple):
    """A call at a point, as a real function of its floating operands."""

    call: Call
    point: str
    arrays: list

    def __repr__(self):
        return f"{self.call} at {self.point}"

    @property
    def floats(self):
        return [x for x in self.arrays if x.dtype.kind in "fc"]

    def operands(self, floats, convert):
        given = iter(floats)
        return [next(given) if x.dtype.kind in "fc" else convert(x) for x in self.arrays]

    def results(self, xp, floats):
        results = self.call(xp, *self.operands(floats, xp.asarray))
        return [y for y in results if y.dtype.kind in "fc"]

    def weighed(self, xp, results):
        """A real number that each part of each element changes by a different amount."""
        total = 0
        for seed, y in enumerate(results):
            y = y * xp.conj(y) if self.call.name in SIGNED else y
            real, imag = np.random.default_rng(seed).uniform(0.5, 1.5, (2, *y.shape))
            weights = real + 1j * imag if "complex" in str(y.dtype) else real
            total = total + xp.sum(xp.real(y * xp.asarray(weights, dtype=y.dtype)))
        return total

    def direction(self, seed):
        steps = [noise(x, seed, i) for i, x in enumerate(self.floats)]
        return [x + x.mT.conj() for x in steps] if self.call.name in HERMITIAN else steps

    def derivatives(self, xp, dtype):
        """The gradient, and the Hessian times `direction(0)`, by each operand."""

        def converted(arrays):
            real = np.finfo(dtype).dtype
            return [xp.asarray(x.astype(dtype if x.dtype.kind == "c" else real)) for x in arrays]

        gradient = grad(lambda xs: self.weighed(xp, self.results(xp, xs)))

        def slope(xs):
            pairs = zip(gradient(xs), converted(self.direction(0)), strict=True)
            return sum(xp.sum(xp.real(xp.conj(one) * step)) for one, step in pairs)

        return [list(map(np.asarray, f(converted(self.floats)))) for f in (gradient, grad(slope))]


def probes(call):
    """The call at each point where its results are finite, and where there are any."""
    is_of_matrices = call.name.startswith("linalg.") and call.arrays()[0].ndim > 1
    for point, change in (POINTS | (MATRICES if is_of_matrices else {})).items():
        if call.name in WITH_A_DOMAIN and point != "drawn":
            continue
        arrays = call.arrays()
        for i, x in enumerate(arrays):
            if x.dtype.kind in "fc" and (point in POINTS or x.ndim > 1):
                x = arrays[i] = np.array(np.broadcast_to(change(x), x.shape), x.dtype)
                if call.name in HERMITIAN:
                    arrays[i] = (x + x.mT.conj()) / 2
        probe = Probe(call, point, arrays)
        try:
            results = probe.results(CPU, map(CPU.asarray, probe.floats))
        except np.linalg.LinAlgError:
            continue
        if probe.floats and results and all(np.isfinite(np.asarray(y)).all() for y in results):
            yield probe


def _along(probe, steps):
    """The slope and the curvature along a line, each None unless both sides agree on it."""

    def loss(t):
        moved = [CPU.asarray(x + t * step) for x, step in zip(probe.floats, steps, strict=True)]
        try:
            return float(probe.weighed(np, map(np.asarray, probe.results(CPU, moved))))
        except np.linalg.LinAlgError:
            return np.nan

    values = np.array([loss(k * STEP) for k in range(-3, 4)])
    if not np.isfinite(values).all():
        return None, None
    sides, size = np.stack([values[3:], values[3::-1]]), abs(values).max()
    slopes = sides @ [-11, 18, -9, 2] / [6 * STEP, -6 * STEP]
    curvatures = sides @ [2, -5, 4, -1] / STEP**2
    if np.ptp(slopes) > 1e-7 * (1 + abs(slopes[0])) + 1e-10 * size:
        return None, None
    if abs(np.diff(sides[0])[-1] / STEP - slopes[0]) > 0.5 * (1 + abs(slopes[0])):
        return None, None  # The jump of `sign` looks the same from both sides.
    # In a large loss, rounding leaves too little of the curvature.
    is_curved = max(np.ptp(curvatures), 1e-8 * size) <= 1e-5 * (1 + abs(curvatures[0]))
    return slopes.mean(), curvatures.mean() if is_curved else None


def expectations(probe):
    """Triples of an order, a direction, and the derivative of that order in that direction."""
    directions = [probe.direction(seed) for seed in range(4)]
    slope, curvature = _along(probe, directions[0])
    if slope is not None:
        # A median of equal values is linear along each line, but its slopes do not add up.
        lines = [*directions[1:], list(map(sum, zip(*directions, strict=True)))]
        *others, total = (_along(probe, line)[0] for line in lines)
        if None not in (*others, total) and np.isclose(slope + sum(others), total, 1e-6, 1e-6):
            found = [(1, directions[0], slope), (1, lines[-1], total)]
            return found + [(2, directions[0], curvature)] * (curvature is not None)
    if probe.call.name == "copysign":
        return []  # It has the kink of `abs`, which this line would hide: copysign(t, t) is t.
    if probe.call.name.startswith("linalg."):
        line = probe.floats  # Scaling keeps values that repeat, as shifting keeps ties.
    else:
        line = [np.ones(x.shape) for x in probe.floats]
    slope = _along(probe, line)[0]
    return [] if slope is None else [(1, line, slope)]
