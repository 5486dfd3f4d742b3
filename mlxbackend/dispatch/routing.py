"""The router: picks the first route of an op that can take a call, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..array.array import Array
from ..array.dtypes import DType
from ..array.errors import FallbackError, TraceError
from . import disabled, plans
from .choices import Choice, choices
from .observers import Decision, observe
from .routes import Kind, Route
from .scope import ABSTRACT, DIFFERENTIATED, PLAIN, Scope, current_scope

if TYPE_CHECKING:
    from .._backend import MLXBackend
    from ..engines.devices import Device

#: Every stock op that declares routes, by name.
OPS: dict[str, Routed[Any]] = {}
#: The last op of each name that a subclass has declared. It takes the place of no stock op.
ADDED_OPS: dict[str, Routed[Any]] = {}
_declared = OPS
Result = TypeVar("Result")


class Routed(Generic[Result]):
    """A named list of routes. As an attribute of a mixin, it is called like a method.

    The caller has checked the arguments: operands are arrays, and options go by keyword.
    """

    def __init__(
        self,
        name: str,
        *routes: Route,
        vjp: Callable[..., Any] | None = None,
        constant: bool = False,
        data_dependent: bool = False,
    ) -> None:
        self.name = name
        self.routes = routes
        #: `vjp(xp, operands, result, cotangent, **options)`, for routes that MLX cannot follow.
        self.vjp = vjp
        #: The result has no gradient to lose, as with indices and truth values.
        self.constant = constant
        #: The shape of the result depends on the values.
        self.data_dependent = data_dependent
        self._plans: dict[tuple[Any, ...], tuple[Choice, ...]] = {}
        #: An elementwise op's plans, which ufuncs.py keeps.
        self.leaves: dict[tuple[Any, ...], Any] = {}
        _declared[name] = self

    def __get__(self, owner: Any, owner_type: type) -> Callable[..., Result]:
        return self.run if owner is None else MethodType(self.run, owner._xp)

    def set_routes(self, routes: tuple[Route, ...]) -> None:
        self.routes = routes
        self.forget_choices()

    def forget_choices(self) -> None:
        self._plans = {}
        self.leaves.clear()
        plans.forget_all()

    def run(self, xp: MLXBackend, *operands: Array, **options: Any) -> Result:
        scope = current_scope()
        if scope is PLAIN:
            for choice in self.plan(xp._device, operands, options):
                if not choice.conditions or choice.objection(operands, options) is None:
                    return choice.runner(choice.route, xp, operands, options)  # type: ignore[no-any-return]
        elif scope.recorder and scope.recorder.takes_ops:
            return scope.recorder.add_op(self, xp, operands, options)  # type: ignore[attr-defined,no-any-return]
        return self._run_in_scope(scope, xp, operands, options)  # type: ignore[no-any-return]

    def settled(
        self, device: Device, operands: tuple[Array, ...], options: dict[str, Any]
    ) -> Choice | None:
        """The choice for all plain calls with these dtypes, shapes and options, if there is one."""
        for choice in self.plan(device, operands, options):
            if choice.leaves_gpu or not all(one.by_shape for one in choice.conditions):
                return None
            if choice.objection(operands, options) is None:
                return choice
        return None

    def plan(
        self, device: Device, operands: tuple[Array, ...], options: dict[str, Any], tracers: int = 0
    ) -> tuple[Choice, ...]:
        """The choices that the dtypes of a call leave."""
        key: tuple[Any, ...] = device, tracers, options["dtype"].name if "dtype" in options else ""
        for operand in operands:
            key += (operand._dtype.name,)
        known = self._plans
        plan = known.get(key)
        if plan is None:
            every = choices(self, device, _dtypes_of(operands, options), tracers)
            plan = tuple(choice for choice in every if choice.refusal is None)
            if len(operands) < 8:  # `concat` takes any number, and the cache must stay bounded.
                known[key] = plan
        return plan

    def _run_in_scope(
        self, scope: Scope, xp: MLXBackend, operands: tuple[Array, ...], options: dict[str, Any]
    ) -> Any:
        tracers = 0
        for operand in operands:
            operand._engine._note_use(operand._held)
            tracers |= operand._tracers
        if self.data_dependent and tracers & ABSTRACT:
            raise TraceError(
                f"{self.name} has no fixed output shape, so it cannot run under compile or vmap"
            )
        if self.constant and tracers & DIFFERENTIATED:
            operands = tuple(map(detached, operands))
            tracers &= ~DIFFERENTIATED
        plan = self.plan(xp._device, operands, options, tracers)
        if not (scope.forced or scope.observers):
            for choice in plan:
                is_allowed = not (choice.leaves_gpu and scope.forbids_fallback)
                if is_allowed and choice.objection(operands, options) is None:
                    return self._execute(choice, xp, operands, options)

        able = [one for one in plan if not one.objection(operands, options, advice=False)]
        if not able:
            names = ", ".join(dict.fromkeys(map(str, _dtypes_of(operands, options))))
            rejected = self._rejections(xp._device, operands, options, tracers)
            reasons = "; ".join(f"{kind}: {reason}" for kind, reason in rejected)
            error = TraceError if tracers else TypeError
            raise error(f"no route of {self.name} takes {names} here ({reasons})")
        choice = min(
            able,
            key=lambda one: (
                one.route is not scope.forced,
                one.leaves_gpu and scope.forbids_fallback,  # A slower route on the GPU will do.
                one.objection(operands, options) is not None,
            ),
        )

        def decision() -> Decision:
            rejected = self._rejections(xp._device, operands, options, tracers, taken=choice)
            return Decision(self.name, choice.kind, rejected, tuple(one.route for one in able))

        if scope.forbids_fallback and choice.leaves_gpu:
            raise FallbackError(f"fallbacks are forbidden here, but {decision()}")
        run = partial(self._execute, choice, xp, operands, options)
        return observe(scope, decision(), run) if scope.observers else run()

    def _execute(
        self, choice: Choice, xp: MLXBackend, operands: tuple[Array, ...], options: dict[str, Any]
    ) -> Any:
        def run(*arrays: Array) -> Any:
            return choice.runner(choice.route, xp, arrays, options)

        if choice.by_rule and self.vjp:
            return xp._device._mlx_engine.with_vjp(run, partial(self.vjp, xp, **options), operands)
        return run(*operands)

    def _rejections(
        self,
        device: Device,
        operands: tuple[Array, ...],
        options: dict[str, Any],
        tracers: int,
        taken: Choice | None = None,
    ) -> tuple[tuple[Kind, str], ...]:
        """Why each other route did not run."""
        reasons: dict[tuple[Kind, str], None] = {}
        passed = False
        for choice in choices(self, device, _dtypes_of(operands, options), tracers):
            if taken and choice.route is taken.route and choice.kind == taken.kind:
                passed = True
                continue
            reason = choice.refusal or choice.objection(operands, options)
            default = "an earlier route takes the call" if passed else "another route is forced"
            reasons[choice.kind, reason or default] = None
        return tuple(reasons)


class Op(Routed[Array]):
    """An op with one result."""


class TupleOp(Routed[tuple[Array, ...]]):
    """An op with several results."""


def forget_choices() -> None:
    """Of all ops, after a change to something that their conditions or their plans rest on."""
    for op in OPS.values():
        op.forget_choices()


def end_stock_ops() -> None:
    """The stock backend is whole. Ops that are declared from now on are subclasses'."""
    global _declared
    _declared = ADDED_OPS
    disabled.require_known(OPS)


def is_declaring_stock_ops() -> bool:
    return _declared is OPS


def detached(x: Array) -> Array:
    """`x` without its gradient."""
    return x._backend._device._mlx_engine.detached(x) if x._tracers & DIFFERENTIATED else x


def _dtypes_of(operands: tuple[Array, ...], options: dict[str, Any]) -> tuple[DType, ...]:
    found = tuple(operand._dtype for operand in operands)
    return (*found, options["dtype"]) if "dtype" in options else found
