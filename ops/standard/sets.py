"""Set functions. Unique values come sorted, and each NaN counts as a value of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.handle import HostArray
from ...array.promotion import promote
from ...array.shapes import require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import composite, host, kernel
from ...dispatch.routing import Op, TupleOp, detached
from ...kernels.library import compaction, search

if TYPE_CHECKING:
    from ..._backend import MLXBackend


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def _run_starts_numpy(ordered: HostArray, positions: bool = True) -> tuple[HostArray, ...]:
    is_start = np.ones(len(ordered), bool)
    is_start[1:] = ordered[1:] != ordered[:-1]
    return (ordered[is_start], np.flatnonzero(is_start)) if positions else (ordered[is_start],)


def _isin_by_search(xp: MLXBackend, x: Array, candidates: Array) -> Array:
    if not candidates.size:
        return xp.zeros(x.shape, dtype=dtypes.bool)
    ordered = xp.sort(candidates.ravel())
    nearest = xp.minimum(xp.searchsorted(ordered, x), ordered.size - 1)
    return xp._take_unchecked(ordered, nearest, 0) == x


class Sets(Family):
    #: The first value and the position of each run of equal values.
    _run_starts = TupleOp(
        "unique",
        kernel(compaction.run_starts, takes_packed=True),
        host(_run_starts_numpy),
        data_dependent=True,
    )

    @op
    def unique_values(self, x: Array, /) -> Array:
        """The distinct values."""
        ordered = self._xp.sort(x.ravel())
        if ordered._tracers:
            return self._runs(ordered)[0]
        return self._run_starts(ordered, positions=False)[0]

    @op
    def unique_counts(self, x: Array, /) -> UniqueCounts:
        """The distinct values, and how often each occurs."""
        values, starts = self._runs(self._xp.sort(x.ravel()))
        return UniqueCounts(values, self._xp.diff(starts, append=x.size))

    @op
    def unique_inverse(self, x: Array, /) -> UniqueInverse:
        """The distinct values, and the position among them of each element."""
        values, _, inverse, _ = self._xp.unique_all(x)
        return UniqueInverse(values, inverse)

    @op
    def unique_all(self, x: Array, /) -> UniqueAll:
        """The distinct values, where each first occurs, the inverse positions, and the counts."""
        xp, flat = self._xp, x.ravel()
        order = xp.argsort(flat)
        values, starts = self._runs(xp._take_unchecked(flat, order, 0))
        counts = xp.diff(starts, append=x.size)
        inverse = xp.empty(x.size, dtype=dtypes.int64)
        xp._scatter(inverse, xp._repeat_indices(counts), order)
        return UniqueAll(
            values, xp._take_unchecked(order, starts, 0), inverse.reshape(x.shape), counts
        )

    def _runs(self, ordered: Array) -> tuple[Array, Array]:
        constant = detached(ordered)
        values, starts = self._run_starts(constant)
        if constant is not ordered:  # Take the values again, with their gradient.
            values = self._xp._take_unchecked(ordered, starts, 0)
        return values, starts

    _isin = Op(
        "isin",
        kernel(search.isin, takes_packed=True),
        composite(_isin_by_search),
        host(np.isin),
        constant=True,
    )

    @op
    def isin(
        self,
        x1: Operand,
        x2: Operand,
        /,
        assume_unique: bool = False,
        invert: bool = False,
        *,
        kind: str | None = None,
    ) -> Array:
        """Whether each element of `x1` occurs in `x2`."""
        require_choice("kind", kind, None, "sort", "table")
        a, b = self._operand(x1), self._operand(x2)
        if _is_integer(a) and _is_integer(b):
            found = self._isin_integers(a, b)
        else:
            found = self._isin(*self._promoted(a, b))
        return ~found if invert else found

    def _isin_integers(self, x1: Any, x2: Any) -> Array:
        """Exact also where no integer dtype holds both, so that promotion would round."""
        xp = self._xp
        if type(x2) is int:
            return xp.equal(x1, x2)
        if type(x1) is int:
            return xp.any(xp.equal(x2, x1))
        if promote((x1.dtype, x2.dtype)).kind in "iu":
            return self._isin(*self._promoted(x1, x2))
        # Equal bits are equal values, unless the top one is set.
        a, b = self._cast(x1, dtypes.int64), self._cast(x2, dtypes.int64)
        return self._isin(a, b) & (a >= 0)


def _is_integer(value: Any) -> bool:
    return value.dtype.kind in "iu" if type(value) is Array else type(value) is int
