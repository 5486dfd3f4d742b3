"""Solves with a triangle of a matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....array.array import Array
from ....dispatch.routes import composite
from ....dispatch.routing import TupleOp
from ....kernels.library import dense
from ....kernels.library.cuda import solver
from .common import FEW, STRIP, by_kernel, by_library, first_half, for_each_system, suits

if TYPE_CHECKING:
    from ...._backend import MLXBackend


def _by_halves(
    xp: MLXBackend, a: Array, b: Array, *, lower: bool, transposed: bool, unit: bool
) -> tuple[Array]:
    if a.shape[-1] == 1:
        return (b._copy() if unit else b / a,)
    cut, goes_down = first_half(a.shape[-1], STRIP), lower != transposed
    first, second = [slice(cut), slice(cut, None)][:: 1 if goes_down else -1]
    flags = {"lower": lower, "transposed": transposed, "unit": unit}
    (known,) = _substitute(xp, a[..., first, first], b[..., first, :], **flags)
    coupling = a[..., first, second].mT if transposed else a[..., second, first]
    rest = b[..., second, :] - coupling @ known
    (others,) = _substitute(xp, a[..., second, second], rest, **flags)
    return (xp.concat([known, others] if goes_down else [others, known], axis=-2),)


_substitute = TupleOp(
    "linalg.substitute",
    by_kernel(dense.solve_triangular, suits("the matrix is large", lambda _, n, __: n <= STRIP)),
    by_library(solver.solve_triangular, FEW),
    composite(_by_halves),
).run


def solve_triangular(
    xp: MLXBackend, a: Array, b: Array, *, lower: bool, transposed: bool = False, unit: bool = False
) -> Array:
    """`lower` names the triangle of `a` as it is given. With `unit`, its diagonal is ones."""
    flags = {"lower": lower, "transposed": transposed, "unit": unit}
    return for_each_system(lambda a, b: _substitute(xp, a, b, **flags)[0], a, b)
