"""Teaches einops our arrays. It finds a backend among the subclasses of its base class."""

from typing import Any

import numpy as np
from einops._backends import AbstractBackend

from .._backend import default_backend
from .._namespace import backend_of
from ..array.array import Array


class EinopsBackend(AbstractBackend):
    """The base reshapes, transposes and reduces through NumPy's methods, which our arrays have."""

    framework_name = "mlxbackend"

    def is_appropriate_type(self, tensor: object) -> bool:
        return isinstance(tensor, Array)

    def is_float_type(self, x: Array) -> bool:
        return x.dtype.kind in "fc"

    def from_numpy(self, x: np.ndarray[Any, Any]) -> Array:
        return default_backend().asarray(x)

    def to_numpy(self, x: Array) -> np.ndarray[Any, Any]:
        return np.asarray(x)

    def arange(self, start: int, stop: int) -> Array:
        return default_backend().arange(start, stop)

    def stack_on_zeroth_dimension(self, tensors: list[Array]) -> Array:
        return backend_of(tensors).stack(tensors)

    def add_axis(self, x: Array, new_position: int) -> Array:
        return backend_of(x).expand_dims(x, new_position)

    def tile(self, x: Array, repeats: tuple[int, ...]) -> Array:
        return backend_of(x).tile(x, repeats)

    def concat(self, tensors: list[Array], axis: int) -> Array:
        return backend_of(tensors).concat(tensors, axis=axis)

    def einsum(self, pattern: str, *x: Array) -> Array:
        return backend_of(*x).einsum(pattern, *x)
