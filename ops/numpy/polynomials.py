"""NumPy's polynomials as vectors of coefficients, with that of the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...array.array import Array
from ...array.errors import warn_caller
from ...dispatch.family import Family, op


class Polynomials(Family):
    @op
    def polyval(self, p: Array, x: Array) -> Array:
        """The polynomial's value at each `x`."""
        total = self._xp.zeros_like(x)
        for coefficient in p:
            total = total * x + coefficient
        return total

    @op
    def polyadd(self, a1: Array, a2: Array) -> Array:
        """The sum of two polynomials."""
        return self._xp.add(*self._aligned(a1, a2))

    @op
    def polysub(self, a1: Array, a2: Array) -> Array:
        """The difference of two polynomials."""
        return self._xp.subtract(*self._aligned(a1, a2))

    def _aligned(self, a: Array, b: Array) -> tuple[Array, Array]:
        xp, length = self._xp, max(len(x) if x.ndim else 1 for x in (a, b))
        a, b = (
            xp.concat([xp.zeros(length - len(x), dtype=x.dtype), x]) for x in xp.atleast_1d(a, b)
        )
        return a, b

    @op
    def polymul(self, a1: Array, a2: Array) -> Array:
        """The product of two polynomials."""
        xp = self._xp
        trimmed = [xp.trim_zeros(x, "f") for x in xp.atleast_1d(a1, a2)]
        a, b = (x if x.size else xp.zeros(1, dtype=x.dtype) for x in trimmed)
        return xp.convolve(a, b)

    @op
    def polyder(self, p: Array, m: int = 1) -> Array:
        """The `m`-th derivative."""
        for _ in range(_as_order(m)):
            p = p[:-1] * self._xp.arange(len(p) - 1, 0, -1)
        return p

    @op
    def polyint(self, p: Array, m: int = 1, k: Array | None = None) -> Array:
        """The `m`-th antiderivative, with the constants of integration `k`."""
        xp, order = self._xp, _as_order(m)
        constants = xp.zeros(1) if k is None else xp.atleast_1d(k)
        if 1 != len(constants) < order:
            raise ValueError(f"k needs one constant or {order}, got {len(constants)}")
        for i in range(order):
            p = xp.concat([p / xp.arange(len(p), 0, -1), constants[i % len(constants)][None]])
        return p

    @op
    def polyfit(
        self,
        x: Array,
        y: Array,
        deg: int,
        rcond: float | None = None,
        full: bool = False,
        w: Array | None = None,
        cov: bool | str = False,
    ) -> Any:
        """The polynomial of a degree that fits best in the least squares, with weights `w`.

        With `full`, what `lstsq` gives and `rcond` follow it, and with `cov` its covariances.
        """
        xp, terms = self._xp, _as_order(deg) + 1
        x, y = x + 0.0, y + 0.0
        shapes = [one.shape[:1] for one in (x, y, w) if one is not None]
        if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(set(shapes)) > 1:
            raise TypeError(f"shapes {x.shape} and {y.shape}, or the weights, do not make points")
        rcond = len(x) * np.finfo(x.dtype._numpy).eps if rcond is None else rcond
        matrix = xp.vander(x, terms)
        if w is not None:
            matrix, y = matrix * w[:, None], (y.T * w).T
        scale = xp.sqrt(xp.sum(matrix * matrix, axis=0))  # Columns of one length are better posed.
        fit = xp.linalg.lstsq(matrix := matrix / scale, y, rcond)
        coefficients = (fit.solution.T / scale).T
        if full:
            return coefficients, fit.residuals, fit.rank, fit.singular_values, rcond
        if fit.rank != terms:
            warn_caller("Polyfit may be poorly conditioned", np.exceptions.RankWarning)
        if not cov:
            return coefficients
        if cov != "unscaled" and len(x) <= terms:
            raise ValueError("to scale the covariances, the points must outnumber the coefficients")
        unscaled = xp.linalg.inv(matrix.T @ matrix) / xp.outer(scale, scale)
        factor = 1 if cov == "unscaled" else fit.residuals / (len(x) - terms)
        return coefficients, (unscaled if y.ndim == 1 else unscaled[..., None]) * factor


def _as_order(order: int) -> int:
    if order < 0:
        raise ValueError(f"the order must not be negative, got {order}")
    return int(order)
