"""Functions that choose how they are differentiated."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import mlx.core as mx

from ..array import trees
from ..array.array import Array
from ..array.errors import TraceError
from ..dispatch.guests import admitting_guests
from ..dispatch.scope import DIFFERENTIATED, current_scope, isolated
from ..engines.mlx.evaluation import lock
from ..engines.mlx.gradients import with_vjp
from ..kernels.runtime.target import as_default
from . import captures
from .mlx_state import State, is_module
from .randomness import repeating
from .taping import taped_transform
from .tracing import TracedFunction, hand_on, traced_input


def custom_vjp(function: Callable[..., Any], rule: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with the gradient `rule(arguments, result, cotangent)`.

    `arguments` is the tuple of those passed by position. The rule returns a tuple like it, with a
    cotangent for each array. `cotangent` has the structure of `result`.
    """

    @wraps(function)
    @admitting_guests
    @isolated
    def call(*args: Any, **kwargs: Any) -> Any:
        inputs, structure = trees.flatten(args)
        result_structure: list[Any] = []
        if (scope := current_scope()).tape and scope.tracers & DIFFERENTIATED:
            raise TraceError("an executable cannot hold a gradient rule of your own")

        def forward(*arrays: Array) -> tuple[Array, ...]:
            result = function(*trees.unflatten(structure, arrays), **kwargs)
            outputs, of_result = trees.flatten(result)
            result_structure[:] = [of_result]
            if any(x._tracers & DIFFERENTIATED for x in outputs):
                raise _captured("custom_vjp")
            return tuple(outputs)

        def backward(arrays: Any, outputs: Any, cotangents: Any) -> list[Array]:
            arguments = trees.unflatten(structure, arrays)
            result, pulled = (
                trees.unflatten(result_structure[0], one) for one in (outputs, cotangents)
            )
            return trees.arrays_like(
                arguments, rule(arguments, result, pulled), "the rule's result"
            )

        outputs = with_vjp(forward, backward, inputs)
        return trees.unflatten(result_structure[0], outputs)

    return call


@taped_transform
def checkpoint(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, whose intermediate arrays `grad` computes again and does not keep."""

    @wraps(function)
    @admitting_guests
    @isolated
    def call(*args: Any, **kwargs: Any) -> Any:
        inputs = trees.arrays_of((args, kwargs))
        # MLX's vmap may undo a checkpoint, and a second derivative would use packed inputs twice.
        scope = current_scope()
        is_packed = any(x.dtype in x.device._mlx_engine.traits.packed for x in inputs)
        is_unsafe = scope.is_batched or (is_packed and scope.order > 1)
        if is_unsafe or not any(x._tracers & DIFFERENTIATED for x in inputs):
            return function(*args, **kwargs)
        traced = TracedFunction(
            "checkpoint",
            current_scope().tracers,
            repeating(lambda given: function(*given[0], **given[1])),
            (args, kwargs),
        )
        stream = inputs[0].device._mlx_engine.processor.stream
        # MLX would drop the gradient by the weights of a module that the function captures.
        modules = list(filter(is_module, captures.holders_in_reach([function])))

        def run(weights: list[mx.array], *arrays: mx.array) -> list[mx.array]:
            with State(modules).lending(weights):
                return traced(*arrays)

        with lock, as_default(stream):
            outputs = mx.checkpoint(run)(State(modules).arrays, *map(traced_input, inputs))
        hand_on(traced.take_waypoints())
        if any(storage.tracers & DIFFERENTIATED for storage in traced.captured):
            raise _captured("checkpoint")
        return traced.result(outputs, inputs)

    return call


def _captured(transform: str) -> TraceError:
    return TraceError(
        f"a function under {transform} took an array with a gradient from outside, which would be"
        " lost; pass it as an argument"
    )
