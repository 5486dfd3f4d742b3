"""Notes the routed ops, views and copies that a call comes to, and makes a plan that repeats them.

Under `grad`, a step runs its op through the router, whatever the route does inside.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from ...array.array import Array
from ...array.dtypes import DType
from ...array.views import READ_ONLY, ViewStep
from ...dispatch.plans import Leaf, Plan
from ...dispatch.routing import Routed
from ...dispatch.scope import changed_scope, current_scope
from ...kernels.runtime.recent import Recent
from .constants import Constant
from .layouts import Layout, layout_after
from .storage import View

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_MAX_STEPS = 256
_PLAIN_OPTIONS = (int, float, complex, str, type(None), DType)


class _Step(NamedTuple):
    #: It is tried first, and its results are as they were when it was recorded.
    leaf: Leaf | None
    #: It gives a list of results, or None if they are of another kind than they were.
    general: Callable[..., list[Array] | None]
    #: Places in the list of values: the call's arrays, and then each result in turn.
    operands: tuple[int, ...]


class OpRecorder:
    def __init__(self, xp: MLXBackend, inputs: list[Array]) -> None:
        self._xp, self._engine = xp, xp._device._mlx_engine
        # An array that is held would take memory, and be stored by the kernel of its chain.
        self._places = WeakKeyDictionary({x._held: place for place, x in enumerate(inputs)})
        self._count = self._input_count = len(inputs)
        self._steps: list[_Step] = []
        self.takes_ops = True

    def add(self, function: Callable[..., Any], operands: list[Any], result: Any) -> None:
        self.abandon()  # It is another engine's work.

    def add_constant(self, data: Any) -> None:
        if type(data) is not Constant:
            self.abandon()
        elif data not in self._places:
            x = Array(self._xp, self._engine, data, data.declared_dtype, ())
            self._add(None, lambda: [x], [], [x])

    def add_question(self, ask: Callable[[Array], bool], x: Array) -> bool:
        """`ask(x)`, on whose answer the rest of the plan rests."""
        with changed_scope(recorder=None):
            answer = ask(x)
        self._add(None, lambda x: [] if ask(x) == answer else None, [x], [])
        return answer

    def add_op(
        self, op: Routed[Any], xp: MLXBackend, operands: tuple[Array, ...], options: dict[str, Any]
    ) -> Any:
        if xp is not self._xp or op.data_dependent or not _is_plain(tuple(options.values())):
            self.abandon()
        with changed_scope(recorder=None):
            is_plain = current_scope().is_plain and not any(x._is_traced for x in operands)
            choice = op.settled(xp._device, operands, options) if is_plain else None
        if choice and choice.kind == "composite" and self.takes_ops:
            return choice.runner(choice.route, xp, operands, options)

        def leaf(result: Any) -> Leaf | None:
            return self._engine._leaf(choice, operands, options, result) if choice else None

        return self.add_call(lambda *arrays: op.run(xp, *arrays, **options), operands, leaf)

    def add_call(
        self,
        run: Callable[..., Any],
        operands: Sequence[Array],
        leaf: Callable[[Any], Leaf | None] = lambda result: None,
    ) -> Any:
        """`run(*operands)`, as one step. It gives an array, a tuple of them, or None."""
        with changed_scope(recorder=None):
            result = run(*operands)
            results = _listed(result)
            if not (self.takes_ops and all(map(self._can_hold, (*operands, *results)))):
                self.abandon()
                return result
            shorter = leaf(result)
        kinds = [(x._engine, x._dtype, x._shape) for x in results]

        def general(*arrays: Array) -> list[Array] | None:
            found = _listed(run(*arrays))
            return found if [(x._engine, x._dtype, x._shape) for x in found] == kinds else None

        self._add(shorter, general, operands, results)
        return result

    def add_view(self, x: Array, step: ViewStep) -> Array:
        layouts: Recent[Layout] = Recent()

        def leaf(result: Array) -> Leaf | None:
            dtype, shape, is_read_only = result._dtype, result._shape, type(step) in READ_ONLY

            def view(xp: MLXBackend, x: Array) -> Array:
                parent = x._held.layout or x._shape
                layout = layouts.get(parent) or layouts.keep(parent, layout_after(parent, step))
                data = View(x._held.storage, layout)
                return Array(xp, x._engine, data, dtype, shape, is_read_only or x._is_read_only)

            return view if shape else None

        result: Array = self.add_call(lambda x: x._view(step), [x], leaf)
        return result

    def abandon(self) -> None:
        self.takes_ops = False

    def plan(self, result: Any) -> Plan | None:
        parts = _listed(result)
        places = [self._place_of(x) for x in parts]
        if not self.takes_ops or min(places, default=-1) < self._input_count:
            return None
        if Constant in [type(x._held) for x in parts]:
            return None
        results = list(zip(map(self._wrapper, parts), places, strict=True))
        make = getattr(type(result), "_make", tuple) if isinstance(result, tuple) else None
        last_uses = {place: i for i, step in enumerate(self._steps) for place in step.operands}
        steps = [
            (*step, [one for one in step.operands if last_uses[one] == i and one not in places])
            for i, step in enumerate(self._steps)
        ]
        xp = self._xp

        def plan(values: list[Any]) -> Any:
            for leaf, general, operands, spent in steps:
                arrays = [values[place] for place in operands]
                found = leaf(xp, *arrays) if leaf else None
                if type(found) is Array:
                    values.append(found)
                elif (found := found or general(*arrays)) is None:
                    return None
                else:
                    values += found
                for place in spent:
                    values[place] = None
            if make:
                return make([wrap(values[place]) for wrap, place in results])
            wrap, place = results[0]
            return wrap(values[place])

        return plan

    def _add(
        self,
        leaf: Leaf | None,
        general: Callable[..., list[Array] | None],
        operands: Sequence[Array],
        results: Sequence[Array],
    ) -> None:
        places = tuple(map(self._place_of, operands))
        are_new = not any(x._held in self._places for x in results)
        if not are_new or -1 in places or len(self._steps) >= _MAX_STEPS:
            return self.abandon()
        self._steps.append(_Step(leaf, general, places))
        for x in results:
            self._places[x._held] = self._count
            self._count += 1

    def _place_of(self, x: Any) -> int:
        return self._places.get(x._held, -1) if self._can_hold(x) else -1

    def _can_hold(self, x: Any) -> bool:
        return type(x) is Array and x._backend is self._xp and x._engine is self._engine

    def _wrapper(self, like: Array) -> Callable[[Array], Array]:
        """The op may have marked a step's result as an array, or as read-only."""
        xp, engine = self._xp, self._engine
        dtype, shape, is_read_only = like._dtype, like._shape, like._is_read_only
        is_0d_array = not (shape or like._is_scalar)

        def wrap(found: Array) -> Array:
            if shape and found._is_read_only is is_read_only:
                return found
            x = Array(xp, engine, found._held, dtype, shape, is_read_only)
            return x._marked() if is_0d_array else x

        return wrap


def _listed(result: Any) -> list[Any]:
    return [] if result is None else list(result) if isinstance(result, tuple) else [result]


def _is_plain(option: Any) -> bool:
    """Whether it can hold no array, which a plan would take for a constant."""
    if isinstance(option, tuple):
        return all(map(_is_plain, option))
    return isinstance(option, _PLAIN_OPTIONS) or getattr(option, "is_small", False)
