"""Broadcasts whose gradients keep their digits.

The gradient of a broadcast is a sum. MLX takes it in the dtype of the broadcast, and on the CPU in
one running total, so that a million float32 terms can be off by 1%.
"""

import math

import mlx.core as mx

from ...array.shapes import Shape
from ...dispatch.scope import DIFFERENTIATED, current_scope
from ...kernels.runtime.arrays import bits_of
from .complex_parts import from_parts

#: A float32 sum of so few values loses little as it is.
_SHORT = 512


def broadcast_to(x: mx.array, shape: Shape, stream: mx.Stream) -> mx.array:
    """Under `grad`, in a wider dtype. The cast back converts only the distinct elements."""
    if current_scope().tracers & DIFFERENTIATED and (size := math.prod(shape)) > x.size:
        is_long = stream.device.type == mx.cpu and size > _SHORT * x.size
        if is_long and x.dtype == mx.complex64:  # MLX has no wider one.
            parts = mx.real(x, stream=stream), mx.imag(x, stream=stream)
            real, imag = (broadcast_to(part, shape, stream) for part in parts)
            return bits_of(from_parts(real, imag, stream))
        if x.dtype in (mx.float16, mx.bfloat16) or (is_long and x.dtype == mx.float32):
            wide = x.astype(mx.float64 if is_long else mx.float32, stream)
            return mx.broadcast_to(wide, shape, stream=stream).astype(x.dtype, stream)
    return mx.broadcast_to(x, shape, stream=stream)
