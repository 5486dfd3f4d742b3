"""The API reference: a page for each public module, and one for the classes."""

import inspect
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import mlxbackend
from mlxbackend._catalogue import CONSTRUCTED_BY_USERS, OWNERS, families
from mlxbackend.ops.numpy.on_host import SHARED

INDEX = """API reference
=============

All that these pages list is public, and so is :doc:`mlxbackend.numpy <../../numpy>`. Nothing
else is. Each function of ``mlxbackend`` is also a
method of :class:`~mlxbackend.MLXBackend`, and each of ``linalg``, ``fft``, ``special``, ``nn`` and
``random`` is an attribute of it. The `Array API standard <https://data-apis.org/array-api/>`_ gives
the full contract of the functions that it has.

.. toctree::
   :maxdepth: 1

"""


def write_pages(folder: Path) -> None:
    submodules = filter(inspect.ismodule, (getattr(mlxbackend, n) for n in mlxbackend.__all__))
    pages = {"mlxbackend": module_page(mlxbackend), "classes": classes_page()}
    pages |= {module.__name__: module_page(module) for module in submodules}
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
    return "\n".join([heading(name, "="), f".. automodule:: {name}\n", *sections])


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
        return f".. autofunction:: {name}\n"
    if not value.__module__.startswith("mlxbackend"):
        return f".. py:exception:: {name}\n\n   The same as `{value.__module__}.{name}`.\n"
    if issubclass(value, BaseException):
        return f".. autoexception:: {name}\n   :show-inheritance:\n"
    return f".. autoclass:: {name}\n" + "".join(f"   {option}\n" for option in members_of(value))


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
