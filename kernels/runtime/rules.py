"""Rules that carry a kernel through MLX's transforms, which see a launch as opaque."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import mlx.core as mx

from .arrays import COMPLEX128, A, AnyArray, ElementType, Packed, bits_of, flattened, moved
from .target import Target, as_default

Rule = Callable[..., Any]
Result = TypeVar("Result")
#: For each of some arrays, its dtype if it is packed.
_Packing = list[ElementType | None]


def call_with_rules(
    target: Target,
    forward: Callable[..., Result],
    *arrays: AnyArray,
    vmap: Rule | None = None,
    vjp: Rule | None = None,
) -> Result:
    """`forward(*arrays)`, with rules as `mx.custom_function` takes them. Any array may be packed.

    Without a vjp, the result is a constant to differentiation, as an index or a count is. So it is
    with a packed operand, since MLX would add the bits of its cotangents as integers.
    """
    if not target.traced:
        return forward(*arrays)
    # MLX keeps these closures as long as the result's graph, so they must hold no array.
    operands = _packing(arrays)
    results: _Packing = []

    def on_bits(*bits: mx.array) -> Any:
        result = forward(*_packed(bits, operands))
        results[:] = _packing(result)
        return _unpacked(result)

    function = mx.custom_function(on_bits)
    if vmap is not None:
        function.vmap(_vmap_on_bits(target, vmap, operands))
    bits = _unpacked(arrays)
    if vjp is not None and not any(operands):
        function.vjp(vjp)
    else:
        bits = [mx.stop_gradient(one, stream=target.stream) for one in bits]
    with as_default(target.stream):
        return cast(Result, _packed(function(*bits), results))


def _vmap_on_bits(target: Target, rule: Rule, packing: _Packing) -> Rule:
    def on_bits(arrays: Any, axes: Any) -> tuple[Any, Any]:
        bits, places = _listed(arrays), _listed(axes)
        for i, dtype in enumerate(packing):
            if dtype is COMPLEX128 and places[i] == bits[i].ndim - 1:  # Behind the hidden axis.
                bits[i], places[i] = mx.moveaxis(bits[i], -1, 0, stream=target.stream), 0
        result, result_axes = rule(_packed(_like(arrays, bits), packing), _like(axes, places))
        return _unpacked(result), result_axes

    return on_bits


def _listed(items: Any) -> list[Any]:
    """MLX passes a lone argument or result bare, and several as a sequence."""
    return list(items) if isinstance(items, list | tuple) else [items]


def _like(model: Any, items: list[Any]) -> Any:
    """The inverse of `_listed`."""
    return type(model)(items) if isinstance(model, list | tuple) else items[0]


def _packing(arrays: Any) -> _Packing:
    return [x.dtype if isinstance(x, Packed) else None for x in _listed(arrays)]


def _unpacked(arrays: Any) -> Any:
    return _like(arrays, [bits_of(x) for x in _listed(arrays)])


def _packed(bits: Any, packing: _Packing) -> Any:
    if not any(packing):
        return bits
    pairs = zip(_listed(bits), packing, strict=True)
    return _like(bits, [x if dtype is None else Packed(x, dtype) for x, dtype in pairs])


def vmap_along(target: Target, function: Callable[[Any, int], AnyArray], axis: int) -> Rule:
    """The vmap rule of `function(x, axis)`, to which every other axis is a batch already."""

    def rule(x: AnyArray, batch_axis: int) -> tuple[AnyArray, int]:
        return function(moved(mx.moveaxis, x, batch_axis, 0, stream=target.stream), axis + 1), 0

    return rule


def batch_first(
    stream: mx.Stream,
    arrays: Sequence[A],
    axes: Sequence[int | None],
    broadcast: Callable[..., mx.array] = mx.broadcast_to,
) -> list[A]:
    """The arguments of a vmap rule, each with the batch as its first axis."""
    size: int = next(arrays[i].shape[axis] for i, axis in enumerate(axes) if axis is not None)

    def in_front(x: Any, axis: int | None) -> Any:
        if axis is None:
            return moved(broadcast, x, (size, *bits_of(x).shape), stream=stream)
        return moved(mx.moveaxis, x, axis, 0, stream=stream)

    return [in_front(*pair) for pair in zip(arrays, axes, strict=True)]


def fronted(arrays: Sequence[mx.array], stream: mx.Stream) -> list[mx.array]:
    """New arrays, with the batch on the first axis, where MLX's rule for a reshape puts it.

    `mx.vmap` must return such: it would move the batch twice in an array that comes twice.
    """
    wider = [mx.reshape(x, (1, *x.shape), stream=stream) for x in arrays]
    return [mx.reshape(x, x.shape[1:], stream=stream) for x in wider]


def differentiable_take(
    x: mx.array, indices: mx.array, axis: int, *, stream: mx.Stream
) -> mx.array:
    """The gradient of `mx.take` writes out of bounds if its cotangent has a batch further in."""
    return fronted([mx.take(x, indices, axis, stream=stream)], stream)[0]


def end_to_end(target: Target, indices: mx.array, length: int) -> mx.array:
    """Rows of indices, each into its own `length` slots, as indices into all of the slots."""
    stream = target.stream
    batch = mx.arange(indices.shape[0], dtype=mx.int64, stream=stream)
    starts = mx.expand_dims(mx.multiply(batch, length, stream=stream), 1, stream=stream)
    return flattened(mx.add(indices, starts, stream=stream), stream=stream)
