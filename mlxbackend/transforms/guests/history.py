"""The calls that have made a guest, in a form that can be repeated."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import mlx.core as mx

from ...array.array import Array
from ...engines.mlx.checks import Check

if TYPE_CHECKING:
    from ..._backend import MLXBackend


@dataclass(eq=False)
class Step:
    #: Those that made its operands, or last wrote to them.
    earlier: list[Step]
    #: Its values depend on a placeholder of `mx.compile`.
    is_abstract: bool
    number: int = field(default_factory=count().__next__, kw_only=True)


@dataclass(eq=False)
class Arrival(Step):
    """An array comes in from MLX."""

    backend: MLXBackend
    data: mx.array


@dataclass(eq=False)
class Call(Step):
    function: Callable[[list[Array]], list[Array]]
    #: An array is a constant, in a copy that no later write reaches.
    operands: list[Operand | Array]
    #: Those that it could not settle.
    checks: Sequence[Check] = ()


class Result(NamedTuple):
    step: Step
    position: int


class Operand(NamedTuple):
    """A result, and what a handle of it adds to its data."""

    result: Result
    backend: MLXBackend
    is_scalar: bool
    is_read_only: bool

    def handle_of(self, x: Array) -> Array:
        handle = x._alias(self.backend)
        handle._is_read_only = self.is_read_only
        return handle._marked(self.is_scalar)


def steps_behind(last: Iterable[Step]) -> list[Step]:
    """In the order in which they ran, which keeps each read on its side of each write."""
    found, waiting = set[Step](), list(last)
    while waiting:
        if (step := waiting.pop()) not in found:
            found.add(step)
            waiting += step.earlier
    return sorted(found, key=attrgetter("number"))


def repeat(
    steps: Sequence[Step], arrivals: Iterable[Array], wanted: Sequence[Result]
) -> list[Array]:
    """Run the steps on other arrays in the place of those that came in."""
    results: dict[Step, list[Array]] = {}
    given = iter(arrivals)

    def value(result: Result) -> Array:
        return results[result.step][result.position]

    for step in steps:
        if isinstance(step, Call):
            operands = [
                one.handle_of(value(one.result)) if isinstance(one, Operand) else one
                for one in step.operands
            ]
            results[step] = step.function(operands)
        else:
            results[step] = [next(given)._copy()._marked()]  # A later step may write to it.
    return list(map(value, wanted))
