"""LU and QR of strips of float32, which are no wider than tall, a panel of columns at a time.

A kernel factors the panel, and MLX's products update the strip. No step changes a shape, so that
each reuses the launches and the buffers of the one before. panels.h is the other half.
"""

import math
from typing import Any

import mlx.core as mx

from ...runtime.arrays import Shape
from ...runtime.kernel import Kernel
from ...runtime.target import Target
from ..common import GROUP_SIZE, check_size, cooperative_kernel, placeholder
from .teams import over_stacks

_HEADERS = "numbers.h", "panels.h"
_LU_PANEL = cooperative_kernel(
    "lu_panel", ["strip", "earlier"], ["pivots", "corner", "lower"], *_HEADERS
)
_LU_EXCHANGE = cooperative_kernel(
    "lu_exchange", ["strip", "pivots", "corner", "lower"], ["out", "upper"], *_HEADERS
)
_QR_PANEL = cooperative_kernel(
    "qr_panel", ["strip", "earlier"], ["weights", "vectors", "weighted"], *_HEADERS
)
_PANEL, _THREADS = 32, 512


def lu(target: Target, x: mx.array) -> tuple[Any, ...]:
    """Both factors in one matrix, the int32 pivots, and whether none of those is zero."""

    def run(x: mx.array) -> list[mx.array]:
        (*stack, rows, width), stream = x.shape, target.stream
        strip, pivots = _transposed(target, x), placeholder(target, mx.int32)
        for start in range(0, width, _PANEL):
            panel = _factor_panel(target, _LU_PANEL, strip, pivots, start, (_PANEL, _PANEL))
            strip, upper = _LU_EXCHANGE.launch(
                target,
                [strip, *panel],
                output_shapes=[strip.shape, (*stack, width, _PANEL)],
                output_dtypes=[mx.float32] * 2,
                grid=(math.prod(stack) * width * GROUP_SIZE, 1, 1),
                threadgroup=(GROUP_SIZE, 1, 1),
                words=(width, rows, start),
            )
            pivots, _, lower = panel
            if start + _PANEL < width:
                strip = mx.addmm(strip, upper, lower, alpha=-1, stream=stream)
        is_regular = mx.all(mx.diagonal(strip, 0, -2, -1, stream=stream), axis=-1, stream=stream)
        return [mx.swapaxes(strip, -1, -2, stream=stream), pivots, is_regular]

    return over_stacks(target, run, x)


def reflectors(target: Target, x: mx.array) -> tuple[Any, ...]:
    """The vectors of Householder's reflections, R, and the reciprocal of each one's weight."""

    def run(x: mx.array) -> list[mx.array]:
        (rows, width), stream, panels = x.shape[-2:], target.stream, []
        strip, weights = _transposed(target, x), placeholder(target, mx.float32)
        for start in range(0, width, _PANEL):
            weights, vectors, weighted = _factor_panel(
                target, _QR_PANEL, strip, weights, start, (_PANEL, rows)
            )
            along = mx.matmul(strip, mx.swapaxes(vectors, -1, -2, stream=stream), stream=stream)
            strip = mx.addmm(strip, along, weighted, alpha=-1, stream=stream)
            panels.append(vectors)
        with mx.stream(stream):
            vectors = mx.concatenate(panels, axis=-2)[..., :width, :].swapaxes(-1, -2)
            return [vectors, mx.triu(strip[..., :width].swapaxes(-1, -2)), weights]

    return over_stacks(target, run, x)


def _transposed(target: Target, x: mx.array) -> mx.array:
    check_size("a strip", x.size // x.shape[-1] * max(x.shape[-1], _PANEL))
    return mx.contiguous(mx.swapaxes(x, -1, -2, stream=target.stream), stream=target.stream)


def _factor_panel(
    target: Target, kernel: Kernel, strip: mx.array, earlier: mx.array, start: int, second: Shape
) -> list[Any]:
    """A number for each column so far, an array of the `second` shape, and one like the panel."""
    *stack, width, rows = strip.shape
    return kernel.launch(
        target,
        [strip, earlier],
        output_shapes=[(*stack, width), (*stack, *second), (*stack, _PANEL, rows)],
        output_dtypes=[earlier.dtype, mx.float32, mx.float32],
        grid=(math.prod(stack) * _THREADS, 1, 1),
        threadgroup=(_THREADS, 1, 1),
        template={"GROUPS_PER_CORE": 1},
        words=(width, rows, start),
    )
