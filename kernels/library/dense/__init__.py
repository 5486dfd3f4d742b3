"""Decompositions of stacks of dense matrices, and solves with their factors.

No array is empty. Each function gives a tuple, follows `vmap`, and is a constant to
differentiation. None raises on a bad matrix: a boolean for each matrix says whether it was sound.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import mlx.core as mx

from ...runtime.arrays import AnyArray, ElementType, Shape, is_packed, moved, reshaped
from ...runtime.kernel import Kernel
from ...runtime.target import Target
from .. import gather
from ..common import (
    SIMD_SIZE,
    check_size,
    cooperative_kernel,
    divide_up,
    placeholder,
    power_of_two_above,
)
from .teams import launch_teams, over_stacks, real_part


def _by_teams(name: str, outputs: list[str], *headers: str, others: Sequence[str] = ()) -> Kernel:
    inputs = ["x", *others]
    return cooperative_kernel(name, inputs, [*outputs, "scratch"], "numbers.h", "teams.h", *headers)


_CHOLESKY = _by_teams("cholesky", ["factor", "is_definite"])
_LU = _by_teams("lu", ["factors", "pivots", "is_regular"], "elimination.h")
_SOLVE_COLUMN = _by_teams("solve_column", ["out", "is_regular"], "elimination.h", others=["b"])
_QR = _by_teams("qr", ["q", "r", "weights"], "reflections.h")
_EIGH = _by_teams("eigh", ["values", "vectors", "is_sound"], "rotations.h")
_SVD = _by_teams("svd", ["values", "scaled", "vh", "is_sound"], "rotations.h")
_SUBSTITUTE = cooperative_kernel(
    "substitute", ["a", "b", "pivots"], ["out"], "numbers.h", "triangles.h"
)
_SUBSTITUTE_TILES = cooperative_kernel(
    "substitute_tiles", ["a", "b", "pivots"], ["out"], "numbers.h", "tiles.h"
)
_CHOLESKY_TILES = cooperative_kernel(
    "cholesky_tiles", ["x"], ["factor", "is_definite"], "numbers.h", "tiles.h"
)
_CHOLESKY_HELD = cooperative_kernel("cholesky_held", ["x"], ["factor", "is_definite"], "numbers.h")
_DETERMINANT = cooperative_kernel(
    "determinant", ["factors", "pivots"], ["signs", "logarithms", "values"], "numbers.h"
)
_ROW_ORDER = cooperative_kernel("row_order", ["pivots"], ["out"], "numbers.h")

_FLAG: tuple[Shape, ElementType] = (), mx.bool_
_QR_RESULTS = ("factors", "signed", "reflectors")
#: Small threadgroups spread a few thousand threads over all of a GPU's cores.
_GROUP = 64
#: A threadgroup of this side holds a matrix of up to its square.
_HELD = 16

Results = tuple[Any, ...]


def cholesky(target: Target, x: AnyArray) -> Results:
    """The lower factor, and whether the matrix is positive definite."""

    def run(x: AnyArray) -> list[Any]:
        *stack, _, n = x.shape
        if n <= SIMD_SIZE:
            return launch_teams(target, _CHOLESKY, x, [((n, n), x.dtype), _FLAG])
        check_size("cholesky", x.size)
        outputs = [(x.shape, x.dtype), (x.shape[:-2], mx.bool_)]
        if x.dtype == mx.float32 and n <= _HELD**2:
            template = {"BLOCKS": power_of_two_above(divide_up(n, _HELD))}
            threads = math.prod(stack) * _HELD
            group = _HELD, _HELD
            return _launch(target, _CHOLESKY_HELD, threads, [x], outputs, template, (n,), group)
        upper, holds = _by_tiles(target, _CHOLESKY_TILES, math.prod(stack), [x], outputs, {}, (n,))
        return [moved(mx.swapaxes, upper, x.ndim - 2, x.ndim - 1, stream=target.stream), holds]

    return over_stacks(target, run, x)


def lu(target: Target, x: AnyArray) -> Results:
    """Both factors in one matrix, the int32 pivots, and whether none of those is zero."""

    def run(x: AnyArray) -> list[Any]:
        sides = x.shape[-2:]
        return launch_teams(target, _LU, x, [(sides, x.dtype), ((min(sides),), mx.int32), _FLAG])

    return over_stacks(target, run, x)


def qr(target: Target, x: AnyArray, *, width: int) -> Results:
    """Q with `width` columns, and R."""
    return over_stacks(target, lambda x: _householder(target, x, width, "factors")[:2], x)


def reflectors(target: Target, x: AnyArray) -> Results:
    """The vectors of Householder's reflections, R, and the reciprocal of each one's weight."""
    width = min(x.shape[-2:])
    return over_stacks(target, lambda x: _householder(target, x, width, "reflectors"), x)


def _householder(
    target: Target, x: AnyArray, width: int, wanted: Literal["factors", "signed", "reflectors"]
) -> list[Any]:
    rows, columns = x.shape[-2:]
    shapes = (rows, width), (width, columns), (width,) if wanted == "reflectors" else None
    outputs = [(shape, x.dtype) for shape in shapes]
    words = width, _QR_RESULTS.index(wanted)
    return launch_teams(target, _QR, x, outputs, matrices=2, words=words)


def eigh(target: Target, x: AnyArray, *, vectors: bool) -> Results:
    """The eigenvalues, if asked the eigenvectors, and whether the matrix is finite."""

    def run(x: AnyArray) -> list[Any]:
        sides = x.shape[-2:]
        outputs = [(sides[:1], real_part(x.dtype)), (sides if vectors else None, x.dtype), _FLAG]
        results = launch_teams(target, _EIGH, x, outputs, matrices=1 + vectors, VECTORS=vectors)
        return results if vectors else results[::2]

    return over_stacks(target, run, x)


def svd(target: Target, x: AnyArray, *, width: int) -> Results:
    """U with `width` columns, S, Vh, and whether the matrix, which is not wide, is finite.

    With a `width` of 0, U and Vh are left out.
    """

    def run(x: AnyArray) -> list[Any]:
        (rows, n), vectors = x.shape[-2:], width > 0
        factors = [(shape if vectors else None, x.dtype) for shape in ((rows, n), (n, n))]
        outputs = [((n,), real_part(x.dtype)), *factors, _FLAG]
        values, scaled, vh, is_sound = launch_teams(
            target, _SVD, x, outputs, matrices=1 + vectors, VECTORS=vectors
        )
        if not vectors:
            return [values, is_sound]
        return [_householder(target, scaled, width, "signed")[0], values, vh, is_sound]

    return over_stacks(target, run, x)


def solve(target: Target, a: AnyArray, *b: AnyArray) -> Results:
    """The solution, or without `b` the inverse, and whether no pivot is zero."""

    def run(a: AnyArray, *b: AnyArray) -> list[Any]:
        if b and b[0].shape[-1] == 1:
            outputs = [(b[0].shape[-2:], a.dtype), _FLAG]
            return launch_teams(target, _SOLVE_COLUMN, a, outputs, others=b)
        factors, pivots, is_regular = lu(target, a)
        given = b[0] if b else factors
        return [_substitute(target, factors, given, pivots, (not b, 0, 0)), is_regular]

    return over_stacks(target, run, a, *b)


def solve_triangular(
    target: Target, a: AnyArray, b: AnyArray, *, lower: bool, transposed: bool, unit: bool
) -> Results:
    """For stacks of one shape. `lower` names the triangle of `a` as it is stored."""
    solved = partial(_substitute, target, pivots=None, flags=(lower, transposed, unit))
    return over_stacks(target, lambda a, b: [solved(a, b)], a, b)


def _substitute(
    target: Target, a: AnyArray, b: AnyArray, pivots: mx.array | None, flags: tuple[int, int, int]
) -> Any:
    *stack, n, columns = b.shape
    check_size("solve", a.size, b.size)
    template: dict[str, Any] = {"FROM_LU": pivots is not None}
    inputs = [a, b, placeholder(target, mx.int32) if pivots is None else pivots]
    words = (math.prod(stack), n, columns, *map(int, flags))
    outputs = [(b.shape, b.dtype)]
    if n > SIMD_SIZE or min(n, columns) > SIMD_SIZE // 2:  # Else most of a tile would be idle.
        groups = words[0] * divide_up(columns, SIMD_SIZE)
        return _by_tiles(target, _SUBSTITUTE_TILES, groups, inputs, outputs, template, words)[0]
    block = 2 if _is_long(target, a) or n <= 2 else 4 if n <= 4 or a.itemsize > 8 else 8
    template |= {"T": a.dtype, "BLOCK": block}
    return _launch(target, _SUBSTITUTE, b.size // n, inputs, outputs, template, words)[0]


def _is_long(target: Target, x: AnyArray) -> bool:
    """Software arithmetic is so long that unrolling it gains nothing, and slows the build."""
    return is_packed(x.dtype) and target.emulates_float64


def determinant(target: Target, factors: AnyArray, pivots: mx.array) -> Results:
    """From what `lu` gives: the sign, the logarithm of the magnitude, and the value."""

    def run(factors: AnyArray, pivots: mx.array) -> list[Any]:
        stack, dtype = factors.shape[:-2], factors.dtype
        outputs = [(stack, dtype), (stack, real_part(dtype)), (stack, dtype)]
        words = math.prod(stack), factors.shape[-1]
        check_size("det", factors.size)
        inputs = [factors, pivots]
        return _launch(target, _DETERMINANT, words[0], inputs, outputs, {"T": dtype}, words)

    return over_stacks(target, run, factors, pivots)


def swap_rows(target: Target, x: AnyArray, pivots: mx.array, *, undo: bool) -> Results:
    """`x` after the swaps of `lu`, or before them, for stacks of one shape."""

    def run(x: AnyArray, pivots: mx.array) -> list[Any]:
        *stack, rows, columns = x.shape
        count, stream = math.prod(stack), target.stream
        words, outputs = (count, pivots.shape[-1], rows, int(undo)), [((count * rows,), mx.int32)]
        (order,) = _launch(target, _ROW_ORDER, count * rows, [pivots], outputs, {}, words)
        lines: Any = reshaped(x, (count * rows, columns), stream)
        return [reshaped(gather.take(target, lines, order, 0)[0], x.shape, stream)]

    return over_stacks(target, run, x, pivots)


def _launch(
    target: Target,
    kernel: Kernel,
    threads: int,
    inputs: list[AnyArray],
    outputs: Sequence[tuple[Shape, Any]],
    template: dict[str, Any],
    words: Shape,
    group: tuple[int, int] = (_GROUP, 1),
) -> list[Any]:
    """`threads` counts those along the threadgroups' first axis."""
    width, height = group
    return kernel.launch(
        target,
        inputs,
        output_shapes=[shape for shape, _ in outputs],
        output_dtypes=[dtype for _, dtype in outputs],
        grid=(divide_up(threads, width) * width, height, 1),
        threadgroup=(width, height, 1),
        template=template,
        words=words,
    )


def _by_tiles(
    target: Target,
    kernel: Kernel,
    groups: int,
    inputs: list[AnyArray],
    outputs: Sequence[tuple[Shape, Any]],
    template: dict[str, Any],
    words: Shape,
) -> list[Any]:
    """The first input is the square matrix."""
    a = inputs[0]
    group = SIMD_SIZE, 2 if a.shape[-1] <= SIMD_SIZE else 8
    template = {"T": a.dtype, "DEPTH": 1 if _is_long(target, a) else 32 // a.itemsize, **template}
    return _launch(target, kernel, groups * SIMD_SIZE, inputs, outputs, template, words, group)
