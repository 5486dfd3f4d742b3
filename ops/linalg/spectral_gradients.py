"""The gradients of `eigh` and `svd`, and of the functions of singular values that stay smooth.

The vectors of a repeated value are an arbitrary basis, and the gradient through them is 0 / 0. Its
limit depends on second derivatives of the loss, which no rule sees, so it is NaN. `det`, `pinv` and
the norms know their own limits, and so have rules of their own.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

from ...array import dtypes
from ...array.array import Array
from ...array.errors import TraceError
from ...dispatch.routing import detached
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, current_scope
from ...engines.mlx.gradients import with_vjp
from ..standard.derivatives import summed_to
from ..standard.kinks import undetermined
from ..standard.linear_algebra import adjoint
from .methods.common import Arrays

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: The cotangent of each factor, or None for one that the loss does not use.
Cotangents: TypeAlias = "list[Array | None]"


def _noise(values: Array) -> float:
    """The error of a value, as a share of the largest. NumPy always works in float64."""
    is_single = values.dtype is dtypes.float32 and values._backend._device._is_gpu
    return 2.0**-21 if is_single else 2.0**-48


def resolution(x: Array) -> float:
    """The relative size of what rounding leaves of a zero."""
    return 16 * x._backend.finfo(x.dtype).eps


def on_diagonal(xp: MLXBackend, diagonal: Any, others: Any, size: int) -> Array:
    return xp.where(xp.eye(size, dtype=dtypes.bool), diagonal, others)


def diagonal_matrix(xp: MLXBackend, values: Array) -> Array:
    return on_diagonal(xp, values[..., None, :], 0, values.shape[-1])


def harmless(a: Array) -> Array:
    """A matrix of full rank and distinct singular values, for a formula that does not apply."""
    xp = a._backend
    return xp.eye(a.shape[-2], a.shape[-1], dtype=a.dtype) * xp.arange(
        1, a.shape[-1] + 1, dtype=a.dtype
    )


def may_hold(condition: Array) -> bool:
    return bool(condition._tracers & ABSTRACT or condition._backend.any(condition))


def factored(decompose: Callable[[Array], Arrays], rule: Callable[..., Array], x: Array) -> Arrays:
    """`decompose(x)`, with the gradient `rule(xp, factors, cotangents)`.

    MLX hands a rule zeros for an unused factor. A used one can get zeros too, as the vectors of a
    logarithm do at the identity, so each factor notes whether a cotangent came through it.
    """
    used: set[int] = set()

    def note(index: int, inputs: Arrays, factor: Array, pulled: Array) -> list[Array]:
        used.add(index)
        return [pulled]

    def pull_back(inputs: Arrays, factors: Arrays, pulled: Arrays) -> list[Array]:
        cotangents = [one if i in used else None for i, one in enumerate(pulled)]
        if current_scope().order:  # The rule itself uses them, under an enclosing `grad`.
            used.update(range(len(factors)))
        return [rule(x._backend, factors, cotangents)]

    factors = with_vjp(decompose, pull_back, [x])
    return tuple(with_vjp(lambda y: y, partial(note, i), [y]) for i, y in enumerate(factors))


def thin(xp: MLXBackend, name: str, factor: Array, pulled: Array | None, width: int) -> Arrays:
    """The columns that the matrix determines, and their cotangent. Any others are arbitrary."""
    if pulled is None:
        return factor[..., :width], xp.zeros_like(factor[..., :width])
    kept, rest = pulled[..., :width], pulled[..., width:]
    if rest.size:
        is_used = xp.any(rest != 0, axis=(-2, -1), keepdims=True)
        if is_used._tracers & ABSTRACT:  # A rule's deferred error would not get out of a vmap.
            kept = kept * xp.where(is_used, math.nan, xp.ones((), dtype=kept.dtype))
        elif xp.any(is_used):
            raise TraceError(f"linalg.{name}: the vectors that complete a basis have no gradient")
        # `jvp` differentiates by a cotangent of zeros.
        kept = kept + xp.sum(undetermined(rest, xp.asarray(True)), axis=-1, keepdims=True)
    return factor[..., :width], kept


def _divisors(gaps: Array, values: Array, dividends: Array, weights: Array, blur: Any = 0) -> Array:
    """The gaps between `values`, or NaN where rounding would decide `dividends / gaps`.

    `weights` is the size of the terms of each dividend, and `blur` that of the terms of each gap.
    """
    xp, tiny = gaps._backend, resolution(values)
    largest = xp.max(xp.abs(detached(values)), axis=-1, keepdims=True)[..., None]
    has_cancelled = xp.abs(detached(dividends)) <= tiny * weights
    least = tiny * xp.where(has_cancelled, largest, blur) + _noise(values) * largest
    is_tied = xp.abs(detached(gaps)) <= least
    if not current_scope().order:  # Vectors that the loss leaves out add nothing, at any gap but 0.
        is_tied = is_tied & ((weights != 0) | (gaps == 0))
    return xp.where(is_tied, math.nan, gaps)


def _pairwise(combine: Callable[[Array, Array], Array], values: Array) -> Array:
    """`combine(values[j], values[i])` in row i and column j."""
    return combine(values[..., None, :], values[..., None])


def _over_gaps(xp: MLXBackend, skew: Array, values: Array, weights: Array) -> Array:
    """`skew[i, j] / (values[j] - values[i])`, off the diagonal."""
    blur, size = _pairwise(xp.maximum, xp.abs(detached(values))), values.shape[-1]
    gaps = _divisors(_pairwise(xp.subtract, values), values, skew, weights, blur)
    return on_diagonal(xp, 0, skew, size) / on_diagonal(xp, 1, gaps, size)


def _column_sizes(xp: MLXBackend, x: Array) -> Array:
    return xp.max(xp.abs(detached(x)), axis=-2)


def _term_sizes(xp: MLXBackend, *turns: Array) -> Array:
    """What rounds in `turn - adjoint(turn)`: its two columns, or nothing if both terms are 0."""
    columns = reduce(xp.add, [_column_sizes(xp, turn) for turn in turns])
    terms = reduce(xp.add, [xp.abs(detached(turn)) for turn in turns])
    return xp.where(terms + terms.mT == 0, 0, _pairwise(xp.add, columns))


def eigh_rule(xp: MLXBackend, factors: Arrays, pulled: Cotangents) -> Array:
    (values, vectors), (by_values, by_vectors) = factors, pulled
    inner = diagonal_matrix(xp, xp.zeros_like(values) if by_values is None else by_values)
    if by_vectors is not None and values.size:
        turn = adjoint(vectors) @ by_vectors
        weights = _term_sizes(xp, turn)
        inner = inner + _over_gaps(xp, turn - adjoint(turn), values, weights) / 2
    return vectors @ inner @ adjoint(vectors)


def svd_rule(xp: MLXBackend, factors: Arrays, pulled: Cotangents) -> Array:
    s, size = factors[1], factors[1].shape[-1]
    u, by_u = thin(xp, "svd", factors[0], pulled[0], size)
    by_vh = pulled[2]
    v, by_v = thin(xp, "svd", adjoint(factors[2]), None if by_vh is None else adjoint(by_vh), size)
    inner = diagonal_matrix(xp, xp.zeros_like(s) if pulled[1] is None else pulled[1])
    if not s.size or (pulled[0] is None and by_vh is None):
        return u @ inner @ adjoint(v)
    turn_u, turn_v = adjoint(u) @ by_u, adjoint(v) @ by_v
    skew_u, skew_v = turn_u - adjoint(turn_u), turn_v - adjoint(turn_v)
    weights = _term_sizes(xp, turn_u, turn_v)
    sums = _divisors(_pairwise(xp.add, s), s, skew_u - skew_v, weights)
    if u.dtype.kind == "f":  # Real vectors have no phase to turn.
        sums = on_diagonal(xp, 1, sums, size)
    inner = inner + (_over_gaps(xp, skew_u + skew_v, s, weights) + (skew_u - skew_v) / sums) / 2
    result = u @ inner @ adjoint(v)
    if u.shape[-2] > size and pulled[0] is not None:
        result = result + _beyond(xp, by_u, u @ turn_u, s) @ adjoint(v)
    if v.shape[-2] > size and by_vh is not None:
        result = result + u @ adjoint(_beyond(xp, by_v, v @ turn_v, s))
    return result


def _beyond(xp: MLXBackend, pulled: Array, within: Array, s: Array) -> Array:
    """The longer side has more vectors, whose singular values are zero."""
    outside = pulled - within
    sizes = (_column_sizes(xp, x)[..., None, :] for x in (outside, pulled))
    return outside / _divisors(s[..., None, :], s, *sizes)


def _through_function(
    xp: MLXBackend, factors: Arrays, pulled: Array, f: Array, quotients: Array
) -> Array:
    """The gradient through `(u * f) @ vh`, for a function `f` of each singular value.

    `quotients` holds `(f[i] - f[j]) / (s[i] - s[j])`, or its limit.
    """
    u, s, vh = factors
    sums = _pairwise(xp.add, f)
    means = sums / xp.where(sums == 0, 1, _pairwise(xp.add, s))
    inner = adjoint(u) @ pulled @ adjoint(vh)
    if u.dtype.kind == "f":
        means = on_diagonal(xp, 0, means, s.shape[-1])
    result = u @ (quotients * (inner + adjoint(inner)) + means * (inner - adjoint(inner))) @ vh / 2
    ratios = (f / xp.where(f == 0, 1, s))[..., None, :]
    if u.shape[-2] > s.shape[-1]:
        return result + ((pulled @ adjoint(vh) - u @ inner) * ratios) @ vh
    if vh.shape[-1] > s.shape[-1]:
        return result + (u * ratios) @ (adjoint(u) @ pulled - inner @ vh)
    return result


def norm_rule(inputs: Arrays, norm: Array, pulled: Array) -> list[Any]:
    """For the sum of the singular values, each times a constant share."""
    xp = pulled._backend

    def slope(a: Array, shares: Array) -> Array:
        u, _, vh = xp.linalg.svd(a, full_matrices=False)
        return (u * shares[..., None, :]) @ vh

    def curvature(given: Arrays, _: Array, pulled: Array) -> list[Any]:
        (u, s, vh), shares = xp.linalg.svd(given[0], full_matrices=False), given[1]
        s = xp.where(s <= _noise(s) * s[..., :1], 0, s)  # A kink, and not a huge curvature.
        steps, gaps = (_pairwise(xp.subtract, x) for x in (shares, s))
        quotients = steps / xp.where(steps == 0, 1, gaps)
        return [_through_function(xp, (u, s, vh), pulled, shares, quotients), None]

    return [pulled[..., None, None] * with_vjp(slope, curvature, inputs), None]


def pinv_rule(inputs: Arrays, inverse: Array, pulled: Array) -> list[Any]:
    """The inputs are the matrix, which singular values count, and whether it lost a sizable one."""
    (a, kept, is_cut), xp = inputs, pulled._backend
    if a.shape[-2] < a.shape[-1]:
        result = _at_constant_rank(xp, a.mT, inverse.mT, pulled.mT).mT
    else:
        result = _at_constant_rank(xp, a, inverse, pulled)
    if may_hold(is_cut):
        is_cut = is_cut[..., None, None]
        factors = xp.linalg.svd(xp.where(is_cut, a, harmless(a)), full_matrices=False)
        f = xp.where(kept, 1 / xp.where(kept, factors.S, 1), 0)
        steps, gaps = (_pairwise(xp.subtract, x) for x in (f, factors.S))
        is_mixed, products = _pairwise(xp.not_equal, kept), _pairwise(xp.multiply, f)
        quotients = xp.where(is_mixed, steps / xp.where(is_mixed, gaps, 1), -products)
        cut = _through_function(xp, factors, adjoint(pulled), f, quotients)
        result = xp.where(is_cut, cut, result)
    return [summed_to(result, a.shape), None, None]


def _at_constant_rank(xp: MLXBackend, a: Array, inverse: Array, pulled: Array) -> Array:
    """Golub and Pereyra's formula, for a matrix that is not wide. It needs no singular vectors."""
    back, step = adjoint(inverse), adjoint(pulled)
    gram, inner = inverse @ back, inverse @ step
    null = xp.eye(a.shape[-1], dtype=a.dtype) - inverse @ a
    within, outside = inner @ null, step - a @ inner
    if a._tracers & DIFFERENTIATED:
        # What the inverse leaves out is zero here, but not nearby, where it turns the kept part.
        dropped = a @ null
        dropped = dropped - detached(dropped)
        within = first = within + gram @ adjoint(step) @ dropped
        for _ in range(current_scope().order // 2):
            within = first + gram @ within @ (adjoint(dropped) @ dropped)
        outside = outside + dropped @ adjoint(within)
    return back @ (within - pulled @ back) + outside @ gram


def cofactors(a: Array) -> Array:
    """The gradient of `det`, by a way that divides by no singular value."""
    xp, size = a._backend, a.shape[-1]

    def parts(a: Array) -> Arrays:
        """U and Vh, the phase of their determinants, and in row i the values without the i-th."""
        u, s, vh = xp.linalg.svd(a)
        phase = xp.linalg.slogdet(u @ vh).sign[..., None, None]
        return u, vh, phase, on_diagonal(xp, 1, s[..., None, :], size)

    def slope(a: Array) -> Array:
        u, vh, phase, others = parts(a)
        return xp.conj(phase) * (u * xp.prod(others, axis=-1)[..., None, :]) @ vh

    def curvature(given: Arrays, _: Array, pulled: Array) -> list[Array]:
        u, vh, phase, others = parts(given[0])
        before, after = (
            xp.cumulative_prod(x, axis=-1, include_initial=True)[..., :-1]
            for x in (others, others[..., ::-1])
        )
        without_two = on_diagonal(xp, 0, before * after[..., ::-1], size)
        inner = xp.conj(phase * adjoint(u) @ pulled @ adjoint(vh))
        along = xp.sum(without_two * xp.linalg.diagonal(inner)[..., None, :], axis=-1)
        return [u @ (diagonal_matrix(xp, along) - without_two * inner.mT) @ vh]

    result: Array = with_vjp(slope, curvature, [a])
    return result
