"""Sums and products that keep their accuracy, for the reductions and the scans alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mlx.core as mx

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DType
from ...array.shapes import MAX_LENGTH, along, replaced
from ...dispatch.routes import CallCondition, Route, StaticCondition, composite
from ...dispatch.scope import DIFFERENTIATED, current_scope
from ...engines.mlx.complex_parts import from_parts
from ...kernels.runtime.arrays import bits_of

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: The most float64 values that go into one running total.
_BLOCK = 16
FIRST_ORDER = CallCondition(
    "its second derivative is wrong at some points",
    lambda *operands, **options: current_scope().order < 2,
    applies=lambda situation: bool(situation.tracers & DIFFERENTIATED),
)


def _sum_in_blocks(
    x: mx.array, *, axis: tuple[int, ...], keepdims: bool, stream: mx.Stream
) -> mx.array:
    """A tree of short sums, since no wider type can hold a long running total of float64."""
    for one in axis:
        while (length := x.shape[one]) > _BLOCK and x.size:
            widths = [(0, -length % _BLOCK if each == one else 0) for each in range(x.ndim)]
            padded = mx.pad(x, widths, stream=stream)
            blocks = mx.reshape(padded, replaced(x.shape, one, -1, _BLOCK), stream=stream)
            x = mx.sum(blocks, one + 1, stream=stream)
        x = mx.sum(x, one, keepdims=True, stream=stream)
    return x if keepdims else mx.squeeze(x, axis, stream=stream)


def accumulating_mlx(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """MLX accumulates in the dtype of its input, and on the CPU in one running total."""

    def run(x: mx.array, *, dtype: DType, stream: mx.Stream, **options: Any) -> mx.array:
        work = dtypes.accumulator(dtype)._mlx
        if function is mx.sum and stream.device.type == mx.cpu and dtype.kind == "c":
            x = x.astype(work, stream=stream)
            parts = (part(x, stream=stream) for part in (mx.real, mx.imag))
            real, imag = (run(p, dtype=dtypes.float32, stream=stream, **options) for p in parts)
            return bits_of(from_parts(real, imag, stream))
        if function is mx.sum and dtype is dtypes.float64 and x.size > _BLOCK:
            return _sum_in_blocks(x.astype(work, stream=stream), **options, stream=stream)
        if function is mx.sum and stream.device.type == mx.cpu and dtype.kind == "f":
            x, work = x.astype(dtype._mlx, stream=stream), mx.float64
        if function is mx.sum and x.dtype == mx.bool_ and x.size <= MAX_LENGTH:
            work = mx.bool_  # MLX counts these in int32, without a wide copy.
        return function(x.astype(work, stream=stream), **options, stream=stream).astype(
            dtype._mlx, stream=stream
        )

    return run


def accumulating_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(x: Any, *, dtype: DType, **options: Any) -> Any:
        total = function(x, dtype=dtypes.accumulator(dtype)._numpy, **options)
        return total.astype(dtype._numpy, copy=False)

    return run


def by_parts(op: str) -> Route:
    """For a sum of complex128 where no kernel runs: that of each part."""

    def run(xp: MLXBackend, x: Array, *, dtype: DType, **options: Any) -> Array:
        z = xp._cast(x, dtype)
        return xp._complex(*[getattr(xp, op)(part, **options) for part in (z.real, z.imag)])

    return composite(
        run, StaticCondition("it is for complex128", lambda s: s.dtypes[-1] is dtypes.complex128)
    )


def product_by_doubling(xp: MLXBackend, x: Array, *, axis: int, dtype: DType) -> Array:
    """A running product that only multiplies, so its derivatives of every order are right."""
    result, reach = x._copy(), 1
    while reach < x.shape[axis]:
        done, rest, earlier = (
            result[along(axis, part)] for part in (slice(reach), slice(reach, None), slice(-reach))
        )
        result, reach = xp.concat([done, rest * earlier], axis=axis), 2 * reach
    return result
