"""Nested lists, tuples and dicts of arrays."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from .array import Array


def map_arrays(function: Callable[[Array], Any], tree: Any, kinds: Any = Array) -> Any:
    """A tree of the same structure, with `function` applied to each array."""
    return _map(function, tree, kinds)


def arrays_of(tree: Any) -> list[Array]:
    if isinstance(tree, Array):
        return [tree]
    if isinstance(tree, dict):
        tree = list(tree.values())
    return [x for item in tree for x in arrays_of(item)] if isinstance(tree, list | tuple) else []


class Slot:
    """Where an array stood in a tree."""


def hollowed(tree: Any) -> Any:
    return map_arrays(lambda _: Slot(), tree)


def filled(hollow: Any, arrays: Iterable[Array]) -> Any:
    remaining = iter(arrays)
    return _map(lambda _: next(remaining), hollow, Slot)


def signature_of(tree: Any) -> Hashable:
    """Equal for trees that differ only in the values of their arrays."""
    if isinstance(tree, Array):
        return tree._backend, tree.dtype.name, tree.shape
    if isinstance(tree, dict):
        return type(tree), *[(key, signature_of(value)) for key, value in tree.items()]
    if isinstance(tree, list | tuple):
        return type(tree), *map(signature_of, tree)
    if not isinstance(tree, Hashable):
        raise TypeError(f"an argument must be an array or hashable, got a {type(tree).__name__}")
    return type(tree), repr(tree) if isinstance(tree, float | complex) else tree  # 0.0 == -0.0


def _map(function: Callable[[Any], Any], tree: Any, leaf: type) -> Any:
    if isinstance(tree, leaf):
        return function(tree)
    if isinstance(tree, dict):
        return {key: _map(function, value, leaf) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        items = [_map(function, item, leaf) for item in tree]
        return getattr(type(tree), "_make", type(tree))(items)
    return tree
