"""NumPy's additions to the `linalg` extension."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ...array import dtypes
from ...array.array import Array
from ...array.outputs import Out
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

    @op
    def cond(self, x: Array, p: float | str | None = None) -> Array:
        """The condition number in the norm `p`. It is infinite for a singular matrix."""
        xp = self._xp
        if not math.prod((x := self._matrices(x, square=False)).shape[-2:]):
            raise LinAlgError("cond is not defined on empty arrays")
        if p in (None, 2, -2):
            values = self.svdvals(x)
            least, greatest = values[..., -1], values[..., 0]
            ratio = least / greatest if p == -2 else greatest / least
        else:
            order: Any = p
            is_singular = self.slogdet(x).sign == 0
            regular = xp.where(is_singular[..., None, None], xp.eye(x.shape[-1], dtype=x.dtype), x)
            ratio = self.matrix_norm(x, ord=order) * self.matrix_norm(self.inv(regular), ord=order)
            ratio = xp.where(is_singular, math.inf, ratio)
        return xp.where(xp.isnan(ratio) & ~xp.any(xp.isnan(x), axis=(-2, -1)), math.inf, ratio)

    @op
    def multi_dot(self, arrays: Sequence[Array], *, out: Out = None) -> Array:
        """The product of several matrices, in the cheapest order. The two ends may be vectors."""
        factors = [self._adopt(x) for x in arrays]
        if len(factors) < 2:
            raise ValueError("needs at least two arrays")
        if len(factors) == 2:
            return self._xp.dot(*factors)
        if any(x.ndim != 2 for x in factors[1:-1]) or {factors[0].ndim, factors[-1].ndim} - {1, 2}:
            raise LinAlgError(f"needs matrices, got shapes {[x.shape for x in factors]}")
        sides = [math.prod(factors[0].shape[:-1]), *map(len, factors[1:])]
        sides.append(math.prod(factors[-1].shape[1:]))

        @cache
        def cheapest(start: int, stop: int) -> tuple[int, int]:
            """The multiplications for these factors, and where to part them."""
            costs = [
                (
                    cheapest(start, cut)[0]
                    + cheapest(cut, stop)[0]
                    + sides[start] * sides[cut] * sides[stop],
                    cut,
                )
                for cut in range(start + 1, stop)
            ]
            return min(costs, default=(0, start))

        def product(start: int, stop: int) -> Array:
            cut = cheapest(start, stop)[1]
            return factors[start] if cut == start else product(start, cut) @ product(cut, stop)

        return product(0, len(factors))

    @op
    def tensorinv(self, a: Array, ind: int = 2) -> Array:
        """The inverse under `tensordot` over `ind` axes."""
        if ind <= 0:
            raise ValueError(f"ind must be positive, got {ind}")
        inverse = self.inv(a.reshape(math.prod(a.shape[ind:]), -1))
        return inverse.reshape(a.shape[ind:] + a.shape[:ind])

    @op
    def tensorsolve(self, a: Array, b: Array, axes: Sequence[int] | None = None) -> Array:
        """The `x` of `tensordot(a, x, x.ndim) == b`, after `axes` of `a` have moved to its end."""
        if axes is not None:
            a = self._xp.moveaxis(a, axes, range(-len(as_axes(axes, a.ndim)), 0))
        shape = a.shape[b.ndim - a.ndim :]
        if a.size != (side := math.prod(shape)) ** 2:
            raise LinAlgError(f"shapes {a.shape} and {b.shape} do not make a square system")
        return self.solve(a.reshape(side, side), b.ravel()).reshape(shape)
