"""Reductions that leave NaN out. Those that sort are with the quantiles."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DType, DTypeLike
from ...array.handle import HostArray
from ...array.outputs import Out
from ...array.shapes import Axes
from ...dispatch.family import Family, op
from ..standard.kinks import root
from ..standard.statistical import Initial, Mask


def _require_numbers(has_empty_slice: HostArray) -> None:
    if has_empty_slice:
        raise ValueError("All-NaN slice encountered")


class NanAware(Family):
    def _nan_as(self, value: float, x: Array) -> Array:
        return self._xp.where(self._xp.isnan(x), value, x) if x.dtype.kind in "fc" else x

    @op
    def nansum(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Mask = True,
    ) -> Array:
        """The sum, with NaN as 0."""
        return self._nan_as(0, a).sum(axis, dtype, None, keepdims, initial, where)

    @op
    def nanprod(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Mask = True,
    ) -> Array:
        """The product, with NaN as 1."""
        return self._nan_as(1, a).prod(axis, dtype, None, keepdims, initial, where)

    @op
    def nancumsum(
        self, a: Array, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
    ) -> Array:
        """The running sum along an axis or flat, with NaN as 0."""
        return self._nan_as(0, a).cumsum(axis, dtype, out)

    @op
    def nancumprod(
        self, a: Array, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
    ) -> Array:
        """The running product along an axis or flat, with NaN as 1."""
        return self._nan_as(1, a).cumprod(axis, dtype)

    @op
    def nanmean(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
    ) -> Array:
        """The mean of the values that are not NaN, or NaN where there are none."""
        xp = self._xp
        x, result = self._to_average(a, dtype)
        count = self._count_numbers(x, axis, keepdims)
        return self._cast(xp.nansum(x, axis, keepdims=keepdims) / count, result)

    @op
    def nanvar(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Array:
        """The variance of the values that are not NaN. `correction` is another name for `ddof`."""
        xp = self._xp
        if correction is not None and ddof != 0:
            raise ValueError("ddof and correction cannot both be given")
        x, result = self._to_average(a, dtype)
        deviations = xp.where(xp.isnan(x), 0, x - xp.nanmean(x, axis, keepdims=True))
        total = xp.sum(xp._squared_magnitude(deviations), axis=axis, keepdims=keepdims)
        freedom = self._count_numbers(x, axis, keepdims) - float(correction or ddof)
        variance = total / xp.where(freedom > 0, freedom, math.nan)
        return self._cast(variance, dtypes.real_part(result))

    @op
    def nanstd(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Array:
        """The square root of `nanvar`."""
        x, result = self._to_average(a, dtype)
        variance = self._xp.nanvar(x, axis, None, out, ddof, keepdims, correction=correction)
        return self._cast(root(variance, 2, x, axis), dtypes.real_part(result))

    def _to_average(self, x: Array, dtype: DTypeLike | None) -> tuple[Array, DType]:
        """`x` in the dtype to average in, and the dtype of the average."""
        result = self._dtype(dtype, x.dtype if x.dtype.kind in "fc" else dtypes.float64)
        if result.kind not in "fc":
            raise TypeError(f"dtype must be a floating-point type, got {result}")
        return self._cast(x, dtypes.accumulator(result)), result

    def _count_numbers(self, x: Array, axis: Axes, keepdims: bool) -> Array:
        count = self._xp.count_nonzero(~self._xp.isnan(x), axis=axis, keepdims=keepdims)
        return self._cast(count, dtypes.real_part(x.dtype))

    @op
    def nanmin(self, a: Array, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
        """The least value that is not NaN, or NaN where there is none."""
        least = self._nan_as(math.inf, a).min(axis, out, keepdims)
        return self._nan_where_none(least, a, axis, keepdims)

    @op
    def nanmax(self, a: Array, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
        """The greatest value that is not NaN, or NaN where there is none."""
        greatest = self._nan_as(-math.inf, a).max(axis, out, keepdims)
        return self._nan_where_none(greatest, a, axis, keepdims)

    def _nan_where_none(self, extreme: Array, x: Array, axis: Axes, keepdims: bool) -> Array:
        xp = self._xp
        if x.dtype.kind not in "fc":
            return extreme
        return xp.where(xp.all(xp.isnan(x), axis=axis, keepdims=keepdims), math.nan, extreme)

    @op
    def nanargmin(
        self, a: Array, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> Array:
        """The position of `nanmin`. Raises ValueError for a slice of nothing but NaN."""
        return self._nan_position("nanargmin", self._xp.argmin, math.inf, a, axis, keepdims)

    @op
    def nanargmax(
        self, a: Array, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> Array:
        """The position of `nanmax`. Raises ValueError for a slice of nothing but NaN."""
        return self._nan_position("nanargmax", self._xp.argmax, -math.inf, a, axis, keepdims)

    def _nan_position(
        self,
        name: str,
        find: Callable[..., Array],
        loser: float,
        x: Array,
        axis: int | None,
        keepdims: bool,
    ) -> Array:
        xp = self._xp
        position = find(self._nan_as(loser, x), axis=axis, keepdims=keepdims)
        if x.dtype.kind in "fc":
            self._check(name, position, xp.any(xp.all(xp.isnan(x), axis=axis)), _require_numbers)
        return position
