"""Functions that can change their argument."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.shapes import as_axis, replaced
from ...dispatch.family import Family, op
from ..standard.statistical import Mask

#: An array that `op` hands over as it is, since a write to a converted copy would be lost.
Destination: TypeAlias = Array


def _require_ours(x: object) -> None:
    if not isinstance(x, Array):
        raise TypeError(f"can write only to an mlxbackend array, got a {type(x).__name__}")


def _as_mask_of(x: Array, mask: Array) -> Array:
    if mask.size != x.size:
        raise ValueError(f"a mask of shape {mask.shape} does not fit shape {x.shape}")
    return x._backend._cast(mask.reshape(x.shape), dtypes.bool)


class Writing(Family):
    @op
    def put_along_axis(
        self, arr: Destination, indices: Array, values: Operand, axis: int | None
    ) -> None:
        """Write `values` in place to each line along an axis, at that line's own `indices`."""
        _require_ours(arr)
        if axis is None:
            flat = arr.flatten()
            self._xp.put_along_axis(flat, indices, values, 0)
            arr[...] = flat.reshape(arr.shape)
            return
        axis = as_axis(axis, arr.ndim)
        if indices.dtype.kind not in "iu":
            raise IndexError(f"indices must be integers, got dtype {indices.dtype}")
        if indices.ndim != arr.ndim:
            raise ValueError(
                f"shapes {arr.shape} and {indices.shape} differ in number of dimensions"
            )
        ones = (1,) * arr.ndim
        key = [
            indices if place == axis else self._xp.arange(n).reshape(replaced(ones, place, n))
            for place, n in enumerate(arr.shape)
        ]
        arr[tuple(key)] = values

    @op
    def put(self, a: Destination, ind: Array, v: Any, mode: str = "raise") -> None:
        """Write `v`, repeated as needed, at flat positions. `mode` is as for `take`."""
        xp = self._xp
        _require_ours(a)
        if ind.size and ind.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, got dtype {ind.dtype}")
        if (values := xp.asarray(v, dtype=a.dtype)).size and ind.size:
            a.flat[xp._by_mode(ind.reshape(-1), a.size, mode)] = values

    @op
    def putmask(self, a: Destination, /, mask: Array, values: Any) -> None:
        """Where `mask` is true, write the element of `values`, repeated to the size of `a`."""
        xp = self._xp
        _require_ours(a)
        if (given := self._in_kind(values, a)).size:
            a[...] = xp.where(_as_mask_of(a, mask), xp.resize(given, a.shape), a)

    @op
    def place(self, arr: Destination, mask: Array, vals: Any) -> None:
        """Where `mask` is true, write the elements of `vals` in turn, repeated as needed."""
        xp = self._xp
        _require_ours(arr)
        places, values = xp.flatnonzero(_as_mask_of(arr, mask)), self._in_kind(vals, arr)
        if places.size and not values.size:
            raise ValueError("cannot insert from an empty array")
        xp.put(arr, places, values)

    def _in_kind(self, values: Any, x: Array) -> Array:
        """NumPy casts an array only safely here, and any other values as it can."""
        if hasattr(values, "shape"):
            return self._cast_by_rule(self._adopt(values), x.dtype, "safe")
        return self._xp.asarray(values, dtype=x.dtype)

    @op
    def copyto(
        self, dst: Destination, src: Operand, casting: str = "same_kind", where: Mask = True
    ) -> None:
        """Write `src`, broadcast, to the elements of `dst` that `where` marks."""
        xp, given = self._xp, self._operand(src)
        _require_ours(dst)
        if type(given) is not Array:
            given = self._in_dtype(given, xp.result_type(dst, given))
        values = self._cast_by_rule(given, dst.dtype, casting)
        dst[...] = values if where is True else xp.where(xp._mask(where, dst.shape), values, dst)

    @op
    def fill_diagonal(self, a: Destination, val: Any, wrap: bool = False) -> None:
        """Write `val`, repeated as needed, along the main diagonal.

        With `wrap`, the diagonal of a tall matrix starts again below each square.
        """
        _require_ours(a)
        if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
            raise ValueError(f"needs a matrix, or more axes of one length, got shape {a.shape}")
        step = sum([math.prod(a.shape[axis + 1 :]) for axis in range(a.ndim)])
        stop = a.size if wrap else min(a.size, a.shape[1] ** a.ndim)
        self._xp.put(a, self._xp.arange(0, stop, step), val)

    @op
    def nan_to_num(
        self,
        x: Destination,
        copy: bool = True,
        nan: Operand = 0.0,
        posinf: Operand | None = None,
        neginf: Operand | None = None,
    ) -> Array:
        """`x` with numbers for NaN and the infinities, by default the extremes of its dtype."""
        xp = self._xp
        if not copy:
            _require_ours(x)
        given, x = x, self._adopt(x)
        if x.dtype.kind not in "fc":
            return x._copy() if copy else given
        limits = xp.finfo(x.dtype)
        for_nan, for_posinf, for_neginf = (
            xp.asarray(default if value is None else value, dtype=limits.dtype)
            for value, default in ((nan, 0.0), (posinf, limits.max), (neginf, limits.min))
        )

        def finite(part: Array) -> Array:
            result = xp.where(xp.isnan(part), for_nan, part)
            result = xp.where(part == math.inf, for_posinf, result)
            return xp.where(part == -math.inf, for_neginf, result)

        result = xp._complex(finite(x.real), finite(x.imag)) if x.dtype.kind == "c" else finite(x)
        if copy:
            return result
        given[...] = result
        return given
