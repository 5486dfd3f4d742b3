"""Reads the written part of the reference, from docs/reference/.

A file that is named for a submodule, such as nn.txt, describes that module's functions. The others
describe those of `mlxbackend`, and standard.txt has exactly those of the Array API standard.

A file is a list of blocks, each for one function or several:

    == elu celu
    A note, such as a difference from NumPy. It is reStructuredText, as are the fields.
    :alpha: A parameter, for those of the functions that have it. A field goes on
      in indented lines.
    :returns: The result.
    :runs: Where it runs. For an op, the table of routes gives that.
    >>> print(xp.nn.elu([0.0, 2.0]))
    [0. 2.]

A long list of names takes several lines that start with `==`, and `== *` means every function that
the file names. A function's notes add up, and a later field replaces an earlier one. The example
comes last, with what it prints on the CPU. Lines that start with `#` are comments.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import mlxbackend

FOLDER = Path(__file__).parent.parent / "reference"
MODULES: list[ModuleType] = [
    mlxbackend,
    *filter(inspect.ismodule, (getattr(mlxbackend, name) for name in mlxbackend.__all__)),
]


@dataclass
class Entry:
    notes: list[str] = field(default_factory=list)
    #: By a parameter's name, or "returns" or "runs".
    fields: dict[str, str] = field(default_factory=dict)
    example: str = ""


class Block(NamedTuple):
    #: Such as "sum" or "linalg.svd", as in the table of routes.
    names: list[str]
    entry: Entry


def short_name(module: ModuleType, name: str) -> str:
    return f"{module.__name__}.{name}".removeprefix("mlxbackend.")


def public_functions() -> dict[str, Callable[..., Any]]:
    return {
        short_name(module, name): getattr(module, name)
        for module in MODULES
        for name in module.__all__
        if inspect.isroutine(getattr(module, name))
    }


def read_entries() -> dict[str, Entry]:
    entries: dict[str, Entry] = defaultdict(Entry)
    for names, part in read_blocks():
        for entry in map(entries.__getitem__, names):
            entry.notes += part.notes
            entry.fields |= part.fields
            entry.example += part.example
    return dict(entries)


def read_blocks(files: str = "*.txt") -> Iterator[Block]:
    for path in sorted(FOLDER.glob(files)):
        prefix = f"{path.stem}." if path.stem in mlxbackend.__all__ else ""
        text = re.sub(r"(?m)^#.*\n", "", path.read_text("utf-8"))
        _, *parts = re.split(r"(?m)((?:^== .*\n)+)", text)
        headers = [header.replace("==", "").split() for header in parts[::2]]
        everything = sorted({name for names in headers for name in names} - {"*"})
        for names, body in zip(headers, parts[1::2], strict=True):
            meant = everything if names == ["*"] else names
            yield Block([prefix + name for name in meant], _parse(body))


def _parse(body: str) -> Entry:
    prose, prompt, example = body.partition(">>> ")
    note, *fields = (" ".join(part.split()) for part in re.split(r"(?m)^:(\w+): ", prose))
    return Entry(
        notes=[note] if note else [],
        fields=dict(zip(fields[::2], fields[1::2], strict=True)),
        example=f"{prompt}{example.rstrip()}\n" if prompt else "",
    )
