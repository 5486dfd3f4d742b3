"""The workloads of the linear algebra targets, each with the equation that its result must meet."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from float64_workloads import in_float64
from jobs import ESTIMATORS
from workload import normal

BATCH, LARGE, BLOCKED, ESTIMATOR = "linalg batch", "linalg large", "linalg blocked", "estimator"
#: Two sides of an equation.
Sides = tuple[np.ndarray, np.ndarray]


def _lu_factor(xp: Any, a: Any) -> Any:
    if xp is np:
        return scipy.linalg.lu_factor(a)
    if "cupy" in xp.__name__:
        return _cupy_scipy().lu_factor(a, check_finite=False)
    if "torch" in xp.__name__:
        factors, from_one = xp.linalg.lu_factor(a)
        return factors, from_one - 1
    return xp.linalg.lu_factor(a, check_finite=False)


def _solve_triangular(xp: Any, a: Any) -> Any:
    if "torch" in xp.__name__:
        return xp.linalg.solve_triangular(a, a, upper=True)
    linalg = scipy.linalg if xp is np else _cupy_scipy() if "cupy" in xp.__name__ else xp.linalg
    return linalg.solve_triangular(a, a, check_finite=False)


def _cupy_scipy() -> Any:
    return __import__("cupyx.scipy.linalg", fromlist=["_"])


def _swapped(x: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    for k, other in enumerate(pivots):
        x[[k, other]] = x[[other, k]]
    return x


def _lu_sides(a: np.ndarray, v: np.ndarray, factors: np.ndarray, pivots: np.ndarray) -> Sides:
    half = np.triu(factors) @ v
    return np.tril(factors, -1) @ half + half, _swapped(a @ v, pivots)


#: By name: the call, and the equation. Each side is applied to a vector `v`, which is cheap.
CALLS: dict[str, tuple[Callable[..., Any], Callable[..., Sides]]] = {
    "cholesky": (lambda xp, a: xp.linalg.cholesky(a), lambda a, v, c: (c @ (c.mT @ v), a @ v)),
    "solve": (lambda xp, a: xp.linalg.solve(a, a[..., :1]), lambda a, v, x: (a @ x, a[..., :1])),
    "inv": (lambda xp, a: xp.linalg.inv(a), lambda a, v, inverse: (inverse @ (a @ v), v)),
    "det": (lambda xp, a: xp.linalg.det(a), lambda a, v, value: (value, np.linalg.det(a))),
    "qr": (lambda xp, a: xp.linalg.qr(a), lambda a, v, q, r: (q @ (np.triu(r) @ v), a @ v)),
    "eigh": (
        lambda xp, a: xp.linalg.eigh(a),
        lambda a, v, w, basis: (basis @ (w[..., None] * (basis.mT @ v)), a @ v),
    ),
    "svd": (
        lambda xp, a: xp.linalg.svd(a, full_matrices=False),
        lambda a, v, u, s, vh: (u @ (s[..., None] * (vh @ v)), a @ v),
    ),
    "lu_factor": (_lu_factor, _lu_sides),
    "solve_triangular": (_solve_triangular, lambda a, v, x: (np.triu(a) @ (x @ v), a @ v)),
}


@dataclass(frozen=True)
class Decomposition:
    kind: str
    call: str
    shape: tuple[int, ...]
    dtype: str

    @property
    def name(self) -> str:
        sides = "x".join(map(str, self.shape))
        return f"{self.call}, {sides}, {self.dtype}{', blocked' * (self.kind == BLOCKED)}"

    def matrices(self, is_small: bool) -> np.ndarray:
        """Square ones are well conditioned, and symmetric where the call needs that."""
        shape = [min(one, 40) if is_small else one for one in self.shape]
        a = normal(*shape).astype(self.dtype)
        if shape[-2] != shape[-1] or self.call in ("qr", "svd"):
            return a
        a = a + a.mT if self.call in ("cholesky", "eigh") else a
        a /= 12 * shape[-1] ** 0.5
        np.einsum("...ii->...i", a)[...] += 1
        return a


_DIRECT = ("cholesky", "solve", "inv", "det")
_STACKS = [(1_000_000, 2), (1_000_000, 3), (100_000, 8), (20_000, 16), (4_000, 4), (4_000, 32)]
#: The peers take a stack's QR decompositions one by one, and refuse the spectra of a million.
_SHORT_STACKS = [(4_000, 4), (4_000, 32)]
_SPECTRAL_STACKS = [(30_000, 3), (30_000, 8), (10_000, 16), (4_000, 32)]
_TALL = [(1_000_000, 32), (100_000, 256)]
_SHAPES: list[tuple[str, tuple[str, ...], list[Any]]] = [
    (BATCH, _DIRECT, [(count, side, side) for count, side in _STACKS]),
    (BATCH, ("qr",), [(count, side, side) for count, side in _SHORT_STACKS]),
    (BATCH, ("eigh", "svd"), [(count, side, side) for count, side in _SPECTRAL_STACKS]),
    (LARGE, ("cholesky", "solve"), [(side, side) for side in (1_000, 4_000, 8_000)]),
    (LARGE, ("inv", "qr", "eigh"), [(side, side) for side in (1_000, 4_000)]),
    (LARGE, ("svd",), [(1_000, 1_000), (2_000, 2_000), *_TALL]),
    (LARGE, ("qr",), _TALL),
    (BLOCKED, ("cholesky", "lu_factor", "solve_triangular", "qr"), [(4_000, 4_000)]),
    (BLOCKED, ("svd",), _TALL[:1]),
]

DECOMPOSITIONS = [
    Decomposition(kind, call, shape, dtype)
    for kind, calls, shapes in _SHAPES
    for call in calls
    for shape in shapes
    for dtype in ("float32", "float64")[: 1 if kind == BLOCKED else 2]
]
FITS = list(map(in_float64, ESTIMATORS))
