"""Gives a function a gradient that MLX could not derive, as for a kernel or a trip to the host."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import mlx.core as mx

from ..core.array import Array, from_mlx
from ..core.scope import DIFFERENTIATED, current_scope

#: (inputs, output, cotangent of the output) -> a cotangent or None for each input. Where a function
#: has several outputs, the last two are tuples.
Vjp: TypeAlias = Callable[[tuple[Array, ...], Any, Any], Sequence[Array | None]]


def with_vjp(function: Callable[..., Any], vjp: Vjp, inputs: Sequence[Array]) -> Any:
    """Call `function`, which sees its inputs as constants, and differentiate it by `vjp`."""
    if not any(x._tracers & DIFFERENTIATED for x in inputs):
        return function(*inputs)
    xp = inputs[0]._backend
    sources = [x._storage for x in inputs]
    is_single = True

    def forward(*data: mx.array) -> list[mx.array]:
        nonlocal is_single
        constants = [from_mlx(xp, one, (x,)) for one, x in zip(data, sources, strict=True)]
        for x in constants:
            x._storage.tracers &= ~DIFFERENTIATED
        result = function(*constants)
        is_single = isinstance(result, Array)
        return [x._mlx() for x in ((result,) if is_single else result)]

    def backward(primals: Any, cotangents: Any, outputs: Any) -> list[mx.array]:
        arguments, results, seeds = (_traced(xp, group) for group in (primals, outputs, cotangents))
        pulled = (
            vjp(arguments, results[0], seeds[0]) if is_single else vjp(arguments, results, seeds)
        )
        if isinstance(pulled, Array) or len(pulled) != len(arguments):
            raise TypeError(f"a vjp must return a sequence of {len(arguments)} cotangents")
        return [_fitted(one, x)._mlx() for one, x in zip(pulled, arguments, strict=True)]

    custom = mx.custom_function(forward)
    custom.vjp(backward)
    data: Any = custom(*[x._mlx() for x in inputs])
    outputs = tuple(from_mlx(xp, one, sources) for one in data)
    return outputs[0] if is_single else outputs


def _traced(xp: Any, data: Any) -> tuple[Array, ...]:
    """What MLX hands to a rule, which the transforms outside this one may be tracing."""
    arrays = tuple(from_mlx(xp, one) for one in ((data,) if isinstance(data, mx.array) else data))
    for x in arrays:
        x._storage.tracers = current_scope().tracers
    return arrays


def _fitted(cotangent: Array | None, x: Array) -> Array:
    xp = x._backend
    if cotangent is None:
        return xp.zeros_like(x)
    if cotangent.shape != x.shape:
        raise ValueError(f"a vjp gave shape {cotangent.shape} for an input of shape {x.shape}")
    return xp.astype(cotangent if x.dtype.kind == "c" else cotangent.real, x.dtype, copy=False)
