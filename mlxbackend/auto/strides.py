"""Finds the steps from an array in row order to a view that NumPy has made of it."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import lru_cache

import numpy as np

from ..array.shapes import Shape
from ..array.views import Broadcast, Part, Reshape, Slice, Transpose, ViewStep
from ..engines.mlx.layouts import Layout, layout_of
from ..engines.mlx.recipes import Recipe, cut_from
from ..kernels.runtime.arrays import row_strides


@lru_cache(maxsize=4096)
def layout_at(
    base: Shape, itemsize: int, offset: int, shape: Shape, strides: Shape, is_part: bool
) -> Layout | None:
    """The offset and the strides count bytes. None for a view that no steps lead to.

    With `is_part`, the view has the real or the imaginary parts of complex numbers.
    """
    start, rest = divmod(offset, itemsize)
    strides = tuple([stride * (length > 1) for stride, length in zip(strides, shape, strict=True)])
    if rest not in (0, is_part * itemsize // 2) or any(stride % itemsize for stride in strides):
        return None
    steps = tuple([stride // itemsize for stride in strides])
    spans = [step * (length - 1) for step, length in zip(steps, shape, strict=True)]
    first, last = (start + sum([pick(span, 0) for span in spans]) for pick in (min, max))
    if first < 0 or last >= math.prod(base):
        return None
    recipe = _along_axes(base, start, shape, steps) or _from_flat(base, start, shape, steps)
    return layout_of((*recipe, *[Part(bool(rest))] * is_part), base) if recipe else None


def _along_axes(base: Shape, start: int, shape: Shape, steps: Shape) -> Recipe | None:
    """As slices and transpositions make it, where each axis runs along one of the base's."""
    units = row_strides(base)
    corner = [start // unit % length for unit, length in zip(units, base, strict=True)]
    positions, sources = [range(at, at + 1) for at in corner], []
    for length, step in zip(shape, steps, strict=True):
        if step:
            fitting = [
                axis for axis, unit in enumerate(units) if step % unit == 0 and base[axis] > 1
            ]
            if not fitting or (axis := fitting[0]) in sources:
                return None
            pace = step // units[axis]
            positions[axis] = range(corner[axis], corner[axis] + length * pace, pace)
            if not 0 <= positions[axis][-1] < base[axis]:
                return None
            sources.append(axis)
    recipe: list[ViewStep] = []
    if positions != list(map(range, base)):
        recipe.append(Slice(tuple(positions)))
    current = tuple(map(len, positions))
    if sources != sorted(sources):
        recipe.append(Transpose((*sources, *sorted(set(range(len(base))) - set(sources)))))
        current = recipe[-1].shape_from(current)
    unrepeated = tuple([length if step else 1 for length, step in zip(shape, steps, strict=True)])
    if unrepeated != current or not recipe:
        recipe.append(Reshape(unrepeated))
    return (*recipe, *[Broadcast(shape)] * (unrepeated != shape))


def _from_flat(base: Shape, start: int, shape: Shape, steps: Shape) -> Recipe | None:
    size, count = math.prod(base), math.prod(shape)
    packed = [unit * (length > 1) for unit, length in zip(row_strides(shape), shape, strict=True)]
    if list(steps) == packed:
        run = Reshape((size,)), Slice((range(start, start + count),))
        return (*run * (count < size), Reshape(shape))
    flat = np.empty(size, np.uint8)  # It is never touched.
    with suppress(ValueError):
        view = np.lib.stride_tricks.as_strided(flat[start:], shape, steps)
        return Reshape((size,)), *cut_from(flat, view)
    return None
