"""Gives a function a gradient that MLX could not derive, as for a kernel or a trip to the host.

MLX adds up the cotangents of an array that is used twice, and would add packed ones as integers.
So no packed array is used twice: each read takes a branch of a fork, whose rule does the sum.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import mlx.core as mx

from ...array.array import Array
from ...array.dtypes import DType
from ...array.views import Broadcast
from ...dispatch.routing import detached
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, Trace, changed_scope, current_scope
from ...kernels.runtime.arrays import Packed, bits_of
from ...kernels.runtime.rules import fronted
from ...kernels.runtime.target import as_default
from .broadcasts import broadcast_to
from .evaluation import unlocked
from .storage import Storage

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: (inputs, output, cotangent of the output) -> for each input a cotangent, None, or a function that
#: gives one if it is needed. Where there are several outputs, the last two arguments are tuples.
Vjp: TypeAlias = Callable[[tuple[Array, ...], Any, Any], Sequence[Any]]
_MlxFunction: TypeAlias = Callable[..., list[mx.array]]


def with_vjp(function: Callable[..., Any], vjp: Vjp, inputs: Sequence[Array]) -> Any:
    """Call `function`, which sees its inputs as constants, and differentiate it by `vjp`."""
    is_needed = [bool(x._tracers & DIFFERENTIATED) for x in inputs]
    if not any(is_needed):
        return function(*inputs)
    xp, engine = inputs[0]._backend, inputs[0]._backend._device._mlx_engine
    for x in inputs:  # A transform must know what it captures, which the detached copies hide.
        x._engine._note_use(x._held)
    result = function(*map(detached, inputs))
    is_single = isinstance(result, Array)
    results = (result,) if is_single else tuple(result)
    ins, outs = [x._dtype for x in inputs], [x._dtype for x in results]
    # Each enclosing `grad` differentiates the rule's use of the values, so each gets its own copy.
    copies = 1 if engine.traits.packed.isdisjoint(ins + outs) else max(current_scope().order, 1)
    count, width = copies * len(ins), copies * len(outs)

    def pull_back(*data: mx.array) -> list[mx.array]:
        def copy(start: int, number: int, dtypes: list[DType]) -> tuple[Array, ...]:
            return _traced(xp, data[start + number * len(dtypes) :], dtypes)

        level = min(current_scope().order, copies - 1)
        arguments, outputs = copy(0, level, ins), copy(count, level, outs)
        seeds = copy(count + width, 0, outs)
        for inner in range(level + 1, copies):
            seeds = tuple(map(xp.add, seeds, copy(count + width, inner, outs)))
        pulled = unlocked(
            vjp, arguments, *((outputs[0], seeds[0]) if is_single else (outputs, seeds))
        )
        if isinstance(pulled, Array) or len(pulled) != len(ins):
            raise TypeError(f"a vjp must return a sequence of {len(ins)} cotangents")
        cotangents = [mx.zeros_like(x, stream=engine.processor.stream) for x in data[:count]]
        for i, (one, x) in enumerate(zip(pulled, arguments, strict=True)):
            if is_needed[i] and one is not None:
                cotangents[i] = bits_of(engine.unwrap(_fitted(one() if callable(one) else one, x)))
        return cotangents

    data = [bits_of(engine.unwrap(x)) for x in [*inputs] * copies + [*results] * copies]
    attached = _attached(xp, pull_back, ins * copies + outs * copies, count, data)
    sources = engine.storages([*inputs, *results])
    outputs = [engine.wrap_bits(xp, *one, sources) for one in zip(attached, outs, strict=False)]
    return outputs[0] if is_single else tuple(outputs)


def branch(xp: MLXBackend, storage: Storage, dtype: DType) -> Packed:
    """The packed data for one use. The storage keeps the other branch, for the next."""
    data, engine = storage.data, xp._device._mlx_engine
    assert isinstance(data, Packed)
    if storage.last_fork is not None:
        storage.last_fork.append(True)
    storage.last_fork = is_used_again = list[bool]()

    def pull_back(*data: mx.array) -> list[mx.array]:
        if not is_used_again:
            return [data[-2]]
        return [bits_of(engine.unwrap(xp.add(*_traced(xp, data[-2:], [dtype] * 2))))]

    constant = mx.stop_gradient(data.bits, stream=engine.processor.stream)
    used, kept = _attached(xp, pull_back, [dtype] * 3, 1, [data.bits, constant, constant])
    storage.data = Packed(kept, data.dtype)
    return Packed(used, data.dtype)


def _attached(
    xp: MLXBackend, pull_back: _MlxFunction, dtypes: list[DType], count: int, data: list[mx.array]
) -> Any:
    """The outputs, which follow `count` inputs in `data`, with a gradient by those inputs."""
    engine = xp._device._mlx_engine
    stream = engine.processor.stream

    def backward(primals: Any, cotangents: Any, outputs: Any) -> list[mx.array]:
        # The outputs are constants, so nothing reads the cotangents that stand in their places.
        with changed_scope(in_rule=True):
            return [*pull_back(*primals[:count], *outputs, *cotangents), *cotangents]

    def member_pull_back(*arrays: mx.array) -> list[mx.array]:
        scope = current_scope()
        markers, tracers = (*scope.batch_markers, arrays[-1]), scope.tracers | ABSTRACT
        with changed_scope(trace=Trace("vmap"), tracers=tracers, batch_markers=markers):
            return fronted(pull_back(*arrays), stream)

    def batched_pull_back(*arrays: mx.array) -> Any:
        return mx.vmap(member_pull_back)(*arrays)

    def batch(primals: Any, axes: Any) -> tuple[Any, list[int]]:
        """MLX's default would drop the gradient rule."""
        length = next(
            x.shape[axis] for x, axis in zip(primals, axes, strict=True) if axis is not None
        )

        def stack(bits: mx.array, axis: int | None, dtype: DType) -> mx.array:
            if axis is not None:
                return mx.moveaxis(bits, axis, 0, stream=stream)
            if dtype not in engine.traits.packed or not current_scope().tracers & DIFFERENTIATED:
                return broadcast_to(bits, (length, *bits.shape), stream)
            (x,) = _traced(xp, [bits], [dtype])
            return bits_of(engine.unwrap(x._view(Broadcast((length, *x._shape)))))

        stacks = list(map(stack, primals, axes, dtypes))
        return _attached(xp, batched_pull_back, dtypes, count, stacks), [0] * (len(stacks) - count)

    custom = mx.custom_function(lambda *arrays: list(arrays[count:]))
    custom.vjp(backward)
    custom.vmap(batch)
    with as_default(stream):
        return custom(*data)


def _traced(xp: MLXBackend, data: Sequence[mx.array], dtypes: list[DType]) -> tuple[Array, ...]:
    """What MLX hands to a rule, which the transforms outside this one may be tracing."""
    wrap, tracers = xp._device._mlx_engine.wrap_bits, current_scope().tracers
    return tuple(wrap(xp, *one, (), tracers) for one in zip(data, dtypes, strict=False))


def _fitted(cotangent: Array, x: Array) -> Array:
    if cotangent.shape != x.shape:
        raise ValueError(f"a vjp gave shape {cotangent.shape} for an input of shape {x.shape}")
    return x._backend._cast(cotangent if x.dtype.kind == "c" else cotangent.real, x.dtype)
