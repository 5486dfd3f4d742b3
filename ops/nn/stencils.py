"""The routes of a sum and a maximum over the windows of a stencil."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import lru_cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import replaced
from ...dispatch.routes import FLOAT32, ShapeCondition, composite, kernel, kinds
from ...dispatch.routing import Op, TupleOp, detached
from ...dispatch.scope import DIFFERENTIATED
from ...kernels.library import stencils
from ...kernels.library.stencils import Stencil, Taps
from . import host_training
from .common import UNBATCHED, kernel_takes, looked_up

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: One thread of a kernel reads all the taps of an element, also those of its gradient.
_MAX_TAPS = 256


def remembered(build: Callable[..., Stencil]) -> Callable[..., Stencil]:
    """`build`, with a cache of many small stencils and of the last few large ones."""
    recent = lru_cache(maxsize=4)(build)

    @lru_cache(maxsize=256)
    def small(*arguments: Hashable) -> Stencil | None:
        return stencil if (stencil := recent(*arguments)).is_small else None

    return lambda *arguments: small(*arguments) or recent(*arguments)


def _tiled(x: Array, axis: int, taps: Taps) -> Array | None:
    """`x` with each window along a new axis after `axis`, if the windows tile it."""
    if taps.weights is None and np.array_equal(taps.positions.T.ravel(), np.arange(taps.length)):
        return x.reshape(replaced(x.shape, axis, *taps.positions.T.shape))
    return None


def _sum_by_axis(xp: MLXBackend, x: Array, *, stencil: Stencil, divisor: int = 1) -> Array:
    for axis, taps in enumerate(stencil.axes, x.ndim - len(stencil.axes)):
        if (tiles := _tiled(x, axis, taps)) is not None:
            x = xp.sum(tiles, axis=axis + 1)
            continue
        shape = taps.positions.shape + (1,) * (x.ndim - axis - 1)
        terms = xp._take_unchecked(x, xp.asarray(taps.positions.clip(0, taps.length - 1)), axis)
        if taps.weights is not None:
            terms = terms * xp.asarray(taps.weights.reshape(shape), dtype=x.dtype)
        if not (is_inside := taps.is_inside).all():
            terms = xp.where(xp.asarray(is_inside.reshape(shape)), terms, 0)
        x = xp.sum(terms, axis=axis)
    return x if divisor == 1 else x / divisor


def _clamped(taps: Taps) -> HostArray:
    """Each tap that lies outside moves to the nearest one of its window that does not."""
    positions, is_inside = taps.positions, taps.is_inside
    first = np.where(is_inside, positions, taps.length).min(axis=0)
    return positions.clip(first, np.where(is_inside, positions, 0).max(axis=0))


def _maximum_by_axis(
    xp: MLXBackend, x: Array, *, stencil: Stencil, indices: bool
) -> tuple[Array, ...]:
    if indices or x._tracers & DIFFERENTIATED:  # Of equal values, the first gets it all.
        return _maximum_by_index(xp, x, stencil)[: 1 + indices]
    for axis, taps in enumerate(stencil.axes, x.ndim - len(stencil.axes)):
        if (tiles := _tiled(x, axis, taps)) is None:
            x = xp.max(xp._take_unchecked(x, xp.asarray(_clamped(taps)), axis), axis=axis)
        else:
            x = _greatest(tiles, axis + 1)
    return (x,)


def _greatest(tiles: Array, axis: int) -> Array:
    """NumPy reduces a short axis ten times as slowly as it compares its slices."""
    xp = tiles._backend
    if xp.device._is_gpu or tiles._tracers or not 1 < tiles.shape[axis] <= 4:
        return xp.max(tiles, axis=axis)
    return reduce(xp.maximum, xp.unstack(tiles, axis=axis))


def _maximum_by_index(xp: MLXBackend, x: Array, stencil: Stencil) -> tuple[Array, Array]:
    leading, table = x.shape[: -len(stencil.axes)], np.zeros((1, 1), np.int64)
    for axis in stencil.axes:
        table = table[:, None, :, None] * axis.length + _clamped(axis)[:, None, :]
        table = table.reshape(math.prod(table.shape[:2]), -1)
    flat, places = x.reshape(*leading, math.prod(stencil.lengths)), xp.asarray(table)
    taps = xp.argmax(xp._take_unchecked(detached(flat), places, len(leading)), axis=-2)
    count = table.shape[1]
    indices = xp._take_unchecked(places.ravel(), taps * count + xp.arange(count), 0)
    shape = (*leading, *stencil.counts)
    return looked_up(flat, indices).reshape(shape), indices.reshape(shape)


def _suits_kernel(x: Array, *, stencil: Stencil, **options: Any) -> bool:
    before, after = math.prod(stencil.lengths), math.prod(stencil.counts)
    taps = math.prod(stencil.taps) * max(after // before, 1)
    return taps <= _MAX_TAPS and after > 1 and kernel_takes(x.size, x.size // before * after)


_SUITS_KERNEL = ShapeCondition("the windows are too large, or the array is empty", _suits_kernel)

weighted_sum = Op(
    "nn.window_sum", kernel(stencils.weighted_sum, FLOAT32, _SUITS_KERNEL), composite(_sum_by_axis)
).run
#: The greatest taps, and with `indices` their flat positions.
maximum = TupleOp(
    "nn.window_max",
    kernel(stencils.maximum, kinds("f"), _SUITS_KERNEL, UNBATCHED),
    host_training.WINDOW_MAX,
    composite(_maximum_by_axis),
).run
