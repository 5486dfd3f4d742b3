"""NumPy's ufuncs that the standard leaves out. A GPU composes them, and the CPU takes NumPy's."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.dtypes import DType, DTypeLike
from ...array.outputs import Out
from ...array.promotion import loop_dtype
from ...dispatch.family import Family, op
from ...dispatch.routes import composite
from ...dispatch.routing import detached
from ...dispatch.scope import ABSTRACT
from ..standard.statistical import Mask
from ..standard.ufunc_options import Outs, with_options
from ..standard.ufuncs import binary, unary

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_UNSIGNED = {1: dtypes.uint8, 2: dtypes.uint16, 4: dtypes.uint32, 8: dtypes.uint64}
#: By the size of a float: the integer of its bits, the bits of its fraction, and its bias.
_FORMATS = {4: (dtypes.int32, 23, 127), 8: (dtypes.int64, 52, 1023)}


def _by(formula: Callable[..., Array]) -> Any:
    """A route on which halves are computed in float32, and rounded once."""

    def run(xp: MLXBackend, *operands: Array) -> Array:
        dtype = operands[0].dtype
        result = formula(xp, *[xp._cast(x, dtypes.accumulator(dtype)) for x in operands])
        return xp._cast(result, dtype)

    return composite(run)


def _skipping_nan(name: str) -> Callable[..., Array]:
    def choose(xp: MLXBackend, a: Array, b: Array) -> Array:
        chosen: Array = getattr(xp, name)(a, b)
        if a.dtype.kind in "biu":
            return chosen
        # At a tie, the whole gradient goes to the first, as in PyTorch.
        return xp.where(xp.isnan(b) | (a == b), a, xp.where(xp.isnan(a), b, chosen))

    return choose


def _heaviside(xp: MLXBackend, x: Array, at_zero: Array) -> Array:
    return xp.where(x == 0, at_zero, xp.where(xp.isnan(x), x, xp.astype(x > 0, x.dtype)))


def _fmod(xp: MLXBackend, a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        sign = xp.copysign(1, detached(a))  # Unlike `abs`, this keeps the gradient at zero.
        return sign * (sign * a % abs(b))
    rest = a % b
    return xp.where((rest != 0) & ((a < 0) != (b < 0)), rest - b, rest)


def _magnitude(x: Array) -> Array:
    """Of integers, as unsigned ones, which hold that of the least too."""
    return x._backend.astype(abs(x), _UNSIGNED[x.itemsize])


def _gcd(xp: MLXBackend, x1: Array, x2: Array) -> Array:
    a, b = xp.broadcast_arrays(_magnitude(x1), _magnitude(x2))
    for step in range(12 * x1.itemsize):  # Euclid needs fewer than 1.45 steps for each bit.
        a, b = xp.where(b == 0, a, b), a % b
        if step % 8 == 7 and not b._tracers & ABSTRACT and not xp.any(b):
            break
    return xp.astype(a, x1.dtype)


def _lcm(xp: MLXBackend, a: Array, b: Array) -> Array:
    return xp.astype(_magnitude(a) // _magnitude(xp.gcd(a, b)) * _magnitude(b), a.dtype)


def _exp2(xp: MLXBackend, x: Array) -> Array:
    if x.dtype.kind == "c":
        return xp.exp(xp._complex(x.real * math.log(2), x.imag * math.log(2)))
    return xp.pow(2.0, x)


def _logaddexp2(xp: MLXBackend, a: Array, b: Array) -> Array:
    high, low = xp.where(a >= b, a, b), xp.where(a >= b, b, a)  # Smooth at a tie, unlike `maximum`.
    gap = xp.where(xp.isinf(a) & (a == b), 0, low - high)  # Equal infinities have no difference.
    return high + xp.log1p(xp.pow(2.0, gap)) / math.log(2)


def _cbrt(xp: MLXBackend, x: Array) -> Array:
    """A step of Newton's method makes up for the rounding of a third."""
    root = xp.copysign(abs(x) ** (1 / 3), x)
    is_regular = xp.isfinite(root) & (root != 0)
    safe = xp.where(is_regular, root, 1)
    return xp.where(
        is_regular, safe - (safe - xp.where(is_regular, x, 1) / (safe * safe)) / 3, root
    )


def _spacing(xp: MLXBackend, x: Array) -> Array:
    away = math.inf  # NumPy looks upwards from a float16, and else away from zero.
    toward = away if x.dtype is dtypes.float16 else xp.where(x < 0, -away, xp.full_like(x, away))
    return xp.where(xp.isinf(x), math.nan, xp.nextafter(x, toward) - x)


def _bitwise_count(xp: MLXBackend, x: Array) -> Array:
    bits = xp.astype(_magnitude(x), dtypes.uint64)
    bits = bits - (bits >> 1 & 0x5555555555555555)
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F
    return xp.astype(bits * 0x0101010101010101 >> 56, dtypes.uint8)


def _power_of_two(exponent: Array, dtype: DType) -> Array:
    """For exponents of normal numbers."""
    whole, fraction, bias = _FORMATS[dtype.itemsize]
    return ((exponent.astype(whole) + bias) << fraction).view(dtype)


def _scaled(xp: MLXBackend, x: Array, exponent: Array) -> Array:
    """x * 2**exponent, in steps of which only the last can round."""
    _, fraction, bias = _FORMATS[x.itemsize]
    down = 2 + fraction - bias
    for _ in range(2):
        step = xp.where(exponent > bias, bias, xp.where(exponent < 1 - bias, down, 0))
        x, exponent = x * _power_of_two(step, x.dtype), exponent - step
    return x * _power_of_two(xp.clip(exponent, 1 - bias, bias), x.dtype)


def _has_options(out: Outs, where: Mask, dtype: DTypeLike | None) -> bool:
    return out is not None or where is not True or dtype is not None


class MoreUfuncs(Family):
    fmax = binary("fmax", "The greater of x1 and x2. NaN loses.", _by(_skipping_nan("maximum")))
    fmin = binary("fmin", "The lesser of x1 and x2. NaN loses.", _by(_skipping_nan("minimum")))
    fabs = unary("fabs", "The magnitude, as a float.", _by(lambda xp, x: abs(x)))
    rint = unary("rint", "The nearest whole number, as a float.", _by(lambda xp, x: xp.round(x)))
    deg2rad = unary("deg2rad", "Degrees in radians.", _by(lambda xp, x: x * (math.pi / 180)))
    rad2deg = unary("rad2deg", "Radians in degrees.", _by(lambda xp, x: x * (180 / math.pi)))
    float_power = binary("float_power", "x1 ** x2, in 64-bit floats.", _by(lambda xp, a, b: a**b))
    heaviside = binary("heaviside", "0 below zero, 1 above it, and x2 at it.", _by(_heaviside))
    fmod = binary("fmod", "The remainder with the sign of x1.", _by(_fmod))
    gcd = binary("gcd", "The greatest common divisor.", _by(_gcd))
    lcm = binary("lcm", "The least common multiple.", _by(_lcm))
    exp2 = unary("exp2", "2 ** x.", _by(_exp2))
    logaddexp2 = binary("logaddexp2", "log2(2**x1 + 2**x2), without overflow.", _by(_logaddexp2))
    cbrt = unary("cbrt", "The real cube root.", _by(_cbrt))
    spacing = unary(
        "spacing", "The distance to the next float.", composite(_spacing), constant=True
    )
    bitwise_count = unary(
        "bitwise_count", "How many bits of abs(x) are set.", composite(_bitwise_count)
    )

    @op
    def divmod(
        self,
        x1: Operand,
        x2: Operand,
        /,
        out: Outs = None,
        *,
        where: Mask = True,
        dtype: DTypeLike | None = None,
    ) -> tuple[Array, Array]:
        """x1 // x2 and x1 % x2."""
        xp = self._xp
        if _has_options(out, where, dtype):
            return with_options(xp, "divmod", (x1, x2), out, where, dtype)  # type: ignore[no-any-return]
        return xp.floor_divide(x1, x2), xp.remainder(x1, x2)

    @op
    def modf(
        self, x: Array, /, out: Outs = None, *, where: Mask = True, dtype: DTypeLike | None = None
    ) -> tuple[Array, Array]:
        """The fractional and the whole part, each with the sign of `x`."""
        xp = self._xp
        if _has_options(out, where, dtype):
            return with_options(xp, "modf", (x,), out, where, dtype)  # type: ignore[no-any-return]
        whole = xp.trunc(x := self._as_float(x))
        sign = xp.copysign(1, detached(x))
        return sign * xp.where(xp.isinf(x), 0, sign * x - abs(whole)), whole

    @op
    def frexp(
        self, x: Array, /, out: Outs = None, *, where: Mask = True, dtype: DTypeLike | None = None
    ) -> tuple[Array, Array]:
        """A fraction whose magnitude is from 0.5 up to 1, and the exponent of 2 that scales it."""
        xp = self._xp
        if _has_options(out, where, dtype):
            return with_options(xp, "frexp", (x,), out, where, dtype)  # type: ignore[no-any-return]
        result = (x := self._as_float(x)).dtype
        x = self._cast(x, dtypes.accumulator(result))
        (whole, fraction, bias), size = _FORMATS[x.itemsize], abs(detached(x))
        is_tiny = size < xp.finfo(x.dtype).smallest_normal
        field = xp.where(is_tiny, size * 2.0**fraction, size).view(whole) >> fraction
        exponent = field - xp.where(is_tiny, bias - 1 + fraction, bias - 1)
        exponent = xp.where(xp.isfinite(size) & (size != 0), exponent, 0)
        return self._cast(_scaled(xp, x, -exponent), result), xp.astype(exponent, dtypes.int32)

    @op
    def ldexp(
        self,
        x1: Operand,
        x2: Array,
        /,
        out: Outs = None,
        *,
        where: Mask = True,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """x1 * 2**x2, for integers x2."""
        xp = self._xp
        if _has_options(out, where, dtype):
            return with_options(xp, "ldexp", (x1, x2), out, where, dtype)  # type: ignore[no-any-return]
        if not xp.can_cast(x2, dtypes.int64):
            raise TypeError(f"the exponents must be integers, got dtype {x2.dtype}")
        is_weak = type(x1) in (bool, int)  # NumPy takes it as the least of its floats.
        x = self._as_float(self._in_dtype(x1, dtypes.float16) if is_weak else self._adopt(x1))
        wide = self._cast(x, dtypes.accumulator(x.dtype))
        return self._cast(_scaled(xp, wide, self._cast(x2, dtypes.int64)), x.dtype)

    def _as_float(self, x: Array) -> Array:
        return self._cast(x, self._device._fit(loop_dtype(np.fabs, x.dtype)))

    @op
    def matvec(self, x1: Array, x2: Array, /, out: Out = None) -> Array:
        """The product of each matrix with its vector."""
        _require_ranks(x1, x2)
        return (x1 @ x2[..., None])[..., 0]

    @op
    def vecmat(self, x1: Array, x2: Array, /, out: Out = None) -> Array:
        """The product of each vector, conjugated, with its matrix."""
        _require_ranks(x2, x1)
        vectors = x1.conj() if x1.dtype.kind == "c" else x1
        return (vectors[..., None, :] @ x2)[..., 0, :]


def _require_ranks(matrices: Array, vectors: Array) -> None:
    if matrices.ndim < 2 or not vectors.ndim:
        raise ValueError(
            f"needs matrices and vectors, got shapes {matrices.shape} and {vectors.shape}"
        )
