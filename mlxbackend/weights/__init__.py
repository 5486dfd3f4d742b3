"""Files of named arrays. `Weights` is the backend's mixin, and each format has a module."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mlx.core as mx

from .._files import write_atomically
from ..array import trees
from ..array.array import Array
from ..array.errors import INPUT_ERRORS, prefix_op_name
from ..array.named_trees import by_name, require_same_names
from ..dispatch.family import Family
from . import loading, nesting, npz, safetensors

_WRITERS = {".safetensors": safetensors, ".npz": npz}


class Weights(Family):
    def save_weights(
        self,
        path: str | os.PathLike[str],
        arrays: Any,
        /,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        """Write a container of arrays to a .safetensors or .npz file, whole or not at all.

        It may be nested, and may hold quantized arrays, MLX's arrays, numbers, text and None.
        """
        if (writer := _WRITERS.get(Path(path).suffix.lower())) is None:
            raise ValueError(f"{path} must end in {' or '.join(_WRITERS)}")
        try:
            named, notes = self._flattened(arrays, dict(metadata or {}))
        except INPUT_ERRORS as error:
            prefix_op_name(error, "save_weights")
            raise
        write_atomically(path, lambda file: writer.write(file, named, notes))

    def load_weights(
        self, path: str | os.PathLike[str], /, *, like: Any = None, return_metadata: bool = False
    ) -> Any:
        """What a file holds, on this device: the container that was saved, or a dict of arrays.

        `path` is a safetensors, npz, npy or GGUF file, an index of shards, or a model's folder.
        With `like`, the result is a container like that one, whose arrays have the file's values.
        """
        arrays, metadata = loading.load(self._xp, Path(path))
        tree: Any = arrays
        if (description := metadata.pop(nesting.KEY, None)) is not None:
            try:
                is_known = nesting.version_of(description) <= nesting.VERSION
                tree = is_known and nesting.rebuild(description, arrays)
            except safetensors.DAMAGE as error:
                raise ValueError(f"{path} is damaged: its nesting is wrong ({error!r})") from error
            if not is_known:
                raise ValueError(f"{path} was written by a later mlxbackend; upgrade to load it")
        if like is not None:
            tree = self._filled(like, by_name(tree), str(path))
        return (tree, metadata) if return_metadata else tree

    def _flattened(
        self, tree: Any, metadata: dict[str, str]
    ) -> tuple[dict[str, Array], dict[str, str]]:
        if trees.kind_of(tree.__class__) is None:
            if not isinstance(tree, Mapping):
                raise TypeError(f"needs a container of arrays, got a {type(tree).__name__}")
            tree = dict(tree)
        if not all(isinstance(one, str) for pair in metadata.items() for one in pair):
            raise TypeError("the keys and the values of metadata must be text")
        if nesting.KEY in metadata:
            raise ValueError(f"the key {nesting.KEY!r} of metadata is reserved")
        named = by_name(tree, nesting.ARRAYS)
        is_flat = isinstance(tree, dict) and list(tree) == list(named)
        if not is_flat:
            metadata[nesting.KEY] = nesting.describe(tree, iter(named))
        adopted = {name: self._xp.asarray(x) for name, x in named.items() if type(x) is mx.array}
        return named | adopted, metadata

    def _filled(self, like: Any, arrays: dict[str, Array], source: str) -> Any:
        models = by_name(like, nesting.ARRAYS)
        require_same_names(models, arrays, source)
        for name, model in models.items():
            if model.shape != arrays[name].shape:
                shapes = f"{arrays[name].shape}, and `like` has {model.shape}"
                raise ValueError(f"{source} has {name!r} in shape {shapes}")
        values = [
            self._xp.to_mlx(arrays[name]) if type(model) is mx.array else arrays[name]
            for name, model in models.items()
        ]
        return trees.unflatten(trees.flatten(like, nesting.ARRAYS)[1], values)
