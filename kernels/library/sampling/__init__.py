"""Reads an array between its elements, for `grid_sample` and deformable convolution."""

import math

import mlx.core as mx

from ...runtime.target import Target
from ..common import GROUP_SIZE, check_size, cooperative_kernel, divide_up, divider, group_layout

_SAMPLE = cooperative_kernel("sample", ["x", "places"], ["out"], "quotient.h", "sampling.h")

_TAPS = {"nearest": 1, "bilinear": 2, "bicubic": 4}
_PADDINGS = ("zeros", "border", "reflection")
_CHANNELS_PER_THREAD = 8


def sample(
    target: Target,
    x: mx.array,
    places: mx.array,
    *,
    mode: str,
    padding: str,
    align_corners: bool,
    is_grid: bool = False,
) -> mx.array:
    """float32 (..., C, *lengths) at `places` (..., P, 2 or 3 axes), as (..., C, P).

    Places count elements, unless they are as in `grid_sample`. No array is empty. The result has no
    rules for MLX's transforms.
    """
    *leading, points, axes = places.shape
    batch, (channels, *lengths) = math.prod(leading), x.shape[len(leading) :]
    check_size("grid_sample", x.size, places.size, batch * channels * points)
    each = 4 if _TAPS[mode] ** axes <= 4 else 1  # More corners would not fit in registers.
    threads = divide_up(points, each)
    lines = batch * divide_up(channels, _CHANNELS_PER_THREAD)
    layout = group_layout(divide_up(lines * threads, GROUP_SIZE))
    constants = {"AXES": axes, "TAPS": _TAPS[mode], "POINTS": each, "GRID": is_grid}
    edges = (_PADDINGS.index(padding), int(align_corners), *lengths)
    result: mx.array = _SAMPLE.launch(
        target,
        [x, places],
        output_shapes=[(*leading, channels, points)],
        output_dtypes=[mx.float32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={**constants, "SHARE": _CHANNELS_PER_THREAD},
        words=(batch, channels, points, *divider(threads), *edges),
    )[0]
    return result
