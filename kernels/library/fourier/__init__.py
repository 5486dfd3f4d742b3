"""Fourier transforms of columns, in one pass over memory. MLX would transpose them first."""

import math
from functools import lru_cache

import mlx.core as mx
import numpy as np

from ...runtime.arrays import COMPLEX128, A, AnyArray, Packed, host_bits
from ...runtime.target import Target
from ..common import (
    MIN_INPUT_SIZE,
    SIMD_SIZE,
    around,
    check_size,
    cooperative_kernel,
    divide_up,
    group_layout,
)

_COLUMNS = cooperative_kernel("fft_columns", ["x", "roots"], ["out"], "butterflies.h")

#: All of Metal's threadgroup memory. It holds two to four columns of the greatest length.
_TILE_BYTES = 32 << 10
MAX_LENGTH = 1024
_STAGES, _MAX_RADIX = 4, 10


@lru_cache(maxsize=MAX_LENGTH)
def radices(length: int) -> tuple[int, ...] | None:
    """The factors of a length that the kernel takes, with ones for the stages that it leaves."""
    factors, rest = [], length
    for _ in range(_STAGES):
        factors.append(max(radix for radix in range(1, _MAX_RADIX + 1) if rest % radix == 0))
        rest //= factors[-1]
    return tuple(factors) if rest == 1 and 1 < length <= MAX_LENGTH else None


def transform_columns(target: Target, x: A, axis: int, *, inverse: bool, factor: float) -> A:
    """`factor` times the transform of complex `x` along an axis that has `radices`.

    There are no rules for MLX's transforms.
    """
    outer, length, inner = around(x.shape, axis)
    check_size("fft", x.size)
    fitting = min(_TILE_BYTES // (length * x.itemsize), SIMD_SIZE)
    columns, is_double = 1 << fitting.bit_length() - 1, x.dtype is COMPLEX128
    tiles = divide_up(inner, columns)
    layout = group_layout(outer * tiles)
    stages = {f"RADIX{i}": radix for i, radix in enumerate(radices(length) or ())}
    real = mx.float64 if is_double else mx.float32
    result: A = _COLUMNS.launch(
        target,
        [x, _roots(length, inverse, factor, is_double)],
        output_shapes=[x.shape],
        output_dtypes=[x.dtype],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"T": x.dtype, "Real": real, "LENGTH": length, "COLUMNS": columns, **stages},
        words=(inner, tiles),
    )[0]
    return result


@lru_cache(maxsize=64)
def _roots(length: int, inverse: bool, factor: float, is_double: bool) -> AnyArray:
    """The roots of unity, and then the factor."""
    # Whole quarter turns are taken out, since they are exact, and small angles round less.
    quarters, rest = np.divmod(4 * np.arange(length) + length // 2, length)
    angles = (rest - length // 2) * (math.pi / 2 / length)
    roots = np.exp(1j * angles) * np.array([1, 1j, -1, -1j])[quarters % 4]
    table = np.concatenate([roots if inverse else roots.conj(), [factor] * MIN_INPUT_SIZE])
    if is_double:
        return Packed(mx.array(host_bits(table)), COMPLEX128)
    return mx.array(table.astype(np.complex64))
