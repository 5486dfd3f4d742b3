"""Sums and maxima over windows that a table gives for each axis: pools, resizes and folds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...runtime.arrays import flattened
from ...runtime.kernel import Kernel
from ...runtime.rules import call_with_rules
from ...runtime.target import Target
from ..common import (
    GROUP_SIZE,
    MIN_INPUT_SIZE,
    check_size,
    cooperative_kernel,
    divide_up,
    dividers,
    float_word,
    group_layout,
    in_three,
)

_HEADERS = ("quotient.h", "volume.h", "stencil.h")
_SUM = cooperative_kernel("stencil_sum", ["x", "weights", "positions"], ["out"], *_HEADERS)
_MAX = cooperative_kernel("stencil_max", ["x", "positions"], ["out", "indices"], *_HEADERS)
_RETURN = cooperative_kernel("stencil_return", ["x", "indices", "positions"], ["out"], *_HEADERS)

_PLANES_PER_THREAD = 4


class Taps(NamedTuple):
    """Along an axis of `length`, element `j` is made of those at `positions[:, j]` within it."""

    length: int
    positions: NDArray[Any]
    weights: NDArray[Any] | None = None

    @property
    def is_inside(self) -> NDArray[Any]:
        return (self.positions >= 0) & (self.positions < self.length)

    def transposed(self) -> Taps:
        """Each element gathers from those that read it, so the order of its terms is fixed."""
        taps, readers = np.nonzero(self.is_inside)
        order = np.argsort(self.positions[taps, readers], kind="stable")
        taps, readers = taps[order], readers[order]
        read = self.positions[taps, readers]
        ranks = np.arange(len(read)) - np.searchsorted(read, read)

        def table(values: NDArray[Any], fill: int) -> NDArray[Any]:
            filled = np.full((ranks.max(initial=0) + 1, self.length), fill, values.dtype)
            filled[ranks, read] = values
            return filled

        weights = None if self.weights is None else table(self.weights[taps, readers], 0)
        return Taps(self.positions.shape[1], table(readers, -1), weights)


class Stencil:
    """Taps for each of the last axes of an array, three at most, with their tables for a GPU."""

    def __init__(self, axes: Sequence[Taps]) -> None:
        self.axes = tuple(axes)
        self.lengths = tuple(axis.length for axis in axes)
        self.taps, self.counts = zip(*(axis.positions.shape for axis in axes), strict=True)

    @cached_property
    def is_small(self) -> bool:
        """Whether a cache may hold hundreds like it, with their transposes."""
        return sum(axis.positions.size + axis.length for axis in self.axes) <= 1 << 14

    @cached_property
    def transposed(self) -> Stencil:
        return Stencil([axis.transposed() for axis in self.axes])

    @cached_property
    def has_empty_window(self) -> bool:
        return not all(axis.is_inside.any(axis=0).all() for axis in self.axes)

    @cached_property
    def _positions(self) -> mx.array:
        tables = [np.where(axis.is_inside, axis.positions, -1) for axis in self.axes]
        return _joined(tables, 0, np.int32)

    @cached_property
    def _weights(self) -> mx.array:
        tables = [np.ones(a.positions.shape) if a.weights is None else a.weights for a in self.axes]
        return _joined(tables, 1, np.float32)

    @cached_property
    def _words(self) -> tuple[int, ...]:
        return (*in_three(self.lengths), *in_three(self.taps), *dividers(in_three(self.counts)))


def _joined(tables: list[NDArray[Any]], missing: int, dtype: type) -> mx.array:
    parts: list[Any] = [[missing] * (3 - len(tables)), *map(np.ravel, tables), [0] * MIN_INPUT_SIZE]
    return mx.array(np.concatenate(parts).astype(dtype))


def weighted_sum(target: Target, x: mx.array, stencil: Stencil, divisor: int = 1) -> mx.array:
    """For an array of real floats that is not empty."""
    return call_with_rules(
        target,
        lambda x: _launch(target, _SUM, stencil, x, stencil._weights, divisor=divisor)[0],
        x,
        vjp=lambda _x, pulled, _out: weighted_sum(target, pulled, stencil.transposed, divisor),
        vmap=lambda x, axis: (
            weighted_sum(target, _in_front(target, x, axis), stencil, divisor),
            0,
        ),
    )


def maximum(target: Target, x: mx.array, stencil: Stencil, indices: bool) -> tuple[mx.array, ...]:
    """The greatest taps, and if asked their flat positions. There is no rule for vmap."""

    def vjp(_x: mx.array, cotangents: Sequence[mx.array], outputs: Sequence[mx.array]) -> mx.array:
        chosen = mx.stop_gradient(outputs[1], stream=target.stream)
        return return_to_chosen(target, cotangents[0], chosen, stencil)

    values, chosen = call_with_rules(
        target,
        lambda x: _launch(target, _MAX, stencil, x, indices=indices or target.traced),
        x,
        vjp=vjp,
    )
    return (values, chosen) if indices else (values,)


def return_to_chosen(target: Target, y: mx.array, chosen: mx.array, stencil: Stencil) -> mx.array:
    """The gradient of `maximum`: each element of `y`, added at the position that was chosen."""
    stream, first = target.stream, -len(stencil.axes)

    def vjp(arrays: Sequence[mx.array], cotangent: mx.array, _out: mx.array) -> list[mx.array]:
        planes, places = (flattened(one, first, stream=stream) for one in (cotangent, arrays[1]))
        taken = mx.take_along_axis(
            planes, mx.stop_gradient(places, stream=stream), -1, stream=stream
        )
        return [mx.reshape(taken, y.shape, stream=stream), arrays[1]]

    return call_with_rules(
        target,
        lambda *arrays: _launch(target, _RETURN, stencil.transposed, *arrays)[0],
        y,
        chosen,
        vjp=vjp,
    )


def _in_front(target: Target, x: mx.array, axis: int) -> mx.array:
    return mx.moveaxis(x, axis, 0, stream=target.stream)


def _launch(
    target: Target,
    kernel: Kernel,
    stencil: Stencil,
    x: mx.array,
    *others: mx.array,
    indices: bool = False,
    divisor: int = 1,
) -> list[mx.array]:
    leading = x.shape[: -len(stencil.axes)]
    planes, area, shape = math.prod(leading), math.prod(stencil.counts), (*leading, *stencil.counts)
    check_size("a window", x.size, planes * area)
    layout = group_layout(divide_up(divide_up(planes, _PLANES_PER_THREAD) * area, GROUP_SIZE))
    count = len(kernel.definition.output_names)
    return kernel.launch(
        target,
        [x, *others, stencil._positions],
        output_shapes=[shape, shape if indices else (1,)][:count],
        output_dtypes=[x.dtype, mx.int32][:count],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"T": x.dtype, "INDICES": indices},
        words=(planes, *stencil._words, float_word(divisor)),
    )
