"""What the cooperative kernels share: their prelude, their view of an array, their launches.

cooperative.h is the device's half of this file.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

import mlx.core as mx
import numpy as np

from ...runtime.arrays import A, AnyArray, ElementType, as_type, bits_of, stored_shape, stored_type
from ...runtime.kernel import Kernel
from ...runtime.mlx_internals import MIN_INPUT_SIZE as MIN_INPUT_SIZE
from ...runtime.sources import read_source
from ...runtime.target import Dialect, Target

GROUP_SIZE = 256
SIMD_SIZE = 32
PACK_BYTES = 16
#: Positions are 32-bit, and a launch rounds its grid up past the last one.
MAX_SIZE = 2**31 - 2**16
#: Threadgroups that fill a large GPU about twice over.
FULL_GRID = 2048
#: The first multiple of an order's code that a kernel may use for a parameter of its own.
ORDER_CODES = 16

PRELUDES: dict[Dialect, str] = {"metal": "prelude.metal", "cuda": "prelude.cu"}
# MLX declares Metal's thread attributes only if the body itself names them.
_PLACES: dict[Dialect, str] = {
    "metal": "thread_position_in_threadgroup, threads_per_threadgroup, "
    "threadgroup_position_in_grid, threadgroups_per_grid",
    "cuda": "threadIdx, blockDim, blockIdx, gridDim",
}
_UNSIGNED = {1: mx.uint8, 2: mx.uint16, 4: mx.uint32, 8: mx.uint64}
_KINDS: dict[ElementType, int] = {
    **dict.fromkeys((mx.bool_, *_UNSIGNED.values()), 0),
    **dict.fromkeys((mx.int8, mx.int16, mx.int32, mx.int64), 1),
    mx.float16: 2,
    mx.bfloat16: 3,
    mx.float32: 4,
    mx.complex64: 4,
    mx.float64: 5,
}
_DESCENDING = 8


def cooperative_kernel(
    name: str,
    inputs: Sequence[str],
    outputs: Sequence[str],
    *headers: str,
    atomic_outputs: bool = False,
) -> Kernel:
    """The kernel whose body, for both dialects, is <name>.h."""
    body = read_source(f"{name}.h")
    shared = "".join(read_source(header) for header in ("cooperative.h", *headers))
    return Kernel(
        name,
        inputs,
        outputs,
        source={
            dialect: f"const Place here = locate({place}); {body}"
            for dialect, place in _PLACES.items()
        },
        header={dialect: read_source(prelude) + shared for dialect, prelude in PRELUDES.items()},
        atomic_outputs=atomic_outputs,
        standalone=True,
    )


def check_size(op: str, *sizes: int) -> None:
    if max(sizes) > MAX_SIZE:
        raise ValueError(
            f"{op}: the GPU kernel takes at most {MAX_SIZE} elements in an array, not {max(sizes)}"
        )


def unsigned(dtype: ElementType) -> mx.Dtype:
    """The unsigned type of the same width. Kernels that take it need one build for each width."""
    return _UNSIGNED[stored_type(dtype).size]


def widened(dtype: ElementType) -> mx.Dtype:
    """The unsigned type of the register that holds an element, or a part of a complex128."""
    return mx.uint64 if dtype.size >= 8 else mx.uint32


def as_bits(target: Target, x: AnyArray, shape: Sequence[int]) -> mx.array:
    """`x` in another shape, as unsigned integers. complex128 has a further, last axis of two."""
    bits = mx.reshape(bits_of(x), stored_shape(tuple(shape), x.dtype), stream=target.stream)
    return mx.view(bits, unsigned(x.dtype), stream=target.stream)


def recast(target: Target, x: AnyArray, shape: Sequence[int], dtype: ElementType) -> AnyArray:
    """The bits of `x` in another shape, and as another dtype whose words are as wide."""
    bits = mx.reshape(bits_of(x), stored_shape(tuple(shape), dtype), stream=target.stream)
    return as_type(mx.view(bits, stored_type(dtype), stream=target.stream), dtype)


def recast_like(target: Target, bits: AnyArray, shape: Sequence[int], model: A) -> A:
    """The inverse of `as_bits`, for the dtype of `model`."""
    result: Any = recast(target, bits, shape, model.dtype)
    return cast(A, result)


def around(shape: Sequence[int], axis: int) -> tuple[int, int, int]:
    """A shape as (outer, length, inner), with `axis` in the middle."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def order_code(dtype: ElementType, *, descending: bool = False) -> int:
    """What `Order::decode` in order.h takes. complex128 has none, as its key is two words."""
    return _KINDS[dtype] + _DESCENDING * descending


def parameter(target: Target, value: int, dtype: mx.Dtype = mx.uint32) -> mx.array:
    """A 1-d input that starts with `value`, for a number that no input's shape tells a kernel."""
    return _parameter(target, value, dtype)


def placeholder(target: Target, dtype: mx.Dtype) -> mx.array:
    """A 1-d input for a launch that does not read it."""
    return _parameter(target, 0, dtype)


@lru_cache(maxsize=256)
def _parameter(target: Target, value: int, dtype: mx.Dtype) -> mx.array:
    # On CUDA, mx.array(value) would live in managed memory, whose pages fault to and fro.
    values = mx.arange(value, value + MIN_INPUT_SIZE, dtype=dtype, stream=target.stream)
    target.evaluate(values)  # Or each run of a recording would compute it again.
    return values


def divide_up(a: int, b: int) -> int:
    return -(-a // b)


def divider(d: int) -> tuple[int, int, int]:
    """The words with which quotient.h divides by `d`, after `d` itself."""
    shift = (d - 1).bit_length()
    multiplier = 2**32 * (2**shift - d) // d + 1
    return d, multiplier - 2**32 * (multiplier >= 2**31), shift


def dividers(lengths: Sequence[int]) -> tuple[int, ...]:
    """The words that `unflatten` in volume.h takes."""
    return tuple(word for length in lengths for word in divider(length))


def in_three(sizes: Sequence[int], missing: int = 1) -> tuple[int, ...]:
    """Sizes along up to three axes, as volume.h takes them."""
    return (missing,) * (3 - len(sizes)) + tuple(sizes)


@lru_cache(maxsize=256)
def float_word(value: float) -> int:
    """The word with the bits of a float32. A zero may come with either sign."""
    with np.errstate(over="ignore"):
        return int(np.float32(value).view(np.int32))


class Layout(NamedTuple):
    """The shape of a launch, and the number of chunks into which it cuts an axis."""

    grid: tuple[int, int, int]
    threadgroup: tuple[int, int, int]
    chunks: int


def group_layout(groups: int, chunks: int = 1) -> Layout:
    """Whole threadgroups: `groups` along x, and `chunks` along y."""
    return Layout((groups * GROUP_SIZE, chunks, 1), (GROUP_SIZE, 1, 1), chunks)


def row_layout(rows: int, length: int, dtype: ElementType) -> Layout:
    """The launch that `walk_row` expects."""
    pack = PACK_BYTES // dtype.size
    packs = divide_up(length + pack - 1 if length % pack else length, pack)
    if packs <= 2 * GROUP_SIZE:
        team = min(power_of_two_above(packs), SIMD_SIZE)
        teams = GROUP_SIZE // team
        return Layout((divide_up(rows, teams) * team, teams, 1), (team, teams, 1), 1)
    return group_layout(rows, _chunks(rows, packs // (2 * GROUP_SIZE), FULL_GRID))


def column_layout(columns: int, length: int) -> Layout:
    """The launch that `strip_of_column` expects."""
    chunks = _chunks(columns, length // 16, FULL_GRID * GROUP_SIZE // 2)
    width = min(power_of_two_above(columns), GROUP_SIZE)
    height = min(GROUP_SIZE // width, chunks)
    chunks -= chunks % height
    return Layout((divide_up(columns, width) * width, chunks, 1), (width, height, 1), chunks)


def _chunks(lines: int, most: int, workers: int) -> int:
    """Into how many chunks to cut each line, to occupy `workers`. Any cut costs further passes."""
    chunks = min(most, workers // lines)
    return chunks if chunks >= MIN_INPUT_SIZE else 1


def power_of_two_above(n: int) -> int:
    return 1 << (n - 1).bit_length()
