"""NumPy's additions to the `linalg` extension."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ...array import dtypes
from ...array.array import Array
from ...array.shapes import Axes, as_axes, reduced
from ...dispatch.family import op
from ...dispatch.routes import CallCondition, StaticCondition, composite, host
from ...dispatch.routing import TupleOp, detached
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, current_scope
from ..standard.linear_algebra import adjoint
from .decompositions import of_finite
from .norms import Norms
from .placement import NOT_EMPTY, SPECTRUM, on_gpu

if TYPE_CHECKING:
    from ..._backend import MLXBackend


class Lstsq(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


def _lstsq_by_svd(xp: MLXBackend, a: Array, b: Array, *, rcond: float | None) -> tuple[Array, ...]:
    (rows, unknowns), columns = a.shape, b if b.ndim == 2 else b[:, None]
    u, s, vh = xp.linalg.svd(detached(a), full_matrices=False)
    if rcond is None or rcond < 0:
        # NumPy's cutoff is float64's, which the rounding of float32 would pass.
        rcond = max(
            2.0**-52 * (max(a.shape) if rcond is None else 0.5), 2.0**-18 * (s.itemsize == 4)
        )
    is_kept = s > rcond * s[:1]
    if a._tracers & DIFFERENTIATED:
        solution, s = xp.linalg.pinv(a, rtol=rcond) @ columns, xp.linalg.svdvals(a)
    else:
        inverses = xp.where(is_kept, 1 / xp.where(is_kept, s, 1), 0)
        solution = adjoint(vh) @ (inverses[:, None] * (adjoint(u) @ columns))
    rank = xp.astype(xp.count_nonzero(is_kept), dtypes.int32)
    if rows <= unknowns or not (rank._tracers & ABSTRACT or rank == unknowns):
        residuals = xp.zeros(0, dtype=s.dtype)
    else:  # Without values the shape cannot follow the rank, so NaN stands for no residual.
        squares = xp.sum(xp._squared_magnitude(columns - a @ solution), axis=0)
        residuals = xp.where(rank == unknowns, squares, math.nan)
    return solution if b.ndim == 2 else solution[:, 0], residuals, rank, s


_BEYOND_NUMPY = CallCondition(
    "it is for grad and compile",
    lambda *xs, **_: current_scope().is_compiled or any(x._tracers & DIFFERENTIATED for x in xs),
)


class Extras(Norms):
    _lstsq = TupleOp(
        "linalg.lstsq",
        on_gpu(_lstsq_by_svd, SPECTRUM, differentiable=True),
        composite(
            _lstsq_by_svd,
            StaticCondition("it is for transforms", lambda s: bool(s.tracers)),
            _BEYOND_NUMPY,
            NOT_EMPTY,
        ),
        host(of_finite(np.linalg.lstsq)),
    )

    @op
    def lstsq(self, a: Array, b: Array, rcond: float | Array | None = None) -> Lstsq:
        """The shortest `x` that minimizes the norm of `b - a @ x`, and what NumPy gives with it.

        Singular values up to `rcond` times the largest count as zero.
        """
        if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
            raise LinAlgError(f"shapes {a.shape} and {b.shape} do not make a linear system")
        columns = self._matrices(b if b.ndim == 2 else b[:, None], square=False)
        system = self._promoted(self._matrices(a, square=False), columns.reshape(b.shape))
        return Lstsq(*self._lstsq(*system, rcond=None if rcond is None else float(rcond)))

    @op
    def norm(
        self, x: Array, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
    ) -> Array:
        """A vector norm along one axis, a matrix norm along two, or the 2-norm of all elements."""
        axes = as_axes(axis, x.ndim)
        order: Any = ord
        if len(axes) == 1 or (ord is None and axis is None):
            return self.vector_norm(
                x, axis=axes, keepdims=keepdims, ord=2 if ord is None else order
            )
        if len(axes) != 2:
            raise ValueError(f"needs one axis or two, got {len(axes)} of shape {x.shape}")
        matrices = self._xp.moveaxis(x, axes, (-2, -1))
        norms = self.matrix_norm(matrices, ord="fro" if ord == "f" else order)
        return norms.reshape(reduced(x.shape, axes, keepdims))
