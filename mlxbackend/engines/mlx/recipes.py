"""Keeps the recipe of a view short, so that a loop of views of views takes linear time."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from ...array.handle import HostArray
from ...array.shapes import Shape
from ...array.views import Broadcast, Part, Reshape, Slice, Transpose, ViewStep, as_slice

Recipe: TypeAlias = tuple[ViewStep, ...]

#: A recipe is written afresh each time that it has grown by so many steps.
_LONG = 16


def extended(recipe: Recipe, step: ViewStep, base: Shape) -> Recipe:
    """`recipe` and then `step`, for a storage of the shape `base`."""
    recipe = _merged(recipe, step)
    return recipe if len(recipe) % _LONG else _rewritten(recipe, base)


def _merged(recipe: Recipe, step: ViewStep) -> Recipe:
    """Like steps merge, and a slice moves ahead of a transposition to meet its like."""
    last = recipe[-1] if recipe else None
    if type(last) is Transpose and type(step) is Slice:
        earlier = Slice(tuple([step.positions[axis] for axis in last.inverse]))
        return (*_merged(recipe[:-1], earlier), last)
    if type(last) is Slice and type(step) is Slice:
        step = Slice(tuple(map(_part, last.positions, step.positions)))
    elif type(last) is Transpose and type(step) is Transpose:
        step = Transpose(tuple(last.axes[axis] for axis in step.axes))
    elif type(last) is not Reshape or type(step) is not Reshape:
        return (*recipe, step)
    return (*recipe[:-1], step)


def _part(outer: range, inner: range) -> range:
    """The step of a lone position is 1, or a chain of slices would multiply it without end."""
    kept = outer[as_slice(inner)]
    return kept if len(kept) > 1 else range(kept.start, kept.start + len(kept))


def _rewritten(recipe: Recipe, base: Shape) -> Recipe:
    """The same view, cut straight from the first array on its way that can be seen as flat."""
    parts = [step for step in recipe if type(step) is Part]  # It commutes with every step.
    steps = [step for step in recipe if type(step) is not Part]
    arrays: list[HostArray] = [np.empty(base, np.uint8)]  # Never touched, so it takes no memory.
    for step in steps:
        arrays.append(step(arrays[-1]))
    for count, array in enumerate(arrays[:-5]):
        with suppress(ValueError):
            return (*steps[:count], *cut_from(array.reshape(-1, copy=False), arrays[-1]), *parts)
    return recipe


def cut_from(flat: HostArray, view: HostArray) -> Recipe:
    """The steps from `flat` to a view of it. Raises ValueError where one slice cannot do."""
    if not view.size:
        return Reshape(flat.shape), Slice((range(0),)), Reshape(view.shape)
    unit = flat.strides[0] or 1
    offset = (view.ctypes.data - flat.ctypes.data) // unit
    axes = [axis for axis in range(view.ndim) if view.shape[axis] > 1 and view.strides[axis]]
    slowest_first = sorted(axes, key=lambda axis: -abs(view.strides[axis]))
    # Fold `flat` so that each of these axes runs along an axis of its own.
    lengths, positions, outer = [], [], flat.size
    for axis in slowest_first:
        stride = view.strides[axis] // unit
        inner = 1 if axis == slowest_first[-1] else math.gcd(outer, stride)
        start, step = offset % outer // inner, stride // inner
        lengths.append(outer // inner)
        positions.append(range(start, start + step * view.shape[axis], step))
        if not 0 <= positions[-1][-1] < lengths[-1]:
            raise ValueError("the axes overlap")
        outer = inner
    unrepeated = tuple([length if axis in axes else 1 for axis, length in enumerate(view.shape)])
    return (
        Reshape(tuple(lengths) or flat.shape),
        Slice(tuple(positions) or (range(offset, offset + 1),)),
        Transpose(tuple(map(slowest_first.index, axes)) or (0,)),
        Reshape(unrepeated),
        *[Broadcast(view.shape)] * (unrepeated != view.shape),
    )
