"""The short way for large elementwise work whose operands the GPU already has."""

from __future__ import annotations

from typing import Any

from ..array.array import Array
from ..array.handle import HostArray
from ..dispatch.scope import PLAIN, current_scope
from ..engines.mlx.storage import Storage
from . import placement, site
from .arguments import NUMBERS
from .calls import call, wants_float_errors
from .function import Function
from .residence import Residence, lock


def elementwise(function: Function, cls: Any, *operands: Any) -> Any:
    """Any other call of a ufunc with no options goes the long way."""
    if function.is_elementwise and current_scope() is PLAIN:
        with lock:
            if (result := _computed(function, cls, operands)) is not None:
                return cls._adopting(result)
    return call(function, cls, operands, {})


def _computed(function: Function, cls: Any, operands: tuple[Any, ...]) -> Array | None:
    forms, homes, size = [], [], 0
    for x in operands:
        if type(x) is cls:
            if (x := _form(home := x._home, x._values)) is None:
                return None
            homes.append(home)
            size = max(size, x.size)
        elif type(x) not in NUMBERS:
            return None
        forms.append(x)
    cost = function.cost
    saving = size * cost.nanoseconds / 1e3 - cost.latency
    if saving <= placement.wariness(cost.latency) or wants_float_errors():
        return None
    try:
        result: Array = function.gpu(site.gpu, *forms)  # type: ignore[misc]
    except Exception:  # The long way hands it to NumPy.
        return None
    if type(result._held) is not Storage or result._held.checks or not result.size:
        return None
    placement.earn(saving, homes)
    return None if any(result._held is home.gpu._held for home in homes) else result


def _form(home: Residence | None, values: HostArray | None) -> Array | None:
    """None also while the array is paying for its way back, of which the long way keeps count."""
    if home is None or home.gpu is None or home.paid:
        return None
    return home.view_on_gpu(values)


def stored(home: Residence, target: HostArray, value: Any) -> bool:
    """Whether it has written one of our arrays to a view of its own dtype and shape."""
    with lock:
        if home.on_host or current_scope() is not PLAIN or not target.flags.writeable:
            return False
        view, form = _form(home, target), _form(value._home, value._values)
        if view is None or form is None or (view.dtype, view.shape) != (form.dtype, form.shape):
            return False
        view._assign(form)
        return True
