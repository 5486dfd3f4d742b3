"""A scatter that takes every dtype, and settles repeated indices as NumPy does."""

from collections.abc import Sequence
from typing import Any

import mlx.core as mx

from ...runtime.arrays import A, AnyArray, flattened, moved, reshaped
from ...runtime.rules import batch_first, call_with_rules, differentiable_take, end_to_end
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

_CLAIM = cooperative_kernel("scatter_claim", ["rows"], ["writers"], atomic_outputs=True)
_MERGE = cooperative_kernel(
    "scatter_merge", ["x", "rows", "writers", "values"], ["out", "bad_index"], "quotient.h"
)

_ELEMENTS_PER_THREAD = 8


def scatter_rows(target: Target, x: A, rows: mx.array, values: A) -> A:
    """A 2-d `x` after `x[rows] = values`. Where the int64 `rows` repeat, the last one wins."""
    check_size("scatter", x.size, values.size)
    if x.size == 0 or rows.size == 0:
        return reshaped(x, x.shape, target.stream)
    result: A = call_with_rules(
        target,
        lambda x, rows, values: scatter_and_check(target, x, rows, values)[0],
        x,
        mx.stop_gradient(rows, stream=target.stream),
        values,
        vmap=lambda arrays, axes: _vmap(target, arrays, axes),
        vjp=lambda arrays, cotangent, _out: _vjp(target, arrays, cotangent),
    )
    return result


def scatter_and_check(target: Target, x: A, rows: mx.array, values: A) -> tuple[A, mx.array]:
    """`scatter_rows` and 0, or if a row is out of range, `x` as it was and that row.

    No array is empty. The results have no rules for MLX's transforms.
    """
    stream, rows = target.stream, flattened(rows, stream=target.stream)
    # The two words of a complex128 are two columns.
    bits = mx.reshape(as_bits(target, x, x.shape), (x.shape[0], -1), stream=stream)
    new_bits = mx.reshape(as_bits(target, values, values.shape), (rows.size, -1), stream=stream)
    check_size("scatter", bits.size, new_bits.size)
    layout = group_layout(divide_up(rows.size, GROUP_SIZE))
    (writers,) = _CLAIM.launch(
        target,
        [rows],
        output_shapes=[(x.shape[0] + 1,)],
        output_dtypes=[mx.uint32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        init_value=0,
        words=(x.shape[0],),
    )
    layout = group_layout(divide_up(bits.size, GROUP_SIZE * _ELEMENTS_PER_THREAD))
    out, bad_index = _MERGE.launch(
        target,
        [bits, rows, writers, new_bits],
        output_shapes=[bits.shape, ()],
        output_dtypes=[bits.dtype, mx.int64],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"U": bits.dtype, "ITEMS": _ELEMENTS_PER_THREAD},
        words=divider(bits.shape[1]),
    )
    return recast_like(target, out, x.shape, x), bad_index


def _vmap(
    target: Target, arrays: Sequence[Any], axes: Sequence[int | None]
) -> tuple[AnyArray, int]:
    stream = target.stream
    x, rows, values = batch_first(target.stream, arrays, axes)
    stacked = scatter_rows(
        target,
        moved(flattened, x, 0, 1, stream=stream),
        end_to_end(target, rows, x.shape[1]),
        moved(flattened, values, 0, 1, stream=stream),
    )
    return reshaped(stacked, x.shape, stream), 0


def _vjp(target: Target, arrays: Sequence[mx.array], cotangent: mx.array) -> list[mx.array]:
    stream = target.stream
    x, rows, values = arrays
    # Scattering each entry's own number shows which entries won.
    numbers = mx.expand_dims(mx.arange(rows.size, stream=stream), 1, stream=stream)
    winners = scatter_rows(
        target, mx.zeros((x.shape[0], 1), mx.int32, stream=stream), rows, numbers
    )
    won = mx.equal(mx.take(winners, rows, 0, stream=stream), numbers, stream=stream)
    nothing = mx.zeros_like(values, stream=stream)
    taken = differentiable_take(cotangent, rows, 0, stream=stream)
    return [
        scatter_rows(target, cotangent, rows, nothing),
        mx.zeros_like(rows, stream=stream),
        mx.where(won, taken, nothing, stream=stream),
    ]
