"""Attention in float32, for which MLX has no fused kernel on CUDA."""

import mlx.core as mx

from ...runtime.target import Target
from ..common import GROUP_SIZE, check_size, cooperative_kernel, divide_up, float_word, group_layout

_ATTENTION = cooperative_kernel("attention", ["q", "k", "v"], ["out"], "quads.h")

#: Of a head. A thread holds a quarter of four queries and of their results, in 128 registers.
MAX_WIDTH = 64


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
