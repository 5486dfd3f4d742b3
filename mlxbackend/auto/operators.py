"""The short ways for what loops do most: operators and indexing, on small arrays on the host."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..array.array import Array
from ..dispatch.scope import PLAIN, current_scope
from ..engines.base import identity
from . import costs, functions, on_gpu
from .calls import NUMBERS, Function, call
from .costs import SMALL

_new, _ndarray = object.__new__, np.ndarray
_INTEGERS = [int, np.longlong, *[one for one in NUMBERS if issubclass(one, np.integer)]]
_BASIC = frozenset([*_INTEGERS, slice, type(None), type(...)])


def on_two(function: Function, cls: Any, a: Any, b: Any) -> Any:
    """A ufunc or an operator with no options."""
    x, y = a, b
    if type(a) is cls:
        if (home := a._home) is not None and not home.on_host:
            return call(function, cls, (a, b), {})
        size = (x := a._values).size
    else:
        size = 1 if type(a) in NUMBERS else SMALL
    if type(b) is cls:
        if (home := b._home) is not None and not home.on_host:
            return call(function, cls, (a, b), {})
        y = b._values
        if size * y.size >= SMALL and (size >= SMALL or x is a or x.shape != y.shape):
            size = SMALL
    elif type(b) not in NUMBERS:
        size = SMALL
    if size >= SMALL or current_scope() is not PLAIN:
        return call(function, cls, (a, b), {})
    values = function.host(x, y)
    if type(values) is not _ndarray:
        return values if type(values) is not tuple else call(function, cls, (a, b), {})
    result = _new(cls)
    result._values, result._home = values, None
    return result


def on_one(function: Function, cls: Any, a: Any) -> Any:
    if type(a) is cls and (a._home is None or a._home.on_host) and a._values.size < SMALL:
        if current_scope() is PLAIN and type(values := function.host(a._values)) is _ndarray:
            return cls._of(values)
    elif type(a) in NUMBERS:
        return function.host(a)
    return call(function, cls, (a,), {})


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
    function = _of_operator(name, ufunc)
    return lambda self, other: on_two(function, type(self), self, other)


def reflected(name: str, ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    function = _of_operator(name, ufunc)
    return lambda self, other: on_two(function, type(self), other, self)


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

    function = replace(plain, host=host, gpu=gpu, targets=_first)

    def method(self: Any, other: Any) -> Any:
        home, values = self._home or self._settled(), _if_small(other, type(self))
        home.pins += 1
        try:
            if values is not None and home.is_host_only and self._values.size < SMALL:
                host(self._values, values)
                return self
        finally:
            home.pins -= 1
        return call(function, type(self), (self, other), {})

    return method


def _if_small(x: Any, cls: Any) -> Any:
    """A number, or the values of a small array on the host, unless something watches the call."""
    if current_scope() is not PLAIN:
        return None
    if type(x) is cls:
        return (
            x._values if (x._home is None or x._home.on_host) and x._values.size < SMALL else None
        )
    return x if type(x) in NUMBERS else None


def _first(args: tuple[Any, ...], _: Any) -> tuple[Any, ...]:
    return args[:1]


def _assign(xp: Any, x: Array, key: Any, value: Any) -> None:
    if (
        type(value) is Array
        and value.dtype.kind == "c"
        and x.dtype.kind in "iuf"
        and not value.ndim
    ):
        raise TypeError("cannot store a complex number among real ones")
    x[key] = on_gpu.weakened(value, x)


_GET = Function("getitem", operator.getitem, lambda xp, x, key: x[key], costs.of_calling("getitem"))
_SET = Function("setitem", operator.setitem, _assign, costs.of_calling("setitem"), _first)
_SET_VIEW = replace(
    _SET, cost=costs.Cost(lambda xs, args, _: xs[0]._layout()[args[1]].size, 1.0, 30.0, 0)
)


def get_item(self: Any, key: Any) -> Any:
    home = self._home
    if type(key) in _BASIC or (type(key) is tuple and _BASIC.issuperset(map(type, key))):
        if (home is None or home.on_host) and current_scope() is PLAIN:
            if type(values := self._values[key]) is not _ndarray:
                return values
        elif (scope := current_scope()).trace or scope.tape:
            return self._array[key]
        elif type(values := self._layout()[key]) is not _ndarray:
            element = self._values[(*key, ...) if type(key) is tuple else (key, ...)]
            return self._of(element, self._settled())._on_host(may_copy=True)[()]
        view = _new(type(self))
        view._values, view._home = values, home or self._settled()
        return view
    positions = _if_small(key, type(self)) if type(key) is type(self) else None
    if positions is not None and positions.ndim and (home is None or home.on_host):
        table = self._values
        if table.ndim == 1 or positions.size * table.size < SMALL * len(table):
            return self._of(table[positions])
    return call(_GET, type(self), (self, key), {})


def set_item(self: Any, key: Any, value: Any) -> None:
    home = self._home or self._settled()
    if not (type(key) in _BASIC or (type(key) is tuple and _BASIC.issuperset(map(type, key)))):
        call(_SET, type(self), (self, key, value), {})
        return
    home.pins += 1
    try:
        if home.is_host_only:
            if type(value) in NUMBERS and current_scope() is PLAIN:
                self._values[key] = value
                return
            if (values := _if_small(value, type(self))) is not None:
                self._values[key] = values
                return
    finally:
        home.pins -= 1
    if type(value) is type(self) and value._home is home and self._layout().flags.writeable:
        target = self._values[key]
        if type(target) is _ndarray and identity(target) == identity(value._layout()):
            return  # As at the end of `x[1:] += 1`.
    call(_SET_VIEW, type(self), (self, key, value), {})
