"""Puts a NumPy function and its first derivative into MLX's graph.

From one such function to the next, values and cotangents stay in NumPy, with no copy and no wait.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import mlx.core as mx
import numpy as np

from ...array.array import Array
from ...array.handle import HostArray
from ...array.views import Reshape
from ...dispatch.routing import detached
from ...dispatch.scope import DIFFERENTIATED
from ...kernels.runtime.target import as_default
from ..base import QUIET
from . import views
from .host_results import Cotangent, HostResult, placeholder
from .transfer import import_host

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: A new array, and for each operand of floats a function from that array's cotangent to a new one.
Ruled: TypeAlias = tuple[HostArray, Sequence[Callable[[HostArray], HostArray]]]


def with_host_rules(
    xp: MLXBackend, function: Callable[..., Ruled], operands: Sequence[Array]
) -> Array:
    """For the CPU, under one `grad` and no other transform."""
    engine = xp._device._mlx_engine
    stream, own = engine.processor.stream, Cotangent()
    values, rules = QUIET.copy().run(function, *map(_values_of, operands))
    places, senders = [], []
    for x, rule in zip(operands, rules, strict=False):
        if x._tracers & DIFFERENTIATED:
            source = _whole_source(x)
            places.append(source.place if source else engine.unwrap(x))
            senders.append(_sender(rule, source, stream))

    def pull_back(_: Any, from_mlx: mx.array, __: Any) -> list[mx.array]:
        run = QUIET.copy().run
        seed = run(own.take, from_mlx)
        return [run(send, seed) for send in senders]

    values = np.asarray(values)
    zeros = placeholder(values.shape, operands[0]._dtype._mlx, stream)
    custom = mx.custom_function(lambda *_: zeros)
    custom.vjp(pull_back)
    with as_default(stream):
        place: Any = custom(*places)
    result = engine.wrap(xp, place, engine.storages(operands))
    result._held.hold_on_host(values, own, stream)
    return result


def _values_of(x: Array) -> HostArray:
    if x._tracers and (known := x._held.storage.known):
        return views.view(x._held.recipe, known.values)
    return detached(x)._host()


def _whole_source(x: Array) -> HostResult | None:
    """Where the cotangent of `x` can go without passing through MLX."""
    is_whole = all(type(step) is Reshape for step in x._held.recipe)
    return x._held.storage.known if is_whole else None


def _sender(
    rule: Callable[[HostArray], HostArray], source: HostResult | None, stream: mx.Stream
) -> Callable[[HostArray], mx.array]:
    """A function from a result's cotangent to what MLX is told of an operand's."""
    if source is None:
        return lambda seed: import_host(np.asarray(rule(seed)))
    cotangent, shape, dtype = source.cotangent, source.shape, source.dtype

    def send(seed: HostArray) -> mx.array:
        cotangent.add(np.asarray(rule(seed)).reshape(shape))
        return placeholder(shape, dtype, stream)

    return send
