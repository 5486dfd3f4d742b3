"""Cases for each special function. The controls are its defining sum or integral, in NumPy."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...proof.case import Case
from ...proof.samples import from_host
from ...runtime.arrays import Strided
from .. import special

#: NumPy types most arithmetic on arrays as `Any`.
Values: TypeAlias = NDArray[Any] | Any
Control: TypeAlias = Callable[..., Values]

_SIZE = 70
#: They allow for the controls' own rounding. The tests against mpmath hold the stated errors.
_TOLERANCES = {"float32": (256, 1e-6), "float64": (1 << 14, 1e-12)}
_gammaln = np.vectorize(math.lgamma, otypes=[float])
_gamma = np.vectorize(math.gamma, otypes=[float])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)
_TERMS = np.arange(4000.0)[:, None]


def _integral(integrand: Control, end: Any) -> Values:
    """From 0, by Gauss's rule on 32 panels."""
    points = ((np.arange(32)[:, None] + (_NODES + 1) / 2) / 32).reshape(-1, 1)
    return np.tile(_WEIGHTS, 32) @ integrand(points * end) * end / 64


def _bessel_j(n: int, x: Values) -> Values:
    return _integral(lambda t: np.cos(n * t - x * np.sin(t)), np.pi) / np.pi


def _bessel_y(n: Any, x: Values) -> Values:
    wave = _integral(lambda t: np.sin(x * np.sin(t) - n * t), np.pi)
    rest = _integral(lambda t: (np.exp(2 * n * t) + (-1) ** n) * np.exp(-n * t - x * np.sinh(t)), 7)
    return (wave - rest) / np.pi


def _scaled_i(n: int, x: Values) -> Values:
    return _integral(lambda t: np.exp(x * (np.cos(t) - 1)) * np.cos(n * t), np.pi) / np.pi


def _scaled_k(n: int, x: Values) -> Values:
    return _integral(lambda t: np.exp(x * (1 - np.cosh(t))) * np.cosh(n * t), 7)


def _expn(n: Any, x: Values) -> Values:
    return _integral(lambda u: np.exp((1 - n) * u - x * np.exp(u)), 7)


def _ellipk(m: Values) -> Values:
    return _integral(lambda t: (1 - m * np.sin(t) ** 2) ** -0.5, np.pi / 2)


def _hurwitz(s: Values, q: Any) -> Values:
    w = q + len(_TERMS)
    total = np.sum((q + _TERMS) ** -s, axis=0)
    return total + w**-s * (w / (s - 1) + 0.5 + s / (12 * w))


def _gammainc(a: Values, x: Values) -> Values:
    terms = np.cumprod(x / (a + 1 + _TERMS[:200]), axis=0)
    return np.exp(a * np.log(x) - x - _gammaln(a + 1)) * (1 + terms.sum(axis=0))


def _betainc(a: Any, b: Any, x: Values) -> Values:
    is_high = x > 0.5
    a, b, x = np.where(is_high, b, a), np.where(is_high, a, b), np.minimum(x, 1 - x)
    terms = np.cumprod(x * (a + b + _TERMS[:300]) / (a + 1 + _TERMS[:300]), axis=0)
    tail = x**a * (1 - x) ** b / (a * np.exp(_betaln(a, b))) * (1 + terms.sum(axis=0))
    return np.where(is_high, 1 - tail, tail)


def _betaln(a: Values, b: Values) -> Values:
    return _gammaln(a) + _gammaln(b) - _gammaln(a + b)


def _inverse(control: Control, end: float) -> Control:
    """By bisection from 0."""

    def inverse(*operands: Values) -> Values:
        *parameters, level = operands
        x = np.full_like(level, end / 2)
        way = np.sign(control(*parameters, x) - control(*parameters, x * 1e-6))
        for k in range(2, 58):
            x = x + way * np.sign(level - control(*parameters, x)) * end / 2**k
        return x

    return inverse


_WIDE, _POSITIVE, _UNIT, _SHAPE = (-9.0, 9.0), (0.2, 20.0), (0.02, 0.98), (0.3, 16.0)
#: Each has its control, and then the range of each operand. A range of integers gives integers.
_CONTROLS: dict[str, tuple[Any, ...]] = {
    "cbrt": (np.cbrt, _WIDE),
    "exp2": (np.exp2, _WIDE),
    "exp10": (lambda x: 10**x, _WIDE),
    "exprel": (lambda x: np.expm1(x) / x, _WIDE),
    "cosm1": (lambda x: np.cos(x) - 1, _WIDE),
    "sinc": (np.sinc, _WIDE),
    "erfcx": (np.vectorize(lambda x: math.erfc(x) * math.exp(x * x)), _WIDE),
    "sindg": (lambda x: np.sin(np.radians(x)), (-400.0, 400.0)),
    "cosdg": (lambda x: np.cos(np.radians(x)), (-400.0, 400.0)),
    "tandg": (lambda x: np.tan(np.radians(x)), (95.0, 265.0)),
    "cotdg": (lambda x: 1 / np.tan(np.radians(x)), (5.0, 175.0)),
    "radian": (lambda d, m, s: np.radians(d + m / 60 + s / 3600), _WIDE, _WIDE, _WIDE),
    "boxcox": (lambda x, p: np.expm1(p * np.log(x)) / p, _POSITIVE, _WIDE),
    "boxcox1p": (lambda x, p: np.expm1(p * np.log1p(x)) / p, _POSITIVE, _WIDE),
    "inv_boxcox": (lambda y, p: (1 + p * y) ** (1 / p), _POSITIVE, _SHAPE),
    "inv_boxcox1p": (lambda y, p: (1 + p * y) ** (1 / p) - 1, _POSITIVE, _SHAPE),
    "huber": (lambda d, r: (r * r - np.maximum(abs(r) - d, 0) ** 2) / 2, _SHAPE, _WIDE),
    "pseudo_huber": (lambda d, r: d * (np.hypot(d, r) - d), _SHAPE, _WIDE),
    "kl_div": (lambda x, y: x * np.log(x / y) - x + y, _POSITIVE, _POSITIVE),
    "yn": (_bessel_y, (0, 6), (2.0, 20.0)),
    "exp1": (partial(_expn, 1), _POSITIVE),
    "expi": (
        lambda x: np.euler_gamma + np.log(x) + _integral(lambda t: np.expm1(t) / t, x),
        (0.1, 50.0),
    ),
    "expn": (_expn, (0, 25), (0.2, 5.0)),
    "ellipk": (_ellipk, (-9.0, 0.98)),
    "ellipkm1": (lambda p: _ellipk(1 - p), (0.02, 9.0)),
    "spence": (lambda x: _integral(lambda t: -np.log1p(t) / t, x - 1), (0.1, 9.0)),
    "gammasgn": (lambda x: np.sign(_gamma(x)), _WIDE),
    "loggamma": (_gammaln, _POSITIVE),
    "rgamma": (lambda x: 1 / _gamma(x), _WIDE),
    "zeta": (lambda s: _hurwitz(s, 1), (1.5, 20.0)),
    "zetac": (lambda s: _hurwitz(s, 2), (1.5, 20.0)),
    "hurwitz_zeta": (_hurwitz, (1.5, 12.0), _POSITIVE),
    "polygamma": (lambda n, x: -((-1) ** n) * _gamma(n + 1) * _hurwitz(n + 1, x), (1, 9), _SHAPE),
    "betaln": (_betaln, (-9.0, 20.0), _POSITIVE),
    "binom": (lambda n, k: _gamma(n + 1) / _gamma(k + 1) / _gamma(n - k + 1), _WIDE, (0, 40)),
    "poch": (lambda a, m: _gamma(a + m) / _gamma(a), (10.0, 30.0), _WIDE),
}
for _n in (0, 1):
    _CONTROLS |= {
        f"j{_n}": (partial(_bessel_j, _n), (-20.0, 20.0)),
        f"y{_n}": (partial(_bessel_y, _n), _POSITIVE),
        f"i{_n}e": (partial(_scaled_i, _n), _POSITIVE),
        f"k{_n}e": (partial(_scaled_k, _n), _POSITIVE),
        f"i{_n}": (lambda x, n=_n: _scaled_i(n, x) * np.exp(x), _POSITIVE),
        f"k{_n}": (lambda x, n=_n: _scaled_k(n, x) * np.exp(-x), _POSITIVE),
    }


def _add_tails(names: str, lower: Control, end: float, *ranges: tuple[float, float]) -> None:
    """`names` are of the two tails and their inverses, and `end` is above each quantile."""
    tails = [lower, lambda *operands: 1 - lower(*operands)]
    rows = [(one, *ranges) for one in tails]
    rows += [(_inverse(one, end), *ranges[:-1], (0.55, 0.95)) for one in tails]
    _CONTROLS.update(
        {name: row for name, row in zip(names.split(), rows, strict=True) if name != "-"}
    )


_COUNT, _FREEDOM = (0, 12), (2.0, 20.0)
_add_tails("gammainc gammaincc gammaincinv gammainccinv", _gammainc, 40, _SHAPE, _POSITIVE)
_add_tails("chdtr chdtrc - chdtri", lambda v, x: _gammainc(v / 2, x / 2), 60, _FREEDOM, _POSITIVE)
_add_tails("gdtr gdtrc - -", lambda r, a, x: _gammainc(a, r * x), 0, _UNIT, _SHAPE, _POSITIVE)
_add_tails("pdtrc pdtr - pdtri", lambda k, m: _gammainc(k + 1, m), 40, _COUNT, _POSITIVE)
_add_tails("betainc betaincc betaincinv -", _betainc, 1, _SHAPE, _SHAPE, _UNIT)
_add_tails(
    "bdtrc bdtr - bdtri", lambda k, n, p: _betainc(k + 1, n - k, p), 1, _COUNT, (13, 30), _UNIT
)
_add_tails(
    "nbdtr nbdtrc nbdtri -", lambda k, n, p: _betainc(n, k + 1, p), 1, _COUNT, (1, 12), _UNIT
)
_add_tails(
    "fdtr fdtrc fdtri -",
    lambda m, n, x: _betainc(m / 2, n / 2, m * x / (m * x + n)),
    *(30, _FREEDOM, _FREEDOM, (0.1, 5.0)),
)
_add_tails(
    "stdtr - stdtrit -",
    lambda n, t: 0.5 + np.sign(t) * _betainc(0.5, n / 2, t * t / (t * t + n)) / 2,
    *(8, _FREEDOM, _WIDE),
)


def _drawn(rng: np.random.Generator, low: float, high: float) -> Values:
    x = rng.uniform(low, high, _SIZE).astype(np.float32).astype(float)
    return np.floor(x) if isinstance(low, int) else x


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for name in sorted(special.NAMES):
        control, *ranges = _CONTROLS[name]
        operands = [_drawn(rng, *one) for one in ranges]
        expected = control(*operands)
        for dtype, (ulps, atol) in _TOLERANCES.items():
            views = [Strided.whole(from_host(x, getattr(mx, dtype))) for x in operands]
            candidate = partial(special.compute, name=name, shape=(_SIZE,), operands=views)
            yield Case(f"{name} {dtype}", candidate, expected, ulps=ulps, atol=atol)
