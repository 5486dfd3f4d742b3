"""Elementwise functions where MLX, or NumPy, misses cases of the standard.

The composites serve the CPU under a transform, where neither a kernel nor NumPy can run.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DType
from ...array.handle import HostArray
from ...array.shapes import broadcast
from ...dispatch.routing import Op

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_SIGNED_OF_SIZE = {2: mx.int16, 4: mx.int32, 8: mx.int64}


def signbit_mlx(x: mx.array, *, stream: mx.Stream) -> mx.array:
    bits = mx.view(mx.stop_gradient(x, stream=stream), _SIGNED_OF_SIZE[x.itemsize], stream=stream)
    return mx.less(bits, 0, stream=stream)


def sign_mlx(x: mx.array, *, stream: mx.Stream) -> mx.array:
    """MLX gives 0 for NaN."""
    return mx.where(mx.isnan(x, stream=stream), x, mx.sign(x, stream=stream), stream=stream)


def nextafter_mlx(x: mx.array, toward: mx.array, *, stream: mx.Stream) -> mx.array:
    """Neighbouring floats have neighbouring bit patterns."""
    s = stream
    integer = _SIGNED_OF_SIZE[x.itemsize]
    fixed = mx.stop_gradient(x, stream=s)
    toward = mx.stop_gradient(toward, stream=s)
    # Zero steps to the smallest float with the sign of its goal.
    signed_zero = mx.multiply(mx.sign(toward, stream=s), 0, stream=s)
    start = mx.where(mx.equal(fixed, 0, stream=s), signed_zero, fixed, stream=s)
    outward = mx.not_equal(
        mx.greater(toward, start, stream=s), signbit_mlx(start, stream=s), stream=s
    )
    step = mx.where(outward, 1, -1, stream=s).astype(integer, stream=s)
    result = mx.view(mx.add(mx.view(start, integer, stream=s), step, stream=s), x.dtype, stream=s)
    result = mx.where(mx.equal(fixed, toward, stream=s), toward, result, stream=s)
    unordered = mx.logical_or(mx.isnan(fixed, stream=s), mx.isnan(toward, stream=s), stream=s)
    result = mx.where(unordered, mx.add(fixed, toward, stream=s), result, stream=s)
    # The result follows x, so subtract a +0 that carries its gradient.
    zero = mx.where(mx.isfinite(fixed, stream=s), mx.subtract(fixed, x, stream=s), 0, stream=s)
    return mx.subtract(mx.stop_gradient(result, stream=s), zero, stream=s)


def unchanged(xp: MLXBackend, x: Array) -> Array:
    return x._copy()


def either_part(test: str) -> Callable[[MLXBackend, Array], Array]:
    return lambda xp, z: getattr(xp, test)(z.real) | getattr(xp, test)(z.imag)


def copysign(xp: MLXBackend, x1: Array, x2: Array) -> Array:
    return xp.where(xp.signbit(x1) == xp.signbit(x2), x1, -x1)


def hypot(xp: MLXBackend, x1: Array, x2: Array) -> Array:
    work = dtypes.accumulator(x1.dtype)
    a, b = (xp.abs(xp.astype(x, work)) for x in (x1, x2))
    larger, smaller = xp.maximum(a, b), xp.minimum(a, b)
    ratio = smaller / xp.where(larger == 0, 1, larger)
    result = xp.where(xp.isinf(a) | xp.isinf(b), math.inf, larger * xp.sqrt(1 + ratio * ratio))
    return xp.astype(result, x1.dtype)


def _safe_divisor(x2: mx.array, s: mx.Stream) -> mx.array:
    """Dividing by 0, or the least integer by -1, stops the process. Both become 1."""
    unsafe = mx.equal(x2, 0, stream=s)
    if mx.issubdtype(x2.dtype, mx.signedinteger):
        unsafe = mx.logical_or(unsafe, mx.equal(x2, -1, stream=s), stream=s)
    return mx.where(unsafe, 1, x2, stream=s)


def remainder_mlx(x1: mx.array, x2: mx.array, *, stream: mx.Stream) -> mx.array:
    s = stream
    if mx.issubdtype(x1.dtype, mx.integer):
        return mx.remainder(x1, _safe_divisor(x2, s), stream=s)
    result = mx.remainder(x1, x2, stream=s)
    # A zero takes the sign of the divisor.
    misses_sign = mx.not_equal(signbit_mlx(result, stream=s), signbit_mlx(x2, stream=s), stream=s)
    return mx.where(misses_sign, mx.negative(result, stream=s), result, stream=s)


def floor_divide_mlx(x1: mx.array, x2: mx.array, *, stream: mx.Stream) -> mx.array:
    s = stream
    if mx.issubdtype(x1.dtype, mx.integer):
        divisor = _safe_divisor(x2, s)
        quotient = mx.floor_divide(x1, divisor, stream=s)
        return mx.where(
            mx.equal(divisor, x2, stream=s), quotient, mx.multiply(x1, x2, stream=s), stream=s
        )
    # floor(a / b) is one too large where the division rounds up to a whole number.
    a, b = (mx.stop_gradient(x, stream=s).astype(mx.float64, stream=s) for x in (x1, x2))
    plain = mx.floor(mx.divide(a, b, stream=s), stream=s)
    exact = mx.round(
        mx.divide(mx.subtract(a, mx.remainder(a, b, stream=s), stream=s), b, stream=s), stream=s
    )
    usable = mx.logical_and(
        mx.isfinite(exact, stream=s), mx.not_equal(exact, 0, stream=s), stream=s
    )
    return mx.where(usable, exact, plain, stream=s).astype(x1.dtype, stream=s)


def shift_mlx(shift: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """A count at or past the width is undefined in C++. In NumPy it shifts every bit out."""

    def run(x: mx.array, count: mx.array, *, stream: mx.Stream) -> mx.array:
        s, most = stream, 8 * x.itemsize - 1
        within = mx.logical_and(
            mx.greater_equal(count, 0, stream=s), mx.less_equal(count, most, stream=s), stream=s
        )
        result = shift(x, mx.where(within, count, most, stream=s), stream=s)
        # The last step is no constant, which vmap would fail to broadcast.
        return shift(result, mx.logical_not(within, stream=s).astype(x.dtype, stream=s), stream=s)

    return run


def floor_divide_numpy(x1: HostArray, x2: HostArray) -> Any:
    """With an infinite operand, NumPy follows Python and the standard follows `floor(x1 / x2)`."""
    result = np.floor_divide(x1, x2)
    if x1.dtype.kind == "f" and (infinite := np.isinf(x1) | np.isinf(x2)).any():
        return np.where(infinite, x1 / x2, result)
    return result


def nextafter_numpy(x: HostArray, toward: HostArray) -> Any:
    """Of two zeros in float16, NumPy gives the first and the standard the second."""
    result = np.nextafter(x, toward)
    return np.where(x == toward, toward, result) if x.dtype == np.float16 else result


def expm1_numpy(x: HostArray) -> Any:
    """NumPy's complex `expm1` mishandles zeros, infinities, NaN, and the edge of overflow."""
    result = np.expm1(x)
    if x.dtype == np.float16:  # With AVX-512's halves, NumPy 2.3 loses the sign of a zero.
        return np.copysign(result, x)
    if x.dtype.kind != "c":
        return result
    result = np.where(np.isfinite(x) & np.isfinite(result), result, np.exp(x) - 1)
    result.real[x == 0] = 0
    return result


def tanh_numpy(x: HostArray) -> Any:
    """At an infinite real part, the standard gives the zero the sign of the imaginary part."""
    result = np.tanh(x)
    if x.dtype.kind != "c":
        return result
    is_mirrored = np.isinf(x.real) & (np.signbit(result.imag) != np.signbit(x.imag))
    return np.where(is_mirrored, result.conj(), result)


def exact_comparison(xp: MLXBackend, compare: Op, a: Any, b: Any) -> Array | None:
    """Compares integers that no one dtype holds, such as int64 with uint64, or uint8 with -1."""
    if type(a) is Array and type(b) is Array:
        if a._dtype is b._dtype or {a._dtype.kind, b._dtype.kind} != {"i", "u"}:
            return None
        if dtypes.uint64 not in (a.dtype, b.dtype):
            return None
        broadcast(a.shape, b.shape)
        # Where the signed operand is negative, compare 0 in its place with 1 in the other's.
        negative = (a if a.dtype.kind == "i" else b) < 0
        pair = [
            xp.where(negative, x.dtype.kind == "u", xp.astype(x, dtypes.uint64)) for x in (a, b)
        ]
        return compare.run(xp, *pair)
    x, number = (a, b) if type(a) is Array else (b, a)
    if type(number) is not int or type(x) is not Array or _holds(x.dtype, number):
        return None
    zeros, side = (
        xp.zeros_like(x, dtype=dtypes.int8),
        xp.asarray(1 if number > 0 else -1, dtype=dtypes.int8),
    )
    return compare.run(xp, *((zeros, side) if x is a else (side, zeros)))


def _holds(dtype: DType, number: int) -> bool:
    if dtype.kind not in "iu" or 0 <= number < 128:
        return True
    limits = np.iinfo(dtype._numpy)
    return limits.min <= number <= limits.max


def checked_power(xp: MLXBackend, power: Op, base: Any, exponent: Any) -> Array | None:
    """Squares by one multiplication, and refuses negative powers of integers as NumPy does."""
    if type(exponent) is int and exponent == 2 and type(base) is Array and base.dtype.kind != "b":
        return xp.square(base)
    if xp._common_dtype((base, exponent)).kind != "i":
        return None

    def verify(least: Any) -> None:
        if least < 0:
            raise ValueError(f"integers to negative integer powers are not allowed, got {least}")

    if type(exponent) is not Array:
        verify(exponent)
    elif exponent.size and xp._can_check_now(exponent):
        verify(exponent._host().min())
    elif exponent.size:
        result: Array = power.run(xp, *xp.broadcast_arrays(*xp._promoted(base, exponent)))
        xp._check_later("pow", result, xp.min(exponent), verify, bounds=(0, 2**63 - 1))
        return result
    return None
