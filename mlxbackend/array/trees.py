"""Containers of arrays, which every transform, executable, feed and collective takes apart alike.

Lists, tuples, named tuples, dicts and dataclasses are containers, and so is a registered class.
Anything else is a leaf.
"""

import dataclasses
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from .array import Array

T = TypeVar("T")
#: By position, key or field.
Children: TypeAlias = dict[Any, Any]


class ContainerKind(NamedTuple):
    #: Gives the children, and all else that it takes to build the container again.
    split: Callable[[Any], tuple[Children, Any]]
    #: Takes the class, that rest, and the children.
    join: Callable[[Any, Any, Children], Any]
    #: How a path names a child.
    step: str = "[{!r}]"


def _split_dataclass(node: Any) -> tuple[Children, Any]:
    """What `__post_init__` has added counts too, so that no array stays behind."""
    fields = dataclasses.fields(node)
    children = {one.name: getattr(node, one.name) for one in fields} | getattr(node, "__dict__", {})
    static = [one.name for one in fields if one.metadata.get("static")]
    return children, tuple([(name, children.pop(name)) for name in static])


def _join_dataclass(cls: Any, static: Any, children: Children) -> Any:
    node = object.__new__(cls)
    for name, value in (*static, *children.items()):
        object.__setattr__(node, name, value)  # It may be frozen.
    return node


_SEQUENCE = ContainerKind(
    lambda node: (dict(enumerate(node)), None), lambda cls, _, children: cls(children.values())
)
_NAMED_TUPLE = ContainerKind(
    lambda node: (dict(zip(node._fields, node, strict=True)), None),
    lambda cls, _, children: cls._make(map(children.get, cls._fields)),
    ".{}",
)
_DATACLASS = ContainerKind(_split_dataclass, _join_dataclass, ".{}")
_KINDS: dict[type, ContainerKind] = {
    # The constructor of a subclass may take anything, so one that is not listed becomes a dict.
    dict: ContainerKind(lambda node: (node, None), lambda _, __, children: children),
    OrderedDict: ContainerKind(lambda node: (node, None), lambda cls, _, items: cls(items)),
    defaultdict: ContainerKind(
        lambda node: (node, node.default_factory), lambda cls, default, items: cls(default, items)
    ),
}
_FAMILIES: dict[type, ContainerKind] = {}


def register_container(
    cls: type[T],
    flatten: Callable[[T], tuple[Sequence[Any], Hashable]],
    unflatten: Callable[[Any, Sequence[Any]], T],
    /,
) -> None:
    """Let transforms, executables, feeds and collectives reach the arrays in objects of a class.

    `flatten(obj)` gives a list of children, each an array or a container, and the rest of the
    object as one hashable value. `unflatten(rest, children)` builds such an object.
    """
    if not (isinstance(cls, type) and callable(flatten) and callable(unflatten)):
        raise TypeError("register_container: needs a class and two functions")
    if cls in (Array, list, tuple) or cls.__module__ in ("builtins", "collections"):
        raise ValueError(f"register_container: {cls.__name__} has a fixed meaning")

    def split(node: T) -> tuple[Children, Any]:
        parts = flatten(node)
        if not (type(parts) is tuple and len(parts) == 2 and isinstance(parts[0], list | tuple)):
            raise TypeError(f"flatten of {cls.__name__} must give a list of children, and the rest")
        return dict(enumerate(parts[0])), parts[1]

    _KINDS[cls] = ContainerKind(split, lambda _, rest, items: unflatten(rest, [*items.values()]))
    kind_of.cache_clear()


def register_family(base: type, kind: ContainerKind) -> None:
    """For a class and all its subclasses."""
    _FAMILIES[base] = kind
    kind_of.cache_clear()


@lru_cache(maxsize=1024)
def kind_of(cls: type) -> ContainerKind | None:
    if cls in _KINDS:
        return _KINDS[cls]
    for base, kind in _FAMILIES.items():
        if issubclass(cls, base):
            return kind
    if issubclass(cls, list | tuple):
        return _NAMED_TUPLE if hasattr(cls, "_fields") else _SEQUENCE
    if dataclasses.is_dataclass(cls):
        return _DATACLASS
    return _KINDS[dict] if issubclass(cls, dict) else None


def leaves(tree: Any, path: str = "", *, sort: bool = False) -> Iterator[tuple[str, Any]]:
    """Each leaf with its path. With `sort`, the order in which a dict was filled does not count."""
    kind = kind_of(tree.__class__)
    if kind is None:
        yield path, tree
        return
    children = kind.split(tree)[0]
    for key in sorted(children, key=repr) if sort and isinstance(tree, dict) else children:
        yield from leaves(children[key], path + kind.step.format(key), sort=sort)


def arrays_of(tree: Any) -> list[Array]:
    if isinstance(tree, Array):
        return [tree]
    kind = kind_of(tree.__class__)
    if kind is None:
        return []
    found = []
    for child in tree if kind is _SEQUENCE else kind.split(tree)[0].values():
        found += [child] if type(child) is Array else arrays_of(child)
    return found


def require_arrays(tree: Any, path: str, refusal: str) -> None:
    """Every leaf is an array or None. `refusal` has `{}` where the one that is not is named."""
    for place, leaf in leaves(tree, path):
        if leaf is not None and not isinstance(leaf, Array):
            raise TypeError(refusal.format(f"{place}, which is of type {type(leaf).__name__}"))


def arrays_like(model: Any, tree: Any, what: str) -> list[Array]:
    """The arrays of `tree` that stand where `model` has its own, which they must match in shape."""
    if isinstance(model, Array):
        if not isinstance(tree, Array) or tree.shape != model.shape:
            found = f"shape {tree.shape}" if isinstance(tree, Array) else type(tree).__name__
            raise ValueError(f"{what} must have an array of shape {model.shape}, got {found}")
        return [tree]
    kind, other_kind = kind_of(model.__class__), kind_of(tree.__class__)
    if kind is None or not arrays_of(model):
        return []
    own, other = kind.split(model)[0], other_kind.split(tree)[0] if other_kind else {}
    if isinstance(model, list | tuple) and isinstance(tree, list | tuple) and len(own) == len(tree):
        other = dict(zip(own, tree, strict=True))
    if own.keys() != other.keys():
        raise ValueError(f"{what} does not have the structure of the arrays that it is for")
    return [x for key in own for x in arrays_like(own[key], other[key], what)]


class _Branch(NamedTuple):
    """A container in a structure. Users' classes only ever get real arrays."""

    cls: type
    kind: ContainerKind
    rest: Any
    children: Children


#: Where an array stood.
_SLOT = object()


def flatten(tree: Any, kinds: Any = Array) -> tuple[list[Any], Any]:
    """The arrays of a tree, and its structure."""
    arrays: list[Any] = []
    return arrays, _structure(tree, kinds, arrays)


def _structure(node: Any, kinds: Any, arrays: list[Any]) -> Any:
    if isinstance(node, kinds):
        arrays.append(node)
        return _SLOT
    if (kind := kind_of(node.__class__)) is None:
        return node
    count, (children, rest) = len(arrays), kind.split(node)
    children = {key: _structure(child, kinds, arrays) for key, child in children.items()}
    if len(arrays) == count and not isinstance(node, list | tuple | dict):
        return node  # An object that holds no array keeps its identity.
    return _Branch(type(node), kind, rest, children)


def unflatten(structure: Any, arrays: Iterable[Any]) -> Any:
    return _built(structure, iter(arrays))


def _built(node: Any, arrays: Iterator[Any]) -> Any:
    if type(node) is not _Branch:
        return next(arrays) if node is _SLOT else node
    children = {key: _built(child, arrays) for key, child in node.children.items()}
    return node.kind.join(node.cls, node.rest, children)


def map_arrays(function: Callable[[Any], Any], tree: Any, kinds: Any = Array) -> Any:
    """A tree of the same structure, with `function` applied to each array."""
    arrays, structure = flatten(tree, kinds)
    return unflatten(structure, list(map(function, arrays)))


def signature_of(tree: Any, others: list[Any]) -> Hashable:
    """Equal for trees that differ only in the values of their arrays. It lists the other leaves."""
    if isinstance(tree, Array):
        return tree._backend, tree.dtype.name, tree.shape, tree._is_scalar
    if kind := kind_of(tree.__class__):
        children, rest = kind.split(tree)
        parts = [(key, signature_of(child, others)) for key, child in children.items()]
        if rest is not None and arrays_of(rest):
            raise TypeError(f"the static part of a {type(tree).__name__} cannot hold an array")
        return type(tree), rest is None or signature_of(rest, others), *parts
    if not isinstance(tree, Hashable):
        raise TypeError(f"an argument must be an array or hashable, got a {type(tree).__name__}")
    others.append(tree)
    return type(tree), repr(tree) if isinstance(tree, float | complex) else tree  # 0.0 == -0.0
