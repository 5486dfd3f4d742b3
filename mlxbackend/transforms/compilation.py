"""Compilation: one trace for each signature, whose elementwise ops are fused."""

import shutil
import sys
import weakref
from collections.abc import Callable, Hashable
from functools import wraps
from threading import get_ident
from typing import Any, ParamSpec, TypeVar

import mlx.core as mx

from ..array import trees
from ..array.array import Array
from ..array.errors import TraceError
from ..array.handle import HostArray
from ..dispatch.scope import ABSTRACT, current_scope, isolated
from ..engines.mlx.evaluation import lock
from ..engines.mlx.fusion import replaces_mlxs_fusion
from ..kernels.runtime.graphs import compile_unfused
from . import captures
from .randomness import KeySource, transforming_keys
from .tracing import TracedFunction, traced_input

P = ParamSpec("P")
R = TypeVar("R")

#: How many signatures one compiled function remembers.
_CACHE_SIZE = 64


def _optimised_if_possible(
    function: Callable[..., list[mx.array]], is_fused_already: bool
) -> Callable[..., list[mx.array]]:
    """`mx.compile`, whose optimiser loses a node of a few graphs. Those run as they are written."""
    has_returned = has_failed = False

    def traced(*arrays: Any) -> list[mx.array]:
        nonlocal has_returned
        results, has_returned = function(*arrays), True
        return results

    compiled = compile_unfused(traced) if is_fused_already else mx.compile(traced)

    def run(*arrays: Any) -> list[mx.array]:
        nonlocal has_returned, has_failed
        if not has_failed:
            has_returned = False
            try:
                return compiled(*arrays)
            except IndexError:
                if not has_returned:
                    raise
                has_failed = True
        return function(*arrays)

    return run


class _CompiledTrace:
    """One trace. Its first inputs are the keys of its random draws, which each call renews."""

    def __init__(self, function: Callable[..., Any], arguments: Any) -> None:
        self._traced = traced = TracedFunction(
            "compile", ABSTRACT, lambda given: function(*given[0], **given[1]), arguments
        )
        self._attributes: list[Any] = []
        self._numpy_arrays: list[tuple[HostArray, bytes]] = []
        #: How many waypoints precede the results.
        self._skipped = skipped = [0]
        #: The source of each draw. The first trace finds them.
        self._sources = sources = list[KeySource]()

        def run(keys: list[mx.array], *arrays: mx.array) -> list[mx.array]:
            sources.clear()

            def deal(source: KeySource, fresh: Callable[[], mx.array]) -> mx.array:
                sources.append(source)
                return keys[len(sources) - 1] if len(sources) <= len(keys) else mx.random.key(0)

            with transforming_keys(deal):
                results = traced(*arrays)
            skipped[0] = len(waypoints := traced.take_waypoints())
            return [*waypoints, *results]

        is_fused = any(map(replaces_mlxs_fusion, trees.arrays_of(arguments)))
        self._compiled = _optimised_if_possible(run, is_fused)

    def __call__(self, inputs: list[Array]) -> Any:
        data = list(map(traced_input, inputs))
        for _ in range(2):  # A function that turns out to draw is traced again, with its keys.
            keys = [source.next_key() for source in self._sources]
            with lock:
                outputs = self._compiled(keys, *data)
            if len(keys) == len(self._sources):
                return self._traced.result(outputs[self._skipped[0] :], inputs)
        raise TraceError("compile: the function makes another number of random draws in each run")

    def watch(self, function: Callable[..., Any], objects: list[Any]) -> None:
        """Note what the trace may have read through `function` and its other arguments."""
        self._attributes = captures.attributes_of(objects)
        in_reach = captures.numpy_arrays_in_reach([function, *objects])
        self._numpy_arrays = [(values, values.tobytes()) for values in in_reach]

    def is_stale(self, objects: list[Any]) -> bool:
        # NumPy may have written to a buffer that it has on loan, or to any of the CPU's arrays.
        captured, snapshots = self._traced.captured.items(), self._traced.snapshots.values()
        return (
            any(storage.lent or storage.version != at for storage, at in captured)
            or any(x._host().tobytes() != before for x, _, before in snapshots)
            or any(values.tobytes() != before for values, before in self._numpy_arrays)
            or not captures.are_same(self._attributes, captures.attributes_of(objects))
        )


class _Traces(dict[Hashable, _CompiledTrace]):
    """One function's traces by signature. A subclass, since a plain dict has no weak references."""

    def __init__(self) -> None:
        _all_traces[id(self)] = self


_all_traces: weakref.WeakValueDictionary[int, _Traces] = weakref.WeakValueDictionary()


def clear_compile_cache() -> None:
    """Forget the traces of all compiled functions. Each is traced again at its next call."""
    for traces in list(_all_traces.values()):
        traces.clear()


def compile(function: Callable[P, R]) -> Callable[P, R]:
    """`function`, traced once for each set of shapes, dtypes and other arguments.

    It takes and returns containers of arrays. It may read arrays from outside, and is traced again
    after a write to one, but not when a name is bound anew. Side effects happen only in a trace.
    Random draws are fresh at each call.
    """
    traces = _Traces()

    @wraps(function)
    @isolated
    def compiled(*args: P.args, **kwargs: P.kwargs) -> R:
        arguments = (args, kwargs)
        inputs = trees.arrays_of(arguments)
        if current_scope().trace or not inputs:  # An outer transform must see what it captures.
            return function(*args, **kwargs)
        chosen = current_scope().stream  # A trace holds the stream of each of its ops.
        objects: list[Any] = []
        # MLX keeps the traces of each thread apart.
        signature = trees.signature_of(arguments, objects), chosen and chosen.stream, get_ident()
        trace = traces.pop(signature, None)
        if trace is None or trace.is_stale(objects):
            _require_compiler(inputs)
            trace = _CompiledTrace(function, arguments)
            result: R = trace(inputs)
            trace.watch(function, objects)
        else:
            result = trace(inputs)
        traces[signature] = trace
        for oldest in list(traces)[:-_CACHE_SIZE]:
            traces.pop(oldest, None)
        return result

    return compiled


def _require_compiler(inputs: list[Any]) -> None:
    uses_cpu = any(x.device.kind != "gpu" for x in inputs)
    if uses_cpu and sys.platform == "linux" and not shutil.which("g++"):
        raise RuntimeError(
            "compile: MLX needs g++ to compile for the CPU; install it (apt install g++)"
        )
