"""The `linalg` extension.

Decompositions go to NumPy's LAPACK. MLX runs them on the CPU too, but on bad input it hangs, ends
the process or returns numbers, where users expect a LinAlgError at the call.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core import dtypes
from ..core.array import Array
from ..core.dtypes import DTypeLike
from ..core.errors import AxisError
from ..core.family import Extension, op, view_op
from ..core.promotion import floating
from ..core.routes import ON_GPU, UNTRACED, Guard, Route, composite, host
from ..core.routing import Op, TupleOp
from ..core.scope import DIFFERENTIATED
from ..core.shapes import Axes, as_axes, as_axis, broadcast, require_choice
from ..core.transfer import HostArray
from ..core.views import Diagonal
from . import tall_svd
from .linalg_gradients import with_gradient
from .linalg_traced import when_traced
from .linear_algebra import require_matrices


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


def _routes(name: str, function: Callable[..., Any] | None) -> tuple[Route, ...]:
    return *with_gradient(name), *when_traced(name), host(function or getattr(np.linalg, name))


def _lapack(name: str, function: Callable[..., Any] | None = None) -> Op:
    return Op(f"linalg.{name}", *_routes(name, function))


def _lapack_factors(name: str) -> TupleOp:
    return TupleOp(f"linalg.{name}", *_routes(name, None))


def of_finite(function: Callable[..., Any]) -> Callable[..., Any]:
    """LAPACK's SVD can loop for ever on an infinity."""

    def run(x: HostArray, *others: HostArray, **options: Any) -> Any:
        if not np.isfinite(x).all():
            raise np.linalg.LinAlgError("SVD did not converge: the matrix holds infs or NaNs")
        return function(x, *others, **options)

    return run


def _tall_svd(xp: Any, x: Array, *, full_matrices: bool) -> tuple[Array, ...]:
    if factors := tall_svd.svd(xp, x):
        return factors
    stacked = xp.linalg.svd(x[None], full_matrices=False)  # A stack takes LAPACK's route.
    return tuple(one[0] for one in stacked)


class Linalg(Extension):
    """Linear algebra on matrices and on stacks of them."""

    LinAlgError = np.linalg.LinAlgError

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
        return self._cholesky(self._matrices(x), upper=upper)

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

    _eig = _lapack_factors("eig")

    @op
    def eig(self, x: Array, /) -> Eig:
        """Eigenvalues and eigenvectors, always as complex numbers."""
        return Eig(*map(self._as_complex, self._eig(self._matrices(x))))

    _eigvals = _lapack("eigvals")

    @op
    def eigvals(self, x: Array, /) -> Array:
        """Eigenvalues, always as complex numbers."""
        return self._as_complex(self._eigvals(self._matrices(x)))

    def _as_complex(self, x: Array) -> Array:
        return self._cast(x, self._xp.result_type(x, 1j))

    _eigh = _lapack_factors("eigh")

    @op
    def eigh(self, x: Array, /) -> Eig:
        """Ascending eigenvalues and eigenvectors of a Hermitian matrix, from its lower triangle."""
        return Eig(*self._eigh(self._matrices(x)))

    _eigvalsh = _lapack("eigvalsh")

    @op
    def eigvalsh(self, x: Array, /) -> Array:
        """Ascending eigenvalues of a Hermitian matrix, from its lower triangle."""
        return self._eigvalsh(self._matrices(x))

    _inv = _lapack("inv")

    @op
    def inv(self, x: Array, /) -> Array:
        """The inverse. Raises LinAlgError for a singular matrix."""
        return self._inv(self._matrices(x))

    _solve = _lapack("solve")

    @op
    def solve(self, x1: Array, x2: Array, /) -> Array:
        """The `x` of `x1 @ x == x2`. Raises LinAlgError for a singular `x1`."""
        a, b = self._promoted(
            self._matrices(x1), self._cast(x2, self._device._fit(floating(x2.dtype)))
        )
        if not b.ndim or b.shape[-2:][0] != a.shape[-1]:
            raise ValueError(f"shapes {x1.shape} and {x2.shape} do not make a linear system")
        broadcast(a.shape[:-2], b.shape[:-2])
        return self._solve(a, b)

    _qr = _lapack_factors("qr")

    @op
    def qr(self, x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QR:
        """An orthonormal Q and an upper triangular R whose product is `x`."""
        require_choice("mode", mode, "reduced", "complete")
        return QR(*self._qr(self._matrices(x, square=False), mode=mode))

    _svd = TupleOp(
        "linalg.svd",
        composite(_tall_svd, ON_GPU, UNTRACED, Guard("the matrix is not tall", tall_svd.is_tall)),
        *_routes("svd", of_finite(np.linalg.svd)),
    )

    @op
    def svd(self, x: Array, /, *, full_matrices: bool = True) -> SVD:
        """The singular value decomposition. Raises LinAlgError for non-finite input."""
        return SVD(*self._svd(self._matrices(x, square=False), full_matrices=full_matrices))

    _svdvals = _lapack("svdvals", of_finite(np.linalg.svdvals))

    @op
    def svdvals(self, x: Array, /) -> Array:
        """The singular values, descending."""
        return self._svdvals(self._matrices(x, square=False))

    @op
    def matrix_rank(self, x: Array, /, *, rtol: float | Array | None = None) -> Array:
        """How many singular values pass `rtol` times the largest."""
        return self._xp.count_nonzero(self._significant(self.svdvals(x), x, rtol), axis=-1)

    @op
    def pinv(self, x: Array, /, *, rtol: float | Array | None = None) -> Array:
        """The pseudo-inverse, without the singular values up to `rtol` times the largest."""
        xp = self._xp
        u, s, vh = self.svd(xp.conj(x) if x.dtype.kind == "c" else x, full_matrices=False)
        kept = self._significant(s, x, rtol)
        inverses = xp.where(kept, 1 / xp.where(kept, s, 1), 0)
        return vh.mT @ (inverses[..., None] * u.mT)

    def _significant(self, singular: Array, x: Array, rtol: float | Array | None) -> Array:
        xp = self._xp
        if rtol is None:
            rtol = max(x.shape[-2:]) * xp.finfo(singular.dtype).eps
        return singular > xp.asarray(rtol, dtype=singular.dtype)[..., None] * singular[..., :1]

    @op
    def matrix_power(self, x: Array, n: int, /) -> Array:
        """`x` multiplied by itself `n` times, or its inverse if `n` is negative."""
        xp = self._xp
        require_matrices(x, square=True)
        n = operator.index(n)
        if n == 0:
            return xp.broadcast_to(xp.eye(x.shape[-1], dtype=x.dtype), x.shape)._copy()
        if n < 0:
            x = self.inv(x)
        result = x._copy()
        for bit in bin(abs(n))[3:]:
            result = result @ result
            if bit == "1":
                result = result @ x
        return result

    @op
    def cross(self, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
        """The cross product of vectors of three elements along an axis."""
        xp = self._xp
        if any(x.shape[as_axis(axis, x.ndim)] != 3 for x in (x1, x2)):
            raise ValueError(f"shapes {x1.shape} and {x2.shape} need length 3 along axis {axis}")
        (a0, a1, a2), (b0, b1, b2) = (xp.unstack(x, axis=axis) for x in (x1, x2))
        return xp.stack([a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0], axis=axis)

    @op
    def outer(self, x1: Array, x2: Array, /) -> Array:
        """The outer product of two vectors."""
        if x1.ndim != 1 or x2.ndim != 1:
            raise ValueError(f"needs two vectors, got shapes {x1.shape} and {x2.shape}")
        return x1[:, None] * x2

    @view_op
    def diagonal(self, x: Array, /, *, offset: int = 0) -> Array:
        """A read-only view of a diagonal of each matrix, `offset` above the main one."""
        require_matrices(x)
        offset = operator.index(offset)
        corner = x[..., max(-offset, 0) :, max(offset, 0) :]
        return corner._view(Diagonal(), (*x.shape[:-2], min(corner.shape[-2:])))

    @op
    def trace(self, x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
        """The sum along a diagonal of each matrix."""
        return self._xp.sum(self.diagonal(x, offset=offset), axis=-1, dtype=dtype)

    @op
    def vector_norm(
        self, x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: int | float = 2
    ) -> Array:
        """The `ord`-norm of the elements along these axes, or of all."""
        xp = self._xp
        if isinstance(ord, str):
            raise ValueError(f"ord must be a number, got {ord!r}")
        order = float(ord)
        dtype = self._device._fit(floating(x.dtype))
        x = self._cast(x, dtypes.accumulator(dtype))
        over: dict[str, Any] = {"axis": as_axes(axis, x.ndim), "keepdims": keepdims}
        if order == 2:
            norm = self._root(xp.sum(xp._squared_magnitude(x), **over), order)
        elif order == 0:
            norm = xp.count_nonzero(x, **over)
        elif order == 1 or (order == math.inf and not x.size):
            norm = xp.sum(xp.abs(x), **over)
        elif math.isinf(order):
            norm = (xp.max if order > 0 else xp.min)(xp.abs(x), **over)
        else:
            norm = self._root(xp.sum(xp.abs(x) ** order, **over), order)
        return self._cast(norm, dtypes.real_part(dtype))

    def _root(self, total: Array, order: float) -> Array:
        xp = self._xp
        if total._tracers & DIFFERENTIATED and order > 0:
            # The root's infinite slope at zero would make the gradient of a zero vector NaN.
            is_zero = total == 0
            return xp.where(is_zero, 0, xp.where(is_zero, 1, total) ** (1 / order))
        return xp.sqrt(total) if order == 2 else total ** (1 / order)

    @op
    def matrix_norm(
        self,
        x: Array,
        /,
        *,
        keepdims: bool = False,
        ord: int | float | Literal["fro", "nuc"] | None = "fro",
    ) -> Array:
        """A norm of each matrix: "fro", "nuc", or plus or minus 1, 2 or inf."""
        if x.ndim < 2:
            raise AxisError(f"needs at least 2 dimensions, got shape {x.shape}")
        require_choice("ord", ord, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf, None)
        if ord is None or ord == "fro":
            return self.vector_norm(x, axis=(-2, -1), keepdims=keepdims)
        if ord == "nuc":
            norm = self._xp.sum(self.svdvals(x), axis=-1)
        else:
            is_spectral, axis = abs(ord) == 2, -2 if abs(ord) == 1 else -1
            sizes = self.svdvals(x) if is_spectral else self.vector_norm(x, axis=axis, ord=1)
            norm = self.vector_norm(sizes, axis=-1, ord=math.copysign(math.inf, ord))
        return norm[..., None, None] if keepdims else norm

    @op
    def matmul(self, x1: Array, x2: Array, /) -> Array:
        """The same as the main namespace's `matmul`."""
        return self._xp.matmul(x1, x2)

    @view_op
    def matrix_transpose(self, x: Array, /) -> Array:
        """The same as the main namespace's `matrix_transpose`."""
        return self._xp.matrix_transpose(x)

    @op
    def tensordot(
        self, x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
    ) -> Array:
        """The same as the main namespace's `tensordot`."""
        return self._xp.tensordot(x1, x2, axes=axes)

    @op
    def vecdot(self, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
        """The same as the main namespace's `vecdot`."""
        return self._xp.vecdot(x1, x2, axis=axis)
