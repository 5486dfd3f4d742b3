"""SciPy's solves with factors, with its signatures. Each takes stacks of matrices."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import broadcast, require_choice
from ...dispatch.family import op
from ...dispatch.routes import ON_CPU, CallCondition, Route, composite, host
from ...dispatch.routing import Op, TupleOp, detached
from ..scipy.special.by_scipy import has_scipy
from .decompositions import Decompositions
from .gradients import RULES
from .methods import lu, triangular
from .methods.common import PANEL, count_of
from .placement import FACTORING, on_gpu

Trans: TypeAlias = Literal[0, 1, 2, "N", "T", "C"]


def _triangular_by_scipy(
    a: HostArray, b: HostArray, *, lower: bool, transposed: bool, unit: bool
) -> HostArray:
    from scipy.linalg import get_blas_funcs

    # Unlike LAPACK's routine, it divides by a zero on the diagonal, as our other routes do.
    solve = partial(get_blas_funcs("trsm", (a,)), 1, lower=lower, trans_a=transposed, diag=unit)
    return np.vectorize(solve, [a.dtype], signature="(n,n),(n,k)->(n,k)")(a, b)  # type: ignore[no-any-return]


def _lu_by_scipy(x: HostArray) -> tuple[HostArray, ...]:
    from scipy.linalg import get_lapack_funcs

    getrf = get_lapack_funcs("getrf", (x,))
    each = np.vectorize(lambda a: getrf(a)[:2], [x.dtype, np.int32], signature="(m,n)->(m,n),(k)")
    return tuple(each(x))


def _routes(run: Callable[..., Any], by_scipy: Callable[..., Any]) -> tuple[Route, ...]:
    """NumPy has neither function."""
    one_by_one = CallCondition(
        "SciPy takes one matrix at a time",
        lambda x, *_, **__: count_of(x) <= 16 * x.shape[-1] or x.shape[-1] > PANEL,
        advisory=True,
    )
    return (
        on_gpu(run, FACTORING),
        host(
            by_scipy,
            CallCondition("SciPy is not installed", lambda *_, **__: has_scipy()),
            one_by_one,
        ),
        composite(run, ON_CPU, differentiable=False),
    )


class Systems(Decompositions):
    _triangular = Op(
        "linalg.solve_triangular",
        *_routes(triangular.solve_triangular, _triangular_by_scipy),
        vjp=RULES["solve_triangular"],
    )

    def _by_columns(self, a: Array, b: Array) -> tuple[Array, Array]:
        a, b = self._system(a, b)
        return a, b[:, None] if b.ndim == 1 else b

    def _substituted(
        self, a: Array, b: Array, lower: bool, trans: int, unit: bool = False
    ) -> Array:
        xp = self._xp
        if 0 in (shape := broadcast(a.shape[:-2], b.shape[:-2]) + b.shape[-2:]):
            return xp.zeros(shape, dtype=a.dtype)
        if trans == 2 and a.dtype.kind == "c":
            return xp.conj(self._substituted(a, xp.conj(b), lower, 1, unit))
        return self._triangular(a, b, lower=lower, transposed=bool(trans), unit=unit)

    def _finished(self, name: str, x: Array, b: Array, check_finite: bool, *given: Array) -> Array:
        """The solution `x`, in the shape that `b` asks for."""
        if check_finite:
            self._require_finite(name, x, *given, b)
        return x[..., 0] if b.ndim == 1 else x

    def _require_finite(self, name: str, result: Array, *given: Array) -> None:
        error = ValueError("array must not contain infs or NaNs")
        for x in given:
            self._require(f"linalg.{name}", result, self._xp.isfinite(x), error)

    @op
    def solve_triangular(
        self,
        a: Array,
        b: Array,
        trans: Trans = 0,
        lower: bool = False,
        unit_diagonal: bool = False,
        overwrite_b: bool = False,
        check_finite: bool = True,
    ) -> Array:
        """The `x` of `a @ x == b`, from one triangle of `a`. Raises LinAlgError for a singular one.

        With a `trans` of 1 or "T" it takes the transpose of `a`, and with 2 or "C" its adjoint.
        """
        a, columns = self._by_columns(a, b)
        x = self._substituted(a, columns, bool(lower), _as_trans(trans), bool(unit_diagonal))
        x = self._finished("solve_triangular", x, b, check_finite, a)
        if unit_diagonal or not x.size:
            return x
        is_regular, error = (
            self._xp.linalg.diagonal(detached(a)) != 0,
            LinAlgError("singular matrix"),
        )
        return self._require("linalg.solve_triangular", x, is_regular, error)

    @op
    def cho_solve(
        self,
        c_and_lower: tuple[Array, bool],
        b: Array,
        overwrite_b: bool = False,
        check_finite: bool = True,
    ) -> Array:
        """The `x` of `a @ x == b`, from a Cholesky factor of `a` and whether that is lower."""
        given, lower = c_and_lower
        factor, x = self._by_columns(self._adopt(given), b)
        for trans in (0, 2) if lower else (2, 0):
            x = self._substituted(factor, x, bool(lower), trans)
        return self._finished("cho_solve", x, b, check_finite, factor)

    _lu_factor = TupleOp(
        "linalg.lu_factor", *_routes(lu.lu_factor, _lu_by_scipy), vjp=RULES["lu_factor"]
    )

    @op
    def lu_factor(
        self, a: Array, overwrite_a: bool = False, check_finite: bool = True
    ) -> tuple[Array, Array]:
        """L, without its diagonal of ones, and U in one matrix, and the row swapped with each row.

        A singular matrix leaves a zero on the diagonal, and draws no warning.
        """
        a = self._matrices(a, square=False)
        if not a.size:
            return a._copy(), self._xp.zeros((*a.shape[:-2], min(a.shape[-2:])), dtype=dtypes.int32)
        factors, pivots = self._lu_factor(a)
        if check_finite:
            self._require_finite("lu_factor", factors, a)
        return factors, pivots

    @op
    def lu_solve(
        self,
        lu_and_piv: tuple[Array, Array],
        b: Array,
        trans: Trans = 0,
        overwrite_b: bool = False,
        check_finite: bool = True,
    ) -> Array:
        """The `x` of `a @ x == b`, from `lu_factor(a)`. `trans` is as in `solve_triangular`."""
        xp, way = self._xp, _as_trans(trans)
        given, pivots = map(self._adopt, lu_and_piv)
        factors, x = self._by_columns(given, b)
        if pivots.dtype.kind not in "iu" or pivots.shape != factors.shape[:-1]:
            raise ValueError(
                f"piv must be integers of shape {factors.shape[:-1]},"
                f" got {pivots.dtype} of shape {pivots.shape}"
            )
        stack, size = broadcast(factors.shape[:-2], x.shape[:-2]), factors.shape[-1]
        is_row = (pivots >= 0) & (pivots < size)
        swaps = xp.broadcast_to(
            xp.astype(xp.where(is_row, pivots, 0), dtypes.int32), (*stack, size)
        )
        x = xp.broadcast_to(x, stack + x.shape[-2:])
        x = lu.swap_rows(x, swaps) if x.size and not way else x
        for lower in (False, True) if way else (True, False):
            x = self._substituted(factors, x, lower, way, unit=lower)
        x = lu.swap_rows(x, swaps, undo=True) if x.size and way else x
        error = ValueError(f"piv must hold rows from 0 to {size - 1}")
        return self._finished(
            "lu_solve", self._require("linalg.lu_solve", x, is_row, error), b, check_finite
        )


def _as_trans(trans: Trans) -> int:
    require_choice("trans", trans, 0, 1, 2, "N", "T", "C")
    return "NTC".index(trans) if isinstance(trans, str) else int(trans)
