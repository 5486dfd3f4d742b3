"""Vectorisation over a batch axis."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from inspect import isroutine
from typing import Any

import mlx.core as mx
import numpy as np

from ..array import trees
from ..array.array import Array
from ..dispatch.guests import admitting_guests
from ..dispatch.scope import ABSTRACT, DIFFERENTIATED, changed_scope, current_scope, isolated
from ..engines.mlx.evaluation import lock
from ..engines.mlx.gradients import with_vjp
from ..kernels.runtime.rules import fronted
from .randomness import KeySource, transforming_keys
from .taping import taped_transform
from .tracing import TracedFunction, traced_input

_UNMAPPED = "vmap: cannot map over {}; make it an array, or give None in in_axes"


@taped_transform
def vmap(
    function: Callable[..., Any],
    in_axes: int | Sequence[int | None] = 0,
    out_axes: int = 0,
) -> Callable[..., Any]:
    """`function` applied to each slice of its arguments, with the results stacked.

    `in_axes` gives the batch axis of every argument, or of each in turn. None passes one whole.
    Each slice makes random draws of its own.
    """

    @wraps(function)
    @admitting_guests
    @isolated
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        axes = [in_axes] * len(args) if isinstance(in_axes, int) else list(in_axes)
        if len(axes) != len(args):
            raise ValueError(f"vmap: in_axes has {len(axes)} entries for {len(args)} arguments")
        for position, (argument, axis) in enumerate(zip(args, axes, strict=True)):
            # A bare number, text or function plainly has no axis, and goes whole.
            if axis is not None and not (np.isscalar(argument) or isroutine(argument)):
                trees.require_arrays(argument, f"argument {position}", _UNMAPPED)
        batched = {
            position: _moved(args[position], axis, 0)
            for position, axis in enumerate(axes)
            if axis is not None
        }
        inputs = trees.arrays_of(batched)
        if len(sizes := {len(x) for x in inputs}) != 1:
            raise ValueError(f"vmap: needs batch axes of one length, got lengths {sorted(sizes)}")

        def of_slices(slices: dict[int, Any]) -> Any:
            result = function(*[slices.get(i, whole) for i, whole in enumerate(args)], **kwargs)
            for path, leaf in trees.leaves(result, "the result"):
                if isinstance(leaf, np.ndarray | mx.array):
                    raise TypeError(f"vmap: cannot stack {path}, which is not an array of ours")
            return trees.map_arrays(partial(_tied, trees.arrays_of(slices)[0]), result)

        traced = TracedFunction("vmap", ABSTRACT, of_slices, batched)
        stream = inputs[0].device._mlx_engine.processor.stream

        def of_slice(number: mx.array, *arrays: mx.array) -> list[mx.array]:
            def own_key(source: KeySource, shared: Callable[[], mx.array]) -> mx.array:
                keys = mx.random.split(mx.add(shared(), number, stream=stream), 1, stream=stream)
                return mx.squeeze(keys, 0, stream=stream)

            markers = (*current_scope().batch_markers, number)
            with transforming_keys(own_key), changed_scope(batch_markers=markers):
                results = fronted(traced(*arrays), stream)
            counts.append(len(results))
            return [*traced.take_waypoints(), *results]

        counts: list[int] = []
        numbers = mx.arange(len(inputs[0]), dtype=mx.uint32, stream=stream)
        data = list(map(traced_input, inputs))
        with lock:
            outputs = mx.vmap(of_slice)(numbers, *data)
        return _moved(traced.result(outputs[len(outputs) - counts[0] :], inputs), 0, out_axes)

    return vectorized


def _moved(tree: Any, source: int, destination: int) -> Any:
    return trees.map_arrays(lambda x: x._backend.moveaxis(x, source, destination), tree)


def _tied(batched: Array, x: Array) -> Array:
    """MLX would broadcast a result that no slice changes, and add up its cotangents itself.

    That loses digits, and treats packed ones as integers.
    """
    if not x._tracers & DIFFERENTIATED:
        return x
    return with_vjp(lambda x, _: x._copy(), lambda _, __, pulled: [pulled, None], [x, batched])  # type: ignore[no-any-return]
