"""Matrix products of float64 and complex128, by cuBLAS.

cuBLAS reads matrices by columns, so it sees each of ours transposed, and computes b^T a^T.
"""

import ctypes
import math
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeAlias

import mlx.core as mx
import numpy as np

from ...runtime.arrays import (
    COMPLEX128,
    Packed,
    Shape,
    Strided,
    bits_of,
    row_strides,
    stored_shape,
)
from ...runtime.target import Target
from ..matmul.batches import Axis, batch_axes
from .buffers import contiguous, locate, locate_aligned
from .driver import CUBLAS, blas_handle, context_of, using

#: A call steps along one batch axis. Past this many calls, a copy that merges the axes is cheaper.
_MOST_CALLS = 64

# alpha and beta, which serve as real numbers too.
_FACTORS = (ctypes.c_double * 4)(1, 0, 0, 0)
_ONE = ctypes.addressof(_FACTORS)
_ZERO = _ONE + 16

#: The shape and the strides of an operand.
_View: TypeAlias = tuple[Shape, Shape]


class _Matrix(NamedTuple):
    """How the elements of one matrix lie, in the two ways that cuBLAS can describe."""

    #: Whether columns are contiguous, and not rows. As a number, it is a cublasOperation_t.
    is_transposed: bool
    #: The step from one contiguous line to the next.
    leading: int


class _Plan(NamedTuple):
    shape: Shape
    #: Whether each operand is first copied, and if so to which shape.
    copies: tuple[Shape | None, Shape | None]
    sides: tuple[int, int, int]
    a: _Matrix
    b: _Matrix
    batch: Axis
    #: Where each call starts in a, in b and in the product.
    starts: list[Shape]


def matmul(target: Target, a: Strided, b: Strided) -> Packed:
    """`(..., m, k) @ (..., k, n)`, with batch axes that broadcast.

    Both are float64 or both complex128, and neither is empty. The result is computed on return.
    """
    dtype = a.base.dtype
    plan = _plan((a.shape, a.strides), (b.shape, b.strides))
    a, b = _copied(target, a, plan.copies[0]), _copied(target, b, plan.copies[1])
    context, size = context_of(target), dtype.size
    buffers = (locate_aligned if dtype is COMPLEX128 else locate)(
        target, [bits_of(a.base), bits_of(b.base)], [(stored_shape(plan.shape, dtype), mx.uint64)]
    )
    with using(context):
        for starts in plan.starts:
            places = zip(buffers, (a.offset, b.offset, 0), starts, strict=True)
            addresses = [one.address + (offset + start) * size for one, offset, start in places]
            _multiply(blas_handle(context), "Z" if dtype is COMPLEX128 else "D", plan, *addresses)
    return Packed(buffers[2].array, dtype)


def _multiply(handle: int, letter: str, plan: _Plan, a: int, b: int, out: int) -> None:
    m, k, n = plan.sides
    count, (a_step, b_step, out_step) = plan.batch
    opening = (handle, plan.b.is_transposed, plan.a.is_transposed, n, m, k, _ONE)
    if count > 1:
        operands = (b, plan.b.leading, b_step, a, plan.a.leading, a_step)
        result = (_ZERO, out, n, out_step, count)
        CUBLAS.call(f"cublas{letter}gemmStridedBatched_64", *opening, *operands, *result)
    elif min(m, n) > 1:
        operands_alone = (b, plan.b.leading, a, plan.a.leading)
        CUBLAS.call(f"cublas{letter}gemm_v2_64", *opening, *operands_alone, _ZERO, out, n)
    else:
        # Each operand, with whether its contiguous lines run along k.
        left = (a, not plan.a.is_transposed, plan.a.leading)
        right = (b, plan.b.is_transposed, plan.b.leading)
        (matrix, along_k, leading), (x, is_dense, step) = (left, right) if n == 1 else (right, left)
        sides = (k, m * n) if along_k else (m * n, k)
        vectors = (x, 1 if is_dense else step, _ZERO, out, 1)
        CUBLAS.call(
            f"cublas{letter}gemv_v2_64", handle, along_k, *sides, _ONE, matrix, leading, *vectors
        )


@lru_cache(maxsize=1024)
def _plan(a: _View, b: _View) -> _Plan:
    (m, k), n = a[0][-2:], b[0][-1]
    batch = np.broadcast_shapes(a[0][:-2], b[0][:-2])
    shape = (*batch, m, n)

    def with_copies(copies: list[Shape | None]) -> tuple[list[_View], list[Axis]]:
        pairs = zip((a, b), copies, strict=True)
        views = [view if copy is None else (copy, row_strides(copy)) for view, copy in pairs]
        return views, batch_axes(batch, *views, (shape, row_strides(shape)))

    copies = [None if _is_usable(*view) else _without_repeats(*view) for view in (a, b)]
    views, axes = with_copies(copies)
    if math.prod(sorted(axis.length for axis in axes)[:-1]) > _MOST_CALLS:
        for i, view in enumerate(views):
            if len(batch_axes(batch, view)) > 1:
                copies[i] = (*batch, *view[0][-2:])
        views, axes = with_copies(copies)

    left, right = (_matrix(*view) for view in views)
    assert left is not None and right is not None
    # Matrices that lie one under another, and share their right operand, are one tall matrix.
    if not left.is_transposed and axes[-1].strides == (m * left.leading, 0, m * n):
        m *= axes.pop().length
    *looped, longest = sorted(axes) or [Axis(1, (0, 0, 0))]
    steps = [[np.multiply(i, axis.strides) for i in range(axis.length)] for axis in looped]
    starts = [tuple(sum(parts, np.zeros(3, int)).tolist()) for parts in product(*steps)]
    return _Plan(shape, (copies[0], copies[1]), (m, k, n), left, right, longest, starts)


def _matrix(shape: Shape, strides: Shape) -> _Matrix | None:
    (rows, columns), (down, across) = shape[-2:], strides[-2:]
    if (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return _Matrix(False, down if rows > 1 else columns)
    if (down == 1 or rows == 1) and across >= rows:
        return _Matrix(True, across)
    return None


def _is_usable(shape: Shape, strides: Shape) -> bool:
    runs_back = any(step < 0 < length - 1 for length, step in zip(shape, strides, strict=True))
    return not runs_back and _matrix(shape, strides) is not None


def _without_repeats(shape: Shape, strides: Shape) -> Shape:
    """The shape, with a length of 1 for each batch axis that is broadcast."""
    batch = zip(shape[:-2], strides[:-2], strict=True)
    return (*(length if step else 1 for length, step in batch), *shape[-2:])


def _copied(target: Target, x: Strided, shape: Shape | None) -> Strided:
    """`x` in a base of that shape, which `locate` makes contiguous. No shape leaves it as it is."""
    if shape is None:
        return x
    dtype, words = x.base.dtype, x.base.dtype.size // 8
    strides = [0] * (len(shape) - len(x.shape))
    strides += [step * words * (n > 1) for n, step in zip(x.shape, x.strides, strict=True)]
    bits = mx.as_strided(
        contiguous(target, bits_of(x.base)),
        stored_shape(shape, dtype),
        strides + [1] * (dtype is COMPLEX128),
        x.offset * words,
        stream=target.stream,
    )
    return Strided.whole(Packed(bits, dtype))
