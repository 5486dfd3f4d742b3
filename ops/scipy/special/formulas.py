"""Special functions of real floats as composites, which need no SciPy and can be traced.

Each branch of a `where` gets an argument that is safe for it, since a NaN in the branch that is not
taken would still reach the gradient.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ....array.array import Array
from ....dispatch.routing import detached

if TYPE_CHECKING:
    from ...._backend import MLXBackend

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


def polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """The coefficients start with the constant."""
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total = x * (total + coefficient)
    return total + coefficients[0]


def _central_erf(xp: MLXBackend, x: Array) -> Array:
    """The Taylor series of erf, for x from -1/2 to 1/2."""
    x = xp.where(xp.abs(x) < 0.5, x, 0)
    series = [(-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in range(13)]
    return x * polynomial(x * x, series) * (2 / math.sqrt(math.pi))


def _scaled_erfc(xp: MLXBackend, d: Array) -> Array:
    """`erfc(d) * exp(d * d)`, for `d` from about 1/3 on.

    It is `d / pi` times the integral of `exp(-t * t) / (t * t + d * d)`. The trapezoidal rule with
    a step of 1/2 has that to 1e-17, once the residue of the poles is taken off.
    """
    total = 0.5 / d
    for k in range(1, 14):
        total = total + math.exp(-k * k / 4) / (d + (k * k / 4) / d)
    near = xp.where(d < 2 * math.pi, d, 2 * math.pi)
    residue = 2 * xp.exp(near * (near - 4 * math.pi)) / -xp.expm1(-4 * math.pi * near)
    return total / math.pi - xp.where(d < 2 * math.pi, residue, 0)


def _tail(xp: MLXBackend, x: Array) -> tuple[Array, Array]:
    """`_scaled_erfc(d)` and `d * d`, where `d` is `abs(x)` but at least 1/2."""
    d = xp.where(xp.abs(x) < 0.5, 0.5, xp.abs(x))
    return _scaled_erfc(xp, d), d * d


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


def _inverse_erf(xp: MLXBackend, y: Array, rest: Array) -> Array:
    """erfinv(y), given also `1 - abs(y)`, which keeps the digits that `y` loses as it nears 1.

    Winitzki's approximation has two digits, and each of Newton's steps doubles them.
    """
    is_central, is_tail = rest > 0.6, (rest > 0) & (rest <= 0.6)
    half_root_pi = math.sqrt(math.pi) / 2

    small = xp.where(is_central, y, 0)
    central = half_root_pi * small * (1 + math.pi / 12 * small * small)
    for _ in range(3):
        error = _central_erf(xp, central) - small
        central = central - half_root_pi * error * xp.exp(central * central)

    tail = xp.where(is_tail, rest, 0.5)
    target = xp.log(tail)
    width = -(target + xp.log(2 - tail))
    middle = 2 / (math.pi * 0.147) - width / 2
    outer = xp.sqrt(xp.sqrt(middle * middle + width / 0.147) - middle)
    for _ in range(3):  # On log(erfc), which does not underflow.
        scaled = _scaled_erfc(xp, outer)
        outer = outer + half_root_pi * scaled * (xp.log(scaled) - outer * outer - target)

    outer = xp.where(is_tail, outer, xp.where(rest == 0, math.inf, xp.full_like(y, math.nan)))
    return xp.where(is_central, central, xp.where(y < 0, -outer, outer))


def erfinv(xp: MLXBackend, y: Array) -> Array:
    return _inverse_erf(xp, y, 1 - xp.abs(y))


def ndtri(xp: MLXBackend, p: Array) -> Array:
    return _inverse_erf(xp, 2 * p - 1, 2 * xp.where(p < 0.5, p, 1 - p)) / _SQRT_HALF


#: From here on, the asymptotic series of the gamma functions have all of float64's digits.
_LARGE = 10
#: The Bernoulli numbers B(2), B(4), ...
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_STIRLING = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]


def _zeta_from_two(s: int) -> float:
    """2 ** -s + 3 ** -s + ..., by Euler and Maclaurin's formula."""
    n = 20
    terms = [k**-s for k in range(2, n)] + [n ** (1 - s) / (s - 1), n**-s / 2]
    for k, b in enumerate(_BERNOULLI, 1):
        terms.append(b / (2 * k) * math.comb(s + 2 * k - 2, s - 1) * n ** (1 - s - 2 * k))
    return math.fsum(terms)


#: The Taylor series of gammaln(2 + t) / t, for t from -1/2 to 1/2.
_NEAR_TWO = [1 - np.euler_gamma] + [(-1) ** k * _zeta_from_two(k) / k for k in range(2, 30)]


def _split(xp: MLXBackend, x: Array) -> tuple[Array, Array]:
    """The nearest integer, which has no gradient, and the way from there to `x`."""
    n = xp.round(detached(x))
    return n, x - n


def _by_size(xp: MLXBackend, x: Array) -> tuple[Array, Array, Array]:
    """`x` where it is large, and the split of `x` where it is not."""
    return xp.where(x < _LARGE, _LARGE, x), *_split(xp, xp.where(x < _LARGE, x, 2))


def _rising(xp: MLXBackend, n: Array, t: Array) -> Array:
    """gamma(n + t) / gamma(2 + t), for n from 2 on, and 1 below."""
    product = xp.ones_like(t)
    for k in range(2, _LARGE):
        product = product * xp.where(n > k, t + k, 1)
    return product


def _stirling(x: Array) -> Array:
    """What Stirling's formula for gammaln leaves out."""
    return polynomial(1 / x / x, _STIRLING) / x + math.log(2 * math.pi) / 2


def _reflected(xp: MLXBackend, x: Array) -> tuple[Array, Array, Array]:
    """Where `x` needs the reflection formula, `x` for that formula, and `x` after it."""
    is_left = x < -0.5
    return is_left, xp.where(is_left, x, -0.5), xp.where(is_left, -x, x)


def gammaln(xp: MLXBackend, x: Array) -> Array:
    is_left, left, right = _reflected(xp, x)
    large, n, t = _by_size(xp, right)
    small = t * polynomial(t, _NEAR_TWO) + xp.log(_rising(xp, n, t))
    small = small - xp.log1p(xp.where(n < 2, t, 0)) - xp.log(xp.abs(xp.where(n < 1, t, 1)))
    asymptotic = (large - 0.5) * (xp.log(large) - 1) + (_stirling(large) - 0.5)
    result = xp.where(right < _LARGE, small, asymptotic)
    sine = xp.sin(math.pi * _split(xp, left)[1])
    mirrored = xp.where(sine == 0, math.inf, -xp.log(xp.abs(left * sine) / math.pi) - result)
    return xp.where(xp.isinf(x), x, xp.where(is_left, mirrored, result))


def gamma(xp: MLXBackend, x: Array) -> Array:
    is_left, left, right = _reflected(xp, x)
    large, n, t = _by_size(xp, xp.where(right > 200, 200, right))
    small = xp.exp(t * polynomial(t, _NEAR_TWO)) * _rising(xp, n, t)
    small = small / (xp.where(n < 2, 1 + t, 1) * xp.where(n < 1, right, 1))
    # Two factors, each of which is finite wherever the result is.
    second = xp.where(right < _LARGE, 1, large ** (large / 2 - 0.25))
    first = xp.where(right < _LARGE, small, second * xp.exp(-large) * xp.exp(_stirling(large)))
    first = xp.where(xp.isinf(second), second, first)
    n, t = _split(xp, left)
    sine = xp.where(t == 0, math.nan, xp.sin(math.pi * t) * (1 - 2 * (n % 2)))
    return xp.where(is_left, -math.pi / (left * sine) / first / second, first * second)


def digamma(xp: MLXBackend, x: Array) -> Array:
    is_left, left, right = _reflected(xp, x)
    large, n, t = _by_size(xp, right)
    small = polynomial(t, [k * term for k, term in enumerate(_NEAR_TWO, 1)])
    for k in range(2, _LARGE):
        small = small + xp.where(n > k, 1 / (t + k), 0)
    small = small - xp.where(n < 2, 1 / (1 + t), 0) - xp.where(n < 1, 1 / right, 0)
    inverse = 1 / large
    series = polynomial(inverse * inverse, [b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)])
    result = xp.where(right < _LARGE, small, xp.log(large) - inverse * (0.5 + inverse * series))
    t = _split(xp, left)[1]
    cotangent = xp.where(t == 0, math.nan, xp.cos(math.pi * t) / xp.sin(math.pi * t))
    return xp.where(is_left, result - 1 / left - math.pi * cotangent, result)
