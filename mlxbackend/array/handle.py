"""The part of an array that holds its data, which only its engine reads and writes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from . import dtypes
from .dtypes import FROM_NUMPY, DType
from .errors import INPUT_ERRORS, prefix_op_name
from .shapes import Shape
from .views import READ_ONLY, Part, ViewStep

if TYPE_CHECKING:
    from .._backend import MLXBackend
    from ..engines.base import Engine
    from .array import Array

HostArray: TypeAlias = np.ndarray[Any, Any]


class Handle:
    """Data, the engine that owns it, and the backend whose ops apply.

    The engine need not be the device's own: a transform's arrays are MLX's on every device.
    """

    __slots__ = (
        "__weakref__",
        "_backend",
        "_dtype",
        "_engine",
        "_held",
        "_is_0d_array",
        "_is_read_only",
        "_shape",
    )
    #: Set on a 0-d array that is no scalar, and else left unset, which costs other arrays nothing.
    _is_0d_array: bool

    def __init__(
        self,
        backend: MLXBackend,
        engine: Engine,
        data: Any,
        dtype: DType,
        shape: Shape,
        is_read_only: bool = False,
    ) -> None:
        self._backend = backend
        self._engine = engine
        self._held = data  # Not `_data`, which `numpy.ma` takes for the values of any object.
        self._dtype = dtype
        self._shape = shape
        self._is_read_only = is_read_only

    @property
    def _array(self) -> Array:
        return self  # type: ignore[return-value]

    @property
    def _is_scalar(self) -> bool:
        """Whether it stands for one of NumPy's scalars. scalars.py says which results do."""
        return not (self._shape or hasattr(self, "_is_0d_array"))

    def _marked(self, is_scalar: bool = False) -> Self:
        """This new object, as an array unless it is to be a scalar."""
        if not (self._shape or is_scalar):
            self._is_0d_array = True
        return self

    def _as_array(self) -> Array:
        """For a scalar a copy, since no write to an array may change a scalar."""
        return self._copy()._marked() if self._is_scalar else self._array

    def _as_scalar(self) -> Array:
        """The value of a 0-d array."""
        return self._array if self._is_scalar else self._copy()

    @property
    def _nbytes(self) -> int:
        return math.prod(self._shape) * self._dtype.itemsize

    @property
    def _tracers(self) -> int:
        """How the transforms that are running trace this array."""
        return self._engine._tracers(self._held)

    @property
    def _is_traced(self) -> bool:
        """Also true of an array that has escaped from `compile` or `vmap`."""
        return not self._engine._has_value(self._held) or bool(self._tracers)

    def _host(self) -> HostArray:
        """The values, for NumPy to read. bfloat16 comes as float32."""
        return self._engine._read(self._array)

    def _read(self, purpose: str) -> HostArray:
        """`_host`, for a user's request, which an error then names."""
        try:
            return self._host()
        except INPUT_ERRORS as error:
            prefix_op_name(error, purpose)
            raise

    def _view(self, step: ViewStep) -> Self:
        data = self._engine._view(self._array, step)
        dtype = dtypes.real_part(self._dtype) if type(step) is Part else self._dtype
        shape, is_read_only = step.shape_from(self._shape), type(step) in READ_ONLY
        is_read_only |= self._is_read_only
        view = type(self)(self._backend, self._engine, data, dtype, shape, is_read_only)
        return view if shape else view._marked(self._is_scalar and not is_read_only)

    def _alias(self, backend: MLXBackend) -> Self:
        return type(self)(
            backend, self._engine, self._held, self._dtype, self._shape, self._is_read_only
        )._marked(self._is_scalar)

    def _copy(self, backend: MLXBackend | None = None, shape: Shape | None = None) -> Array:
        """The same values in row order, which no write to this array reaches. A scalar if 0-d."""
        backend = backend or self._backend
        engine = backend._device._engine_for(self._dtype)
        return engine._copy(backend, self._array, self._shape if shape is None else shape)

    def _assign(self, value: Array) -> None:
        """Take the values of an array of the same shape and dtype."""
        self._require_writable()
        self._engine._assign(self._array, value)

    def _require_writable(self) -> None:
        if self._is_read_only:
            raise ValueError("assignment destination is read-only, as a broadcast or a diagonal is")
        self._engine._require_writable(self._held)


def from_host(backend: MLXBackend, values: HostArray, dtype: DType | None = None) -> Array:
    """Wrap a NumPy array that nothing else holds, cast to `dtype` as the device keeps it."""
    device = backend._device
    dtype = device._fit(dtype or FROM_NUMPY[values.dtype])
    if values.dtype != dtype._numpy:
        with np.errstate(all="ignore"):
            values = values.astype(dtype._numpy)
    return device._engine_for(dtype)._wrap_host(backend, values, dtype)
