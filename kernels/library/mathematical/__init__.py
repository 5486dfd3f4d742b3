"""Per-element functions that MLX lacks on a GPU, or gets wrong there: of 64-bit floats, all.

A small array takes its function's family, in a build that serves every shape and every placing of
scalars. A large one takes a build of its own, which does no more work than it must.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import mlx.core as mx
import numpy as np

from ...runtime.arrays import (
    ElementType,
    Shape,
    Strided,
    as_type,
    host_bits,
    is_packed,
    stored_shape,
    stored_type,
)
from ...runtime.target import Target
from .. import elementwise
from ..elementwise.formula import Formula
from ..elementwise.operands import KernelOperand, Number
from .families import FOR_CHAINS, FUNCTIONS, Function

#: Below this many elements, a launch takes longer than a general kernel's extra arithmetic.
SMALLEST_SPECIALISED = 1 << 20

#: Metal would pad a smaller array, and CUDA may keep one in the host's memory.
_CONSTANT_SIZE = 16
_CAST = Formula("cast", ("x",), "x")
_BITS: dict[ElementType, mx.Dtype] = {
    mx.float16: mx.uint16,
    mx.bfloat16: mx.uint16,
    mx.float32: mx.uint32,
}


def accepts(name: str, dtype: ElementType) -> bool:
    """Whether `compute` has the function `name` for operands of `dtype`."""
    return (name, dtype) in FUNCTIONS


def is_for_chains(name: str, dtype: ElementType) -> bool:
    """Whether that function is there only so that an op has the same bits, fused or not."""
    return (name, dtype) in FOR_CHAINS


def signatures() -> list[tuple[str, ElementType, int]]:
    """The name, operand dtype and number of operands of all that `compute` has."""
    return [(name, dtype, function.arity) for (name, dtype), function in FUNCTIONS.items()]


def compute(target: Target, name: str, shape: Shape, operands: Sequence[KernelOperand]) -> Any:
    """The function `name` of operands that broadcast to `shape`, as an `mx.array` or as `Packed`.

    They have one dtype, but for the booleans that come first in "where". The result follows
    `vmap`, and is a constant to differentiation.
    """
    dtypes = [one.dtype if isinstance(one, Number) else one.base.dtype for one in operands]
    function = FUNCTIONS.get((name, dtypes[-1])) if dtypes else None
    if function is None or dtypes != [
        mx.bool_ if name == "where" else dtypes[-1],
        *[dtypes[-1]] * (function.arity - 1),
    ]:
        raise TypeError(f"{name}: no kernel takes operands of {dtypes}")
    if not function.on_bits:
        return launch(target, function, shape, operands, function.result)
    assert isinstance(function.result, mx.Dtype)
    bits = [_as_bits(one, target.stream) for one in operands]
    result = launch(target, function, shape, bits, _BITS.get(function.result, function.result))
    return mx.view(result, function.result, stream=target.stream)


def cast(target: Target, shape: Shape, operand: KernelOperand, dtype: ElementType) -> Any:
    """`operand`, broadcast to `shape`, as `dtype`. A complex one goes only to complex or bool."""
    if math.prod(shape) >= SMALLEST_SPECIALISED:
        return elementwise.compute(target, _CAST, shape, [operand], dtype)
    array = _in_memory(target, operand)
    return elementwise.compute(target, _CAST, shape, [array], dtype, general=True)


def launch(
    target: Target,
    function: Function,
    shape: Shape,
    operands: Sequence[KernelOperand],
    dtype: ElementType,
) -> Any:
    if math.prod(shape) >= SMALLEST_SPECIALISED:
        return elementwise.compute(target, function.formula, shape, operands, dtype)
    family, arrays = function.family, [_in_memory(target, one) for one in operands]
    unused = arrays[:1] * (len(family.input_names) - 1 - len(arrays))
    given = [*arrays, *unused, function.which]
    return elementwise.compute(target, family, shape, given, dtype, general=True)


def _in_memory(target: Target, operand: KernelOperand) -> KernelOperand:
    """A number as an array, so that its place among the operands decides no build."""
    if isinstance(operand, Strided):
        return operand
    return _constant(operand, target.stream if target.dialect == "cuda" else None)


@lru_cache(maxsize=1024)
def _constant(number: Number, cuda_stream: mx.Stream | None) -> Strided:
    dtype = number.dtype
    values: Any = np.full(1 if cuda_stream else _CONSTANT_SIZE, number.value)
    bits = mx.array(host_bits(values) if is_packed(dtype) else values, stored_type(dtype))
    if cuda_stream is not None:  # Or each block of threads would fetch it from the host's memory.
        bits = mx.full(stored_shape((_CONSTANT_SIZE,), dtype), bits, stream=cuda_stream)
    return Strided(as_type(bits, dtype), (), ())


def _as_bits(operand: KernelOperand, stream: mx.Stream) -> KernelOperand:
    if isinstance(operand, Strided):
        assert isinstance(operand.base, mx.array)
        constant = mx.stop_gradient(operand.base, stream=stream)  # MLX has no jvp of a view.
        bits = mx.view(constant, _BITS[constant.dtype], stream=stream)
        return operand._replace(base=bits)
    if operand.dtype == mx.float16:
        return Number.of(operand.value.astype(np.float16).view(np.uint16), mx.uint16)
    if operand.dtype == mx.bfloat16:
        return Number(mx.uint16, (operand.words[0] >> 16 & 0xFFFF,))
    return Number(mx.uint32, operand.words)
