"""Stream compaction: what a mask selects, packed in order.

The shape of a result depends on the data, so each function reads one count back.
"""

from typing import Any, NamedTuple, cast

import mlx.core as mx

from ...runtime.arrays import COMPLEX128, A, AnyArray, moved, stored_shape, zeros
from ...runtime.rules import call_with_rules
from ...runtime.target import Target
from ..common import (
    FULL_GRID,
    GROUP_SIZE,
    MIN_INPUT_SIZE,
    PACK_BYTES,
    Layout,
    as_bits,
    check_size,
    cooperative_kernel,
    divide_up,
    group_layout,
    order_code,
    parameter,
    recast,
)
from ..indexing import scatter_rows

_COUNT = cooperative_kernel("compaction_count", ["mask"], ["counts"])
_WRITE = cooperative_kernel("compaction_write", ["mask", "counts", "x"], ["out"])
_HEADS = cooperative_kernel("run_heads", ["x", "code"], ["heads"], "order.h")

_HEADS_PER_THREAD = 4


class _Selection(NamedTuple):
    """A flat mask whose set elements have been counted, by chunk and in all."""

    mask: mx.array
    counts: mx.array
    size: int


def flatnonzero(target: Target, mask: mx.array) -> mx.array:
    """The flat positions at which a boolean array is set."""
    check_size("nonzero", mask.size)
    return _positions(target, _count(target, mask))


def compress(target: Target, x: A, mask: mx.array) -> A:
    """`x[mask]`, for 1-d arrays of one length."""
    check_size("boolean indexing", mask.size)
    return _values(target, _count(target, mask), x)


def run_starts(target: Target, sorted_x: AnyArray, positions: bool = True) -> tuple[Any, ...]:
    """The first element of each run of equal values in a 1-d array, and if asked its position.

    Each NaN is a run of its own, and -0 equals 0.
    """
    check_size("unique", sorted_x.size)
    selection = _count(target, _heads(target, sorted_x))
    values = _values(target, selection, sorted_x)
    return (values, _positions(target, selection)) if positions else (values,)


def _heads(target: Target, x: AnyArray) -> mx.array:
    if x.size == 0:
        return mx.zeros((0,), mx.bool_, stream=target.stream)
    bits = as_bits(target, moved(mx.stop_gradient, x, stream=target.stream), x.shape)
    code = order_code(mx.float64 if x.dtype is COMPLEX128 else x.dtype)
    layout = group_layout(divide_up(x.size, GROUP_SIZE * _HEADS_PER_THREAD))
    heads: mx.array = _HEADS.launch(
        target,
        [bits, parameter(target, code)],
        output_shapes=[x.shape],
        output_dtypes=[mx.bool_],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"U": bits.dtype, "ITEMS": _HEADS_PER_THREAD, "PARTS": bits.size // x.size},
    )[0]
    return heads


def _layout(mask: mx.array) -> Layout:
    steps = divide_up(mask.size, GROUP_SIZE * PACK_BYTES)
    return group_layout(1, min(max(steps // 2, MIN_INPUT_SIZE), FULL_GRID))


def _count(target: Target, mask: mx.array) -> _Selection:
    if mask.size == 0:
        return _Selection(mask, mx.zeros((0,), mx.uint32, stream=target.stream), 0)
    flags, counts, total = _count_chunks(target, mx.stop_gradient(mask, stream=target.stream))
    target.evaluate(total)
    return _Selection(flags, counts, int(total))


def _count_chunks(target: Target, mask: mx.array) -> tuple[mx.array, mx.array, mx.array]:
    flags, layout = as_bits(target, mask, (mask.size,)), _layout(mask)
    (counts,) = _COUNT.launch(
        target,
        [flags],
        output_shapes=[(layout.chunks,)],
        output_dtypes=[mx.uint32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
    )
    return flags, counts, mx.sum(counts, stream=target.stream)


def _write(target: Target, selection: _Selection, x: AnyArray | None) -> Any:
    """The selected elements of `x`, or without it their positions."""
    dtype = mx.int64 if x is None else x.dtype
    if selection.size == 0:
        return zeros((0,), dtype, target.stream)
    source = selection.mask if x is None else as_bits(target, x, x.shape)
    stored, layout = mx.int64 if x is None else source.dtype, _layout(selection.mask)
    (out,) = _WRITE.launch(
        target,
        [selection.mask, selection.counts, source],
        output_shapes=[stored_shape((selection.size,), dtype)],
        output_dtypes=[stored],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={
            "Out": stored,
            "VALUES": x is not None,
            "PARTS": source.size // selection.mask.size,
        },
    )
    return recast(target, out, (selection.size,), dtype)


def _positions(target: Target, selection: _Selection) -> mx.array:
    return cast(mx.array, _write(target, selection, None))


def _values(target: Target, selection: _Selection, x: A) -> A:
    stream = target.stream

    def vjp(x: mx.array, cotangent: mx.array, _out: mx.array) -> mx.array:
        nothing = mx.zeros((x.size, 1), x.dtype, stream=stream)
        column = mx.expand_dims(cotangent, 1, stream=stream)
        spread = scatter_rows(target, nothing, _positions(target, selection), column)
        return mx.squeeze(spread, 1, stream=stream)

    def vmap(x: AnyArray, axis: int) -> tuple[AnyArray, int]:
        return moved(mx.take, x, _positions(target, selection), 1 - axis, stream=stream), axis

    result: A = call_with_rules(
        target, lambda x: _write(target, selection, x), x, vmap=vmap, vjp=vjp
    )
    return result
