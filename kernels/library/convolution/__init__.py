"""A float32 convolution with its channels first, its transpose, and the gradient of its weight.

The three are views of one sum over x, the weight and y. So the gradients of each are the other two.
"""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import mlx.core as mx

from ...runtime.rules import call_with_rules
from ...runtime.target import Target
from ..common import (
    FULL_GRID,
    GROUP_SIZE,
    check_size,
    cooperative_kernel,
    divide_up,
    dividers,
    group_layout,
    in_three,
)

_HEADERS = ("quotient.h", "volume.h", "quads.h")
_CONVOLVE = cooperative_kernel("convolve", ["x", "weight", "plan"], ["out"], *_HEADERS)
_CORRELATE = cooperative_kernel("correlate", ["x", "y", "plan"], ["out"], *_HEADERS)

#: How many channels a threadgroup makes.
TILE = 64
#: A transpose has a threadgroup along y for each position within a stride.
MAX_PHASES = 4096
#: The fewest positions that are worth a threadgroup of their own in the gradient of a weight.
_MIN_CHUNK = 256


class Geometry(NamedTuple):
    """A convolution of x (N, C, *lengths) to y (N, O, *counts), by (O, C / groups, *kernel)."""

    lengths: tuple[int, ...]
    counts: tuple[int, ...]
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    #: Before each axis. The counts tell what comes after.
    paddings: tuple[int, ...]
    groups: int


def convolve(target: Target, x: mx.array, weight: mx.array, geometry: Geometry) -> mx.array:
    """y from x. No array is empty, and there is no rule for vmap."""

    def vjp(arrays: Sequence[mx.array], y: mx.array, _out: mx.array) -> list[mx.array]:
        x, weight = arrays
        return [transpose(target, y, weight, geometry), correlate(target, x, y, geometry)]

    return call_with_rules(
        target, lambda x, w: _convolve(target, x, w, geometry, False), x, weight, vjp=vjp
    )


def transpose(target: Target, y: mx.array, weight: mx.array, geometry: Geometry) -> mx.array:
    """x from y."""

    def vjp(arrays: Sequence[mx.array], x: mx.array, _out: mx.array) -> list[mx.array]:
        y, weight = arrays
        return [convolve(target, x, weight, geometry), correlate(target, x, y, geometry)]

    return call_with_rules(
        target, lambda y, w: _convolve(target, y, w, geometry, True), y, weight, vjp=vjp
    )


def correlate(target: Target, x: mx.array, y: mx.array, geometry: Geometry) -> mx.array:
    """The weight from x and y."""

    def vjp(arrays: Sequence[mx.array], weight: mx.array, _out: mx.array) -> list[mx.array]:
        x, y = arrays
        return [transpose(target, y, weight, geometry), convolve(target, x, weight, geometry)]

    return call_with_rules(target, lambda x, y: _correlate(target, x, y, geometry), x, y, vjp=vjp)


class _Plan(NamedTuple):
    """What convolve.h describes, and all of its words after the first five."""

    table: mx.array
    phases: int
    #: How many positions of one item of the batch a phase has.
    places: int
    words: tuple[int, ...]


@lru_cache(maxsize=256)
def _plan(geometry: Geometry, transposed: bool) -> _Plan:
    lengths, counts, kernel, strides, dilations = map(in_three, geometry[:5])
    spreads: tuple[int, ...] = (1, 1, 1)
    shifts = [
        [tap * dilation - padding for tap in range(taps)]
        for taps, dilation, padding in zip(
            kernel, dilations, in_three(geometry.paddings, 0), strict=True
        )
    ]
    if transposed:
        lengths, counts, strides, spreads = counts, lengths, spreads, strides
    phases: dict[tuple[int, ...], list[tuple[int, ...]]]
    phases = {origin: [] for origin in itertools.product(*map(range, spreads))}
    for number, shift in enumerate(itertools.product(*shifts)):
        steps, origin = zip(*map(divmod, shift, spreads), strict=True)
        phases[origin].append((*(-step if transposed else step for step in steps), number, 0))
    ends = itertools.pairwise(itertools.accumulate(map(len, phases.values()), initial=len(phases)))
    heads = [(*origin, *span) for origin, span in zip(phases, ends, strict=True)]
    table = mx.array([*heads, *itertools.chain(*phases.values())], mx.int32)
    sides = tuple(map(divide_up, counts, spreads))
    words = (*lengths, *counts, *strides, *spreads, *dividers(sides))
    return _Plan(table, len(phases), math.prod(sides), words)


def _convolve(
    target: Target, x: mx.array, weight: mx.array, geometry: Geometry, transposed: bool
) -> mx.array:
    plan, groups, stream = _plan(geometry, transposed), geometry.groups, target.stream
    grouped = mx.reshape(
        weight, (groups, weight.shape[0] // groups, weight.shape[1], -1), stream=stream
    )
    weight = mx.transpose(grouped, (0, 3, 1, 2) if transposed else (0, 3, 2, 1), stream=stream)
    outs, places = weight.shape[3], x.shape[0] * plan.places
    shape = (x.shape[0], groups * outs, *(geometry.lengths if transposed else geometry.counts))
    check_size("convolution", x.size, weight.size, math.prod(shape))
    tiles = divide_up(places, GROUP_SIZE) * groups * divide_up(outs, TILE)
    layout = group_layout(tiles, plan.phases)
    # The channels of one step. More would not fit in Metal's threadgroup memory.
    depth = 16 if target.dialect == "cuda" and weight.shape[2] > 8 else 8
    result: mx.array = _CONVOLVE.launch(
        target,
        [x, weight, plan.table],
        output_shapes=[shape],
        output_dtypes=[mx.float32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"DEPTH": depth, "GROUPS_PER_CORE": 2},
        words=(places, *weight.shape, *plan.words),
    )[0]
    return result


def _correlate(target: Target, x: mx.array, y: mx.array, geometry: Geometry) -> mx.array:
    plan, groups, taps = _plan(geometry, False), geometry.groups, math.prod(geometry.kernel)
    ins, outs, places = x.shape[1] // groups, y.shape[1] // groups, y.shape[0] * plan.places
    tiles = groups * divide_up(outs, TILE) * divide_up(ins * taps, TILE)
    layout = group_layout(tiles, max(min(places // _MIN_CHUNK, FULL_GRID // 4 // tiles), 1))
    (sums,) = _CORRELATE.launch(
        target,
        [x, y, plan.table],
        output_shapes=[(layout.chunks, y.shape[1] * ins * taps)],
        output_dtypes=[mx.float32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        words=(places, groups, taps, ins, outs, *plan.words),
    )
    stream = target.stream  # On CUDA, MLX's sum down a few columns is slower than this product.
    total = mx.matmul(mx.ones(layout.chunks, stream=stream), sums, stream=stream)
    return mx.reshape(total, (y.shape[1], ins, *geometry.kernel), stream=stream)
