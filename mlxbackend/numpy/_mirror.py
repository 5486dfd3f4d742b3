"""Fills a module with our form of each name in the NumPy module of the same path."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from . import _random
from ._functions import OWN, function
from ._ufuncs import ufunc

_PREFIX = "mlxbackend."
#: Their functions take and give our arrays. NumPy's other modules are offered as they are.
_MIRRORED = ("fft", "lib", "lib.stride_tricks", "linalg", "polynomial", "random", "testing")


def is_mirrored(numpys: str) -> bool:
    path = numpys.partition(".")[2]
    return not path or path in _MIRRORED or (path.startswith("polynomial.") and "._" not in path)


def mirror(module: ModuleType) -> None:
    """Each name is made at its first use, which keeps the import short."""
    numpys = importlib.import_module(module.__name__.removeprefix(_PREFIX))
    path = numpys.__name__.partition(".")[2]

    def find(name: str) -> Any:
        if name.startswith("__") and name not in getattr(numpys, "__all__", ()):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        ours = _ours(f"{path}.{name}" if path else name, getattr(numpys, name), module.__name__)
        return vars(module).setdefault(name, ours)

    vars(module).update(__getattr__=find, __dir__=lambda: dir(numpys))
    if hasattr(numpys, "__all__"):
        vars(module)["__all__"] = list(numpys.__all__)


def _ours(name: str, value: Any, module: str) -> Any:
    if name in OWN or name in _random.OWN:
        return (OWN | _random.OWN)[name]
    if isinstance(value, ModuleType):
        is_ours = value.__name__.startswith("numpy") and is_mirrored(value.__name__)
        return importlib.import_module(_PREFIX + value.__name__) if is_ours else value
    if isinstance(value, np.ufunc):
        return ufunc._of(value)
    if isinstance(value, type) or not callable(value) or name.rpartition(".")[2][0] == "_":
        return value
    return function(name, value, module)


class _Finder:
    """Makes `import mlxbackend.numpy.x` work wherever `import numpy.x` does."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        numpys = name.removeprefix(_PREFIX)
        if not name.startswith(f"{_PREFIX}numpy.") or "._" in name:
            return None
        return importlib.util.find_spec(numpys) and ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if is_mirrored(numpys := module.__name__.removeprefix(_PREFIX)):
            mirror(module)
        else:
            sys.modules[module.__name__] = importlib.import_module(numpys)


sys.meta_path.insert(0, _Finder())
