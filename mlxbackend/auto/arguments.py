"""Finds our arrays among the arguments of a call, and makes ours of those in NumPy's result."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ..array.dtypes import FROM_NUMPY, DType
from .placed import Placed

#: The scalars of our dtypes.
NUMBERS: frozenset[type] = frozenset(
    [bool, int, float, complex, np.longlong, *[one.type for one in FROM_NUMPY]]
)
#: They hold no array, and NumPy's functions take them as they are.
_INERT = NUMBERS | {str, type(None), slice, type(...), type, range, DType, types.FunctionType}
_INERT |= {type(one) for one in FROM_NUMPY}


def unwrapped(values: Any, found: list[Any], cls: type) -> list[Any]:
    """With NumPy's views for our arrays. `found` gets those, and all that may be another's."""
    plain = []
    for x in values:
        kind = type(x)
        if kind is cls:
            found.append(x)
            x = x._values
        elif kind is tuple or kind is list:
            if not _INERT.issuperset(map(type, x)):
                x = kind(unwrapped(x, found, cls))
        elif kind not in _INERT:
            found.append(x)
        plain.append(x)
    return plain


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """`function` of each leaf of nested lists, tuples and keywords that may be an array."""
    kind = type(value)
    if kind is tuple or kind is list:
        is_plain = _INERT.issuperset(map(type, value))
        return value if is_plain else kind([mapped(function, item) for item in value])
    if kind is Keywords:
        return kind({name: mapped(function, item) for name, item in value.items()})
    if hasattr(kind, "_make") and isinstance(value, tuple):
        return kind._make([mapped(function, item) for item in value])
    return value if kind in _INERT else function(value)


class Keywords(dict[str, Any]):
    """Any other dict is an argument's own value."""


def map_call(function: Callable[[Any], Any], args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    return mapped(function, args), kwargs and mapped(function, Keywords(kwargs))


def wrapped(result: Any, operands: list[Any], cls: type[Placed], is_ours: bool = True) -> Any:
    """NumPy's result. Unless it `is_ours`, something else may hold it too."""
    if type(result) is not np.ndarray:
        if not isinstance(result, tuple | list):
            return result
        return mapped(lambda one: wrapped_part(one, operands, cls, is_ours), result)
    for x in operands:
        if result is x._values:
            return x
    if result.dtype not in FROM_NUMPY:
        return result
    if (base := result.base) is None:
        return cls._of(result) if is_ours else cls._borrowing(result)
    for x in operands:
        if (values := x._values) is None:
            continue
        if base is values or base is values.base or np.may_share_memory(result, values):
            return cls._of(result, x._settled())
    return cls._borrowing(result)


def wrapped_part(result: Any, operands: list[Any], cls: type[Placed], is_ours: bool) -> Any:
    """A later part may be this same array, or a view of it."""
    if type(result) is not np.ndarray:
        return result
    part = wrapped(result, operands, cls, is_ours)
    if type(part) is cls and len(operands) < 16:
        operands.append(part)
    return part
