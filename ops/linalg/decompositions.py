"""Decompositions, and the solves and inverses that are built on them.

A GPU takes those in `methods`, where placement.py finds that they pay. The CPU takes NumPy's.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...array.promotion import floating
from ...array.shapes import broadcast, require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import CallCondition, Route, StaticCondition, composite, host
from ...dispatch.routing import Op, TupleOp, detached
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, current_scope
from ...engines.mlx.gradients import with_vjp
from ..standard.linear_algebra import adjoint, require_matrices
from .gradients import RULES
from .methods import lu, spectral
from .methods.cholesky import cholesky
from .methods.qr import qr
from .placement import FACTORING, NOT_EMPTY, SPECTRUM, on_gpu
from .spectral_gradients import eigh_rule, factored, pinv_rule, svd_rule
from .traced import when_traced

Tolerance: TypeAlias = float | Array | None


class Eig(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QR(NamedTuple):
    Q: Array
    R: Array


class Slogdet(NamedTuple):
    sign: Array
    logabsdet: Array


class SVD(NamedTuple):
    U: Array
    S: Array
    Vh: Array


_FACTORINGS: dict[str, Callable[..., Any]] = {
    one.__name__: one for one in (cholesky, lu.det, lu.slogdet, lu.inv, lu.solve, qr)
}
_SPECTRA: dict[str, Callable[..., Any]] = {
    one.__name__: one for one in (spectral.eigh, spectral.eigvalsh, spectral.svd, spectral.svdvals)
}
_COMPILED_COMPLEX = (
    StaticCondition(
        "it is for complex numbers in compile",
        lambda s: s.dtype.kind == "c" and s.tracers == ABSTRACT,
    ),
    CallCondition("it is for compile", lambda *_, **__: current_scope().is_compiled),
    NOT_EMPTY,
)


def _routes(name: str, function: Callable[..., Any] | None) -> tuple[Route, ...]:
    others = *when_traced(name), host(function or getattr(np.linalg, name))
    if name in _SPECTRA:
        return on_gpu(_SPECTRA[name], SPECTRUM), *others
    if run := _FACTORINGS.get(name):
        in_blocks = composite(run, *_COMPILED_COMPLEX, differentiable=False)
        return on_gpu(run, FACTORING), in_blocks, *others
    return others


def _lapack(name: str, function: Callable[..., Any] | None = None) -> Op:
    return Op(f"linalg.{name}", *_routes(name, function), vjp=RULES.get(name))


def _lapack_factors(name: str) -> TupleOp:
    return TupleOp(f"linalg.{name}", *_routes(name, None), vjp=RULES.get(name))


def of_finite(function: Callable[..., Any]) -> Callable[..., Any]:
    """LAPACK's SVD can loop for ever on an infinity."""

    def run(x: HostArray, *others: HostArray, **options: Any) -> Any:
        if not np.isfinite(x).all():
            raise np.linalg.LinAlgError("SVD did not converge: the matrix holds infs or NaNs")
        return function(x, *others, **options)

    return run


def _as_complex(values: HostArray) -> HostArray:
    """NumPy gives real numbers if all happen to be real."""
    return values.astype(np.result_type(values, 1j))


def _as_lower(x: Array, triangle: str) -> Array:
    """Hermitian matrices, with the triangle that counts as the lower one."""
    require_choice("UPLO", triangle.upper(), "L", "U")
    return x if triangle in "Ll" else adjoint(x)


class Decompositions(Family):
    def _matrices(self, x: Array, *, square: bool = True) -> Array:
        """`x`, checked, in a dtype that LAPACK has."""
        require_matrices(x, square=square)
        if x.dtype in dtypes.HALVES:
            raise TypeError(f"dtype {x.dtype} is not supported; cast to float32 first")
        return self._cast(x, self._device._fit(floating(x.dtype)))

    _cholesky = _lapack("cholesky")

    @op
    def cholesky(self, x: Array, /, *, upper: bool = False) -> Array:
        """The triangular factor of a positive definite matrix. Raises LinAlgError for any other."""
        return self._cholesky(self._matrices(x), upper=bool(upper))

    _det = _lapack("det")

    @op
    def det(self, x: Array, /) -> Array:
        """The determinant."""
        return self._det(self._matrices(x))

    _slogdet = _lapack_factors("slogdet")

    @op
    def slogdet(self, x: Array, /) -> Slogdet:
        """The sign of the determinant, and the logarithm of its magnitude."""
        return Slogdet(*self._slogdet(self._matrices(x)))

    _eig = TupleOp("linalg.eig", host(lambda x: tuple(map(_as_complex, np.linalg.eig(x)))))

    @op
    def eig(self, x: Array, /) -> Eig:
        """Eigenvalues and eigenvectors, always as complex numbers."""
        return Eig(*self._eig(self._matrices(x)))

    _eigvals = _lapack("eigvals", lambda x: _as_complex(np.linalg.eigvals(x)))

    @op
    def eigvals(self, x: Array, /) -> Array:
        """Eigenvalues, always as complex numbers."""
        return self._eigvals(self._matrices(x))

    _eigh = _lapack_factors("eigh")

    @op
    def eigh(self, x: Array, /, UPLO: str = "L") -> Eig:
        """Ascending eigenvalues and eigenvectors of a Hermitian matrix, from one triangle."""
        return Eig(*factored(self._eigh, eigh_rule, _as_lower(self._matrices(x), UPLO)))

    _eigvalsh = _lapack("eigvalsh")

    @op
    def eigvalsh(self, x: Array, /, UPLO: str = "L") -> Array:
        """Ascending eigenvalues of a Hermitian matrix, from one triangle."""
        return self._eigvalsh(_as_lower(self._matrices(x), UPLO))

    _inv = _lapack("inv")

    @op
    def inv(self, x: Array, /) -> Array:
        """The inverse. Raises LinAlgError for a singular matrix."""
        return self._inv(self._matrices(x))

    _solve = _lapack("solve")

    @op
    def solve(self, x1: Array, x2: Array, /) -> Array:
        """The `x` of `x1 @ x == x2`. Raises LinAlgError for a singular `x1`."""
        return self._solve(*self._system(x1, x2))

    def _system(self, x1: Array, x2: Array) -> list[Array]:
        """Both sides, checked, in their common dtype."""
        a, b = self._promoted(
            self._matrices(x1), self._cast(x2, self._device._fit(floating(x2.dtype)))
        )
        if not b.ndim or b.shape[-2:][0] != a.shape[-1]:
            raise ValueError(f"shapes {x1.shape} and {x2.shape} do not make a linear system")
        broadcast(a.shape[:-2], b.shape[:-2])
        return [a, b]

    _qr = _lapack_factors("qr")

    @overload
    def qr(self, x: Array, /, mode: Literal["reduced", "complete"] = "reduced") -> QR: ...
    @overload
    def qr(self, x: Array, /, mode: Literal["r"]) -> Array: ...

    @op
    def qr(self, x: Array, /, mode: Literal["reduced", "complete", "r"] = "reduced") -> Any:
        """An orthonormal Q and an upper triangular R whose product is `x`, or for "r" only R."""
        require_choice("mode", mode, "reduced", "complete", "r")
        x = self._matrices(x, square=False)
        return self._qr(x, mode="reduced")[1] if mode == "r" else QR(*self._qr(x, mode=mode))

    _svd = TupleOp("linalg.svd", *_routes("svd", of_finite(np.linalg.svd)))

    @overload
    def svd(
        self,
        x: Array,
        /,
        full_matrices: bool = True,
        compute_uv: Literal[True] = True,
        hermitian: bool = False,
    ) -> SVD: ...
    @overload
    def svd(
        self,
        x: Array,
        /,
        full_matrices: bool = True,
        compute_uv: bool = True,
        hermitian: bool = False,
    ) -> Any: ...

    @op
    def svd(
        self,
        x: Array,
        /,
        full_matrices: bool = True,
        compute_uv: bool = True,
        hermitian: bool = False,
    ) -> Any:
        """U, S and Vh, or without `compute_uv` only S. Raises LinAlgError for non-finite input."""
        x = self._whole(x, hermitian)
        if not compute_uv:
            return self.svdvals(x)
        decompose = partial(self._svd, full_matrices=bool(full_matrices))
        return SVD(*factored(decompose, svd_rule, self._matrices(x, square=False)))

    _svdvals = _lapack("svdvals", of_finite(np.linalg.svdvals))

    @op
    def svdvals(self, x: Array, /) -> Array:
        """The singular values, descending."""
        return self._svdvals(self._matrices(x, square=False))

    @op
    def matrix_rank(
        self,
        x: Array,
        /,
        tol: Tolerance = None,
        hermitian: bool = False,
        *,
        rtol: float | Array | None = None,
    ) -> Array:
        """How many singular values pass `tol`, or else `rtol` times the largest."""
        xp = self._xp
        if tol is not None and rtol is not None:
            raise ValueError("tol and rtol cannot both be given")
        values = self.svdvals(self._whole(x, hermitian))
        if tol is not None:
            return xp.count_nonzero(
                values > xp.asarray(tol, dtype=values.dtype)[..., None], axis=-1
            )
        return xp.count_nonzero(self._significant(values, x, rtol), axis=-1)

    def _whole(self, x: Array, hermitian: bool) -> Array:
        """Of a matrix that is said to be Hermitian, NumPy reads only the lower triangle."""
        if not hermitian:
            return x
        require_matrices(x, square=True)
        return self._xp.tril(x) + adjoint(self._xp.tril(x, k=-1))

    @op
    def pinv(
        self,
        x: Array,
        /,
        rcond: Tolerance = None,
        hermitian: bool = False,
        *,
        rtol: float | Array | None = None,
    ) -> Array:
        """The pseudo-inverse, without the singular values up to `rtol` times the largest.

        `rcond` is NumPy's other name for `rtol`.
        """
        xp = self._xp
        if rcond is not None and rtol is not None:
            raise ValueError("rcond and rtol cannot both be given")
        x, rtol = self._whole(x, hermitian), rtol if rcond is None else rcond
        x = self._matrices(x, square=False)
        u, s, vh = self.svd(detached(xp.conj(x) if x.dtype.kind == "c" else x), full_matrices=False)
        kept = self._significant(s, x, rtol)
        inverses = xp.where(kept, 1 / xp.where(kept, s, 1), 0)
        inverse: Array = vh.mT @ (inverses[..., None] * u.mT)
        if x._tracers & DIFFERENTIATED:
            is_cut = xp.any(self._significant(s, x, None) & ~kept, axis=-1)
            inverse = with_vjp(lambda *_: inverse, pinv_rule, [x, kept, is_cut])
        return inverse

    def _significant(self, singular: Array, x: Array, rtol: float | Array | None) -> Array:
        xp = self._xp
        if rtol is None:
            rtol = max(x.shape[-2:]) * xp.finfo(singular.dtype).eps
        share = rtol if type(rtol) is float else xp.asarray(rtol, dtype=singular.dtype)[..., None]
        return singular > share * singular[..., :1]
