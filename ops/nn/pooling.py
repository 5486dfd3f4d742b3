"""Pooling. Each kind is a table, for each axis, of the positions that every window covers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from ...core.array import Array
from ...core.family import Family
from ...core.routing import detached
from ...core.scope import DIFFERENTIATED
from ...core.shapes import replaced
from ...core.transfer import HostArray
from .common import PerAxis, floats, looked_up, per_axis, require_ndim, widened, with_dims
from .windows import Window, summed_taps

#: For each of the last axes, the position of every tap in every window. Some lie outside the array.
Tables: TypeAlias = list[HostArray]
OutputSize: TypeAlias = int | Sequence[int | None]


def _sliding(input: Array, window: Window, ceil_mode: bool) -> Tables:
    require_ndim("input", input, len(window) + 1, len(window) + 2)
    if any(slide.before > slide.taps // 2 for slide in window):
        padding = tuple(slide.before for slide in window)
        raise ValueError(f"padding must be at most half of kernel_size, got {padding}")
    if ceil_mode:  # A last window may hang over the end, if it starts before the padding there.
        window = Window(s._replace(after=min(s.after + s.stride - 1, s.reach)) for s in window)
    return [s.positions(n) for s, n in zip(window, window.counts(input.shape), strict=True)]


def adaptive(dims: int, input: Array, output_size: OutputSize) -> Tables:
    require_ndim("input", input, dims + 1, dims + 2)
    lengths = input.shape[-dims:]
    if 0 in lengths:
        raise ValueError(f"input must have no empty spatial axis, got shape {input.shape}")
    sizes: Any = output_size
    if isinstance(sizes, Sequence) and len(sizes) == dims:
        sizes = [own if size is None else size for size, own in zip(sizes, lengths, strict=True)]
    tables = []
    for length, count in zip(lengths, per_axis("output_size", sizes, dims), strict=True):
        edges = np.arange(count + 1) * length
        starts, stops = edges[:-1] // count, -(-edges[1:] // count)
        positions = starts + np.arange((stops - starts).max())[:, None]
        tables.append(np.where(positions < stops, positions, length))
    return tables


def _tiled(x: Array, axis: int, positions: HostArray) -> Array | None:
    """`x` with each window along a new axis after `axis`, if the windows tile it."""
    if np.array_equal(positions.T.ravel(), np.arange(x.shape[axis])):
        return x.reshape(replaced(x.shape, axis, *positions.T.shape))
    return None


def average(
    input: Array, tables: Tables, paddings: Sequence[int] = (), divisor: int | None = None
) -> Array:
    """The mean of each window, in which the taps within `paddings` count as zeros."""
    xp, total, counts = input._backend, widened(input), []
    for i, positions in enumerate(tables):
        axis, padding = input.ndim - len(tables) + i, paddings[i] if paddings else 0
        counts.append(
            np.sum((positions >= -padding) & (positions < input.shape[axis] + padding), 0)
        )
        tiles = _tiled(total, axis, positions)
        total = (
            summed_taps(total, axis, positions) if tiles is None else xp.sum(tiles, axis=axis + 1)
        )
    divisors = divisor or xp.asarray(reduce(np.multiply.outer, counts), dtype=total.dtype)
    return xp._cast(total / divisors, input.dtype)


def _clamped(positions: HostArray, length: int) -> HostArray:
    """Each tap that lies outside moves to the nearest one of its window that does not."""
    is_inside = (positions >= 0) & (positions < length)
    if not is_inside.any(axis=0).all():
        raise ValueError("with this dilation and padding, a window holds no element of input")
    first = np.where(is_inside, positions, length).min(axis=0)
    return positions.clip(first, np.where(is_inside, positions, 0).max(axis=0))


def _maximum(x: Array, tables: Tables, return_indices: bool) -> Any:
    xp, first = x._backend, x.ndim - len(tables)
    if x.dtype.kind == "c":
        raise TypeError(f"input must hold real numbers, got dtype {x.dtype}")
    tables = list(map(_clamped, tables, x.shape[first:]))
    if return_indices or x._tracers & DIFFERENTIATED:  # Of equal values, the first gets it all.
        result = _maximum_by_index(x, tables)
        return result if return_indices else result[0]
    for axis, positions in enumerate(tables, first):
        if (tiles := _tiled(x, axis, positions)) is None:
            x = xp.max(xp._take_unchecked(x, xp.asarray(positions), axis), axis=axis)
        else:
            x = xp.max(tiles, axis=axis + 1)
    return x


def _maximum_by_index(x: Array, tables: Tables) -> tuple[Array, Array]:
    xp, leading, lengths = x._backend, x.shape[: -len(tables)], x.shape[-len(tables) :]
    table = np.zeros((1, 1), np.int64)
    for positions, length in zip(tables, lengths, strict=True):
        table = table[:, None, :, None] * length + positions[:, None, :]
        table = table.reshape(math.prod(table.shape[:2]), -1)
    flat, places = x.reshape(*leading, math.prod(lengths)), xp.asarray(table)
    taps = xp.argmax(xp._take_unchecked(detached(flat), places, len(leading)), axis=-2)
    count = table.shape[1]
    indices = xp._take_unchecked(places.ravel(), taps * count + xp.arange(count), 0)
    shape = (*leading, *[positions.shape[1] for positions in tables])
    return looked_up(flat, indices).reshape(shape), indices.reshape(shape)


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
    if divisor_override == 0:
        raise ValueError("divisor_override must not be 0")
    window = Window.of(dims, kernel_size, kernel_size if stride is None else stride, padding, 1)
    paddings = [slide.before for slide in window if count_include_pad]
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
