"""Notices calls on guests: the arrays that a transform of MLX's own is tracing.

Our ops know nothing of such a transform, so each call with a guest is handed over as a whole.
transforms/guests.py runs it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from ..array import trees
from ..array.errors import TraceError
from .scope import current_scope

P = ParamSpec("P")
R = TypeVar("R")

#: The id of each guest. While there is none, a call costs one look at this.
alive: set[int] = set()


class Guest(ABC):
    """The data of such an array."""

    def __init__(self) -> None:
        alive.add(id(self))

    def __del__(self, forget: Callable[[int], None] = alive.discard) -> None:
        forget(id(self))

    @abstractmethod
    def run(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        """A call that has this guest, or the MLX array behind it, among its arguments."""


class GuestError(TraceError):
    """A guest has reached code that needs its data."""

    def __init__(self, guest: Guest) -> None:
        super().__init__(
            "MLX is tracing this array. Read it as to_mlx(x), pass it to our transforms as an"
            " argument, and write it only into an array made from a traced one, as by zeros_like"
        )
        self.guest = guest


def among(arguments: Any) -> Guest | None:
    """Inside our own transforms there is none, since those are handed over as a whole."""
    arrays = () if current_scope().trace else trees.arrays_of(arguments)
    return next((x._held for x in arrays if isinstance(x._held, Guest)), None)


def run_again(
    error: GuestError, function: Callable[..., R], args: Any, kwargs: dict[str, Any]
) -> R:
    """For a call that was given one of MLX's arrays, and so made its guest only on the way."""
    if current_scope().trace:
        raise error
    return error.guest.run(function, args, kwargs)  # type: ignore[no-any-return]


def admitting_guests(function: Callable[P, R]) -> Callable[P, R]:
    """For a function of arrays that is no op."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if alive and (guest := among((args, kwargs))):
            return guest.run(function, args, kwargs)  # type: ignore[no-any-return]
        try:
            return function(*args, **kwargs)
        except GuestError as error:
            return run_again(error, function, args, kwargs)

    return call
