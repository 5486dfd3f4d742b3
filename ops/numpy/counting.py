"""Counting into bins."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray, from_host
from ...array.promotion import floating, promote
from ...array.shapes import as_shape
from ...dispatch.family import Family, op
from ...dispatch.routes import ON_CPU, composite, host, kernel, native
from ...dispatch.routing import Op
from ...kernels.library import histogram

if TYPE_CHECKING:
    from ..._backend import MLXBackend


def _bincount_mlx(
    x: mx.array, weights: mx.array | None = None, *, length: int, stream: mx.Stream
) -> mx.array:
    """MLX's scatter-add takes no stream, but it is also the transpose of `take`, which does."""
    if weights is None:
        weights = mx.ones(x.shape, mx.float64, stream=stream)
        return _bincount_mlx(x, weights, length=length, stream=stream).astype(mx.int64, stream)
    x = mx.stop_gradient(x, stream=stream)
    bins = mx.zeros((length,), weights.dtype, stream=stream)
    return mx.vjp(lambda bins: mx.take(bins, x, stream=stream), [bins], [weights])[1][0]


def _bincount_numpy(x: HostArray, weights: HostArray | None = None, *, length: int) -> Any:
    totals = np.bincount(x, weights, length)
    return totals if weights is None else totals.astype(weights.dtype, copy=False)


def _histogram(xp: MLXBackend, a: Array, edges: Array, weights: Array | None = None) -> Array:
    # Slot 0 takes what is below the edges, and the last what is above them or NaN.
    slots = xp.searchsorted(edges, a, side="right")
    slots = xp.where(a == edges[-1], edges.size - 1, slots)
    if weights is None or weights.dtype.kind in "fc":
        return xp._totals(slots, weights, edges.size + 1)[1:-1]._copy()
    # `bincount` weighs in floats, which would round large integers.
    ordered = xp._take_unchecked(weights, xp.argsort(slots), 0)
    running = xp.cumulative_sum(ordered, include_initial=True)
    ends = xp.cumulative_sum(xp._totals(slots, None, edges.size + 1))
    return xp.diff(xp._take_unchecked(running, ends[:-1], 0))


def _require_increasing(is_increasing: HostArray) -> None:
    if not is_increasing:
        raise ValueError("bins must increase monotonically, when an array")


class Counting(Family):
    _bincount = Op(
        "bincount",
        kernel(
            lambda target, x, *weights, length: histogram.bincount(target, x, length, *weights),
            takes_packed=True,
        ),
        native(_bincount_mlx, ON_CPU),
        host(_bincount_numpy),
        vjp=lambda xp, operands, _, pulled, length: [
            None,
            xp._take_unchecked(pulled, operands[0], 0),
        ],
    )

    @op
    def bincount(self, x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
        """How often each integer from 0 on occurs in `x`, or the sum of its weights."""
        xp = self._xp
        if x.ndim != 1:
            raise ValueError(f"x must have one dimension, got shape {x.shape}")
        if x.dtype.kind not in "biu" and x.size:
            raise TypeError(f"x must hold integers, got dtype {x.dtype}")
        if weights is not None and weights.dtype.kind == "c":
            raise TypeError(f"weights must be real, got dtype {weights.dtype}")
        _require_matching(weights, x)
        if (length := operator.index(minlength)) < 0:
            raise ValueError(f"minlength must not be negative, got {length}")
        if x.size:
            least, greatest = xp.stack([xp.min(x), xp.max(x)]).tolist()
            if least < 0:
                raise ValueError(f"x must have no negative elements, got {least}")
            length = max(length, greatest + 1)
        return self._totals(self._cast(x, dtypes.int64), weights, *as_shape(length))

    def _totals(self, slots: Array, weights: Array | None, length: int) -> Array:
        """The count of each slot, or the sum of its weights, for slots known to be in range."""
        xp = self._xp
        if weights is not None and weights.dtype.kind == "c":
            parts = (weights.real, weights.imag)
            return xp._complex(*[self._totals(slots, part, length) for part in parts])
        operands = [slots] if weights is None else [slots, self._widened(weights)]
        if not slots.size:
            return xp.zeros(length, dtype=operands[-1].dtype)
        return self._bincount(*operands, length=length)

    def _widened(self, x: Array) -> Array:
        """`x` in floats that are at least as wide as the device's default."""
        device = self._device
        return self._cast(x, device._fit(promote([floating(x.dtype), device._default("f")])))

    _histogram = Op(
        "histogram",
        composite(_histogram),
        host(lambda a, edges: np.histogram(a, edges)[0]),
        constant=True,
    )
    _estimated_edges = Op("histogram_edges", host(np.histogram_bin_edges), data_dependent=True)

    @op
    def histogram(
        self,
        a: Array,
        bins: int | str | Sequence[float] | Array = 10,
        range: Sequence[float] | None = None,
        density: bool | None = None,
        weights: Array | None = None,
    ) -> tuple[Array, Array]:
        """How many values fall in each bin, and the edges. Only the last bin has its right edge.

        `bins` is a number of equal bins over `range`, the edges, or one of NumPy's estimators.
        """
        xp = self._xp
        if a.dtype.kind == "c":
            raise TypeError(f"dtype {a.dtype} is not supported")
        _require_matching(weights, a)
        a = self._cast(a, dtypes.uint8 if a.dtype.kind == "b" else a.dtype).ravel()
        if isinstance(bins, str) and weights is not None:
            raise TypeError("the number of bins cannot be estimated for weighted data")
        edges = self._edges(a, bins, range)
        if weights is None:
            counts = self._histogram(*self._promoted(a, edges))
        else:
            counts = self._cast(_histogram(xp, a, edges, weights.ravel()), weights.dtype)
        if density:
            widths = self._widened(xp.diff(edges))
            counts = counts if counts.dtype.kind in "fc" else self._cast(counts, widths.dtype)
            counts = counts / widths / xp.sum(counts)
        self._check("histogram", counts, ~xp.any(edges[1:] < edges[:-1]), _require_increasing)
        return counts, edges

    def _edges(self, a: Array, bins: Any, span: Any) -> Array:
        xp = self._xp
        if span is not None:
            span = tuple(end._host()[()] if isinstance(end, Array) else end for end in span)
        if isinstance(bins, str):
            return self._estimated_edges(a, bins=bins, range=span)
        if np.ndim(bins) == 0:
            needs_ends = span is None and a.size
            ends = xp.stack([xp.min(a), xp.max(a)])._host() if needs_ends else np.empty(0, a.dtype)
            (count,) = as_shape(bins)
            return from_host(xp, np.histogram_bin_edges(ends, count, span))
        if not isinstance(bins, Array) and floating(a.dtype) is dtypes.float64:
            bins = np.asarray(bins)  # A GPU's default would round Python's floats to float32.
        edges = xp.asarray(bins, copy=True)
        if edges.ndim != 1 or not edges.size:
            raise ValueError(f"bins must be a vector of edges, got shape {edges.shape}")
        return edges


def _require_matching(weights: Array | None, x: Array) -> None:
    if weights is not None and weights.shape != x.shape:
        raise ValueError(f"weights of shape {weights.shape} do not match shape {x.shape}")
