"""Statistical functions, and the utility functions, which are reductions too."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ..core import dtypes, views
from ..core.array import Array, Operand
from ..core.dtypes import DType, DTypeLike
from ..core.family import Family, op
from ..core.fusion import fused_reduction, is_plain
from ..core.promotion import floating, summed
from ..core.routes import (
    REAL,
    Guard,
    Route,
    composite,
    host,
    kernel,
    kinds,
    native,
    slow_on_cpu,
)
from ..core.routing import Op
from ..core.shapes import MAX_LENGTH, Axes, along, as_axes, as_axis, replaced
from ..kernels import scan

if TYPE_CHECKING:
    from .._backend import MLXBackend

_SLOW = slow_on_cpu(4096)
#: The most float64 values that go into one running total.
_BLOCK = 16
_SHORT_IN_FLOAT64 = Guard(
    "NumPy is faster than a sum in blocks",
    lambda x, **options: x.size <= _BLOCK,
    applies=lambda situation: situation.dtypes[-1] is dtypes.float64 and not situation.tracers,
    advisory=True,
)

_NOT_ONE_PLAIN_TOTAL = Guard(
    "MLX is as fast over all of a stored array",
    lambda x, axis, keepdims, dtype=None: (
        not (
            is_plain(x) and len(axis) == x.ndim and x.dtype is (dtype or x.dtype) is dtypes.float32
        )
    ),
    advisory=True,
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


def _accumulating_mlx(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """MLX accumulates in the dtype of its input, and on the CPU in one running total."""

    def run(x: mx.array, *, dtype: DType, stream: mx.Stream, **options: Any) -> mx.array:
        work = dtypes.accumulator(dtype)._mlx
        if function is mx.sum and stream.device.type == mx.cpu and dtype.kind == "c":
            x = x.astype(work, stream=stream)
            parts = (part(x, stream=stream) for part in (mx.real, mx.imag))
            real, imag = (run(p, dtype=dtypes.float32, stream=stream, **options) for p in parts)
            return views.from_parts(real, imag, stream)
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


def _accumulating_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(x: Any, *, dtype: DType, **options: Any) -> Any:
        total = function(x, dtype=dtypes.accumulator(dtype)._numpy, **options)
        return total.astype(dtype._numpy, copy=False)

    return run


def _product_by_doubling(xp: MLXBackend, x: Array, *, axis: int, dtype: DType) -> Array:
    """MLX's gradient of a complex running product lacks a conjugation."""
    result, reach = x._copy(), 1
    while reach < x.shape[axis]:
        done, rest, earlier = (
            result[along(axis, part)] for part in (slice(reach), slice(reach, None), slice(-reach))
        )
        result, reach = xp.concat([done, rest * earlier], axis=axis), 2 * reach
    return result


def _deviations_in_two_passes(
    xp: MLXBackend, x: Array, *, axis: tuple[int, ...], keepdims: bool
) -> Array:
    deviations = x - xp.mean(x, axis=axis, keepdims=True)
    return xp.sum(xp._squared_magnitude(deviations), axis=axis, keepdims=keepdims)


def _deviations_numpy(x: Any, *, axis: tuple[int, ...], keepdims: bool) -> Any:
    deviations = np.asarray(x - np.mean(x, axis, keepdims=True)) if x.size else x.copy()
    if x.dtype.kind == "c":
        return np.sum(deviations.real**2 + deviations.imag**2, axis, keepdims=keepdims)
    return np.sum(np.square(deviations, out=deviations), axis, keepdims=keepdims)


def _scan(name: str, own: Callable[..., mx.array], numpy: Any, *routes: Route) -> Op:
    return Op(
        name,
        kernel(lambda target, x, axis, dtype: own(target, x, axis), kinds("iufc")),
        *routes,
        host(_accumulating_numpy(numpy)),
    )


class Statistical(Family):
    _sum = Op(
        "sum",
        fused_reduction("Sum", _NOT_ONE_PLAIN_TOTAL),
        native(_accumulating_mlx(mx.sum), _SLOW, _SHORT_IN_FLOAT64),
        host(_accumulating_numpy(np.sum)),
    )
    _prod = Op(
        "prod", native(_accumulating_mlx(mx.prod), _SLOW), host(_accumulating_numpy(np.prod))
    )

    @op
    def sum(
        self,
        x: Array,
        /,
        *,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The sum over these axes, or over all. Small integers are summed in 64 bits."""
        return self._accumulate(self._sum, x, axis, dtype, keepdims)

    @op
    def prod(
        self,
        x: Array,
        /,
        *,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The product over these axes, or over all. Small integers are multiplied in 64 bits."""
        return self._accumulate(self._prod, x, axis, dtype, keepdims)

    def _accumulate(
        self,
        routed: Callable[..., Array],
        x: Array,
        axis: Axes,
        dtype: DTypeLike | None,
        keepdims: bool,
    ) -> Array:
        result = self._dtype(dtype, summed(x.dtype))
        if not self._xp.can_cast(x, result):
            x = self._cast(x, result)
        return routed(x, axis=as_axes(axis, x.ndim), dtype=result, keepdims=bool(keepdims))

    _max = Op(
        "max",
        fused_reduction("Max", _NOT_ONE_PLAIN_TOTAL),
        native(mx.max, REAL, _SLOW),
        host(np.max),
    )
    _min = Op(
        "min",
        fused_reduction("Min", _NOT_ONE_PLAIN_TOTAL),
        native(mx.min, REAL, _SLOW),
        host(np.min),
    )

    @op
    def max(self, x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
        """The greatest value over these axes, or over all. NaN wins."""
        return self._extreme(self._max, x, axis, keepdims)

    @op
    def min(self, x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
        """The least value over these axes, or over all. NaN wins."""
        return self._extreme(self._min, x, axis, keepdims)

    def _extreme(self, routed: Callable[..., Array], x: Array, axis: Axes, keepdims: bool) -> Array:
        axes = as_axes(axis, x.ndim)
        if not _count(x, axes):
            raise ValueError(f"shape {x.shape} has no elements to reduce along axes {axes}")
        if not x.size:
            return self._xp.sum(x, axis=axes, dtype=x.dtype, keepdims=keepdims)
        return routed(x, axis=axes, keepdims=bool(keepdims))

    @op
    def mean(self, x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
        """The arithmetic mean over these axes, or over all."""
        axes, dtype = as_axes(axis, x.ndim), self._device._fit(floating(x.dtype))
        total = self._xp.sum(x, axis=axes, dtype=dtypes.accumulator(dtype), keepdims=keepdims)
        count = float(_count(x, axes))
        if dtype.kind == "c":  # A NaN in one part must stay out of the other.
            return self._xp._complex(total.real / count, total.imag / count)
        return self._cast(total / count, dtype)

    #: The sum of the squared deviations from the mean.
    _squared_deviations = Op(
        "squared_deviations",
        fused_reduction("Spread"),
        composite(_deviations_in_two_passes, _SLOW),
        host(_deviations_numpy),
    )

    @op
    def var(
        self,
        x: Array,
        /,
        *,
        axis: Axes = None,
        correction: int | float = 0.0,
        keepdims: bool = False,
    ) -> Array:
        """The variance: the sum of squared deviations, divided by N - `correction`."""
        axes, dtype = as_axes(axis, x.ndim), self._device._fit(floating(x.dtype))
        x = self._cast(x, dtypes.accumulator(dtype))
        total = self._squared_deviations(x, axis=axes, keepdims=bool(keepdims))
        freedom = _count(x, axes) - float(correction)
        return self._cast(total / (freedom if freedom > 0 else math.nan), dtypes.real_part(dtype))

    @op
    def std(
        self,
        x: Array,
        /,
        *,
        axis: Axes = None,
        correction: int | float = 0.0,
        keepdims: bool = False,
    ) -> Array:
        """The standard deviation: the square root of `var`."""
        wide = self._cast(x, dtypes.accumulator(x.dtype))
        root = self._xp.sqrt(
            self._xp.var(wide, axis=axis, correction=correction, keepdims=keepdims)
        )
        return root if wide is x else self._cast(root, x.dtype)

    def _squared_magnitude(self, x: Array) -> Array:
        square = self._xp.square
        return square(x.real) + square(x.imag) if x.dtype.kind == "c" else square(x)

    _cumulative_sum = _scan(
        "cumulative_sum",
        scan.cumulative_sum,
        np.cumsum,
        native(_accumulating_mlx(mx.cumsum), kinds("iufc")),
    )
    _cumulative_prod = _scan(
        "cumulative_prod",
        scan.cumulative_prod,
        np.cumprod,
        native(_accumulating_mlx(mx.cumprod), kinds("iuf")),
        composite(_product_by_doubling, kinds("c", "it is for complex numbers"), slow_on_cpu()),
    )

    @op
    def cumulative_sum(
        self,
        x: Array,
        /,
        *,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        include_initial: bool = False,
    ) -> Array:
        """The running sum along an axis, after a leading 0 if `include_initial`."""
        return self._running(self._cumulative_sum, x, axis, dtype, 0 if include_initial else None)

    @op
    def cumulative_prod(
        self,
        x: Array,
        /,
        *,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        include_initial: bool = False,
    ) -> Array:
        """The running product along an axis, after a leading 1 if `include_initial`."""
        return self._running(self._cumulative_prod, x, axis, dtype, 1 if include_initial else None)

    def _running(
        self,
        routed: Callable[..., Array],
        x: Array,
        axis: int | None,
        dtype: DTypeLike | None,
        initial: int | None,
    ) -> Array:
        if axis is None and x.ndim > 1:
            raise ValueError(f"an array of shape {x.shape} needs an axis")
        x = self._cast(x if x.ndim else x.ravel(), self._dtype(dtype, summed(x.dtype)))
        axis = as_axis(0 if axis is None else axis, x.ndim)
        result = routed(x, axis=axis, dtype=x.dtype)
        if initial is None:
            return result
        first = self._xp.full(replaced(x.shape, axis, 1), initial, dtype=x.dtype)
        return self._xp.concat([first, result], axis=axis)

    _all = Op("all", fused_reduction("Min"), native(mx.all, _SLOW), host(np.all))
    _any = Op("any", fused_reduction("Max"), native(mx.any, _SLOW), host(np.any))

    @op
    def all(self, x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
        """Whether every element is true, over these axes or over all."""
        truth = self._cast(x, dtypes.bool)
        return self._all(truth, axis=as_axes(axis, x.ndim), keepdims=bool(keepdims))

    @op
    def any(self, x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
        """Whether some element is true, over these axes or over all."""
        truth = self._cast(x, dtypes.bool)
        return self._any(truth, axis=as_axes(axis, x.ndim), keepdims=bool(keepdims))

    @op
    def diff(
        self,
        x: Array,
        /,
        n: int = 1,
        *,
        axis: int = -1,
        prepend: Operand | None = None,
        append: Operand | None = None,
    ) -> Array:
        """The `n`-th differences of neighbours along an axis."""
        xp = self._xp
        if operator.index(n) < 0:
            raise ValueError(f"n must not be negative, got {n}")
        axis = as_axis(axis, x.ndim)
        if n and (prepend is not None or append is not None):
            parts = self._promoted(*[part for part in (prepend, x, append) if part is not None])
            edge = replaced(x.shape, axis, 1)
            x = xp.concat([p if p.ndim else xp.broadcast_to(p, edge) for p in parts], axis=axis)
        difference = xp.not_equal if x.dtype.kind == "b" else xp.subtract
        for _ in range(min(n, x.shape[axis])):
            x = difference(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
        return x


def _count(x: Array, axes: tuple[int, ...]) -> int:
    return math.prod([x.shape[axis] for axis in axes])
