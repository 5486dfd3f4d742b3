"""A stable sort and argsort along any axis, in NumPy's order.

The length of a row picks the method: counting for a few elements, a radix sort in threadgroup
memory for a row that fits there, and a radix sort through device memory for any longer row.
complex128 is sorted twice, by each word of its key.
"""

from typing import Any

import mlx.core as mx

from ...runtime.arrays import COMPLEX128, A, AnyArray, Packed, moved, zeros
from ...runtime.rules import call_with_rules, vmap_along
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
    parameter,
    placeholder,
    recast,
    widened,
)
from ..scan import scan_lines

_HEADERS = ("order.h", "radix.h")
_TINY = cooperative_kernel("sort_tiny", ["x", "code"], ["out"], "order.h")
_TILE = cooperative_kernel("sort_tile", ["x", "code"], ["out"], *_HEADERS)
_COUNT = cooperative_kernel("sort_count", ["x", "code"], ["counts"], *_HEADERS)
_SCATTER = cooperative_kernel(
    "sort_scatter", ["x", "origins", "counts", "code"], ["values", "positions"], *_HEADERS
)
_COMPLEX_KEYS = cooperative_kernel("complex_keys", ["x"], ["major", "minor"], "order.h")

_DIGIT_BITS = 8
_TILE_BYTES = 16 * 1024
#: CUDA has the threadgroup memory for larger tiles of 8-byte keys, whose runs coalesce better.
_CUDA_WIDE_ITEMS = 12
#: Up to this length, comparing all pairs takes fewer instructions than the radix passes.
_TINY_LENGTH = 64
#: From this many bytes on, the host waits between the passes of a long sort.
_LARGE = 1 << 25


def sort(target: Target, x: A, axis: int, descending: bool) -> A:
    """`x` in order, bit for bit. NaN is the highest value, and equal values keep their order."""
    check_size("sort", x.size)

    def vjp(x: mx.array, cotangent: mx.array, _out: mx.array) -> mx.array:
        # A gather through the inverse permutation, since MLX cannot scatter every dtype.
        order = argsort(target, x, axis, descending).astype(mx.uint32, stream=target.stream)
        ranks = argsort(target, order, axis, descending=False)
        return mx.take_along_axis(cotangent, ranks, axis, stream=target.stream)

    result: A = call_with_rules(
        target,
        lambda x: _sort(target, x, axis, descending, positions=False),
        x,
        vmap=vmap_along(target, lambda x, axis: sort(target, x, axis, descending), axis),
        vjp=vjp,
    )
    return result


def argsort(target: Target, x: AnyArray, axis: int, descending: bool) -> mx.array:
    """The positions from which `sort` takes its elements."""
    check_size("argsort", x.size)
    result: mx.array = call_with_rules(
        target,
        lambda x: _sort(target, x, axis, descending, positions=True),
        x,
        vmap=vmap_along(target, lambda x, axis: argsort(target, x, axis, descending), axis),
    )
    return result


def complex_keys(target: Target, x: AnyArray) -> tuple[mx.array, mx.array]:
    """Two uint64 for each element of a complex128 array that is not empty: see complex_keys.h."""
    layout = group_layout(divide_up(x.size, GROUP_SIZE))
    major, minor = _COMPLEX_KEYS.launch(
        target,
        [as_bits(target, x, (x.size,))],
        output_shapes=[x.shape] * 2,
        output_dtypes=[mx.uint64] * 2,
        grid=layout.grid,
        threadgroup=layout.threadgroup,
    )
    return major, minor


def _sort(target: Target, x: AnyArray, axis: int, descending: bool, *, positions: bool) -> Any:
    if x.size == 0:
        return zeros(x.shape, mx.int64 if positions else x.dtype, target.stream)
    if isinstance(x, Packed) and x.dtype is COMPLEX128:
        return _sort_complex(target, x, axis, descending, positions)
    return _sort_rows(target, x, axis, descending, positions)


def _sort_complex(
    target: Target, x: Packed, axis: int, descending: bool, positions: bool
) -> AnyArray:
    stream = target.stream
    major, minor = complex_keys(target, x)
    by_minor = argsort(target, minor, axis, descending)
    major = mx.take_along_axis(major, by_minor, axis, stream=stream)
    by_major = argsort(target, major, axis, descending)
    order = mx.take_along_axis(by_minor, by_major, axis, stream=stream)
    if positions:
        return order
    for_both_parts = mx.expand_dims(order, -1, stream=stream)
    return moved(mx.take_along_axis, x, for_both_parts, axis, stream=stream)


def _sort_rows(
    target: Target, x: AnyArray, axis: int, descending: bool, positions: bool
) -> AnyArray:
    # One transposing copy costs less than striding through every pass.
    x = moved(mx.moveaxis, x, axis, -1, stream=target.stream)
    length = x.shape[-1]
    rows = as_bits(target, x, (x.size // length, length))
    method = _sort_short if length <= GROUP_SIZE * _items(rows.dtype) else _sort_long
    bits = method(target, rows, order_code(x.dtype, descending=descending), positions)
    result = recast(target, bits, x.shape, mx.int64 if positions else x.dtype)
    return moved(mx.moveaxis, result, -1, axis, stream=target.stream)


def _items(dtype: mx.Dtype) -> int:
    """How many elements of a tile each thread holds."""
    return _TILE_BYTES // widened(dtype).size // GROUP_SIZE


def _sort_short(target: Target, x: mx.array, code: int, positions: bool) -> mx.array:
    rows, length = x.shape
    kernel, items = (_TINY, 1) if length <= _TINY_LENGTH else (_TILE, _items(x.dtype))
    layout = group_layout(divide_up(rows, GROUP_SIZE * items // length))
    dtype = mx.int64 if positions else x.dtype
    out: mx.array = kernel.launch(
        target,
        [x, parameter(target, code)],
        output_shapes=[x.shape],
        output_dtypes=[dtype],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"U": x.dtype, "Out": dtype, "ITEMS": items, "POSITIONS": positions},
    )[0]
    return out


def _sort_long(target: Target, x: mx.array, code: int, positions: bool) -> mx.array:
    """MLX holds the output of every pass until the last has run, unless the host waits for some."""
    waits, arrays, counted = not target.traced and x.nbytes >= _LARGE, [x], None
    for shift in range(0, 8 * x.itemsize, _DIGIT_BITS):
        counts, arrays = _radix_pass(target, arrays, code, shift, positions)
        if waits:
            # Once the last pass has counted, MLX has freed what the pass before it read. The GPU
            # has that pass's scatter to go on with.
            if counted is not None:
                target.evaluate(counted)
            target.start(counted := counts)
            target.start(*arrays)
    return arrays[-1]


def _radix_pass(
    target: Target, arrays: list[mx.array], code: int, shift: int, positions: bool
) -> tuple[mx.array, list[mx.array]]:
    """The counts of the digit at `shift`, and the rows sorted by it, before any origins."""
    x, origins = arrays[0], arrays[1] if len(arrays) > 1 else placeholder(target, mx.uint32)
    rows, length = x.shape
    items = _CUDA_WIDE_ITEMS if target.dialect == "cuda" and x.itemsize == 8 else _items(x.dtype)
    is_float64 = code in [order_code(mx.float64, descending=one) for one in (False, True)]
    tiles = divide_up(length, GROUP_SIZE * items)
    tiles_per_chunk = divide_up(tiles, divide_up(2 * FULL_GRID, rows))
    layout = group_layout(rows, divide_up(tiles, tiles_per_chunk))

    pass_code = parameter(target, code + shift * ORDER_CODES)
    (counts,) = _COUNT.launch(
        target,
        [x, pass_code],
        output_shapes=[(rows << _DIGIT_BITS, layout.chunks, 1)],
        output_dtypes=[mx.uint32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"U": x.dtype, "ITEMS": items},
    )
    if layout.chunks > 1:
        counts = scan_lines(target, counts)
    values = not positions or shift + _DIGIT_BITS < 8 * x.itemsize
    x, origins = _SCATTER.launch(
        target,
        [x, origins, counts, pass_code],
        output_shapes=[x.shape if values else (1,), x.shape if positions else (1,)],
        output_dtypes=[x.dtype, mx.uint32 if values else mx.int64],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={
            "U": x.dtype,
            "Word": widened(x.dtype),
            "ITEMS": items,
            "FLOAT64": is_float64,
            "VALUES": values,
            "POSITIONS": positions,
        },
    )
    return counts, [x, origins] if positions else [x]
