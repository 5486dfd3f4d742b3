"""Elementwise ops that wait to be computed together, in one kernel."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import mlx.core as mx

from ...array.dtypes import DType
from ...array.shapes import Shape
from ...kernels.library.elementwise.operands import KernelOperand
from ...kernels.runtime.arrays import AnyArray, Packed, Strided
from ...kernels.runtime.target import Target
from . import pacing
from .layouts import Layout
from .processor import Processor

if TYPE_CHECKING:
    from .constants import Constant

#: What a chain reads. MLX's arrays never change, so a later write cannot reach a term.
Source: TypeAlias = "AnyArray | Window | Constant"
Argument: TypeAlias = "Term | Source"
Alone: TypeAlias = Callable[[list[Any]], AnyArray]

STORED = (mx.array, Packed)


class Window:
    """A view, which a kernel reads in place by its strides, and MLX by its recipe."""

    __slots__ = ("base", "identity", "layout", "offset", "strides")

    def __init__(self, base: AnyArray, layout: Layout, strides: Shape, offset: int) -> None:
        self.base, self.layout, self.strides, self.offset = base, layout, strides, offset
        self.identity = id(base), layout

    @property
    def view(self) -> Strided:
        return Strided(self.base, self.layout.shape, self.strides, self.offset)


class Step:
    """One op on operands of certain dtypes and shapes. All the terms that repeat it share it."""

    __slots__ = (
        "alone",
        "code",
        "cost",
        "dtype",
        "expression",
        "is_native",
        "nbytes",
        "only_reads",
        "processor",
        "shape",
        "target",
    )

    def __init__(
        self,
        processor: Processor,
        target: Target,
        expression: str,
        dtype: DType,
        shape: Shape,
        alone: Alone | None = None,
        is_native: bool = False,
    ) -> None:
        self.processor, self.target, self.expression = processor, target, expression
        self.dtype, self.shape, self.nbytes = dtype, shape, math.prod(shape) * dtype.itemsize
        #: Computes it from its sources with a chain's bits. Without it, its chain is built at once.
        self.alone = alone
        #: Alone, it is MLX's own op.
        self.is_native = is_native
        #: Its one argument is a window, and its value is that window's.
        self.only_reads = False
        #: What it adds to the pending cost. Only a step that runs alone allocates its result.
        self.cost = pacing.cost_of(self.nbytes, processor) if alone else 1
        #: For cuts.py. Unlike `hash`, it is the same in each process, and so are the kernels.
        self.code = zlib.crc32(expression.encode())


class Term:
    """A step and its arguments, until it has a value. cuts.py fills in its measures."""

    __slots__ = (
        "arguments",
        "arrays",
        "depth",
        "epoch",
        "inlined_in",
        "least",
        "rank",
        "step",
        "value",
    )

    #: Of the longest chain of waiting terms that ends here.
    depth: int
    #: The identities of the arrays that it keeps alive.
    arrays: frozenset[object]
    #: `chains.epoch` when the oldest of the measures that its own rest on was taken.
    epoch: int
    rank: int
    least: int

    def __init__(self, step: Step, arguments: list[Argument]) -> None:
        self.step, self.arguments = step, arguments
        self.value: AnyArray | None = None
        #: Stands for the last kernel that computed this term on the way, and did not keep it.
        self.inlined_in: object = None

    @property
    def dtype(self) -> DType:
        return self.step.dtype

    @property
    def shape(self) -> Shape:
        return self.step.shape

    @property
    def nbytes(self) -> int:
        return self.step.nbytes

    def keep(self, value: AnyArray) -> None:
        self.value = value
        self.arguments = []


def kernel_operands(sources: list[Any]) -> list[KernelOperand]:
    return list(map(_for_kernel, sources))


def launch_arguments(sources: list[Any]) -> tuple[list[mx.array], list[int]]:
    """What `operands.arguments` makes of `kernel_operands`, without the detour."""
    inputs, words = [], []
    for one in sources:
        if type(one) is Window:
            words.append(one.offset)
            one = one.base
        elif type(one) in STORED:
            words.append(0)
        else:
            words += one.number.words
            continue
        inputs.append(one.bits if type(one) is Packed else one)
    return inputs, words


def _for_kernel(source: Any) -> KernelOperand:
    if type(source) in STORED:
        return Strided.whole(source)
    return source.view if type(source) is Window else source.number
