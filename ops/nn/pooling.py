"""Pooling. Each kind is a table, for each axis, of the positions that every window covers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any, TypeAlias

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import Shape
from ...dispatch.family import Family
from ...kernels.library.stencils import Stencil, Taps
from .common import PerAxis, floats, integer, per_axis, require_ndim, widened, with_dims
from .stencils import maximum, remembered, weighted_sum
from .windows import Window

OutputSize: TypeAlias = int | Sequence[int | None]


def _sliding(input: Array, window: Window, ceil_mode: bool) -> Stencil:
    require_ndim("input", input, len(window) + 1, len(window) + 2)
    return _slid(input.shape[-len(window) :], window, bool(ceil_mode))


@remembered
def _slid(lengths: Shape, window: Window, ceil_mode: bool) -> Stencil:
    if any(slide.before > slide.taps // 2 for slide in window):
        padding = tuple(slide.before for slide in window)
        raise ValueError(f"padding must be at most half of kernel_size, got {padding}")
    if ceil_mode:  # A last window may hang over the end, if it starts before the padding there.
        window = Window(s._replace(after=min(s.after + s.stride - 1, s.reach)) for s in window)
    axes = zip(window, lengths, window.counts(lengths), strict=True)
    return Stencil([Taps(length, slide.positions(count)) for slide, length, count in axes])


def adaptive(dims: int, input: Array, output_size: OutputSize) -> Stencil:
    require_ndim("input", input, dims + 1, dims + 2)
    lengths = input.shape[-dims:]
    if 0 in lengths:
        raise ValueError(f"input must have no empty spatial axis, got shape {input.shape}")
    sizes: Any = output_size
    if isinstance(sizes, Sequence) and len(sizes) == dims:
        sizes = [own if size is None else size for size, own in zip(sizes, lengths, strict=True)]
    return _adapted(lengths, per_axis("output_size", sizes, dims))


@remembered
def _adapted(lengths: Shape, counts: Shape) -> Stencil:
    axes = []
    for length, count in zip(lengths, counts, strict=True):
        edges = np.arange(count + 1) * length
        starts, stops = edges[:-1] // count, -(-edges[1:] // count)
        positions = starts + np.arange((stops - starts).max())[:, None]
        axes.append(Taps(length, np.where(positions < stops, positions, length)))
    return Stencil(axes)


@lru_cache(maxsize=4)
def _window_sizes(stencil: Stencil, paddings: Shape) -> int | HostArray:
    counts = [
        np.sum((taps.positions >= -padding) & (taps.positions < taps.length + padding), 0)
        for taps, padding in zip(stencil.axes, paddings or (0, 0, 0), strict=False)
    ]
    sizes = reduce(np.multiply.outer, counts)
    return int(sizes.max()) if sizes.min() == sizes.max() else sizes


def average(
    input: Array, stencil: Stencil, paddings: Shape = (), divisor: int | None = None
) -> Array:
    """The mean of each window, in which the taps within `paddings` count as zeros."""
    xp, x, sizes = input._backend, widened(input), divisor or _window_sizes(stencil, paddings)
    if isinstance(sizes, np.ndarray):
        mean = weighted_sum(xp, x, stencil=stencil) / xp.asarray(sizes, dtype=x.dtype)
    else:
        mean = weighted_sum(xp, x, stencil=stencil, divisor=operator.index(sizes))
    return xp._cast(mean, input.dtype)


def _maximum(x: Array, stencil: Stencil, return_indices: bool) -> Any:
    if x.dtype.kind == "c":
        raise TypeError(f"input must hold real numbers, got dtype {x.dtype}")
    if stencil.has_empty_window:
        raise ValueError("with this dilation and padding, a window holds no element of input")
    values, *indices = maximum(x._backend, x, stencil=stencil, indices=bool(return_indices))
    return (values, x._backend._cast(indices[0], dtypes.int64)) if indices else values


def _avg_pool_nd(
    dims: int,
    self: Pooling,
    input: Array,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The mean of each {dims}-d window. The stride is the kernel's size unless it is given."""
    if divisor_override is not None and integer("divisor_override", divisor_override) == 0:
        raise ValueError("divisor_override must not be 0")
    window = Window.of(dims, kernel_size, kernel_size if stride is None else stride, padding, 1)
    paddings = tuple(slide.before for slide in window if count_include_pad)
    (input,) = floats(self, input=input)
    return average(input, _sliding(input, window, ceil_mode), paddings, divisor_override)


def _max_pool_nd(
    dims: int,
    self: Pooling,
    input: Array,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each {dims}-d window, and if asked, its flat position within its channel."""
    stride = kernel_size if stride is None else stride
    window = Window.of(dims, kernel_size, stride, padding, dilation)
    return _maximum(input, _sliding(input, window, ceil_mode), return_indices)


def _adaptive_avg_pool_nd(dims: int, self: Pooling, input: Array, output_size: OutputSize) -> Array:
    """`avg_pool{dims}d` over windows that give `output_size`. None keeps a length."""
    (input,) = floats(self, input=input)
    return average(input, adaptive(dims, input, output_size))


def _adaptive_max_pool_nd(
    dims: int, self: Pooling, input: Array, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """`max_pool{dims}d` over windows that give `output_size`. None keeps a length."""
    return _maximum(input, adaptive(dims, input, output_size), return_indices)


class Pooling(Family):
    avg_pool1d = with_dims(1, _avg_pool_nd)
    avg_pool2d = with_dims(2, _avg_pool_nd)
    avg_pool3d = with_dims(3, _avg_pool_nd)
    max_pool1d = with_dims(1, _max_pool_nd)
    max_pool2d = with_dims(2, _max_pool_nd)
    max_pool3d = with_dims(3, _max_pool_nd)
    adaptive_avg_pool1d = with_dims(1, _adaptive_avg_pool_nd)
    adaptive_avg_pool2d = with_dims(2, _adaptive_avg_pool_nd)
    adaptive_avg_pool3d = with_dims(3, _adaptive_avg_pool_nd)
    adaptive_max_pool1d = with_dims(1, _adaptive_max_pool_nd)
    adaptive_max_pool2d = with_dims(2, _adaptive_max_pool_nd)
    adaptive_max_pool3d = with_dims(3, _adaptive_max_pool_nd)
