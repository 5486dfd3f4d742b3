"""Weighted means, covariances, and histograms of several variables."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.outputs import Out
from ...array.shapes import Axes, as_axes
from ...dispatch.family import Family, op


class MoreStatistics(Family):
    @op
    def ptp(self, a: Array, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
        """The greatest value less the least."""
        return a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)

    @op
    def minmax(self, a: Array, axis: Axes = None, *, keepdims: bool = False) -> tuple[Array, Array]:
        """The least value and the greatest."""
        return a.min(axis, keepdims=keepdims), a.max(axis, keepdims=keepdims)

    @op
    def average(
        self,
        a: Array,
        axis: Axes = None,
        weights: Array | None = None,
        returned: bool = False,
        *,
        keepdims: bool = False,
    ) -> Any:
        """The weighted mean, and with `returned` the sum of the weights."""
        xp, axes = self._xp, as_axes(axis, a.ndim)
        if weights is None:
            mean = xp.mean(a, axis=axes, keepdims=keepdims)
            total = xp.asarray(math.prod([a.shape[one] for one in axes]), dtype=mean.dtype)
        else:
            if weights.shape != a.shape:
                if axis is None:
                    raise TypeError("an axis is needed where the shapes of a and weights differ")
                if weights.shape != tuple([a.shape[one] for one in axes]):
                    raise ValueError(
                        f"weights of shape {weights.shape} do not fit axes {axes} of {a.shape}"
                    )
                spread = weights.reshape(weights.shape + (1,) * (a.ndim - len(axes)))
                weights = xp.moveaxis(spread, range(len(axes)), axes)
            dtype = xp.result_type(a, weights, *[dtypes.float64] * (a.dtype.kind in "biu"))
            weights = self._cast(weights, dtype)
            total = xp.sum(weights, axis=axes, keepdims=keepdims)
            mean = xp.sum(a * weights, axis=axes, keepdims=keepdims) / total
            self._require("average", mean, total != 0, ZeroDivisionError("the weights sum to zero"))
        return (mean, xp.broadcast_to(total, mean.shape).copy()) if returned else mean

    @op
    def cov(
        self,
        m: Array,
        y: Array | None = None,
        rowvar: bool = True,
        bias: bool = False,
        ddof: int | None = None,
        fweights: Array | None = None,
        aweights: Array | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """The covariance matrix of the variables in the rows, or else in the columns.

        `fweights` count how often each observation was made, and `aweights` how much it matters.
        """
        xp, given = self._xp, [x for x in (m, y) if x is not None]
        if max(x.ndim for x in given) > 2 or (ddof is not None and ddof != int(ddof)):
            raise ValueError("needs at most 2 dimensions, and a whole number for ddof")
        work = self._dtype(dtype, xp.result_type(*given, dtypes.float64))
        rows = [xp.atleast_2d(x if rowvar else x.T) for x in given]
        if y is not None and not rowvar and y.ndim == 2 and len(y) == 1:  # NumPy takes it as a row.
            rows[1] = y
        data = self._cast(xp.concat(rows) if y is not None else rows[0], work)
        if not len(data):
            return xp.zeros((0, 0), dtype=self._device._default("f"))
        lost, count, weights = int(not bias) if ddof is None else ddof, data.shape[1], None
        for one in (fweights, aweights):
            if one is not None:
                one = self._observation_weights(one, count, are_whole=one is fweights)
                weights = one if weights is None else weights * one
        centred = data - self._cast(xp.average(data, 1, weights, keepdims=True), work)
        if weights is None:
            freedom, weighted = xp.asarray(count - lost, dtype=dtypes.real_part(work)), centred
        else:
            share = 1 if aweights is None else xp.sum(weights * aweights) / xp.sum(weights)
            freedom, weighted = xp.sum(weights) - lost * share, centred * weights
        products = centred @ (weighted.conj() if work.kind == "c" else weighted).T
        return xp.squeeze(products * (1 / xp.maximum(freedom, 0)))._as_array()

    def _observation_weights(self, weights: Array, count: int, are_whole: bool) -> Array:
        xp, weights = self._xp, self._cast(weights, self._device._fit(dtypes.float64))
        if are_whole and xp.any(weights != xp.round(weights)):
            raise TypeError("fweights must be integers")
        if weights.shape != (count,):
            raise RuntimeError(f"weights of shape {weights.shape} do not fit {count} observations")
        if xp.any(weights < 0):
            raise ValueError("weights cannot be negative")
        return weights

    @op
    def corrcoef(
        self,
        x: Array,
        y: Array | None = None,
        rowvar: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Pearson's correlations of the variables in the rows, or else in the columns."""
        xp = self._xp
        covariances = xp.cov(x, y, rowvar, dtype=dtype)
        if not covariances.ndim:
            return covariances / covariances
        deviations = xp.sqrt(covariances.diagonal().real)
        ratios = covariances / deviations[:, None] / deviations
        if ratios.dtype.kind == "c":
            return xp._complex(xp.clip(ratios.real, -1, 1), xp.clip(ratios.imag, -1, 1))
        return xp.clip(ratios, -1, 1)

    @op
    def digitize(self, x: Array, bins: Array, right: bool = False) -> Array:
        """The number of the bin of each value, between edges that ascend or descend."""
        xp = self._xp
        if "c" in (x.dtype.kind, bins.dtype.kind):
            raise TypeError("complex numbers have no bins")
        if bins.ndim != 1:
            raise ValueError(f"bins must be a vector, got shape {bins.shape}")
        side: Any = "left" if right else "right"
        if not xp.any(bins[1:] < bins[:-1]):
            return xp.searchsorted(bins, x, side=side)
        if xp.any(bins[1:] > bins[:-1]):
            raise ValueError("bins must be monotonically increasing or decreasing")
        return len(bins) - xp.searchsorted(bins[::-1], x, side=side)

    @op
    def histogram_bin_edges(
        self, a: Array, bins: Any = 10, range: Any = None, weights: Array | None = None
    ) -> Array:
        """The edges that `histogram` would use."""
        return self._xp.histogram(a, bins, range, weights=weights)[1]

    @op
    def histogramdd(
        self,
        sample: Any,
        bins: Any = 10,
        range: Any = None,
        density: bool | None = None,
        weights: Array | None = None,
    ) -> tuple[Array, list[Array]]:
        """How many points fall in each cell of a grid, and the edges along each of its axes.

        `sample` has a row for each point, or is a list of coordinates. `bins` and `range` are as
        for `histogram`, for each axis.
        """
        xp, real = self._xp, self._device._fit(dtypes.float64)
        points = self._adopt(sample)
        if points.dtype.kind == "c":
            raise TypeError(f"dtype {points.dtype} is not supported")
        is_by_rows = points.ndim == 2 and hasattr(sample, "shape")
        lines = list(points.T if is_by_rows else xp.atleast_2d(points))
        each = bins if isinstance(bins, list | tuple) or np.ndim(bins) else [bins] * len(lines)
        spans = [None] * len(lines) if range is None else range
        edges, cells = [], xp.asarray(0)
        for x, count, span in zip(lines, each, spans, strict=True):
            if np.ndim(count):
                own = self._adopt(count)
                if own.ndim != 1 or xp.any(own[1:] < own[:-1]):
                    raise ValueError("edges must be a vector that increases monotonically")
            else:
                own = xp._edges(
                    x if x.dtype.kind == "f" and span is None else self._cast(x, real), count, span
                )
            # As in `histogram`, the first slot and the last take what lies outside.
            slots = xp.where(x == own[-1], len(own) - 1, xp.searchsorted(own, x, side="right"))
            cells = cells * (len(own) + 1) + slots
            edges.append(own)
        shape = [len(own) + 1 for own in edges]
        if weights is not None and weights.shape != cells.shape:
            raise ValueError(f"weights of shape {weights.shape} do not fit {cells.size} points")
        wide = None if weights is None else self._cast_by_rule(weights, real, "same_kind")
        totals = xp._totals(cells, wide, math.prod(shape)).reshape(shape)
        totals = xp.astype(totals[(slice(1, -1),) * len(shape)], real)
        if density:
            whole = xp.sum(totals)
            for widths in xp.meshgrid(*map(xp.diff, edges), indexing="ij", sparse=True):
                totals = totals / widths
            totals = totals / whole
        return totals, edges

    @op
    def histogram2d(
        self,
        x: Array,
        y: Array,
        bins: Any = 10,
        range: Any = None,
        density: bool | None = None,
        weights: Array | None = None,
    ) -> tuple[Array, Array, Array]:
        """`histogramdd` of two coordinates, with the edges of each as a result of its own."""
        if (isinstance(bins, list | tuple) or np.ndim(bins)) and len(bins) > 2:
            bins = [bins, bins]
        totals, (across, along) = self._xp.histogramdd([x, y], bins, range, density, weights)
        return totals, across, along
