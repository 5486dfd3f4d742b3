"""Turns methods of the backend into the functions of the `mlxbackend` module."""

import importlib
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from ._backend import MLXBackend, default_backend
from .array.array import Array
from .dispatch.family import op_name
from .ops.numpy import on_host, ufunc_methods

P = ParamSpec("P")
R = TypeVar("R")

_FACTS = ("identity", "nargs", "nin", "nout")
_OF_UFUNCS = (*_FACTS, *[one.__name__ for one in ufunc_methods.METHODS])


def backend_of(*arguments: Any) -> MLXBackend:
    """The backend of the arrays among the arguments of a call, or else the default one."""
    backend = None
    for argument in arguments:
        if isinstance(argument, Array):
            other = argument._backend
        elif isinstance(argument, list | tuple) and _may_hold_arrays(argument):
            if not (arrays := [item for item in argument if isinstance(item, Array)]):
                continue
            other = backend_of(*arrays)
        else:
            continue
        backend = other if backend is None or backend is other else backend._joined(other)
    return backend or default_backend()


def dispatching(method: Callable[Concatenate[Any, P], R]) -> Callable[P, R]:
    """A function that calls `method` on the backend of its arguments, and has its signature."""
    extension, name = op_name(method).rpartition(".")[0], method.__name__

    def function(*args: P.args, **kwargs: P.kwargs) -> R:
        if len(args) == 1 and not kwargs and type(args[0]) is Array:
            backend = args[0]._backend
        else:
            backend = backend_of(*args, *kwargs.values())
        family = getattr(backend, extension) if extension else backend
        return getattr(family, name)(*args, **kwargs)  # type: ignore[no-any-return]

    signature = inspect.signature(method)
    parameters = list(signature.parameters.values())[1:]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = name
    function.__module__ = f"mlxbackend.{extension}" if extension else "mlxbackend"
    function.__doc__, function.__annotations__ = method.__doc__, method.__annotations__
    vars(function).update({key: vars(method)[key] for key in _OF_UFUNCS if key in vars(method)})
    return function


def _of_ufunc(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        return method(backend_of(*args, *kwargs.values()), name, *args, **kwargs)

    function.__name__, function.__doc__ = method.__name__, method.__doc__
    return function


def _complete_ufuncs() -> None:
    """A bound method shows its function's attributes, so `xp.add.reduce` costs a call nothing."""
    for name in dir(MLXBackend):
        ufunc = vars(np).get(name)
        if isinstance(ufunc, np.ufunc) and not ufunc.signature and name not in on_host.MEMBERS:
            attributes = {key: getattr(ufunc, key) for key in _FACTS}
            attributes |= {one.__name__: _of_ufunc(name, one) for one in ufunc_methods.METHODS}
            vars(getattr(MLXBackend, name)).update(attributes)


_complete_ufuncs()


class Namespace(ModuleType):
    """A module that pickles by name, since fitted estimators may hold their namespace."""

    __all__: list[str]

    def __reduce__(self) -> tuple[Any, ...]:
        return __import__, (self.__name__,)

    def __getattr__(self, name: str) -> Any:
        """Imports a public submodule at its first use, which keeps our own import short."""
        if name in on_host.MEMBERS:
            member = getattr(default_backend(), name)
            return dispatching(member.__func__) if name in on_host.COMPUTED else member
        if name not in vars(self).get("__all__", ()):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{self.__name__}.{name}")

    def __dir__(self) -> list[str]:
        """Leaves out the private packages, such as `core`, which importing makes attributes."""
        return [*self.__all__, *(name for name in vars(self) if name.startswith("__"))]


def _may_hold_arrays(items: Any) -> bool:
    """Looks only at the ends of a long list, which may be a million numbers for `asarray`."""
    return len(items) < 64 or isinstance(items[0], Array) or isinstance(items[-1], Array)
