"""The derivatives of the special functions. They are ops too, so they have derivatives in turn.

Each branch of a `where` gets an argument that is safe for it, as in formulas.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ....array import dtypes
from ....array.array import Array
from ....dispatch.routing import detached
from ...standard.derivatives import Slope, quotient
from . import distribution_slopes
from .differences import by_parameter, widened
from .formulas import polynomial

if TYPE_CHECKING:
    from ...._backend import MLXBackend

_DEGREE, _ROOT_PI = math.pi / 180, math.sqrt(math.pi)


def _flat(*_: Any) -> int:
    return 0


def _normal_density(xp: MLXBackend, x: Array) -> Array:
    return xp.exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))


def _hazard_excess(distance: Array) -> Array:
    """The normal density over its tail, less the distance, by Laplace's fraction. From 5 on."""
    fraction = distance
    for k in range(24 if distance.dtype is dtypes.float64 else 8, 1, -1):
        fraction = distance + k / fraction
    return 1 / fraction


def _log_ndtr(xp: MLXBackend, x: Array, result: Array) -> Array:
    is_far = x < -5  # There the exponent cancels.
    near, distance = xp.where(is_far, 0, x), xp.where(is_far, -x, 5)
    direct = xp.exp(-0.5 * near * near - xp.where(is_far, 0, result)) * (1 / math.sqrt(2 * math.pi))
    return xp.where(is_far, distance + _hazard_excess(distance), direct)


def _erfcx(xp: MLXBackend, x: Array, result: Array) -> Array:
    direct = 2 * x * result - 2 / _ROOT_PI
    if x.dtype.kind == "c":
        return direct
    excess = _hazard_excess(math.sqrt(2) * xp.where(x > 4, x, 4))
    return xp.where(x > 4, -math.sqrt(2) * excess * result, direct)


def _trigamma(xp: MLXBackend, x: Array, result: Array) -> Array:
    """By reflection, ten steps of the recurrence, and then the asymptotic series."""
    y = xp.where(x < 0, 1 - x, x)
    r = 1 / (y + 10)
    series: Any = 0
    for bernoulli in (7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6):
        series = (series + bernoulli) * r * r
    total = r * (1 + 0.5 * r + series)
    for k in range(9, -1, -1):
        total = total + xp.square(1 / (y + k))
    sine = xp.sin(math.pi * xp.where(x < 0, x - xp.round(detached(x).real), 0.5))
    return xp.where(x < 0, xp.square(math.pi / sine) - total, total)


def _across_zero(
    xp: MLXBackend, x: Array, top: Array, series: Sequence[float], reach: float
) -> Array:
    """`top / x`, and its Taylor series near 0, where `top` cancels."""
    is_near = xp.abs(x) < reach
    near = polynomial(xp.where(is_near, x, 0), series)
    return xp.where(is_near, near, top / xp.where(is_near, 1, x))


def _exprel(xp: MLXBackend, x: Array, result: Array) -> Array:
    series = [(k + 1) / math.factorial(k + 2) for k in range(11)]
    return _across_zero(xp, x, xp.exp(x) - result, series, 0.125)


def _sinc(xp: MLXBackend, x: Array, result: Array) -> Array:
    series = [
        (k % 2) * (-(math.pi**2)) ** (k // 2 + 1) / (k + 2) / math.factorial(k) for k in range(14)
    ]
    return _across_zero(xp, x, xp.cos(math.pi * x) - result, series, 0.125)


def _over_x(xp: MLXBackend, x: Array, result: Array) -> Array:
    """For a Bessel function of order 1, which starts as x / 2."""
    return xp.where(x == 0, 0.5, result / xp.where(x == 0, 1, x))


def _by_lambda(xp: MLXBackend, u: Array, lmbda: Array) -> Array:
    """Of a Box-Cox transform of exp(u)."""
    return u * u * _exprel(xp, lmbda * u, xp.special.exprel(lmbda * u))


def _power_transforms(
    suffix: str, shift: int, log: Callable[[MLXBackend, Array], Array]
) -> dict[str, tuple[Slope, ...]]:
    def inverse(xp: MLXBackend, y: Array, lmbda: Array, result: Array) -> Array:
        return (result + shift) / (1 + lmbda * y)

    return {
        f"boxcox{suffix}": (
            lambda xp, x, lmbda, r: (x + shift) ** (lmbda - 1),
            lambda xp, x, lmbda, r: _by_lambda(xp, log(xp, x), lmbda),
        ),
        f"inv_boxcox{suffix}": (
            inverse,
            lambda xp, y, lmbda, r: -inverse(xp, y, lmbda, r) * _by_lambda(xp, log(xp, r), lmbda),
        ),
    }


def _kl_div_by_x(xp: MLXBackend, x: Array, y: Array, result: Array) -> Array:
    is_near = (x < 2 * y) & (y < 2 * x)
    near = xp.log1p(xp.where(is_near, x - y, 0) / xp.where(is_near, y, 1))
    return xp.where(is_near, near, xp.log(x) - xp.log(y))


def _pseudo_huber_by_delta(xp: MLXBackend, delta: Array, r: Array, result: Array) -> Array:
    length = xp.hypot(delta, r)
    excess = r * quotient(xp, r, length + delta)
    return excess * quotient(xp, excess, length)


def _is_pole(xp: MLXBackend, x: Array) -> Array:
    return (x <= 0) & (x == xp.floor(x))


def _rgamma(xp: MLXBackend, x: Array, *_: Array) -> Array:
    """On the left by reflection, which has no poles."""
    special, is_left = xp.special, x.real < 0.5
    y, angle = xp.where(is_left, 1 - x, x), math.pi * x
    wave = xp.cos(angle) - xp.sin(angle) * special.digamma(y) / math.pi
    left = special.gamma(xp.where(is_left, y, 1)) * wave
    return xp.where(is_left, left, -special.rgamma(y) * special.digamma(y))


def _binom(by_n: bool, xp: MLXBackend, n: Array, k: Array, result: Array) -> Array:
    """Where a gamma function below the line has a pole, the result is 0 and its slope is not."""
    special = xp.special
    parts = n + 1, k + 1, n - k + 1
    is_zero = _is_pole(xp, parts[1]) | _is_pole(xp, parts[2])
    top, p, q = (xp.where(is_zero, 1, one) for one in parts)
    rate = special.digamma(top if by_n else p) - special.digamma(q)
    top, p, q = (xp.where(is_zero, one, 1) for one in parts)
    first = special.digamma(top) * special.rgamma(p) if by_n else -_rgamma(xp, p)
    at_zero = special.gamma(top) * (first * special.rgamma(q) + special.rgamma(p) * _rgamma(xp, q))
    slope = xp.where(is_zero, at_zero, result * rate)
    return slope if by_n else -slope


def _poch_by_a(xp: MLXBackend, a: Array, m: Array, result: Array) -> Array:
    special, end = xp.special, a + m
    is_mirrored = _is_pole(xp, a) & _is_pole(xp, end)
    is_zero = _is_pole(xp, a) & ~is_mirrored
    first, last = (xp.where(is_zero, 1, xp.where(is_mirrored, 1 - x, x)) for x in (a, end))
    rate = special.digamma(last) - special.digamma(first)
    a, end = xp.where(is_zero, a, 1), xp.where(is_zero, end, 1)
    at_zero = special.gamma(end) * (special.digamma(end) * special.rgamma(a) + _rgamma(xp, a))
    return xp.where(is_zero, at_zero, result * rate)


def _zeta_by_s(xp: MLXBackend, s: Array, *rest: Array) -> Array:
    operands, special = (s, *rest[:-1]), xp.special
    rate = 1 + xp.abs(xp.log(xp.abs(operands[1]))) if rest[:-1] else 1
    scale = xp.minimum(xp.abs(s - 1), 1 / rate)
    function = special.zeta if rest[:-1] or s.dtype.kind == "c" else special.zetac
    return by_parameter(xp, function, operands, 0, scale)


def _ellipkm1(xp: MLXBackend, p: Array, result: Array) -> Array:
    """By the arithmetic-geometric mean. Each term is a squared gap of the means, over 1 - p."""
    mean, other, term, total = xp.ones_like(p), xp.sqrt(p), xp.ones_like(p), 0.5
    for k in range(12 if p.itemsize == 8 else 9):
        mean, other = (mean + other) / 2, xp.sqrt(mean * other)
        term = (1 - p) * xp.square(term / (4 * mean))
        total = total - 2**k * term
    return -result * total / (2 * p)


def _spence(xp: MLXBackend, x: Array, result: Array) -> Array:
    series = [(-1) ** (k + 1) / (k + 1) for k in range(6)]
    return _across_zero(xp, x - 1, -xp.log(x), series, 0.002)


def _expn(xp: MLXBackend, n: Array, x: Array, result: Array) -> Array:
    lower = xp.special.expn(xp.maximum(xp.trunc(n) - 1, 0), x)
    return -xp.where(n < 1, result * (1 + 1 / xp.where(n < 1, x, 1)), lower)


def _yn(xp: MLXBackend, n: Array, x: Array, result: Array) -> Array:
    return xp.special.yn(xp.trunc(n) - 1, x) - xp.trunc(n) / x * result


def _hyp1f1(index: int, xp: MLXBackend, a: Array, b: Array, x: Array, result: Array) -> Array:
    if index == 2:
        return a / b * xp.special.hyp1f1(a + 1, b + 1, x)
    from_pole = xp.where(b > 0, b, xp.abs(b - xp.round(b)))
    scale = xp.minimum(from_pole, 1) if index else 1 / (1 + xp.sqrt(xp.abs(x / b)))
    return by_parameter(xp, xp.special.hyp1f1, (a, b, x), index, scale)


def _lpmv_by_x(xp: MLXBackend, *arrays: Array) -> Array:
    m, v, x = widened(xp, *arrays[:3])
    lpmv = xp.special.lpmv
    at_end = (m == 0) & (xp.abs(x) == 1)  # Legendre's equation gives the slope there.
    result, gap = lpmv(m, v, x), xp.where(at_end, 1, (x - 1) * (x + 1))
    inner = ((v - m + 1) * lpmv(m, v + 1, x) - (v + 1) * x * result) / gap
    return xp.where(at_end, v * (v + 1) / 2 * x * result, inner)


_UNARY: dict[str, Slope] = {
    "erf": lambda xp, x, r: xp.exp(-x * x) * (2 / _ROOT_PI),
    "erfc": lambda xp, x, r: xp.exp(-x * x) * (-2 / _ROOT_PI),
    "erfcx": _erfcx,
    "erfinv": lambda xp, x, r: xp.exp(r * r) * (_ROOT_PI / 2),
    "ndtr": lambda xp, x, r: _normal_density(xp, x),
    "log_ndtr": _log_ndtr,
    "ndtri": lambda xp, x, r: 1 / _normal_density(xp, r),
    "gamma": lambda xp, x, r: r * xp.special.digamma(x),
    **dict.fromkeys(("gammaln", "loggamma"), lambda xp, x, r: xp.special.digamma(x)),
    "gammasgn": _flat,
    "rgamma": _rgamma,
    "digamma": _trigamma,
    "zetac": _zeta_by_s,
    "j0": lambda xp, x, r: -xp.special.j1(x),
    "j1": lambda xp, x, r: xp.special.j0(x) - _over_x(xp, x, r),
    "y0": lambda xp, x, r: -xp.special.y1(x),
    "y1": lambda xp, x, r: xp.special.y0(x) - r / x,
    "i0": lambda xp, x, r: xp.special.i1(x),
    "i1": lambda xp, x, r: xp.special.i0(x) - _over_x(xp, x, r),
    "i0e": lambda xp, x, r: xp.special.i1e(x) - xp.sign(x) * r,
    "i1e": lambda xp, x, r: xp.special.i0e(x) - xp.abs(r) - _over_x(xp, x, r),
    "k0": lambda xp, x, r: -xp.special.k1(x),
    "k1": lambda xp, x, r: -xp.special.k0(x) - r / x,
    "k0e": lambda xp, x, r: r - xp.special.k1e(x),
    "k1e": lambda xp, x, r: r - xp.special.k0e(x) - r / x,
    "exp1": lambda xp, x, r: -xp.exp(-x) / x,
    "expi": lambda xp, x, r: xp.exp(x) / x,
    "ellipk": lambda xp, m, r: -_ellipkm1(xp, 1 - m, r),
    "ellipkm1": _ellipkm1,
    "spence": _spence,
    "expit": lambda xp, x, r: r * xp.special.expit(-x),
    "log_expit": lambda xp, x, r: xp.special.expit(-x),
    "logit": lambda xp, x, r: 1 / (x * (1 - x)),
    "entr": lambda xp, x, r: -1 - xp.log(x),
    "cbrt": lambda xp, x, r: 1 / (3 * r * r),
    "exp2": lambda xp, x, r: math.log(2) * r,
    "exp10": lambda xp, x, r: math.log(10) * r,
    "exprel": _exprel,
    "cosm1": lambda xp, x, r: -xp.sin(x),
    "sinc": _sinc,
    "sindg": lambda xp, x, r: _DEGREE * xp.special.cosdg(x),
    "cosdg": lambda xp, x, r: -_DEGREE * xp.special.sindg(x),
    "tandg": lambda xp, x, r: _DEGREE * (1 + r * r),
    "cotdg": lambda xp, x, r: -_DEGREE * (1 + r * r),
}
#: For each function, its slope by each operand.
SLOPES: dict[str, tuple[Slope, ...]] = {
    **{name: (slope,) for name, slope in _UNARY.items()},
    **dict(distribution_slopes.rows()),
    **_power_transforms("", 0, lambda xp, x: xp.log(x)),
    **_power_transforms("1p", 1, lambda xp, x: xp.log1p(x)),
    "betaln": (
        lambda xp, a, b, r: xp.special.digamma(a) - xp.special.digamma(a + b),
        lambda xp, a, b, r: xp.special.digamma(b) - xp.special.digamma(a + b),
    ),
    "binom": (partial(_binom, True), partial(_binom, False)),
    "poch": (_poch_by_a, lambda xp, a, m, r: r * xp.special.digamma(a + m)),
    "polygamma": (_flat, lambda xp, n, x, r: xp.special.polygamma(n + 1, x)),
    "zeta": (_zeta_by_s, lambda xp, s, q, r: -s * xp.special.zeta(s + 1, q)),
    "yn": (_flat, _yn),
    "expn": (_flat, _expn),
    "hyp1f1": tuple(partial(_hyp1f1, index) for index in range(3)),
    "lpmv": (
        _flat,
        lambda xp, m, v, x, r: by_parameter(xp, xp.special.lpmv, (m, v, x), 1, xp.ones_like(v)),
        _lpmv_by_x,
    ),
    "xlogy": (lambda xp, x, y, r: xp.log(y), lambda xp, x, y, r: quotient(xp, x, y)),
    "xlog1py": (lambda xp, x, y, r: xp.log1p(y), lambda xp, x, y, r: quotient(xp, x, y + 1)),
    "rel_entr": (
        lambda xp, x, y, r: xp.log(x) - xp.log(y) + 1,
        lambda xp, x, y, r: -quotient(xp, x, y),
    ),
    "kl_div": (_kl_div_by_x, lambda xp, x, y, r: quotient(xp, y - x, y) + ((x == 0) & (y == 0))),
    "huber": (
        lambda xp, delta, r, _: xp.maximum(xp.abs(r) - delta, 0),
        lambda xp, delta, r, _: xp.minimum(xp.maximum(r, -delta), delta),
    ),
    "pseudo_huber": (
        _pseudo_huber_by_delta,
        lambda xp, delta, r, _: delta * quotient(xp, r, xp.hypot(delta, r)),
    ),
    "radian": (lambda *_: _DEGREE, lambda *_: _DEGREE / 60, lambda *_: _DEGREE / 3600),
}
