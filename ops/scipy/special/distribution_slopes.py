"""The derivatives of the distribution functions and of their inverses, from each one's density."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ....array.array import Array
from ....dispatch.routing import detached
from ...standard.derivatives import Slope
from .differences import around, slope_of, widened

if TYPE_CHECKING:
    from ...._backend import MLXBackend


class _Distribution(NamedTuple):
    #: The names of its two tails, and of their inverses. A dash stands for one that SciPy lacks.
    names: str
    #: Takes the backend and the operands, as the next two do.
    density: Callable[..., Array]
    #: For each parameter, about how far it must move to shift the distribution by its own width.
    #: None for a whole number, whose derivative is 0.
    scales: tuple[Callable[..., Array] | None, ...]

    def tails(self, xp: MLXBackend, *operands: Array) -> list[Array]:
        lower, upper = (getattr(xp.special, name, None) for name in self.names.split()[:2])
        assert lower
        return [lower(*operands), upper(*operands) if upper else lower(operands[0], -operands[1])]

    def slope(self, index: int, xp: MLXBackend, *operands: Array) -> Any:
        """Of the lower tail. The logarithm of the smaller tail is the smoothest in a parameter."""
        operands = tuple(widened(xp, *operands))
        if index == len(self.scales):
            return self.density(xp, *operands)
        if (scale := self.scales[index]) is None:
            return 0
        lower, upper = self.tails(xp, *operands)
        is_lower = lower < upper
        moved, step = around(xp, operands, index, scale(xp, *operands[:-1]))
        near_lower, near_upper = self.tails(xp, *moved)
        tail, near = xp.where(is_lower, lower, upper), xp.where(is_lower, near_lower, near_upper)
        is_flat = xp.any(near == 0, axis=0) | (tail == 0)
        ratios = xp.where(is_flat, 1, near) / xp.where(is_flat, 1, detached(tail))
        return xp.where(is_lower, tail, -tail) * slope_of(
            xp.log(ratios), xp.where(is_flat, 1, step)
        )

    def of_tail(self, index: int, sign: int, xp: MLXBackend, *arrays: Array) -> Any:
        return sign * self.slope(index, xp, *arrays[:-1])

    def of_inverse(self, index: int, sign: int, xp: MLXBackend, *arrays: Array) -> Any:
        *parameters, level, x = widened(xp, *arrays)
        if index < len(parameters) and self.scales[index] is None:
            return 0
        if x.dtype is not arrays[-1].dtype:  # A steep density would magnify the root's rounding.
            x = getattr(xp.special, self.names.split()[2 if sign > 0 else 3])(*parameters, level)
        rise = sign if index == len(parameters) else -self.slope(index, xp, *parameters, x)
        return rise / self.slope(len(parameters), xp, *parameters, x)


def _gamma_density(xp: MLXBackend, a: Array, x: Array) -> Array:
    return xp.exp(xp.special.xlogy(a - 1, x) - x - xp.special.gammaln(a))


def _beta_density(xp: MLXBackend, a: Any, b: Any, x: Array) -> Array:
    special = xp.special
    return xp.exp(special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b))


def _binomial_density(xp: MLXBackend, k: Array, n: Array, p: Array) -> Array:
    return _beta_density(xp, xp.maximum(xp.floor(k) + 1, 0), xp.trunc(n) - xp.floor(k), p)


def _fisher_density(xp: MLXBackend, above: Array, below: Array, x: Array) -> Array:
    a, b, ratio = above / 2, below / 2, above / below
    logarithm = xp.special.xlogy(a - 1, ratio * x) - (a + b) * xp.log1p(ratio * x)
    return ratio * xp.exp(logarithm - xp.special.betaln(a, b))


def _student_density(xp: MLXBackend, df: Array, t: Array) -> Array:
    logarithm = -(df + 1) / 2 * xp.log1p(t * t / df) - xp.special.betaln(0.5, df / 2)
    return xp.exp(logarithm) / xp.sqrt(df)


def _width(xp: MLXBackend, a: Array, b: Array | None = None) -> Array:
    return a / xp.sqrt(1 + (a if b is None else a / (a + b) * b))


_DISTRIBUTIONS = (
    _Distribution("gammainc gammaincc gammaincinv gammainccinv", _gamma_density, (_width,)),
    _Distribution(
        "chdtr chdtrc - chdtri", lambda xp, v, x: _gamma_density(xp, v / 2, x / 2) / 2, (_width,)
    ),
    _Distribution(
        "gdtr gdtrc - -",
        lambda xp, rate, shape, x: rate * _gamma_density(xp, shape, rate * x),
        (
            lambda xp, rate, shape: rate / xp.sqrt(1 + shape),
            lambda xp, rate, shape: _width(xp, shape),
        ),
    ),
    _Distribution(
        "pdtrc pdtr - pdtri", lambda xp, k, m: _gamma_density(xp, xp.floor(k) + 1, m), (None,)
    ),
    _Distribution(
        "betainc betaincc betaincinv -", _beta_density, (_width, lambda xp, a, b: _width(xp, b, a))
    ),
    _Distribution("bdtrc bdtr - bdtri", _binomial_density, (None, None)),
    _Distribution(
        "nbdtr nbdtrc nbdtri -",
        lambda xp, k, n, p: _beta_density(xp, xp.trunc(n), xp.trunc(k) + 1, p),
        (None, None),
    ),
    _Distribution("fdtr fdtrc fdtri -", _fisher_density, (lambda xp, a, b: a, lambda xp, a, b: b)),
    _Distribution("stdtr - stdtrit -", _student_density, (lambda xp, df: df,)),
)


def rows() -> Iterator[tuple[str, tuple[Slope, ...]]]:
    for one in _DISTRIBUTIONS:
        ways = [(one.of_tail, 1), (one.of_tail, -1), (one.of_inverse, 1), (one.of_inverse, -1)]
        for name, (slope, sign) in zip(one.names.split(), ways, strict=True):
            if name != "-":
                yield name, tuple(partial(slope, i, sign) for i in range(len(one.scales) + 1))
