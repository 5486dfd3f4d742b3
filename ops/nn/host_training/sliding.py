"""Convolution and max pooling."""

from __future__ import annotations

import math
from functools import lru_cache, reduce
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
    """Of equal values, the first in row order gets the gradient. So the last axis goes first."""
    rules, greatest = [], x
    for back, slices in enumerate(reversed(_slices(stencil) or []), 1):
        greatest, rule = _greatest_of(greatest, x.ndim - back, slices)
        rules.append(rule)
    return greatest, [lambda g: reduce(lambda g, rule: rule(g), reversed(rules), g)]


def _greatest_of(x: HostArray, axis: int, slices: list[slice]) -> tuple[HostArray, Any]:
    """Each slice holds one tap of all the windows."""
    places = [along(axis, one) for one in slices]
    is_apart = slices[-1].start - slices[0].start < slices[0].step
    shape, greatest, beats_earlier = x.shape, x[places[0]], []
    for place in places[1:]:
        before, greatest = greatest, np.maximum(greatest, x[place])
        beats_earlier.append(wins := greatest != before)
        if np.isnan(greatest.max()):
            wins &= ~np.isnan(before)

    def by_input(g: HostArray) -> HostArray:
        total, is_open = np.zeros(shape, g.dtype), np.ones(g.shape, bool)
        for place, wins in zip(reversed(places), [*reversed(beats_earlier), True], strict=True):
            is_open ^= (taken := is_open & wins)
            if is_apart:
                masked(g, taken, out=total[place])
            else:
                total[place] += masked(g, taken)
        return total

    return greatest if beats_earlier else greatest.copy(), by_input
