"""Reading an array between its elements, at places that are themselves differentiable."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.shapes import require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import FLOAT32, ShapeCondition, composite, kernel
from ...dispatch.routing import Op, detached
from ...kernels.library import sampling
from .common import (
    UNBATCHED,
    PerAxis,
    floats,
    kernel_takes,
    looked_up,
    per_channel,
    require_ndim,
    require_shape,
    widened,
)
from .convolution import require_channels, weighted_taps
from .interpolation import cubic_weights
from .windows import Window

if TYPE_CHECKING:
    from ..._backend import MLXBackend


class Axis(NamedTuple):
    """One spatial axis, and what lies past its ends."""

    length: int
    padding_mode: str
    align_corners: bool

    def padded(self, place: Array) -> Array:
        xp, last = place._backend, self.length - 1
        if self.padding_mode == "zeros":
            return place
        if self.padding_mode == "reflection" and last:
            start, span = (0, last) if self.align_corners else (-0.5, self.length)
            place = start + span - xp.abs(xp.abs(place - start) % (2 * span) - span)
        return xp.where(place <= 0, 0, xp.where(place >= last, last, place))

    def neighbours(self, place: Array, mode: str) -> list[tuple[Array, Operand]]:
        """Whole positions and their weights."""
        xp = place._backend
        if mode == "nearest":
            return [(xp.round(self.padded(place)), 1)]
        place = place if mode == "bicubic" else self.padded(place)
        below = xp.floor(detached(place))
        fraction = place - below
        if mode == "bicubic":
            return [(self.padded(below + i), w) for i, w in enumerate(cubic_weights(fraction), -1)]
        return [(below, 1 - fraction), (below + 1, fraction)]


def _sampled_by_corner(
    xp: MLXBackend,
    x: Array,
    places: Array,
    *,
    mode: str,
    padding: str,
    align_corners: bool,
    is_grid: bool = False,
) -> Array:
    axes = [Axis(length, padding, align_corners) for length in x.shape[-places.shape[-1] :]]
    if is_grid:
        lasts = xp.asarray([axis.length - 1 for axis in axes], dtype=places.dtype)
        places = (places[..., ::-1] * (lasts if align_corners else lasts + 1) + lasts) / 2
    options = []
    for i, axis in enumerate(axes):
        stride, terms = math.prod(later.length for later in axes[i + 1 :]), []
        for position, weight in axis.neighbours(places[..., None, :, i], mode):
            is_inside = (position >= 0) & (position < axis.length)
            offset = xp.astype(xp.where(is_inside, position, 0), dtypes.int64) * stride
            terms.append((offset, is_inside, weight))
        options.append(terms)
    flat = x.reshape(*x.shape[: -len(axes)], math.prod(x.shape[-len(axes) :]))
    total: Operand = 0
    for (offset, is_inside, weight), *others in itertools.product(*options):
        for other in others:
            offset, is_inside, weight = offset + other[0], is_inside & other[1], weight * other[2]
        total = total + xp.where(is_inside, looked_up(flat, offset), 0) * weight
    return xp.asarray(total)


def _suits_kernel(x: Array, places: Array, **options: Any) -> bool:
    channels = x.shape[places.ndim - 2]
    return kernel_takes(x.size, places.size, math.prod(places.shape[:-1]) * channels)


class Sampling(Family):
    #: (..., C, *lengths) at places (..., P, axes), in elements or of a grid, as (..., C, P).
    _sample = Op(
        "nn.sample",
        kernel(
            sampling.sample,
            FLOAT32,
            ShapeCondition("an array is empty or too large", _suits_kernel),
            UNBATCHED,
            differentiable=False,
        ),
        composite(_sampled_by_corner),
    )

    @op
    def grid_sample(
        self,
        input: Array,
        grid: Array,
        mode: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
        padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
        align_corners: bool | None = None,
    ) -> Array:
        """(N, C, H, W) or (N, C, D, H, W), read at the (x, y) or (x, y, z) that `grid` holds.

        -1 and 1 are the ends of each axis.
        """
        require_choice("mode", mode, "bilinear", "nearest", "bicubic")
        require_choice("padding_mode", padding_mode, "zeros", "border", "reflection")
        input, grid = floats(self, input=input, grid=grid)
        require_ndim("input", input, 4, 5)
        require_ndim("grid", grid, input.ndim)
        batch, channels, *lengths = input.shape
        require_shape("grid", grid, (batch, *grid.shape[1:-1], len(lengths)))
        if 0 in lengths:
            raise ValueError(f"input must have no empty spatial axis, got shape {input.shape}")
        places = widened(grid).reshape(batch, math.prod(grid.shape[1:-1]), len(lengths))
        result = self._sample(
            widened(input),
            places,
            mode=mode,
            padding=padding_mode,
            align_corners=bool(align_corners),
            is_grid=True,
        )
        return self._cast(result, input.dtype).reshape(batch, channels, *grid.shape[1:-1])

    @op
    def deform_conv2d(
        self,
        input: Array,
        offset: Array,
        weight: Array,
        bias: Array | None = None,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        mask: Array | None = None,
    ) -> Array:
        """torchvision's `conv2d` whose taps are moved by an `offset` and scaled by a `mask`.

        `offset` is (N, offset groups * taps * 2, H, W), with y before x, for an output of (H, W).
        `mask` has half as many channels.
        """
        xp = self._xp
        input, offset, weight, bias, mask = floats(
            self, input=input, offset=offset, weight=weight, bias=bias, mask=mask
        )
        for name, x in (("input", input), ("offset", offset), ("weight", weight)):
            require_ndim(name, x, 4)
        window = Window.of(2, weight.shape[2:], stride, padding, dilation)
        (batch, channels, *lengths), counts = input.shape, window.counts(input.shape)
        groups, taps = max(channels // max(weight.shape[1], 1), 1), math.prod(window.kernel)
        require_channels(channels, weight, groups)
        require_shape("bias", bias, weight.shape[:1])
        sets = max(offset.shape[1] // (2 * taps), 1)
        require_shape("offset", offset, (batch, sets * taps * 2, *counts))
        require_shape("mask", mask, (batch, sets * taps, *counts))
        if channels % sets:
            raise ValueError(f"offset has {sets} groups, which do not divide {channels} channels")

        moves = widened(offset).reshape(batch, sets, *window.kernel, 2, *counts)
        rows, columns = (s.positions(count) for s, count in zip(window, counts, strict=True))
        usual = np.stack(np.broadcast_arrays(rows[:, None, :, None], columns[:, None, :]), axis=-1)
        places = xp.moveaxis(moves, 4, -1) + xp.asarray(usual, dtype=moves.dtype)
        points = taps * math.prod(counts)
        patches = self._sample(
            widened(input).reshape(batch, sets, channels // sets, *lengths),
            places.reshape(batch, sets, points, 2),
            mode="bilinear",
            padding="zeros",
            align_corners=False,
        )
        if mask is not None:
            patches = patches * mask.reshape(batch, sets, 1, points)
        result = weighted_taps(self._cast(patches, input.dtype), weight, groups, counts)
        return result if bias is None else result + per_channel(bias, result)
