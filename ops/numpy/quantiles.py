"""Medians and quantiles: sort each line, and read between two of its elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DType
from ...array.handle import HostArray, from_host
from ...array.outputs import Out
from ...array.promotion import floating, promote
from ...array.shapes import Axes, as_axes, reduced, require_choice
from ...dispatch.family import Family, op
from ...dispatch.scope import ABSTRACT

Levels: TypeAlias = float | Sequence[float] | Array


def _plotting_position(alpha: float, beta: float) -> Any:
    """The continuous family of Hyndman and Fan."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _closest_observation(n: HostArray, q: HostArray) -> Any:
    place = n * q - 1.5
    return np.floor(place) + (place % 2 != 1)


#: Where quantile `q` lies among `n` sorted values. These methods give one of the values.
_PICKING = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": _closest_observation,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
#: And these may lie between two.
_INTERPOLATING = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q)) / 2,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(0.5, 0.5),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}
_METHODS = _PICKING | _INTERPOLATING


def _neighbours(counts: HostArray, levels: HostArray, method: str) -> tuple[Any, Any, Any]:
    """For each count and level, the positions on either side and the weight of the upper one.

    This is done on the host because a GPU's float32 cannot tell positions past 2**24 apart.
    """
    last = np.maximum(counts - 1, 0)
    place = np.clip(_METHODS[method](counts, levels), 0, last)
    lower = np.floor(place).astype(np.int64)
    return lower, np.minimum(lower + 1, last), place - lower


class Quantiles(Family):
    @op
    def median(
        self,
        a: Array,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
    ) -> Array:
        """The middle value over these axes or over all, or the mean of the two. NaN wins."""
        xp = self._xp
        lines = self._sorted_lines(a, axis)
        n = lines.shape[1]
        middle = xp.mean(lines[:, (n - 1) // 2 : n // 2 + 1], axis=1, keepdims=True)
        return self._nan_wins(middle, lines).reshape(_kept(a, axis, keepdims))

    @op
    def nanmedian(
        self,
        a: Array,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
    ) -> Array:
        """The median of the values that are not NaN, or NaN where there are none."""
        xp = self._xp
        if a.dtype.kind not in "fc" or not a.size:
            return xp.median(a, axis, out, keepdims=keepdims)
        lines = self._sorted_lines(a, axis)
        counts = xp.count_nonzero(~xp.isnan(lines), axis=1, keepdims=True)
        places = xp.concat([xp.maximum(counts - 1, 0), counts], axis=1) >> 1
        pair = xp._take_along_axis(lines, places, axis=1)
        middle = xp.where(counts[:, 0] & 1, pair[:, 0], xp.mean(pair, axis=1))
        return middle.reshape(_kept(a, axis, keepdims))

    @op
    def quantile(
        self,
        a: Array,
        q: Levels,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Array:
        """The values below which the fractions `q` of the data lie. The axes of `q` come first."""
        return self._quantiles(a, q, 1, axis, method, keepdims, skips_nan=False)

    @op
    def percentile(
        self,
        a: Array,
        q: Levels,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Array:
        """`quantile`, with `q` from 0 to 100."""
        return self._quantiles(a, q, 100, axis, method, keepdims, skips_nan=False)

    @op
    def nanquantile(
        self,
        a: Array,
        q: Levels,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Array:
        """The quantiles of the values that are not NaN, or NaN where there are none."""
        return self._quantiles(a, q, 1, axis, method, keepdims, skips_nan=True)

    @op
    def nanpercentile(
        self,
        a: Array,
        q: Levels,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Array:
        """`nanquantile`, with `q` from 0 to 100."""
        return self._quantiles(a, q, 100, axis, method, keepdims, skips_nan=True)

    def _quantiles(
        self, x: Array, q: Any, top: int, axis: Axes, method: str, keepdims: bool, skips_nan: bool
    ) -> Array:
        xp = self._xp
        require_choice("method", method, *_METHODS)
        if x.dtype.kind == "c":
            raise TypeError(f"needs real numbers, got dtype {x.dtype}")
        levels = np.asarray(q)
        if levels.dtype.kind not in "biuf" or not ((levels >= 0) & (levels <= top)).all():
            raise ValueError(f"q must be in the range [0, {top}], got {q}")
        if levels.ndim > 2:
            raise ValueError(f"q must have at most two dimensions, got shape {levels.shape}")
        are_ends = top == 1 and levels.dtype.kind != "f"
        picks = method in _PICKING or (method == "linear" and are_ends)
        dtype = x.dtype if picks else self._interpolated_dtype(x, q)
        shape = levels.shape + _kept(x, axis, keepdims)
        if not math.prod(shape):
            return xp.zeros(shape, dtype=dtype)
        if not x.size:
            if not skips_nan:
                raise IndexError(f"shape {x.shape} has no elements along axis {axis}")
            return xp.full(shape, math.nan, dtype=floating(dtype))

        lines = self._sorted_lines(x, axis)
        work = self._device._fit(dtypes.accumulator(dtype if dtype.kind == "f" else dtypes.float32))
        levels = levels.ravel() if top == 1 else levels.ravel() / top
        lower, upper, weight = self._places(lines, levels, method, work, skips_nan)
        result = xp._take_along_axis(lines, lower, axis=1)
        if not picks:
            below = self._cast(result, work)
            above = self._cast(xp._take_along_axis(lines, upper, axis=1), work)
            gap = above - below  # Stepping from the nearer end keeps the result monotonic.
            result = xp.where(weight < 0.5, below + gap * weight, above - gap * (1 - weight))
        result = self._cast(result, dtype)
        return (result if skips_nan else self._nan_wins(result, lines)).T.reshape(shape)

    def _interpolated_dtype(self, x: Array, q: Any) -> DType:
        device = self._device
        if type(q) in (int, float):
            return device._fit(floating(x.dtype))
        of_levels = floating(dtypes.as_dtype(q.dtype)) if hasattr(q, "dtype") else None
        return device._fit(promote([x.dtype, of_levels or device._default("f")]))

    def _places(
        self, lines: Array, levels: HostArray, method: str, dtype: DType, skips_nan: bool
    ) -> list[Array]:
        """`_neighbours`, with a row for each line or one row for all."""
        xp = self._xp

        def table(counts: HostArray) -> list[Array]:
            lower, upper, weight = _neighbours(counts[:, None], levels, method)
            return [from_host(xp, lower), from_host(xp, upper), from_host(xp, weight, dtype)]

        n = lines.shape[1]
        if not skips_nan or lines.dtype.kind != "f":
            return table(np.array([n]))
        counts = xp.count_nonzero(~xp.isnan(lines), axis=1)
        if n < len(lines) or counts._tracers & ABSTRACT:  # Tabulate every count, and read none.
            return [xp._take_unchecked(column, counts, 0) for column in table(np.arange(n + 1))]
        return table(counts._host())

    def _sorted_lines(self, x: Array, axis: Axes) -> Array:
        """A matrix with a sorted row for each element of the reduction. NaN comes last."""
        axes = as_axes(axis, x.ndim)
        shape = math.prod(reduced(x.shape, axes, False)), math.prod(x.shape[one] for one in axes)
        return self._xp.sort(self._xp.moveaxis(x, axes, range(-len(axes), 0)).reshape(shape))

    def _nan_wins(self, result: Array, lines: Array) -> Array:
        if lines.dtype.kind not in "fc" or not lines.size:
            return result
        last = lines[:, -1:]
        return self._xp.where(self._xp.isnan(last), last, result)


def _kept(x: Array, axis: Axes, keepdims: bool) -> tuple[int, ...]:
    return reduced(x.shape, as_axes(axis, x.ndim), keepdims)
