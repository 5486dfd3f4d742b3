"""Manipulation functions. Those that give a view in NumPy give one here."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array import dtypes, views
from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.handle import HostArray
from ...array.orders import Order, means_fortran
from ...array.outputs import Out
from ...array.shapes import (
    Axes,
    Shape,
    ShapeLike,
    along,
    as_axes,
    as_axis,
    as_integers,
    as_shape,
    broadcast,
    reduced,
    replaced,
    require_broadcast_to,
    require_choice,
)
from ...dispatch.family import Family, op, view_op
from ...dispatch.routes import (
    UNTRACED,
    ShapeCondition,
    composite,
    host,
    kernel,
    native,
    on_metal,
    unless_overridden,
)
from ...dispatch.routing import Op
from ...engines.mlx.transfer import realigned
from ...kernels.library import rotation, search
from ...kernels.library.common import MAX_SIZE
from ...kernels.runtime.arrays import AnyArray, Packed, bits_of

if TYPE_CHECKING:
    from ..._backend import MLXBackend


def _resolved(shape: ShapeLike, size: int) -> Shape:
    """`shape` with its -1 worked out."""
    lengths = wanted = as_integers(shape)
    if lengths.count(-1) == 1 and (known := -math.prod(lengths)) > 0:
        lengths = replaced(lengths, lengths.index(-1), size // known)
    if math.prod(lengths) != size or min(lengths, default=0) < 0:
        raise ValueError(f"cannot reshape array of size {size} into shape {wanted}")
    return as_shape(lengths)


def _repeat_indices_numpy(counts: HostArray) -> HostArray:
    if counts.min(initial=0) < 0:
        raise ValueError(f"repeats may not contain negative values, got {counts.min()}")
    as_shape(int(counts.sum(dtype=np.float64)))
    return np.repeat(np.arange(len(counts)), counts)


def _concat_mlx(*arrays: AnyArray, axis: int, stream: mx.Stream) -> AnyArray:
    first, *others = map(bits_of, arrays)
    # MLX would return a lone operand itself.
    joined = (
        mx.concatenate([first, *others], axis, stream=stream)
        if others
        else realigned(first, stream)
    )
    return Packed(joined, arrays[0].dtype) if isinstance(arrays[0], Packed) else joined


def _has_short_offsets(*arrays: Array, axis: int) -> bool:
    words = 2 if arrays[0].dtype is dtypes.complex128 else 1
    return not axis or words * sum(x.size for x in arrays) <= MAX_SIZE


_WITHIN_32_BITS = on_metal(
    ShapeCondition("MLX's Metal op has 32-bit offsets along later axes", _has_short_offsets)
)


def _concat_vjp(xp: Any, parts: Sequence[Array], _: Array, pulled: Array, axis: int) -> list[Array]:
    ends = accumulate([x.shape[axis] for x in parts], initial=0)
    return [pulled[along(axis, slice(*span))] for span in pairwise(ends)]


def _rotate_by_slices(xp: MLXBackend, x: Array, *, axis: int, cut: int) -> Array:
    return xp.concat([x[along(axis, part)] for part in (slice(cut, None), slice(cut))], axis=axis)


_STOCK_CONCAT = unless_overridden("concat")
_SUITS_ROTATION = ShapeCondition(
    "the array is empty or too large", lambda x, **_: 0 < x.size <= MAX_SIZE // 2
)


class Manipulation(Family):
    @view_op
    def reshape(
        self, x: Array, /, shape: ShapeLike, order: Order = None, *, copy: bool | None = None
    ) -> Array:
        """The same elements in another shape, as a view where NumPy gives one."""
        shape = _resolved(shape, x.size)
        if order is not None and order != "C":
            require_choice("order", str(order).upper(), *"CFA")
            if means_fortran(order, x):
                return self._xp.reshape(x.T, shape[::-1], copy=copy).T
        if x._is_scalar and shape and copy is None:
            copy = True  # A write to the result must not change a scalar.
        if not copy and x._engine._can_reshape(x, shape):
            return x._view(views.Reshape(shape))
        if copy is False:
            raise ValueError(
                f"cannot reshape this view of shape {x.shape} to {shape} without a copy"
            )
        return x._copy(shape=shape)._marked(x._is_scalar)

    @view_op
    def permute_dims(self, x: Array, /, axes: Sequence[int] | None = None) -> Array:
        """A view whose axis `i` is axis `axes[i]` of `x`. By default the axes are reversed."""
        order = as_axes(range(x.ndim)[::-1] if axes is None else axes, x.ndim)
        if len(order) != x.ndim:
            raise ValueError(f"axes {axes} do not match an array of shape {x.shape}")
        return x._view(views.Transpose(order))

    @view_op
    def moveaxis(
        self, x: Array, /, source: int | Sequence[int], destination: int | Sequence[int]
    ) -> Array:
        """A view with some axes in new places, and the others in their order."""
        moved, places = as_axes(source, x.ndim), as_axes(destination, x.ndim)
        if len(moved) != len(places):
            raise ValueError(f"source {source} and destination {destination} differ in length")
        order = [axis for axis in range(x.ndim) if axis not in moved]
        for place, axis in sorted(zip(places, moved, strict=True)):
            order.insert(place, axis)
        return self._xp.permute_dims(x, order)

    def _swap_axes(self, x: Array, first: int, second: int) -> Array:
        order = list(range(x.ndim))
        first, second = as_axis(first, x.ndim), as_axis(second, x.ndim)
        order[first], order[second] = second, first
        return self._xp.permute_dims(x, order)

    @view_op
    def expand_dims(self, x: Array, /, axis: int | Sequence[int] = 0) -> Array:
        """A view with new axes of length one at these positions of the result."""
        ndim = x.ndim + len(as_integers(axis))
        added, lengths = as_axes(axis, ndim), iter(x.shape)
        shape = as_shape([1 if place in added else next(lengths) for place in range(ndim)])
        return x._as_array()._view(views.Reshape(shape))

    @view_op
    def squeeze(self, x: Array, /, axis: Axes = None) -> Array:
        """A view without these axes of length one, or without any if `axis` is None."""
        singles = tuple(place for place, length in enumerate(x.shape) if length == 1)
        axes = singles if axis is None else as_axes(axis, x.ndim)
        if not set(axes) <= set(singles):
            raise ValueError(f"axis {axis} of shape {x.shape} does not have length one")
        shape = reduced(x.shape, axes, keepdims=False)
        return x._view(views.Reshape(shape))

    @view_op
    def flip(self, x: Array, /, axis: Axes = None) -> Array:
        """A view with the order reversed along these axes, or along all."""
        axes = as_axes(axis, x.ndim)
        return x[tuple([slice(None, None, -1 if i in axes else 1) for i in range(x.ndim)])]

    @view_op
    def unstack(self, x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
        """The slices of `x` along an axis."""
        return tuple(self._xp.moveaxis(x, axis, 0))

    @view_op
    def broadcast_to(self, x: Array, /, shape: ShapeLike, subok: bool = False) -> Array:
        """A read-only view that repeats `x` to fill `shape`."""
        shape = as_shape(shape)
        require_broadcast_to(x.shape, shape)
        return x._view(views.Broadcast(shape))

    @view_op
    def broadcast_arrays(self, *arrays: Array, subok: bool = False) -> tuple[Array, ...]:
        """The arrays, broadcast to their common shape."""
        arrays = tuple(map(self._adopt, arrays))
        shape = broadcast(*[x.shape for x in arrays])
        return tuple(
            x._as_array() if x.shape == shape else self._xp.broadcast_to(x, shape) for x in arrays
        )

    @view_op
    def broadcast_shapes(self, *shapes: ShapeLike) -> Shape:
        """The shape that arrays of these shapes broadcast to."""
        return broadcast(*map(as_shape, shapes))

    _concat = Op(
        "concat",
        native(_concat_mlx, _WITHIN_32_BITS, takes_packed=True, only_copies=True),
        host(lambda *arrays, axis: np.concatenate(arrays, axis)),
        vjp=_concat_vjp,
    )

    @op
    def concat(
        self,
        arrays: Sequence[Array],
        /,
        axis: int | None = 0,
        out: Out = None,
        *,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array:
        """The arrays joined along an axis, or flattened and joined if `axis` is None."""
        parts = self._to_join(arrays, dtype, casting)
        if not parts:
            raise ValueError("needs at least one array")
        if axis is None:
            parts, axis = [x.reshape(-1) for x in parts], 0
        first = parts[0].shape
        axis = as_axis(axis, len(first))
        for x in parts:
            if x.ndim != len(first) or replaced(x.shape, axis) != replaced(first, axis):
                raise ValueError(f"shapes {first} and {x.shape} may differ only along axis {axis}")
        as_shape(replaced(first, axis, sum(x.shape[axis] for x in parts)))
        self._device._require_room(sum([x.nbytes for x in parts]))
        return self._concat(*self._promoted(*parts), axis=axis)

    def _to_join(
        self, arrays: Sequence[Array], dtype: DTypeLike | None, casting: str
    ) -> list[Array]:
        parts = [self._adopt(x) for x in arrays]
        if parts and (dtype is not None or casting != "same_kind"):
            common = self._dtype(dtype, self._common_dtype(parts))
            return [self._cast_by_rule(x, common, casting) for x in parts]
        return parts

    @op
    def stack(
        self,
        arrays: Sequence[Array],
        /,
        axis: int = 0,
        out: Out = None,
        *,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array:
        """Arrays of one shape, joined along a new axis."""
        parts = self._to_join(arrays, dtype, casting)
        if len(shapes := dict.fromkeys(x.shape for x in parts)) > 1:
            raise ValueError(f"all arrays must have the same shape, got {list(shapes)[:2]}")
        axis = operator.index(axis)
        if () in shapes:  # `expand_dims` would copy each scalar.
            return self._xp.concat([x._view(views.Reshape((1,))) for x in parts], axis=axis)
        return self._xp.concat([self._xp.expand_dims(x, axis) for x in parts], axis=axis)

    #: An array from position `cut` on along an axis, and then what came before.
    _rotate = Op(
        "rotate",
        kernel(rotation.rotate, UNTRACED, _SUITS_ROTATION, _STOCK_CONCAT, takes_packed=True),
        composite(_rotate_by_slices),
    )

    @op
    def roll(self, x: Array, /, shift: int | Sequence[int], axis: Axes = None) -> Array:
        """`x` shifted along these axes, or flat, with what falls off the end at the start."""
        xp = self._xp
        if axis is None and x.ndim != 1:
            return xp.reshape(xp.roll(x.reshape(-1), shift, axis=0), x.shape)
        result = x
        shifts, axes = as_integers(shift), as_integers(0 if axis is None else axis)
        (count,) = broadcast((len(shifts),), (len(axes),))
        for i in range(count):
            place = as_axis(axes[i % len(axes)], x.ndim)
            if cut := -shifts[i % len(shifts)] % max(x.shape[place], 1):
                result = self._rotate(result, axis=place, cut=cut)
        return x._copy() if result is x else result

    @op
    def tile(self, x: Array, /, reps: ShapeLike) -> Array:
        """Copies of `x` side by side, so many along each axis."""
        counts = as_shape(reps)
        ndim = max(x.ndim, len(counts))
        counts, lengths = ((1,) * (ndim - len(one)) + one for one in (counts, x.shape))
        tiled = as_shape(tuple(map(operator.mul, counts, lengths)))
        if 0 in tiled:
            return self._xp.zeros(tiled, dtype=x.dtype)
        # Refuse before the first axis is laid out.
        self._device._require_room(math.prod(tiled) * x.itemsize)
        for axis, count in enumerate(counts):
            shape = replaced(lengths, axis, count * lengths[axis])
            x = self._repeated(x.reshape(lengths), axis, count, shape) if count != 1 else x
            lengths = shape
        return x.reshape(lengths, copy=True)

    #: For counts [2, 0, 1], the positions [0, 0, 2].
    _repeat_indices = Op(
        "repeat", kernel(search.repeat_indices), host(_repeat_indices_numpy), data_dependent=True
    )

    @op
    def repeat(self, x: Array, /, repeats: int | Array, axis: int | None = None) -> Array:
        """Each element so many times in a row, along an axis or flat."""
        xp = self._xp
        if axis is None:
            x, axis = x.reshape(-1), 0
        axis = as_axis(axis, x.ndim)
        length = x.shape[axis]
        if isinstance(repeats, int | np.integer):
            (count,) = as_shape(repeats)
            return self._repeated(x, axis + 1, count, replaced(x.shape, axis, length * count))
        counts = self._adopt(repeats)
        if counts.dtype.kind not in "biu" and counts.size:
            raise TypeError(f"repeats must be integers, got dtype {counts.dtype}")
        counts = xp.broadcast_to(self._cast(counts, dtypes.int64), (length,))
        return xp._take_unchecked(x, self._repeat_indices(counts), axis)

    def _repeated(self, x: Array, place: int, count: int, shape: Shape) -> Array:
        """`x` repeated along a new axis at `place`, and laid out as `shape`."""
        xp = self._xp
        spread = xp.broadcast_to(
            xp.expand_dims(x, place), (*x.shape[:place], count, *x.shape[place:])
        )
        return xp.reshape(spread, shape, copy=True)
