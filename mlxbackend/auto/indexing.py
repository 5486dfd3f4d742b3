"""Reads and writes by key. The commonest keys take short ways, since loops use them by millions."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from ..array.array import Array
from ..dispatch.scope import PLAIN, current_scope
from ..engines.base import identity
from . import costs, on_gpu, resident
from .arguments import NUMBERS
from .calls import call
from .costs import SMALL
from .function import Function
from .operators import first, if_small

_new, _ndarray = object.__new__, np.ndarray
_INTEGERS = [int, np.longlong, *[one for one in NUMBERS if issubclass(one, np.integer)]]
_BASIC = frozenset([*_INTEGERS, slice, type(None), type(...)])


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
_SET = Function("setitem", operator.setitem, _assign, costs.of_calling("setitem"), first)
_SET_VIEW = replace(
    _SET, cost=costs.Cost(lambda xs, args, _: xs[0]._layout()[args[1]].size, 1.0, 30.0, 0)
)


def get_item(self: Any, key: Any) -> Any:
    for part in key if type(key) is tuple else (key,):
        if type(part) not in _BASIC:
            return _gathered(self, key)
    home = self._home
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


def _gathered(self: Any, key: Any) -> Any:
    positions = if_small(key, type(self))
    if type(positions) is _ndarray and positions.ndim and (not self._home or self._home.on_host):
        table = self._values
        if table.ndim == 1 or positions.size * table.size < SMALL * len(table):
            return self._of(table[positions])
    return call(_GET, type(self), (self, key), {})


def set_item(self: Any, key: Any, value: Any) -> None:
    for part in key if type(key) is tuple else (key,):
        if type(part) not in _BASIC:
            return _scatter(self, key, value)
    home = self._home or self._settled()
    home.pins += 1
    try:
        if home.is_host_only:
            if type(value) in NUMBERS and current_scope() is PLAIN:
                self._values[key] = value
                return None
            if (values := if_small(value, type(self))) is not None:
                self._values[key] = values
                return None
    finally:
        home.pins -= 1
    if type(value) is type(self) and type(target := self._layout()[key]) is _ndarray:
        if value._home is home and identity(target) == identity(value._layout()):
            if target.flags.writeable:
                return None  # As at the end of `x[1:] += 1`.
        elif target.size >= SMALL and resident.stored(home, target, value):
            return None
    return call(_SET_VIEW, type(self), (self, key, value), {})  # type: ignore[no-any-return]


def _scatter(self: Any, key: Any, value: Any) -> None:
    home, cls = self._home or self._settled(), type(self)
    home.pins += 1
    try:
        if home.is_host_only and self._values.size < SMALL:
            positions, values = if_small(key, cls), if_small(value, cls)
            if positions is not None and values is not None:
                self._values[positions] = values
                return
    finally:
        home.pins -= 1
    call(_SET, cls, (self, key, value), {})
