"""Taking data in: from Python, NumPy, MLX and DLPack."""

from __future__ import annotations

from typing import Any

import mlx.core as mx
import numpy as np

from ...array.array import Array
from ...array.dtypes import DType, DTypeLike, as_dtype
from ...array.exchange import require_unmasked
from ...array.handle import from_host
from ...array.orders import Order, laid_out, means_fortran
from ...array.promotion import PYTHON_SCALARS
from ...array.shapes import MAX_NDIM, as_shape
from ...dispatch.family import Family, view_op
from ...dispatch.scope import current_scope
from ...engines.devices import DeviceLike
from ...transforms import guests

_SEQUENCES = frozenset((list, tuple, range))


def _leaf_types(obj: Any, depth: int = 0) -> set[type]:
    """The types at the bottom of nested lists, none of which may hide values under a mask."""
    if type(obj) not in _SEQUENCES:
        if isinstance(obj, np.ndarray):
            require_unmasked(obj)
        return {type(obj)}
    if depth > MAX_NDIM:
        raise ValueError(f"lists nested more than {MAX_NDIM} deep are not supported")
    types = set(map(type, obj))
    if types.isdisjoint(_SEQUENCES) and not any(issubclass(one, np.ndarray) for one in types):
        return types
    return set().union(*[_leaf_types(item, depth + 1) for item in obj])


def _in_order(x: Array, given: Any, order: str, copy: bool | None) -> Array:
    """`x`, which may be `given` itself."""
    if order in "AKak" and id(x) == id(given):
        return x
    is_fortran = means_fortran(order, given if type(given) is Array else x)
    result = laid_out(x, "F" if is_fortran else "C")
    if copy is False and result is not x:
        raise ValueError(f"cannot give order {order!r} without a copy")
    return result


class Conversion(Family):
    @view_op
    def asarray(
        self,
        obj: Any,
        /,
        dtype: DTypeLike | None = None,
        order: Order = None,
        *,
        device: DeviceLike | None = None,
        copy: bool | None = None,
    ) -> Array:
        """An array from scalars, nested lists, NumPy, MLX, a buffer or a DLPack producer.

        Data keeps its dtype, and Python's scalars take the device's defaults. Only our own arrays
        and MLX's can be taken without a copy. A scalar becomes a 0-d array.
        """
        xp = self._xp._on(device)
        if order is not None:
            return _in_order(xp.asarray(obj, dtype=dtype, copy=copy), obj, order, copy)
        wanted = None if dtype is None else xp._device._fit(as_dtype(dtype))
        if isinstance(obj, Array):
            obj = obj._array
        if isinstance(obj, mx.array):
            obj = guests.arrived(xp, obj)._marked()
        if type(obj) is Array:
            if obj._is_scalar:  # A write to the array must not reach it, if a copy is allowed.
                obj, copy = obj._alias(obj._backend)._marked(), copy is not False
            return xp._from_array(obj, wanted or xp._device._fit(obj.dtype), copy)._marked()
        if copy is False:
            raise ValueError(f"cannot take a {type(obj).__name__} without a copy")
        if hasattr(obj, "__dlpack__") and not isinstance(obj, np.ndarray):
            return xp.asarray(xp.from_dlpack(obj), dtype=wanted)
        if isinstance(obj, np.ndarray):
            return xp._from_numpy(obj, wanted)
        return xp._from_python(obj, wanted)._marked()

    @view_op
    def from_dlpack(
        self, x: object, /, *, device: DeviceLike | None = None, copy: bool | None = None
    ) -> Array:
        """An array from any DLPack producer, with its dtype."""
        if not hasattr(x, "__dlpack__"):
            raise AttributeError(f"from_dlpack: a {type(x).__name__} has no __dlpack__ method")
        xp = self._xp._on(device)
        if isinstance(x, Array | mx.array):
            return xp.asarray(x, copy=copy)
        if copy is False:
            raise BufferError(f"from_dlpack: cannot take a {type(x).__name__} without a copy")
        if isinstance(x, np.ndarray):
            return xp.asarray(x)
        producer: Any = x
        on_cpu = producer.__dlpack_device__()[0] == 1
        try:
            values = np.from_dlpack(producer) if on_cpu else np.from_dlpack(producer, device="cpu")
        except (BufferError, RuntimeError):
            # MLX reads what NumPy cannot: bfloat16, and Metal's buffers. It would narrow float64.
            return xp.asarray(mx.from_dlpack(producer, copy=True))
        return xp.asarray(values)

    @view_op
    def to_mlx(self, x: Array, /) -> mx.array:
        """The values of `x` as an `mx.array`. A later write to one does not change the other."""
        if isinstance(x._held, guests.GuestData) and not current_scope().trace:
            return guests.departed([x._held])[0]
        return self._device._mlx_engine.to_mlx(x)

    def _from_array(self, x: Array, dtype: DType, copy: bool | None) -> Array:
        xp = self._xp
        if dtype is not x.dtype:
            if copy is False:
                raise ValueError(f"cannot convert {x.dtype} to {dtype} without a copy")
            if self._device._fit(x.dtype) is not x.dtype:
                return x._backend.astype(x, dtype)._copy(xp)
            return xp.astype(x, dtype)
        # An array that has moved to another device is its own, even where memory is unified.
        if copy or (copy is None and x.device is not self._device):
            return x._copy(xp)
        return x if x._backend is xp else x._alias(xp)

    def _from_numpy(self, values: np.ndarray[Any, Any], dtype: DType | None) -> Array:
        require_unmasked(values)
        as_shape(values.shape)
        dtype = dtype or self._device._fit(as_dtype(values.dtype))
        self._device._require_room(values.size * dtype.itemsize)
        with np.errstate(all="ignore"):
            converted = np.asarray(values, dtype._numpy)
        return self._device._engine_for(dtype)._copy_host(self._xp, converted, dtype)._marked()

    def _from_python(self, obj: Any, dtype: DType | None) -> Array:
        xp = self._xp
        leaves = _leaf_types(obj)
        if any(issubclass(one, Array | mx.array) for one in leaves):
            if dtype is None:  # Find it first, or a GPU would make float32 of Python's floats.
                dtype = self._common_dtype([xp.asarray(item) for item in obj])
            return xp.stack([xp.asarray(item, dtype=dtype) for item in obj])
        if leaves & {type(None), str, bytes}:
            raise TypeError(f"only booleans and numbers are supported, got {obj!r:.60}")
        with np.errstate(all="ignore"):
            values = np.array(obj, dtype and dtype._numpy)
        if dtype is None:
            dtype = as_dtype(values.dtype)
            if leaves.issubset(PYTHON_SCALARS):
                dtype = self._device._default(dtype.kind)
        return from_host(xp, values, dtype)

    def _restore(self, values: np.ndarray[Any, Any], dtype: str) -> Array:
        """Unpickle an array. Stored pickles name this method, so its signature is fixed."""
        # `values` may lie in a buffer or a memory map that the caller goes on to change.
        return self._from_numpy(values, as_dtype(dtype))
