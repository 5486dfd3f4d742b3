"""Elementwise functions.

On a GPU each row first tries to join a fused chain, and then our kernel of its name. After those
come the routes that it lists, and NumPy. Operands are promoted to the dtype that NumPy computes in.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.outputs import Out
from ...array.views import Part
from ...dispatch.family import Family, op, view_op
from ...dispatch.routes import (
    ON_CPU,
    ON_GPU,
    REAL,
    Route,
    StaticCondition,
    composite,
    host,
    kinds,
    native,
)
from ...dispatch.routing import Op
from ...dispatch.scope import DIFFERENTIATED
from ...engines.mlx.fusion import fused
from . import derivatives
from . import elementwise_fixes as fixes
from .accumulation import FIRST_ORDER
from .ufuncs import Binary, binary, in_float64, own_kernel, unary

Bound: TypeAlias = "Operand | None"

_FLOAT = kinds("f")
_COMPLEX = kinds("c", "it is for complex numbers")
_WHOLE = composite(fixes.unchanged, kinds("biu", "it is for integers"))
#: The simulator takes a GPU's routes, but runs MLX's own ops with their CPU code.
_ON_GPU_STREAM = StaticCondition("it is for a GPU", lambda s: not s.traits.has_cpu_code)
_NOT_BFLOAT16 = StaticCondition("NumPy has no bfloat16", lambda s: s.dtype is not dtypes.bfloat16)


def _libm(function: Callable[..., mx.array]) -> Route:
    return native(function, _FLOAT)


def _by_our_rule(function: Callable[..., mx.array], *conditions: StaticCondition) -> Route:
    """MLX's op without its gradient, which fails at zeros or ties, cancels, or overflows early."""
    return native(function, *conditions, differentiable=False)


def _libm_in_float64(function: Callable[..., mx.array]) -> tuple[Route, Route]:
    """On the CPU, MLX's float32 version is a polynomial that overflows early or loses digits."""
    return native(function, _FLOAT, _ON_GPU_STREAM), in_float64(function)


def _comparison(name: str, doc: str, *conditions: StaticCondition) -> Binary:
    route = native(getattr(mx, name), *conditions)
    return binary(name, doc, route, constant=True, shortcut=fixes.exact_comparison)


def _round_parts(xp: Any, z: Array) -> Any:
    return xp._complex(xp.round(z.real), xp.round(z.imag))


class Elementwise(Family):
    add = binary("add", "x1 + x2.", native(mx.add, broadcasts=True))
    subtract = binary("subtract", "x1 - x2.", native(mx.subtract, broadcasts=True))
    multiply = binary("multiply", "x1 * x2.", native(mx.multiply, broadcasts=True))
    divide = binary(
        "divide", "x1 / x2. Integers give float64.", native(mx.divide, REAL, broadcasts=True)
    )
    floor_divide = binary(
        "floor_divide",
        "x1 // x2. An integer divided by zero gives 0.",
        native(fixes.floor_divide_mlx, ON_CPU),
        numpy=fixes.floor_divide_numpy,
    )
    remainder = binary(
        "remainder",
        "x1 % x2, with the sign of x2. An integer modulo zero gives 0.",
        _by_our_rule(fixes.remainder_mlx, ON_CPU),
    )
    pow = binary("pow", "x1 ** x2.", _by_our_rule(mx.power, REAL), shortcut=fixes.checked_power)
    maximum = binary(
        "maximum", "The greater of x1 and x2. NaN wins.", _by_our_rule(mx.maximum, REAL)
    )
    minimum = binary(
        "minimum", "The lesser of x1 and x2. NaN wins.", _by_our_rule(mx.minimum, REAL)
    )

    negative = unary("negative", "-x.", native(mx.negative))
    positive = unary("positive", "+x, as a copy.", composite(fixes.unchanged))
    reciprocal = unary(
        "reciprocal",
        "1 / x.",
        native(mx.reciprocal, _FLOAT),
        composite(lambda xp, x: xp.where(abs(x) == 1, x, 0), kinds("iu"), ON_GPU),
    )
    square = unary("square", "x * x.", native(mx.square))
    sqrt = unary("sqrt", "The principal square root.", native(mx.sqrt, REAL))
    conj = unary("conj", "The complex conjugate.", native(mx.conj))
    abs = unary("abs", "The magnitude.", native(mx.abs, REAL))
    sign = unary("sign", "x / abs(x), and 0 for 0.", native(fixes.sign_mlx, REAL))

    ceil = unary("ceil", "The least whole number not below x.", _WHOLE, native(mx.ceil, _FLOAT))
    floor = unary(
        "floor", "The greatest whole number not above x.", _WHOLE, native(mx.floor, _FLOAT)
    )
    trunc = unary("trunc", "x rounded towards zero.", _WHOLE, native(mx.trunc, _FLOAT))

    exp = unary("exp", "e ** x.", *_libm_in_float64(mx.exp))
    expm1 = unary(
        "expm1",
        "exp(x) - 1, accurate near 0.",
        _by_our_rule(mx.expm1, _FLOAT),
        numpy=fixes.expm1_numpy,
    )
    log = unary("log", "The natural logarithm.", _libm(mx.log))
    log1p = unary("log1p", "log(1 + x), accurate near 0.", _libm(mx.log1p))
    log2 = unary("log2", "The logarithm to base 2.", _libm(mx.log2))
    log10 = unary("log10", "The logarithm to base 10.", _libm(mx.log10))
    logaddexp = binary(
        "logaddexp", "log(exp(x1) + exp(x2)), without overflow.", _by_our_rule(mx.logaddexp, _FLOAT)
    )

    sin = unary("sin", "The sine of x radians.", *_libm_in_float64(mx.sin))
    cos = unary("cos", "The cosine of x radians.", *_libm_in_float64(mx.cos))
    tan = unary("tan", "The tangent of x radians.", _libm(mx.tan))
    asin = unary("asin", "The inverse sine.", _libm(mx.arcsin))
    acos = unary("acos", "The inverse cosine.", _libm(mx.arccos))
    atan = unary("atan", "The inverse tangent.", _libm(mx.arctan))
    atan2 = binary("atan2", "The angle of the point (x2, x1).", _by_our_rule(mx.arctan2, _FLOAT))
    sinh = unary("sinh", "The hyperbolic sine.", _libm(mx.sinh))
    cosh = unary("cosh", "The hyperbolic cosine.", _libm(mx.cosh))
    tanh = unary(
        "tanh",
        "The hyperbolic tangent.",
        native(mx.tanh, _FLOAT, FIRST_ORDER),  # The second derivative overflows to NaN.
        _by_our_rule(mx.tanh, _FLOAT),
        numpy=fixes.tanh_numpy,
    )
    asinh = unary("asinh", "The inverse hyperbolic sine.", _by_our_rule(mx.arcsinh, _FLOAT))
    acosh = unary("acosh", "The inverse hyperbolic cosine.", _by_our_rule(mx.arccosh, _FLOAT))
    atanh = unary("atanh", "The inverse hyperbolic tangent.", _libm(mx.arctanh))
    hypot = binary(
        "hypot",
        "sqrt(x1**2 + x2**2), without overflow.",
        composite(fixes.hypot, differentiable=False),
    )

    signbit = unary(
        "signbit", "Whether the sign bit is set.", native(fixes.signbit_mlx), constant=True
    )
    copysign = binary(
        "copysign", "x1 with the sign of x2.", composite(fixes.copysign, differentiable=False)
    )
    nextafter = binary(
        "nextafter",
        "The float next to x1 in the direction of x2.",
        native(fixes.nextafter_mlx, ON_CPU),
        numpy=fixes.nextafter_numpy,
        numpy_needs=(_NOT_BFLOAT16,),
    )

    isnan = unary(
        "isnan",
        "Whether x is NaN.",
        native(mx.isnan, REAL),
        composite(fixes.either_part("isnan"), _COMPLEX),
        constant=True,
    )
    isinf = unary(
        "isinf",
        "Whether x is infinite.",
        native(mx.isinf, REAL),
        composite(fixes.either_part("isinf"), _COMPLEX),
        constant=True,
    )
    isfinite = unary(
        "isfinite",
        "Whether x is neither infinite nor NaN.",
        native(mx.isfinite, REAL),
        composite(lambda xp, z: xp.isfinite(z.real) & xp.isfinite(z.imag), _COMPLEX),
        constant=True,
    )

    equal = _comparison("equal", "x1 == x2.")
    not_equal = _comparison("not_equal", "x1 != x2.")
    less = _comparison("less", "x1 < x2.", REAL)
    less_equal = _comparison("less_equal", "x1 <= x2.", REAL)
    greater = _comparison("greater", "x1 > x2.", REAL)
    greater_equal = _comparison("greater_equal", "x1 >= x2.", REAL)

    logical_not = unary("logical_not", "Whether x is false.", native(mx.logical_not))
    logical_and = binary("logical_and", "Whether both are true.", native(mx.logical_and))
    logical_or = binary("logical_or", "Whether either is true.", native(mx.logical_or))
    logical_xor = binary("logical_xor", "Whether exactly one is true.", native(mx.not_equal))

    bitwise_invert = unary(
        "bitwise_invert",
        "~x.",
        native(mx.logical_not, kinds("b")),
        native(mx.bitwise_invert, kinds("iu")),
    )
    bitwise_and = binary("bitwise_and", "x1 & x2.", native(mx.bitwise_and))
    bitwise_or = binary("bitwise_or", "x1 | x2.", native(mx.bitwise_or))
    bitwise_xor = binary("bitwise_xor", "x1 ^ x2.", native(mx.bitwise_xor))
    bitwise_left_shift = binary(
        "bitwise_left_shift", "x1 << x2.", native(fixes.shift_mlx(mx.left_shift))
    )
    bitwise_right_shift = binary(
        "bitwise_right_shift", "x1 >> x2.", native(fixes.shift_mlx(mx.right_shift))
    )

    _round = Op(
        "round",
        *fused("round", *own_kernel("round"), native(mx.round, _FLOAT)),
        composite(_round_parts, _COMPLEX),
        host(np.rint),
        vjp=derivatives.rule("round"),
    )

    @op
    def round(self, x: Array, /, decimals: int = 0, out: Out = None) -> Array:
        """The nearest whole number, or the even one of two. `decimals` is NumPy's."""
        decimals = operator.index(decimals)
        if x.dtype.kind in "biu" and decimals >= 0:
            return x._copy()
        if decimals == 0:
            return self._round(x)
        scale = 10.0 ** abs(decimals)
        rounded = self._round(x * scale) / scale if decimals > 0 else self._round(x / scale) * scale
        return self._cast(rounded, x.dtype)

    @op
    def clip(
        self,
        x: Array,
        /,
        min: Operand | None = None,
        max: Operand | None = None,
        out: Out = None,
        *,
        a_min: Bound = None,
        a_max: Bound = None,
    ) -> Array:
        """`x` limited to the range from `min` to `max`. It keeps its dtype within its kind.

        `a_min` and `a_max` are NumPy's other names for the bounds.
        """
        xp, result = self._xp, x
        if (min is not None and a_min is not None) or (max is not None and a_max is not None):
            raise ValueError("a bound is given under both of its names")
        min, max = a_min if min is None else min, a_max if max is None else max
        for bound, is_lower in ((min, True), (max, False)):
            if type(bound) is int and x.dtype.kind in "iu":
                held = xp.iinfo(x.dtype)
                if bound < held.min if is_lower else bound > held.max:
                    continue
            if bound is not None:
                limited = (xp.maximum if is_lower else xp.minimum)(result, bound)
                # As in PyTorch, an element on the bound keeps all of its gradient.
                is_differentiated = limited._tracers & DIFFERENTIATED
                result = (
                    xp.where(result == limited, result, limited) if is_differentiated else limited
                )
        same_kind = result.dtype.kind == x.dtype.kind or result.dtype.kind + x.dtype.kind == "iu"
        return xp.astype(result, x.dtype if same_kind else result.dtype, copy=result is x)

    @view_op
    def real(self, x: Array, /) -> Array:
        """The real part, as a view."""
        if x.dtype.kind != "c":
            return x
        return x._view(Part(imaginary=False))

    @view_op
    def imag(self, x: Array, /) -> Array:
        """The imaginary part, as a view."""
        if x.dtype.kind != "c":
            return self._xp.broadcast_to(self._xp.zeros((), dtype=x.dtype), x.shape)
        return x._view(Part(imaginary=True))
