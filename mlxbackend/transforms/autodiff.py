"""Differentiation."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import mlx.core as mx

from ..array import trees
from ..array.array import Array
from ..array.shapes import as_integers
from ..dispatch.guests import admitting_guests
from ..dispatch.routing import detached
from ..dispatch.scope import DIFFERENTIATED, isolated
from ..engines.mlx.evaluation import lock
from . import host_gradients, mlx_state
from .randomness import repeating
from .taping import taped, taped_transform
from .tracing import ArrayType, TracedFunction, traced_input


@taped_transform
def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives the value of `function`, a real scalar, and its gradient.

    The gradient is by the arguments at `argnums`, each an array or a container of them,
    and has their structure. With `has_aux`, the value is a pair: that scalar, and anything else.
    """
    positions = as_integers(argnums)

    @wraps(function)
    @admitting_guests
    @isolated
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if not all(-len(args) <= position < len(args) for position in positions):
            raise TypeError(f"grad: argnums is {argnums}, but the call has {len(args)} arguments")
        if len({position % len(args) for position in positions}) < len(positions):
            raise ValueError(f"grad: argnums {argnums} names an argument twice")
        chosen = [args[position] for position in positions]
        for position in positions:
            _require_differentiable(args[position], f"argument {position}")

        def of_chosen(values: list[Any]) -> Any:
            arguments = list(args)
            for position, value in zip(positions, values, strict=True):
                arguments[position] = value
            result = function(*arguments, **kwargs)
            if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
                raise TypeError("grad: with has_aux, the function must return a pair")
            _require_scalar(result[0] if has_aux else result)
            return result

        value, gradients = _backward(of_chosen, chosen)
        return value, gradients[0] if isinstance(argnums, int) else tuple(gradients)

    return differentiated


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the gradient of `function`. See `value_and_grad`.

    With `has_aux`, it gives a pair: the gradient, and the second result of `function`.
    """
    both = value_and_grad(function, argnums, has_aux)

    @wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def vjp(function: Callable[..., Any], primals: Sequence[Any], cotangents: Any) -> tuple[Any, Any]:
    """The result of `function(*primals)`, and the tuple of the primals' cotangents.

    `cotangents` has the structure of that result.
    """
    return pulling_back(function)(_as_arguments("vjp", primals), cotangents)  # type: ignore[no-any-return]


@admitting_guests
@isolated
def jvp(
    function: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any]
) -> tuple[Any, Any]:
    """The result of `function(*primals)`, and its derivative in the direction of `tangents`.

    A vjp is linear in its cotangent, and the vjp of that is the jvp. So every op needs one rule,
    at the price of a second run of `function`.
    """
    primals = _as_arguments("jvp", primals)
    tangents = _trainable(tangents)
    trees.arrays_like(_trainable(primals), tangents, "jvp: tangents")
    function = repeating(function)
    result = function(*primals)
    _require_differentiable(trees.arrays_of(result), "the result")
    zeros = trees.map_arrays(lambda x: x._backend.zeros_like(x), result)
    _, (pushed,) = vjp(lambda seed: vjp(function, primals, seed)[1], [zeros], tangents)
    return result, pushed


@taped_transform
def pulling_back(function: Callable[..., Any]) -> Callable[..., Any]:
    """`vjp` as a transform. Stored executables name it."""

    @admitting_guests
    @isolated
    def pull_back(primals: tuple[Any, ...], cotangents: Any) -> tuple[Any, Any]:
        def projection(arguments: Any) -> tuple[Array, Any]:
            result = function(*arguments)
            seeds = trees.arrays_like(result, cotangents, "vjp: cotangents")
            terms = [
                x._backend.sum((x * x._backend.conj(seed)).real)
                for x, seed in zip(trees.arrays_of(result), seeds, strict=True)
                if x.dtype.kind in "fc"
            ]
            if not terms:
                raise TypeError("vjp: the function must return an array of floats")
            return sum(terms[1:], terms[0]), result

        (_, result), gradients = _backward(projection, primals)
        return result, gradients

    return pull_back


def _as_arguments(transform: str, primals: Sequence[Any]) -> tuple[Any, ...]:
    if not isinstance(primals, list | tuple):
        raise TypeError(f"{transform}: primals must be a list or a tuple of arguments")
    for position, argument in enumerate(primals):
        _require_differentiable(argument, f"primals[{position}]")
    return tuple(primals)


@taped
@admitting_guests
def stop_gradient(tree: Any, /) -> Any:
    """The same values, as constants to `grad`."""
    return trees.map_arrays(lambda x: detached(x)._copy(), tree)


def _backward(function: Callable[[Any], Any], arguments: Any) -> tuple[Any, Any]:
    """The result of `function`, and the gradient of its first array."""
    parts, structure = trees.flatten(arguments, (Array, *mlx_state.module_class()))
    if not (modules := [one for one in parts if not isinstance(one, Array)]):
        return _backward_by_arrays(function, parts, structure)
    own = [module.trainable_parameters() for module in modules]

    def with_modules(traced: list[Any]) -> Any:
        """Each is the caller's own object, so that it keeps the running statistics of this call."""
        lent = [one for one in traced if not isinstance(one, Array)]
        given = [x if isinstance(x, Array) else part for x, part in zip(traced, parts, strict=True)]
        with mlx_state.lent(modules, trees.map_arrays(_as_mlx, lent), own):
            return function(trees.unflatten(structure, given))

    result, gradients = _backward_by_arrays(with_modules, *trees.flatten(_trainable(parts)))
    return result, trees.unflatten(structure, gradients)


def _as_mlx(x: Array) -> mx.array:
    return x._backend.to_mlx(x)


def _trainable(tree: Any) -> Any:
    """With a dict of its trainable parameters in the place of each of MLX's modules."""

    modules = mlx_state.module_class()
    return trees.map_arrays(mlx_state.trainable, tree, modules) if modules else tree


def _backward_by_arrays(
    function: Callable[[Any], Any], inputs: list[Array], structure: Any
) -> tuple[Any, Any]:
    def of_arrays(arrays: list[Array]) -> Any:
        return function(trees.unflatten(structure, arrays))

    backward = host_gradients.backward if host_gradients.are_at_hand(inputs) else _backward_in_mlx
    result, gradients = backward(of_arrays, inputs)
    return result, trees.unflatten(structure, gradients)


def _backward_in_mlx(
    function: Callable[[list[Array]], Any], inputs: Sequence[Array]
) -> tuple[Any, list[Array]]:
    traced = TracedFunction("grad", DIFFERENTIATED, function, inputs)
    forward: list[mx.array] = []

    def loss(*primals: mx.array) -> list[mx.array]:
        forward[:] = traced(*primals)
        return traced.as_loss(forward[0])

    primals = list(map(traced_input, inputs))
    with lock:
        _, gradients = mx.vjp(loss, primals, [mx.array(1.0)])
    count = len(traced.output_types)
    types = [*traced.output_types, *map(ArrayType.of, inputs)]
    wrapped = traced.wrap(types, [*forward[:count], *gradients, *forward[count:]], inputs)
    return traced.shaped(wrapped[:count]), wrapped[count:]


def _require_differentiable(tree: Any, name: str) -> None:
    """Any other leaf would come back as it is, in the place of its gradient."""
    parts = tree if type(tree) in (list, tuple) else tree.values() if type(tree) is dict else [tree]
    if {type(x) is Array and x._dtype.kind in "fc" for x in parts} == {True}:
        return  # To spell out the paths for a message would slow a small step.
    tree = _trainable(tree)
    trees.require_arrays(tree, name, "grad: cannot differentiate by {}; pass an array")
    if not trees.arrays_of(tree):
        raise TypeError(f"grad: cannot differentiate by {name}, which holds no array")
    for path, x in trees.leaves(tree, name):
        if x is not None and x.dtype.kind not in "fc":
            raise TypeError(f"grad: cannot differentiate by {path}, an array of dtype {x.dtype}")


def _require_scalar(value: Any) -> None:
    if not isinstance(value, Array):
        raise TypeError(f"grad: the function must return an array, got a {type(value).__name__}")
    if value.shape or value.dtype.kind != "f":
        raise TypeError(
            f"grad: the function must give a real scalar, got {value.dtype} of shape {value.shape}"
        )
