"""Layer norm and cross entropy, which read each row from memory once. On CUDA, MLX's do not."""

import mlx.core as mx

from ...runtime.target import Target
from ..common import (
    GROUP_SIZE,
    PACK_BYTES,
    SIMD_SIZE,
    check_size,
    cooperative_kernel,
    divide_up,
    float_word,
    group_layout,
    power_of_two_above,
    row_layout,
)

_LAYER_NORM = cooperative_kernel("layer_norm", ["x", "weight", "bias"], ["out"])
_CROSS_ENTROPY = cooperative_kernel("cross_entropy", ["logits", "labels"], ["out"], "greatest.h")

_MAX_PACKS = 8


def takes_rows(nbytes: int) -> bool:
    return nbytes % PACK_BYTES == 0 and 0 < nbytes <= PACK_BYTES * _MAX_PACKS * GROUP_SIZE


def layer_norm(target: Target, x: mx.array, *affine: mx.array, eps: float) -> mx.array:
    """Over the last axis. A weight may follow `x`, and then a bias. There are no rules."""
    check_size("layer_norm", x.size)
    length = x.shape[-1]
    rows, packs = x.size // length, length * x.itemsize // PACK_BYTES
    is_short = packs <= _MAX_PACKS * SIMD_SIZE
    team = min(power_of_two_above(packs), SIMD_SIZE) if is_short else GROUP_SIZE
    teams, share = GROUP_SIZE // team, power_of_two_above(divide_up(packs, team))
    x = mx.contiguous(x, stream=target.stream)  # Or it would be copied for each of its places.
    result: mx.array = _LAYER_NORM.launch(
        target,
        (x, *affine, x, x)[:3],
        output_shapes=[x.shape],
        output_dtypes=[x.dtype],
        grid=(divide_up(rows, teams) * team, teams, 1),
        threadgroup=(team, teams, 1),
        template={"T": x.dtype, "PACKS": share, "AFFINE": len(affine)},
        words=(rows, length, float_word(eps)),
    )[0]
    return result


def cross_entropy(target: Target, logits: mx.array, labels: mx.array) -> mx.array:
    """Of float32 along the last axis, for labels that are within it. There are no rules."""
    check_size("cross_entropy", logits.size)
    rows, length = labels.size, logits.shape[-1]
    layout = row_layout(rows, length, mx.float32)
    layout = layout if layout.chunks == 1 else group_layout(rows)
    result: mx.array = _CROSS_ENTROPY.launch(
        target,
        [logits, labels],
        output_shapes=[labels.shape],
        output_dtypes=[mx.float32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        words=(rows, length),
    )[0]
    return result
