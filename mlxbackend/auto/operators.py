"""The short ways for what loops do most: operators and ufuncs, on small arrays on the host."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..array.array import Array
from ..array.dtypes import is_numpys_numeric
from ..dispatch.scope import PLAIN, current_scope
from . import functions
from .arguments import NUMBERS
from .calls import call
from .costs import SMALL
from .function import Function
from .resident import elementwise

_new, _ndarray = object.__new__, np.ndarray


def of_two(function: Function, *, is_reflected: bool = False) -> Callable[[Any, Any], Any]:
    """A ufunc or an operator with no options. Its first operand is one of our arrays."""
    host = function.host

    def method(self: Any, other: Any) -> Any:
        home, y = self._home, other
        if (home is None or home.on_host) and current_scope() is PLAIN:
            size = (x := self._values).size
            if (kind := type(other)) is type(self):
                is_here = (home := other._home) is None or home.on_host
                y = other._values  # Only now, since another thread may be bringing it back.
                if not is_here or (size * y.size >= SMALL and x.shape != y.shape):
                    size = SMALL
            elif kind not in NUMBERS:
                size = (size or 1) * other.size if is_numpys_numeric(other) else SMALL
            if size < SMALL:
                if type(values := host(y, x) if is_reflected else host(x, y)) is _ndarray:
                    result = _new(type(self))
                    result._values, result._home = values, None
                    return result
                if type(values) is not tuple:
                    return values
        return elementwise(
            function, type(self), *((other, self) if is_reflected else (self, other))
        )

    return method


def of_any_two(function: Function, cls: Any) -> Callable[[Any, Any], Any]:
    forward, backward = of_two(function), of_two(function, is_reflected=True)

    def run(a: Any, b: Any) -> Any:
        if type(a) is cls:
            return forward(a, b)
        if type(b) is cls:
            return backward(b, a)
        if type(a) in NUMBERS and type(b) in NUMBERS:
            return function.host(a, b)
        return call(function, cls, (a, b), {})

    return run


def on_one(function: Function, cls: Any, a: Any) -> Any:
    if type(a) is cls and (a._home is None or a._home.on_host) and a._values.size < SMALL:
        if current_scope() is PLAIN and type(values := function.host(a._values)) is _ndarray:
            return cls._of(values)
    elif type(a) in NUMBERS:
        return function.host(a)
    return elementwise(function, cls, a)


def _of_operator(name: str, ufunc: np.ufunc) -> Function:
    """NumPy's operator defers to other types, and has short cuts for some powers."""
    function = functions.of_ufunc(ufunc)
    plain: Any = function.gpu
    host = divmod if name == "divmod" else getattr(operator, f"__{name}__")

    def power(xp: Any, base: Any, exponent: Any) -> Any:
        is_root = type(exponent) is float and exponent == 0.5 and base.dtype.kind in "fc"
        return xp.sqrt(base) if is_root else plain(xp, base, exponent)

    return replace(function, host=host, gpu=power if name == "pow" else plain, targets=None)


def unary(name: str, ufunc: np.ufunc) -> Callable[[Any], Any]:
    function = _of_operator(name, ufunc)
    return lambda self: on_one(function, type(self), self)


def binary(name: str, ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    return of_two(_of_operator(name, ufunc))


def reflected(name: str, ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    return of_two(_of_operator(name, ufunc), is_reflected=True)


def in_place(name: str, ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    plain, host = _of_operator(name, ufunc), getattr(operator, f"__i{name}__")

    def gpu(xp: Any, x: Array, other: Any) -> Array:
        assert plain.gpu
        result = plain.gpu(xp, x, other)
        if result.shape != x.shape:
            raise ValueError(f"cannot store shape {result.shape} in shape {x.shape}")
        x._assign(
            xp._cast_by_rule(result, x.dtype, "same_kind")
            if result.dtype is not x.dtype
            else result
        )
        return x

    function = replace(plain, host=host, gpu=gpu, targets=first)

    def method(self: Any, other: Any) -> Any:
        home, values = self._home or self._settled(), if_small(other, type(self))
        home.pins += 1
        try:
            if values is not None and home.is_host_only and self._values.size < SMALL:
                host(self._values, values)
                return self
        finally:
            home.pins -= 1
        return call(function, type(self), (self, other), {})

    return method


def if_small(x: Any, cls: Any) -> Any:
    """A number, or the values of a small array on the host, unless something watches the call."""
    if current_scope() is not PLAIN:
        return None
    if type(x) is cls:
        return (
            x._values if (x._home is None or x._home.on_host) and x._values.size < SMALL else None
        )
    return x if type(x) in NUMBERS or (is_numpys_numeric(x) and x.size < SMALL) else None


def first(args: tuple[Any, ...], _: Any) -> tuple[Any, ...]:
    return args[:1]
