"""Reverse-mode differentiation."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import mlx.core as mx

from ..core import dtypes, trees
from ..core.array import Array
from ..core.evaluation import lock
from ..core.routing import detached
from ..core.scope import DIFFERENTIATED
from ..core.shapes import as_integers
from .taping import taped, taped_transform
from .tracing import TracedFunction, traced_input


@taped_transform
def value_and_grad(
    function: Callable[..., Array], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Array, Any]]:
    """A function that gives the value of `function`, a real scalar, and its gradient.

    The gradient is by the arguments at `argnums`, each an array or nested lists and dicts of them,
    and has their structure.
    """
    positions = as_integers(argnums)

    @wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Array, Any]:
        if not all(-len(args) <= position < len(args) for position in positions):
            raise TypeError(f"grad: argnums is {argnums}, but the call has {len(args)} arguments")
        if len({position % len(args) for position in positions}) < len(positions):
            raise ValueError(f"grad: argnums {argnums} names an argument twice")
        chosen = [args[position] for position in positions]
        for argument in chosen:
            _require_differentiable(argument)

        def of_chosen(values: list[Any]) -> Array:
            arguments = list(args)
            for position, value in zip(positions, values, strict=True):
                arguments[position] = value
            return _require_scalar(function(*arguments, **kwargs))

        value, gradients = _backward(of_chosen, chosen)
        return value, gradients[0] if isinstance(argnums, int) else tuple(gradients)

    return differentiated


def grad(function: Callable[..., Array], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """A function that gives the gradient of `function`. See `value_and_grad`."""
    both = value_and_grad(function, argnums)
    return wraps(function)(lambda *args, **kwargs: both(*args, **kwargs)[1])


@taped
def stop_gradient(tree: Any, /) -> Any:
    """The same values, as constants to `grad`."""
    return trees.map_arrays(lambda x: detached(x)._copy(), tree)


def _backward(function: Callable[[Any], Array], arguments: Any) -> tuple[Array, Any]:
    traced = TracedFunction("grad", DIFFERENTIATED, function, arguments)
    inputs = trees.arrays_of(arguments)
    forward: list[mx.array] = []

    def loss(*primals: mx.array) -> mx.array:
        forward[:] = traced(*primals)
        # The cotangent is made before the dtype of the loss is known, so settle on one.
        stream = traced.output_backends[0]._device._stream_for(dtypes.FROM_MLX[forward[0].dtype])
        return forward[0].astype(mx.float32, stream)

    with lock:
        _, gradients = mx.vjp(loss, list(map(traced_input, inputs)), [mx.array(1.0)])
    backends = traced.output_backends + [x._backend for x in inputs]
    outputs = [forward[0], *gradients, *forward[1:]]
    value, *wrapped = traced.wrap(backends, outputs, len(backends), inputs)
    return value, trees.filled(trees.hollowed(arguments), wrapped)


def _require_differentiable(argument: Any) -> None:
    arrays = trees.arrays_of(argument)
    if not arrays:
        raise TypeError(f"grad: cannot differentiate by a {type(argument).__name__}; pass an array")
    for x in arrays:
        if x.dtype.kind not in "fc" or x.dtype is dtypes.complex128:
            raise TypeError(f"grad: cannot differentiate by an array of dtype {x.dtype}")


def _require_scalar(value: Any) -> Array:
    if not isinstance(value, Array):
        raise TypeError(f"grad: the function must return an array, got a {type(value).__name__}")
    if value.shape or value.dtype.kind != "f":
        raise TypeError(
            f"grad: the function must give a real scalar, got {value.dtype} of shape {value.shape}"
        )
    return value
