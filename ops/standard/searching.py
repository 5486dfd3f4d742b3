"""Searching functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.outputs import Out
from ...array.shapes import Axes, as_axis, broadcast, reduced, require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import (
    REAL,
    CallCondition,
    composite,
    host,
    kernel,
    native,
)
from ...dispatch.routing import Op
from ...dispatch.scope import ABSTRACT
from ...dispatch.ufuncs import planned_by_type
from ...engines.mlx.fusion import fused
from ...kernels.library import argreduce, compaction, search
from ...kernels.runtime.arrays import COMPLEX128, AnyArray, bits_of, moved
from .derivatives import summed_to
from .ufuncs import as_they_are, own_kernel

if TYPE_CHECKING:
    from ..._backend import MLXBackend


def as_int64(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """MLX's indices are uint32, in which `i - 1` can wrap."""

    def run(*arrays: mx.array, stream: mx.Stream, **options: Any) -> mx.array:
        return function(*arrays, **options, stream=stream).astype(mx.int64, stream=stream)

    return run


def _first_extreme(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """Not every back end of MLX lets the first NaN win."""

    def run(x: mx.array, *, axis: int, stream: mx.Stream) -> mx.array:
        position = function(x, axis, stream=stream)
        if mx.issubdtype(x.dtype, mx.floating):
            nan = mx.isnan(x, stream=stream)
            first_nan = mx.argmax(nan, axis, stream=stream)
            position = mx.where(
                mx.any(nan, axis, stream=stream), first_nan, position, stream=stream
            )
        return position

    return as_int64(run)


def _bisect(xp: MLXBackend, ordered: Array, values: Array, *, side: str) -> Array:
    """Counts the elements that come before each value, one bit of the count at a time."""
    count, is_nan = xp.zeros(values.shape, dtype=dtypes.int64), values != values
    for bit in reversed(range(ordered.size.bit_length())):
        trial = xp.minimum(count + (1 << bit), ordered.size)
        last = xp._take_unchecked(ordered, trial - 1, 0)
        if side == "left":
            is_before = (last < values) | (is_nan & (last == last))
        else:
            is_before = (last <= values) | is_nan
        count = xp.where(is_before, trial, count)
    return count


_SORTED_HAS_VALUES = CallCondition(
    "MLX cannot vmap over the sorted array",
    lambda ordered, values, **options: not ordered._tracers & ABSTRACT,
    applies=lambda situation: bool(situation.tracers & ABSTRACT),
)


def _arg_op(name: str) -> Op:
    return Op(
        name,
        kernel(getattr(argreduce, name), takes_packed=True),
        native(_first_extreme(getattr(mx, name)), REAL),
        host(getattr(np, name)),
        constant=True,
    )


def _where_mlx(condition: mx.array, a: AnyArray, b: AnyArray, *, stream: mx.Stream) -> AnyArray:
    if a.dtype is COMPLEX128:
        condition = mx.expand_dims(condition, -1, stream=stream)
    return moved(partial(mx.where, condition), a, bits_of(b), stream=stream)


def _where_as_it_is(family: Family, condition: Any, *values: Any) -> list[Array] | None:
    if not values or type(condition) is not Array or condition.dtype is not dtypes.bool:
        return None
    arrays = as_they_are(family, values, family._common_dtype(values))
    return arrays and [condition, *arrays]


def _where_vjp(xp: MLXBackend, operands: tuple[Array, ...], _: Array, pulled: Array) -> list[Any]:
    condition, a, b = operands
    return [
        None,
        lambda: summed_to(xp.where(condition, pulled, 0), a.shape),
        lambda: summed_to(xp.where(condition, 0, pulled), b.shape),
    ]


class Searching(Family):
    _argmax = _arg_op("argmax")
    _argmin = _arg_op("argmin")

    @op
    def argmax(
        self, x: Array, /, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> Array:
        """The position of the first greatest value, along an axis or flat. NaN wins."""
        return self._position(self._argmax, x, axis, keepdims)

    @op
    def argmin(
        self, x: Array, /, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> Array:
        """The position of the first least value, along an axis or flat. NaN wins."""
        return self._position(self._argmin, x, axis, keepdims)

    def _position(
        self, routed: Callable[..., Array], x: Array, axis: int | None, keepdims: bool
    ) -> Array:
        axes = range(x.ndim) if axis is None else (as_axis(axis, x.ndim),)
        shape = reduced(x.shape, axes, keepdims)
        if any(x.shape[one] == 0 for one in axes):
            raise ValueError(f"shape {x.shape} has no elements to search along axis {axis}")
        if not x.size:
            return self._xp.zeros(shape, dtype=dtypes.int64)
        result = routed(x.ravel(), axis=0) if axis is None else routed(x, axis=axes[0])
        return result.reshape(shape) if keepdims else result

    #: The flat positions at which a mask is true.
    _flatnonzero = Op(
        "nonzero", kernel(compaction.flatnonzero), host(np.flatnonzero), data_dependent=True
    )

    @op
    def nonzero(self, x: Array, /) -> tuple[Array, ...]:
        """The positions of the elements that are not zero, as one array for each axis."""
        if not x.ndim:
            raise ValueError("a 0-d array has no positions; give it an axis first")
        rest = self._flatnonzero(self._cast(x, dtypes.bool))
        positions = []
        for length in reversed(x.shape[1:]):
            positions.append(rest % length)
            rest = rest // length
        return (rest, *reversed(positions))

    @op
    def count_nonzero(self, x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """How many elements are not zero, over these axes or over all."""
        return self._xp.sum(self._cast(x, dtypes.bool), axis=axis, keepdims=keepdims)

    _searchsorted = Op(
        "searchsorted",
        kernel(search.searchsorted, takes_packed=True),
        native(as_int64(mx.searchsorted), REAL, _SORTED_HAS_VALUES, shares_operands=True),
        composite(_bisect, REAL),
        host(np.searchsorted),
        constant=True,
    )

    @op
    def searchsorted(
        self,
        x1: Array,
        x2: Operand,
        /,
        side: Literal["left", "right"] = "left",
        sorter: Array | None = None,
    ) -> Array:
        """Where each value of `x2` would go to keep the sorted `x1` in order."""
        require_choice("side", side, "left", "right")
        if x1.ndim != 1:
            raise ValueError(f"x1 must have one dimension, got shape {x1.shape}")
        if sorter is not None:
            if sorter.shape != x1.shape:
                raise ValueError(f"sorter of shape {sorter.shape} does not match shape {x1.shape}")
            x1 = self._xp.take(x1, sorter)
        if type(x2) is int and x1.dtype.kind in "iu":
            held = self._xp.iinfo(x1.dtype)
            if not held.min <= x2 <= held.max:
                return self._xp.asarray(0 if x2 < 0 else x1.size)
        return self._searchsorted(*self._promoted(x1, x2), side=side)

    _where = Op(
        "where",
        *fused(
            "where",
            *own_kernel("where"),
            # MLX's gradient multiplies by the mask, and so an infinite cotangent spoils both sides.
            native(_where_mlx, takes_packed=True, differentiable=False),
        ),
        host(np.where),
        vjp=_where_vjp,
    )

    @overload
    def where(self, condition: Array, /) -> tuple[Array, ...]: ...
    @overload
    def where(self, condition: Array, x1: Operand, x2: Operand, /) -> Array: ...
    @partial(planned_by_type, routed=_where, direct=_where_as_it_is)
    @op
    def where(
        self, condition: Array, x1: Operand | None = None, x2: Operand | None = None, /
    ) -> Array | tuple[Array, ...]:
        """`x1` where the condition is true, and `x2` elsewhere. With neither, as `nonzero`."""
        if x1 is None and x2 is None:
            return self._xp.nonzero(condition)
        if x1 is None or x2 is None:
            raise ValueError("give both x1 and x2, or neither")
        a, b = self._promoted(x1, x2)
        self._device._require_room(
            math.prod(broadcast(condition.shape, a.shape, b.shape)) * a.itemsize
        )
        return self._where(self._cast(condition, dtypes.bool), a, b)
