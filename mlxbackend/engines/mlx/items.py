"""Short ways for `x[key]` in loops: to one element, and to the view of a key that came before."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...array.array import Array
from ...array.errors import INPUT_ERRORS, prefix_op_name
from ...array.promotion import PYTHON_SCALARS
from ...dispatch.scope import current_scope
from ...kernels.runtime.arrays import row_strides
from ...kernels.runtime.recent import Recent
from . import recording
from .layouts import Element, Layout
from .storage import View
from .writes import COPIED_BYTES

_BOUNDS = frozenset([int, type(None)])
_layouts: Recent[Layout] = Recent()


def read(x: Array, key: Any) -> Array:
    if layout := _layouts.get(signature := _signature(x, key)):
        view = View(x._held.storage, layout)
        return Array(x._backend, x._engine, view, x._dtype, layout.shape, x._is_read_only)
    if signature and (element := _element(x, signature[1])):
        return recording.element(x, element)
    result = x._backend._getitem(x, key)
    if signature and result._shape and result._held.layout:
        _layouts.keep(signature, result._held.layout)
    return result


def write(x: Array, key: Any, value: Any) -> None:
    xp, signature = x._backend, None if x._is_read_only else _signature(x, key)
    is_number = type(value) in PYTHON_SCALARS
    is_alike = type(value) is Array and value._backend is xp and value._dtype is x._dtype
    layout = None
    if signature and (is_number or is_alike):
        layout = _layouts.get(signature) or _element(x, signature[1])
    if layout is None or layout.shape != (() if is_number else value._shape):
        xp._setitem(x, key, value)
        if signature and is_alike and layout is None and value._shape:
            read(x, key)
        return
    view = Array(xp, x._engine, View(x._held.storage, layout), x._dtype, layout.shape)
    try:
        x._engine._assign(view, xp._in_dtype(value, x._dtype))
    except INPUT_ERRORS as error:
        prefix_op_name(error, "setitem")
        raise


def _element(x: Array, key: tuple[Any, ...]) -> Element | None:
    """For an integer within each axis, of a small array that a GPU holds."""
    storage, layout, engine = x._held.storage, x._held.layout, x._engine
    if len(key) != len(x._shape) or (layout and not layout.strided):
        return None
    strides, offset = layout.strided if layout else (row_strides(x._shape), 0)
    for position, length, stride in zip(key, x._shape, strides, strict=False):
        if type(position) is not int or not -length <= position < length:
            return None
        offset += position % length * stride
    data = storage.data
    if type(data) is np.ndarray or data.nbytes > COPIED_BYTES:
        return None
    is_free = recording.is_on(engine) and not storage.tracers  # type: ignore[arg-type]
    return Element(data.shape, offset) if is_free else None


def _signature(x: Array, key: Any) -> tuple[Any, ...] | None:
    """None where a subclass, or whatever watches the call, must see it."""
    spelling = x._shape and x._backend._is_stock and current_scope().is_plain and _spelled(key)
    return (x._held.layout or x._shape, spelling) if spelling else None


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
