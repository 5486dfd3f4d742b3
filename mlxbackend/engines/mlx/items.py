"""Remembers the view that a basic key of `x[key]` comes to, since loops repeat their keys."""

from __future__ import annotations

from typing import Any

from ...array.array import Array
from ...array.errors import INPUT_ERRORS, prefix_op_name
from ...dispatch.scope import current_scope
from ...kernels.runtime.recent import Recent
from .layouts import Layout
from .storage import View

_BOUNDS = frozenset([int, type(None)])
_layouts: Recent[Layout] = Recent()


def read(x: Array, key: Any) -> Array:
    if layout := _layouts.get(signature := _signature(x, key)):
        view = View(x._data.storage, layout)
        return Array(x._backend, x._engine, view, x._dtype, layout.shape, x._is_read_only)
    result = x._backend._getitem(x, key)
    if signature and result._shape and result._data.layout:
        _layouts.keep(signature, result._data.layout)
    return result


def write(x: Array, key: Any, value: Any) -> None:
    xp, signature = x._backend, _signature(x, key)
    is_alike = type(value) is Array and value._backend is xp and value._dtype is x._dtype
    layout = _layouts.get(signature) if is_alike and not x._is_read_only else None
    if layout is None or layout.shape != value._shape:
        xp._setitem(x, key, value)
        if signature and is_alike and layout is None and value._shape:
            read(x, key)
        return
    view = Array(xp, x._engine, View(x._data.storage, layout), x._dtype, layout.shape)
    try:
        x._engine._assign(view, value)
    except INPUT_ERRORS as error:
        prefix_op_name(error, "setitem")
        raise


def _signature(x: Array, key: Any) -> tuple[Any, ...] | None:
    """None where a subclass, or whatever watches the call, must see it."""
    spelling = x._shape and x._backend._is_stock and current_scope().is_plain and _spelled(key)
    return (x._data.layout or x._shape, spelling) if spelling else None


def _spelled(key: Any) -> tuple[Any, ...] | None:
    """A key that hashes, unless it has more than Python's own integers, slices, None and `...`."""
    items: list[Any] = []
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:
            start, stop, step = item = item.start, item.stop, item.step
            if not (type(start) in _BOUNDS and type(stop) in _BOUNDS and type(step) in _BOUNDS):
                return None
        elif type(item) not in _BOUNDS and item is not ...:
            return None
        items.append(item)
    return tuple(items)
