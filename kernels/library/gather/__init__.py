"""A gather that checks its indices as it goes."""

import mlx.core as mx

from ...runtime.arrays import A, flattened
from ...runtime.target import Target
from ..common import (
    GROUP_SIZE,
    around,
    as_bits,
    check_size,
    cooperative_kernel,
    divide_up,
    divider,
    group_layout,
    recast_like,
)
from ..common import MAX_SIZE as MAX_SIZE

_GATHER = cooperative_kernel("gather", ["x", "indices"], ["out", "bad_indices"], "quotient.h")

_ELEMENTS_PER_THREAD = 4


def take(target: Target, x: A, indices: mx.array, axis: int) -> tuple[A, mx.array]:
    """`x` at `indices` along an axis, and the bits of an index that is out of range, or 0.

    Neither array is empty. The result has no rules for MLX's transforms.
    """
    out, bad_index = _gather(target, as_bits(target, x, x.shape), indices, axis)
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    return recast_like(target, out, shape, x), bad_index


def _gather(
    target: Target, bits: mx.array, indices: mx.array, axis: int
) -> tuple[mx.array, mx.array]:
    stream = target.stream
    outer, length, inner = around(bits.shape, axis)
    size = outer * indices.size * inner
    check_size("take", bits.size, size)
    groups = divide_up(size, GROUP_SIZE * _ELEMENTS_PER_THREAD)
    layout = group_layout(groups)
    out, bad_indices = _GATHER.launch(
        target,
        [bits, flattened(indices, stream=stream)],
        output_shapes=[(size,), (groups,)],
        output_dtypes=[bits.dtype, mx.uint64],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"U": bits.dtype, "Index": indices.dtype, "ITEMS": _ELEMENTS_PER_THREAD},
        words=(size, length, *divider(inner), *divider(indices.size)),
    )
    return out, mx.max(bad_indices, stream=stream)
