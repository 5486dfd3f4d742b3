"""The registry of backends, by device type. Names are not case-sensitive.

A plugin is a module with a function `mlxbackend_plugin()` that returns a `Plugin`.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._backend import MLXBackend
from ._blocks import new_lock
from ._once import CircularWait, once
from .engines import devices
from .engines.base import Engine

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

__all__ = [
    "API_VERSION",
    "ENTRY_POINT_GROUP",
    "DevicePlugin",
    "Engine",
    "Plugin",
    "PluginError",
    "get_backend",
    "initialize",
    "is_initialized",
    "load",
    "names",
    "register",
    "set_backend",
]

#: A plugin works if its major version is this one, and its minor version is no higher.
API_VERSION = (1, 1)
ENTRY_POINT_GROUP = "mlxbackend.plugins"
_FACTORY = "mlxbackend_plugin"


class PluginError(RuntimeError):
    """A plugin could not be found, loaded, registered or initialised."""


@dataclass(frozen=True)
class Plugin:
    #: The device type under which it registers.
    name: str
    #: Makes the backend from the options of `initialize`.
    create: Callable[..., MLXBackend]
    #: The version that the plugin was written for. Spell it out: `(1, 0)`.
    api_version: tuple[int, int]


@dataclass(frozen=True)
class DevicePlugin(Plugin):
    """A plugin whose name is also a device. It needs API version (1, 1)."""

    #: It stores that device's arrays.
    engine: Engine


@dataclass
class _Entry:
    create: Callable[..., MLXBackend]
    backend: MLXBackend | None = None
    options: dict[str, Any] = field(default_factory=dict)


_entries: dict[str, _Entry] = {}
#: For changes to the registry. No plugin's code runs under it.
_lock = new_lock()


def get_backend(name: str, /) -> MLXBackend:
    """The backend of a device type. An installed plugin is loaded and initialised if need be."""
    return _initialized(name, {})[0]


def set_backend(name: str, backend: MLXBackend, /, *, replace: bool = False) -> None:
    """Register a backend that is ready. A name that is taken needs `replace=True`."""
    if not isinstance(backend, MLXBackend):
        raise TypeError(f"set_backend: needs an MLXBackend, got a {type(backend).__name__}")
    _add(name, _Entry(lambda: backend, backend), replace)


def register(plugin: Plugin, /) -> None:
    """Add a plugin to the registry, without initialising it."""
    if not isinstance(plugin, Plugin):
        raise PluginError(f"expected a Plugin, got a {type(plugin).__name__}")
    version = plugin.api_version
    if not (isinstance(version, tuple) and (API_VERSION[0], 0) <= version <= API_VERSION):
        raise PluginError(
            f"plugin {plugin.name!r} is for API version {version}, and this is {API_VERSION}"
        )
    engine = None
    if isinstance(plugin, DevicePlugin):
        if not isinstance(engine := plugin.engine, Engine):
            raise PluginError(f"plugin {plugin.name!r} needs an Engine, got {plugin.engine!r:.60}")
        if ":" in _key(plugin.name):
            raise PluginError(f"a device's name cannot hold a colon, got {plugin.name!r}")
    _add(plugin.name, _Entry(plugin.create), replace=False, engine=engine)


def load(source: str | os.PathLike[str] | ModuleType | EntryPoint, /) -> str:
    """Register the plugin of a module, a module's name, a .py file or an entry point.

    Returns the plugin's name.
    """
    try:
        found = _imported(source)
    except Exception as error:
        raise PluginError(f"cannot load a plugin from {source!r}: {error!r}") from error
    factory = getattr(found, _FACTORY, None) if isinstance(found, ModuleType) else found
    if not callable(factory):
        raise PluginError(f"{source!r} is no plugin: it has no function {_FACTORY}()")
    try:
        plugin: Plugin = factory()
    except Exception as error:
        raise PluginError(f"{_FACTORY}() of {source!r} failed: {error!r}") from error
    register(plugin)
    return plugin.name


def initialize(name: str, /, **options: Any) -> MLXBackend:
    """Make a plugin's backend, once. A later call gives the same one, if its options are equal."""
    backend, first_options = _initialized(name, options)
    if options is not first_options and options != first_options:
        raise PluginError(f"plugin {name!r} is initialised already, with {first_options}")
    return backend


def is_initialized(name: str, /) -> bool:
    """Whether the plugin of this name has made its backend."""
    return _entry(name).backend is not None


def names() -> list[str]:
    """The device types that are registered or installed."""
    return sorted({*_entries, *_installed()})


def _key(name: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise PluginError(f"a device type must be a name, got {name!r}")
    return name.casefold()


def _add(name: str, entry: _Entry, replace: bool, engine: Engine | None = None) -> None:
    key = _key(name)
    with _lock:
        if key in _entries and not replace:
            raise PluginError(f"the device type {name!r} is registered already")
        if engine is not None:
            devices.ENGINES[key] = engine
        _entries[key] = entry


def _initialized(name: str, options: dict[str, Any]) -> tuple[MLXBackend, dict[str, Any]]:
    """The backend, and the options that it was made with: these, unless it is made already."""
    entry = _entry(name)

    def create() -> None:
        try:
            backend = entry.create(**options)
        except Exception as error:
            raise PluginError(f"plugin {name!r} failed to initialise: {error}") from error
        if not isinstance(backend, MLXBackend):
            raise PluginError(f"plugin {name!r} made a {type(backend).__name__}, not a backend")
        entry.options, entry.backend = options, backend

    if entry.backend is None:
        _once("initialised", name, lambda: entry.backend is not None, create)
    assert entry.backend is not None
    return entry.backend, entry.options


def _once(step: str, name: str, is_done: Callable[[], bool], work: Callable[[], None]) -> None:
    try:
        once((step, _key(name)), is_done, work)
    except CircularWait:
        raise PluginError(f"plugin {name!r} is asked for while it is being {step}") from None


def _entry(name: str) -> _Entry:
    key = _key(name)

    def load_installed() -> None:
        if (point := _installed().get(key)) and _key(own := load(point)) != key:
            raise PluginError(f"the entry point {name!r} registered a plugin named {own!r}")

    if key not in _entries:
        _once("loaded", name, lambda: key in _entries, load_installed)
    if key not in _entries:
        raise PluginError(f"there is no device type {name!r}; there are {', '.join(names())}")
    return _entries[key]


def _installed() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points  # Imported late: it would slow our own import.

    points = entry_points(group=ENTRY_POINT_GROUP)
    return {point.name.casefold(): point for point in points}


def _imported(source: Any) -> Any:
    if isinstance(source, ModuleType):
        return source
    if hasattr(source, "load"):  # An entry point.
        return source.load()
    if isinstance(source, str) and not source.endswith(".py"):
        return importlib.import_module(source)
    path = Path(source).resolve()
    spec = importlib.util.spec_from_file_location(f"mlxbackend_plugin_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError("a plugin's file must end in .py")
    # Pickle and dataclasses look a class's module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load_if_installed(name: str) -> None:
    """So that a plugin's device can be named, or unpickled, before the plugin is asked for."""
    if name in _installed():
        _entry(name)


def _built_in(kind: str, index: int = 0, **options: Any) -> MLXBackend:
    return MLXBackend(f"{kind}:{index}", **options)


def _load_if_auto(kind: str) -> None:
    """Late, which keeps our own import short."""
    if kind == "auto":
        importlib.import_module("mlxbackend.auto.engine")


devices.FINDERS.extend([_load_if_auto, _load_if_installed])
for _kind in ("cpu", "gpu", "sim", "auto"):
    register(Plugin(_kind, partial(_built_in, _kind), API_VERSION))
