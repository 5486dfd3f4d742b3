"""Runs a function of our arrays as a function of MLX's, which is what MLX's transforms take."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import mlx.core as mx
import numpy as np

from ..array import trees
from ..array.array import Array
from ..array.dtypes import DType
from ..array.handle import HostArray
from ..dispatch.family import Verifier
from ..dispatch.scope import DIFFERENTIATED, Trace, changed_scope, current_scope
from ..engines.mlx import probes
from ..engines.mlx.checks import Check
from ..engines.mlx.evaluation import unlocked
from ..engines.mlx.storage import Storage, unlike
from ..engines.mlx.transfer import dense
from ..kernels.runtime.arrays import bits_of

if TYPE_CHECKING:
    from .._backend import MLXBackend


class ArrayType(NamedTuple):
    """What makes an array of ours again from one that has passed through a transform."""

    backend: "MLXBackend"
    dtype: DType

    @classmethod
    def of(cls, x: Array) -> "ArrayType":
        return cls(x._backend, x._dtype)

    def wrap(self, bits: mx.array, sources: Sequence[Storage] = (), tracers: int = 0) -> Array:
        engine = self.backend._device._mlx_engine
        return engine.wrap_bits(self.backend, bits, self.dtype, sources, tracers)


def traced_input(x: Array) -> mx.array:
    """The values of `x`, as the result of an op on our stream.

    MLX's transforms put their own ops on the stream of each input's op, or else on the default
    stream, which belongs to one thread and may be a GPU's that refuses float64.
    """
    return dense(_unwrapped(x), x.device._mlx_engine.processor.stream, allow_col_major=True)


def _unwrapped(x: Array) -> mx.array:
    x._engine._note_use(x._held)
    return bits_of(x.device._mlx_engine.unwrap(x))


class TracedFunction:
    """`function` of the arrays in `arguments`. A call notes all that is not an MLX array."""

    def __init__(self, transform: str, bit: int, function: Callable[..., Any], arguments: Any):
        self._transform, self._bit, self._function = transform, bit, function
        outer = current_scope()
        self._is_inside_mlx = outer.is_inside_mlx if outer.trace else probes.is_tracing()
        inputs, self._arguments = trees.flatten(arguments)
        self._input_types = list(map(ArrayType.of, inputs))
        self._are_scalars = [bool(x._shape) or x._is_scalar for x in inputs]  # If they end up 0-d.
        self.output_types: list[ArrayType] = []
        self.captured: dict[Storage, int] = {}
        self.snapshots: dict[Any, Any] = {}
        self._waypoints: list[mx.array] = []

    def take_waypoints(self) -> list[mx.array]:
        """Those of the last call, which must come first among the outputs that MLX gets."""
        taken, self._waypoints = self._waypoints, []
        return taken

    def as_loss(self, first: mx.array) -> list[mx.array]:
        """What `mx.vjp` gets, to differentiate the first array of the last call's result."""
        hand_on(waypoints := self.take_waypoints())
        xp, dtype = self.output_types[0]
        return [*waypoints, xp._device._mlx_engine.as_loss(first, dtype)]

    def __call__(self, *inputs: mx.array) -> list[mx.array]:
        """The arrays of the result, and after them the evidence of each deferred check."""
        return unlocked(self._run, inputs)

    def _run(self, inputs: Sequence[mx.array]) -> list[mx.array]:
        outer = current_scope()
        trace = Trace(self._transform, snapshots=outer.trace.snapshots if outer.trace else None)
        if is_compiled := self._transform == "compile":
            trace.snapshots = self.snapshots
        tracers, order = outer.tracers | self._bit, outer.order + (self._bit == DIFFERENTIATED)
        is_compiled |= outer.is_compiled
        with changed_scope(
            trace=trace,
            tracers=tracers,
            order=order,
            is_compiled=is_compiled,
            in_checkpoint=outer.in_checkpoint or self._transform == "checkpoint",
            is_inside_mlx=self._is_inside_mlx,
        ):
            pairs = zip(self._input_types, inputs, strict=True)
            arrays = [one.wrap(x, (), tracers) for one, x in pairs]
            for x, is_scalar in zip(arrays, self._are_scalars, strict=True):
                x._marked(is_scalar)._held.tracers = tracers
                trace.inputs.add(x._held)
            outputs, self._result = trees.flatten(
                self._function(trees.unflatten(self._arguments, arrays))
            )
            data = list(map(_unwrapped, outputs))
        trace.inputs.clear()  # They refer to the trace, and would wait for the garbage collector.
        self._has_adopted = trace.has_adopted
        self._waypoints, trace.waypoints = trace.waypoints, []
        inherited = [check for one in _storages(outputs) for check in one.checks]
        checks = list(dict.fromkeys(trace.checks + inherited))
        self.captured, self.output_types = trace.captured, list(map(ArrayType.of, outputs))
        self._checks: list[Check] = [replace(check, evidence=mx.array([])) for check in checks]
        return data + [check.evidence for check in checks]

    def result(self, outputs: Sequence[mx.array], inputs: Sequence[Array]) -> Any:
        """What the function returned, with the transform's `outputs` for its arrays."""
        return self.shaped(self.wrap(self.output_types, outputs, inputs))

    def shaped(self, arrays: Sequence[Array]) -> Any:
        return trees.unflatten(self._result, arrays)

    def wrap(
        self, types: Sequence[ArrayType], outputs: Sequence[mx.array], inputs: Sequence[Array]
    ) -> list[Array]:
        """An output for each type as an array, with the checks that the others decide."""
        scope = current_scope()
        if scope.trace:
            foreign = {one: at for one, at in self.captured.items() if one.trace is not scope.trace}
            scope.trace.captured = foreign | scope.trace.captured
            scope.trace.has_adopted |= self._has_adopted
        tracers = scope.tracers if self._has_adopted else 0
        sources = unlike([*_storages(inputs), *self.captured])  # Each output reads them all.
        arrays = [
            one.wrap(data, sources, tracers) for one, data in zip(types, outputs, strict=False)
        ]
        for template, evidence in zip(self._checks, outputs[len(types) :], strict=True):
            check = replace(template, evidence=evidence, settled=False)
            if self._transform == "vmap":
                check.verify = partial(_verify_each, template.verify)
            for x in arrays:
                x._held.defer(check)
        return arrays


def _verify_each(verify: Verifier, batch: HostArray) -> None:
    """Most members of a batch give the same evidence."""
    for evidence in np.unique(batch, axis=0) if batch.size else ():
        verify(np.asarray(evidence))


def hand_on(waypoints: list[mx.array]) -> None:
    """The transform around a finished `grad` or `checkpoint` walks the same ops."""
    if trace := current_scope().trace:
        trace.waypoints += waypoints


def _storages(arrays: Sequence[Array]) -> list[Storage]:
    return arrays[0].device._mlx_engine.storages(arrays) if arrays else []
