"""Checks on shapes and axes."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from .errors import AxisError

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int] | None

#: MLX keeps each dimension in an int32.
MAX_LENGTH = 2**31 - 1
MAX_NDIM = 64
_MAX_SIZE = 2**58


def as_integers(values: Any) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if type(values) is int:
        return (values,)
    if isinstance(values, Iterable) and getattr(values, "ndim", None) != 0:
        return tuple(map(operator.index, values))
    return (operator.index(values),)


def as_shape(value: ShapeLike) -> Shape:
    shape = as_integers(value)
    if min(shape, default=0) < 0:
        raise ValueError(f"negative dimensions are not allowed, got shape {shape}")
    if max(shape, default=0) > MAX_LENGTH:
        raise ValueError(f"shape {shape} is past MLX's limit of {MAX_LENGTH} in one dimension")
    if len(shape) > MAX_NDIM:
        raise ValueError(f"an array has at most {MAX_NDIM} dimensions, got {len(shape)}")
    if math.prod(filter(None, shape)) > _MAX_SIZE:
        raise ValueError(f"an array of shape {shape} is too big")
    return shape


def as_axis(axis: int, ndim: int) -> int:
    """`axis` counted from the front."""
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise AxisError(f"axis {axis} is out of bounds for array of dimension {ndim}")
    return axis % ndim


def as_axes(axes: Axes, ndim: int) -> tuple[int, ...]:
    """Distinct axes counted from the front, in their given order. None means all."""
    if axes is None:
        return tuple(range(ndim))
    if type(axes) is int:
        return (as_axis(axes, ndim),)
    result = tuple(as_axis(axis, ndim) for axis in as_integers(axes))
    if len(set(result)) < len(result):
        raise ValueError(f"repeated axis in {axes}")
    return result


@lru_cache(maxsize=4096)
def broadcast(*shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                raise ValueError(
                    f"shapes {' '.join(map(str, shapes))} could not be broadcast together"
                )
    return as_shape(result)


def require_broadcast_to(shape: Shape, target: Shape) -> None:
    if broadcast(shape, target) != target:
        raise ValueError(f"cannot broadcast shape {shape} to {target}")


def replaced(shape: Shape, axis: int, *lengths: int) -> Shape:
    """`shape` with any number of `lengths` in the place of `axis`."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def reduced(shape: Shape, axes: Sequence[int], keepdims: bool) -> Shape:
    if keepdims:
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))
    return tuple(length for axis, length in enumerate(shape) if axis not in axes)


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to one axis, and gives a view even where no axis is left."""
    return (*[slice(None)] * axis, key, ...)


def require_choice(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def broadcast_axes(shape: Shape, target: Shape) -> tuple[int, ...]:
    """The axes of `target` along which an array of `shape` is repeated to fill it."""
    padded = (1,) * (len(target) - len(shape)) + shape
    return tuple(axis for axis, length in enumerate(padded) if length != target[axis])


def reinterpreted_shape(shape: Shape, itemsize: int, new_itemsize: int) -> Shape:
    """That of the same bytes as another dtype. Only the last axis changes."""
    return shape and (*shape[:-1], shape[-1] * itemsize // new_itemsize)
