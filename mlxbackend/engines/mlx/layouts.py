"""Where a view lies in its storage. Views alike share a layout, so a loop works it out once."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache

from ...array.shapes import Shape
from ...array.views import Broadcast, Diagonal, Reshape, Slice, Transpose, ViewStep, as_slice
from ...kernels.library.chain import patches
from ...kernels.library.common import MAX_SIZE
from ...kernels.runtime.arrays import row_strides
from .recipes import Recipe, extended

_SCALAR = Reshape(())


class Layout:
    """The steps of `recipe`, from a storage of the shape `base`. Get one from `layout_of`."""

    def __init__(self, recipe: Recipe, base: Shape) -> None:
        self.recipe, self.base = recipe, base
        self.shape = base
        for step in recipe:
            self.shape = step.shape_from(self.shape)
        #: The share of the storage that it covers.
        self.share = math.prod(self.shape) / max(math.prod(base), 1)
        self.is_turned = Transpose in map(type, recipe)

    @cached_property
    def strided(self) -> tuple[Shape, int] | None:
        """The strides and the offset in a storage in row order, where they are simple to find."""
        return _strides_and_offset(self.recipe, self.base)

    @cached_property
    def cut(self) -> tuple[range, ...] | None:
        """The positions that it keeps, if it is a slice in any shape."""
        first, *others = self.recipe
        is_slice = type(first) is Slice and all(type(one) is Reshape for one in others)
        return first.positions if is_slice else None  # type: ignore[union-attr]

    @cached_property
    def key(self) -> tuple[tuple[slice, ...], Shape] | None:
        """For a slice without gaps, MLX's key and the shape that it selects."""
        if self.cut is None or any(kept.step != 1 for kept in self.cut):
            return None
        return tuple(map(as_slice, self.cut)), tuple(map(len, self.cut))

    @cached_property
    def block(self) -> patches.Block | None:
        """If a kernel can write it while copying the rest."""
        return patches.block(self.base, self.cut) if self.cut else None

    @cached_property
    def run(self) -> tuple[int, int] | None:
        """Its start and its length, if its elements follow one another in the storage."""
        if not (self.strided and self.share) or math.prod(self.base) > MAX_SIZE:
            return None
        (strides, start), packed = self.strided, row_strides(self.shape)
        is_run = all(a == b for a, b, n in zip(strides, packed, self.shape, strict=True) if n > 1)
        return (start, math.prod(self.shape)) if is_run else None


class Element(Layout):
    """One element. A loop meets each only once, so this is quick to make and is not shared."""

    shape, is_turned = (), False

    def __init__(self, base: Shape, offset: int) -> None:
        self.base, self.share, self.offset = base, 1 / math.prod(base), offset
        self.strided, self.run = ((), offset), (offset, 1)
        positions = []
        for stride in row_strides(base):
            position, offset = divmod(offset, stride)
            positions.append(range(position, position + 1))
        self.recipe = Slice(tuple(positions)), _SCALAR

    @property
    def block(self) -> patches.Block | None:
        return patches.element(math.prod(self.base), self.offset)


layout_of = lru_cache(maxsize=2048)(Layout)


@lru_cache(maxsize=2048)
def layout_after(parent: Layout | Shape, step: ViewStep) -> Layout:
    """That of a view of another view, or of a whole storage of some shape."""
    recipe, base = (parent.recipe, parent.base) if isinstance(parent, Layout) else ((), parent)
    return layout_of(extended(recipe, step, base), base)


def _strides_and_offset(recipe: Recipe, shape: Shape) -> tuple[Shape, int] | None:
    strides, offset = row_strides(shape), 0
    for step in recipe:
        if type(step) is Slice:
            pairs = list(zip(step.positions, strides, strict=True))
            offset += sum([kept.start * stride for kept, stride in pairs])
            strides = tuple([kept.step * stride * (len(kept) > 1) for kept, stride in pairs])
        elif type(step) is Transpose:
            strides = tuple([strides[axis] for axis in step.axes])
        elif type(step) is Broadcast:
            own = [stride * (length > 1) for length, stride in zip(shape, strides, strict=True)]
            strides = (0,) * (len(step.shape) - len(shape)) + tuple(own)
        elif type(step) is Diagonal:
            strides = (*strides[:-2], sum(strides[-2:]) * (min(shape[-2:]) > 1))
        elif type(step) is Reshape:
            long = [axis for axis, length in enumerate(shape) if length > 1]
            if [shape[axis] for axis in long] == [length for length in step.shape if length > 1]:
                steps = iter([strides[axis] for axis in long])
                strides = tuple([next(steps) if length > 1 else 0 for length in step.shape])
            elif all(strides[axis] == row_strides(shape)[axis] for axis in long):
                strides = row_strides(step.shape)
            else:
                return None
        else:
            return None
        shape = step.shape_from(shape)
    return strides, offset
