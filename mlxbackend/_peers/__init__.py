"""Tells other libraries about our arrays, once the user imports one.

Importing them here would cost every user their seconds of start-up.
"""

import importlib
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

#: For each of their modules, ours that registers with it.
_ADAPTERS = {
    "autoray": "autoray",
    "dask.array": "dask",
    "einops": "einops",
    "mlx.nn": "mlx_nn",
    "mlx.optimizers": "mlx_optimizers",
    "xarray": "xarray",
}


def _adapt(name: str) -> None:
    try:
        importlib.import_module(f"{__name__}.{_ADAPTERS[name]}")
    except (ImportError, AttributeError, TypeError) as error:  # The user's import must still work.
        warnings.warn(f"mlxbackend cannot register with this {name}: {error}", stacklevel=1)


class _Loader:
    """A module's own loader, and then our adapter."""

    def __init__(self, own: Any) -> None:
        self._own = own

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        self._own.exec_module(module)
        _adapt(module.__name__)


class _Watcher:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (one.find_spec(name, path, target) for one in later)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


def watch() -> None:
    sys.meta_path.insert(0, _Watcher())
    for name in _ADAPTERS:
        if sys.modules.get(name):
            _adapt(name)
