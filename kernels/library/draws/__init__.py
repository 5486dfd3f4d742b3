"""Uniform and normal float64 straight from a key, with no array of random words between."""

import mlx.core as mx

from ...runtime.arrays import Packed
from ...runtime.target import Target
from ..common import (
    GROUP_SIZE,
    MIN_INPUT_SIZE,
    check_size,
    cooperative_kernel,
    divide_up,
    group_layout,
)

_DRAW = cooperative_kernel("draw", ["key"], ["out"], "threefry.h")


def draw(target: Target, key: mx.array, *, use: int, size: int, is_normal: bool) -> Packed:
    """`size` is not 0. `use` is added to the key, and a normal draw takes the next use too.

    The result has no rules for MLX's transforms.
    """
    check_size("random", size)
    count = divide_up(size, 2) if is_normal else size
    layout = group_layout(divide_up(count, 2 * GROUP_SIZE))
    result: Packed = _DRAW.launch(
        target,
        # The launch copies this. On CUDA, two words alone would stay in the host's memory.
        [mx.broadcast_to(key, (MIN_INPUT_SIZE, 2), stream=target.stream)],
        output_shapes=[(size,)],
        output_dtypes=[mx.float64],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"NORMAL": is_normal},
        words=(size, count, use),
    )[0]
    return result
