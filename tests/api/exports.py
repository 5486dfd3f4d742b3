"""Writes out the functions of the public modules, since editors cannot see injected names."""

import ast
import importlib
import re
import textwrap
from pathlib import Path

from mlxbackend._catalogue import OWNERS, families

MARK = "# `make api` writes all that follows.\n"


def path_of(module):
    return Path(importlib.import_module(module).__file__)


def source_of(module):
    """The module's text as it should be: what precedes the mark, and then its exports."""
    head = path_of(module).read_text("utf-8").split(MARK)[0]
    owner, names = OWNERS[module], public_names_in(head)
    known_as = owner.__name__ if owner.__name__ in names else f"_{owner.__name__}"
    text = head + MARK
    for title, methods in families(owner).items():
        text += f"\n# {title}\n"
        text += "".join(f"{name} = _of({known_as}.{name})\n" for name in methods)
        names.update(methods)
    listing = textwrap.fill(" ".join(f'"{name}",' for name in sorted(names, key=as_ruff)), width=96)
    return f"{text}\n__all__ = [\n{textwrap.indent(listing, '    ')}\n]  # fmt: skip\n"


def as_ruff(name):
    """Sorts int8 before int16."""
    return re.sub(r"\d+", lambda number: number[0].zfill(3), name)


def public_names_in(source):
    names = set()
    for statement in ast.walk(ast.parse(source)):
        if isinstance(statement, ast.ImportFrom):
            names.update(alias.asname or alias.name for alias in statement.names)
        elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            names.add(statement.targets[0].id)
    return {name for name in names if not name.startswith("_") or name.startswith("__array_")}


if __name__ == "__main__":
    for module in OWNERS:
        path_of(module).write_text(source_of(module), "utf-8")
