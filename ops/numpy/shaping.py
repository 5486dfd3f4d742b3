"""NumPy's further views, and its ways to join, split and edit arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.shapes import (
    Axes,
    ShapeLike,
    along,
    as_axes,
    as_axis,
    as_integers,
    as_shape,
    replaced,
)
from ...dispatch.family import Family, op, view_op

#: A number of parts, or the positions at which parts end.
Cuts: TypeAlias = Any


def _with_axes(x: Array, ndim: int) -> Array:
    return x if x.ndim >= ndim else x.reshape((1,) * (ndim - x.ndim) + x.shape)


def _in_depth(x: Array) -> Array:
    return x if x.ndim > 2 else _with_axes(x, 2)[..., None]


def _require_axes(x: Array, ndim: int) -> None:
    if x.ndim < ndim:
        raise ValueError(f"needs at least {ndim} dimensions, got shape {x.shape}")


class Shaping(Family):
    @view_op
    def atleast_1d(self, *arys: Array) -> Any:
        """Each array with at least one axis. Several come as a tuple."""
        return self._each(lambda x: _with_axes(x, 1), arys)

    @view_op
    def atleast_2d(self, *arys: Array) -> Any:
        """Each array with at least two axes. A vector becomes a row."""
        return self._each(lambda x: _with_axes(x, 2), arys)

    @view_op
    def atleast_3d(self, *arys: Array) -> Any:
        """Each array with at least three axes. A matrix gets a last one."""
        return self._each(_in_depth, arys)

    def _each(self, function: Callable[[Array], Array], arrays: Sequence[Any]) -> Any:
        results = tuple([function(self._adopt(x)) for x in arrays])
        return results[0] if len(results) == 1 else results

    @view_op
    def fliplr(self, m: Array) -> Array:
        """A view with the columns reversed."""
        _require_axes(m, 2)
        return m[:, ::-1]

    @view_op
    def flipud(self, m: Array) -> Array:
        """A view with the rows reversed."""
        _require_axes(m, 1)
        return m[::-1]

    @view_op
    def rot90(self, m: Array, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
        """A view after `k` quarter turns from the first of `axes` towards the second."""
        first, second = as_axes(axes, m.ndim)
        for _ in range(k % 4):
            m = self._xp.flip(m, axis=second).swapaxes(first, second)
        return m[...]

    @view_op
    def rollaxis(self, a: Array, axis: int, start: int = 0) -> Array:
        """A view in which `axis` comes before the axis that is at `start`."""
        axis, start = as_axis(axis, a.ndim), as_axis(start + a.ndim * (start < 0), a.ndim + 1)
        return self._xp.moveaxis(a, axis, start - (axis < start))

    @op
    def hstack(
        self, tup: Sequence[Array], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
    ) -> Array:
        """The arrays side by side. Vectors go end to end."""
        parts = [_with_axes(self._adopt(x), 1) for x in tup]
        axis = int(bool(parts) and parts[0].ndim > 1)
        return self._xp.concat(parts, axis, dtype=dtype, casting=casting)

    @op
    def vstack(
        self, tup: Sequence[Array], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
    ) -> Array:
        """The arrays one below another. A vector is a row."""
        parts = [_with_axes(self._adopt(x), 2) for x in tup]
        return self._xp.concat(parts, dtype=dtype, casting=casting)

    @op
    def dstack(self, tup: Sequence[Array]) -> Array:
        """The arrays joined along the third axis."""
        return self._xp.concat([_in_depth(self._adopt(x)) for x in tup], axis=2)

    @op
    def column_stack(self, tup: Sequence[Array]) -> Array:
        """The arrays side by side. A vector is a column."""
        parts = map(self._adopt, tup)
        return self._xp.concat([x if x.ndim > 1 else x.reshape(-1, 1) for x in parts], axis=1)

    @op
    def block(self, arrays: Any) -> Array:
        """One array from nested lists of blocks. The innermost lists run along the last axis."""
        leaves: list[tuple[Array, int]] = []

        def adopted(item: Any, depth: int) -> Any:
            if isinstance(item, tuple):
                raise TypeError("only lists can arrange blocks, got a tuple")
            if isinstance(item, list):
                if not item:
                    raise ValueError("a list of blocks cannot be empty")
                return [adopted(one, depth + 1) for one in item]
            leaves.append((self._adopt(item), depth))
            return leaves[-1][0]

        def joined(item: Any, depth: int) -> Array:
            if not depth:
                return _with_axes(item, ndim)
            return self._xp.concat([joined(one, depth - 1) for one in item], axis=-depth)

        tree = adopted(arrays, 0)
        if len(depths := {depth for _, depth in leaves}) > 1:
            raise ValueError(f"the lists of blocks have different depths: {sorted(depths)}")
        ndim = max(*depths, *[x.ndim for x, _ in leaves])
        return joined(tree, depths.pop()).copy()

    @view_op
    def array_split(self, ary: Array, indices_or_sections: Cuts, axis: int = 0) -> list[Array]:
        """Views of the parts between these positions, or of so many nearly equal parts."""
        length = ary.shape[axis := as_axis(axis, ary.ndim)]
        if np.ndim(indices_or_sections):
            ends = [0, *as_integers(indices_or_sections), length]
        elif (count := int(indices_or_sections)) > 0:
            ends = [i * (length // count) + min(i, length % count) for i in range(count + 1)]
        else:
            raise ValueError(f"the number of sections must be positive, got {count}")
        return [ary[along(axis, slice(*span))] for span in pairwise(ends)]

    @view_op
    def split(self, ary: Array, indices_or_sections: Cuts, axis: int = 0) -> list[Array]:
        """`array_split`, whose parts must be equal if their number is given."""
        if not np.ndim(indices_or_sections) and ary.shape[axis] % indices_or_sections:
            raise ValueError(
                f"{ary.shape[axis]} does not split into {indices_or_sections} equal parts"
            )
        return self._xp.array_split(ary, indices_or_sections, axis)

    @view_op
    def hsplit(self, ary: Array, indices_or_sections: Cuts) -> list[Array]:
        """`split` between columns, or along a vector."""
        _require_axes(ary, 1)
        return self._xp.split(ary, indices_or_sections, int(ary.ndim > 1))

    @view_op
    def vsplit(self, ary: Array, indices_or_sections: Cuts) -> list[Array]:
        """`split` between rows."""
        _require_axes(ary, 2)
        return self._xp.split(ary, indices_or_sections, 0)

    @view_op
    def dsplit(self, ary: Array, indices_or_sections: Cuts) -> list[Array]:
        """`split` along the third axis."""
        _require_axes(ary, 3)
        return self._xp.split(ary, indices_or_sections, 2)

    @op
    def append(self, arr: Array, values: Array, axis: int | None = None) -> Array:
        """`arr` and then `values`, along an axis or flat."""
        return self._xp.concat([arr, values], axis=axis)

    @op
    def delete(self, arr: Array, obj: Any, axis: int | None = None) -> Array:
        """`arr` without the positions that `obj` indexes, along an axis or flat."""
        xp = self._xp
        x, axis = (arr.reshape(-1), 0) if axis is None else (arr, as_axis(axis, arr.ndim))
        if type(obj) in (int, slice):  # The shape is then known, as `compile` needs.
            kept = np.delete(np.arange(x.shape[axis]), obj)
            return self._xp._take_unchecked(x, self._adopt(kept), axis)
        if (obj := self._adopt(obj)).dtype.kind == "b":
            if obj.shape != (x.shape[axis],):
                raise ValueError(f"a mask of shape {obj.shape} does not fit length {x.shape[axis]}")
        elif not obj.size:
            return x.copy()
        is_kept = xp.ones(x.shape[axis], dtype=dtypes.bool)
        is_kept[obj] = False
        return x[along(axis, is_kept)]

    @op
    def insert(self, arr: Array, obj: Any, values: Any, axis: int | None = None) -> Array:
        """`arr` with `values` before the positions that `obj` indexes, along an axis or flat."""
        xp = self._xp
        x, axis = (arr.reshape(-1), 0) if axis is None else (arr, as_axis(axis, arr.ndim))
        length, new = x.shape[axis], xp.asarray(values, dtype=x.dtype)
        places = xp.arange(*obj.indices(length)) if isinstance(obj, slice) else self._adopt(obj)
        if places.ndim > 1 or (places.dtype.kind == "b" and not places.ndim):
            raise ValueError(
                f"obj must be a slice, an integer or a vector, got shape {places.shape}"
            )
        if places.dtype.kind == "b":
            places = xp.flatnonzero(places)
        if places.size and places.dtype.kind not in "iu":
            raise TypeError(f"positions must be integers, got dtype {places.dtype}")
        if xp.any((places < -length) | (places > length)):
            raise IndexError(f"a position is out of range for axis {axis} of size {length}")
        if places.size == 1:  # All the values go there.
            new = (
                _with_axes(new, x.ndim)
                if places.ndim
                else xp.moveaxis(_with_axes(new, x.ndim), 0, axis)
            )
            places = xp.broadcast_to(places.reshape(1), (new.shape[axis],))
        places = self._cast(places, dtypes.int64)
        new = xp.broadcast_to(new, replaced(x.shape, axis, len(places)))
        # In a stable sort, each comes just before the element at its position.
        keys = xp.concat([xp.where(places < 0, places + length, places), xp.arange(length)])
        return xp._take_unchecked(xp.concat([new, x], axis=axis), xp.argsort(keys), axis)

    @op
    def resize(self, a: Array, new_shape: ShapeLike) -> Array:
        """The elements of `a`, repeated until they fill a new shape."""
        size = math.prod(shape := as_shape(new_shape))
        if not (a.size and size):
            return self._xp.zeros(shape, dtype=a.dtype)
        return self._xp.tile(a.reshape(-1), -(-size // a.size))[:size].reshape(shape, copy=True)

    @op
    def trim_zeros(self, filt: Array, trim: str = "fb", axis: Axes = None) -> Array:
        """A view without the zeros at the front ("f") and at the back ("b") of these axes."""
        xp, key = self._xp, [slice(None)] * filt.ndim
        if (trim := trim.lower()) not in ("f", "b", "fb", "bf"):
            raise ValueError(f"trim must be 'f', 'b' or 'fb', got {trim!r}")
        for one in as_axes(axis, filt.ndim):
            others = tuple([other for other in range(filt.ndim) if other != one])
            kept = xp.flatnonzero(xp.any(filt, axis=others))
            first, last = map(operator.index, kept[[0, -1]]) if kept.size else (0, -1)
            stop = last + 1 if "b" in trim or not kept.size else None
            key[one] = slice(first * ("f" in trim), stop)
        return filt[tuple(key)] if key else filt

    def apply_along_axis(
        self, /, func1d: Callable[..., Any], axis: int, arr: Array, *args: Any, **kwargs: Any
    ) -> Array:
        """`func1d` of each line along an axis, one after another."""
        xp, x = self._xp, self._adopt(arr)
        lines = xp.moveaxis(x, axis := as_axis(axis, x.ndim), -1)
        if 0 in lines.shape[:-1]:
            raise ValueError(f"apply_along_axis: shape {x.shape} has no lines along axis {axis}")
        found = [
            xp.asarray(func1d(lines[i], *args, **kwargs)) for i in np.ndindex(lines.shape[:-1])
        ]
        results = xp.stack([self._cast(one, found[0].dtype) for one in found])
        added = found[0].ndim
        results = results.reshape(lines.shape[:-1] + found[0].shape)
        return xp.moveaxis(results, range(-added, 0), range(axis, axis + added))

    def apply_over_axes(self, func: Callable[[Array, int], Array], a: Array, axes: Axes) -> Array:
        """`func(a, axis)` for each axis in turn. An axis that it drops comes back with length 1."""
        x = self._adopt(a)
        for axis in [as_axis(one, x.ndim) for one in as_integers(axes)]:
            result = self._adopt(func(x, axis))
            if x.ndim - result.ndim not in (0, 1):
                raise ValueError(f"apply_over_axes: func made shape {result.shape} of {x.shape}")
            x = result if result.ndim == x.ndim else self._xp.expand_dims(result, axis)
        return x
