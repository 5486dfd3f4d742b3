"""NumPy's format: a zip archive with one .npy file for each array."""

import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, BinaryIO

from numpy.lib import format as npy

from ..array.array import Array
from ..array.handle import HostArray
from .stored import Entry, Metadata, Unsupported, to_stored

#: What zipfile and NumPy raise for bytes that are not what they should be.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)
#: Words of NumPy's errors for a member that is sound, and what they mean.
_REFUSALS = {
    "Object arrays": "it holds Python objects, and no file is ever unpickled",
    "dtype descriptor": "NumPy does not know its dtype ({})",
    "magic string": "it is no .npy file",
    "max_header_size": "its dtype has fields",
}
#: Where a zip archive's closing record holds its number of members.
_COUNT_FROM_END = 12
_METADATA = "__metadata__.json"


def write(file: BinaryIO, arrays: Mapping[str, Array], metadata: Metadata) -> None:
    """Not by `np.savez`, whose own keywords an array's name could clash with."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, x in arrays.items():
            if "\0" in name:
                raise ValueError(f"save_weights: a name in an npz file cannot be {name!r}")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, to_stored(x))
        if metadata:
            archive.writestr(_METADATA, json.dumps(metadata))


def read(file: BinaryIO, metadata: Metadata) -> Iterator[Entry]:
    with zipfile.ZipFile(file) as archive:
        _require_every_member(file, archive)
        for member in archive.infolist():
            # Zipping a folder adds an entry for it, and the Finder adds each file's attributes.
            is_folder = member.is_dir() and not member.file_size
            if member.filename == _METADATA:
                metadata.update(json.loads(archive.read(member)))
            elif not (is_folder or member.filename.startswith("__MACOSX/")):
                name = member.filename.removesuffix(".npy")
                with archive.open(member) as content:
                    yield name, values_of(name, content)


def values_of(name: str, content: IO[bytes]) -> HostArray:
    try:
        values: HostArray = npy.read_array(content, allow_pickle=False)
    except ValueError as error:
        while content.read(1 << 20):  # Only a read to the end tests the checksum.
            pass
        for words, what in _REFUSALS.items():
            if words in str(error):
                raise Unsupported(name, what.format(error)) from None
        raise
    if content.read(1):
        raise ValueError(f"{name} holds more than its header says")
    return values


def _require_every_member(file: BinaryIO, archive: zipfile.ZipFile) -> None:
    """A damaged length in the directory hides the members after it, and zipfile does not notice."""
    file.seek(-_COUNT_FROM_END - len(archive.comment), os.SEEK_END)
    stated, listed = int.from_bytes(file.read(2), "little"), len(archive.filelist)
    if stated != min(listed, 0xFFFF):
        raise ValueError(f"it should hold {stated} arrays, and its directory lists {listed}")
