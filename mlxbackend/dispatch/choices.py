"""Lines up an op's routes for one device, one set of dtypes and one state of tracing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ..array.dtypes import DType
from . import disabled
from .routes import CallCondition, Kind, Route, Runner, Situation, StaticCondition
from .scope import ABSTRACT, DIFFERENTIATED

if TYPE_CHECKING:
    from ..array.array import Array
    from ..engines.devices import Device
    from .routing import Routed


class Choice(NamedTuple):
    """A route as it stands in one situation."""

    route: Route
    kind: Kind
    runner: Runner
    #: Why it cannot run in this situation, or None if it can.
    refusal: str | None
    conditions: tuple[CallCondition, ...]
    leaves_gpu: bool
    #: It computes on constants, and the op's own rule gives the gradient.
    by_rule: bool

    def objection(
        self, operands: tuple[Array, ...], options: dict[str, Any], advice: bool = True
    ) -> str | None:
        for condition in self.conditions:
            if (advice or not condition.advisory) and not condition.holds(*operands, **options):
                return condition.reason
        return None


def choices(
    op: Routed[Any], device: Device, dtypes: tuple[DType, ...], tracers: int = 0
) -> Iterator[Choice]:
    """Each route in the order of trial, which the engine that computes the call decides."""
    engine = device._engine
    if tracers or not all(dtype in engine.dtypes for dtype in dtypes):
        engine = device._mlx_engine
    stands_in = False  # For a kernel that a real GPU would run.
    for stage in engine._stages(device, op.name, tracers):
        plain = Situation(stage.traits, dtypes, tracers)
        for route in stage.routes or op.routes:
            if route.kind not in stage.runners:
                continue
            # MLX would add the cotangents of packed arrays as integers.
            is_opaque = not route.differentiable or (plain.packed and not route.has_own_rule)
            by_rule = bool(tracers & DIFFERENTIATED and is_opaque)
            situation = plain._replace(tracers=tracers & ~DIFFERENTIATED) if by_rule else plain
            refusal = _refusal(route, situation)
            if stage.traits.is_gpu and disabled.routes:
                refusal = refusal or disabled.refusal(op.name, route.kind)
                if route.link and disabled.refusal(op.name, "kernel"):
                    route = replace(route, link=None)  # Or a loop would fuse it into a kernel.
            if not refusal and by_rule and not op.vjp:
                refusal = "it has no gradient"
            if not refusal and route.kind == "kernel" and stage.stops_kernels:
                refusal, stands_in = stage.stops_kernels, True
            per_call = [one for one in route.conditions if isinstance(one, CallCondition)]
            yield Choice(
                route,
                "cpu" if stage.is_fallback and route.kind == "native" else route.kind,
                stage.runners[route.kind],
                refusal,
                tuple(one for one in per_call if one.applies(situation)),
                stage.is_fallback and route.kind != "composite" and not stands_in,
                by_rule,
            )


def _refusal(route: Route, situation: Situation) -> str | None:
    if situation.packed and not route.takes_packed:
        return f"it does not take {situation.packed}"
    if situation.tracers & ABSTRACT and route.in_place:
        return "NumPy cannot write under compile or vmap"
    for condition in route.conditions:
        if isinstance(condition, StaticCondition) and not condition.holds(situation):
            return condition.reason
    return None
