"""Finds what a compiled function can read apart from its inputs, so that a change is noticed."""

import sys
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import mlx.core as mx
import numpy as np

from ..array.array import Array
from ..array.handle import HostArray
from . import mlx_state

_VALUES = (Array, mx.array, np.ndarray, np.generic, int, float, complex, str, type(None))
#: Their objects and functions hold none of the user's arrays.
_LIBRARIES = {*sys.stdlib_module_names, "mlx", "mlxbackend", "numpy", "scipy"}


def attributes_of(objects: Iterable[Any]) -> list[Any]:
    """The arrays and scalars that these objects hold, at any depth."""
    kinds = (*_VALUES, *mlx_state.holder_classes())
    return [one for one in _reachable(objects, ()) if isinstance(one, kinds)]


def are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(
        a is b or (type(a) is type(b) and np.isscalar(a) and repr(a) == repr(b))
        for a, b in zip(first, second, strict=True)
    )


def numpy_arrays_in_reach(roots: list[Any]) -> list[HostArray]:
    return [one for one in _in_reach(roots) if isinstance(one, np.ndarray)]


def holders_in_reach(roots: list[Any]) -> list[Any]:
    """MLX's modules and optimizers."""
    classes = mlx_state.holder_classes()
    found = _in_reach(roots) if classes else []
    return sorted(mlx_state.outermost([one for one in found if isinstance(one, classes)]), key=id)


def _in_reach(roots: list[Any]) -> list[Any]:
    """What the roots' code could read through the names that it mentions."""
    names = {"__call__", "__getitem__"}
    while True:
        found = list(_reachable(roots, names, by_name=True))
        functions = [one for one in found if type(one) is FunctionType and _is_users(one)]
        mentioned = {name for one in functions for name in _names_in(one.__code__)}
        if mentioned <= names:
            return found
        names |= mentioned


def _reachable(
    roots: Iterable[Any], names: Collection[str], by_name: bool = False
) -> Iterator[Any]:
    seen: dict[int, Any] = {}
    waiting = list(roots)
    while waiting:
        one = waiting.pop()
        if isinstance(one, _VALUES):
            yield one
        elif id(one) not in seen:
            yield seen.setdefault(id(one), one)
            waiting += _parts(one, names, by_name)


def _parts(one: Any, names: Collection[str], by_name: bool) -> Iterable[Any]:
    match one:
        case dict():  # A module's arrays are inputs of the trace, and may change.
            return one.values() if by_name or not isinstance(one, mlx_state.module_class()) else ()
        case list() | tuple() | deque():
            return one
        case MethodType():
            return one.__func__, one.__self__
        case partial():
            return one.func, one.args, one.keywords
        case property():
            return [one.fget]
        case FunctionType() if _is_users(one):
            cells = [cell.cell_contents for cell in one.__closure__ or () if cell != CellType()]
            mentioned = _names_in(one.__code__) if by_name else ()
            return (
                *cells,
                one.__defaults__,
                one.__kwdefaults__,
                *map(one.__globals__.get, mentioned),
            )
        case FunctionType():
            return [vars(one).get("__wrapped__")]
        case type() | ModuleType():
            return map(vars(one).get, names) if _is_users(one) else ()
    if not _is_users(type(one)) and type(one) is not SimpleNamespace:
        return ()
    classes = type(one).__mro__
    slots = [name for cls in classes for name in vars(cls).get("__slots__", ())]
    own = {name: getattr(one, name, None) for name in slots} | getattr(one, "__dict__", {})
    return [*map(own.get, names), *classes] if by_name else own.values()


def _is_users(one: Any) -> bool:
    if isinstance(one, FunctionType):  # A wrapper's `__module__` is that of what it wraps.
        module = one.__globals__.get("__name__", "")
    else:
        module = one.__name__ if isinstance(one, ModuleType) else one.__module__
    return module.partition(".")[0] not in _LIBRARIES


def _names_in(code: CodeType) -> list[str]:
    inner = [one for one in code.co_consts if isinstance(one, CodeType)]
    return [*code.co_names, *(name for one in inner for name in _names_in(one))]
