"""Containers as users handle them: mapped over, or as arrays with dotted names."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import trees
from .array import Array


def named_leaves(tree: Any, kinds: Any = Array, name: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of these kinds, in the order of `trees.flatten`."""
    if isinstance(tree, kinds):
        yield name, tree
    elif kind := trees.kind_of(tree.__class__):
        for key, child in kind.split(tree)[0].items():
            yield from named_leaves(child, kinds, f"{name}.{key}" if name else str(key))


def by_name(tree: Any, kinds: Any = Array) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, x in named_leaves(tree, kinds):
        if name in named:
            raise ValueError(f"two arrays of the container would both be named {name!r}")
        named[name] = x
    return named


def require_same_names(wanted: Mapping[str, Any], given: Mapping[str, Any], what: str) -> None:
    for names, fault in ((wanted.keys() - given, "lacks"), (given.keys() - wanted, "also has")):
        if names:
            shown = ", ".join(map(repr, sorted(names)[:5])) + ", ..." * (len(names) > 5)
            raise ValueError(f"{what} {fault} {shown}")


def tree_flatten(tree: Any, /) -> dict[str, Array]:
    """The arrays of a container by their paths, such as "layers.0.weight"."""
    return by_name(tree)


def tree_unflatten(like: Any, arrays: Mapping[str, Array], /) -> Any:
    """A container like `like`, with the array of each path taken from `arrays`."""
    names = by_name(like)
    require_same_names(names, arrays, "tree_unflatten: the dict of arrays")
    return trees.unflatten(trees.flatten(like)[1], map(arrays.__getitem__, names))


def tree_map(function: Callable[..., Any], tree: Any, /, *others: Any) -> Any:
    """A container like `tree`, of `function` of each array and of those at its path in `others`.

    Leaves that are no arrays stay as they are.
    """
    if not others:
        return trees.map_arrays(function, tree)
    own, *rest = map(by_name, (tree, *others))
    for number, named in enumerate(rest, 2):
        require_same_names(own, named, f"tree_map: container {number}")
    results = [function(x, *[named[name] for named in rest]) for name, x in own.items()]
    return trees.unflatten(trees.flatten(tree)[1], results)
