"""NumPy's own generators, so that a seed gives NumPy's numbers. They draw on the host."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from .._users import is_users
from ..auto import costs
from ..auto.array import ndarray
from ..auto.calls import call
from ..auto.function import Function

_AS_THEY_ARE = ("get_state", "seed", "set_state", "spawn")


class _AlsoNumpys(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(
            value, cls.__mro__[1] if cls in _CLASSES else ()
        ) or type.__instancecheck__(cls, value)


def _drawing(name: str, numpys: Callable[..., Any]) -> Callable[..., Any]:
    """A library that is handed the generator gets NumPy's arrays, which its compiled code needs."""
    function = Function(f"random.{name}", numpys, None, costs.SERIAL, keeps=True)

    @wraps(numpys, updated=())
    def draw(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not is_users(sys._getframe(1).f_code.co_filename):
            return numpys(self, *args, **kwargs)
        if all(type(one) in (int, float) for one in args) and not kwargs:
            result = numpys(self, *args)
            return ndarray._of(result) if type(result) is np.ndarray else result
        return call(function, ndarray, (self, *args), kwargs)

    return draw


def _reduce(self: Any) -> tuple[Any, ...]:
    if isinstance(self, np.random.Generator):
        return type(self), (self.bit_generator,)
    return type(self), (self._bit_generator,), self.get_state(legacy=False)


def _subclass(numpys: type) -> Any:
    members = {name: value for name, value in vars(numpys).items() if name[0] != "_"}
    drawing = {
        k: _drawing(k, v) for k, v in members.items() if callable(v) and k not in _AS_THEY_ARE
    }
    facts = {"__module__": "mlxbackend.numpy.random", "__doc__": numpys.__doc__}
    return _AlsoNumpys(numpys.__name__, (numpys,), drawing | facts | {"__reduce__": _reduce})


_CLASSES = Generator, RandomState = _subclass(np.random.Generator), _subclass(np.random.RandomState)


@wraps(np.random.default_rng, updated=())
def default_rng(seed: Any = None) -> Any:
    return seed if type(seed) is Generator else Generator(np.random.default_rng(seed).bit_generator)


default_rng.__module__ = "mlxbackend.numpy.random"

OWN: dict[str, Any] = {
    "random.Generator": Generator,
    "random.RandomState": RandomState,
    "random.default_rng": default_rng,
}
