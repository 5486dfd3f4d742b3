"""Special functions of real floats as composites, which need no SciPy and can be traced.

Each branch of a `where` gets an argument that is safe for it, since a NaN in the branch that is not
taken would still reach the gradient.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..core.array import Array

if TYPE_CHECKING:
    from .._backend import MLXBackend

_SQRT_HALF = math.sqrt(0.5)


def expit(xp: MLXBackend, x: Array) -> Array:
    small = xp.exp(xp.where(x < 0, x, -x))
    return xp.where(x < 0, small, 1) / (1 + small)


def log_expit(xp: MLXBackend, x: Array) -> Array:
    return xp.where(x < 0, x, 0) - xp.log1p(xp.exp(xp.where(x < 0, x, -x)))


def logit(xp: MLXBackend, x: Array) -> Array:
    is_central = (x > 0.3) & (x < 0.7)
    return xp.where(
        is_central, 2 * xp.atanh(xp.where(is_central, 2 * x - 1, 0)), xp.log(x / (1 - x))
    )


def xlogy(xp: MLXBackend, x: Array, y: Array) -> Array:
    is_idle = (x == 0) & ((y <= 0) | (y == math.inf))
    return x * xp.log(xp.where(is_idle, 1, y))


def xlog1py(xp: MLXBackend, x: Array, y: Array) -> Array:
    is_idle = (x == 0) & ((y <= -1) | (y == math.inf))
    return x * xp.log1p(xp.where(is_idle, 0, y))


def entr(xp: MLXBackend, x: Array) -> Array:
    return xp.where(x < 0, -math.inf, xp.where(x == 0, 0, -x * xp.log(x)))


def rel_entr(xp: MLXBackend, x: Array, y: Array) -> Array:
    is_outside = ((x <= 0) | (y <= 0)) & ~(xp.isnan(x) | xp.isnan(y))
    boundary = xp.where((x == 0) & (y >= 0), xp.zeros_like(x), math.inf)
    x, y = xp.where(is_outside, 1, x), xp.where(is_outside, 1, y)
    is_near = (x < 2 * y) & (y < 2 * x)
    near = xp.log1p(xp.where(is_near, x - y, 0) / y)
    return xp.where(is_outside, boundary, x * xp.where(is_near, near, xp.log(x) - xp.log(y)))


def _central_erf(xp: MLXBackend, x: Array) -> Array:
    """The Taylor series of erf, for x from -1/2 to 1/2."""
    x = xp.where(xp.abs(x) < 0.5, x, 0)
    square, total = x * x, xp.zeros_like(x)
    for k in reversed(range(13)):
        total = (-1) ** k / (math.factorial(k) * (2 * k + 1)) + square * total
    return x * total * (2 / math.sqrt(math.pi))


def _tail(xp: MLXBackend, x: Array) -> tuple[Array, Array]:
    """`erfc(d) * exp(d * d)` and `d * d`, where `d` is `abs(x)` but at least 1/2.

    The first is `d / pi` times the integral of `exp(-t * t) / (t * t + d * d)`. The trapezoidal
    rule with a step of 1/2 has that to 1e-17, once the residue of the poles is taken off.
    """
    d = xp.where(xp.abs(x) < 0.5, 0.5, xp.abs(x))
    square = d * d
    total = 0.5 / d
    for k in range(1, 14):
        total = total + math.exp(-k * k / 4) / (d + (k * k / 4) / d)
    near = xp.where(d < 2 * math.pi, d, 2 * math.pi)
    residue = 2 * xp.exp(near * (near - 4 * math.pi)) / -xp.expm1(-4 * math.pi * near)
    return total / math.pi - xp.where(d < 2 * math.pi, residue, 0), square


def erfc(xp: MLXBackend, x: Array) -> Array:
    scaled, square = _tail(xp, x)
    tail = scaled * xp.exp(-square)
    return xp.where(xp.abs(x) < 0.5, 1 - _central_erf(xp, x), xp.where(x < 0, 2 - tail, tail))


def erf(xp: MLXBackend, x: Array) -> Array:
    scaled, square = _tail(xp, x)
    outer = 1 - scaled * xp.exp(-square)
    return xp.where(xp.abs(x) < 0.5, _central_erf(xp, x), xp.where(x < 0, -outer, outer))


def ndtr(xp: MLXBackend, x: Array) -> Array:
    return erfc(xp, -_SQRT_HALF * x) / 2


def log_ndtr(xp: MLXBackend, x: Array) -> Array:
    scaled, square = _tail(xp, _SQRT_HALF * x)
    right = xp.log1p(-ndtr(xp, xp.where(x < -1, 0, -x)))
    return xp.where(x < -1, xp.log(scaled / 2) - square, right)
