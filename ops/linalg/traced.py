"""The CPU's decompositions under `compile` and `vmap`, where NumPy cannot run.

MLX's LAPACK calls hang or end the process on bad input. So a bad matrix is replaced by a harmless
one, and its LinAlgError comes when the result is read.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import mlx.core as mx
from numpy.linalg import LinAlgError

from ...array.array import Array
from ...array.shapes import broadcast
from ...dispatch.routes import (
    ON_CPU,
    CallCondition,
    Route,
    StaticCondition,
    composite,
    kinds,
    native,
)
from ...dispatch.routing import TupleOp
from ...dispatch.scope import ABSTRACT
from ...kernels.runtime.rules import batch_first, fronted
from ...kernels.runtime.target import as_default

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_CONDITIONS = (
    StaticCondition("it is for compile and vmap", lambda situation: situation.tracers == ABSTRACT),
    kinds("f", "MLX does not decompose complex matrices"),
    CallCondition(
        "MLX does not decompose empty matrices", lambda *xs, **_: all(x.size for x in xs)
    ),
)


def when_traced(name: str) -> tuple[Route, ...]:
    """The route of `linalg.<name>` for arrays that have no values yet, if it has one."""
    return (
        (composite(_ROUTES[name], *_CONDITIONS, differentiable=False),) if name in _ROUTES else ()
    )


def _over_stacks(*matrices: mx.array, name: str, stream: mx.Stream) -> Any:
    """A function of `mx.linalg`. All take stacks, and yet most have no rule for vmap."""

    def run(*arrays: mx.array) -> list[mx.array]:
        # MLX's compiler gives a result of one element too few strides, and LAPACK's copy overruns.
        result = getattr(mx.linalg, name)(*fronted(arrays, stream), stream=stream)
        return [result] if isinstance(result, mx.array) else list(result)

    def batch(primals: Any, axes: Any) -> tuple[list[mx.array], list[int]]:
        if isinstance(primals, mx.array):
            primals, axes = [primals], [axes]
        stacks = batch_first(stream, primals, axes)
        results = _over_stacks(*stacks, name=name, stream=stream)
        return results, [0] * len(results)

    custom = mx.custom_function(run)
    custom.vmap(batch)
    with as_default(stream):
        return custom(*matrices)


_mlx_linalg = TupleOp("mlx_linalg", native(_over_stacks, ON_CPU)).run


def _where_sound(
    xp: MLXBackend, name: str, x: Array, is_sound: Array, complaint: str
) -> tuple[Array, Callable[[Array], Array]]:
    """`x` with the identity for each bad matrix, and what attaches the error to a result."""
    safe = xp.where(is_sound[..., None, None], x, xp.eye(x.shape[-2], x.shape[-1], dtype=x.dtype))
    return safe, partial(
        xp._require, f"linalg.{name}", holds=is_sound, error=LinAlgError(complaint)
    )


def _where_finite(xp: MLXBackend, name: str, x: Array) -> tuple[Array, Callable[[Array], Array]]:
    is_finite = xp.all(xp.isfinite(x), axis=(-2, -1))
    return _where_sound(xp, name, x, is_finite, "the matrix holds infs or NaNs")


def _from_lower(xp: MLXBackend, x: Array) -> Array:
    return xp.tril(x) + xp.tril(x, k=-1).mT


def _pivots(xp: MLXBackend, x: Array) -> tuple[Array, Array]:
    """The diagonal of U, and the sign of the permutation."""
    factors, rows = _mlx_linalg(xp, x, name="lu_factor")
    swaps = xp.count_nonzero(rows != xp.arange(x.shape[-1], dtype=rows.dtype), axis=-1)
    return xp.linalg.diagonal(factors), xp.astype(1 - 2 * (swaps & 1), x.dtype)


def _slogdet(xp: MLXBackend, x: Array) -> tuple[Array, Array]:
    pivots, sign = _pivots(xp, x)
    return sign * xp.prod(xp.sign(pivots), axis=-1), xp.sum(xp.log(xp.abs(pivots)), axis=-1)


def _det(xp: MLXBackend, x: Array) -> Array:
    sign, logarithm = _slogdet(xp, x)
    return sign * xp.exp(logarithm)


def _solve(xp: MLXBackend, a: Array, b: Array, name: str = "solve") -> Array:
    if b.ndim == 1:
        return _solve(xp, a, b[:, None])[..., 0]
    a, checked = _where_sound(
        xp, name, a, xp.all(_pivots(xp, a)[0] != 0, axis=-1), "Singular matrix"
    )
    if a.shape[-1] == 1:  # The steps within MLX's `solve` would meet that fault of the strides.
        return checked(b / a)
    batch = broadcast(a.shape[:-2], b.shape[:-2])
    stacks = (xp.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b))
    return checked(_mlx_linalg(xp, *stacks, name="solve")[0])


def _inv(xp: MLXBackend, x: Array) -> Array:
    return _solve(xp, x, xp.eye(x.shape[-1], dtype=x.dtype), "inv")


def _cholesky(xp: MLXBackend, x: Array, upper: bool) -> Array:
    (factor,) = _mlx_linalg(xp, _from_lower(xp, x.mT if upper else x), name="cholesky")
    # LAPACK stops at the first pivot that is not positive, and leaves it on the diagonal.
    is_definite = xp.linalg.diagonal(factor) > 0
    error = LinAlgError("Matrix is not positive definite")
    return xp._require("linalg.cholesky", factor.mT if upper else factor, is_definite, error)


def _eigh(xp: MLXBackend, x: Array) -> tuple[Array, ...]:
    x, checked = _where_finite(xp, "eigh", _from_lower(xp, x))
    return tuple(map(checked, _mlx_linalg(xp, x, name="eigh")))


def _qr(xp: MLXBackend, x: Array, mode: str) -> tuple[Array, ...]:
    rows, columns = x.shape[-2:]
    if mode == "complete" and rows > columns:  # Columns of zeros add no reflections.
        zeros = xp.zeros((*x.shape[:-1], rows - columns), dtype=x.dtype)
        q, r = _qr(xp, xp.concat([x, zeros], axis=-1), mode)
        return q, r[..., :columns]
    return _mlx_linalg(xp, x, name="qr")


def _svd(xp: MLXBackend, x: Array, full_matrices: bool) -> tuple[Array, ...]:
    rows, columns = x.shape[-2:]
    if full_matrices or rows == columns:
        x, checked = _where_finite(xp, "svd", x)
        return tuple(map(checked, _mlx_linalg(xp, x, name="svd")))
    # MLX has only the full decomposition, so give it the square part.
    q, r = _qr(xp, x if rows > columns else x.mT, "reduced")
    u, s, vh = _svd(xp, r, full_matrices)
    return (q @ u, s, vh) if rows > columns else (vh.mT, s, (q @ u).mT)


_ROUTES: dict[str, Callable[..., Any]] = {
    **{
        one.__name__[1:]: one for one in (_slogdet, _det, _solve, _inv, _cholesky, _eigh, _qr, _svd)
    },
    "eigvalsh": lambda xp, x: _eigh(xp, x)[0],
    "svdvals": lambda xp, x: _svd(xp, x, full_matrices=False)[1],
}
