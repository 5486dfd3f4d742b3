"""The leaves of plans: a route that has been chosen, bound to all but its operands' values."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ...array.array import Array
from ...array.dtypes import DType
from ...dispatch.choices import Choice
from ...dispatch.plans import Leaf
from ...kernels.runtime.graphs import recorded
from ..base import Operands, Options
from . import alone, memory, pacing, recording
from .execution import call_native
from .storage import Storage

if TYPE_CHECKING:
    from ..._backend import MLXBackend
    from .engine import MLXEngine


def leaf(
    engine: MLXEngine, choice: Choice, operands: Operands, options: Options, result: Any
) -> Leaf | None:
    """For plain calls like the one that gave `result`, unless the route needs the router."""
    route, processor = choice.route, engine.processor
    if route.is_foreign:
        return None
    if link := getattr(route.run, "link", None):
        step = recording.large_step(link, processor, operands, options)
        return recording.recorder(step, engine, operands[-1]._dtype, may_decline=True)
    is_chained = route.link and engine.traits.is_gpu and result._nbytes <= memory.LARGE_BYTES
    if is_chained and (small := recording.small_step(route, processor, operands, options)):
        return recording.recorder(small, engine, operands[-1]._dtype, may_decline=True)
    compute = _computation(engine, choice, operands, options, result)
    return compute and _wrapping(engine, compute, operands, result, gives_lone=bool(route.prepare))


def _computation(
    engine: MLXEngine, choice: Choice, operands: Operands, options: Options, result: Any
) -> Callable[..., Any] | None:
    """From our arrays to MLX's."""
    route, processor = choice.route, engine.processor
    if route.prepare:
        return route.prepare(engine, *operands, **options)
    if choice.kind == "native":
        return lambda *arrays: call_native(route, engine, arrays, options)
    if hasattr(route.run, "launch"):
        run = alone.runner(route, processor, result._shape, **options)
        return lambda *arrays: run([recording.source(engine, x) for x in arrays])
    if route.on_arrays:
        return None
    launches: Callable[..., Any] = partial(route.run, processor.own_target(), **options)
    if not processor.is_simulator:  # It runs each launch at once.
        launches = recorded(launches, [x._dtype._mlx for x in operands])
    return lambda *arrays: launches(*[engine.unwrap(x, True) for x in arrays])


def _wrapping(
    engine: MLXEngine, compute: Callable[..., Any], operands: Operands, like: Any, gives_lone: bool
) -> Leaf:
    processor, is_tuple = engine.processor, isinstance(like, tuple)
    results: tuple[Array, ...] = like if is_tuple else (like,)
    kinds = [(x._dtype, x._shape) for x in results]
    nbytes = sum([x._nbytes for x in results])
    cost, is_lone = pacing.cost_of(nbytes, processor), gives_lone and like.size == 1
    starts_at_once = max([nbytes, *[x._nbytes for x in operands]]) >= pacing.EAGER_BYTES
    working: DType | None = operands[-1]._dtype if operands else None

    def run(xp: MLXBackend, *given: Any) -> Any:
        sources = []
        for x in given:
            if type(x) is not Array:
                return with_scalars(xp, given)
            sources.append(source := x._held.storage)
            if source.tracers:
                return None
        if memory.limit is not None:
            return None
        if nbytes > memory.LARGE_BYTES:
            processor.require_room(nbytes)
        found = compute(*given)
        arrays: list[Array] = []
        for data, (dtype, shape) in zip(found if is_tuple else (found,), kinds, strict=False):
            storage = Storage(data, sources)
            storage.pending_cost += cost
            if is_lone:
                storage.lone = data
            if starts_at_once and not arrays:
                storage.run_ahead(processor)
            if storage.pending_cost > pacing.MAX_COST:
                storage.relieve(processor)
            arrays.append(Array(xp, engine, storage, dtype, shape))
        return tuple(arrays) if is_tuple else arrays[0]

    def with_scalars(xp: MLXBackend, given: tuple[Any, ...]) -> Any:
        assert working
        try:
            arrays = [x if type(x) is Array else engine._constant(xp, x, working) for x in given]
        except OverflowError:
            return None  # The general way names the op in the error.
        return run(xp, *arrays)

    return run
