"""Joins real and imaginary parts. In arithmetic, an infinite part would make the other one NaN."""

from typing import Any

import mlx.core as mx

from ...kernels.runtime.arrays import COMPLEX128, AnyArray, Packed, bits_of
from ...kernels.runtime.rules import batch_first
from ...kernels.runtime.target import as_default


def from_parts(real: AnyArray, imag: AnyArray, stream: mx.Stream) -> AnyArray:
    """Complex numbers from two parts of one shape, bit for bit."""

    def interleave(*parts: mx.array) -> mx.array:
        pairs = mx.view(mx.stack(list(parts), -1, stream=stream), joined, stream=stream)
        return pairs if joined == mx.uint64 else mx.squeeze(pairs, -1, stream=stream)

    def batch(parts: Any, axes: Any) -> tuple[AnyArray, int]:
        """MLX's default would drop the gradient rule."""
        reals, imags = batch_first(stream, parts, axes)
        return from_parts(reals, imags, stream), 0

    joined = mx.complex64 if real.dtype == mx.float32 else mx.uint64
    if joined == mx.uint64:
        return Packed(interleave(bits_of(real), bits_of(imag)), COMPLEX128)
    join = mx.custom_function(interleave)
    join.vjp(lambda _, grad, __: (mx.real(grad, stream=stream), mx.imag(grad, stream=stream)))
    join.vmap(batch)
    with as_default(stream):
        return join(real, imag)  # type: ignore[return-value]
