"""What the current thread is in the middle of: a trace, a stream, a profile, a ban on fallbacks."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from .._blocks import Action, Block, Decorating
from ..array.errors import TraceError

if TYPE_CHECKING:
    import mlx.core as mx

    from ..engines.mlx.checks import Check
    from ..engines.mlx.storage import Storage
    from ..kernels.runtime.target import Target
    from ..transforms.randomness import KeyTransform
    from .observers import Observer
    from .plans import Recorder
    from .routes import Route

P = ParamSpec("P")
R = TypeVar("R")

# How a value is traced. The bits of an op's operands pass to its result.
#: It carries a gradient, which a trip through the host would drop.
DIFFERENTIATED = 1
#: It is a placeholder of `compile` or `vmap`, and has no value.
ABSTRACT = 2


@dataclass(eq=False)
class Trace:
    """One run of a function under a transform. MLX has no query for this."""

    transform: str
    #: The function's arguments. A write to one would not reach the caller.
    inputs: set[Storage] = field(default_factory=set)
    #: Checks on traced values, which the transform hands on to its results.
    checks: list[Check] = field(default_factory=list)
    #: Arrays from outside that the function used, with the version of each.
    captured: dict[Storage, int] = field(default_factory=dict)
    #: It took arrays of MLX's, which any transform around it may be tracing.
    has_adopted: bool = False
    #: MLX's copies of other engines' arrays, so that each is made once.
    imports: dict[Any, Any] = field(default_factory=dict)
    #: Under `compile`, each array of another engine that was read, its values and their bytes.
    snapshots: dict[Any, tuple[Any, Any, bytes]] | None = None
    #: See waypoints.py in the MLX engine.
    waypoints: list[mx.array] = field(default_factory=list)

    def refused_write(self) -> TraceError:
        return TraceError(
            f"a function under {self.transform} cannot write to an argument or a captured array;"
            " write to a copy and return it"
        )


@dataclass(eq=False)
class StreamState:
    """What the engine knows of one of the user's streams."""

    #: The kind and the index of MLX's device.
    place: tuple[str, int]
    stream: mx.Stream
    #: A token for each task in its queue.
    tasks: set[object] = field(default_factory=set)
    #: Held weakly, so that what is only a step on the way can still be fused or freed.
    _results: list[weakref.ref[Storage]] = field(default_factory=list)

    def note(self, storage: Storage) -> None:
        self._results.append(weakref.ref(storage))
        if len(self._results) % 4096 == 0:
            for alive in self.take_results():
                self._results.append(weakref.ref(alive))

    def take_results(self) -> list[Storage]:
        """The storages that ops have made or changed on it since the last call."""
        taken = [self._results.pop()() for _ in range(len(self._results))]
        return list(dict.fromkeys(filter(None, reversed(taken))))


@dataclass(frozen=True, slots=True)
class Scope:
    trace: Trace | None = None
    #: The bits of all the transforms that are running.
    tracers: int = 0
    #: How many of them differentiate. Some of MLX's gradient rules are right only for one.
    order: int = 0
    is_compiled: bool = False
    in_checkpoint: bool = False
    #: A transform of MLX's own is running around them.
    is_inside_mlx: bool = False
    #: For each vmap among them, the outermost first, an array that it batches.
    batch_markers: tuple[mx.array, ...] = ()
    #: MLX is running a gradient rule of ours, or a transform of its own, and lets no work start.
    in_rule: bool = False
    observers: tuple[Observer, ...] = ()
    forbids_fallback: bool = False
    #: "auto" runs even small work on its GPU, for tests of that side.
    prefers_gpu: bool = False
    forced: Route | None = None
    #: Takes the launches in place of the device's own target, during a proof.
    target: Target | None = None
    stream: StreamState | None = None
    #: Writes down each public call, for an executable.
    tape: Any = None
    #: Notes the leaf calls of one op, for its plan.
    recorder: Recorder | None = None
    #: What the running transforms do to the key of a random draw, the outermost first.
    key_transforms: tuple[KeyTransform, ...] = ()
    #: Nothing is set, but perhaps `forbids_fallback`, which no plan can break.
    is_plain: bool = field(init=False, compare=False)
    #: It would be plain, but for `grad`.
    only_differentiates: bool = field(init=False, compare=False)

    def __post_init__(self) -> None:
        watchers = self.observers or self.forced or self.target or self.tape or self.recorder
        is_free = not (watchers or self.stream)
        is_traced = self.trace or self.tracers or self.in_rule
        object.__setattr__(self, "is_plain", is_free and not is_traced)
        object.__setattr__(self, "only_differentiates", is_free and self.tracers == DIFFERENTIATED)

    @property
    def is_batched(self) -> bool:
        return bool(self.batch_markers)


PLAIN = Scope()

_scope: ContextVar[Scope] = ContextVar("mlxbackend.scope", default=PLAIN)
current_scope = _scope.get


def scope_change(change: Callable[[Scope], Scope]) -> tuple[Action, Action]:
    """The beginning and the end of a `Block`."""
    outer: list[Scope] = []

    def begin() -> None:
        outer.append(_scope.get())
        _scope.set(change(outer[0]))

    def end() -> None:
        if outer:
            _scope.set(outer[0])

    return begin, end


def changed_scope(**changes: Any) -> Block[None]:
    return Block(None, *scope_change(lambda scope: replace(scope, **changes)))


def isolated(function: Callable[P, R]) -> Callable[P, R]:
    """`function`, whose changes of scope end with it even if Ctrl-C lands in a `with`'s exit."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return copy_context().run(function, *args, **kwargs)

    return call


def forbid_fallback() -> Decorating[None]:
    """Within the block, an op on a GPU device raises FallbackError where it would use the CPU."""
    return Decorating(lambda: changed_scope(forbids_fallback=True))


def force_route(route: Route) -> AbstractContextManager[None]:
    """Within the block, `route` runs for each call of its op that it can compute."""
    return changed_scope(forced=route)
