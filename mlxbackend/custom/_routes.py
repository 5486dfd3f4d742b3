"""Users' kernels as routes of our ops."""

from collections.abc import Callable, Collection
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .._blocks import Block, new_lock
from ..array.array import Array
from ..array.dtypes import DTypeLike, as_dtype
from ..dispatch.foreign import ResultCheck
from ..dispatch.routes import CallCondition, Route, StaticCondition, kernel
from ..dispatch.routing import ADDED_OPS, OPS, Routed
from ..dispatch.scope import DIFFERENTIATED
from ..engines.mlx.gradients import with_vjp

#: For changes to an op's routes.
_lock = new_lock()
#: Keeps each alive, since a block ends when it is collected.
_standing: set["Registration"] = set()


class Registration(Block["Registration"]):
    """A route that stays until `remove` is called, or until the end of a `with` block."""

    if not TYPE_CHECKING:  # It has begun already, so no Python may run before the block does.
        __enter__ = property(attrgetter("_enter"))

    def __init__(self, op: Routed[Any], route: Route) -> None:
        def add() -> None:
            with _lock:
                _standing.add(self)
                op.set_routes((route, *op.routes))

        def remove() -> None:
            with _lock:
                op.set_routes(tuple(one for one in op.routes if one is not route))
                _standing.discard(self)

        super().__init__(self, add, remove)

    def remove(self) -> None:
        self._close()


def register_route(
    op: str,
    function: Callable[..., Any],
    *,
    dtypes: Collection[DTypeLike] | None = None,
    when: Callable[..., bool] | None = None,
    vjp: Callable[..., Any] | None = None,
) -> Registration:
    """Make `function`, which launches kernels, the first route of `op` on GPU devices.

    It gets the op's operands, checked and promoted, and its options by keyword, as does the
    predicate `when`. `vjp(inputs, output, cotangent, **options)` returns a cotangent for each
    input. Without one, `grad` takes the op's other routes. It gets float64 and complex128 only
    where `dtypes` names them. A result whose type, device, dtype or shape is not that of the op's
    own routes is refused.
    """
    if (routed := OPS.get(op) or ADDED_OPS.get(op)) is None:
        raise ValueError(
            f"register_route: {op!r} is not among the routed ops: {', '.join(sorted(OPS))}"
        )
    conditions: list[StaticCondition | CallCondition] = []
    taken = set(map(as_dtype, dtypes or ()))
    if dtypes is not None:
        conditions.append(
            StaticCondition("it was registered for other dtypes", lambda s: s.dtype in taken)
        )
    if vjp is None:
        conditions.append(
            StaticCondition("it has no gradient", lambda s: not s.tracers & DIFFERENTIATED)
        )
    if when is not None:
        conditions.append(CallCondition("its predicate declines the call", when))

    check = ResultCheck(routed, f"the route that was registered for {op}")

    def run(xp: Any, *operands: Array, **options: Any) -> Any:
        def checked(*arrays: Array) -> Any:
            check(xp, arrays, options, result := function(*arrays, **options))
            # It may be an operand, or an array that the function keeps. A copy costs a GPU nothing.
            if isinstance(result, tuple):
                return tuple(x._copy(xp) for x in result)
            return None if result is None else result._copy(xp)

        if vjp is None:
            return checked(*operands)
        return with_vjp(checked, partial(vjp, **options), operands)

    flags = {"on_arrays": True, "has_own_rule": True, "is_foreign": True}
    route = kernel(run, *conditions, takes_packed=dtypes is not None, **flags)
    registration = Registration(routed, route)
    try:
        return registration._enter()
    except BaseException:
        registration.remove()
        raise
