"""`roll` in one launch, where joining two slices takes two."""

import math

import mlx.core as mx

from ...runtime.arrays import A
from ...runtime.target import Target
from ..common import (
    GROUP_SIZE,
    as_bits,
    check_size,
    cooperative_kernel,
    divide_up,
    divider,
    group_layout,
    recast_like,
)

_ROTATE = cooperative_kernel("rotate", ["x"], ["out"], "quotient.h")

_ELEMENTS_PER_THREAD = 8


def rotate(target: Target, x: A, *, axis: int, cut: int) -> A:
    """`x` from position `cut` on along an axis, and then what came before. There are no rules."""
    bits: mx.array = as_bits(target, x, x.shape)
    row: int = math.prod(bits.shape[axis:])
    check_size("roll", bits.size)
    layout = group_layout(divide_up(bits.size, GROUP_SIZE * _ELEMENTS_PER_THREAD))
    (out,) = _ROTATE.launch(
        target,
        [bits],
        output_shapes=[bits.shape],
        output_dtypes=[bits.dtype],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"U": bits.dtype, "ITEMS": _ELEMENTS_PER_THREAD},
        words=(bits.size, cut * row // x.shape[axis], *divider(row)),
    )
    return recast_like(target, out, x.shape, x)
