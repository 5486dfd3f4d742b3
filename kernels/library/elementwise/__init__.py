"""Per-element kernels for Metal and CUDA, made from one expression."""

import math
from collections.abc import Sequence
from functools import lru_cache
from string import Template
from typing import Any

import mlx.core as mx

from ...runtime.arrays import (
    COMPLEX128,
    AnyArray,
    ElementType,
    Shape,
    Strided,
    as_type,
    bits_of,
    is_packed,
    zeros,
)
from ...runtime.kernel import Kernel
from ...runtime.launch import Launch
from ...runtime.recent import Recent
from ...runtime.sources import read_source
from ...runtime.target import Target
from ..common import GROUP_SIZE, MAX_SIZE, divide_up
from .batching import batchable
from .formula import Formula
from .math_dialects import SPELLINGS
from .operands import (
    Access,
    KernelOperand,
    Launcher,
    arguments,
    bases,
    bind,
    forms,
    launcher,
    snippets,
)
from .splitting import halves

_GENERAL_RANK = 4

_launchers: Recent[Launcher] = Recent()


class ElementwiseKernel:
    """A kernel that computes one C++ expression for each element of its broadcast inputs.

    >>> scaled_exp = ElementwiseKernel("scaled_exp", ["a", "b"], "a * exp(b)")

    In the expression, halves are `float`, and complex64 is `Complex`, which has arithmetic,
    `.real` and `.imag`. Both dialects offer C's usual math functions under their plain names,
    and `floor_divide`, `remainder` (Python's), `sign` and the common ones of `scipy.special`.
    float64 is `Double`, and complex128 is `Complex128`. They have all the same functions.
    `header` may define more. It lands inside a namespace, so it can include no other file.
    """

    def __init__(
        self, name: str, input_names: Sequence[str], expression: str, header: str = ""
    ) -> None:
        names = tuple(input_names)
        if not names or len(set(names)) < len(names) or not all(map(str.isidentifier, names)):
            raise ValueError(f"{name}: input names must be distinct identifiers, got {names}")
        self.name = name
        self.input_names = names
        self.formula = Formula(name, names, expression, header)

    def launch(
        self, target: Target, inputs: Sequence[AnyArray], output_dtype: ElementType | None = None
    ) -> Any:
        """Compute the expression, as `output_dtype` or else in the inputs' promoted dtype.

        It follows `vmap`, and is a constant to differentiation.
        """
        if len(inputs) != len(self.input_names):
            raise ValueError(
                f"{self.name}: expected {len(self.input_names)} inputs, got {len(inputs)}"
            )
        dtype = _promoted(inputs) if output_dtype is None else output_dtype
        shape = mx.broadcast_shapes(*[x.shape for x in inputs])
        return compute(target, self.formula, shape, list(map(Strided.whole, inputs)), dtype)


def _promoted(inputs: Sequence[AnyArray]) -> ElementType:
    if not any(is_packed(x.dtype) for x in inputs):
        return mx.result_type(*map(bits_of, inputs))
    is_complex = any(x.dtype is COMPLEX128 or x.dtype == mx.complex64 for x in inputs)
    return COMPLEX128 if is_complex else mx.float64


def compute(
    target: Target,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
    dtype: ElementType,
    *,
    general: bool = False,
) -> Any:
    """The formula at each element, as an `mx.array` or as `Packed`.

    It follows `vmap`, and is a constant to differentiation. A `general` kernel is quicker to build
    and serves more shapes, and does more arithmetic for each element.
    """
    if not target.traced:
        return _compute(target, formula, shape, operands, dtype, general)
    return batchable(
        target,
        lambda shape, operands: _compute(target, formula, shape, operands, dtype, general),
        shape,
        operands,
        dtype,
    )


def _compute(
    target: Target,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
    dtype: ElementType,
    general: bool,
) -> AnyArray:
    size = math.prod(shape)
    if size == 0:
        return zeros(shape, dtype, target.stream)
    if size <= MAX_SIZE:
        key = target, formula, shape, dtype, general, forms(operands)
        launch = _launchers.get(key) or _launchers.keep(
            key, prepare(target, formula, shape, operands, [dtype], general=general)
        )
        result: AnyArray = launch(*arguments(operands))[0]
        return result
    axis, parts = halves(shape, operands, MAX_SIZE, target.stream)
    bits = [bits_of(_compute(target, formula, *part, dtype, general)) for part in parts]
    return as_type(mx.concatenate(bits, axis, stream=target.stream), dtype)


def prepare(
    target: Target,
    formula: Formula,
    shape: Shape,
    operands: Sequence[KernelOperand],
    dtypes: Sequence[ElementType],
    *,
    general: bool = False,
    unrolled: bool = True,
) -> Launcher:
    """For a `shape` that is not empty and fits one launch. It has no rules for transforms."""
    size = math.prod(shape)
    bound = bind(shape, operands, _GENERAL_RANK if general else 1)
    inputs = bases(operands)
    is_unrolled = unrolled and not (general or formula.is_long)
    work = work_per_thread([x.dtype for x in inputs]) if is_unrolled else 1
    threads = min(size, divide_up(size, GROUP_SIZE * work) * GROUP_SIZE)
    template = {"Out": dtypes[0], "GROUP": GROUP_SIZE, "WORK": work, **bound.template}
    example = Launch(
        tuple(inputs),
        (shape,) * len(dtypes),
        tuple(dtypes),
        grid=(threads, 1, 1),
        threadgroup=(min(threads, GROUP_SIZE), 1, 1),
        template=tuple((template | formula.template).items()),
    )
    return launcher(target, _kernel(formula, bound.access), example, bound.layout)


def work_per_thread(dtypes: Sequence[ElementType]) -> int:
    """One element of each input leaves too few loads in flight to fill the memory bus."""
    if COMPLEX128 in dtypes:
        return 2  # As many bytes as four of float64.
    if mx.complex64 in dtypes:
        return 1  # Complex functions are long: unrolling only slows their build.
    width = sum([dtype.size for dtype in dtypes])
    return 16 if width < 4 else 8 if width < 8 else 4


@lru_cache(maxsize=1024)
def _kernel(formula: Formula, access: Access) -> Kernel:
    loop, names = Template(read_source("element_loop.h")), snippets(access)
    if formula.results == 1:
        outputs, stores = ["out"], f"out[i] = elementwise::evaluate<Out>({names['arguments']});"
    else:
        outputs = [f"out{i}" for i in range(formula.results)]
        call = f"elementwise::evaluate<elementwise::Results>({names['arguments']})"
        stores = f"const auto results = {call};"
        stores += "".join([f" {name}[i] = results.r{i};" for i, name in enumerate(outputs)])
    return Kernel(
        formula.name,
        access.input_names,
        outputs,
        source={
            dialect: loop.substitute(names, stores=stores, thread_index=spelling.thread_index)
            for dialect, spelling in SPELLINGS.items()
        },
        header={dialect: formula.definitions(dialect) for dialect in SPELLINGS},
        standalone=True,
    )
