"""Convolution and max pooling."""

from __future__ import annotations

import math
from functools import lru_cache, reduce
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....array.array import Array
from ....array.handle import HostArray
from ....array.shapes import along
from ....engines.mlx.host_rules import Ruled
from ....kernels.library.stencils import Stencil
from .dense import masked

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
    patches = np.moveaxis(patches, range(-dims, 0), range(2, 2 + dims))  # (N, C, *taps, *counts)
    columns = patches.reshape(batch, groups, -1, math.prod(counts))
    filters = weight.reshape(groups, -1, *weight.shape[1:])

    def grouped(g: HostArray) -> HostArray:
        return g.reshape(batch, groups, -1, math.prod(counts))

    def by_input(g: HostArray) -> HostArray:
        """With the channels last, the sums run over long rows."""
        seeds = grouped(g).transpose(1, 0, 3, 2).reshape(groups, -1, filters.shape[1])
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
        total: HostArray = (grouped(g) @ columns.mT).sum(0)
        return total.reshape(weight.shape)

    result = filters.reshape(*filters.shape[:2], -1) @ columns
    return result.reshape(batch, len(weight), *counts), [by_input, by_weight]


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
    greatest, axes = x, _slices(stencil) or []
    may_overlap = any(np.unique(one.positions).size < one.positions.size for one in stencil.axes)
    for axis, slices in enumerate(axes, x.ndim - len(stencil.axes)):
        greatest = reduce(np.maximum, [greatest[along(axis, one)] for one in slices])

    def by_input(g: HostArray) -> HostArray:
        """Of equal values, the first gets it all."""
        total, is_open = np.zeros(x.shape, x.dtype), np.ones(g.shape, bool)
        has_nan = np.isnan(greatest.max())
        for number, slices in enumerate(product(*axes), 1):
            place: Any = (..., *slices)
            wins = is_open
            if number < math.prod(stencil.taps):
                wins = x[place] == greatest
                if has_nan:
                    wins |= np.isnan(x[place])
                wins &= is_open
                is_open ^= wins
            if may_overlap:
                total[place] += masked(g, wins)
            else:
                total[place] = masked(g, wins)
        return total

    return np.require(greatest, requirements="O"), [by_input]
