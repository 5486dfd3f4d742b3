"""The derivatives of the elementwise functions, for the routes that MLX cannot differentiate.

They are made of our own ops, and so can be differentiated in turn. As in MLX, a complex derivative
enters a cotangent conjugated.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ...array import dtypes
from ...array.array import Array
from ...array.shapes import Shape, broadcast_axes
from ...dispatch.routing import OPS, detached
from ...dispatch.scope import DIFFERENTIATED
from .kinks import undetermined

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: Takes the backend, the operands and the result. It gives an array or a number to multiply the
#: cotangent by, or booleans that say where the cotangent passes.
Slope: TypeAlias = Callable[..., Any]


def summed_to(x: Array, shape: Shape) -> Array:
    """The cotangent of an operand of `shape`, from that of its broadcast."""
    if x.shape == shape:
        return x
    return x._backend.sum(x, axis=broadcast_axes(shape, x.shape)).reshape(shape)


def _root(xp: MLXBackend, a: Array, b: Array, result: Array, by_result: str) -> Any:
    """sqrt(a * b), which is also the function `by_result` of the result."""
    root = xp.sqrt(a) * xp.sqrt(b)
    if root.dtype.kind != "c":
        return root
    # Only the result knows the side of a branch cut, but it misses the zero at the cut's end.
    estimate = getattr(xp, by_result)(detached(result))
    return xp.where((root * xp.conj(xp.sign(estimate))).real < 0, -root, root)


def _asinh_slope(xp: MLXBackend, x: Array, result: Array) -> Any:
    if x.dtype.kind != "c":
        return 1 / xp.hypot(x, 1)
    return 1 / _root(xp, 1 + 1j * x, 1 - 1j * x, result, "cosh")


def _unless_both_zero(xp: MLXBackend, x: Array, y: Array) -> Array:
    """`y`, but 1 where both are 0. The functions that ask for it are flat there."""
    return xp.where((x == 0) & (y == 0), 1, y)


def quotient(xp: MLXBackend, x: Array, y: Array) -> Array:
    """`x / y`. Where both are 0 it is 0, and has no derivative by `x`."""
    ratio = x / _unless_both_zero(xp, x, y)
    if not x._tracers & DIFFERENTIATED:
        return ratio
    return ratio + undetermined(xp.broadcast_to(x, ratio.shape), (x == 0) & (y == 0))


def _angle_slope(xp: MLXBackend, side: Array, other: Array) -> Array:
    radius = xp.hypot(side, other)
    return side / radius / radius  # Its square would overflow early.


def _turn(xp: MLXBackend, z: Array, unit: Array, step: Array) -> Array:
    """How `unit`, the sign of z, moves with a step in z. This map is its own transpose."""
    across = unit * 1j
    return across * quotient(xp, (step * xp.conj(across)).real, xp.abs(z))


_UNARY: dict[str, Slope] = {
    **dict.fromkeys(("sign", "floor", "ceil", "trunc", "round"), lambda xp, x, r: 0),
    "abs": lambda xp, x, r: xp.conj(xp.sign(x)) if x.dtype.kind == "c" else xp.sign(x),
    "negative": lambda xp, x, r: -1,
    "positive": lambda xp, x, r: 1,
    "conj": lambda xp, x, r: 1,
    "square": lambda xp, x, r: 2 * x,
    "reciprocal": lambda xp, x, r: -r * r,
    "sqrt": lambda xp, x, r: 0.5 / r,
    "exp": lambda xp, x, r: r,
    "expm1": lambda xp, x, r: xp.exp(x),
    "log": lambda xp, x, r: 1 / x,
    "log1p": lambda xp, x, r: 1 / (x + 1),
    "log2": lambda xp, x, r: (1 / math.log(2)) / x,
    "log10": lambda xp, x, r: (1 / math.log(10)) / x,
    "sin": lambda xp, x, r: xp.cos(x),
    "cos": lambda xp, x, r: -xp.sin(x),
    "tan": lambda xp, x, r: 1 + r * r,
    "sinh": lambda xp, x, r: xp.cosh(x),
    "cosh": lambda xp, x, r: xp.sinh(x),
    "tanh": lambda xp, x, r: (1 - r) * (1 + r),
    "asin": lambda xp, x, r: 1 / _root(xp, 1 - x, 1 + x, r, "cos"),
    "acos": lambda xp, x, r: -1 / _root(xp, 1 - x, 1 + x, r, "sin"),
    "atan": lambda xp, x, r: 1 / (1 + x * x),
    "asinh": _asinh_slope,
    "acosh": lambda xp, x, r: 1 / _root(xp, x - 1, x + 1, r, "sinh"),
    "atanh": lambda xp, x, r: 1 / ((1 - x) * (1 + x)),
}

_BINARY: dict[str, tuple[Slope, Slope]] = {
    "add": (lambda *_: 1, lambda *_: 1),
    "subtract": (lambda *_: 1, lambda *_: -1),
    "multiply": (lambda xp, x, y, r: y, lambda xp, x, y, r: x),
    "divide": (lambda xp, x, y, r: 1 / y, lambda xp, x, y, r: -r / y),
    "maximum": (lambda xp, x, y, r: ~(x < y), lambda xp, x, y, r: ~(y < x)),
    "minimum": (lambda xp, x, y, r: ~(x > y), lambda xp, x, y, r: ~(y > x)),
    "copysign": (lambda xp, x, y, r: xp.sign(x) * xp.copysign(1.0, y), lambda *_: 0),
    "nextafter": (lambda *_: 1, lambda *_: 0),
    "floor_divide": (lambda *_: 0, lambda *_: 0),
    "remainder": (lambda *_: 1, lambda xp, x, y, r: -(x // y)),
    "hypot": (lambda xp, x, y, r: quotient(xp, x, r), lambda xp, x, y, r: quotient(xp, y, r)),
    "pow": (
        lambda xp, x, y, r: y * x ** (_unless_both_zero(xp, x, y) - 1),
        lambda xp, x, y, r: r * xp.log(xp.where(x == 0, 1, x)),
    ),
    "atan2": (
        lambda xp, x, y, r: _angle_slope(xp, y, x),
        lambda xp, x, y, r: -_angle_slope(xp, x, y),
    ),
    "logaddexp": (
        lambda xp, x, y, r: xp.special.expit(x - y),
        lambda xp, x, y, r: xp.special.expit(y - x),
    ),
}


def rule(name: str, slopes: Sequence[Slope] = ()) -> Callable[..., Any] | None:
    """The vjp of an op, if it has one. An op that is not listed here gives its slopes."""
    slopes = slopes or _BINARY.get(name) or ([_UNARY[name]] if name in _UNARY else [])
    return partial(_vjp, name, slopes) if slopes else None


def _vjp(
    name: str,
    slopes: Sequence[Slope],
    xp: MLXBackend,
    operands: tuple[Array, ...],
    result: Array,
    cotangent: Array,
) -> list[Any]:
    if name in ("conj", "sign") and result.dtype.kind == "c":  # Neither is holomorphic.
        return [xp.conj(cotangent) if name == "conj" else _turn(xp, operands[0], result, cotangent)]
    if result.dtype in dtypes.HALVES:  # Rules such as exp(r * r) would magnify their rounding.
        operands = tuple(xp.astype(x, dtypes.float32) for x in operands)
        result, cotangent = OPS[name].run(xp, *operands), xp.astype(cotangent, dtypes.float32)
    if name in ("maximum", "minimum"):  # As in PyTorch, operands that tie share the cotangent.
        cotangent = xp.where(operands[0] == operands[1], 0.5 * cotangent, cotangent)

    def pulled(slope: Slope, x: Array) -> Array:
        factor = slope(xp, *operands, result)
        if not isinstance(factor, Array) and factor in (1, -1, 0):
            whole = cotangent if factor == 1 else -cotangent if factor else xp.zeros_like(x)
        elif not isinstance(factor, Array):
            whole = cotangent * factor
        elif factor.dtype is dtypes.bool:
            whole = xp.where(factor, cotangent, 0)
        else:
            whole = cotangent * (xp.conj(factor) if factor.dtype.kind == "c" else factor)
        return summed_to(whole, x.shape)

    return [partial(pulled, *pair) for pair in zip(slopes, operands, strict=False)]
