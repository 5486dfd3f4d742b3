"""Binary search, and the ops that are made of it."""

import math
from typing import Literal

import mlx.core as mx

from ...runtime.arrays import COMPLEX128, AnyArray, reshaped
from ...runtime.rules import batch_first, call_with_rules
from ...runtime.target import Target
from ..common import (
    FULL_GRID,
    GROUP_SIZE,
    ORDER_CODES,
    as_bits,
    check_size,
    cooperative_kernel,
    divide_up,
    group_layout,
    order_code,
    widened,
)
from ..scan import cumulative_sum
from ..sort import complex_keys, sort

_SEARCH = cooperative_kernel("search", ["sorted", "values"], ["out"], "order.h")
_SEARCH_PAIRS = cooperative_kernel(
    "search_pairs", ["sorted_major", "sorted_minor", "major", "minor"], ["out"]
)

_FENCE_BYTES = 16 * 1024
_VALUES_PER_GROUP = 4 * GROUP_SIZE

_Question = Literal["left", "right", "member"]


def searchsorted(
    target: Target, sorted_x: AnyArray, values: AnyArray, side: Literal["left", "right"]
) -> mx.array:
    """Where each value would go in an ascending 1-d array of its dtype, with NaN last."""
    return _search(target, sorted_x, values, side)


def isin(target: Target, x: AnyArray, candidates: AnyArray) -> mx.array:
    """Whether each element equals any of the candidates, which have its dtype."""
    check_size("isin", x.size, candidates.size)
    flat = reshaped(candidates, (candidates.size,), target.stream)
    return _search(target, sort(target, flat, 0, descending=False), x, "member")


def repeat_indices(target: Target, counts: mx.array) -> mx.array:
    """The ascending array in which each `i` occurs `counts[i]` times. Reads its size back."""
    stream = target.stream
    if counts.size == 0:
        return mx.zeros((0,), mx.int64, stream=stream)
    lowest, highest, total = (f(counts, stream=stream) for f in (mx.min, mx.max, mx.sum))
    target.evaluate(lowest, highest, total)
    if int(lowest) < 0:
        raise ValueError(f"repeat: counts must not be negative, but one is {int(lowest)}")
    # The highest count is checked too, because huge ones can wrap around to a small total.
    check_size("repeat", counts.size, int(highest), int(total))
    ends = cumulative_sum(target, counts.astype(mx.uint32, stream=stream), 0)
    return _search(target, ends, mx.arange(int(total), dtype=mx.uint32, stream=stream), "right")


def _search(target: Target, sorted_x: AnyArray, values: AnyArray, question: _Question) -> mx.array:
    """Any leading axes of `sorted_x` are a batch, with which `values` starts too."""
    check_size("searchsorted", sorted_x.size, values.size)

    def vmap(
        arrays: tuple[AnyArray, AnyArray], axes: tuple[int | None, ...]
    ) -> tuple[mx.array, int]:
        sorted_x, values = arrays
        if axes[0] is None and axes[1] is not None and sorted_x.ndim == 1:
            return _search(target, sorted_x, values, question), axes[1]
        sorted_x, values = batch_first(target.stream, arrays, axes)
        return _search(target, sorted_x, values, question), 0

    return call_with_rules(
        target,
        lambda sorted_x, values: _launch(target, sorted_x, values, question),
        sorted_x,
        values,
        vmap=vmap,
    )


def _launch(target: Target, sorted_x: AnyArray, values: AnyArray, question: _Question) -> mx.array:
    dtype = mx.bool_ if question == "member" else mx.int64
    if sorted_x.size == 0 or values.size == 0:
        return mx.zeros(values.shape, dtype, stream=target.stream)
    if values.dtype is COMPLEX128:
        return _search_complex(target, sorted_x, values, question)
    rows = math.prod(sorted_x.shape[:-1])
    sorted_bits = as_bits(target, sorted_x, (rows, -1))
    code = order_code(values.dtype) + ORDER_CODES * (question == "right")
    count, length = values.size // rows, sorted_x.shape[-1]
    fences = _FENCE_BYTES // widened(values.dtype).size
    # Fewer threadgroups leave more of the cache to the part of a long search that needs it.
    most = FULL_GRID if length <= fences else FULL_GRID // 8
    groups = max(min(divide_up(count, _VALUES_PER_GROUP), most // rows), 1)
    # Loading a fence costs as much as a step of one search.
    stride = divide_up(length, min(fences, divide_up(count, groups)))
    layout = group_layout(rows, groups)
    out: mx.array = _SEARCH.launch(
        target,
        [sorted_bits, as_bits(target, values, (rows, -1))],
        output_shapes=[values.shape],
        output_dtypes=[dtype],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"U": sorted_bits.dtype, "MEMBERSHIP": question == "member", "FENCES": fences},
        words=(code, stride),
    )[0]
    return out


def _search_complex(
    target: Target, sorted_x: AnyArray, values: AnyArray, question: _Question
) -> mx.array:
    length = sorted_x.shape[-1]
    flat = reshaped(values, (values.size,), target.stream)  # Metal passes no pointer for 0-d.
    layout = group_layout(divide_up(values.size, GROUP_SIZE))
    out: mx.array = _SEARCH_PAIRS.launch(
        target,
        [*complex_keys(target, sorted_x), *complex_keys(target, flat)],
        output_shapes=[values.shape],
        output_dtypes=[mx.bool_ if question == "member" else mx.int64],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"MEMBERSHIP": question == "member"},
        words=(
            values.size,
            values.size * length // sorted_x.size,
            length,
            int(question == "right"),
        ),
    )[0]
    return out
