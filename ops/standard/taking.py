"""Taking elements along one axis. MLX checks no index, so none reaches it unchecked."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...array.outputs import Out
from ...array.shapes import Shape, as_axis, broadcast, replaced, require_choice
from ...dispatch.family import Family, Verifier, op
from ...dispatch.routes import (
    UNTRACED,
    Route,
    ShapeCondition,
    StaticCondition,
    composite,
    host,
    kernel,
    native,
)
from ...dispatch.routing import OPS, Op, TupleOp
from ...dispatch.scope import DIFFERENTIATED, current_scope
from ...engines.mlx.fusion import fused, is_dense
from ...kernels.library import gather
from ...kernels.runtime.arrays import COMPLEX128, AnyArray, moved
from .keys import ArrayIndex, require_in_range


def _suits_gather_kernel(x: Array, indices: Array, *, axis: int) -> bool:
    """The kernel would copy a strided `x` whole, and has no rules for a transform."""
    sizes = (x.size, math.prod(replaced(x.shape, axis, indices.size)))
    return (
        is_dense(x)
        and 0 < min(sizes) <= max(sizes) <= gather.MAX_SIZE
        and not current_scope().trace
    )


def bad_index_check(kind: str, axis: int, length: int) -> Verifier:
    """For the 64 bits that a kernel gives of an index that was out of range, or else 0."""
    return lambda bits: require_in_range(int(bits.view(f"{kind}8")), axis, length)


def require_broadcast(*shapes: Shape) -> None:
    try:
        broadcast(*shapes)
    except ValueError as error:
        raise IndexError(f"index arrays of {error}") from None


def _take_numpy(x: HostArray, indices: HostArray, *, axis: int) -> Any:
    """`np.take` is the faster for whole rows, but copies an array that is not dense."""
    if x.ndim > 1 and x.flags.c_contiguous:
        return np.take(x, indices, axis)
    key: Any = (*[slice(None)] * axis, indices)
    return x[key]


def _take_mlx(x: AnyArray, indices: mx.array, *, axis: int, stream: mx.Stream) -> AnyArray:
    return moved(mx.take, x, indices, axis, stream=stream)


def _take_along_axis_mlx(x: AnyArray, indices: mx.array, *, axis: int, stream: mx.Stream) -> Any:
    if x.dtype is COMPLEX128:
        indices = mx.expand_dims(indices, -1, stream=stream)
    return moved(mx.take_along_axis, x, indices, axis, stream=stream)


def _through_float32(name: str) -> Route:
    """MLX's gradient adds in the array's dtype: in bfloat16, 256 uses of a row would stop it."""

    def run(xp: Any, x: Array, indices: Array, *, axis: int) -> Any:
        return xp._cast(OPS[name].run(xp, xp._cast(x, dtypes.float32), indices, axis=axis), x.dtype)

    return composite(
        run,
        StaticCondition(
            "it is for grad of 16-bit floats",
            lambda s: s.dtype in dtypes.HALVES and bool(s.tracers & DIFFERENTIATED),
        ),
    )


def _gather_vjp(
    name: str, xp: Any, operands: tuple[Array, ...], _: Array, pulled: Array, axis: int
) -> Any:
    """Gathering each element's own position shows where each cotangent is to be added."""
    x, indices = operands
    positions = OPS[name].run(xp, xp.arange(x.size).reshape(x.shape), indices, axis=axis)
    return [xp._totals(positions.ravel(), pulled.ravel(), x.size).reshape(x.shape), None]


class Taking(Family):
    _take = Op(
        "take",
        kernel(
            lambda target, x, indices, axis: gather.take(target, x, indices, axis)[0],
            UNTRACED,
            ShapeCondition("the array is strided or too large", _suits_gather_kernel),
            takes_packed=True,
        ),
        _through_float32("take"),
        native(_take_mlx, takes_packed=True, shares_operands=True),
        host(_take_numpy),
        vjp=partial(_gather_vjp, "take"),
    )

    @op
    def take(
        self,
        x: Array,
        /,
        indices: Array,
        axis: int | None = None,
        out: Out = None,
        mode: str = "raise",
    ) -> Array:
        """The elements at `indices` along an axis, or of the flat array if `axis` is None."""
        if axis is None:
            x, axis = x.ravel(), 0
        axis = as_axis(axis, x.ndim)
        indices = self._by_mode(indices, x.shape[axis], mode)
        return self._take_checked("take", x, ArrayIndex(indices, axis, axis))

    def _by_mode(self, indices: Array, length: int, mode: str) -> Array:
        """Indices that are out of range stay for "raise", and else "wrap" around or "clip"."""
        require_choice("mode", mode, "raise", "wrap", "clip")
        if mode == "raise" or indices.dtype.kind not in "iu" or not length:
            return indices
        indices = self._cast(indices, dtypes.int64)
        return indices % length if mode == "wrap" else self._xp.clip(indices, 0, length - 1)

    #: What `take` gives, and the bits of an index that was out of range, or else 0.
    _take_and_check = TupleOp("take_and_check", kernel(gather.take, takes_packed=True))

    def _take_checked(self, name: str, x: Array, index: ArrayIndex) -> Array:
        indices, axis = index.array, index.view_axis
        length = x.shape[axis]
        if not (self._kernel_can_check(indices) and _suits_gather_kernel(x, indices, axis=axis)):
            return self._take_unchecked(x, self._in_range(name, indices, index.axis, length), axis)
        result, bad_index = self._take_and_check(x, indices, axis=axis)
        self._check_later(
            name, result, bad_index, bad_index_check(indices.dtype.kind, index.axis, length)
        )
        return result

    def _kernel_can_check(self, indices: Array) -> bool:
        """Whether the indices are on a GPU, where the kernel that uses them can check them too."""
        is_elsewhere = self._can_check_now(indices) or current_scope().trace
        return indices.dtype.kind in "iu" and not is_elsewhere

    _take_along_axis = Op(
        "take_along_axis",
        _through_float32("take_along_axis"),
        native(_take_along_axis_mlx, takes_packed=True, shares_operands=True),
        host(np.take_along_axis),
        vjp=partial(_gather_vjp, "take_along_axis"),
    )

    @op
    def take_along_axis(self, x: Array, /, indices: Array, axis: int | None = -1) -> Array:
        """From each line along an axis, the elements at that line's own `indices`."""
        if axis is None:
            x, axis = x.ravel(), 0
        if indices.ndim != x.ndim:
            raise ValueError(f"shapes {x.shape} and {indices.shape} differ in number of dimensions")
        axis = as_axis(axis, x.ndim)
        lines = replaced(x.shape, axis, 1)
        require_broadcast(lines, indices.shape)
        indices = self._in_range("take_along_axis", indices, axis, x.shape[axis])
        if 0 in (shape := broadcast(lines, indices.shape)):
            return self._xp.zeros(shape, dtype=x.dtype)
        return self._take_along_axis(x, indices, axis=axis)

    def _take_unchecked(self, x: Array, indices: Array, axis: int) -> Array:
        if 0 in (shape := replaced(x.shape, axis, *indices.shape)):
            return self._xp.zeros(shape, dtype=x.dtype)
        return self._take(x, indices, axis=axis)

    #: `indices % length`. MLX is right for a positive length, so no kernel has to be built.
    _wrap_indices = Op(
        "wrap_indices",
        *fused("remainder"),
        native(mx.remainder),
        host(np.remainder),
    )

    def _in_range(
        self, name: str, indices: Array, axis: int, length: int, valid: list[Array] | None = None
    ) -> Array:
        """`indices` as int64 from 0 to `length - 1`.

        Where they cannot be checked now, bad ones wrap around, and the error comes when the result
        is read. A caller that writes passes `valid`, and gets in it a flag to guard the write.
        """
        xp = self._xp
        if not indices.size:
            return self._cast(indices, dtypes.int64)
        if indices.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, got dtype {indices.dtype}")

        def wrapped() -> Array:
            return self._wrap_indices(*(self._in_dtype(n, dtypes.int64) for n in (indices, length)))

        def verify(values: HostArray) -> None:
            for extreme in (values.min(), values.max()):
                require_in_range(int(extreme), axis, length)

        if self._can_check_now(indices):
            values = indices._host()
            least, greatest = int(values.min()), int(values.max())
            verify(np.array([least, greatest], object))
            return wrapped() if least < 0 else self._cast(indices, dtypes.int64)
        if not length:
            raise IndexError(f"every index is out of range for axis {axis} of size 0")
        lowest, highest = xp.min(indices), xp.max(indices)
        safe = wrapped()
        worst = xp.where(highest >= length, highest, lowest)
        self._check_later(
            name, safe, worst, verify, harmless=valid is not None, bounds=(-length, length - 1)
        )
        if valid is not None:
            valid.append((lowest >= -length) & (highest < length))
        return safe
