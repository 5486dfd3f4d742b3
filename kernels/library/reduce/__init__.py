"""Reductions of a formula's elements, which are computed on the way and never stored."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import Template
from typing import Any, Literal, NamedTuple, TypeAlias

import mlx.core as mx

from ...runtime.arrays import (
    COMPLEX128,
    AnyArray,
    ElementType,
    Shape,
    Strided,
    bits_of,
    is_packed,
    moved,
    stored_shape,
    zeros,
)
from ...runtime.kernel import Kernel
from ...runtime.launch import Launch
from ...runtime.recent import Recent
from ...runtime.sources import read_source
from ...runtime.target import Target
from ..chain import IDENTITY
from ..common import (
    FULL_GRID,
    GROUP_SIZE,
    PRELUDES,
    SIMD_SIZE,
    divide_up,
    power_of_two_above,
)
from ..elementwise import work_per_thread
from ..elementwise.batching import batchable
from ..elementwise.formula import Formula
from ..elementwise.math_dialects import SPELLINGS
from ..elementwise.operands import (
    Access,
    KernelOperand,
    Launcher,
    arguments,
    bases,
    bind,
    dtype_of,
    forms,
    launcher,
    snippets,
)

#: "Spread" is the sum of squared deviations from the mean, as float32 or float64.
Reducer: TypeAlias = Literal["Sum", "Prod", "Max", "Min", "Spread"]

_HALVES = (mx.float16, mx.bfloat16)
#: A mean and a sum of squares travel between launches as one complex number.
_MOMENTS: dict[ElementType, ElementType] = {mx.float32: mx.complex64, mx.float64: COMPLEX128}
#: Up to this size, a reduction that has no other route takes a kernel that serves any layout of up
#: to `_GENERAL_RANK` axes, since each build takes far longer than it runs.
_SMALL, _GENERAL_RANK = 4096, 4
#: With 64-bit floats, a thread takes at least this many elements, since merging threads is slow,
#: and at most this many batches, since the error of a sum grows with them.
_SHORTEST_RUN, _MOST_BATCHES = 16, 32
#: A second launch costs more than so many elements for each thread, of so many in all.
_LONE_RUN, _ONE_LAUNCH = 128, 1 << 17


class _Plan(NamedTuple):
    length: int
    inner: int
    members: int
    chunks: int
    span: int


class Reduction(NamedTuple):
    """The arguments of `reduce` that say what to compute."""

    reducer: Reducer
    axes: Shape
    dtype: ElementType
    keepdims: bool
    element: ElementType | None
    by_rows: bool


_launchers: Recent[Launcher] = Recent()


def reduce(
    target: Target,
    reducer: Reducer,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
    axes: Sequence[int],
    dtype: ElementType,
    keepdims: bool = True,
    *,
    element: ElementType | None = None,
    by_rows: bool = False,
) -> Any:
    """Reduce over `axes` of a `shape` that is not empty, in a real `dtype` or in complex128.

    The result, an `mx.array` or `Packed`, follows `vmap`, and is a constant to differentiation.
    The operands decide the order of the terms, and so the rounding. With `element`, the dtype of
    the formula's values, and `by_rows`, it is the order for a stored array of those values.
    """
    reduction = Reduction(reducer, tuple(axes), dtype, keepdims, element, by_rows)
    return run(target, reduction, formula, shape, operands)


def run(
    target: Target,
    reduction: Reduction,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
) -> AnyArray:
    if not target.traced:
        return _reduce(target, reduction, formula, shape, operands)
    rank = len(shape)

    def over_batch(shape: Shape, operands: Sequence[KernelOperand]) -> AnyArray:
        shifted = tuple(axis + len(shape) - rank for axis in reduction.axes)
        return _reduce(target, reduction._replace(axes=shifted), formula, shape, operands)

    return batchable(target, over_batch, shape, operands, reduction.dtype)


def _reduce(
    target: Target,
    reduction: Reduction,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
) -> AnyArray:
    result: AnyArray = prepare(target, reduction, formula, shape, operands)(*arguments(operands))[0]
    return result


def prepare(
    target: Target,
    reduction: Reduction,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
) -> Launcher:
    """It has no rules for transforms."""
    key = target, reduction, formula, shape, forms(operands)
    return _launchers.get(key) or _launchers.keep(
        key, _prepare(target, reduction, formula, shape, operands)
    )


def _prepare(
    target: Target,
    reduction: Reduction,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
) -> Launcher:
    _, axes, dtype, keepdims, _, by_rows = reduction
    whole_views = [
        one.strides for one in operands if isinstance(one, Strided) and one.shape == shape
    ]
    order, inner = _order(shape, axes, whole_views[0] if whole_views and not by_rows else None)
    kept = [axis for axis in order if axis not in axes]
    lengths = tuple([shape[axis] for axis in kept])
    result_shape = tuple(
        [1 if axis in axes else n for axis, n in enumerate(shape) if keepdims or axis not in axes]
    )
    stream = target.stream
    if 0 in lengths:  # An empty batch.
        return lambda inputs, words: [zeros(result_shape, dtype, stream)]
    is_in_order = kept == sorted(kept)
    first, *others = _passes(
        target,
        reduction,
        formula,
        tuple([shape[axis] for axis in order]),
        [_permuted(one, order) for one in operands],
        inner,
        result_shape if is_in_order else lengths,
    )
    inverse = sorted(range(len(kept)), key=kept.__getitem__) + [len(kept)] * (dtype is COMPLEX128)

    def launch(inputs: list[mx.array], words: list[int]) -> list[AnyArray]:
        results = first(inputs, words)
        for later in others:
            results = later([bits_of(results[0])], [0])
        if is_in_order:
            return results
        result = moved(mx.transpose, results[0], inverse, stream=stream)
        return [moved(mx.reshape, result, stored_shape(result_shape, dtype), stream=stream)]

    return launch


def _passes(
    target: Target,
    reduction: Reduction,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
    inner: int,
    result_shape: Shape,
) -> Iterator[Launcher]:
    """Each launch leaves a value for each chunk, until a line is one chunk."""
    reducer, _, dtype, _, element, _ = reduction
    sources = [element] if element else list(map(dtype_of, operands))
    is_wide = any(map(is_packed, [dtype, *sources])) or (formula.needs_float64 and not element)
    is_general = math.prod(shape) <= _SMALL and (is_wide or element is not None)
    lines = math.prod(result_shape)
    whole = length = math.prod(shape) // lines
    unit, values = 1, mx.float32 if dtype in _HALVES else dtype
    partial = _MOMENTS[values] if reducer == "Spread" else values
    headers = _headers(target, reducer, dtype)
    while True:
        bound = bind(shape, operands, _GENERAL_RANK if is_general else 1)
        inputs, words = bases(operands), len(bound.layout) + len(arguments(operands)[1])
        work = work_per_thread([element] if element else [x.dtype for x in inputs])
        work = 1 if is_general else work
        plan = _plan(lines, length, inner, work, is_wide)
        is_last = plan.chunks == 1
        out = dtype if is_last else partial
        shape = (lines // inner, plan.chunks, inner)
        groups = divide_up(lines, GROUP_SIZE // plan.members) * plan.chunks
        constants = {"GROUP": GROUP_SIZE, "WORK": work, "PLAN": words}
        template = {"A": values, "Out": out, **constants, **bound.template, **formula.template}
        example = Launch(
            tuple(inputs),
            (result_shape if is_last else shape,),
            (out,),
            grid=(groups * GROUP_SIZE, 1, 1),
            threadgroup=(GROUP_SIZE, 1, 1),
            template=tuple(template.items()),
        )
        kernel = _kernel(reducer, formula, bound.access, headers)
        yield launcher(target, kernel, example, bound.layout, (*plan, unit, whole))
        if is_last:
            return
        chunks = Strided.whole(zeros(shape, partial, target.stream))  # It is never computed.
        formula, operands, values, element = IDENTITY, [chunks], partial, None
        length, unit = plan.chunks, min(unit * plan.span, whole)


@lru_cache(maxsize=1024)
def _order(shape: Shape, axes: Shape, strides: Shape | None) -> tuple[Shape, int]:
    """The axes as they lie in memory, with the reduced ones together, and the size behind those."""
    order = list(range(len(shape)))
    if strides and all(strides):
        order.sort(key=lambda axis: -abs(strides[axis]))
    last = max((order.index(axis) for axis in axes), default=len(order) - 1)
    behind = order[last + 1 :]
    ahead = sorted(order[: last + 1], key=axes.__contains__)
    return (*ahead, *behind), math.prod(shape[axis] for axis in behind)


def _permuted(operand: KernelOperand, order: Shape) -> KernelOperand:
    if not isinstance(operand, Strided):
        return operand
    added = (1,) * (len(order) - len(operand.shape))
    shape, strides = ((*added, *own) for own in (operand.shape, operand.strides))
    return operand._replace(
        shape=tuple(shape[axis] for axis in order), strides=tuple(strides[axis] for axis in order)
    )


@lru_cache(maxsize=1024)
def _plan(lines: int, length: int, inner: int, work: int, is_wide: bool) -> _Plan:
    """Share each line among enough threads to fill a GPU, with neighbours reading neighbours."""
    wanted = power_of_two_above(divide_up(FULL_GRID * GROUP_SIZE, lines))
    if inner == 1:
        members = min(max(wanted, SIMD_SIZE), GROUP_SIZE)
    else:
        members = min(wanted, GROUP_SIZE // min(power_of_two_above(inner), SIMD_SIZE))
    run = max(4 * work, _SHORTEST_RUN) if is_wide else 4 * work
    members = min(members, power_of_two_above(divide_up(length, run if is_wide else work)))
    step = members * work
    chunks = max(min(FULL_GRID * GROUP_SIZE // (lines * members), length // (members * run)), 1)
    if length <= _LONE_RUN * members and lines * length <= _ONE_LAUNCH:
        chunks = 1
    if is_wide:
        chunks = max(chunks, divide_up(length, _MOST_BATCHES * step))
    span = divide_up(length, chunks * step) * step if chunks > 1 else length
    return _Plan(length, inner, members, divide_up(length, span), span)


def _headers(target: Target, reducer: Reducer, dtype: ElementType) -> tuple[str, ...]:
    if is_packed(dtype) and reducer == "Spread":
        return "reducers.h", "float64_spread.h"
    if is_packed(dtype) and reducer == "Sum" and target.emulates_float64:
        return "reducers.h", "software_sum.h"
    return ("reducers.h",)


@lru_cache(maxsize=1024)
def _kernel(reducer: Reducer, formula: Formula, access: Access, headers: tuple[str, ...]) -> Kernel:
    reducers = "".join(map(read_source, headers))
    body = Template(read_source("reduce.h"))
    names = snippets(access) | {"reducer": reducer}
    return Kernel(
        "reduce",
        access.input_names,
        ["out"],
        source={
            dialect: body.substitute(names, thread_index=spelling.thread_index)
            for dialect, spelling in SPELLINGS.items()
        },
        header={
            dialect: read_source(prelude) + formula.definitions(dialect) + reducers
            for dialect, prelude in PRELUDES.items()
        },
        standalone=True,
    )
