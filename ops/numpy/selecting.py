"""Making arrays of positions, and choosing elements by them or by conditions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...array import dtypes
from ...array.array import Array
from ...array.outputs import Out
from ...array.shapes import ShapeLike, as_axis, as_shape, replaced, require_choice
from ...dispatch.family import Family, op

Arrays = tuple[Array, ...]


def _require_integers(x: Array) -> None:
    if x.dtype.kind not in "biu":
        raise TypeError(f"indices must be integers, got dtype {x.dtype}")


def _sides(x: Array) -> tuple[int, int]:
    if x.ndim != 2:
        raise ValueError(f"needs a matrix, got shape {x.shape}")
    return x.shape[0], x.shape[1]


class Selecting(Family):
    @op
    def flatnonzero(self, a: Array) -> Array:
        """The positions in the flat array of the elements that are not zero."""
        return self._xp.nonzero(a.reshape(-1))[0]

    @op
    def argwhere(self, a: Array) -> Array:
        """A row with the position of each element that is not zero."""
        return self._xp.stack(self._xp.nonzero(a if a.ndim else a[None]), axis=1)[:, : a.ndim]

    @op
    def extract(self, condition: Array, arr: Array) -> Array:
        """The elements of the flat `arr` at which the flat `condition` is true."""
        return self._xp.take(arr, self._xp.flatnonzero(condition))

    @op
    def compress(
        self, condition: Array, a: Array, axis: int | None = None, out: Out = None
    ) -> Array:
        """The slices along an axis, or the elements, at which a vector of conditions is true."""
        if condition.ndim != 1:
            raise ValueError(f"condition must be a vector, got shape {condition.shape}")
        return self._xp.take(a, self._xp.flatnonzero(condition), axis=axis)

    @op
    def choose(
        self, a: Array, choices: Sequence[Array], out: Out = None, mode: str = "raise"
    ) -> Array:
        """For each element of `a`, that of the choice which it numbers."""
        xp = self._xp
        _require_integers(a)
        which, *options = xp.broadcast_arrays(
            self._cast(a, dtypes.int64), *self._promoted(*choices)
        )
        which = xp._by_mode(which, len(options), mode)
        result = xp._take_along_axis(xp.stack(options), which[None] % len(options), axis=0)[0]
        error = ValueError(f"an entry numbers none of the {len(options)} choices")
        return self._require("choose", result, (which >= 0) & (which < len(options)), error)

    @op
    def select(
        self, condlist: Sequence[Array], choicelist: Sequence[Array], default: Any = 0
    ) -> Array:
        """For each element, the choice of the first condition that holds, or else `default`."""
        if not 0 < len(condlist) == len(choicelist):
            raise ValueError(f"got {len(condlist)} conditions and {len(choicelist)} choices")
        result, *choices = self._promoted(default, *choicelist)
        for condition, choice in reversed(
            list(zip(map(self._adopt, condlist), choices, strict=True))
        ):
            if condition.dtype.kind != "b":
                raise TypeError(f"conditions must be booleans, got dtype {condition.dtype}")
            result = self._xp.where(condition, choice, result)
        return result

    def piecewise(
        self, /, x: Array, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any
    ) -> Array:
        """Each function, or value, where its condition holds. One more serves where none does."""
        xp, x = self._xp, self._adopt(x)
        conditions = xp.asarray(condlist, dtype=dtypes.bool)
        masks = list(conditions[None] if conditions.ndim == x.ndim else conditions)
        if len(funclist) == len(masks) + 1:
            masks.append(~xp.any(xp.stack(masks), axis=0))
        if len(funclist) != len(masks):
            raise ValueError(
                f"piecewise: got {len(masks)} conditions and {len(funclist)} functions"
            )
        result = xp.zeros_like(x)
        for mask, function in zip(masks, funclist, strict=True):
            if not callable(function):
                result[mask] = function
            elif (part := x[mask]).size:
                result[mask] = function(part, *args, **kw)
        return result

    @op
    def ix_(self, *args: Array) -> Arrays:
        """Indices that select the cross product of these vectors of positions, or masks."""
        lines = []
        for axis, x in enumerate(map(self._adopt, args)):
            if x.ndim != 1:
                raise ValueError(f"needs vectors, got shape {x.shape}")
            x = self._xp.flatnonzero(x) if x.dtype.kind == "b" or not x.size else x
            lines.append(x.reshape(replaced((1,) * len(args), axis, len(x))))
        return tuple(lines)

    @op
    def diag_indices(self, n: int, ndim: int = 2) -> Arrays:
        """The positions of the main diagonal of an array whose axes all have length `n`."""
        return (self._xp.arange(n),) * ndim

    @op
    def diag_indices_from(self, arr: Array) -> Arrays:
        """`diag_indices` for the shape of `arr`."""
        if arr.ndim < 2 or len(set(arr.shape)) > 1:
            raise ValueError(f"needs two or more axes of one length, got shape {arr.shape}")
        return self._xp.diag_indices(len(arr), arr.ndim)

    @op
    def tril_indices(self, n: int, k: int = 0, m: int | None = None) -> Arrays:
        """The positions on diagonal `k` of a matrix and below it."""
        return self._xp.nonzero(self._xp.tri(n, m, k, dtypes.bool))

    @op
    def triu_indices(self, n: int, k: int = 0, m: int | None = None) -> Arrays:
        """The positions on diagonal `k` of a matrix and above it."""
        return self._xp.nonzero(~self._xp.tri(n, m, k - 1, dtypes.bool))

    @op
    def tril_indices_from(self, arr: Array, k: int = 0) -> Arrays:
        """`tril_indices` for the shape of `arr`."""
        rows, columns = _sides(arr)
        return self._xp.tril_indices(rows, k, columns)

    @op
    def triu_indices_from(self, arr: Array, k: int = 0) -> Arrays:
        """`triu_indices` for the shape of `arr`."""
        rows, columns = _sides(arr)
        return self._xp.triu_indices(rows, k, columns)

    def mask_indices(self, n: int, mask_func: Callable[[Array, int], Array], k: int = 0) -> Arrays:
        """The positions that a function such as `triu` keeps of a square matrix."""
        return self._xp.nonzero(mask_func(self._xp.ones((n, n), dtype=dtypes.int64), k))

    @op
    def unravel_index(self, indices: Array, shape: ShapeLike, order: str = "C") -> Arrays:
        """Positions in a flat array, as positions along each axis."""
        _require_integers(indices)
        require_choice("order", order, "C", "F")
        lengths, rest = as_shape(shape), self._cast(indices, dtypes.int64)
        if self._xp.any((rest < 0) | (rest >= math.prod(lengths))):
            raise ValueError(f"an index is out of range for shape {lengths}")
        way, positions = -1 if order == "C" else 1, []
        for length in lengths[::way]:
            positions.append(rest % length)
            rest = rest // length
        return tuple(positions[::way])

    @op
    def ravel_multi_index(
        self,
        multi_index: Sequence[Array],
        dims: ShapeLike,
        mode: str | Sequence[str] = "raise",
        order: str = "C",
    ) -> Array:
        """The inverse of `unravel_index`. `mode` is as for `take`, and may differ by axis."""
        xp, lengths = self._xp, as_shape(dims)
        require_choice("order", order, "C", "F")
        modes = [mode] * len(lengths) if isinstance(mode, str) else mode
        axes = list(zip(map(self._adopt, multi_index), lengths, modes, strict=True))
        flat = xp.asarray(0)
        for positions, length, rule in axes[:: 1 if order == "C" else -1]:
            _require_integers(positions)
            positions = xp._by_mode(self._cast(positions, dtypes.int64), length, rule)
            if xp.any((positions < 0) | (positions >= length)):
                raise ValueError(f"a position is out of range for an axis of length {length}")
            flat = flat * length + positions
        return flat

    @op
    def packbits(self, a: Array, /, axis: int | None = None, bitorder: str = "big") -> Array:
        """Eight truth values in each byte, along an axis or flat."""
        xp = self._xp
        _require_integers(a)
        x, axis = (a.reshape(-1), 0) if axis is None else (a, as_axis(axis, a.ndim))
        *others, count = (bits := xp.astype(xp.moveaxis(x, axis, -1) != 0, dtypes.uint8)).shape
        bits = xp.concat([bits, xp.zeros((*others, -count % 8), dtype=bits.dtype)], axis=-1)
        octets = bits.reshape(*others, -(-count // 8), 8) << self._bit_places(bitorder)
        return xp.moveaxis(xp.sum(octets, axis=-1, dtype=dtypes.uint8), -1, axis)

    @op
    def unpackbits(
        self, a: Array, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
    ) -> Array:
        """The inverse of `packbits`, cut or padded to `count` bits."""
        xp = self._xp
        if a.dtype is not dtypes.uint8:
            raise TypeError(f"needs uint8, got dtype {a.dtype}")
        x, axis = (a.reshape(-1), 0) if axis is None else (a, as_axis(axis, a.ndim))
        *others, length = (octets := xp.moveaxis(x, axis, -1)).shape
        bits = (octets[..., None] >> self._bit_places(bitorder) & 1).reshape(*others, 8 * length)
        if count is not None and count < -8 * length:
            raise ValueError(f"cannot leave out {-count} of {8 * length} bits")
        missing = xp.zeros((*others, max((count or 0) - 8 * length, 0)), dtype=bits.dtype)
        return xp.moveaxis(xp.concat([bits[..., :count], missing], axis=-1), -1, axis)

    def _bit_places(self, bitorder: str) -> Array:
        require_choice("bitorder", bitorder, "big", "little")
        places = self._xp.arange(8, dtype=dtypes.uint8)
        return 7 - places if bitorder == "big" else places
