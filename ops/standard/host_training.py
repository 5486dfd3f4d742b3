"""Products, sums and arithmetic for training on a Linux CPU, with NumPy forward and back.

MLX's wheel has only the reference BLAS there, and much of its other code is not vectorised. A trip
between it and NumPy costs a copy and a wait, so what follows a product or a layer stays in NumPy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DType
from ...array.handle import HostArray
from ...array.shapes import Shape, broadcast_axes, reduced
from ...dispatch.routes import CallCondition, Condition, Route, StaticCondition, composite
from ...dispatch.scope import DIFFERENTIATED, current_scope
from ...engines.mlx.host_rules import Ruled, node_of, with_host_rules
from . import host_sums

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_ON_LINUX_CPU = StaticCondition(
    "it is for grad of float32 or float64 on a Linux CPU",
    lambda s: (
        s.traits.has_reference_blas
        and s.tracers == DIFFERENTIATED
        and {one for one in s.dtypes if one.kind in "fc"} in ({dtypes.float32}, {dtypes.float64})
    ),
)


def _is_first_order(*operands: Array, **options: Any) -> bool:
    """These rules have no rules of their own, and `checkpoint` needs its work lazy."""
    scope = current_scope()
    for x in operands:
        if 0 in x._shape:
            return False
    return scope.tracers == DIFFERENTIATED and scope.order == 1 and not scope.in_checkpoint


def _follows_layer(*operands: Array, **options: Any) -> bool:
    follows = False
    for x in operands:
        if x._tracers:
            if not (node := node_of(x)):
                return False
            follows = follows or bool(node.links)
    return follows


_FIRST_ORDER = CallCondition("it is for a first derivative, outside checkpoint", _is_first_order)
_IN_NUMPY = CallCondition(
    "an operand is in MLX",
    lambda *operands: None not in [node_of(x) for x in operands if x._tracers],
)
FOLLOWS_LAYER = CallCondition("it is for the result of a product or a layer", _follows_layer)


def route(function: Callable[..., Ruled], *conditions: Condition, many: bool = False) -> Route:
    """With `many`, for an op that gives a tuple."""

    def run(xp: MLXBackend, *operands: Array, **options: Any) -> Any:
        result = with_host_rules(xp, function, operands, options)
        return (result,) if many else result

    return composite(run, _ON_LINUX_CPU, *conditions, _FIRST_ORDER)


def summed_to(g: HostArray, shape: Shape) -> HostArray:
    """The cotangent of an operand of `shape`, from that of its broadcast."""
    if g.shape == shape:
        return g
    total = host_sums.total(g, axis=broadcast_axes(shape, g.shape), keepdims=True, dtype=g.dtype)
    return np.asarray(total, g.dtype).reshape(shape)


def masked(values: HostArray, mask: HostArray) -> HostArray:
    """`np.where(mask, values, 0)`, whose branches cost ten times as much on a random mask."""
    bits, out = f"u{values.itemsize}", np.empty_like(mask, values.dtype)
    np.multiply(values.view(bits), mask, out=out.view(bits))
    return out


def _matmul(a: HostArray, b: HostArray) -> Ruled:
    if a.ndim > 2 and b.ndim == 2:  # As one product, with no gradient of `b` for each matrix.
        rows, (by_rows, by_b) = _matmul(a.reshape(-1, len(b)), b)
        shape, flat = a.shape, rows.shape
        return rows.reshape(*shape[:-1], -1), [
            lambda g: by_rows(g.reshape(flat)).reshape(shape),
            lambda g: by_b(g.reshape(flat)),
        ]
    return a @ b, [lambda g: _product_like(a, g, b.mT), lambda g: _product_like(b, a.mT, g)]


def _product_like(operand: HostArray, left: HostArray, right: HostArray) -> HostArray:
    """In the order of `operand`, so that the gradient of `w` in `x @ w.T` needs no copy."""
    is_transposed = operand.strides[-2] < operand.strides[-1]
    return summed_to((right.mT @ left.mT).mT if is_transposed else left @ right, operand.shape)


def _sum(x: HostArray, *, axis: Shape, keepdims: bool, dtype: DType) -> Ruled:
    shape, total = x.shape, host_sums.total(x, axis=axis, keepdims=keepdims, dtype=x.dtype)
    kept = reduced(shape, axis, True)
    return np.asarray(total, x.dtype), [lambda g: np.full(shape, g.reshape(kept))]


def _broadcasting(function: Callable[[HostArray, HostArray], Ruled]) -> Callable[..., Ruled]:
    def run(a: HostArray, b: HostArray) -> Ruled:
        result, (by_a, by_b) = function(a, b)
        of_a, of_b = a.shape, b.shape  # The rules of a sum must not keep its operands.
        return result, [lambda g: summed_to(by_a(g), of_a), lambda g: summed_to(by_b(g), of_b)]

    return run


def _divide(a: HostArray, b: HostArray) -> Ruled:
    result = a / b
    return result, [lambda g: g / b, lambda g: -g * (result / b)]


def _maximum(a: HostArray, b: HostArray) -> Ruled:
    """As in PyTorch, operands that tie share the cotangent."""

    def pulled(g: HostArray, own: HostArray, other: HostArray) -> HostArray:
        share = masked(g, np.asarray(~(own < other)))
        return np.multiply(share, 0.5, out=share, where=own == other)

    return np.maximum(a, b), [lambda g: pulled(g, a, b), lambda g: pulled(g, b, a)]


def _by_result(function: np.ufunc, pulled: Callable[..., Any]) -> Callable[[HostArray], Ruled]:
    """`pulled` takes the cotangent and the result."""
    return lambda x: (result := function(x), [lambda g: pulled(g, result)])


_ELEMENTWISE: dict[str, Callable[..., Ruled]] = {
    "add": _broadcasting(lambda a, b: (a + b, [np.asarray, np.asarray])),
    "subtract": _broadcasting(lambda a, b: (a - b, [np.asarray, np.negative])),
    "multiply": _broadcasting(lambda a, b: (a * b, [lambda g: g * b, lambda g: g * a])),
    "divide": _broadcasting(_divide),
    "maximum": _broadcasting(_maximum),
    "negative": lambda x: (-x, [np.negative]),
    "square": lambda x: (x * x, [lambda g: g * (2 * x)]),
    "log": lambda x: (np.log(x), [lambda g: g / x]),
    "sqrt": _by_result(np.sqrt, lambda g, r: g * (0.5 / r)),
    "exp": _by_result(np.exp, lambda g, r: g * r),
    "tanh": _by_result(np.tanh, lambda g, r: (1 - r) * (1 + r) * g),
}

MATMUL = route(_matmul, _IN_NUMPY)
SUM = route(_sum, FOLLOWS_LAYER)
ELEMENTWISE = {name: [route(one, FOLLOWS_LAYER)] for name, one in _ELEMENTWISE.items()}
