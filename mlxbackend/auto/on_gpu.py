"""The GPU's side of NumPy's functions: the backend's, and NumPy's answer where the two differ."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np

from ..array.array import Array
from ..array.orders import is_fortran
from ..array.promotion import PYTHON_SCALARS
from ..array.shapes import as_axes
from .function import Unfit

#: They keep their operand's order of memory, unless they are given one, at this position.
KEEPING_ORDER = {"array": 9, "copy": 1, "empty_like": 2, "full_like": 3, "ones_like": 2}
KEEPING_ORDER |= {"zeros_like": 2, "asarray": 2, "asanyarray": 2}


def function(name: str, numpys: Callable[..., Any]) -> Callable[..., Any]:
    """It takes a backend first."""
    find, special = attrgetter(name), _AS_IN_NUMPY.get(name)
    place = KEEPING_ORDER.get(name, 0)

    def run(xp: Any, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs and not kwargs.keys() <= _keywords(find(xp).__func__):
            bound = inspect.signature(numpys).bind(*args, **kwargs)  # Ours may have other names.
            args, kwargs = bound.args, bound.kwargs
        if 0 < len(args) <= place and type(args[0]) is Array and is_fortran(args[0]):
            kwargs = {"order": "K", **kwargs}
        return special(xp, *args, **kwargs) if special else find(xp)(*args, **kwargs)

    return run


@cache
def _keywords(method: Callable[..., Any]) -> frozenset[str]:
    parameters = inspect.signature(method).parameters.values()
    return frozenset([one.name for one in parameters if one.kind is not one.POSITIONAL_ONLY])


def method(name: str) -> Callable[..., Any]:
    special = _AS_IN_NUMPY.get(name)

    def run(xp: Any, x: Array, /, *args: Any, **kwargs: Any) -> Any:
        if name == "astype" and len(args) < 2 and is_fortran(x):
            kwargs = {"order": "K", **kwargs}
        return special(xp, x, *args, **kwargs) if special else getattr(x, name)(*args, **kwargs)

    return run


def ufunc(name: str) -> Callable[..., Any]:
    special = _AS_IN_NUMPY.get(name)

    def run(xp: Any, /, *operands: Any, **options: Any) -> Any:
        if len(operands) == 2:
            a, b = operands
            operands = weakened(a, b), weakened(b, a)
        return (
            special(xp, *operands, **options)
            if special
            else getattr(xp, name)(*operands, **options)
        )

    return run


def special(name: str, scipys: np.ufunc) -> Callable[..., Any]:
    """For SciPy's own ufunc, in the dtype that SciPy would choose."""
    find = attrgetter(name)

    def run(xp: Any, /, *operands: Any, out: Any = None, **options: Any) -> Any:
        operands, outs = operands[: scipys.nin], operands[scipys.nin :] or out or (None,)
        given = [x if type(x) in PYTHON_SCALARS else xp.asarray(x) for x in operands]
        types = [x.dtype._numpy if type(x) is Array else type(x) for x in given]
        dtype = scipys.resolve_dtypes((*types, None))[-1]
        if options or dtype not in ("float32", "float64"):
            raise Unfit("only SciPy has these options or dtypes")
        result = find(xp)(
            *[xp.astype(x, dtype, copy=False) if type(x) is Array else x for x in given]
        )
        return result if outs[0] is None else xp.positive(result, *outs)

    return run


def weakened(x: Any, other: Any) -> Any:
    """NumPy's scalar as Python's, which travels with a launch, where promotion gives the same."""
    if isinstance(x, np.generic) and type(other) is Array and _holds(other._dtype._numpy, x.dtype):
        return x.item()
    return x


@cache
def _holds(dtype: np.dtype[Any], scalar: np.dtype[Any]) -> bool:
    return (
        scalar.kind in "biufc"
        and scalar.char not in "gG"
        and np.promote_types(dtype, scalar) == dtype
    )


def _floor_divide(xp: Any, a: Any, b: Any, *out: Any, **options: Any) -> Any:
    """NumPy follows Python where an operand is infinite, and the standard does not."""
    if xp.result_type(*map(xp._operand, (a, b)), options.get("dtype") or "bool").kind != "f":
        return xp.floor_divide(a, b, *out, **options)
    quotient = xp.floor_divide(a, b, dtype=options.pop("dtype", None))
    a, b = (xp.asarray(x, dtype=quotient.dtype) for x in (a, b))
    quotient = xp.where(xp.isinf(b) & (a * xp.sign(b) < 0), -1, quotient)
    return xp.positive(xp.where(xp.isinf(a) & (b != 0), math.nan, quotient), *out, **options)


def _power(xp: Any, base: Any, exponent: Any, *out: Any, **options: Any) -> Any:
    is_real = type(base) is Array and base.dtype.kind == "f" and not (out or options)
    if is_real and type(exponent) is float and exponent == 2:
        return xp.square(base)
    return xp.pow(base, exponent, *out, **options)


def _expm1(xp: Any, x: Any, *out: Any, **options: Any) -> Any:
    """Of complex numbers, the standard has other special cases, so NumPy's own formula is used."""
    if not xp.iscomplexobj(x):
        return xp.expm1(x, *out, **options)
    half, cosine = xp.sin(x.imag / 2), xp.cos(x.imag)
    real = xp.expm1(x.real) * cosine - 2 * half * half
    return xp.positive(xp._complex(real, xp.exp(x.real) * xp.sin(x.imag)), *out, **options)


def _clip(xp: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    """NumPy promotes the array with its bounds."""
    given = [*args[:2], *[kwargs.get(name) for name in ("min", "max", "a_min", "a_max")]]
    bounds = [xp._operand(one) for one in given if one is not None]
    x = xp.asarray(x)
    return xp.clip(xp._cast(x, xp.result_type(x, *bounds)), *args, **kwargs)


def _spread(name: str) -> Callable[..., Any]:
    def run(xp: Any, x: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        lost = args[2] if len(args) > 2 else kwargs.get("ddof") or kwargs.get("correction") or 0
        if lost and (
            "where" in kwargs or lost >= math.prod([x.shape[i] for i in as_axes(axis, x.ndim)])
        ):
            raise Unfit("with no degree of freedom, NumPy's result is not the standard's")
        return getattr(xp, name)(x, axis, *args, **kwargs)

    return run


def _arange(xp: Any, *args: Any, **kwargs: Any) -> Array:
    """NumPy steps by the difference of its first two values."""
    ramp: Array = xp.arange(*args, **kwargs)
    if ramp.dtype.kind in "iu" and all(type(one) is int for one in args[:3]):
        return ramp
    if ramp.dtype != "float64" or not all(type(one) in (int, float) for one in args) or not args:
        raise Unfit("NumPy counts in the result's dtype")
    start, _, step = (0, 0, 1) if len(args) == 1 and "stop" not in kwargs else (*args, 1, 1)[:3]
    step = start + kwargs.get("step", step) - start
    return xp.astype(xp.arange(ramp.size), ramp.dtype) * step + start  # type: ignore[no-any-return]


def _linspace(xp: Any, start: Any, stop: Any, *args: Any, **kwargs: Any) -> Any:
    """NumPy computes in 64 bits, or in the dtype of the ends, and casts afterwards."""
    ends = [x if type(x) in PYTHON_SCALARS else xp.asarray(x) for x in (start, stop)]
    if not all(type(x) in PYTHON_SCALARS or x.ndim or x.itemsize >= 8 for x in ends):
        raise Unfit("NumPy computes in the dtype of the ends")
    if "dtype" in kwargs and not kwargs.get("retstep") and len(args) < 3:
        dtype, values = kwargs.pop("dtype"), xp.linspace(*ends, *args, **kwargs)
        with suppress(TypeError):
            values = xp.floor(values) if xp.isdtype(dtype, "integral") else values
        return values if dtype is None else xp.astype(values, dtype, copy=False)
    return xp.linspace(*ends, *args, **kwargs)


def _pinv(xp: Any, x: Any, rcond: Any = None, *args: Any, **kwargs: Any) -> Any:
    """NumPy's default cutoff is not the standard's."""
    return xp.linalg.pinv(
        x, 1e-15 if rcond is None and "rtol" not in kwargs else rcond, *args, **kwargs
    )


def _round(xp: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    if (x := xp._adopt(x)).dtype == "bool":
        raise Unfit("NumPy rounds booleans to float16")
    return xp.round(x, *args, **kwargs)


def _real_transform(name: str) -> Callable[..., Any]:
    """NumPy's inverse transform of float16 along one axis is float16."""
    numpys = getattr(np.fft, name)

    def run(xp: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        result = getattr(xp.fft, name)(x := xp._adopt(x), *args, **kwargs)
        if x.dtype != "float16":
            return result
        given = inspect.signature(numpys).bind(x, *args, **kwargs)
        given.apply_defaults()
        axes = given.arguments.get("axes", [0]) or given.arguments["s"] or x.shape
        is_half = len(axes) == 1 and given.arguments["out"] is None
        return xp.astype(result, x.dtype) if is_half else result

    return run


_AS_IN_NUMPY: dict[str, Callable[..., Any]] = {
    **{f"fft.{name}": _real_transform(name) for name in ("hfft", "irfft", "irfft2", "irfftn")},
    **dict.fromkeys(("around", "round"), _round),
    "arange": _arange,
    "clip": _clip,
    "divmod": lambda xp, a, b: (_floor_divide(xp, a, b), xp.remainder(a, b)),
    "expm1": _expm1,
    "floor_divide": _floor_divide,
    "linalg.pinv": _pinv,
    "linspace": _linspace,
    "power": _power,
    "std": _spread("std"),
    "var": _spread("var"),
}
