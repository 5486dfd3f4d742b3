"""Gives guests back to MLX, with their gradient rule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import mlx.core as mx

from ...array.array import Array
from ...array.errors import TraceError
from ...engines.mlx.checks import Check
from ...kernels.runtime.mlx_internals import is_about_placeholder
from ...kernels.runtime.target import as_default
from ..autodiff import vjp
from .engine import GuestData, admit, guest_scope, run_on_guests
from .history import Arrival, Call, repeat, steps_behind


def departed(guests: Sequence[GuestData]) -> list[mx.array]:
    """Guests as MLX's arrays, with a gradient by all the arrays that they were made from."""
    steps = steps_behind(step for guest in guests for step in guest.steps)
    arrivals = [step for step in steps if isinstance(step, Arrival)]
    wanted, backends = [one.result for one in guests], [one.value._backend for one in guests]
    is_abstract = any(guest.is_abstract for guest in guests)
    with guest_scope(is_abstract):
        values = [one.value.device._mlx_engine.to_mlx(one.value) for one in guests]
    count, engine = len(arrivals), backends[0]._device._mlx_engine
    if checks := [one for step in steps if isinstance(step, Call) for one in step.checks]:
        values = [_spoilt(x, checks, engine.stream_for(x)) for x in values]
    varying = [i for i, one in enumerate(arrivals) if _is_inexact(one.data)]
    if not (varying and all(map(_is_inexact, values))):
        return values

    def pull_back(inputs: list[Array], seeds: list[Array]) -> Any:
        def function(*primals: Array) -> list[Array]:
            chosen = dict(zip(varying, primals, strict=True))
            return repeat(steps, [chosen.get(i, x) for i, x in enumerate(inputs)], wanted)

        return vjp(function, [inputs[i] for i in varying], seeds)[1]

    def pulled(primals: Any, cotangents: Any, is_abstract: bool) -> list[mx.array]:
        inputs = [
            admit(one.backend, x, is_abstract) for one, x in zip(arrivals, primals, strict=False)
        ]
        seeds = [admit(*one, is_abstract) for one in zip(backends, cotangents, strict=True)]
        results = run_on_guests(pull_back, (inputs, seeds), {}, checked=False)
        return departed([x._held for x in results])

    def rule(primals: Any, cotangents: Any, _: Any) -> list[mx.array]:
        try:
            found = pulled(primals, cotangents, is_abstract)
        except ValueError as error:  # Only the cotangents are placeholders. To ask would stall.
            if is_abstract or not is_about_placeholder(error):
                raise
            found = pulled(primals, cotangents, True)
        by_place = dict(zip(varying, found, strict=True))
        return [*[by_place.get(i, primals[i]) for i in range(count)], *cotangents]

    custom = mx.custom_function(lambda *arrays: list(arrays[count:]))
    custom.vjp(rule)
    custom.jvp(_refuse_jvp)
    sources = [one.data for one in arrivals]
    with as_default(engine.stream_for(*sources, *values)):
        # The function takes the stream of its first result, and a GPU's refuses float64 sources.
        return custom(*sources, *map(mx.stop_gradient, values))  # type: ignore[return-value]


def _spoilt(x: mx.array, checks: list[Check], stream: mx.Stream) -> mx.array:
    """NaN if a check fails, since nothing can raise once `mx.compile` has its graph."""
    if not _is_inexact(x):
        return x
    with as_default(stream):
        return mx.where(mx.all(mx.stack([one.holds() for one in checks])), x, math.nan)


def _is_inexact(x: mx.array) -> bool:
    return mx.issubdtype(x.dtype, mx.inexact)


def _refuse_jvp(*_: Any) -> NoReturn:
    raise TraceError("our ops cannot run under mx.jvp; use our jvp")
