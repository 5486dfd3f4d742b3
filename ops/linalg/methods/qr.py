"""The QR decomposition by Householder's reflections, with LAPACK's signs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ....array import dtypes
from ....array.array import Array
from ....dispatch.routes import ShapeCondition, composite
from ....dispatch.routing import TupleOp
from ....kernels.library import dense
from ....kernels.library.cuda import solver
from ....kernels.library.dense import strips
from ...standard.linear_algebra import adjoint
from .common import (
    FEW,
    HAS_LIBRARY,
    IS_PANEL,
    IS_STRIP,
    MODERATE,
    PANEL,
    Arrays,
    by_kernel,
    left_columns,
    library_call,
    with_zeros,
)
from .triangular import solve_triangular

if TYPE_CHECKING:
    from ...._backend import MLXBackend

_geqrf = library_call("geqrf", solver.qr)


def _of_one_column(xp: MLXBackend, x: Array) -> Arrays:
    largest = xp.max(xp.abs(x), axis=-2, keepdims=True)
    unit = x / xp.where(largest == 0, 1, largest)
    top, length = unit[..., :1, :], xp.linalg.vector_norm(unit, axis=-2, keepdims=True)
    beta = xp.where(top.real < 0, length, -length)
    is_done = xp.all(x[..., 1:, :] == 0, axis=-2, keepdims=True) & (top == top.real)
    gap = xp.where(is_done, 1, top - beta)
    vector = xp.where(is_done, 0, xp.concat([gap, unit[..., 1:, :]], axis=-2) / gap)
    r = xp.where(is_done, x[..., :1, :], beta * largest)
    return vector, r, xp.where(is_done, 1, -beta / gap)[..., 0]


def _reflected(x: Array, vectors: Array, weights: Array, *, undo: bool) -> Array:
    """`Q @ x`, or to undo that its adjoint's product. Q is `I - V @ inv(S) @ adjoint(V)`.

    S is the upper triangle of the vectors' Gram matrix, with the weights on its diagonal.
    """
    xp, back = x._backend, adjoint(vectors)
    is_diagonal = xp.eye(weights.shape[-1], dtype=dtypes.bool)
    s = xp.where(is_diagonal, weights[..., None], back @ vectors)
    return x - vectors @ solve_triangular(xp, adjoint(s) if undo else s, back @ x, lower=undo)


def _reflectors_by_halves(xp: MLXBackend, x: Array) -> Arrays:
    rows, columns = x.shape[-2:]
    if columns == 1:
        return _of_one_column(xp, x)
    cut = left_columns(rows, columns)
    vectors, r, weights = _reflectors(xp, x[..., :cut])
    right = _reflected(x[..., cut:], vectors, weights, undo=True)
    top = xp.concat([r, right[..., :cut, :]], axis=-1)
    if cut == rows:
        return vectors, top, weights
    others, corner, later = _reflectors(xp, right[..., cut:, :])
    return (
        xp.concat([vectors, with_zeros(others, above=cut)], axis=-1),
        xp.concat([top, with_zeros(corner, left=cut)], axis=-2),
        xp.concat([weights, later], axis=-1),
    )


_reflectors: Any = TupleOp(
    "linalg.reflectors",
    by_kernel(strips.reflectors, *IS_STRIP),
    by_kernel(dense.reflectors, IS_PANEL),
    composite(_reflectors_by_halves),
).run


def _by_reflectors(xp: MLXBackend, x: Array, *, width: int) -> Arrays:
    (*stack, rows, columns), (vectors, r, weights) = x.shape, _reflectors(xp, x)
    q = xp.broadcast_to(xp.eye(rows, width, dtype=x.dtype), (*stack, rows, width))
    # All at once, vectors that are much alike would cost Q some of its orthogonality.
    count = weights.shape[-1]
    step = max(2 * PANEL, -(-count // 8))
    for start in reversed(range(0, count, step)):
        block = slice(start, start + step)
        q = _reflected(q, vectors[..., block], weights[..., block], undo=False)
    if width > columns:
        r = xp.concat([r, xp.zeros((*stack, width - columns, columns), dtype=x.dtype)], axis=-2)
    return q, r


def _slab_height(columns: int) -> int:
    return max(256, 4 * columns)


def _by_slabs(xp: MLXBackend, x: Array, *, width: int) -> Arrays:
    """Slabs of rows are reduced side by side, and then their triangles together.

    The first rows stay as they are, which keeps the signs that one run of reflections would give.
    """
    *stack, rows, columns = x.shape
    height = _slab_height(columns)
    count = (rows - columns) // height
    kept = rows - count * height
    slabs = x[..., kept:, :].reshape(*stack, count, height, columns)
    bases, triangles = factor(xp, slabs, width=width)
    triangles = triangles.reshape(*stack, count * columns, columns)
    q, r = factor(xp, xp.concat([x[..., :kept, :], triangles], axis=-2), width=width)
    below = bases @ q[..., kept:, :].reshape(*stack, count, columns, columns)
    return xp.concat([q[..., :kept, :], below.reshape(*stack, rows - kept, columns)], axis=-2), r


def _by_library(xp: MLXBackend, x: Array, *, width: int) -> Arrays:
    q, packed = _geqrf(xp, x, width=width)
    return q, xp.triu(packed[..., :width, :])


def _is_tall(x: Array, *, width: int) -> bool:
    return width == x.shape[-1] and x.shape[-2] >= 4 * _slab_height(width)


def _is_small(x: Array, *, width: int) -> bool:
    rows, columns = x.shape[-2:]
    is_panel = max(columns, width) <= PANEL and not _is_tall(x, width=width)
    return is_panel or max(rows, columns) <= 2 * PANEL


_TALL = ShapeCondition("the matrix is not tall, or Q is complete", _is_tall)

#: Q with `width` columns, and R.
factor: Any = TupleOp(
    "linalg.qr_factors",
    by_kernel(dense.qr, ShapeCondition("the matrix is large", _is_small, advisory=True)),
    composite(_by_slabs, _TALL, IS_PANEL),
    composite(_by_library, HAS_LIBRARY, FEW, MODERATE),
    composite(_by_slabs, _TALL),
    composite(_by_reflectors),
).run


def qr(xp: MLXBackend, x: Array, *, mode: str) -> Arrays:
    width = x.shape[-2] if mode == "complete" else min(x.shape[-2:])
    return factor(xp, x, width=width)  # type: ignore[no-any-return]
