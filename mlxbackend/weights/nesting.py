"""A container's structure as JSON, which a file keeps in its metadata.

A node is {"array": name}, {"value": a number, text, truth value or null}, or one of "list",
"tuple", "quantized" and "dict" with a list of children. A dict's children are pairs of a key and a
node. Other containers are stored as dicts, since loading a class could run its code.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import mlx.core as mx

from ..array import trees
from ..array.array import Array
from ..ops.quantization import Quantized

KEY = "mlxbackend.nesting"
VERSION = 1
#: An optimizer of MLX's keeps its state in its own arrays.
ARRAYS = (Array, mx.array)

_PLAIN = (bool, int, float, str, type(None))
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "quantized": Quantized._make}


def describe(tree: Any, names: Iterator[str]) -> str:
    """`names` are those of its arrays, in order."""

    def node(x: Any, path: str) -> dict[str, Any]:
        if isinstance(x, ARRAYS):
            return {"array": next(names)}
        if (kind := trees.kind_of(x.__class__)) is None:
            if type(x) not in _PLAIN:
                raise TypeError(f"cannot store {path}, which is of type {type(x).__name__}")
            return {"value": x}
        parts = kind.split(x)[0].items()
        children = [[key, node(child, path + kind.step.format(key))] for key, child in parts]
        if form := {list: "list", tuple: "tuple", Quantized: "quantized"}.get(type(x)):
            return {form: [child for _, child in children]}
        if odd := [key for key, _ in parts if type(key) not in _PLAIN]:
            raise TypeError(f"cannot store the key {odd[0]!r} of {path}")
        return {"dict": children}

    return json.dumps({"version": VERSION, "tree": node(tree, "arrays")})


def version_of(description: str) -> int:
    return int(json.loads(description)["version"])


def rebuild(description: str, arrays: Mapping[str, Array]) -> Any:
    def built(node: dict[str, Any]) -> Any:
        ((form, content),) = node.items()
        if form == "dict":
            return {key: built(child) for key, child in content}
        if form in _SEQUENCES:
            return _SEQUENCES[form](map(built, content))
        return arrays[content] if form == "array" else content

    return built(json.loads(description)["tree"])
