"""NumPy's format for one array, which gets the name of its file."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from .npz import DAMAGE as DAMAGE
from .npz import values_of
from .stored import Entry, Metadata


def read(file: BinaryIO, metadata: Metadata) -> Iterator[Entry]:
    name = Path(file.name).stem
    yield name, values_of(name, file)
