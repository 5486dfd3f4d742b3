"""MLX's modules and optimizers, which keep arrays of their own and change them in place.

A transform lends such an object traced arrays while its function runs, and then gives it its own.
"""

import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import Any

import mlx.core as mx
from mlx.utils import tree_map

from ..array import trees
from ..array.named_trees import named_leaves
from ..engines.mlx import probes


def _imported(module: str, name: str) -> tuple[type, ...]:
    """A class of MLX's, unless the user has not imported it, and so has no object of it."""
    found = getattr(sys.modules.get(module), name, None)
    return (found,) if found else ()


def module_class() -> tuple[type, ...]:
    return _imported("mlx.nn", "Module")


def holder_classes() -> tuple[type, ...]:
    return module_class() + _imported("mlx.optimizers", "Optimizer")


def trainable(module: Any) -> Any:
    """Its trainable parameters as our arrays, which a module's container kind makes of them."""
    bare = module_class()[0]()
    bare["parameters"] = module.trainable_parameters()
    kind = trees.kind_of(bare.__class__)
    assert kind
    return kind.split(bare)[0].get("parameters", {})


def is_module(holder: Any) -> bool:
    return isinstance(holder, dict)


def outermost(holders: Sequence[Any]) -> list[Any]:
    """Each once, and no module that is a part of another."""
    parts = {
        id(part) for one in holders if is_module(one) for part in one.modules() if part is not one
    }
    return list({id(one): one for one in holders if id(one) not in parts}.values())


def read(holder: Any) -> Any:
    """All its arrays, in dicts and lists that are not its own."""
    if is_module(holder):
        return holder.filter_and_map(lambda _, __, x: isinstance(x, dict | list | mx.array))
    return tree_map(lambda x: x, holder.state)


def write(holder: Any, state: Any) -> None:
    if is_module(holder):
        holder.update(state)
    else:
        holder.state = state


@contextmanager
def lent(holders: Sequence[Any], states: Sequence[Any], own: Sequence[Any]) -> Iterator[None]:
    try:
        for one in zip(holders, states, strict=True):
            write(*one)
        yield
    finally:
        for one in zip(holders, own, strict=True):
            write(*one)


class _Place:
    """Stands for a holder among a call's arguments. A module counts by its structure alone."""

    def __init__(self, position: int, holder: Any) -> None:
        self.position, self._key = position, (position, is_module(holder) or holder)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Place) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def hidden(arguments: Any) -> tuple[Any, list[Any]]:
    """The arguments without their holders, and those."""
    classes = holder_classes()
    holders, structure = trees.flatten(arguments, classes) if classes else ([], None)
    if not holders:
        return arguments, []
    return trees.unflatten(structure, starmap(_Place, enumerate(holders))), holders


class State:
    """The arrays of some holders, as they are now."""

    def __init__(self, holders: Sequence[Any]) -> None:
        self.holders, self.own = holders, list(map(read, holders))
        self.arrays, self.structure = trees.flatten(self.own, mx.array)

    def start(self) -> bool:
        """Keeps the lazy work of many steps from piling up. False if MLX is tracing."""
        return not self.arrays or probes.start_unless_tracing(self.arrays)

    def revealed(self, arguments: Any) -> Any:
        """Undoes `hidden`."""
        if not self.holders:
            return arguments
        return trees.map_arrays(lambda one: self.holders[one.position], arguments, _Place)

    def replace(self, structure: Any, arrays: Sequence[mx.array]) -> None:
        for one in zip(self.holders, trees.unflatten(structure, arrays), strict=True):
            write(*one)

    def signature(self) -> Hashable:
        """Equal for states that differ only in the values of their arrays."""
        arrays = [(name, x.dtype, x.shape) for name, x in named_leaves(self.own, mx.array)]
        return *arrays, *[_settings(part) for one in self.holders for part in _parts(one)]

    def lending(self, arrays: Sequence[mx.array]) -> Any:
        return lent(self.holders, trees.unflatten(self.structure, arrays), self.own)


def _parts(holder: Any) -> list[Any]:
    if is_module(holder):
        return holder.modules()  # type: ignore[no-any-return]
    return [holder, *[x for one in getattr(holder, "optimizers", ()) for x in _parts(one)]]


def _settings(part: Any) -> Hashable:
    """Such as the training mode, the frozen names, a stride or a weight decay."""
    own = {**vars(part), **part} if is_module(part) else vars(part)
    skipped = ("_state", "_initialized")
    return type(part), *[(name, _key(x)) for name, x in own.items() if name not in skipped]


def _key(value: Any) -> Hashable:
    if isinstance(value, mx.array) or hasattr(value, "modules"):
        return None
    if isinstance(value, dict):
        return tuple([(name, _key(x)) for name, x in value.items()])
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    if isinstance(value, set):
        return frozenset(value)
    return value if isinstance(value, Hashable) and not trees.arrays_of(value) else id(value)
