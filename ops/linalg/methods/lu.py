"""The LU decomposition with partial pivoting, and the solves and determinants that rest on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ....array import dtypes
from ....array.array import Array
from ....dispatch.routes import StaticCondition, composite
from ....dispatch.routing import TupleOp
from ....dispatch.scope import DIFFERENTIATED
from ....kernels.library import dense
from ....kernels.library.cuda import solver
from ....kernels.library.dense import strips
from .common import (
    FEW,
    HAS_LIBRARY,
    IS_BLOCK,
    IS_PANEL,
    IS_STRIP,
    MODERATE,
    Arrays,
    by_kernel,
    by_library,
    checked,
    for_each_system,
    left_columns,
    library_call,
)
from .triangular import solve_triangular

if TYPE_CHECKING:
    from ...._backend import MLXBackend

_getrs = library_call("getrs", solver.solve)


def _swap_by_positions(xp: MLXBackend, x: Array, pivots: Array, *, undo: bool) -> Arrays:
    order, steps = xp.arange(x.shape[-2], dtype=pivots.dtype), range(pivots.shape[-1])
    for k in steps if undo else reversed(steps):
        other = pivots[..., k : k + 1]
        order = xp.where(order == k, other, xp.where(order == other, k, order))
    return (xp.take_along_axis(x, order[..., None], axis=-2),)


_CONSTANT = StaticCondition("it has no gradient", lambda s: not s.tracers & DIFFERENTIATED)
_swap_rows = TupleOp(
    "linalg.swap_rows", by_kernel(dense.swap_rows, _CONSTANT), composite(_swap_by_positions)
).run


def swap_rows(x: Array, pivots: Array, *, undo: bool = False) -> Array:
    """Swaps each row k in turn with row `pivots[k]`, for stacks of one shape. It has a gradient."""
    return _swap_rows(x._backend, x, pivots, undo=undo)[0]


def _of_one_column(xp: MLXBackend, x: Array) -> Arrays:
    sizes = xp.abs(x.real) + xp.abs(x.imag) if x.dtype.kind == "c" else xp.abs(x)
    pivots = xp.astype(xp.argmax(sizes, axis=-2), dtypes.int32)
    x = swap_rows(x, pivots)
    top = x[..., :1, :]
    factors = xp.concat([top, x[..., 1:, :] / xp.where(top == 0, 1, top)], axis=-2)
    return factors, pivots, top[..., 0, 0] != 0


def _by_halves(xp: MLXBackend, x: Array) -> Arrays:
    rows, columns = x.shape[-2:]
    if columns == 1:
        return _of_one_column(xp, x)
    cut = left_columns(rows, columns)
    left, pivots, is_regular = factor(xp, x[..., :cut])
    corner, below, right = left[..., :cut, :], left[..., cut:, :], swap_rows(x[..., cut:], pivots)
    upper = solve_triangular(xp, corner, right[..., :cut, :], lower=True, unit=True)
    top = xp.concat([corner, upper], axis=-1)
    if cut == rows:
        return top, pivots, is_regular
    rest, later, holds = factor(xp, right[..., cut:, :] - below @ upper)
    bottom = xp.concat([swap_rows(below, later), rest], axis=-1)
    pivots = xp.concat([pivots, later + cut], axis=-1)
    return xp.concat([top, bottom], axis=-2), pivots, is_regular & holds


#: L and U in one matrix, the int32 pivots, and whether none of those is zero.
factor: Any = TupleOp(
    "linalg.lu",
    by_kernel(dense.lu, IS_BLOCK),
    by_library(solver.lu, FEW, MODERATE),
    by_kernel(strips.lu, *IS_STRIP),
    by_kernel(dense.lu, IS_PANEL),
    composite(_by_halves),
).run


def lu_factor(xp: MLXBackend, x: Array) -> Arrays:
    factors, pivots, _ = factor(xp, x)
    return factors, pivots


def _right_side(a: Array, *b: Array) -> Array:
    xp = a._backend
    return b[0] if b else xp.broadcast_to(xp.eye(a.shape[-1], dtype=a.dtype), a.shape)


def _by_substitution(xp: MLXBackend, a: Array, *b: Array) -> Arrays:
    factors, pivots, is_regular = factor(xp, a)
    half = solve_triangular(
        xp, factors, swap_rows(_right_side(a, *b), pivots), lower=True, unit=True
    )
    return solve_triangular(xp, factors, half, lower=False), is_regular


#: The solution, or without a second operand the inverse, and whether the matrix is regular.
_solve = TupleOp(
    "linalg.solve_system",
    by_kernel(dense.solve, IS_BLOCK),
    composite(lambda xp, a, *b: _getrs(xp, a, _right_side(a, *b)), HAS_LIBRARY, FEW, MODERATE),
    composite(_by_substitution),
).run


def solve(xp: MLXBackend, a: Array, b: Array) -> Array:
    def solved(a: Array, b: Array) -> Array:
        x, is_regular = _solve(xp, a, b)
        return checked("solve", x, is_regular, "Singular matrix")

    return for_each_system(solved, a, b)


def inv(xp: MLXBackend, x: Array) -> Array:
    inverse, is_regular = _solve(xp, x)
    return checked("inv", inverse, is_regular, "Singular matrix")


def _determinant_by_logarithms(xp: MLXBackend, factors: Array, pivots: Array) -> Arrays:
    diagonal = xp.linalg.diagonal(factors)
    is_kept = pivots == xp.arange(pivots.shape[-1], dtype=pivots.dtype)
    sign = xp.prod(xp.sign(xp.where(is_kept, diagonal, -diagonal)), axis=-1)
    logarithm = xp.sum(xp.log(xp.abs(diagonal)), axis=-1)
    return sign, logarithm, sign * xp.exp(logarithm)


_determinant = TupleOp(
    "linalg.determinant", by_kernel(dense.determinant), composite(_determinant_by_logarithms)
).run


def slogdet(xp: MLXBackend, x: Array) -> Arrays:
    return _determinant(xp, *lu_factor(xp, x))[:2]


def det(xp: MLXBackend, x: Array) -> Array:
    return _determinant(xp, *lu_factor(xp, x))[2]
