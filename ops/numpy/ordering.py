"""NumPy's further sorts, and its operations on sets."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

from ...array import dtypes
from ...array.array import Array
from ...array.shapes import along, as_axis, as_integers, require_choice
from ...dispatch.family import Family, op


def _require_ranks(x: Array, kth: Any, axis: int | None, kind: str) -> None:
    require_choice("kind", kind, "introselect")
    length = x.size if axis is None else x.shape[as_axis(axis, x.ndim)]
    if x.size and not all(-length <= k < length for k in as_integers(kth)):
        raise ValueError(f"kth {kth} is out of range for length {length}")


class Ordering(Family):
    @op
    def partition(
        self,
        a: Array,
        kth: Any,
        axis: int | None = -1,
        kind: str = "introselect",
        order: None = None,
    ) -> Array:
        """`a` with each `kth` element where a sort puts it. Here all the others are there too."""
        _require_ranks(a, kth, axis, kind)
        return self._xp.sort(a, axis, None, order)

    @op
    def argpartition(
        self,
        a: Array,
        kth: Any,
        axis: int | None = -1,
        kind: str = "introselect",
        order: None = None,
    ) -> Array:
        """The positions that `partition` takes the elements from."""
        _require_ranks(a, kth, axis, kind)
        return self._xp.argsort(a, axis, None, order)

    @op
    def top_k(
        self,
        a: Array,
        k: int,
        /,
        *,
        axis: int | None = -1,
        mode: Literal["largest", "smallest"] = "largest",
        sorted: bool = True,
    ) -> tuple[Array, Array]:
        """The `k` largest or smallest values along an axis, and their positions. NaN comes last."""
        xp, k = self._xp, operator.index(k)
        require_choice("mode", mode, "largest", "smallest")
        a, axis = (a.reshape(-1), 0) if axis is None else (a, as_axis(axis, a.ndim))
        if not 0 <= k <= a.shape[axis]:
            raise ValueError(f"k must be from 0 to {a.shape[axis]}, got {k}")
        order = xp.argsort(a, axis=axis, descending=mode == "largest")
        if mode == "largest" and a.dtype.kind in "fc":
            is_nan = xp.take_along_axis(xp.isnan(a), order, axis=axis)
            order = xp.take_along_axis(order, xp.argsort(is_nan, axis=axis), axis=axis)
        kept = order[along(axis, slice(k))]._copy()
        return xp.take_along_axis(a, kept, axis=axis), kept

    @op
    def lexsort(self, keys: Sequence[Array], axis: int = -1) -> Array:
        """The positions that sort by the last key, then by the one before it, and so on."""
        xp, columns = self._xp, [self._adopt(x) for x in keys]
        if not columns:
            raise TypeError("needs at least one key")
        if len({x.shape for x in columns}) > 1:
            raise ValueError("all keys need to have the same shape")
        order = xp.argsort(columns[0], axis=axis)
        for x in columns[1:]:
            again = xp.argsort(xp.take_along_axis(x, order, axis=axis), axis=axis)
            order = xp.take_along_axis(order, again, axis=axis)
        return order

    @op
    def sort_complex(self, a: Array) -> Array:
        """The values in order, as complex numbers."""
        is_short = a.dtype.kind in "iu" and a.itemsize <= 2
        dtype = (
            a.dtype if a.dtype.kind == "c" else dtypes.complex64 if is_short else dtypes.complex128
        )
        return self._xp.astype(self._xp.sort(a), dtype)

    @op
    def unique(
        self,
        ar: Array,
        return_index: bool = False,
        return_inverse: bool = False,
        return_counts: bool = False,
        axis: int | None = None,
        *,
        equal_nan: bool = True,
        sorted: bool = True,
    ) -> Any:
        """The distinct values in order, or the distinct slices along an axis.

        After them come, if asked for: where each first occurs, the position among them of each
        element, and their counts. Unlike in `unique_values`, all NaNs count as one by default.
        """
        xp, order = self._xp, None
        if axis is None or (ar.ndim == 1 and as_axis(axis, 1) == 0):
            x, axis = ar.reshape(-1), None
            order = xp.argsort(x) if return_index or return_inverse else None
            ordered = xp.sort(x) if order is None else x[order]
            differs = ordered[1:] != ordered[:-1]
            if equal_nan and x.dtype.kind in "fc":
                differs &= ~xp.isnan(ordered[:-1])
        else:
            x = xp.moveaxis(ar, axis, 0)
            rows = x.reshape(len(x), math.prod(x.shape[1:]))
            order = xp.lexsort(list(rows.T[::-1])) if rows.size else xp.arange(len(x))
            ordered = x[order]
            differs = xp.any(ordered[1:] != ordered[:-1], axis=tuple(range(1, x.ndim)))
        is_first = xp.concat([xp.ones(min(len(x), 1), dtype=dtypes.bool), differs])
        starts = xp.flatnonzero(is_first)
        results = [xp.moveaxis(ordered[starts], 0, axis or 0)]
        if order is not None and return_index:
            results.append(order[starts])
        if order is not None and return_inverse:
            inverse = xp.empty_like(order)
            inverse[order] = xp.cumulative_sum(is_first) - 1
            results.append(inverse.reshape(ar.shape) if axis is None else inverse)
        if return_counts:
            results.append(xp.diff(starts, append=len(x)))
        return tuple(results) if len(results) > 1 else results[0]

    @op
    def union1d(self, ar1: Array, ar2: Array) -> Array:
        """The distinct values that are in either array."""
        return self._xp.unique(self._xp.concat([ar1, ar2], axis=None))  # type: ignore[no-any-return]

    @op
    def intersect1d(
        self, ar1: Array, ar2: Array, assume_unique: bool = False, return_indices: bool = False
    ) -> Any:
        """The distinct values that are in both, and if asked for, where each first occurs."""
        xp = self._xp
        (a, in_a), (b, in_b) = (xp.unique(x, return_index=True) for x in (ar1, ar2))
        order = xp.argsort(both := xp.concat([a, b]))
        ordered = both[order]
        pairs = xp.flatnonzero(ordered[1:] == ordered[:-1])
        if return_indices:
            return ordered[pairs], in_a[order[pairs]], in_b[order[pairs + 1] - len(a)]
        return ordered[pairs]

    @op
    def setdiff1d(self, ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
        """The distinct values of `ar1` that are not in `ar2`."""
        values: Array = ar1.reshape(-1) if assume_unique else self._xp.unique(ar1)
        return values[self._xp.isin(values, ar2, invert=True)]

    @op
    def setxor1d(self, ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
        """The distinct values that are in only one of the arrays."""
        xp = self._xp
        values, counts = xp.unique_counts(xp.concat([xp.unique(ar1), xp.unique(ar2)]))
        return values[counts == 1]
