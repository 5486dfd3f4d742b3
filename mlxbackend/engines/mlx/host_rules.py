"""Puts a NumPy function and its first derivative into MLX's graph, with as few waits as can be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import mlx.core as mx
import numpy as np

from ...array.array import Array
from ...array.dtypes import float32, float64
from ...array.handle import HostArray
from ...dispatch.routing import detached
from ...dispatch.scope import DIFFERENTIATED, current_scope
from ...kernels.runtime.target import as_default
from ..base import QUIET
from . import views
from .evaluation import host_view
from .transfer import import_host

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: A new array, and for each operand of floats a function from that array's cotangent to its own.
Ruled: TypeAlias = tuple[HostArray, Sequence[Callable[[HostArray], HostArray]]]


def with_host_rules(
    xp: MLXBackend, function: Callable[..., Ruled], operands: Sequence[Array]
) -> Array:
    """For the CPU, under one `grad` and no other transform."""
    engine = xp._device._mlx_engine
    values, rules = QUIET.copy().run(function, *map(_values_of, operands))
    varying = [i for i, x in enumerate(operands) if x._tracers & DIFFERENTIATED]

    def pull_back(_: Any, cotangent: mx.array, __: Any) -> list[mx.array]:
        mx.eval(cotangent)  # Inside a rule, MLX keeps every graph.
        seed, run = host_view(cotangent), QUIET.copy().run
        return [import_host(np.asarray(run(rules[i], seed))) for i in varying]

    result = import_host(values := np.asarray(values))
    custom = mx.custom_function(lambda *_: result)
    custom.vjp(pull_back)
    with as_default(engine.processor.stream):
        data: Any = custom(*[engine.unwrap(operands[i]) for i in varying])
    x = engine.wrap(xp, data, engine.storages(operands))
    x._held.known = values
    return x


def known_values(x: Array) -> HostArray | None:
    is_at_hand = (
        x.device.kind == "cpu" and not current_scope().trace and x._engine._is_ready(x._held)
    )
    return x._host() if is_at_hand and x._dtype in (float32, float64) else None


def _values_of(x: Array) -> HostArray:
    if x._tracers and (known := x._held.storage.known) is not None:
        return views.view(x._held.recipe, known)
    return detached(x)._host()
