"""Eigenvalues of Hermitian matrices, and singular values. Our kernels use Jacobi's method."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ....array import dtypes
from ....array.array import Array
from ....dispatch.routes import ShapeCondition, composite
from ....dispatch.routing import TupleOp
from ....kernels.library import dense
from ....kernels.library.cuda import solver
from ...standard.linear_algebra import adjoint
from . import qr
from .common import (
    HAS_LIBRARY,
    PANEL,
    Arrays,
    by_kernel,
    checked,
    count_of,
    library_call,
    moderated,
    suits,
)

if TYPE_CHECKING:
    from ...._backend import MLXBackend

_syevd = library_call("syevd", solver.eigh)
_gesvd = library_call("gesvd", solver.svd)
_gesvdp = library_call("gesvdp", solver.polar_svd)


def suits_kernel(count: int, rows: int, columns: int) -> bool:
    """One threadgroup takes a whole matrix, so a larger side needs many to fill a GPU."""
    short, long = sorted((rows, columns))
    return long <= 4 * PANEL and (short <= PANEL or count >= short // 4)


_SMALL = suits("the matrices are large or few", suits_kernel)


def _is_unitary(xp: MLXBackend, basis: Array) -> Array:
    """Whether all leave a vector as it is, on a way there and back."""
    size = basis.shape[-1]
    probe = xp.asarray(np.cos(np.arange(size))[:, None], dtype=basis.dtype)
    error = xp.max(xp.abs(basis @ (adjoint(basis) @ probe) - probe))
    return error < 32 * math.sqrt(size) * xp.finfo(basis.dtype).eps


def _scaled_back(values: Array, is_sound: Array, scale: Array | None) -> Arrays:
    if scale is None:
        return values, is_sound
    return values * scale[..., 0], is_sound & ~values._backend.isnan(scale[..., 0, 0])


def _eigh_by_library(xp: MLXBackend, x: Array, *, vectors: bool) -> Arrays:
    """Where its steps underflow, as on a matrix of ones, cuSOLVER is wrong and does not say so.

    Only the vectors show that, so they are always computed. Noise of a rounding's size prevents it.
    """
    x, scale = moderated(xp.tril(x))
    values, basis, has_converged = _syevd(xp, x)
    if not _is_unitary(xp, basis):
        noise = xp.random.default_rng(0).standard_normal(x.shape[-2:], dtype=values.dtype)
        step = xp.finfo(x.dtype).eps * xp.max(xp.abs(x), axis=(-2, -1), keepdims=True)
        values, basis, has_converged = _syevd(xp, x + step * noise)
        has_converged = has_converged & _is_unitary(xp, basis)
    if (np.diff(values._host()) < 0).any():  # It can leave close ones out of order.
        order = xp.argsort(values)
        values, basis = xp.sort(values), xp.take_along_axis(basis, order[..., None, :], axis=-1)
    values, is_sound = _scaled_back(values, has_converged, scale)
    return values, *[basis] * vectors, is_sound


_eigh = TupleOp(
    "linalg.eigenpairs",
    by_kernel(dense.eigh, _SMALL),
    composite(_eigh_by_library, HAS_LIBRARY),
    by_kernel(dense.eigh),
).run


def eigh(xp: MLXBackend, x: Array, vectors: bool = True) -> Arrays:
    *results, is_sound = _eigh(xp, x, vectors=vectors)
    name = "eigh" if vectors else "eigvalsh"
    complaint = "Eigenvalues did not converge: the matrix holds infs or NaNs"
    return tuple([checked(name, one, is_sound, complaint) for one in results])


def eigvalsh(xp: MLXBackend, x: Array) -> Array:
    return eigh(xp, x, vectors=False)[0]


def _with_vectors(xp: MLXBackend, x: Array) -> Arrays:
    """The fast method perturbs a matrix that is ill-conditioned for its precision."""
    u, values, v, is_exact = _gesvdp(xp, x)
    if xp.all(is_exact & _is_unitary(xp, v)) and not (np.diff(values._host()) > 0).any():
        return u, values, adjoint(v)._copy(), is_exact
    wider = xp._device._fit(dtypes.complex128 if x.dtype.kind == "c" else dtypes.float64)
    if wider is x.dtype:
        return _gesvd(xp, x, vectors=True)
    *results, is_sound = _with_vectors(xp, xp._cast(x, wider))
    return *map(xp._cast, results, (x.dtype, values.dtype, x.dtype)), is_sound


def _svd_by_library(xp: MLXBackend, x: Array, *, width: int) -> Arrays:
    x, scale = moderated(x)
    if not width:
        values, has_converged = _gesvd(xp, x, vectors=False)
        return _scaled_back(values, has_converged, scale)
    u, values, vh, has_converged = _with_vectors(xp, x)
    values, is_sound = _scaled_back(values, has_converged, scale)
    return u, values, vh, is_sound


#: Of a matrix that is square, or small and not wide. U has `width` columns, or is left out.
_svd = TupleOp(
    "linalg.singular_triplets",
    by_kernel(dense.svd, _SMALL),
    composite(
        _svd_by_library,
        HAS_LIBRARY,
        ShapeCondition("it is for square matrices", lambda x, **_: x.shape[-2] == x.shape[-1]),
    ),
    by_kernel(dense.svd),
).run


def _checked_svd(xp: MLXBackend, name: str, x: Array, width: int) -> Arrays:
    *results, is_sound = _svd(xp, x, width=width)
    complaint = "SVD did not converge: the matrix holds infs or NaNs"
    return tuple([checked(name, one, is_sound, complaint) for one in results])


def _needs_qr(x: Array) -> bool:
    rows, columns = x.shape[-2:]
    return rows > columns and not suits_kernel(count_of(x), rows, columns)


def svd(xp: MLXBackend, x: Array, *, full_matrices: bool) -> Arrays:
    rows, columns = x.shape[-2:]
    if rows < columns:
        u, values, vh = svd(xp, x.mT, full_matrices=full_matrices)
        return vh.mT._copy(), values, u.mT._copy()
    width = rows if full_matrices else columns
    if not _needs_qr(x):
        return _checked_svd(xp, "svd", x, width)
    q, r = qr.factor(xp, x, width=width)
    u, values, vh = xp.linalg.svd(r[..., :columns, :])
    u = q[..., :columns] @ u
    return xp.concat([u, q[..., columns:]], axis=-1) if full_matrices else u, values, vh


def svdvals(xp: MLXBackend, x: Array) -> Array:
    x = x.mT if x.shape[-2] < x.shape[-1] else x
    if _needs_qr(x):
        return xp.linalg.svdvals(qr.factor(xp, x, width=x.shape[-1])[1])
    return _checked_svd(xp, "svdvals", x, 0)[0]
