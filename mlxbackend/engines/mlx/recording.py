"""Turns a call of an elementwise op into a term."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DType
from ...array.shapes import Shape, broadcast
from ...dispatch.plans import Leaf
from ...dispatch.routes import Route
from ...dispatch.scope import current_scope
from ...kernels.library import chain
from ...kernels.library.common import MAX_SIZE
from ...kernels.runtime.recent import Recent
from . import alone, chains, cuts, memory, pacing, views
from .constants import Constant, constant
from .evaluation import lock
from .layouts import Element
from .processor import Processor
from .storage import Storage, View
from .terms import STORED, Source, Step, Term, Window

if TYPE_CHECKING:
    from ..._backend import MLXBackend
    from .engine import MLXEngine

#: From this many elements on, the passes over memory that a chain saves pay for a build at once.
DEFAULT_MIN_SIZE = 1 << 22
#: Infinite where fusion is off.
min_size = math.inf if os.environ.get("MLXBACKEND_FUSION") == "0" else DEFAULT_MIN_SIZE

#: It leaves room for a whole chain, which is started only where it is cut.
_MAX_COST = pacing.MAX_COST - cuts.LONGEST

#: Up to this size, one more op for each element takes less time than a launch.
_MAX_BROADCAST = 1 << 18

#: IEEE 754 fixes the results of these, so MLX's ops and a chain agree.
_EXACT = {"where", "add", "subtract"}
_EXACT_IF_REAL = _EXACT | {"multiply", "square", "negative", "abs", "equal", "not_equal"}
_EXACT_IF_REAL |= {"less", "less_equal", "greater", "greater_equal"}
_EXACT_IN_FLOAT32 = _EXACT_IF_REAL | {"divide", "reciprocal", "sqrt", "isnan", "isinf", "isfinite"}
_EXACT_IN_FLOAT32 |= {"floor", "ceil", "trunc", "round"}
#: Unless the floats are packed, their kernels work on the bits, and a chain on the values.
_ON_BITS = {"signbit", "copysign", "nextafter"}

#: None for a call that no chain can take.
_steps: Recent[Step | None] = Recent()
_seen: Recent[bool] = Recent()
_reads: Recent[Step] = Recent()


class Link(NamedTuple):
    """An op as a chain holds it."""

    name: str
    #: Gives the result's dtype from the operands and the options, where it is not the operands'.
    result: Callable[..., DType] | None

    def step(
        self,
        processor: Processor,
        operands: Sequence[Array],
        options: dict[str, Any],
        route: Route | None = None,
    ) -> Step | None:
        """A step that can also run by `route`, if that gives the same bits."""
        working, shape = operands[-1]._dtype, shape_of(operands)
        dtype = self.result(*operands, **options) if self.result else working
        is_test = self.name == "astype" and dtype is dtypes.bool
        expression = chain.TO_BOOL if is_test else chain.EXPRESSIONS[working.kind].get(self.name)
        target = processor.own_target(traced=bool(current_scope().tracers))
        if route is None:
            return Step(processor, target, str(expression), dtype, shape)
        is_small = 0 < math.prod(shape) < min(min_size, MAX_SIZE)
        if not (expression and is_small and self._agrees(route, working, dtype)):
            return None
        run = alone.runner(route, processor, shape, **options)
        return Step(processor, target, expression, dtype, shape, run, route.kind == "native")

    def _agrees(self, route: Route, working: DType, result: DType) -> bool:
        if route.kind == "kernel":  # It has the chain's own expression.
            return self.name not in _ON_BITS or working is dtypes.float64
        if self.name == "astype":  # MLX's casts to halves and to integers round in their own ways.
            is_whole = working.kind in "biu" and result.kind in "biu"
            return working.kind != "c" and (is_whole or result in (dtypes.bool, dtypes.float32))
        if working is dtypes.float32:
            return self.name in _EXACT_IN_FLOAT32
        exact = _EXACT_IF_REAL if working.kind == "f" else _EXACT
        return working.kind in "biu" or self.name in exact


def is_on(engine: MLXEngine) -> bool:
    """Whether work may wait here, outside transforms."""
    return engine.traits.is_gpu and min_size < math.inf and memory.limit is None


def set_min_size(size: float) -> None:
    global min_size
    min_size = size
    _steps.clear()
    _seen.clear()
    chains.habits.clear()


def large_step(
    link: Link, processor: Processor, operands: Sequence[Array], options: dict[str, Any]
) -> Step:
    key = _key(link, processor, operands, options)
    step = _steps.get(key) or _steps.keep(key, link.step(processor, operands, options))
    assert step
    return step


def small_step(
    route: Route, processor: Processor, operands: Sequence[Array], options: dict[str, Any]
) -> Step | None:
    """For a call that the router gave to `route`, unless no chain can take it."""
    if min_size == math.inf:
        return None
    key = _key(route, processor, operands, options)
    if key not in _steps:
        return _steps.keep(key, route.link.step(processor, operands, options, route))
    return _steps.get(key)


def repeated_step(
    route: Route, processor: Processor, operands: Sequence[Array], options: dict[str, Any]
) -> Step | None:
    """`small_step`, if the call may wait. The first of its kind is no sign of a loop, and runs."""
    if not current_scope().is_plain or memory.limit is not None:
        return None
    if any(x._is_traced for x in operands):
        return None
    if step := _steps.get(key := _key(route, processor, operands, options)):
        return step
    if key in _seen:
        return small_step(route, processor, operands, options)
    _seen.keep(key, True)
    return None


def _key(
    owner: object, processor: Processor, operands: Sequence[Array], options: dict[str, Any]
) -> tuple[Any, ...]:
    target = processor.own_target(traced=bool(current_scope().tracers))
    return owner, target, *options.values(), *[(x._dtype.name, x._shape) for x in operands]


def recorder(step: Step, engine: MLXEngine, working: DType, *, may_decline: bool = False) -> Leaf:
    """Gives the step's waiting result. Python's scalars among its operands take `working`.

    If it may decline, it leaves to the router what that could send another way.
    """
    processor, dtype, shape, cost = step.processor, step.dtype, step.shape, step.cost
    is_large, is_traced = not step.alone, step.target.traced
    takes_scalars = not (is_large or is_traced) and math.prod(shape) <= _MAX_BROADCAST
    constants: Recent[Constant] = Recent()

    def record(xp: MLXBackend, *operands: Any) -> Array | None:
        arguments: list[Any] = []
        sources: list[Storage] = []
        for x in operands:
            if type(x) is not Array:
                if not (number := constants.get(x) or _number(x, working, processor, constants)):
                    return None
                arguments.append(number)
                continue
            own = x._held
            if type(own) is Storage and x._engine is engine:
                sources.append(own)
                data = own.data
                # A chain that is broadcast would be computed many times over.
                is_inlined = type(data) is Term and (
                    data.step.shape == shape or (takes_scalars and _is_brief(data))
                )
                if is_inlined or (type(data) in STORED and not is_traced):
                    arguments.append(data)
                    continue
            elif type(own) is View:
                if may_decline and is_large and own.layout.is_turned:
                    return None
                sources.append(own.storage)
            else:
                sources += engine.storages([x])
            arguments.append(source(engine, x))
        storage = Storage(term := Term(step, arguments), sources)
        if may_decline and (storage.tracers or memory.limit is not None):
            return None
        if step.nbytes > memory.LARGE_BYTES:
            processor.require_room(step.nbytes)
        storage.pending_cost = cost if cuts.place(term) else storage.pending_cost + cost
        if storage.pending_cost > _MAX_COST and not is_traced:
            _relieve(storage, sources, processor)
        return Array(xp, engine, storage, dtype, shape)

    return record


def _is_brief(term: Term) -> bool:
    """One op on scalars, such as the quotient of two sums."""
    return term.depth == 1 and not term.step.shape and term.step.alone is not None


def record(step: Step, xp: MLXBackend, operands: Sequence[Array]) -> Array:
    result: Array = recorder(step, xp._device._mlx_engine, step.dtype)(xp, *operands)
    return result


def element(x: Array, layout: Element) -> Array:
    """A scalar that waits, so that the kernel which needs it reads it in place."""
    engine: Any = x._engine
    storage, dtype, processor = x._held.storage, x._dtype, engine.processor
    step = _reads.get(key := (processor.own_target(), dtype.name)) or _reads.keep(
        key, _read(processor, dtype)
    )
    with lock:
        storage.has_live_slice = True
        term = Term(step, [Window(storage.by_rows(processor), layout, (), layout.offset)])
    cuts.place(term)
    result = Storage(term, (storage,))
    result.pending_cost += 1
    return Array(x._backend, engine, result, dtype, ())


def _read(processor: Processor, dtype: DType) -> Step:
    step = Step(processor, processor.own_target(), "{0}", dtype, (), alone.reader(processor))
    step.only_reads = True
    return step


def _number(
    value: Any, dtype: DType, processor: Processor, known: Recent[Constant]
) -> Constant | None:
    try:
        number = constant(value, dtype, processor)
    except OverflowError:
        return None  # The general way names the op in the error.
    # A dict cannot tell the signs of zeros apart.
    return known.keep(value, number) if value and dtype.kind != "c" else number


def _relieve(storage: Storage, sources: list[Storage], processor: Processor) -> None:
    """Start the lazy work behind a term. Its waiting terms stay, or a loop's cuts would move."""
    for one in sources:
        if one.pending_cost >= _MAX_COST and not one.waiting:
            one.unfused()
            one.relieve(processor)
    storage.pending_cost = 1 + max([one.pending_cost for one in sources], default=0)


def source(engine: MLXEngine, x: Array) -> Source:
    """`x` for a kernel to read."""
    if type(x._held) is Constant:
        return x._held
    return window(engine, x) or engine.unwrap(x)


def window(engine: MLXEngine, x: Array) -> Window | None:
    """For a view that a kernel can read in place."""
    if x._engine is not engine or not (layout := x._held.layout):
        return None
    storage = x._held.storage
    if storage.lent or math.prod(layout.base) > MAX_SIZE // 2:
        return None
    with lock:
        storage.has_live_slice = True
        if 0 < layout.share <= 0.25 and not (storage.tracers or current_scope().trace):
            base = storage.by_rows(engine.processor)
        elif type(base := storage.data) not in STORED:
            base = storage.to_mlx(engine.processor)
    if not layout.strided:
        layout, base = views.of_parts(layout, base)
    return Window(base, layout, *layout.strided) if layout.strided else None


def shape_of(operands: Sequence[Array]) -> Shape:
    return broadcast(*[x._shape for x in operands])
