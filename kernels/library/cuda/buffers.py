"""Finds where MLX keeps arrays in a GPU's memory. MLX tells no address, so a kernel does."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import mlx.core as mx

from ...runtime.arrays import Shape
from ...runtime.kernel import Kernel
from ...runtime.target import Target

#: The shape and the dtype of an array that is to be allocated, and left unwritten.
Blank: TypeAlias = tuple[Shape, mx.Dtype]

#: The libraries load complex128, and cuFFT loads pairs of float64, in one access.
_ALIGNMENT = 16


class Buffer(NamedTuple):
    """A row-contiguous array, and the address of its first element.

    The address holds while `array` lives, unless the host reads it through MLX, which then moves
    it to managed memory. A reference to `array` also keeps MLX from donating it to another op.
    """

    array: mx.array
    address: int


def locate(
    target: Target, arrays: Sequence[mx.array], blanks: Sequence[Blank] = ()
) -> list[Buffer]:
    """The buffers of `arrays`, then those of `blanks`, from one launch. None may be empty.

    This waits for the target's stream, and leaves its GPU's context current on this thread.
    """
    results = _launch(target, list(arrays), tuple(blanks))
    target.evaluate(results[-1])
    count = len(results) // 2
    return [Buffer(results[i], int(results[count + i])) for i in range(count)]


def locate_aligned(
    target: Target, arrays: Sequence[mx.array], blanks: Sequence[Blank]
) -> list[Buffer]:
    """As `locate`, for integers, with a copy of any slice that starts off a multiple of 16."""
    buffers = locate(target, arrays, blanks)
    for i, (x, address) in enumerate(buffers[: len(arrays)]):
        if address % _ALIGNMENT:
            # MLX's own copy would share the buffer.
            (buffers[i],) = locate(target, [mx.bitwise_or(x, x, stream=target.stream)])
    return buffers


def contiguous(target: Target, x: mx.array) -> mx.array:
    """`x` in row order, with at least one axis: MLX leaves its copy of a 0-d slice unwritten."""
    stream = target.stream
    return mx.contiguous(x if x.ndim else mx.reshape(x, (1,), stream=stream), stream=stream)


def _launch(target: Target, arrays: list[mx.array], blanks: tuple[Blank, ...]) -> list[mx.array]:
    # The launch would make a contiguous copy of its own, and free it before the address is used.
    dense = [contiguous(target, x) for x in arrays]
    # The host reads 8 bytes where they are. MLX would first move a longer array of addresses.
    outputs = [*blanks, *[((), mx.uint64)] * (len(arrays) + len(blanks))]
    return dense + _locator(len(arrays), len(blanks)).launch(
        target,
        dense,
        output_shapes=[shape for shape, _ in outputs],
        output_dtypes=[dtype for _, dtype in outputs],
        grid=(1, 1, 1),
        threadgroup=(1, 1, 1),
    )


@cache
def _locator(inputs: int, blanks: int) -> Kernel:
    """One thread writes the address of each other argument."""
    names = [f"x{i}" for i in range(inputs + blanks)]
    source = "".join(f"at_{name}[0] = reinterpret_cast<uint64_t>({name});" for name in names)
    outputs = [*names[inputs:], *(f"at_{name}" for name in names)]
    return Kernel("locate", names[:inputs], outputs, {"cuda": source}, standalone=True)
