"""Functions that are compiled ahead of time, and can be stored."""

from __future__ import annotations

import hashlib
import io
import json
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._files import write_atomically
from ...array import trees
from ...array.array import Array
from ...array.dtypes import DType, as_dtype
from ...array.errors import TraceError
from ...dispatch.family import Family
from ...engines.devices import Device
from ...engines.mlx.storage import compute_together
from ...transforms.compilation import compile
from ..queries import device_kind
from ..streams import Stream, on_stream
from .lengths import Batched
from .listing import listing
from .player import Player, UnmetRequirement
from .program import Program
from .writer import ProgramWriter

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: Version 2 adds users' containers, and 3 open lengths. A file has the least that it needs.
FORMAT_VERSION = 3
_MAGIC = b"MLXBEXEC"
#: The magic, the format's version, and the SHA-256 of all that follows.
_HEADER = struct.Struct("<8sI32s")


@dataclass(frozen=True)
class ArraySpec:
    """Stands for an array in a signature. None is a length that varies with the batch."""

    shape: tuple[int | None, ...]
    dtype: DType

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Executable:
    """A function for one set of shapes, dtypes and other arguments, on one device.

    Arrays that the function took from outside are constants of it, with the values they had.
    """

    #: The arguments and the keywords, with an `ArraySpec` for each array.
    input_signature: tuple[Any, ...]
    #: The result, in the same form.
    output_signature: Any

    def __init__(self, backend: MLXBackend, program: Program) -> None:
        self._backend, self._program = backend, program
        player = Player(program, backend)
        self._function = compile(player.block(program.main, {}))
        specs = [ArraySpec(tuple(shape), as_dtype(dtype)) for dtype, shape in program.types]
        self.input_signature = tuple(player.decode(program.main["parameters"], specs))
        self.output_signature = _specs(player.decode(program.main["result"], specs))

    @property
    def device(self) -> Device:
        """The device that it runs on."""
        return self._backend._device

    @property
    def graph(self) -> str:
        """The calls that it makes, as text."""
        return listing(self._program)

    @cached_property
    def fingerprint(self) -> str:
        """Equal in every process for the same calls, constants and kind of device."""
        digest = hashlib.sha256(self._description())
        for values in self._program.constants:
            digest.update(f"{values.dtype.str}{values.shape}".encode() + values.tobytes())
        return digest.hexdigest()

    def __call__(self, *args: Any, stream: Stream | None = None, **kwargs: Any) -> Any:
        """Run it, on `stream` if one is given."""
        given = _specs((args, kwargs))
        lengths: set[int | None] = set()
        if not _fits(_comparable(self.input_signature), _comparable(given), lengths):
            raise ValueError(f"this executable takes {self.input_signature}, but got {given}")
        if len(lengths) > 1:
            raise ValueError(f"this executable takes batch axes of one length, but got {given}")
        if stream is not None and stream._state.place != self.device._mlx_engine.processor.place:
            raise ValueError(f"an executable for {self.device} cannot run on {stream.device}")
        with on_stream(stream):
            args, kwargs = trees.map_arrays(self._backend.asarray, (args, kwargs))
            return self._function(*args, **kwargs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file, whole or not at all."""
        description = np.frombuffer(self._description(), np.uint8)
        np.savez(archive := io.BytesIO(), description, *self._program.constants)
        checksum = hashlib.sha256(archive.getbuffer()).digest()
        version = 3 if self._program.takes_any_length else 2 if self._program.classes else 1
        header = _HEADER.pack(_MAGIC, version, checksum)
        write_atomically(path, lambda file: file.writelines([header, archive.getbuffer()]))

    def __repr__(self) -> str:
        return f"<Executable {self.fingerprint[:12]} on {self.device}>"

    def _description(self) -> bytes:
        device, program = self.device, self._program
        facts = {"device_kind": device_kind(device), "precision": device.precision}
        return json.dumps(facts | {"main": program.main, "types": program.types}).encode()


def _specs(tree: Any) -> Any:
    return trees.map_arrays(lambda x: ArraySpec(x.shape, x.dtype), tree)


def _comparable(tree: Any) -> Any:
    """Equal only for equal types and values, whatever the order of a dict."""
    if isinstance(tree, dict):
        return {key: _comparable(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return isinstance(tree, list), [_comparable(item) for item in tree]
    if not isinstance(tree, ArraySpec) and (kind := trees.kind_of(tree.__class__)):
        return type(tree), _comparable(kind.split(tree))
    if isinstance(tree, np.ndarray):
        return tree.dtype, tree.shape, tree.tobytes()
    return tree if isinstance(tree, ArraySpec) else repr(tree)


def _fits(wanted: Any, given: Any, lengths: set[int | None]) -> bool:
    """For two results of `_comparable`. It notes the lengths that stand where any may."""
    if type(wanted) is not type(given):
        return False
    if isinstance(wanted, ArraySpec):
        if wanted.dtype is not given.dtype or len(wanted.shape) != len(given.shape):
            return False
        pairs = list(zip(wanted.shape, given.shape, strict=True))
        lengths.update(length for fixed, length in pairs if fixed is None)
        return all(fixed in (None, length) for fixed, length in pairs)
    if isinstance(wanted, dict):
        same_keys = wanted.keys() == given.keys()
        return same_keys and all(_fits(wanted[key], given[key], lengths) for key in wanted)
    if isinstance(wanted, list | tuple):
        parts = zip(wanted, given, strict=False)
        return len(wanted) == len(given) and all(_fits(*part, lengths) for part in parts)
    return bool(wanted == given)


def _read(path: Path) -> tuple[dict[str, Any], list[Any]]:
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if not header or not _MAGIC.startswith(header[: len(_MAGIC)]):
            raise ValueError(f"{path} is not an mlxbackend executable")
        content = file.read()
    _, version, checksum = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}; upgrade mlxbackend to load it")
    if hashlib.sha256(content).digest() != checksum:
        raise ValueError(f"{path} is truncated or damaged: its checksum does not match")
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        description, *constants = (archive[f"arr_{i}"] for i in range(len(archive)))
    return json.loads(description.tobytes()), constants


def _open_lengths(writer: ProgramWriter, xp: MLXBackend, args: Any, kwargs: Any) -> None:
    """Play the program for another length, and note which lengths differ."""
    program = writer.program
    player = Player(program, xp)
    try:
        compile(player.block(program.main, {}))(*args, **kwargs)
    except UnmetRequirement as error:
        place = writer.places.get(id(error.requirement), "a call")
        raise TraceError(
            f"compile_ahead: {place} ties the function to one length of the batch: {error}."
            " Take a length from x.shape, and use it only in arithmetic and in calls of ours"
        ) from None
    for number, other in player.shapes.items():
        shape = program.types[number][1]
        shape[:] = [one if one == two else None for one, two in zip(shape, other, strict=True)]


class Executables(Family):
    def compile_ahead(
        self, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Executable:
        """Compile `function` for arguments like these, which may be containers of arrays.

        An argument in `batch_axis(...)` may have any length along that axis.
        """
        if "stream" in kwargs:
            raise TypeError("compile_ahead: the keyword 'stream' is the executable's own")
        xp = self._xp
        given, structure = trees.flatten((args, kwargs), (Array, Batched))
        axes = [one.axis if isinstance(one, Batched) else None for one in given]
        # An array that is passed twice is two inputs.
        arrays = [
            xp.asarray(one.array if isinstance(one, Batched) else one).copy() for one in given
        ]
        batches = [(x, axis) for x, axis in zip(arrays, axes, strict=True) if axis is not None]
        if len(lengths := {x.shape[axis] for x, axis in batches}) > 1 or 0 in lengths:
            raise ValueError(
                f"compile_ahead: the batch axes need one length above 0, got {sorted(lengths)}"
            )
        # A second length shows what varies, and whether the function allows for that.
        doubled = [
            x if axis is None else xp.concat([x, x], axis=axis)
            for x, axis in zip(arrays, axes, strict=True)
        ]
        writer = ProgramWriter(axes)
        writer.program.main = {}
        args, kwargs = trees.unflatten(structure, doubled)
        compile(writer.block(function, writer.program.main))(*args, **kwargs)
        args, kwargs = trees.unflatten(structure, arrays)
        if batches:
            _open_lengths(writer, xp, args, kwargs)
        executable = Executable(xp, writer.program)
        engine = self._device._mlx_engine
        compute_together(engine.storages(trees.arrays_of(executable(*args, **kwargs))))
        return executable

    def load_executable(self, path: str | os.PathLike[str], /) -> Executable:
        """An executable from a file that was saved for this backend's kind of device."""
        facts, constants = _read(Path(path))
        device = self._device
        if facts["device_kind"] != device_kind(device):
            raise ValueError(
                f"{path} was compiled for a {facts['device_kind']} device, and this backend's is"
                f" {device_kind(device)}; compile it again here"
            )
        backend = self._xp._on(Device(device.kind, device.index, facts["precision"]))
        return Executable(backend, Program(facts["main"], constants, facts["types"]))
