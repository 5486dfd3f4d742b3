"""Convolution and max pooling."""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....array.array import Array
from ....array.handle import HostArray
from ....engines.mlx.host_rules import Ruled
from ....kernels.library.stencils import Stencil
from ....kernels.runtime.arrays import row_strides

if TYPE_CHECKING:
    from ..windows import Window

#: Each tap is a pass of NumPy's.
_MAX_POOLED = 64


def conv(x: HostArray, weight: HostArray, *, window: Window, groups: int) -> Ruled:
    batch, counts, dims = len(x), window.counts(x.shape), len(window)
    lengths = [n + s.before + s.after for n, s in zip(x.shape[2:], window, strict=True)]
    inside = [slice(s.before, n - s.after) for n, s in zip(lengths, window, strict=True)]
    padded = np.zeros((*x.shape[:2], *lengths), x.dtype)
    padded[:, :, *inside] = x
    spans = sliding_window_view(padded, [s.reach + 1 for s in window], tuple(range(2, x.ndim)))
    steps = [*[s.stride for s in window], *[s.dilation for s in window]]
    patches = spans[:, :, *[slice(None, None, step) for step in steps]]
    # As (C, *taps, N, *counts), all the batch is one product.
    patches = np.moveaxis(patches, [1, *range(-dims, 0)], range(1 + dims))
    columns = patches.reshape(groups, -1, batch * math.prod(counts))
    filters = weight.reshape(groups, -1, *weight.shape[1:])

    def grouped(g: HostArray) -> HostArray:
        return g.swapaxes(0, 1).reshape(*filters.shape[:2], -1)

    def by_input(g: HostArray) -> HostArray:
        """With the channels last, the sums run over long rows."""
        seeds = grouped(g).mT
        total = np.zeros((groups, batch, *lengths, weight.shape[1]), g.dtype)
        for tap in np.ndindex(window.kernel):
            places = [
                slice(i * s.dilation, i * s.dilation + (count - 1) * s.stride + 1, s.stride)
                for i, s, count in zip(tap, window, counts, strict=True)
            ]
            terms = seeds @ filters[..., *tap].copy()
            total[:, :, *places] += terms.reshape(groups, batch, *counts, -1)
        return np.moveaxis(total[:, :, *inside], (0, -1), (1, 2)).reshape(x.shape)

    def by_weight(g: HostArray) -> HostArray:
        total: HostArray = columns @ grouped(g).mT
        return total.mT.reshape(weight.shape)

    result = filters.reshape(*filters.shape[:2], -1) @ columns
    return result.reshape(len(weight), batch, *counts).swapaxes(0, 1), [by_input, by_weight]


@lru_cache(maxsize=16)
def _slices(stencil: Stencil) -> list[list[slice]] | None:
    """For each axis the positions of each tap, if all windows lie inside at even steps."""
    found = []
    for taps in stencil.axes:
        steps = np.diff(taps.positions)
        step = int(steps[0, 0]) if steps.size else 1
        if not (taps.is_inside.all() and step > 0 and (steps == step).all()):
            return None
        found.append([slice(row[0], row[-1] + 1, step) for row in taps.positions.tolist()])
    return found


def slides_evenly(x: Array, *, stencil: Stencil, indices: bool) -> bool:
    return not indices and math.prod(stencil.taps) <= _MAX_POOLED and bool(_slices(stencil))


def window_max(x: HostArray, *, stencil: Stencil, indices: bool) -> Ruled:
    """Of equal values, the first in row order gets the gradient."""
    first, *others = product(*_slices(stencil) or [])
    shape, strides = x.shape, row_strides(x.shape[-len(first) :])
    plane = strides[0] * shape[-len(first)]
    greatest = _at(x, first)
    # How far each window's greatest element lies past its first. That grows with every tap.
    offsets = np.zeros_like(greatest, np.min_scalar_type(plane))
    for tap in others:
        before, greatest = greatest, np.maximum(greatest, _at(x, tap))
        wins = greatest != before
        if np.isnan(greatest.max()):
            wins &= ~np.isnan(before)
        offset = sum((a.start - b.start) * n for a, b, n in zip(tap, first, strides, strict=True))
        np.maximum(offsets, wins * offsets.dtype.type(offset), out=offsets)

    def by_input(g: HostArray) -> HostArray:
        total = np.zeros(math.prod(shape), g.dtype)
        corners = np.arange(plane).reshape(shape[-len(first) :])[first].ravel()
        places = np.arange(0, total.size, plane)[:, None] + corners
        places += offsets.reshape(places.shape)
        np.add.at(total, places.ravel(), g.ravel())
        return total.reshape(shape)

    return greatest, [by_input]


def _at(x: HostArray, tap: tuple[Any, ...]) -> HostArray:
    """That element of each window. NumPy's copy is quicker over gaps than its arithmetic."""
    return x[..., *tap].copy("K")
