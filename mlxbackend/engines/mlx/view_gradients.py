"""The gradients of a read and of a write through a view, for the data that MLX only moves."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

from ...array.array import Array
from ...array.shapes import Shape, broadcast_axes
from ...array.views import Broadcast, Part, Reshape, Slice, Transpose, ViewStep
from .gradients import with_vjp
from .storage import View


def read(x: Array) -> Array:
    """A view's values, as an array of their own."""
    view: View = x._held

    def vjp(inputs: Any, result: Array, cotangent: Array) -> list[Array]:
        shapes = accumulate(
            view.recipe, lambda shape, one: one.shape_from(shape), initial=view.storage.data.shape
        )
        for step, parent in reversed(list(zip(view.recipe, shapes, strict=False))):
            cotangent = _transposed(step, cotangent, parent)
        return [cotangent]

    return with_vjp(lambda whole: _same_view(view, whole), vjp, [_whole(x)])  # type: ignore[no-any-return]


def written(x: Array, value: Array) -> Array:
    """All of the storage behind the view `x`, as it is after `x[...] = value`."""
    view: View = x._held

    def write(whole: Array, value: Array) -> Array:
        _same_view(view, result := whole._copy())._assign(value)
        return result

    def vjp(inputs: Sequence[Array], result: Array, cotangent: Array) -> list[Any]:
        zeros = x._backend.zeros_like
        return [lambda: write(cotangent, zeros(inputs[1])), _same_view(view, cotangent)]

    return with_vjp(write, vjp, [_whole(x), value])  # type: ignore[no-any-return]


def _whole(x: Array) -> Array:
    storage = x._held.storage
    return Array(x._backend, x._engine, storage, storage.dtype, storage.data.shape)


def _same_view(view: View, whole: Array) -> Array:
    return reduce(Array._view, view.recipe, whole)


def _transposed(step: ViewStep, cotangent: Array, parent: Shape) -> Array:
    xp = cotangent._backend
    match step:
        case Slice():
            (result := xp.zeros(parent, dtype=cotangent.dtype))._view(step)._assign(cotangent)
            return result
        case Reshape():
            return cotangent.reshape(parent)
        case Transpose():
            return xp.permute_dims(cotangent, step.inverse)
        case Broadcast(shape):
            return xp.sum(cotangent, axis=broadcast_axes(parent, shape)).reshape(parent)
        case Part(imaginary):
            zeros = xp.zeros_like(cotangent)
            return xp._complex(*((zeros, cotangent) if imaginary else (cotangent, zeros)))
    result = xp.zeros(parent, dtype=cotangent.dtype)
    diagonal = result.reshape(*parent[:-2], parent[-2] * parent[-1])[..., :: parent[-1] + 1]
    diagonal[..., : cotangent.shape[-1]] = cotangent
    return result
