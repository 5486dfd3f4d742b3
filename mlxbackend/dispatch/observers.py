"""Watching the router: `explain` for one call, and `profile` for many."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from .._blocks import Block, Decorating
from ..array.array import Array
from .routes import Kind, Route
from .scope import Scope, scope_change


@dataclass(frozen=True)
class Decision:
    """The route that one call of an op took, and why it took no other."""

    op: str
    route: Kind
    #: Each other route, with the reason.
    rejected: tuple[tuple[Kind, str], ...] = ()
    #: The routes that could have computed the call.
    _able: tuple[Route, ...] = field(default=(), repr=False)
    #: The decisions of the ops that this one called.
    steps: list[Decision] = field(default_factory=list)

    def walk(self) -> Iterator[Decision]:
        """This decision and all that are under it."""
        yield self
        for step in self.steps:
            yield from step.walk()

    def __str__(self) -> str:
        lines = [f"{self.op} takes the {self.route} route"]
        lines += [f"  not {kind}: {reason}" for kind, reason in self.rejected]
        inner = (f"{step.op} ({step.route})" for step in self.walk() if step is not self)
        if calls := ", ".join(dict.fromkeys(inner)):
            lines.append(f"  calls {calls}")
        return "\n".join(lines)


class Observer(Protocol):
    def _watch(self, decision: Decision, run: Callable[[], Any]) -> Any:
        """Call `run`, which carries out `decision`, and return its result."""


Watching = TypeVar("Watching", bound=Observer)


def observe(scope: Scope, decision: Decision, run: Callable[[], Any]) -> Any:
    def nested(remaining: tuple[Observer, ...]) -> Any:
        return remaining[0]._watch(decision, lambda: nested(remaining[1:])) if remaining else run()

    return nested(scope.observers)


def observed_by(observer: Watching) -> Block[Watching]:
    def change(scope: Scope) -> Scope:
        return replace(scope, observers=(*scope.observers, observer))

    return Block(observer, *scope_change(change))


class DecisionLog:
    """Collects the decisions of a block as a tree."""

    def __init__(self) -> None:
        self.decisions: list[Decision] = []
        self._siblings = self.decisions

    def steps(self) -> list[Decision]:
        """Every decision, each before those under it."""
        return [step for decision in self.decisions for step in decision.walk()]

    def _watch(self, decision: Decision, run: Callable[[], Any]) -> Any:
        siblings, self._siblings = self._siblings, decision.steps
        siblings.append(decision)
        try:
            return run()
        finally:
            self._siblings = siblings


@dataclass
class ProfileRow:
    """The calls of one op on one route."""

    op: str
    route: Kind
    calls: int = 0
    #: Without the time of the ops that this one called.
    seconds: float = 0.0


class Profile:
    """Calls and time by op and route. Print it for a table."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, Kind], ProfileRow] = {}
        self._seconds = 0.0

    @property
    def rows(self) -> list[ProfileRow]:
        """One for each op and route that ran, the slowest first."""
        return sorted(self._rows.values(), key=lambda row: -row.seconds)

    def _watch(self, decision: Decision, run: Callable[[], Any]) -> Any:
        began, counted = time.perf_counter(), self._seconds
        result = run()
        for value in result if isinstance(result, tuple) else (result,):
            if (
                isinstance(value, Array)
                and value._engine._has_value(value._held)
                and not value._tracers
            ):
                value._engine._finish([value._held], checks=False)
        own = time.perf_counter() - began - (self._seconds - counted)
        key = (decision.op, decision.route)
        row = self._rows.setdefault(key, ProfileRow(*key))
        row.calls += 1
        row.seconds += own
        self._seconds += own
        return result

    def __str__(self) -> str:
        lines = [f"{'op':<24}{'route':<11}{'calls':>8}{'ms':>11}"]
        for row in self.rows:
            lines.append(f"{row.op:<24}{row.route:<11}{row.calls:>8}{row.seconds * 1e3:>11.2f}")
        return "\n".join(lines)


def profile() -> Decorating[Profile]:
    """Count and time this thread's ops. Each is computed at once, so the block runs slower."""
    return Decorating(lambda: observed_by(Profile()))
