"""NumPy's functions, each of which runs where placement chooses."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial, update_wrapper, wraps
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from ..array.shapes import as_integers
from ..auto import costs, engine, functions, operators, site  # noqa: F401 (`engine` adds the device)
from ..auto.array import ndarray
from ..auto.calls import call
from ..auto.function import Function
from ..dispatch.scope import current_scope
from ..ops.numpy import on_host
from ._ufuncs import ufunc

#: They look at the variables or the module of their caller.
_SEEING_CALLER = ("bmat", "info", "test")

#: Loops call them as they do `@`.
_PRODUCTS = ("dot", "inner", "vdot")


def function(name: str, numpys: Callable[..., Any], module: str = "mlxbackend.numpy") -> Any:
    """With NumPy's signature and docstring."""
    if name in on_host.SHARED or name.rpartition(".")[2] in _SEEING_CALLER:
        return numpys
    described = functions.of_function(name, numpys)

    of_two = operators.of_any_two(described, ndarray) if name in _PRODUCTS else None

    @wraps(numpys, updated=())
    def placed(*args: Any, **kwargs: Any) -> Any:
        if of_two and len(args) == 2 and not kwargs:
            return of_two(*args)
        if kwargs and (type(kwargs.get("like")) is ndarray or kwargs.get("device") == "auto"):
            kwargs.pop("like", None), kwargs.pop("device", None)
        return call(described, ndarray, args, kwargs)

    placed.__module__, placed.__qualname__ = module, name.rpartition(".")[2]
    return _BuiltIn(placed) if isinstance(numpys, BuiltinFunctionType) else placed


class _BuiltIn(partial[Any]):
    """As a function that NumPy has in C, it does not become a method of a class that holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)

    def __get__(self, *_: Any) -> Any:
        return self

    def __reduce__(self) -> str:
        return self.func.__name__

    def __repr__(self) -> str:
        return f"<function {self.func.__name__}>"


def _blank(name: str) -> Callable[..., Any]:
    """A large new array has untouched pages, and is on neither side until it is used."""
    general, is_like = function(name, getattr(np, name)), name.endswith("_like")

    @wraps(general, updated=())
    def blank(*args: Any, **kwargs: Any) -> Any:
        is_simple = 0 < len(args) <= 2 and kwargs.keys() <= {"dtype"} and site.gpu is not None
        if not is_simple or (scope := current_scope()).trace or scope.tape:
            return general(*args, **kwargs)
        shape, dtype = args[0], args[1] if len(args) > 1 else kwargs.get("dtype")
        if is_like:
            if type(shape) is not ndarray or not (
                shape._values is None or shape.flags.c_contiguous
            ):
                return general(*args, **kwargs)
            dtype = shape.dtype if dtype is None else dtype
            shape = shape.shape
        is_large = (
            isinstance(shape, int | tuple | list) and math.prod(as_integers(shape)) >= costs.SMALL
        )
        if not is_large:
            return general(*args, **kwargs)
        if type(x := call(_ZEROS, ndarray, (shape, dtype), {})) is ndarray:
            home = x._settled()
            home.is_blank, home.is_host_only = True, False
        return x

    return _BuiltIn(blank)


_ZEROS = Function("zeros", np.zeros, None, costs.SERIAL)
_indices = function("indices", np.indices)


@wraps(np.fromfunction, updated=())
def _fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: Any = float, **kwargs: Any
) -> Any:
    kwargs.pop("like", None)
    return function(*_indices(shape, dtype=dtype), **kwargs)


_fromfunction.__module__ = "mlxbackend.numpy"


class _Indexer:
    """`mgrid` and its kin, which take their arguments in brackets."""

    def __init__(self, name: str) -> None:
        numpys = getattr(np, name)
        self.__doc__ = numpys.__doc__
        self._function = Function(
            name, lambda key: operator.getitem(numpys, key), None, costs.SERIAL
        )

    def __getitem__(self, key: Any) -> Any:
        return call(self._function, ndarray, (key,), {})


#: The names that are more than a call of NumPy's function or of the backend's.
OWN: dict[str, Any] = {
    "ndarray": ndarray,
    "ufunc": ufunc,
    "fromfunction": _fromfunction,
    **{name: _blank(name) for name in ("empty", "empty_like", "zeros", "zeros_like")},
    **{name: _Indexer(name) for name in ("c_", "mgrid", "ogrid", "r_")},
}
