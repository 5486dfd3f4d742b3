"""The matrix exponential, by scaling, a Padé approximant, and squaring."""

from __future__ import annotations

import math

from ...array.array import Array
from ...dispatch.family import op
from ...dispatch.routing import detached
from ...dispatch.scope import ABSTRACT
from .decompositions import Decompositions

#: By the bytes of a real number: the degree, and the norm up to which it errs by less than a
#: rounding does (Higham, 2005).
_DEGREES = {4: (7, 3.925), 8: (13, 5.371)}
#: Where no value can be read, every matrix takes so many turns of squaring, needed or not.
_TRACED_SQUARINGS = 32


def _log2_of_norm(x: Array) -> Array:
    """By the fourth and fifth powers of the magnitudes, which bound the series' tail.

    For a matrix that is far from normal, its own norm would ask for squarings that cost digits.
    """
    xp, magnitudes = x._backend, x._backend.abs(x)
    sums, logarithms = xp.sum(magnitudes, axis=-2, keepdims=True), []
    for _ in range(5):
        largest = xp.max(sums, axis=-1, keepdims=True)
        logarithms.append(xp.log2(largest))
        sums = (sums / xp.where(largest == 0, 1, largest)) @ magnitudes
    fourth = logarithms[0] + logarithms[1] + logarithms[2] + logarithms[3]
    return xp.maximum(fourth / 4, (fourth + logarithms[4]) / 5)


def _pade(x: Array, degree: int) -> Array:
    xp, identity = x._backend, x._backend.eye(x.shape[-1], dtype=x.dtype)
    weights = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    square = x @ x
    powers = [square, fourth := square @ square, fourth @ square]

    def terms(factors: list[float]) -> Array:
        return factors[0] * powers[0] + factors[1] * powers[1] + factors[2] * powers[2]

    def in_squares(factors: list[float]) -> Array:
        total = terms(factors[1:4]) + factors[0] * identity
        return total + powers[2] @ terms(factors[4:]) if factors[4:] else total

    even, odd = in_squares(weights[::2]), x @ in_squares(weights[1::2])
    return xp.linalg.solve(even - odd, even + odd)


class Exponential(Decompositions):
    @op
    def expm(self, A: Array) -> Array:
        """The exponential of each matrix. Under `compile` and `vmap`, of a norm up to 1e10."""
        xp, x = self._xp, self._matrices(A)
        if not x.size:
            return x._copy()
        degree, reach = _DEGREES[x.real.itemsize]
        excess = xp.ceil(_log2_of_norm(detached(x)) - math.log2(reach))
        squarings = xp.where(xp.isfinite(excess) & (excess > 0), excess, 0)
        is_traced = x._tracers & ABSTRACT
        result = _pade(x * xp.pow(0.5, squarings), degree)
        turns = _TRACED_SQUARINGS if is_traced else int(xp.max(squarings))
        # With its number in each turn, `compile` would build a kernel for each.
        for is_due in xp.unstack(squarings[..., None] > xp.arange(turns), axis=-1):
            # The square of a matrix that is done could overflow, and spoil its gradient.
            factor = xp.where(is_due, result, 0)
            result = xp.where(is_due, factor @ factor, result)
        if not is_traced:
            return result
        error = ValueError("under compile and vmap, the matrix's norm must be below about 1e10")
        return self._require("linalg.expm", result, squarings <= _TRACED_SQUARINGS, error)
