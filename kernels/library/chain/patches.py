"""Writes a formula's values into a block of an array, in the pass that copies the rest."""

import math
from collections.abc import Sequence
from functools import lru_cache
from string import Template
from typing import TypeAlias

from ...runtime.arrays import AnyArray, Shape, bits_of
from ...runtime.kernel import Kernel
from ...runtime.launch import Launch
from ...runtime.sources import read_source
from ...runtime.target import Target
from ..common import GROUP_SIZE, MAX_SIZE, MIN_INPUT_SIZE, divide_up, dividers
from ..elementwise import work_per_thread
from ..elementwise.formula import Formula
from ..elementwise.math_dialects import SPELLINGS
from ..elementwise.operands import (
    Access,
    KernelOperand,
    Launcher,
    arguments,
    bases,
    bind,
    launcher,
    snippets,
)

_RANK = 3

#: A part of an array that is seen as having three axes, in the words that patch.h reads.
Block: TypeAlias = tuple[int, ...]


def block(shape: Shape, positions: tuple[range, ...]) -> Block | None:
    """These positions along each axis, if `patch` can write them."""
    if not MIN_INPUT_SIZE <= math.prod(shape) <= MAX_SIZE or not all(positions):
        return None
    axes = [(1, 0, 1)] * _RANK
    for length, kept in zip(shape, positions, strict=True):
        if len(kept) > 1 and kept.step != 1:
            return None
        if len(kept) == length:  # It merges with the axis before it.
            outer, start, count = axes.pop()
            axes.append((outer * length, start * length, count * length))
        else:
            axes.append((length, kept[0], len(kept)))
    if any(length > 1 for length, _, _ in axes[:-_RANK]):
        return None
    (_, rows, columns), starts, counts = zip(*axes[-_RANK:], strict=True)
    return (math.prod(shape), *dividers((columns, rows)), *starts, *counts)


def element(size: int, position: int) -> Block | None:
    """`block` of one element, at a flat position."""
    return (whole := _flat(size)) and (*whole, 0, 0, position, 1, 1, 1)


@lru_cache(maxsize=256)
def _flat(size: int) -> Block | None:
    return (size, *dividers((size, 1))) if MIN_INPUT_SIZE <= size <= MAX_SIZE else None


def patch(
    target: Target,
    old: AnyArray,
    where: Block,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
    *,
    unrolled: bool = True,
) -> AnyArray:
    """`old`, with the formula's values over `shape` in its block, outside transforms."""
    launch = prepare(target, old, formula, shape, operands, unrolled)
    inputs, words = arguments(operands)
    result: AnyArray = launch([*inputs, bits_of(old)], [*words, *where])[0]
    return result


def prepare(
    target: Target,
    old: AnyArray,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
    unrolled: bool,
) -> Launcher:
    """`old` follows the operands' inputs, and a block their words."""
    bound, inputs = bind(shape, operands), bases(operands)
    work = work_per_thread([x.dtype for x in (old, *inputs)]) if unrolled else 1
    threads = min(old.size, divide_up(old.size, GROUP_SIZE * work) * GROUP_SIZE)
    constants = {
        "GROUP": GROUP_SIZE,
        "WORK": work,
        "BLOCK": len(bound.layout) + len(arguments(operands)[1]),
    }
    template = {"Out": old.dtype, **constants, **bound.template, **formula.template}
    example = Launch(
        (*inputs, old),
        (old.shape,),
        (old.dtype,),
        grid=(threads, 1, 1),
        threadgroup=(min(threads, GROUP_SIZE), 1, 1),
        template=tuple(template.items()),
    )
    return launcher(target, _kernel(formula, bound.access), example, bound.layout)


@lru_cache(maxsize=1024)
def _kernel(formula: Formula, access: Access) -> Kernel:
    body = Template(read_source("patch.h"))
    return Kernel(
        "patch",
        [*access.input_names, "old"],
        ["out"],
        source={
            dialect: body.substitute(snippets(access), thread_index=spelling.thread_index)
            for dialect, spelling in SPELLINGS.items()
        },
        header={dialect: formula.definitions(dialect) for dialect in SPELLINGS},
        standalone=True,
    )
