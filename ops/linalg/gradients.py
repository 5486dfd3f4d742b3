"""The gradients of the decompositions, which NumPy and our kernels compute out of MLX's sight.

Each rule takes the backend, the inputs, the outputs and their cotangents, and the op's options.
`cholesky` and `eigvalsh` are functions of Hermitian matrices, so their gradients are Hermitian.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

from ...array.array import Array
from ...dispatch.routing import detached
from ...dispatch.scope import DIFFERENTIATED
from ..standard.derivatives import summed_to
from ..standard.linear_algebra import adjoint
from .methods.common import Arrays
from .methods.lu import swap_rows
from .spectral_gradients import (
    cofactors,
    diagonal_matrix,
    harmless,
    may_hold,
    on_diagonal,
    resolution,
    thin,
)

if TYPE_CHECKING:
    from ..._backend import MLXBackend


def _inv(xp: MLXBackend, inputs: Arrays, inverse: Array, pulled: Array) -> list[Array]:
    return [-adjoint(inverse) @ pulled @ adjoint(inverse)]


def _solve(xp: MLXBackend, inputs: Arrays, x: Array, pulled: Array) -> list[Array]:
    a, b = inputs
    if b.ndim == 1:
        x, pulled = x[..., None], pulled[..., None]
    by_b = xp.linalg.solve(adjoint(a), pulled)
    by_a = summed_to(-by_b @ adjoint(x), a.shape)
    return [by_a, summed_to(by_b[..., 0] if b.ndim == 1 else by_b, b.shape)]


def _det(xp: MLXBackend, inputs: Arrays, det: Array, pulled: Array) -> list[Array]:
    (a,), is_singular = inputs, det == 0
    if a._tracers & DIFFERENTIATED and a.size:
        # The derivative of the product below cancels, by the factor of the condition number.
        s = xp.linalg.svdvals(detached(a))
        is_singular = is_singular | (s[..., -1] <= xp.finfo(s.dtype).eps ** (1 / 3) * s[..., 0])
    is_singular = is_singular[..., None, None]
    inverse = xp.linalg.inv(xp.where(is_singular, harmless(a), a))
    slope = xp.conj(det)[..., None, None] * adjoint(inverse)
    if may_hold(is_singular):
        slope = xp.where(is_singular, cofactors(xp.where(is_singular, a, harmless(a))), slope)
    return [pulled[..., None, None] * slope]


def _slogdet(xp: MLXBackend, inputs: Arrays, outputs: Arrays, pulled: Arrays) -> list[Array]:
    (a,), scale, is_singular = inputs, pulled[1], outputs[0] == 0
    if a.dtype.kind == "c":
        scale = scale - 1j * (xp.conj(pulled[0]) * outputs[0]).imag
    inverse = xp.linalg.inv(xp.where(is_singular[..., None, None], harmless(a), a))
    return [(scale * _nan_where(is_singular, a))[..., None, None] * adjoint(inverse)]


def _nan_where(condition: Array, like: Array) -> Array:
    """NaN or 1. As a factor, it reaches the higher derivatives too."""
    xp = like._backend
    return xp.where(condition, math.nan, xp.ones((), dtype=like.real.dtype))


def _cholesky(
    xp: MLXBackend, inputs: Arrays, factor: Array, pulled: Array, upper: bool
) -> list[Array]:
    if upper:
        factor, pulled = adjoint(factor), adjoint(pulled)
    inner, inverse = xp.tril(adjoint(factor) @ xp.tril(pulled)), xp.linalg.inv(factor)
    result = adjoint(inverse) @ (inner + on_diagonal(xp, 0, inner, inner.shape[-1])) @ inverse
    return [(result + adjoint(result)) / 4]


def _eigvalsh(xp: MLXBackend, inputs: Arrays, values: Array, pulled: Array) -> list[Array]:
    vectors = xp.linalg.eigh(inputs[0]).eigenvectors
    return [(vectors * pulled[..., None, :]) @ adjoint(vectors)]


def _qr(xp: MLXBackend, inputs: Arrays, outputs: Arrays, pulled: Arrays, mode: str) -> list[Array]:
    (a,), width = inputs, min(inputs[0].shape[-2:])
    q, by_q = thin(xp, "qr", outputs[0], pulled[0], width)
    r, by_r = outputs[1][..., :width, :width], xp.triu(pulled[1][..., :width, :])
    # In a wide matrix the first columns settle Q, and the others are Q times their part of R.
    by_q = by_q + a[..., width:] @ adjoint(by_r[..., width:])
    inner = r @ adjoint(by_r[..., :width]) - adjoint(by_q) @ q
    skew = inner - adjoint(inner)
    turn = q @ (xp.tril(skew, k=-1) + diagonal_matrix(xp, xp.linalg.diagonal(skew) / 2))
    if a.shape[-2] > width:
        turn = turn + (by_q - q @ (adjoint(q) @ by_q))
    elif (
        a.dtype.kind == "f"
    ):  # The other columns of Q leave the last no freedom, even at rank loss.
        r = xp.where(xp.arange(width) == width - 1, xp.eye(width, dtype=a.dtype), r)
    # A column that depends on the earlier ones gets an arbitrary direction.
    lengths = xp.linalg.vector_norm(detached(r), axis=-2, ord=math.inf)
    is_dependent = xp.abs(xp.linalg.diagonal(detached(r))) <= resolution(r) * lengths
    is_deficient = xp.any(is_dependent, axis=-1)[..., None, None]
    first = adjoint(xp.linalg.solve(xp.where(is_deficient, harmless(r), r), adjoint(turn)))
    result = xp.concat([first, xp.zeros_like(a[..., width:])], axis=-1) + q @ by_r
    return [result * _nan_where(is_deficient, a)]


def _svdvals(xp: MLXBackend, inputs: Arrays, values: Array, pulled: Array) -> list[Array]:
    u, _, vh = xp.linalg.svd(inputs[0], full_matrices=False)
    return [(u * pulled[..., None, :]) @ vh]


def _solve_triangular(
    xp: MLXBackend,
    inputs: Arrays,
    x: Array,
    pulled: Array,
    lower: bool,
    transposed: bool,
    unit: bool,
) -> list[Array]:
    a, b = inputs
    by_b = _divided(a.mT if transposed else a, pulled, lower != transposed, unit)
    by_a = -by_b @ adjoint(x)
    triangle = partial(xp.tril, k=-unit) if lower else partial(xp.triu, k=int(unit))
    return [summed_to(triangle(by_a.mT if transposed else by_a), a.shape), summed_to(by_b, b.shape)]


def _divided(a: Array, b: Array, lower: bool, unit: bool = False) -> Array:
    """`inv(adjoint(a)) @ b`, for a triangle of `a`. A zero on its diagonal raises nothing."""
    return a._backend.linalg._substituted(a, b, lower, 2, unit)


def _lu_factor(xp: MLXBackend, inputs: Arrays, outputs: Arrays, pulled: Arrays) -> list[Array]:
    """The corner leaves out the last row, whose pivot divides nothing and may be zero."""
    (factors, pivots), (rows, columns) = outputs, outputs[0].shape[-2:]
    size = min(rows - 1, columns)
    blocks = list(product((slice(size), slice(size, None)), repeat=2))
    corner, beside, under, _ = (factors[..., down, across] for down, across in blocks)
    by_corner, by_beside, by_under, rest = (pulled[0][..., down, across] for down, across in blocks)

    def over_upper(x: Array) -> Array:
        return adjoint(_divided(adjoint(corner), adjoint(x), lower=True))

    # The square corner settles both triangles, and the rest of the matrix is solved with them.
    right = _divided(corner, by_beside - adjoint(under) @ rest, lower=True, unit=True)
    below = over_upper(by_under - rest @ adjoint(beside))
    by_lower = xp.tril(by_corner - right @ adjoint(beside), k=-1)
    by_upper = xp.triu(by_corner - adjoint(under) @ below)
    lower = xp.tril(corner, k=-1) + xp.eye(size, dtype=corner.dtype)
    inner = xp.tril(adjoint(lower) @ by_lower, k=-1) + xp.triu(by_upper @ adjoint(xp.triu(corner)))
    square = over_upper(_divided(corner, inner, lower=True, unit=True))
    whole = xp.concat(
        [xp.concat(row, axis=-1) for row in ([square, right], [below, rest])], axis=-2
    )
    return [swap_rows(whole, pivots, undo=True)]


RULES: dict[str, Callable[..., list[Array]]] = {
    rule.__name__[1:]: rule
    for rule in (
        _inv,
        _solve,
        _det,
        _slogdet,
        _cholesky,
        _eigvalsh,
        _qr,
        _svdvals,
        _solve_triangular,
        _lu_factor,
    )
}
