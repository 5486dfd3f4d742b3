"""Views that write through.

MLX has no mutable views. Ours is a recipe: the steps that lead from a storage to the view. A read
follows them forwards, and a write backwards. No slice is kept between reads, since a live slice
would stop MLX from updating the storage in place.
"""

from __future__ import annotations

from functools import lru_cache

import mlx.core as mx
import numpy as np

from ...array.handle import HostArray
from ...array.shapes import MAX_LENGTH, Shape
from ...array.views import Broadcast, Diagonal, Part, Reshape, Slice, Transpose, ViewStep
from ...dispatch.scope import current_scope
from ...kernels.library.common import MAX_SIZE
from ...kernels.runtime.arrays import COMPLEX128, AnyArray, Packed, bits_of, moved
from ...kernels.runtime.rules import fronted
from . import slices
from .broadcasts import broadcast_to
from .complex_parts import from_parts
from .layouts import Layout, layout_of
from .processor import Processor
from .recipes import Recipe as Recipe
from .transfer import realigned

_ALIGNMENT = 16


def view(recipe: Recipe, base: HostArray) -> HostArray:
    for step in recipe:
        base = step(base)
    return base


def stand_in(recipe: Recipe, shape: Shape, has_parts: bool) -> HostArray:
    """NumPy's view of memory that is never touched, and so costs address space alone."""
    return view(recipe, np.empty(shape, np.complex64 if has_parts else np.uint8))


def is_contiguous(recipe: Recipe, shape: Shape) -> bool:
    if all(type(step) is Reshape for step in recipe):
        return True
    return bool(stand_in(recipe, shape, Part in map(type, recipe)).flags.c_contiguous)


def read(recipe: Recipe, base: AnyArray, processor: Processor) -> AnyArray:
    bits = bits_of(base)
    for step in _on_bits(recipe, base):
        bits = _read(step, bits, processor)
    if bits_of(base).size > MAX_SIZE >= bits.size and processor.traits.is_metal:
        # MLX's Metal ops choose 32-bit offsets by a view's size, and only its copy by the span.
        bits = mx.contiguous(bits, stream=processor.stream)
    if not isinstance(base, Packed):
        return bits
    return Packed(bits, mx.float64 if Part in map(type, recipe) else base.dtype)


def aligned(part: mx.array, layout: Layout, processor: Processor) -> mx.array:
    """`part`, which has been read by `layout`, at an address that all of MLX's ops take."""
    if processor.is_cuda and part.size > 1 and may_be_unaligned(layout, part.itemsize):
        return realigned(part, processor.stream)
    return part


@lru_cache(maxsize=1024)
def may_be_unaligned(layout: Layout, itemsize: int) -> bool:
    """Whether the view may start off a multiple of 16 bytes, which cuBLAS and cuFFT refuse."""
    steps = layout.recipe
    cuts = [kept for step in steps if type(step) is Slice for kept in step.positions if kept]
    if not any(min(kept[0], kept[-1]) * itemsize % _ALIGNMENT for kept in cuts):
        return False
    # MLX may hold the storage in another order than by rows, which only products of halves mind.
    strided = layout.strided if itemsize > 2 and all(kept.step == 1 for kept in cuts) else None
    return strided is None or strided[1] * itemsize % _ALIGNMENT != 0


def write(layout: Layout, base: AnyArray, value: AnyArray, processor: Processor) -> AnyArray:
    """`base` with `value` in the place of the view."""
    if layout.key and base.dtype is not COMPLEX128 and slices.can_use_keys(processor):
        key, shape = layout.key
        bits = mx.reshape(bits_of(value), shape, stream=processor.stream)
        return moved(slices.assigned, base, key, bits, stream=processor.stream)
    steps, parents, bits = _on_bits(layout.recipe, base), [bits_of(base)], bits_of(value)
    if bits.dtype == mx.float64 and isinstance(base, Packed):  # The CPU's part of a complex128.
        bits = mx.view(bits, mx.uint64, stream=processor.stream)
    if len(steps) == 2 and type(steps[0]) is Slice and type(steps[1]) is Reshape:
        # As in `x[i] = row`, where the slice need not be read to learn its shape.
        steps, bits = steps[:1], mx.reshape(bits, steps[0].shape_from(()), stream=processor.stream)
    for step in steps[:-1]:
        parents.append(_read(step, parents[-1], processor))
    for step in reversed(steps):
        bits = _write(step, parents.pop(), bits, processor)
    return Packed(bits, base.dtype) if isinstance(base, Packed) else bits


def of_parts(layout: Layout, base: AnyArray) -> tuple[Layout, AnyArray]:
    """A part of complex128 as a view of float64, whose strides a kernel can follow."""
    if base.dtype is not COMPLEX128 or Part not in map(type, layout.recipe):
        return layout, base
    bits = bits_of(base)
    return layout_of(_on_bits(layout.recipe, base), bits.shape), Packed(bits, mx.float64)


def _on_bits(recipe: Recipe, base: AnyArray) -> Recipe:
    """The steps for complex128's bits, whose last axis holds the two parts."""
    if base.dtype is not COMPLEX128:
        return recipe
    steps: list[ViewStep] = []
    shape = base.shape
    for number, step in enumerate(recipe):
        last, shape = len(shape), step.shape_from(shape)
        match step:
            case Part(imaginary):
                part = Slice((*map(range, shape), range(imaginary, imaginary + 1)))
                return (*steps, part, Reshape(shape), *recipe[number + 1 :])
            case Slice(positions):
                steps.append(Slice((*positions, range(2))))
            case Transpose(axes):
                steps.append(Transpose((*axes, last)))
            case Diagonal():
                steps += [Transpose((last, *range(last))), step, Transpose((*range(1, last), 0))]
            case _:
                steps.append(type(step)((*shape, 2)))
    return tuple(steps)


def _read(step: ViewStep, parent: mx.array, processor: Processor) -> mx.array:
    stream = processor.stream
    match step:
        case Slice(positions):
            return slices.read(parent, positions, processor)
        case Transpose(axes):
            return mx.transpose(parent, axes, stream=stream)
        case Broadcast(shape):
            return broadcast_to(parent, shape, stream)
        case Part(imaginary):
            return (mx.imag if imaginary else mx.real)(parent, stream=stream)
        case Diagonal() if 0 < parent.size <= MAX_LENGTH and not current_scope().tracers:
            *batch, rows, columns = parent.shape
            flat = mx.reshape(parent, (*batch, rows * columns), stream=stream)
            line = range(0, min(rows, columns) * (columns + 1), columns + 1)
            return slices.read(flat, (*map(range, batch), line), processor)
        case Diagonal() if parent.size:  # A gather, with the fault of `mx.take` in its gradient.
            return fronted([mx.diagonal(parent, 0, -2, -1, stream=stream)], stream)[0]
    return mx.reshape(parent, step.shape_from(parent.shape), stream=stream)


def _write(step: ViewStep, parent: mx.array, value: mx.array, processor: Processor) -> mx.array:
    stream = processor.stream
    match step:
        case Slice(positions):
            return slices.write(parent, positions, value, processor)
        case Transpose():
            return mx.transpose(value, step.inverse, stream=stream)
        case Part(imaginary):
            other = _read(Part(not imaginary), parent, processor)
            return bits_of(from_parts(*((other, value) if imaginary else (value, other)), stream))
    return mx.reshape(value, parent.shape, stream=stream)
