"""NumPy's ufuncs, as objects whose calls and methods run where placement chooses."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

from ..auto import functions, operators
from ..auto.array import ndarray
from ..auto.calls import call


class _AlsoNumpys(type):
    def __instancecheck__(cls, value: object) -> bool:
        return type(value) in (cls, np.ufunc)


def _method(name: str) -> Callable[..., Any]:
    @wraps(getattr(np.ufunc, name), assigned=("__name__", "__doc__"), updated=())
    def method(self: ufunc, /, *args: Any, **kwargs: Any) -> Any:
        return call(functions.of_ufunc(self.__wrapped__, name), ndarray, args, kwargs)

    return method


class ufunc(metaclass=_AlsoNumpys):
    """A function of each element of its operands, with the methods and the facts of NumPy's."""

    __module__ = "mlxbackend.numpy"

    def __init__(self, numpys: np.ufunc) -> None:
        self.__wrapped__, self.__name__, self.__doc__ = numpys, numpys.__name__, numpys.__doc__
        self._function = functions.of_ufunc(numpys)
        self._operands = numpys.nin if self._function.gpu else 0
        self._on_two = operators.of_any_two(self._function, ndarray)

    @staticmethod
    @cache
    def _of(numpys: np.ufunc) -> ufunc:
        return ufunc(numpys)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != self._operands:
            return call(self._function, ndarray, args, kwargs)
        if len(args) == 1:
            return operators.on_one(self._function, ndarray, args[0])
        return self._on_two(*args)

    reduce, accumulate, reduceat = map(_method, ("reduce", "accumulate", "reduceat"))
    outer, at = map(_method, ("outer", "at"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return repr(self.__wrapped__)
