"""`reduce`, `accumulate`, `reduceat`, `outer` and `at`, for the ufunc of any name.

Each takes the backend and that name first. An associative ufunc takes a few steps over whole
arrays, and any other a step for each element along the axis.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import FROM_NUMPY, DTypeLike
from ...array.outputs import Out, into, require_destination
from ...array.shapes import Axes, as_axes, as_axis, reduced

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_REDUCTIONS = {
    np.add: "sum", np.multiply: "prod", np.maximum: "max", np.minimum: "min",
    np.logical_and: "all", np.logical_or: "any",
}  # fmt: skip
_SCANS = {np.add: "cumulative_sum", np.multiply: "cumulative_prod"}
ASSOCIATIVE = frozenset(
    [*_REDUCTIONS, np.fmax, np.fmin, np.logical_xor, np.bitwise_and, np.bitwise_or, np.bitwise_xor,
     np.gcd, np.hypot, np.logaddexp, np.logaddexp2]
)  # fmt: skip


def _binary(xp: MLXBackend, name: str, method: str) -> tuple[np.ufunc, Callable[..., Array]]:
    if ((ufunc := getattr(np, name)).nin, ufunc.nout) != (2, 1):
        raise ValueError(
            f"{name}.{method}: it is only for functions of two operands and one result"
        )
    return ufunc, getattr(xp, name)


def _to_fold(
    xp: MLXBackend, ufunc: np.ufunc, array: Any, dtype: DTypeLike | None, out: Out
) -> Array:
    """The operand in the dtype that NumPy folds it in."""
    x, wanted = xp._adopt(array), out.dtype if dtype is None and out is not None else dtype
    numpy_dtype = None if wanted is None else dtypes.as_dtype(wanted)._numpy
    found = ufunc.reduce(np.ones(1, x.dtype._numpy), dtype=numpy_dtype).dtype
    is_own = wanted is None and found == x.dtype._numpy  # As for bfloat16.
    return x if is_own else xp._cast(x, xp._device._fit(FROM_NUMPY[found]))


def reduce(
    xp: MLXBackend,
    name: str,
    array: Any,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """Fold the elements along these axes, or along all for None."""
    ufunc, combine = _binary(xp, name, "reduce")
    x = _to_fold(xp, ufunc, array, dtype, out)
    axes = as_axes(None if not x.ndim and axis in (0, -1) else axis, x.ndim)
    if len(axes) > 1 and ufunc not in ASSOCIATIVE:
        raise ValueError(f"{name}.reduce: it is not reorderable, so it takes at most one axis")
    shape = reduced(x.shape, axes, keepdims)
    first: Any
    if initial is None and ufunc.identity is not None:
        first = xp.astype(xp.asarray(ufunc.identity), x.dtype)
    else:
        first = None if initial is None else xp.asarray(initial, dtype=x.dtype)
    if first is None and (where is not True or 0 in [x.shape[one] for one in axes]):
        raise ValueError(f"{name}.reduce: it has no identity, so this needs an initial value")
    if ufunc in _REDUCTIONS:
        options: dict[str, Any] = {"axis": axes, "keepdims": keepdims, "where": where}
        if ufunc in (np.logical_and, np.logical_or):
            result = combine(getattr(xp, _REDUCTIONS[ufunc])(x, **options), first)
        else:
            options |= {"dtype": x.dtype} if ufunc in _SCANS else {}
            result = getattr(xp, _REDUCTIONS[ufunc])(x, initial=initial, **options)
        return into(out, result)

    def rows_of(x: Array) -> Array:
        count = math.prod([x.shape[one] for one in axes])
        return xp.moveaxis(x, axes, range(len(axes))).reshape(count, *shape)

    if ufunc in ASSOCIATIVE:
        filler = first if ufunc.identity is None else xp.astype(xp.asarray(ufunc.identity), x.dtype)
        rows = rows_of(xp._masked(x, where, filler))
        if first is not None:
            rows = xp.concat([xp.broadcast_to(first, (1, *shape)), rows])
        while (half := len(rows) // 2) > 0:
            rows = xp.concat([combine(rows[:half], rows[half : 2 * half]), rows[2 * half :]])
        return into(out, rows[0].copy())
    rows, counts = rows_of(x), rows_of(xp._mask(where, x.shape))
    total = rows[0] if first is None else xp.broadcast_to(first, shape)
    for i in range(first is None, len(rows)):
        step = xp._cast(combine(total, rows[i]), x.dtype)
        total = step if where is True else xp.where(counts[i], step, total)
    return into(out, total.copy()[()])


def accumulate(
    xp: MLXBackend,
    name: str,
    array: Any,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """The running fold along an axis."""
    ufunc, combine = _binary(xp, name, "accumulate")
    x = _to_fold(xp, ufunc, array, dtype, out)
    rows = xp.moveaxis(x, axis := as_axis(axis, x.ndim), 0)
    if ufunc in _SCANS and x.dtype.kind != "b":
        return into(out, getattr(xp, _SCANS[ufunc])(x, axis=axis, dtype=x.dtype))
    if ufunc in ASSOCIATIVE:
        for distance in _doublings(len(rows)):
            rows = xp.concat([rows[:distance], combine(rows[:-distance], rows[distance:])])
    elif len(rows):
        totals = [rows[0]]
        for row in rows[1:]:
            totals.append(xp._cast(combine(totals[-1], row), x.dtype))
        rows = xp.stack(totals)
    return into(out, xp.moveaxis(rows, 0, axis).copy())


def reduceat(
    xp: MLXBackend,
    name: str,
    array: Any,
    indices: Any,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """The fold from each index up to the next. Where that is no later, it is the one element."""
    ufunc, combine = _binary(xp, name, "reduceat")
    x, starts = _to_fold(xp, ufunc, array, dtype, out), xp._adopt(indices)
    rows = xp.moveaxis(x, axis, 0)
    if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "iu"):
        raise TypeError(f"{name}.reduceat: indices must be a vector of integers")
    if not starts.size:
        return into(out, xp.moveaxis(rows[:0], 0, axis).copy())
    starts = xp._cast(starts, dtypes.int64)
    if xp.any((starts < 0) | (starts >= len(rows))):
        raise IndexError(f"{name}.reduceat: an index is out of range for length {len(rows)}")
    lengths = xp.maximum(xp.diff(starts, append=len(rows)), 1)
    return into(out, xp.moveaxis(_fold_runs(ufunc, combine, rows, starts, lengths), 0, axis).copy())


def _fold_runs(
    ufunc: np.ufunc, combine: Callable[..., Array], rows: Array, starts: Array, lengths: Array
) -> Array:
    xp, longest = rows._backend, int(lengths.max())

    def where(chosen: Array, new: Array, old: Array) -> Array:
        return xp.where(chosen.reshape(-1, *[1] * (old.ndim - 1)), xp._cast(new, old.dtype), old)

    if ufunc not in ASSOCIATIVE:
        totals = rows[starts]
        for i in range(1, longest):
            following = rows[starts + xp.minimum(lengths - 1, i)]
            totals = where(lengths > i, combine(totals, following), totals)
        return totals
    ends, runs = xp.cumulative_sum(lengths), xp.repeat(xp.arange(len(starts)), lengths)
    ranks = xp.arange(len(runs)) - (ends - lengths)[runs]
    totals = rows[starts[runs] + ranks]
    for distance in _doublings(longest):
        totals = where(
            ranks >= distance, combine(xp.roll(totals, distance, axis=0), totals), totals
        )
    return totals[ends - 1]


def _doublings(length: int) -> list[int]:
    return [1 << bit for bit in range(max(length - 1, 0).bit_length())]


def outer(xp: MLXBackend, name: str, A: Any, B: Any, /, **options: Any) -> Any:
    """The function of each element of `A` with each of `B`."""
    if getattr(np, name).nin != 2:
        raise ValueError(f"{name}.outer: it is only for functions of two operands")
    a, b = xp._adopt(A), xp._adopt(B)
    return getattr(xp, name)(a.reshape(a.shape + (1,) * b.ndim), b, **options)


def at(xp: MLXBackend, name: str, a: Array, indices: Any, b: Any = None, /) -> None:
    """`a[indices] = f(a[indices], b)`, in which an index that repeats counts each time."""
    ufunc, function = getattr(np, name), getattr(xp, name)
    require_destination(a)
    if ufunc.nout != 1 or (b is None) != (ufunc.nin == 1):
        raise ValueError(f"{name}.at: it takes {ufunc.nin - 1} operands after the indices")
    places = xp.arange(a.size).reshape(a.shape)[indices]
    order = xp.argsort(places.reshape(-1))
    operands = [] if b is None else [xp.broadcast_to(b, places.shape).reshape(-1)[order]]
    if not places.size:
        return
    targets, counts = xp.unique_counts(places)
    starts, values = xp.cumulative_sum(counts) - counts, xp.take(a, targets)
    if ufunc in ASSOCIATIVE and xp.result_type(a, *operands) is a.dtype:
        folded = _fold_runs(ufunc, function, xp._cast(operands[0], a.dtype), starts, counts)
        values = function(values, folded)
    else:
        for i in range(int(counts.max())):
            others = [x[starts + xp.minimum(counts - 1, i)] for x in operands]
            values = xp.where(counts > i, xp.astype(function(values, *others), a.dtype), values)
    xp.put(a, targets, values)


METHODS: tuple[Callable[..., Any], ...] = (reduce, accumulate, reduceat, outer, at)
