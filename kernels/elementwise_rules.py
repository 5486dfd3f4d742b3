"""Makes a per-element function that MLX cannot see into work under `grad`, `jvp` and `vmap`."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import mlx.core as mx


def transformable(
    function: Callable[..., mx.array],
    operands: Sequence[mx.array],
    stream: mx.Stream,
    vjp: Callable[[Sequence[mx.array], mx.array, mx.array], Sequence[mx.array]],
    jvp: Callable[[Sequence[mx.array], Sequence[mx.array | None]], mx.array],
) -> mx.array:
    """Call `function` on the broadcast operands, with rules for MLX's transforms.

    `vjp` takes the operands, the result and its cotangent. `jvp` takes the operands and their
    tangents. Neither is asked about a result of booleans or integers, whose derivative is zero.
    """

    def pull_back(primals: Any, cotangent: mx.array, output: mx.array) -> list[mx.array]:
        arrays = _as_tuple(primals)
        if not mx.issubdtype(output.dtype, mx.inexact):
            return [mx.zeros_like(x, stream=stream) for x in arrays]
        return list(vjp(arrays, output, cotangent))

    def push_forward(primals: Any, tangents: Any) -> mx.array:
        if not mx.issubdtype(dtype, mx.inexact):
            return mx.zeros(_as_tuple(primals)[0].shape, dtype, stream=stream)
        return _keeping_graph(lambda: jvp(_as_tuple(primals), _as_tuple(tangents)))

    def batch(primals: Any, axes: Any) -> tuple[mx.array, int]:
        # With the batch in front, broadcasting extends the operands that have none.
        arrays = [
            x if axis is None else mx.moveaxis(x, axis, 0, stream=stream)
            for x, axis in zip(_as_tuple(primals), _as_tuple(axes), strict=True)
        ]
        return transformable(function, arrays, stream, vjp, jvp), 0

    # Outside the custom function, so that MLX sums the cotangents of broadcast operands.
    if len(operands) > 1:
        operands = mx.broadcast_arrays(*operands, stream=stream)
    custom = mx.custom_function(function)
    custom.vjp(pull_back)
    custom.jvp(push_forward)
    custom.vmap(batch)
    result = cast(mx.array, custom(*operands))
    dtype = result.dtype
    return result


def _keeping_graph(rule: Callable[[], mx.array]) -> mx.array:
    """Run a jvp rule that may evaluate its operands, as the simulator and the host do.

    Evaluation cuts arrays off from their graph, which would make a second derivative zero.
    MLX suspends that only while a vjp rule runs, so this runs `rule` inside one.
    """
    results = []

    def run(primal: mx.array, cotangent: mx.array, output: mx.array) -> mx.array:
        results.append(rule())
        return cotangent

    identity = mx.custom_function(lambda x: x)
    identity.vjp(run)
    mx.vjp(identity, [mx.array(0.0)], [mx.array(0.0)])
    return results[0]


def _as_tuple(arguments: Any) -> tuple[Any, ...]:
    """MLX passes the argument of a function of one argument bare."""
    return arguments if isinstance(arguments, tuple) else (arguments,)
