"""Statistical functions, and the utility functions, which are reductions too."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import mlx.core as mx
import numpy as np

from ...array import dtypes, shapes
from ...array.array import Array, Operand
from ...array.dtypes import DType, DTypeLike
from ...array.handle import HostArray
from ...array.outputs import Out
from ...array.promotion import floating, summed
from ...array.shapes import Axes, Shape, along, as_axes, replaced
from ...dispatch.family import Family, op
from ...dispatch.routes import (
    PACKED,
    REAL,
    CallCondition,
    composite,
    host,
    kinds,
    native,
    unless_overridden,
)
from ...dispatch.routing import Op
from ...engines.mlx.reductions import fused_reduction
from . import host_sums, host_training
from .accumulation import (
    FIRST_ORDER,
    accumulating_mlx,
    accumulating_numpy,
    by_parts,
    product_by_doubling,
)
from .kinks import root

if TYPE_CHECKING:
    from ..._backend import MLXBackend


#: The elements that take part, as booleans that broadcast to the operand.
Mask: TypeAlias = Operand
#: A value that takes part beside the elements.
Initial: TypeAlias = "Operand | None"


def _product_of_factors(
    xp: MLXBackend, x: Array, *, axis: tuple[int, ...], keepdims: bool, dtype: DType
) -> Array:
    x = xp._cast(x, dtype)
    for one in axis:
        ones = xp.ones(replaced(x.shape, one, 1), dtype=dtype)
        running = product_by_doubling(xp, xp.concat([ones, x], axis=one), axis=one, dtype=dtype)
        x = running[along(one, slice(-1, None))]
    return (x if keepdims else xp.squeeze(x, axis))._copy()


_STOCK_PASSES = unless_overridden("mean", "square", "subtract", "sum")
_IN_HOST_MEMORY = CallCondition(
    "the array is not in the host's memory", lambda x, **_: x._engine.has_host_memory
)


def _deviations_in_two_passes(
    xp: MLXBackend, x: Array, *, axis: tuple[int, ...], keepdims: bool
) -> Array:
    deviations = x - xp.mean(x, axis=axis, keepdims=True)
    return xp.sum(xp._squared_magnitude(deviations), axis=axis, keepdims=keepdims)


def _deviations_numpy(x: HostArray, *, axis: Shape, keepdims: bool) -> Any:
    """The same two passes, with one temporary array where they take two."""
    count = math.prod([x.shape[one] for one in axis])
    mean = host_sums.total(x, axis=axis, keepdims=True, dtype=x.dtype).astype(x.dtype) / count
    np.square(deviations := np.asarray(x - mean), out=deviations)
    return host_sums.total(deviations, axis=axis, keepdims=keepdims, dtype=x.dtype).astype(x.dtype)


def _with_kept_axes(reduced: Array, x: Array, axis: Shape) -> Array:
    return reduced.reshape(shapes.reduced(x.shape, axis, keepdims=True))


def _sum_vjp(
    xp: MLXBackend, operands: tuple[Array], _: Array, pulled: Array, axis: Shape, **options: Any
) -> Any:
    return [xp.broadcast_to(_with_kept_axes(pulled, operands[0], axis), operands[0].shape)]


def _extreme_vjp(
    xp: MLXBackend,
    operands: tuple[Array],
    result: Array,
    pulled: Array,
    axis: Shape,
    keepdims: bool,
) -> Any:
    """As in MLX, elements that tie share the cotangent."""
    (x,) = operands
    wins = xp.astype(x == _with_kept_axes(result, x, axis), pulled.dtype)
    return [wins * (_with_kept_axes(pulled, x, axis) / xp.sum(wins, axis=axis, keepdims=True))]


class Statistical(Family):
    _sum = Op(
        "sum",
        host_training.SUM,
        fused_reduction("Sum"),
        native(accumulating_mlx(mx.sum)),
        by_parts("sum"),
        host(accumulating_numpy(host_sums.total)),
        vjp=_sum_vjp,
    )
    _prod = Op(
        "prod",
        fused_reduction("Prod", PACKED),
        native(accumulating_mlx(mx.prod), FIRST_ORDER),
        host(accumulating_numpy(np.multiply.reduce)),
        composite(_product_of_factors, kinds("fc")),
    )

    @op
    def sum(
        self,
        x: Array,
        /,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Mask = True,
    ) -> Array:
        """The sum over `axis`, which is one axis, a tuple of them, or None for all.

        `dtype` is that of the result. By default floats keep theirs, and booleans and small
        integers are summed in 64 bits. With `keepdims`, each summed axis stays, with length 1.
        The sum starts from `initial`, leaves out what `where` marks false, and goes into `out`.

        >>> xp.sum(xp.asarray([[1, 2], [3, 4]]), axis=0).tolist()
        [4, 6]
        """
        total = self._accumulate(self._sum, 0, self._masked(x, where, False), axis, dtype, keepdims)
        return total if initial is None else total + self._xp.asarray(initial, dtype=total.dtype)

    @op
    def prod(
        self,
        x: Array,
        /,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Mask = True,
    ) -> Array:
        """The product over these axes, or over all. Small integers are multiplied in 64 bits."""
        total = self._accumulate(self._prod, 1, self._masked(x, where, True), axis, dtype, keepdims)
        return total if initial is None else total * self._xp.asarray(initial, dtype=total.dtype)

    def _masked(self, x: Array, where: Mask, filler: Operand) -> Array:
        return x if where is True else self._xp.where(self._mask(where, x.shape), x, filler)

    def _mask(self, where: Mask, shape: Shape) -> Array:
        if (mask := self._adopt(where)).dtype.kind != "b":
            raise TypeError(f"where must hold booleans, got dtype {mask.dtype}")
        return self._xp.broadcast_to(mask, shape)

    def _accumulate(
        self,
        routed: Callable[..., Array],
        identity: int,
        x: Array,
        axis: Axes,
        dtype: DTypeLike | None,
        keepdims: bool,
    ) -> Array:
        result, axes = self._dtype(dtype, summed(x.dtype)), as_axes(axis, x.ndim)
        if result is not x.dtype and not self._xp.can_cast(x, result):
            x = self._cast(x, result)
        if 0 in x.shape:
            return self._xp.full(shapes.reduced(x.shape, axes, keepdims), identity, dtype=result)
        if not axes:
            return self._xp.astype(x, result)
        return routed(x, axis=axes, dtype=result, keepdims=bool(keepdims))

    _max = Op(
        "max",
        fused_reduction("Max"),
        native(mx.max, REAL),
        host(np.maximum.reduce),
        vjp=_extreme_vjp,
    )
    _min = Op(
        "min",
        fused_reduction("Min"),
        native(mx.min, REAL),
        host(np.minimum.reduce),
        vjp=_extreme_vjp,
    )

    @op
    def max(
        self,
        x: Array,
        /,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Mask = True,
    ) -> Array:
        """The greatest value over these axes, or over all. NaN wins."""
        if initial is not None or where is not True:
            return self._extreme_from("max", x, axis, keepdims, initial, where)
        return self._extreme(self._max, x, axis, keepdims)

    @op
    def min(
        self,
        x: Array,
        /,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Mask = True,
    ) -> Array:
        """The least value over these axes, or over all. NaN wins."""
        if initial is not None or where is not True:
            return self._extreme_from("min", x, axis, keepdims, initial, where)
        return self._extreme(self._min, x, axis, keepdims)

    def _extreme_from(
        self, name: str, x: Array, axis: Axes, keepdims: bool, initial: Initial, where: Mask
    ) -> Array:
        xp, axes = self._xp, as_axes(axis, x.ndim)
        if initial is None:
            raise ValueError("where needs an initial value, since no element may be left")
        first = xp.asarray(initial, dtype=x.dtype)
        if not _count(x, axes):
            return xp.full(shapes.reduced(x.shape, axes, keepdims), first)
        extreme = getattr(xp, name)(self._masked(x, where, first), axis=axes, keepdims=keepdims)
        return (xp.maximum if name == "max" else xp.minimum)(extreme, first)

    def _extreme(self, routed: Callable[..., Array], x: Array, axis: Axes, keepdims: bool) -> Array:
        axes = as_axes(axis, x.ndim)
        if not _count(x, axes):
            raise ValueError(f"shape {x.shape} has no elements to reduce along axes {axes}")
        if not (x.size and axes):
            return self._xp.sum(x, axis=axes, dtype=x.dtype, keepdims=keepdims)
        return routed(x, axis=axes, keepdims=bool(keepdims))

    @op
    def mean(
        self,
        x: Array,
        /,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Mask = True,
    ) -> Array:
        """The arithmetic mean over these axes, or over all."""
        axes, dtype = as_axes(axis, x.ndim), self._averaged_dtype(x, dtype)
        work = dtypes.accumulator(dtype)
        total = self._xp.sum(
            self._masked(x, where, False), axis=axes, dtype=work, keepdims=keepdims
        )
        count = self._counted(x, axes, keepdims, where, work)
        if dtype.kind == "c":  # A NaN in one part must stay out of the other.
            return self._xp._complex(total.real / count, total.imag / count)
        return self._cast(total / count, dtype)

    def _averaged_dtype(self, x: Array, requested: DTypeLike | None) -> DType:
        if (dtype := self._dtype(requested, floating(x.dtype))).kind not in "fc":
            raise TypeError(f"dtype must be a floating-point type, got {dtype}")
        return dtype

    def _counted(self, x: Array, axes: Shape, keepdims: bool, where: Mask, dtype: DType) -> Any:
        """How many elements take part in each result."""
        if where is True:
            return float(_count(x, axes))
        count = self._xp.count_nonzero(self._mask(where, x.shape), axis=axes, keepdims=keepdims)
        return self._cast(count, dtypes.real_part(dtype))

    #: The sum of the squared deviations from the mean.
    _squared_deviations = Op(
        "squared_deviations",
        fused_reduction("Spread", _STOCK_PASSES),
        composite(_deviations_in_two_passes),
        host(_deviations_numpy, kinds("f"), _STOCK_PASSES, _IN_HOST_MEMORY),
    )

    @op
    def var(
        self,
        x: Array,
        /,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        ddof: int | float = 0,
        keepdims: bool = False,
        *,
        where: Mask = True,
        mean: Initial = None,
        correction: int | float = 0.0,
    ) -> Array:
        """The variance: the sum of squared deviations, divided by N - `correction`.

        `ddof` is NumPy's name for `correction`. `mean` is the mean with kept axes, if it is known.
        """
        xp, axes, dtype = self._xp, as_axes(axis, x.ndim), self._averaged_dtype(x, dtype)
        if ddof and correction:
            raise ValueError("ddof and correction cannot both be given")
        if x.dtype.kind == "c" and dtype.kind != "c":
            raise TypeError(f"dtype {dtype} cannot hold the mean of {x.dtype}")
        x = self._cast(x, dtypes.accumulator(dtype))
        freedom = self._counted(x, axes, keepdims, where, x.dtype) - float(correction or ddof)
        if where is True and mean is None:
            total = self._squared_deviations(x, axis=axes, keepdims=bool(keepdims))
            freedom = freedom if freedom > 0 else math.nan
        else:
            centre = xp.mean(x, axis=axes, keepdims=True, where=where) if mean is None else mean
            squares = self._masked(self._squared_magnitude(x - centre), where, 0)
            total = xp.sum(squares, axis=axes, keepdims=keepdims)
            freedom = xp.where(freedom > 0, freedom, math.nan)
        return self._cast(total / freedom, dtypes.real_part(dtype))

    @op
    def std(
        self,
        x: Array,
        /,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        ddof: int | float = 0,
        keepdims: bool = False,
        *,
        where: Mask = True,
        mean: Initial = None,
        correction: int | float = 0.0,
    ) -> Array:
        """The standard deviation: the square root of `var`."""
        x = x if dtype is None else self._cast(x, self._averaged_dtype(x, dtype))
        wide = self._cast(x, dtypes.accumulator(x.dtype))
        # A subclass's `var` may take only what the standard's does.
        options: dict[str, Any] = {"where": where} if where is not True else {}
        options |= {} if mean is None else {"mean": mean}
        if ddof and correction:
            raise ValueError("ddof and correction cannot both be given")
        correction = correction or ddof
        variance = self._xp.var(
            wide, axis=axis, correction=correction, keepdims=keepdims, **options
        )
        deviation = root(variance, 2, wide, axis)
        return deviation if wide is x else self._cast(deviation, x.dtype)

    def _squared_magnitude(self, x: Array) -> Array:
        square = self._xp.square
        return square(x.real) + square(x.imag) if x.dtype.kind == "c" else square(x)

    _all = Op("all", fused_reduction("Min"), native(mx.all), host(np.all))
    _any = Op("any", fused_reduction("Max"), native(mx.any), host(np.any))

    @op
    def all(
        self,
        x: Array,
        /,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Mask = True,
    ) -> Array:
        """Whether every element is true, over these axes or over all."""
        truth = self._masked(self._cast(x, dtypes.bool), where, True)
        return self._all(truth, axis=as_axes(axis, x.ndim), keepdims=bool(keepdims))

    @op
    def any(
        self,
        x: Array,
        /,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Mask = True,
    ) -> Array:
        """Whether some element is true, over these axes or over all."""
        truth = self._masked(self._cast(x, dtypes.bool), where, False)
        return self._any(truth, axis=as_axes(axis, x.ndim), keepdims=bool(keepdims))


def _count(x: Array, axes: tuple[int, ...]) -> int:
    return math.prod([x.shape[axis] for axis in axes])
