"""A call that repeats runs as a plan: the leaf calls that its op came to the time before.

The op's own code still decides everything, once for each signature. An op that reads a value,
writes, or makes an array in any other way than by a leaf stays unplanned.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias
from weakref import WeakSet

from ..array.array import Array
from ..array.dtypes import DType
from ..array.errors import INPUT_ERRORS, prefix_op_name
from .scope import PLAIN, changed_scope, current_scope

#: Takes a call's arrays. It gives None where the op itself must run after all.
Plan: TypeAlias = Callable[[list[Array]], Any]
#: One route, for operands of certain dtypes and shapes. It takes the backend and the operands,
#: which for an elementwise op may be Python's scalars. It gives None where the router must decide.
Leaf: TypeAlias = Callable[..., Any]

#: For one backend. A loop whose shapes keep changing fills it, and records nothing.
CAPACITY = 2048
#: A longer list is data, as for `asarray`, and no option.
_MAX_ITEMS = 32
_EXACT_TYPES = frozenset([int, bool, str, type(None)])
_all: WeakSet[Plans] = WeakSet()


class Recorder(Protocol):
    """An engine's notes on one call."""

    #: Its leaves are routed ops, which the router hands to its `add_op`, and not their routes.
    takes_ops: bool

    def add(self, function: Callable[..., Any], operands: list[Any], result: Any) -> None:
        """`function` of the data `operands` gave the data `result`, or a tuple of such."""

    def add_constant(self, data: Any) -> None: ...

    def abandon(self) -> None: ...

    def plan(self, result: Any) -> Plan | None: ...


def stay_unplanned() -> None:
    """The running op does something that a plan would not repeat."""
    if recorder := current_scope().recorder:
        recorder.abandon()


def forget_all() -> None:
    for plans in list(_all):
        plans._known = {}


class Plans:
    """One backend's plans. A signature is recorded when it comes for the second time."""

    def __init__(self, backend: Any, engine: Any) -> None:
        self._backend, self._engine = backend, engine
        self._fact, self._is_gpu = engine._plan_fact, backend._device._is_gpu
        #: True for one that has come once, and False for one that has no plan.
        self._known: dict[tuple[Any, ...], Plan | bool] = {}
        _all.add(self)

    def run(
        self, name: str, op: Callable[..., Any], family: Any, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        """`op(family, args, kwargs)`, or the same result sooner."""
        facts: list[Any] = [name, *kwargs]
        if (scope := current_scope()) is not PLAIN:
            if not (scope.is_plain or (scope.only_differentiates and self._is_gpu)):
                return op(family, args, kwargs)
            facts += scope.forbids_fallback, scope.order, scope.in_rule
        arrays: list[Array] = []
        if not self._describe((*args, *kwargs.values()) if kwargs else args, facts, arrays):
            return op(family, args, kwargs)
        plans = self._known  # One that is recorded while all are forgotten goes with them.
        known = plans.get(signature := tuple(facts))
        if known is None:
            if len(plans) >= CAPACITY:
                plans.clear()
            plans[signature] = bool(arrays)
        elif known is True:
            # A recorder knows data by its identity, so it could not tell `f(x, x)` from `f(x, y)`.
            is_each_once = len({id(x._held) for x in arrays}) == len(arrays)
            if is_each_once and (recorder := self._engine._recorder(self._backend, arrays)):
                with changed_scope(recorder=recorder):
                    result = op(family, args, kwargs)
                plans[signature] = recorder.plan(result) or False
                return result
        elif known:
            try:
                if (result := known(arrays)) is not None:
                    return result
            except INPUT_ERRORS as error:
                prefix_op_name(error, name)
                raise
            plans[signature] = False
        return op(family, args, kwargs)

    def _describe(self, values: Any, facts: list[Any], arrays: list[Array], depth: int = 0) -> bool:
        """List all that the op may depend on, and the arrays. False for other arguments."""
        for x in values:
            kind = type(x)
            if kind is Array:
                if x._engine is not self._engine or x._backend is not self._backend:
                    return False
                arrays.append(x)
                own = x._held
                facts += x._dtype.name, x._shape or x._is_scalar, self._fact(own), x._is_read_only
            elif kind in _EXACT_TYPES:
                facts += kind, x
            elif kind is float:
                facts += kind, x.hex()  # It tells the two zeros apart, and equals itself for NaN.
            elif kind is DType:
                facts += kind, x.name
            elif kind is tuple or kind is list:
                facts += kind, len(x)
                if (
                    len(x) > _MAX_ITEMS
                    or depth > 1
                    or not self._describe(x, facts, arrays, depth + 1)
                ):
                    return False
            else:
                return False
        return True
