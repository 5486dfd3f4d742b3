"""The attention for which MLX has no fused kernel on CUDA: in float32, and masked decoding."""

import mlx.core as mx

from ...runtime.arrays import row_strides
from ...runtime.target import Target
from ..common import (
    GROUP_SIZE,
    PACK_BYTES,
    check_size,
    cooperative_kernel,
    divide_up,
    float_word,
    group_layout,
    power_of_two_above,
)

_ATTENTION = cooperative_kernel("attention", ["q", "k", "v"], ["out"], "quads.h")
_DECODING = cooperative_kernel("decoding", ["q", "k", "v", "mask"], ["out"], "greatest.h")

#: Of a head. A thread holds a quarter of four queries and of their results, in 128 registers.
MAX_WIDTH = 64
#: In decoding, a threadgroup's memory holds the query and all its scores.
MAX_DECODED_WIDTH, MAX_DECODED_KEYS = GROUP_SIZE, 4096


def attention(
    target: Target, q: mx.array, k: mx.array, v: mx.array, *, scale: float, is_causal: bool
) -> mx.array:
    """For arrays of (batch, heads, length, width), of which `k` and `v` may have fewer heads.

    No array is empty. The result has no rules for MLX's transforms.
    """
    batch, heads, queries, width = q.shape
    keys, v_width = v.shape[2:]
    check_size("attention", q.size, k.size, v.size, batch * heads * queries * v_width)
    layout = group_layout(batch * heads * divide_up(queries, GROUP_SIZE))
    result: mx.array = _ATTENTION.launch(
        target,
        [q, k, v],
        output_shapes=[(batch, heads, queries, v_width)],
        output_dtypes=[mx.float32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"QUADS": divide_up(max(width, v_width), 16), "CAUSAL": is_causal},
        words=(queries, keys, width, v_width, heads // k.shape[1], float_word(scale)),
    )[0]
    return result


def decoding(
    target: Target, q: mx.array, k: mx.array, v: mx.array, mask: mx.array, *, scale: float
) -> mx.array:
    """As `attention`, for floats of up to 32 bits, and a mask that broadcasts to the scores."""
    batch, heads, queries, width = q.shape
    (keys, v_width), rows = v.shape[2:], batch * heads * queries
    check_size("attention", q.size, k.size, v.size, mask.size, rows * v_width)
    lengths = (1,) * (4 - mask.ndim) + mask.shape
    strides = [step * (n > 1) for n, step in zip(lengths, row_strides(lengths), strict=True)]
    span = power_of_two_above(divide_up(v_width * v.itemsize, PACK_BYTES))
    layout, ratio = group_layout(rows), heads // k.shape[1]
    result: mx.array = _DECODING.launch(
        target,
        [q, k, v, mask],
        output_shapes=[(batch, heads, queries, v_width)],
        output_dtypes=[q.dtype],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"T": q.dtype, "MAX_KEYS": MAX_DECODED_KEYS, "IS_BOOLEAN": mask.dtype == mx.bool_},
        words=(queries, keys, width, v_width, ratio, float_word(scale), heads, span, *strides),
    )[0]
    return result
