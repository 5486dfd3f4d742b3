"""How a per-element kernel reaches its operands, whatever their broadcasting and strides."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

import mlx.core as mx
import numpy as np

from ...runtime.arrays import (
    COMPLEX128,
    AnyArray,
    ElementType,
    Shape,
    Strided,
    as_type,
    bits_of,
)
from ...runtime.kernel import Kernel
from ...runtime.launch import Launch, TemplateValue
from ...runtime.target import Target
from ..common import MIN_INPUT_SIZE, divide_up, divider


class Number(NamedTuple):
    """A scalar that travels with the launch, so that another value needs no other build."""

    dtype: ElementType
    words: tuple[int, ...]

    @classmethod
    def of(cls, value: np.ndarray[Any, Any], dtype: ElementType) -> "Number":
        """From a 0-d array of `dtype`, or of float32 if that is a half."""
        wide: Any = value.astype(_CARRIERS[dtype][0]).reshape(1)
        return cls(dtype, tuple(wide.view(np.int32).tolist()))

    @property
    def value(self) -> np.ndarray[Any, Any]:
        """A 0-d array of the type in which it travels."""
        return np.array(self.words, np.int32).view(_CARRIERS[self.dtype][0]).reshape(())


KernelOperand: TypeAlias = Strided | Number
#: Takes the `arguments` of operands like those that it was prepared for, and gives the results.
Launcher: TypeAlias = Callable[[list[mx.array], list[int]], list[Any]]

#: The type in which a number of each dtype travels, and how a kernel rebuilds it from its words.
_CARRIERS: dict[ElementType, tuple[type, str]] = {
    **dict.fromkeys((mx.bool_, mx.int8, mx.int16, mx.int32), (np.int32, "{T}(int32_t({0}))")),
    **dict.fromkeys((mx.uint8, mx.uint16, mx.uint32), (np.uint32, "{T}({0})")),
    mx.int64: (np.int64, "int64_t(uint64_t({1}) << 32 | {0})"),
    mx.uint64: (np.uint64, "(uint64_t({1}) << 32 | {0})"),
    **dict.fromkeys(
        (mx.float16, mx.bfloat16, mx.float32), (np.float32, "elementwise::from_bits({0})")
    ),
    mx.complex64: (
        np.complex64,
        "elementwise::complex(elementwise::from_bits({0}), elementwise::from_bits({1}))",
    ),
    mx.float64: (np.float64, "float64::from_bits(uint64_t({1}) << 32 | {0})"),
    COMPLEX128: (
        np.complex128,
        "elementwise::complex(float64::from_bits(uint64_t({1}) << 32 | {0}),"
        " float64::from_bits(uint64_t({3}) << 32 | {2}))",
    ),
}


class Access(NamedTuple):
    """All about a set of operands that a kernel's source depends on."""

    #: Of the iteration, once the axes that every operand walks in one stride are merged.
    ndim: int
    #: For each operand, its dtype if it is a number, and None if it is an array.
    numbers: tuple[ElementType | None, ...]

    @property
    def input_names(self) -> list[str]:
        return [f"in{i}" for i, number in enumerate(self.numbers) if number is None]


class Bound(NamedTuple):
    """All that a launch needs to know of its operands, but for what `arguments` gives."""

    access: Access
    #: The first of the launch's words.
    layout: tuple[int, ...]
    template: dict[str, TemplateValue]


def bind(shape: Shape, operands: Sequence[KernelOperand], rank_step: int = 1) -> Bound:
    """`operands`, broadcast to `shape`, which has fewer than 2^31 elements.

    The number of axes is padded to a multiple of `rank_step`, so that more shapes share a build.
    """
    views = tuple([one[1:3] for one in operands if isinstance(one, Strided)])
    numbers = tuple([one.dtype if isinstance(one, Number) else None for one in operands])
    ndim, layout = _layout(shape, views, rank_step)
    template: dict[str, TemplateValue] = {f"In{i}": dtype_of(one) for i, one in enumerate(operands)}
    return Bound(Access(ndim, numbers), layout, template)


def arguments(operands: Sequence[KernelOperand]) -> tuple[list[mx.array], list[int]]:
    """What changes between a loop's launches: the inputs, and the words of offsets and numbers."""
    inputs: list[mx.array] = []
    words: list[int] = []
    for one in operands:
        if isinstance(one, Number):
            words += one.words
        else:
            inputs.append(bits_of(one.base))
            words.append(one.offset)
    return inputs, words


def bases(operands: Sequence[KernelOperand]) -> list[AnyArray]:
    return [one.base for one in operands if isinstance(one, Strided)]


def launcher(
    target: Target, kernel: Kernel, example: Launch, before: Shape, after: Shape = ()
) -> Launcher:
    """Repeats `example` for other inputs, and for other words between `before` and `after`."""

    def padded(x: mx.array) -> mx.array:
        shape = (MIN_INPUT_SIZE, *x.shape)
        return x if x.size >= MIN_INPUT_SIZE else mx.broadcast_to(x, shape, stream=target.stream)

    if is_metal := target.dialect == "metal":
        given = [as_type(padded(bits_of(x)), x.dtype) for x in example.inputs]
        example = replace(example, inputs=tuple(given))
    prepared = kernel._prepare(target, example)

    def launch(inputs: list[mx.array], words: list[int]) -> list[Any]:
        return prepared(
            list(map(padded, inputs)) if is_metal else inputs, [*before, *words, *after]
        )

    return launch


def dtype_of(operand: KernelOperand) -> ElementType:
    return operand.dtype if isinstance(operand, Number) else operand.base.dtype


def forms(operands: Sequence[KernelOperand]) -> tuple[object, ...]:
    """Equal for operands that `bind` treats alike."""
    return tuple(
        [
            one.dtype if isinstance(one, Number) else (one.base.dtype, one.shape, one.strides)
            for one in operands
        ]
    )


@cache
def snippets(access: Access) -> dict[str, str]:
    """Source with which a kernel holds WORK elements of each operand.

    `declarations` comes first. `loads` fills slot `k` from the flat position `i`, and `arguments`
    lists the values of slot `k`. `words[0]` is the number of elements.
    """
    words = (f"words[{n}]" for n in range(1, 1 << 30))
    declarations, values = [], []
    loads = ["uint32_t along0 = i;"]
    for axis in reversed(range(1, access.ndim)):
        length, multiplier, shift = next(words), next(words), next(words)
        loads += [
            f"const uint32_t above{axis} = elementwise::quotient(along0, {multiplier}, {shift});",
            f"const uint32_t along{axis} = along0 - above{axis} * {length};",
            f"along0 = above{axis};",
        ]
    steps = {
        i: " + ".join([f"along{axis} * {next(words)}" for axis in range(access.ndim)])
        for i, number in enumerate(access.numbers)
        if number is None
    }
    for i, number in enumerate(access.numbers):
        if number is None:
            declarations.append(f"In{i} held{i}[WORK];")
            loads.append(f"held{i}[k] = in{i}[{next(words)} + {steps[i]}];")
            values.append(f"elementwise::widen(held{i}[k])")
        else:
            parts = [next(words) for _ in range(divide_up(number.size, 4))]
            value = _CARRIERS[number][1].format(*parts, T=f"In{i}")
            declarations.append(f"const auto number{i} = {value};")
            values.append(f"number{i}")
    return {
        "declarations": " ".join(declarations),
        "loads": " ".join(loads),
        "arguments": ", ".join(values),
    }


@lru_cache(maxsize=4096)
def _layout(
    shape: Shape, views: tuple[tuple[Shape, Shape], ...], rank_step: int
) -> tuple[int, Shape]:
    """How many axes are left after merging, and the words in the order that `snippets` reads."""
    lengths: list[int] = []
    strides: list[list[int]] = []  # By axis, then by view.
    for axis, length in enumerate(shape, -len(shape)):
        if length == 1:
            continue
        steps = [0 if -axis > len(own) or own[axis] == 1 else by[axis] for own, by in views]
        if strides and strides[-1] == [step * length for step in steps]:
            length *= lengths.pop()
            strides.pop()
        lengths.append(length)
        strides.append(steps)
    while not strides or len(strides) % rank_step:
        lengths.append(1)
        strides.append([0] * len(views))
    words = [math.prod(shape)]
    for length in reversed(lengths[1:]):
        words += divider(length)
    words += [steps[i] for i in range(len(views)) for steps in strides]
    return len(strides), tuple(words)
