"""Cumulative sums and products along any axis."""

from typing import Any, cast

import mlx.core as mx

from ...runtime.arrays import A, AnyArray, ElementType, Packed, reshaped
from ...runtime.rules import call_with_rules, vmap_along
from ...runtime.target import Target
from ..common import (
    around,
    check_size,
    column_layout,
    cooperative_kernel,
    placeholder,
    recast,
    recast_like,
    row_layout,
    unsigned,
    widened,
)

_ROWS, _COLUMNS = (
    cooperative_kernel(name, ["x", "totals"], ["out"], "scan_ops.h")
    for name in ("scan_rows", "scan_columns")
)
_PACKED_ROWS, _PACKED_COLUMNS = (
    cooperative_kernel(name, ["x", "totals"], ["out"], "scan_ops.h", "scan_packed.h")
    for name in ("scan_rows", "scan_columns")
)

_REAL_FLOATS = (mx.float32, mx.float16, mx.bfloat16)


def cumulative_sum(target: Target, x: A, axis: int) -> A:
    """Running sums in the dtype of `x`. Halves accumulate in float32, and integers wrap."""
    check_size("cumulative_sum", x.size)
    result: A = call_with_rules(
        target,
        lambda x: _scan(target, x, axis, product=False),
        x,
        vmap=vmap_along(target, lambda x, axis: cumulative_sum(target, x, axis), axis),
        vjp=lambda _x, cotangent, _out: _sum_from_end(target, cotangent, axis),
    )
    return result


def cumulative_prod(target: Target, x: A, axis: int) -> A:
    """Running products in the dtype of `x`. Halves accumulate in float32, and integers wrap."""
    check_size("cumulative_prod", x.size)
    result: A = call_with_rules(
        target,
        lambda x: _scan(target, x, axis, product=True),
        x,
        vmap=vmap_along(target, lambda x, axis: cumulative_prod(target, x, axis), axis),
        vjp=lambda x, cotangent, _out: _product_vjp(target, x, cotangent, axis),
    )
    return result


def _scan(target: Target, x: A, axis: int, *, product: bool) -> A:
    if x.size == 0:
        return reshaped(x, x.shape, target.stream)
    # Signed integers wrap exactly as unsigned ones do.
    stored = x.dtype if isinstance(x, Packed) or x.dtype in _REAL_FLOATS else unsigned(x.dtype)
    lines = recast(target, x, around(x.shape, axis), stored)
    scanned = scan_lines(target, lines, product=product, is_complex=x.dtype == mx.complex64)
    return recast_like(target, scanned, x.shape, x)


def scan_lines(target: Target, x: A, *, product: bool = False, is_complex: bool = False) -> A:
    """The bare scan along the middle axis of a 3-d array: packed, real floats or unsigned words."""
    outer, length, inner = x.shape
    accumulator: ElementType
    totals: AnyArray  # Until a launch has made them, any array of their type will do.
    if isinstance(x, Packed):
        rows, columns = _PACKED_ROWS, _PACKED_COLUMNS
        accumulator, totals = x.dtype, x
    else:
        rows, columns = _ROWS, _COLUMNS
        accumulator = mx.float32 if x.dtype in _REAL_FLOATS else widened(x.dtype)
        totals = placeholder(target, accumulator)
    if inner == 1:
        kernel, layout = rows, row_layout(outer, length, x.dtype)
    else:
        kernel, layout = columns, column_layout(outer * inner, length)

    def launch(totals: AnyArray, *, only_totals: bool) -> Any:
        dtype = accumulator if only_totals else x.dtype
        return kernel.launch(
            target,
            [x, totals],
            output_shapes=[(outer, layout.chunks if only_totals else length, inner)],
            output_dtypes=[dtype],
            grid=layout.grid,
            threadgroup=layout.threadgroup,
            template={
                "T": x.dtype,
                "A": accumulator,
                "Out": dtype,
                "PRODUCT": product,
                "COMPLEX": is_complex,
                "TOTALS": only_totals,
            },
        )[0]

    if layout.chunks > 1:
        totals = launch(totals, only_totals=True)
        if kernel is columns:
            totals = scan_lines(target, totals, product=product, is_complex=is_complex)
    return cast(A, launch(totals, only_totals=False))


def _sum_from_end(target: Target, x: mx.array, axis: int) -> mx.array:
    backwards = mx.flip(x, axis, stream=target.stream)
    return mx.flip(cumulative_sum(target, backwards, axis), axis, stream=target.stream)


def _around_zeros(target: Target, x: mx.array, axis: int) -> tuple[mx.array, mx.array, mx.array]:
    """What the derivatives of a product need where they cannot divide by a factor.

    That is where each line's first zero is, the running products without that zero, and a
    divisor that has ones for zeros. Later zeros have a derivative of zero.
    """
    stream = target.stream
    is_zero = mx.stop_gradient(mx.equal(x, 0, stream=stream), stream=stream)
    zeros_so_far = cumulative_sum(target, is_zero.astype(mx.uint32, stream=stream), axis)
    is_first = mx.logical_and(is_zero, mx.equal(zeros_so_far, 1, stream=stream), stream=stream)
    without_first = cumulative_prod(target, mx.where(is_first, 1, x, stream=stream), axis)
    return is_first, without_first, mx.where(is_zero, 1, x, stream=stream)


def _product_vjp(target: Target, x: mx.array, cotangent: mx.array, axis: int) -> mx.array:
    stream = target.stream
    x = mx.conjugate(x, stream=stream)
    is_first, without_first, divisor = _around_zeros(target, x, axis)

    def pull_back(products: mx.array) -> mx.array:
        return _sum_from_end(target, mx.multiply(cotangent, products, stream=stream), axis)

    elsewhere = mx.divide(pull_back(cumulative_prod(target, x, axis)), divisor, stream=stream)
    return mx.where(is_first, pull_back(without_first), elsewhere, stream=stream)
