"""Notes the NumPy calls that an op comes to, and makes a plan that repeats them on bare arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import Shape
from ...dispatch.plans import Plan
from ..base import QUIET
from ..mlx import memory

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: A plan holds its intermediate arrays to the end, and asks for no room, so it is for small ones.
MAX_BYTES = 1 << 20


class _Step(NamedTuple):
    function: Callable[..., Any]
    #: Places in the list of values: the call's arrays, and then each constant and result in turn.
    operands: tuple[int, ...]
    #: Of each result. Later steps rest on them, and values may decide them, as with `nonzero`.
    kinds: tuple[tuple[Shape, np.dtype[Any]], ...]
    gives_tuple: bool


class NumpyRecorder:
    takes_ops = False

    def __init__(self, xp: MLXBackend, inputs: list[HostArray]) -> None:
        self._xp, self._inputs = xp, inputs
        self._values = list(inputs)
        self._places = {id(values): place for place, values in enumerate(inputs)}
        self._steps: list[_Step] = []
        self._is_sound = all(values.nbytes <= MAX_BYTES for values in inputs)

    def add(self, function: Callable[..., Any], operands: list[HostArray], result: Any) -> None:
        results = result if isinstance(result, tuple) else (result,)
        places = tuple(self._places.get(id(values), -1) for values in operands)
        is_small = all(type(x) is np.ndarray and x.nbytes <= MAX_BYTES for x in results)
        if -1 in places or not (is_small and self._is_sound):
            return self.abandon()
        kinds = tuple((values.shape, values.dtype) for values in results)
        self._steps.append(_Step(function, places, kinds, results is result))
        for values in results:
            self._places[id(values)] = len(self._values)
            self._values.append(values)

    def add_constant(self, data: HostArray) -> None:
        self.add(lambda: data, [], data)

    def abandon(self) -> None:
        self._is_sound = False

    def plan(self, result: Any) -> Plan | None:
        parts = result if isinstance(result, tuple) else (result,)
        wrappers = [self._wrapper(x) for x in parts if self._is_computed(x)]
        if not self._is_sound or len(wrappers) < len(parts):
            return None
        steps, make = self._steps, getattr(type(result), "_make", tuple)
        only = None if parts is result else wrappers[0]

        def plan(arrays: list[Array]) -> Any:
            values = [x._held for x in arrays]
            try:
                if memory.limit is not None or not QUIET.copy().run(_run, steps, values):
                    return None
            except Exception:
                return None  # The op raises it again, under its own name.
            if only:
                return only(values)
            results = [wrap(values) for wrap in wrappers]
            return None if any(x is None for x in results) else make(results)

        return plan

    def _is_computed(self, x: Any) -> bool:
        is_ours = type(x) is Array and x._backend is self._xp
        return is_ours and self._places.get(id(x._held), -1) >= len(self._inputs)

    def _wrapper(self, x: Array) -> Callable[[list[HostArray]], Array | None]:
        """Makes a result like `x` from the values of a plan's run."""
        xp, engine, dtype, shape = x._backend, x._engine, x._dtype, x._shape
        place, count = self._places[id(x._held)], len(self._inputs)
        is_read_only, is_0d_array = x._is_read_only, not (shape or x._is_scalar)
        is_new = x._held.flags.writeable and not _is_among(x._held, self._inputs)

        def wrap(values: list[HostArray]) -> Array | None:
            data = values[place]
            if is_new:
                if _is_among(data, values[:count]):  # For some values, NumPy returns its operand.
                    return None
                memory.count_host(data)
            result = Array(xp, engine, data, dtype, shape, is_read_only)
            return result._marked() if is_0d_array else result

        return wrap


def _run(steps: list[_Step], values: list[HostArray]) -> bool:
    """Append each step's results, unless one is not of the kind that was recorded."""
    for function, operands, kinds, gives_tuple in steps:
        found = function(*[values[place] for place in operands])
        if gives_tuple:
            values += (found := list(map(np.asarray, found)))
            if tuple([(one.shape, one.dtype) for one in found]) != kinds:
                return False
        else:
            values.append(found := np.asarray(found))
            if (found.shape, found.dtype) != kinds[0]:
                return False
    return True


def _is_among(values: HostArray, others: list[HostArray]) -> bool:
    """Whether it is in the buffer of one of them."""
    owner = values if values.base is None else values.base
    for other in others:  # noqa: SIM110 (a generator would take longer than the test)
        if owner is other or owner is other.base:
            return True
    return False
