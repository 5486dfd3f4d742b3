"""What keeps ops right under `vmap`, where MLX's own batching rules are not.

Several of those rules are right only if every operand is batched, on its first axis. Those of the
bitwise ops read out of bounds otherwise, and that of `not_equal` reports a wrong axis.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array.array import Array
from ...array.errors import TraceError
from ...array.handle import HostArray, from_host
from ...array.shapes import Shape
from ...dispatch.routes import Route
from ...dispatch.scope import DIFFERENTIATED, changed_scope, current_scope
from ...kernels.runtime.arrays import A, AnyArray, Packed, bits_of, zeros
from ...kernels.runtime.rules import batch_first, differentiable_take, fronted
from ...kernels.runtime.target import as_default
from ..base import Operands, Options, run_on_host
from .broadcasts import broadcast_to

if TYPE_CHECKING:
    from ..._backend import MLXBackend


def aligned(arrays: Sequence[A], stream: mx.Stream, *, broadcasts: bool = True) -> list[Any]:
    """The same values, with each batch on the first axis. With `broadcasts`, all share it."""

    def identity(bits: Sequence[mx.array]) -> Any:
        def rule(given: Any, axes: Any) -> tuple[Any, list[int]]:
            stacks = batch_first(stream, given, axes, broadcast_to)
            return identity(stacks), [0] * len(bits)  # An outer vmap gets its turn.

        function = mx.custom_function(lambda *given: list(given))
        function.vmap(rule)
        with as_default(stream):
            return function(*bits)

    if not arrays or not current_scope().batch_markers:
        return list(arrays)
    results = fronted(list(map(bits_of, arrays)), stream)
    if broadcasts and len(arrays) > 1:
        # MLX would take each result for a function of all, and ask for gradients by indices.
        results = [
            x if mx.issubdtype(x.dtype, mx.inexact) else mx.stop_gradient(x, stream=stream)
            for x in identity(results)
        ]
    pairs = zip(results, arrays, strict=True)
    return [Packed(bits, x.dtype) if isinstance(x, Packed) else bits for bits, x in pairs]


def run_aligned(route: Route, arrays: list[AnyArray], options: Options, stream: mx.Stream) -> Any:
    """A native route, whose operands and cotangents all reach MLX with the batch first."""
    arrays = aligned(arrays, stream, broadcasts=not route.shares_operands)
    result = route.run(*arrays, **options, stream=stream)
    if not current_scope().tracers & DIFFERENTIATED:
        return result
    if isinstance(result, AnyArray):
        return aligned([result], stream)[0]
    return aligned(result, stream, broadcasts=False)


def take(x: mx.array, indices: mx.array, axis: int = 0, *, stream: mx.Stream) -> mx.array:
    """`mx.take`, at no extra cost outside a transform."""
    function = differentiable_take if current_scope().tracers else mx.take
    return function(x, indices, axis, stream=stream)


def run_in_loop(route: Route, xp: MLXBackend, operands: Operands, options: Options) -> Any:
    """A host route under `vmap`: NumPy computes each member, once MLX supplies the batch."""
    if current_scope().is_compiled or not current_scope().batch_markers:
        names = ", ".join(dict.fromkeys(str(x._dtype) for x in operands))
        raise TraceError(f"only NumPy computes this for {names}, and it cannot run under compile")
    engine = xp._device._mlx_engine
    with changed_scope(trace=None, tracers=0, batch_markers=()):
        found = run_on_host(route, xp, tuple(_stand_in(xp, x) for x in operands), options)
    models = found if isinstance(found, tuple) else (found,)
    dtypes = [x._dtype for x in operands]

    @np.errstate(all="ignore")
    def compute(bits: Sequence[mx.array], batch: Shape) -> list[AnyArray]:
        given = [engine.wrap_bits(xp, *one)._host() for one in zip(bits, dtypes, strict=True)]
        results = [np.empty((*batch, *x._shape), x._dtype._numpy) for x in models]
        for index in np.ndindex(batch):
            place: Any = (*index, ...)
            member = route.run(*[values[place] for values in given], **options)
            _store(member if isinstance(member, tuple) else (member,), results, index)
        pairs = zip(results, models, strict=True)
        return [engine.unwrap(from_host(xp, values, x._dtype)) for values, x in pairs]

    def placeholders(batch: Shape) -> list[AnyArray]:
        def like(x: Array) -> AnyArray:
            shape, stream = (*batch, *x._shape), engine.processor.stream
            if x._dtype in engine.traits.packed:
                return zeros(shape, x._dtype._mlx, stream)
            return mx.zeros(shape, x._dtype._mlx, stream=stream)

        return list(map(like, models))

    data = [bits_of(engine.unwrap(x)) for x in operands]
    outputs = _deferred(compute, placeholders, data, (), engine.processor.stream)
    tracers, sources = current_scope().tracers, engine.storages(operands)
    results = [
        engine.wrap_bits(xp, bits, x._dtype, sources, tracers & ~DIFFERENTIATED)
        for bits, x in zip(outputs, models, strict=True)
    ]
    return tuple(results) if isinstance(found, tuple) else results[0]


def _deferred(
    compute: Callable[[Sequence[mx.array], Shape], list[AnyArray]],
    placeholders: Callable[[Shape], list[AnyArray]],
    data: Sequence[mx.array],
    batch: Shape,
    stream: mx.Stream,
) -> Any:
    """Each running vmap adds its axis to `batch`, and the outermost one computes."""
    markers, count = current_scope().batch_markers, len(data)
    if not markers:
        return list(map(bits_of, compute(data, batch)))

    def rule(given: Any, axes: Any) -> tuple[Any, list[int]]:
        stacks = batch_first(stream, given, axes)
        wider = (stacks[0].shape[0], *batch)
        results = _deferred(compute, placeholders, stacks[:count], wider, stream)
        return results, [0] * len(results)

    function = mx.custom_function(lambda *_: list(map(bits_of, placeholders(batch))))
    function.vmap(rule)
    with as_default(stream):  # The marker makes MLX call the rule, whatever else is batched.
        return function(*[mx.stop_gradient(x, stream=stream) for x in (*data, markers[-1])])


def _stand_in(xp: MLXBackend, x: Array) -> Array:
    """Values that every op accepts, from which NumPy tells the shapes of its results."""
    is_matrix = x.ndim > 1 and x._dtype.kind in "fc"
    values = np.eye(x._shape[-2], x._shape[-1]) if is_matrix else 0
    return from_host(xp, np.full(x._shape, values, x._dtype._numpy), x._dtype)


def _store(member: tuple[Any, ...], results: list[HostArray], index: Shape) -> None:
    for values, stack in zip(member, results, strict=True):
        if np.shape(values) != stack.shape[len(index) :]:
            raise TraceError("vmap: a result has no fixed output shape: it depends on the values")
        place: Any = (*index, ...)
        np.copyto(stack[place], values)
