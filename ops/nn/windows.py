"""Sliding windows: cutting an array into them, and adding them back together."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import Shape, along, replaced
from ...dispatch.routes import UNTRACED, ShapeCondition, composite
from ...dispatch.routing import Op
from ...engines.mlx.fusion import on_views
from ...kernels.library import chain, elementwise
from ...kernels.library.stencils import Stencil, Taps
from ...kernels.runtime.arrays import AnyArray, Strided
from ...kernels.runtime.target import Target
from .common import PerAxis, kernel_takes, per_axis
from .stencils import remembered, weighted_sum

if TYPE_CHECKING:
    from ..._backend import MLXBackend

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
        sizes = per_axis("kernel_size", kernel_size, dims)
        strides = per_axis("stride", stride, dims)
        dilations = per_axis("dilation", dilation, dims)
        return cls(map(Slide, sizes, strides, dilations, paddings, paddings))

    @property
    def kernel(self) -> Shape:
        return tuple(slide.taps for slide in self)

    def counts(self, shape: Shape) -> Shape:
        """How many windows fit along each axis."""
        return _counts(self, shape[-len(self) :])


@lru_cache(maxsize=1024)
def _counts(window: Window, lengths: Shape) -> Shape:
    counts = tuple(map(Slide.count, window, lengths))
    if min(*counts, *lengths) < 1:
        spans = tuple(slide.reach + 1 for slide in window)
        raise ValueError(f"input of size {lengths} is too small for a kernel that spans {spans}")
    return counts


def _cut_by_strides(target: Target, x: Strided, *, window: Window) -> AnyArray:
    steps = list(zip(window, x.strides[2:], strict=True))
    shape = (*x.shape[:2], *window.kernel, *window.counts(x.shape))
    taps, counts = [s.dilation * by for s, by in steps], [s.stride * by for s, by in steps]
    # Along a length of 1, a stride may be any number, even one that no word holds.
    strides = [by * (n > 1) for by, n in zip((*x.strides[:2], *taps, *counts), shape, strict=True)]
    view = x._replace(shape=shape, strides=tuple(strides))
    result: AnyArray = elementwise.compute(target, chain.IDENTITY, shape, [view], x.base.dtype)
    return result


def _padded(x: Array, axis: int, slide: Slide) -> Array:
    if not (slide.before or slide.after):
        return x
    before, after = (
        x._backend.zeros(replaced(x.shape, axis, width), dtype=x.dtype)
        for width in (slide.before, slide.after)
    )
    return x._backend.concat([before, x, after], axis=axis)


def _cut_by_slices(xp: MLXBackend, x: Array, *, window: Window) -> Array:
    counts = window.counts(x.shape)
    for back, slide in enumerate(reversed(window), 1):
        axis, count = x.ndim - back, counts[-back]
        if slide.taps > _FEW_TAPS:
            positions = xp.asarray(slide.positions(count))
            x = xp.moveaxis(xp._take_unchecked(x, positions, axis), axis, 2)
        else:
            span, firsts = (count - 1) * slide.stride + 1, range(0, slide.reach + 1, slide.dilation)
            parts = [x[along(axis, slice(at, at + span, slide.stride))] for at in firsts]
            x = xp.stack(parts, axis=2)
    return x


def _suits_kernel(x: Array, *, window: Window) -> bool:
    size = math.prod((*x.shape[:2], *window.kernel, *window.counts(x.shape)))
    return kernel_takes(2 * x.size, size)


_cut = Op(
    "nn.windows",
    on_views(
        _cut_by_strides, UNTRACED, ShapeCondition("an array is empty or too large", _suits_kernel)
    ),
    composite(_cut_by_slices),
).run


def cut(x: Array, window: Window) -> Array:
    """(N, C, *lengths) as (N, C, *taps, *counts), with zeros for padding."""
    window.counts(x.shape)  # It refuses an input that is too small, by its own size.
    for axis, slide in enumerate(window, 2):
        x = _padded(x, axis, slide)
    return _cut(x._backend, x, window=Window(s._replace(before=0, after=0) for s in window))


@remembered
def _overlaps(window: Window, lengths: Shape) -> Stencil:
    axes = zip(window, lengths, strict=True)
    return Stencil([Taps(n, s.positions(s.count(n)).reshape(1, -1)) for s, n in axes]).transposed


def overlap_add(x: Array, window: Window, lengths: Shape) -> Array:
    """The transpose of `cut`. Each element gathers its terms, so their order is fixed."""
    dims, stencil = len(window), _overlaps(window, lengths)
    paired = x._backend.moveaxis(x, tuple(range(2, 2 + dims)), tuple(range(2, 2 + 2 * dims, 2)))
    return weighted_sum(x._backend, paired.reshape(*x.shape[:2], *stencil.lengths), stencil=stencil)
