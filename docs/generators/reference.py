"""The API reference: a page for each public module, and one for the classes."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import mlxbackend
from mlxbackend._catalogue import CONSTRUCTED_BY_USERS, OWNERS, families
from mlxbackend._route_table import op_names
from mlxbackend.ops.numpy.on_host import SHARED

from .entries import MODULES, Entry, read_entries, short_name
from .origins import differences_in_parameters, origins_of
from .route_table import where_it_runs

INDEX = """API reference
=============

All that these pages list is public, and so is :doc:`mlxbackend.numpy <../../numpy>`. Nothing
else is. Each function of ``mlxbackend`` is also a
method of :class:`~mlxbackend.MLXBackend`, and each of ``linalg``, ``fft``, ``special``, ``nn`` and
``random`` is an attribute of it.

- A function of the `Array API standard <https://data-apis.org/array-api/>`_, NumPy or SciPy links
  to their page for its parameters and its result, and its entry gives only what differs here.
  :doc:`Some differences <../../differences>` hold for all functions.
- **Runs** says where a call on a GPU's arrays is computed, and by which
  :doc:`route <../../routes>`. The GPU is Metal, and the call is outside transforms.
  :doc:`The table of routes <../route-table>` gives each dtype. Arrays on the CPU stay there.
- The examples follow ``import mlxbackend as xp``, and show what the CPU prints. On a GPU, Python's
  floats become float32, so the last digits differ.

.. toctree::
   :maxdepth: 1

"""

#: What holds for every function of a module.
INTRODUCTIONS = {
    "mlxbackend.nn": "Names, arguments and layouts are those of `torch.nn.functional`. In a shape,"
    " N is the batch and C the channels or classes. :doc:`Models <../../models>` is the guide.",
    "mlxbackend.random": "These draw from one state of the process, which `seed` sets. A seed gives"
    " the same numbers on the same kind of device, and they are not NumPy's numbers.",
    "mlxbackend.special": "These are not ufuncs, so they take no `out` or `where`. On the CPU, most"
    " need SciPy. :doc:`Special functions <../../special>` gives their accuracy and gradients.",
}

_entries = cache(read_entries)


def write_pages(folder: Path) -> None:
    pages = {"mlxbackend": module_page(mlxbackend), "classes": classes_page()}
    pages |= {module.__name__: module_page(module) for module in MODULES[1:]}
    (folder / "api").mkdir()
    for name, text in pages.items():
        (folder / "api" / f"{name}.rst").write_text(text, "utf-8")
    index = INDEX + "".join(f"   {name}\n" for name in pages)
    (folder / "api" / "index.rst").write_text(index, "utf-8")


def module_page(module: ModuleType) -> str:
    name = module.__name__
    groups = families(OWNERS[name]) if name in OWNERS else {}
    grouped = {function for functions in groups.values() for function in functions}
    shared = [one for one in module.__all__ if module is mlxbackend and one in SHARED]
    others = {one: getattr(module, one) for one in module.__all__ if one not in {*grouped, *shared}}
    groups["Other functions" if groups else "Functions"] = [
        one for one, value in others.items() if inspect.isroutine(value)
    ]
    if module is not mlxbackend:
        groups["Classes"] = [one for one, value in others.items() if inspect.isclass(value)]
    sections = [section(module, title, names) for title, names in groups.items() if names]
    # As plain text, or else each annotation `bool` would link to the dtype.
    if constants := [name for name, value in others.items() if _is_constant(value)]:
        sections += [heading("Constants", "-"), ", ".join(f"`{one}`" for one in constants)]
    if shared:
        sections += ["", heading("NumPy's own objects", "-")]
        sections += [f".. py:data:: {one}\n\n   `numpy.{one}` itself.\n" for one in shared]
        sections += [".. py:data:: ndarray\n\n   Another name of :class:`Array`.\n"]
    introduction = f".. automodule:: {name}\n\n{INTRODUCTIONS.get(name, '')}\n"
    return "\n".join([heading(name, "="), introduction, *sections])


def _is_constant(value: Any) -> bool:
    return isinstance(value, mlxbackend.DType) or not (callable(value) or inspect.ismodule(value))


def classes_page() -> str:
    ours = [name for name in mlxbackend.__all__ if name not in (*SHARED, "ndarray")]
    classes = [name for name in ours if inspect.isclass(getattr(mlxbackend, name))]
    entries = (entry(mlxbackend, name) for name in classes)
    return "\n".join([heading("Classes", "="), ".. currentmodule:: mlxbackend\n", *entries])


def section(module: ModuleType, title: str, names: Iterable[str]) -> str:
    return "\n".join([heading(title, "-"), *(entry(module, name) for name in names)])


def heading(title: str, underline: str) -> str:
    return f"{title}\n{underline * len(title)}\n"


def entry(module: ModuleType, name: str) -> str:
    value = getattr(module, name)
    if not inspect.isclass(value):
        text = description(short_name(module, name), value)
        return f".. autofunction:: {name}\n\n{textwrap.indent(text, '   ')}"
    if not value.__module__.startswith("mlxbackend"):
        return f".. py:exception:: {name}\n\n   The same as `{value.__module__}.{name}`.\n"
    if issubclass(value, BaseException):
        return f".. autoexception:: {name}\n   :show-inheritance:\n"
    return f".. autoclass:: {name}\n" + "".join(f"   {option}\n" for option in members_of(value))


def description(name: str, function: Callable[..., Any]) -> str:
    """What follows a function's signature and docstring."""
    written, origins = _entries()[name], origins_of(name)
    notes, fields = list(written.notes), []
    for one in inspect.signature(function).parameters.values():
        stars = {one.VAR_POSITIONAL: r"\*", one.VAR_KEYWORD: r"\*\*"}.get(one.kind, "")
        if one.name in written.fields:
            fields.append(f":param {stars}{one.name}: {written.fields[one.name]}")
    if origins:
        links = " and ".join(f"`{one.title} <{one.url}>`__" for one in origins)
        if not name.startswith("special."):
            notes += differences_in_parameters(function, origins[-1])
        fields.insert(0, f":Parameters and result: As in {links}.")
        fields += [f":Differences: {' '.join(notes)}"] * bool(notes)
    else:
        fields.append(f":returns: {written.fields['returns']}")
    fields.append(f":Runs: {runs(name, written)}")
    return "\n\n".join([*([] if origins else notes), "\n".join(fields), written.example])


def runs(name: str, written: Entry) -> str:
    if "runs" in written.fields:
        return written.fields["runs"]
    op = _op_behind(name)
    if op not in op_names():
        raise LookupError(f"{name} is not in the table of routes, so its entry needs :runs:")
    return where_it_runs(op)


def _op_behind(name: str) -> str:
    """An alias, such as `arccos`, has no row of its own in the table of routes."""
    method = getattr(mlxbackend.MLXBackend, name, None)
    known = inspect.getclosurevars(method).nonlocals if inspect.isfunction(method) else {}
    return str(known.get("known_as", name))


def members_of(cls: type) -> list[str]:
    if cls is mlxbackend.MLXBackend:  # Its methods stand on the module's page.
        return [":members: name, device, linalg, fft, special, nn, random"]
    inherited = [":inherited-members: tuple, int, IntFlag"]
    return [":members:", ":undoc-members:", ":special-members: __call__", *inherited]


def hide_private_constructor(
    app: Any, kind: str, name: str, *details: Any
) -> tuple[str, None] | None:
    is_private = kind == "class" and name.rpartition(".")[2] not in CONSTRUCTED_BY_USERS
    return ("", None) if is_private else None
