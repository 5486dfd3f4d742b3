"""Cholesky's decomposition."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....array.array import Array
from ....dispatch.routes import composite
from ....dispatch.routing import TupleOp
from ....kernels.library import dense
from ....kernels.library.cuda import solver
from ...standard.linear_algebra import adjoint
from .common import CORNER, FEW, HAS_LIBRARY, by_kernel, checked, library_call, suits
from .triangular import solve_triangular

if TYPE_CHECKING:
    from ...._backend import MLXBackend

_potrf = library_call("potrf", solver.cholesky)


def _by_block_columns(xp: MLXBackend, x: Array) -> tuple[Array, Array]:
    size = x.shape[-1]
    if size == 1:
        return xp._cast(xp.sqrt(x.real), x.dtype), x.real[..., 0, 0] > 0
    step, columns, flags = CORNER if size > CORNER else 1, [], []
    for start in range(0, size, step):
        corner, holds = _factor(xp, x[..., :step, :step])
        blocks = [xp.zeros((*x.shape[:-2], start, corner.shape[-1]), dtype=x.dtype), corner]
        if start + step < size:
            right = solve_triangular(xp, corner, adjoint(x[..., step:, :step]), lower=True)
            blocks.append(adjoint(right))
            x = x[..., step:, step:] - blocks[-1] @ right
        columns.append(xp.concat(blocks, axis=-2))
        flags.append(holds)
    return xp.concat(columns, axis=-1), xp.all(xp.stack(flags), axis=0)


#: From the lower triangle: the lower factor, and whether the matrix is positive definite.
_factor = TupleOp(
    "linalg.cholesky_factor",
    by_kernel(dense.cholesky, suits("the matrix is large", lambda _, n, __: n <= CORNER)),
    composite(lambda xp, x: _potrf(xp, xp.tril(x)), HAS_LIBRARY, FEW),
    composite(_by_block_columns),
).run


def cholesky(xp: MLXBackend, x: Array, *, upper: bool) -> Array:
    factor, is_definite = _factor(xp, x.mT if upper else x)
    factor = factor.mT._copy() if upper else factor
    return checked("cholesky", factor, is_definite, "Matrix is not positive definite")
