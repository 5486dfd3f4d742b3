"""The plans of elementwise ops, in which a scalar counts by its type and not by its value.

The first call with some dtypes and shapes takes the general way. If that comes to one route on the
operands as they are, its leaf is the whole plan.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, cast

from ..array.array import Array
from ..array.promotion import PYTHON_SCALARS
from .family import Family, Method
from .plans import Leaf
from .routing import Op
from .scope import current_scope

_CAPACITY = 512
_PLAIN_TYPES = {Array, *PYTHON_SCALARS}


def planned_by_type(
    general: Method, routed: Op, direct: Callable[..., Sequence[Array] | None]
) -> Method:
    """`direct(family, *given)` is what `general` hands to `routed`, if it only wraps scalars."""
    leaves = routed.leaves

    @wraps(general)
    def method(self: Family, /, *operands: Any, **misplaced: Any) -> Any:
        if misplaced or not current_scope().is_plain:
            return general(self, *operands, **misplaced)
        key: tuple[Any, ...] = (self._device,)
        for x in operands:
            key += (x._engine, x._dtype.name, x._shape) if type(x) is Array else (type(x),)
        leaf = leaves.get(key)
        if leaf and (result := leaf(self._xp, *operands)) is not None:
            return result
        result = general(self, *operands)
        if leaf is None:
            if len(leaves) >= _CAPACITY:
                leaves.clear()
            is_plain = Array in (types := set(map(type, operands))) and types <= _PLAIN_TYPES
            arrays = is_plain and direct(self, *operands)
            leaves[key] = (arrays and _leaf(self, routed, tuple(arrays), result)) or False
        return result

    return cast(Method, method)


def _leaf(family: Family, routed: Op, operands: tuple[Array, ...], result: Array) -> Leaf | None:
    engine = result._engine
    if not (result._shape or result._is_scalar):  # A leaf's 0-d result is a scalar.
        return None
    if any(x._engine is not engine for x in operands) or engine is not family._device._engine:
        return None
    choice = routed.settled(family._device, operands, {})
    return engine._leaf(choice, operands, {}, result) if choice else None
