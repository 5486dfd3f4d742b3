"""Runs a call on guests, and writes it down."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import mlx.core as mx
import numpy as np

from ...array import dtypes, trees
from ...array.array import Array
from ...array.errors import TraceError
from ...array.handle import HostArray
from ...dispatch.guests import Guest, GuestError
from ...dispatch.scope import ABSTRACT, Trace, changed_scope, current_scope
from ...engines.base import Engine
from ...engines.mlx import checks, probes
from ...engines.mlx.engine import MLXEngine
from ...kernels.runtime.target import as_default
from ..randomness import repeating, transforming_keys
from .history import Arrival, Call, Operand, Result, Step

if TYPE_CHECKING:
    from ..._backend import MLXBackend


class _GuestTrace(Trace):
    def refused_write(self) -> TraceError:
        return TraceError(
            "cannot write what MLX is tracing into an array that it is not;"
            " make that array from a traced one, as with zeros_like"
        )


@contextmanager
def guest_scope(is_abstract: bool) -> Iterator[Trace]:
    """MLX lets no work start here, and needs its graphs kept."""
    trace = _GuestTrace("mx.compile" if is_abstract else "mx.grad")
    tracers = ABSTRACT if is_abstract else 0
    with changed_scope(
        trace=trace, tracers=tracers, is_compiled=is_abstract, in_rule=True, is_inside_mlx=True
    ):
        yield trace


@dataclass
class Memory:
    """What an array shares with its views."""

    last_write: Step


class GuestData(Guest):
    def __init__(
        self, value: Array, result: Result, memory: Memory, stay: probes.Stay | None
    ) -> None:
        super().__init__()
        #: It is a constant to MLX.
        self.value = value
        self.result, self.memory = result, memory
        #: None if it depends only on constants of the transform.
        self.stay = stay

    def as_array(self) -> Array:
        x = self.value
        return Array(x._backend, ENGINE, self, x._dtype, x._shape, x._is_read_only)._marked(
            x._is_scalar
        )

    @property
    def steps(self) -> list[Step]:
        return [self.result.step, self.memory.last_write]

    @property
    def is_abstract(self) -> bool:
        return any(step.is_abstract for step in self.steps)

    @property
    def is_traced(self) -> bool:
        if self.stay and not current_scope().trace:
            probes.is_tracing()
        return self.is_abstract or bool(self.stay and not self.stay.is_over)

    def run(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        def admitted(x: Any) -> Any:
            if isinstance(x, mx.array):
                return arrived(self.value._backend, x)._marked()
            (x := x.copy()).flags.writeable = False
            return x

        arguments = trees.map_arrays(admitted, (args, kwargs), (mx.array, np.ndarray))
        if not any(x._engine is ENGINE for x in trees.arrays_of(arguments)):
            raise GuestError(self)
        return run_on_guests(function, *arguments)


def arrived(xp: MLXBackend, data: mx.array) -> Array:
    """A user's array as ours."""
    scope, engine = current_scope(), xp._device._mlx_engine
    if scope.is_inside_mlx and probes.is_marked(data):
        raise TraceError(
            "MLX is tracing an array that a function under our transform uses, and its gradient"
            " would be lost; use MLX's transforms for both, or ours for both"
        )
    if scope.trace:
        scope.trace.has_adopted = True
    # It may be lazy on a stream that only this thread can run.
    if scope.trace or scope.tracers or probes.start_unless_tracing([data]):
        return engine.adopt(xp, data, scope.tracers)
    if probes.has_value(data):
        return admit(xp, data, is_abstract=False)
    guard = mx.custom_function(lambda x: x)
    guard.vmap(_refuse_vmap)  # MLX would come to this before any of our ops.
    with as_default(engine.stream_for(data)):
        return admit(xp, guard(data), is_abstract=True)  # type: ignore[arg-type]


def _refuse_vmap(*_: Any) -> NoReturn:
    raise TraceError("our ops cannot run under mx.vmap; use our vmap")


def admit(xp: MLXBackend, data: mx.array, is_abstract: bool) -> Array:
    arrival, engine = Arrival([], is_abstract, xp, data), xp._device._mlx_engine
    with guest_scope(is_abstract):
        constant = mx.stop_gradient(data, stream=engine.stream_for(data))
        value = engine.adopt(xp, constant, current_scope().tracers)._marked()
    stay = probes.current_stay() if probes.is_marked(data) else None
    return GuestData(value, Result(arrival, 0), Memory(arrival), stay).as_array()


def run_on_guests(
    function: Callable[..., Any], args: Any, kwargs: dict[str, Any], *, checked: bool = True
) -> Any:
    places, structure = trees.flatten((args, kwargs))
    given = list({id(x): x for x in places}.values())  # An op may ask whether `out is x`.
    numbers = [[id(x) for x in given].index(id(x)) for x in places]
    guests: list[GuestData] = [x._held for x in given if x._engine is ENGINE]
    is_abstract = any(guest.is_abstract for guest in guests)
    first_result: list[Any] = []

    @repeating
    def on_arrays(arrays: list[Array]) -> list[Array]:
        positional, named = trees.unflatten(structure, [arrays[number] for number in numbers])
        results, result_structure = trees.flatten(function(*positional, **named))
        first_result[:] = first_result or [result_structure]
        return results

    operands = list(map(_operand, given))
    call = Call([step for one in guests for step in one.steps], is_abstract, on_arrays, operands)
    values = [
        one.handle_of(x._held.value) if isinstance(one, Operand) else one
        for one, x in zip(operands, given, strict=True)
    ]
    memories = {_storage(guest.value): guest.memory for guest in guests}
    memories.pop(None, None)
    versions = {storage: storage.version for storage in memories}
    with guest_scope(is_abstract) as trace, transforming_keys(_refused if is_abstract else _fresh):
        for storage in memories:
            storage.trace = trace  # So that the call may write to it.
        results = on_arrays(values)
        for storage, memory in memories.items():
            if storage.version != versions[storage]:
                memory.last_write = call
        if is_abstract:
            call.checks = trace.checks
        elif checked and trace.checks:
            checks.settle(tuple(trace.checks))

    stay = next((one.stay for one in guests if one.stay and not one.stay.is_over), None)
    owners: dict[int, Array] = {id(value): x for value, x in zip(values, given, strict=True)}

    def handle(position: int, value: Array) -> Array:
        if id(value) in owners:
            return owners[id(value)]
        memory = memories.setdefault(_storage(value), Memory(call))
        return GuestData(value, Result(call, position), memory, stay).as_array()

    return trees.unflatten(first_result[0], [handle(*one) for one in enumerate(results)])


def _operand(x: Array) -> Operand | Array:
    if x._engine is ENGINE:
        return Operand(x._held.result, x._backend, x._is_scalar, x._is_read_only)
    return x._copy()._marked(x._is_scalar)


def _storage(value: Array) -> Any:
    """None for a view of a constant, which takes no write."""
    return value._held.storage if isinstance(value._engine, MLXEngine) else None


def _fresh(source: Any, key: Callable[[], mx.array]) -> mx.array:
    return key()


def _refused(source: Any, key: Callable[[], mx.array]) -> mx.array:
    raise TraceError(
        "under mx.compile every call would draw the same numbers; use mx.random, or our compile"
    )


def _on_value(name: str) -> Any:
    """An engine's method, as a call on the value of the guest."""

    def method(self: Engine, x: Array, /, *others: Any) -> Any:
        def call(x: Array, *others: Any) -> Any:
            return getattr(x._engine, name)(x, *others)

        if current_scope().trace:
            raise GuestError(x._held)
        return run_on_guests(call, (x, *others), {})

    return method


class GuestEngine(Engine):
    """Whatever needs the data of a guest in some other way gets an error, until MLX has ended."""

    dtypes = frozenset(dtypes.ALL)
    _item = _on_value("_item")
    _set_item = _on_value("_set_item")
    _assign = _on_value("_assign")
    _reinterpreted = _on_value("_reinterpreted")
    _is_contiguous = _on_value("_is_contiguous")
    _can_reshape = _on_value("_can_reshape")
    _strides = _on_value("_strides")

    def from_numpy(self, values: HostArray) -> Any:
        raise TypeError("only MLX's traced arrays become guests")

    def to_numpy(self, data: GuestData) -> HostArray:
        """Integers and truth values have no gradient to lose."""
        if data.is_abstract or data.value._dtype.kind in "fc":
            self._note_use(data)
        with guest_scope(is_abstract=False):
            return data.value._host()

    def view(self, data: GuestData, step: Any) -> GuestData:
        return data.run(Array._view, (data.as_array(), step), {})._held  # type: ignore[no-any-return]

    def write(self, data: GuestData, values: HostArray) -> None:
        data.as_array()[...] = values

    def _in_mlx(self, x: Array) -> Array:
        self._note_use(x._held)
        return x._held.value  # type: ignore[no-any-return]

    def _note_use(self, data: GuestData) -> None:
        if data.is_traced:
            raise GuestError(data)

    def _tracers(self, data: GuestData) -> int:
        self._note_use(data)
        return 0

    def _has_value(self, data: GuestData) -> bool:
        return not data.is_traced

    def _finish(self, data: Sequence[GuestData], *, checks: bool = True) -> None:
        for one in data:
            with guest_scope(one.is_abstract):
                one.value._engine._finish([one.value._held], checks=checks)


ENGINE = GuestEngine()
