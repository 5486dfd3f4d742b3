"""Sliding windows: cutting an array into them, and adding them back together."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from ...core.array import Array
from ...core.shapes import Shape, along, replaced
from ...core.transfer import HostArray
from .common import PerAxis, per_axis

#: Up to this many taps along an axis, one slice for each is faster than a gather.
_FEW_TAPS = 16


class Slide(NamedTuple):
    """How a window moves along one axis."""

    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def reach(self) -> int:
        """The distance from the first tap to the last."""
        return (self.taps - 1) * self.dilation

    def count(self, length: int) -> int:
        return (length + self.before + self.after - self.reach - 1) // self.stride + 1

    def positions(self, count: int) -> HostArray:
        """Where each tap lies in each window. Those in the padding lie outside the array."""
        starts = np.arange(count) * self.stride - self.before
        return np.add.outer(np.arange(self.taps) * self.dilation, starts)


class Window(tuple[Slide, ...]):
    """How a window moves along the last axes of an array."""

    @classmethod
    def of(
        cls, dims: int, kernel_size: PerAxis, stride: PerAxis, padding: PerAxis, dilation: PerAxis
    ) -> Self:
        paddings = per_axis("padding", padding, dims, least=0)
        sizes, strides = (
            per_axis("kernel_size", kernel_size, dims),
            per_axis("stride", stride, dims),
        )
        return cls(
            map(Slide, sizes, strides, per_axis("dilation", dilation, dims), *[paddings] * 2)
        )

    @property
    def kernel(self) -> Shape:
        return tuple(slide.taps for slide in self)

    def counts(self, shape: Shape) -> Shape:
        """How many windows fit along each axis."""
        lengths = shape[-len(self) :]
        counts = tuple(map(Slide.count, self, lengths))
        if min(*counts, *lengths) < 1:
            spans = tuple(slide.reach + 1 for slide in self)
            raise ValueError(
                f"input of size {lengths} is too small for a kernel that spans {spans}"
            )
        return counts


def cut(x: Array, window: Window) -> Array:
    """(N, C, *lengths) as (N, C, *taps, *counts), with zeros for padding."""
    xp, counts = x._backend, window.counts(x.shape)
    for back, slide in enumerate(reversed(window), 1):
        axis, count = x.ndim - back, counts[-back]
        if slide.before or slide.after:
            before, after = (
                xp.zeros(replaced(x.shape, axis, width), dtype=x.dtype)
                for width in (slide.before, slide.after)
            )
            x = xp.concat([before, x, after], axis=axis)
        if slide.taps > _FEW_TAPS:
            positions = xp.asarray(slide.positions(count) + slide.before)
            x = xp.moveaxis(xp._take_unchecked(x, positions, axis), axis, 2)
        else:
            span, firsts = (count - 1) * slide.stride + 1, range(0, slide.reach + 1, slide.dilation)
            parts = [x[along(axis, slice(at, at + span, slide.stride))] for at in firsts]
            x = xp.stack(parts, axis=2)
    return x


def overlap_add(x: Array, window: Window, lengths: Shape) -> Array:
    """The transpose of `cut`. Each element gathers its terms, so their order is fixed."""
    xp = x._backend
    for done, (slide, length) in enumerate(zip(window, lengths, strict=True)):
        axis = x.ndim - len(window) + done - 1
        x = xp.moveaxis(x, 2, axis)
        count = x.shape[axis + 1]
        x = x.reshape(*x.shape[:axis], slide.taps * count, *x.shape[axis + 2 :])
        taps = np.arange(slide.taps)[:, None]
        number, miss = divmod(
            np.arange(length) + slide.before - taps * slide.dilation, slide.stride
        )
        hits = (miss == 0) & (number >= 0) & (number < count)
        order = np.argsort(~hits, axis=0, kind="stable")[: max(hits.sum(axis=0).max(), 1)]
        sources = np.take_along_axis(np.where(hits, taps * count + number, -1), order, axis=0)
        x = summed_taps(x, axis, sources)
    return x


def summed_taps(
    x: Array, axis: int, positions: HostArray, weights: HostArray | None = None
) -> Array:
    """Element `j` along `axis` is the sum of those at `positions[:, j]` that are within `x`."""
    xp, length = x._backend, x.shape[axis]
    shape = positions.shape + (1,) * (x.ndim - axis - 1)
    terms = xp._take_unchecked(x, xp.asarray(positions.clip(0, length - 1)), axis)
    if weights is not None:
        terms = terms * xp.asarray(weights.reshape(shape), dtype=x.dtype)
    if not (is_inside := (positions >= 0) & (positions < length)).all():
        terms = xp.where(xp.asarray(is_inside.reshape(shape)), terms, 0)
    return xp.sum(terms, axis=axis)
