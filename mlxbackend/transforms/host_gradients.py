"""`grad` on a Linux CPU, where NumPy's rules read the arguments in place.

MLX differentiates by one scalar, the root, which stands for them all. See host_results.py.
"""

import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import mlx.core as mx
import numpy as np

from ..array import trees
from ..array.array import Array
from ..array.dtypes import float32, float64
from ..array.handle import HostArray
from ..dispatch.scope import DIFFERENTIATED, current_scope
from ..engines.base import QUIET
from ..engines.mlx.evaluation import lock
from ..engines.mlx.host_results import HostResult, Node
from ..engines.mlx.host_rules import link_to, node_of, values_of
from ..engines.mlx.processor import CPU
from ..engines.mlx.storage import Storage
from .tracing import ArrayType, TracedFunction, traced_input


def are_at_hand(arrays: Sequence[Array]) -> bool:
    """Whether `backward` can differentiate by these."""
    if current_scope().trace:
        return False
    for x in arrays:
        is_float = x._dtype is float32 or x._dtype is float64
        is_on_linux_cpu = x.device._mlx_engine.traits.has_reference_blas
        if not (is_float and is_on_linux_cpu and x._engine._is_ready(x._held)):
            return False
    return True


def backward(
    function: Callable[[list[Array]], Any], inputs: Sequence[Array]
) -> tuple[Any, list[Array]]:
    """The result of `function(inputs)`, and the gradient of its first array by each input."""
    _keep_freed_memory()
    arguments = list(map(_Argument, inputs))
    run = _Run(function, arguments)
    try:
        outputs, carrier = run.differentiate(inputs)
        results = _Results(carrier)
        if run.loss_apart:
            outputs.insert(0, results.from_numpy(*run.loss_apart))
        return trees.unflatten(run.structure, outputs), list(map(results.gradient, arguments))
    finally:
        for one in arguments:
            one.withdraw()


@cache
def _keep_freed_memory() -> None:
    """Otherwise glibc gives each step's arrays back, and the next step faults all their pages in.

    It keeps twice the largest block of up to 32 MiB that was freed, unless the user has tuned it.
    """
    np.empty(31 << 20, np.uint8)


class _Argument:
    """An array that `grad` differentiates by."""

    _lent: weakref.ref[Storage] | None = None

    def __init__(self, x: Array) -> None:
        self.given, self.values = x, x._host()
        self.node = Node(x._shape, CPU.stream, ())

    def traced(self, root: mx.array) -> Array:
        x, engine, trace = self.given, self.given.device._mlx_engine, current_scope().trace
        assert trace
        self.node.place, copy = root, traced_input(x) if x._engine is engine else None
        storage = Storage(result := HostResult(self.values, x._dtype._mlx, self.node, copy))
        storage.known, storage.tracers, storage.pending_cost = result, DIFFERENTIATED, 1
        trace.inputs.add(storage)
        self._lent = weakref.ref(storage)
        return Array(x._backend, engine, storage, x._dtype, x._shape)._marked(x._is_scalar)

    def withdraw(self) -> None:
        """The caller may write to its array again, so if the function kept it, that gets a copy."""
        self.node.cotangent.from_mlx = None
        if storage := self._lent and self._lent():
            storage.unfused()
            storage.known = None


class _Run:
    """One call of the function, and the way back from its loss."""

    #: The type and the value of a loss that MLX has no part in. It is then no output of MLX's.
    loss_apart: tuple[ArrayType, HostArray] | None = None
    #: Of the function's result.
    structure: Any

    def __init__(self, function: Callable[[list[Array]], Any], arguments: list[_Argument]) -> None:
        self._function, self._arguments = function, arguments

    def differentiate(self, inputs: Sequence[Array]) -> tuple[list[Array], Storage]:
        """MLX's outputs, and a storage that carries what all results inherit."""
        roots: list[mx.array] = []
        traced = TracedFunction("grad", DIFFERENTIATED, lambda _: self._outputs(*roots), None)
        forward: list[mx.array] = []

        def loss(root: mx.array) -> list[mx.array]:
            roots.append(root)
            forward[:] = traced()
            return roots if self.loss_apart else traced.as_loss(forward[0])

        with lock:
            _, (zero,) = mx.vjp(loss, [mx.zeros((), stream=CPU.stream)], [mx.array(1.0)])
        count = len(traced.output_types)
        types = [*traced.output_types, ArrayType(inputs[0]._backend, float32)]
        *outputs, carrier = traced.wrap(types, [*forward[:count], zero, *forward[count:]], inputs)
        return outputs, carrier._held

    def _outputs(self, root: mx.array) -> list[Array]:
        result = self._function([one.traced(root) for one in self._arguments])
        (loss, *others), self.structure = trees.flatten(result)
        if not (loss._tracers and (node := node_of(loss)) and node.is_apart):
            return [loss, *others]
        _, to_base = link_to(loss, np.asarray)
        QUIET.copy().run(node.pull_back, to_base(np.array(1, loss._dtype._numpy)))
        self.loss_apart = ArrayType.of(loss), np.array(values_of(loss))
        return others


class _Results:
    """Makes the caller's arrays, of which no two share a buffer."""

    def __init__(self, carrier: Storage) -> None:
        self._carrier = carrier
        self._buffers: set[int] = set()

    def gradient(self, argument: _Argument) -> Array:
        cotangent, like = argument.node.cotangent, ArrayType.of(argument.given)
        if cotangent.from_mlx is None:
            whole = cotangent.from_numpy
            return self.from_numpy(like, np.zeros_like(argument.values) if whole is None else whole)
        if cotangent.from_numpy is None:
            return like.wrap(cotangent.from_mlx, [self._carrier])
        with lock:
            return self.from_numpy(like, QUIET.copy().run(cotangent.take))

    def from_numpy(self, like: ArrayType, values: HostArray) -> Array:
        (xp, dtype), values = like, np.asarray(values, order="C")
        owner = values if values.base is None else values.base
        if id(owner) in self._buffers or not values.flags.writeable:
            owner = values = values.copy()
        self._buffers.add(id(owner))
        if not (checks := self._carrier.checks):
            return xp._device._engine_for(dtype)._wrap_host(xp, values, dtype)
        x = xp._device._mlx_engine._wrap_host(xp, values, dtype)  # Only it can defer errors.
        x._held.checks = checks
        return x
