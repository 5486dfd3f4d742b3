"""What placement knows of a function, a method or an operator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import costs


@dataclass(slots=True)
class Function:
    name: str
    #: Takes NumPy's arrays.
    host: Callable[..., Any]
    #: Takes a backend, and then its arrays. None for what only NumPy has.
    gpu: Callable[..., Any] | None
    cost: costs.Cost
    #: Gives the arguments that a call writes to.
    targets: Callable[[tuple[Any, ...], dict[str, Any]], Sequence[Any]] | None = None
    #: How many of the first arguments it only makes views of, and so needs no values of.
    viewed: int = 0
    #: It may keep its arguments, or write to any of them.
    keeps: bool = False
    #: It is there to show values to the user, so it is no fallback.
    shows: bool = False
    #: It is a ufunc of ours that gives one result, with an element for each of its operands'.
    is_elementwise: bool = False


class Unfit(Exception):
    """The GPU cannot take this call."""
