"""Finds a checkpoint's files and their formats, and reads their arrays one at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..array import trees
from . import gguf, npy, npz, safetensors
from .stored import Metadata, Unsupported, to_array

if TYPE_CHECKING:
    from .._backend import MLXBackend

_BY_ENDING = {".safetensors": safetensors, ".npz": npz, ".npy": npy, ".gguf": gguf}
_BY_START = {b"PK": npz, b"\x93NUMPY": npy, b"GGUF": gguf}
_PICKLES = (".bin", ".ckpt", ".pkl", ".pt", ".pth")
#: What a model's folder may hold, in the order in which to look.
_IN_FOLDERS = ("*.safetensors.index.json", "*.safetensors", "*.gguf", "*.npz")


def load(xp: MLXBackend, path: Path) -> tuple[dict[str, Any], Metadata]:
    """Each array by its name, and the metadata."""
    from tqdm import tqdm  # Late, which keeps our own import short.

    if path.suffix.lower() in _PICKLES:
        raise ValueError(f"{path} has the ending of a pickle, and no file is ever unpickled")
    path = _file_in(path) if path.is_dir() else path
    shards = _shards_of(path)
    files = list(dict.fromkeys(shards.values())) or [path]
    arrays: dict[str, Any] = {}
    metadata: Metadata = {}
    size = sum(one.stat().st_size for one in files)
    with tqdm(desc=path.name, total=size, unit="B", unit_scale=True, delay=1, disable=None) as bar:
        for file in files:
            done = bar.n + file.stat().st_size
            for name, x in _entries(xp, file, metadata):
                if not shards or shards.get(name) == file:
                    arrays[name] = x
                bar.update(min(sum(one.nbytes for one in trees.arrays_of(x)), done - bar.n))
            bar.update(done - bar.n)
    if missing := [name for name in shards if name not in arrays]:
        raise ValueError(f"{shards[missing[0]]} lacks {missing[0]!r}, which {path.name} lists")
    return {name: arrays[name] for name in shards or arrays}, metadata


def _file_in(folder: Path) -> Path:
    for pattern in _IN_FOLDERS:
        # macOS keeps a file's attributes in a hidden twin on other systems' disks.
        found = sorted(one for one in folder.glob(pattern) if not one.name.startswith("."))
        if len(found) > 1:
            raise ValueError(f"{folder} holds both {found[0].name} and {found[1].name}; name one")
        if found:
            return found[0]
    raise FileNotFoundError(f"{folder} holds no file of weights")


def _shards_of(path: Path) -> dict[str, Path]:
    """The file of each array, if this is an index."""
    if path.suffix.lower() != ".json":
        return {}
    try:
        listed = json.loads(path.read_bytes())["weight_map"]
        is_sound = listed and all(Path(file).name == file for file in listed.values())
    except (AttributeError, KeyError, TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise ValueError(f"{path} is no index: it needs a weight_map to files in its own folder")
    return {name: path.with_name(file) for name, file in listed.items()}


def _format_of(path: Path, start: bytes) -> ModuleType:
    """A model cache names a file by its hash, with no ending."""
    if start.startswith(b"version https://git-lfs"):
        raise ValueError(f"{path} is a Git LFS pointer; fetch the file with git lfs pull")
    if path.suffix.lower() in _BY_ENDING:
        return _BY_ENDING[path.suffix.lower()]
    if start[8:9] == b"{" and start[4:8] == bytes(4):
        return safetensors
    for magic, reader in _BY_START.items():
        if start.startswith(magic):
            return reader
    raise ValueError(f"{path} is in none of the formats safetensors, npz, npy and GGUF")


def _entries(xp: MLXBackend, path: Path, metadata: Metadata) -> Iterator[tuple[str, Any]]:
    with open(path, "rb") as file:
        reader = _format_of(path, file.read(32))
        file.seek(0)
        try:
            for name, stored in reader.read(file, metadata):
                yield name, trees.map_arrays(partial(to_array, xp, name), stored, np.ndarray)
        except Unsupported as error:
            raise ValueError(f"{path} is intact, but {error}") from None
        except reader.DAMAGE as error:
            raise ValueError(f"{path} is damaged or of another format: {error}") from error
