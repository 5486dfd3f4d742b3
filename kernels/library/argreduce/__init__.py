"""argmax and argmin along any axis."""

from typing import cast

import mlx.core as mx
import numpy as np

from ...runtime.arrays import COMPLEX128, AnyArray
from ...runtime.rules import call_with_rules, vmap_along
from ...runtime.target import Target
from ..common import (
    around,
    as_bits,
    check_size,
    column_layout,
    cooperative_kernel,
    order_code,
    parameter,
    placeholder,
    row_layout,
)
from ..sort import complex_keys

_INPUTS, _OUTPUTS = ["x", "origins", "code"], ["merits", "positions"]
_ROWS = cooperative_kernel("argreduce_rows", _INPUTS, _OUTPUTS, "order.h")
_COLUMNS = cooperative_kernel("argreduce_columns", _INPUTS, _OUTPUTS, "order.h")


def argmax(target: Target, x: AnyArray, axis: int) -> mx.array:
    """The position of the first NaN or else the first maximum, along an axis that is not empty."""
    check_size("argmax", x.size)
    return call_with_rules(
        target,
        lambda x: _first_best(target, x, axis, lowest=False),
        x,
        vmap=vmap_along(target, lambda x, axis: argmax(target, x, axis), axis),
    )


def argmin(target: Target, x: AnyArray, axis: int) -> mx.array:
    """The position of the first NaN or else the first minimum, along an axis that is not empty."""
    check_size("argmin", x.size)
    return call_with_rules(
        target,
        lambda x: _first_best(target, x, axis, lowest=True),
        x,
        vmap=vmap_along(target, lambda x, axis: argmin(target, x, axis), axis),
    )


def _first_best(target: Target, x: AnyArray, axis: int, *, lowest: bool) -> mx.array:
    if x.dtype is COMPLEX128 and x.size:
        x, lowest = _complex_merits(target, x, axis, lowest), False
    return _launch(target, x, axis, lowest)


def _launch(target: Target, x: AnyArray, axis: int, lowest: bool) -> mx.array:
    shape = (*x.shape[:axis], *x.shape[axis + 1 :])
    if x.size == 0:
        return mx.zeros(shape, mx.int64, stream=target.stream)

    code = order_code(x.dtype, descending=lowest)
    outer, length, inner = around(x.shape, axis)
    lines = as_bits(target, x, (outer, length, inner))
    positions = placeholder(target, mx.int64)
    # Each launch leaves the best of each chunk, until a line is one chunk.
    while True:
        if inner == 1:
            kernel, layout = _ROWS, row_layout(outer, length, lines.dtype)
        else:
            kernel, layout = _COLUMNS, column_layout(outer * inner, length)
        length = layout.chunks
        lines, positions = kernel.launch(
            target,
            [lines, positions, parameter(target, code)],
            output_shapes=[shape if length == 1 else (outer, length, inner)] * 2,
            output_dtypes=[lines.dtype, mx.int64],
            grid=layout.grid,
            threadgroup=layout.threadgroup,
            template={"U": lines.dtype},
        )
        if length == 1:
            return cast(mx.array, positions)
        code = order_code(lines.dtype)


def _complex_merits(target: Target, x: AnyArray, axis: int, lowest: bool) -> mx.array:
    """One uint64 for each complex128, whose first maximum along the axis is where the best is."""
    stream = target.stream
    major, minor = complex_keys(target, x)
    highest = mx.array(np.array(2**64 - 1, np.uint64))
    is_nan = mx.greater_equal(major, mx.array(np.array(2**64 - 2, np.uint64)), stream=stream)
    if lowest:
        major, minor = (mx.bitwise_invert(word, stream=stream) for word in (major, minor))
    major, minor = (mx.where(is_nan, highest, word, stream=stream) for word in (major, minor))
    leads = mx.equal(major, mx.max(major, axis, keepdims=True, stream=stream), stream=stream)
    return mx.where(leads, minor, 0, stream=stream)  # No word of a key is 0.
