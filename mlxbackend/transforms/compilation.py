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
from ..dispatch.guests import admitting_guests
from ..dispatch.scope import ABSTRACT, current_scope, isolated
from ..engines.mlx.evaluation import lock
from ..engines.mlx.fusion import replaces_mlxs_fusion
from ..engines.mlx.storage import compute_together
from ..kernels.runtime.graphs import compile_unfused
from ..kernels.runtime.mlx_internals import widest_fusion
from . import captures, mlx_state
from .mlx_state import State
from .randomness import KeySource, transforming_keys
from .tracing import TracedFunction, traced_input

P = ParamSpec("P")
R = TypeVar("R")

#: How many signatures one compiled function remembers.
_CACHE_SIZE = 64
#: Metal binds 31 buffers, of which a fused kernel of MLX's takes three for its layout.
_WIDEST_ON_METAL = 28


def _optimised_if_possible(
    function: Callable[..., list[mx.array]], arrays: list[Array], **captured: Any
) -> Callable[..., list[mx.array]]:
    """`mx.compile` for arguments like `arrays`, but without the steps at which it fails.

    Its optimiser loses a node of a few graphs, which run as they are written. It also fuses more
    than a Metal kernel can take, and such a graph runs unfused.
    """
    has_returned = has_failed = False
    may_be_too_wide = any(x.device._mlx_engine.traits.is_metal for x in arrays)
    errors: list[BaseException] = []

    def traced(*arrays: Any) -> list[mx.array]:
        nonlocal has_returned
        try:
            results, has_returned = function(*arrays), True
        except BaseException as error:
            if not captured:
                raise
            errors.append(error)  # MLX would leave its placeholders in what it has captured.
            return []
        return results

    is_fused_already = any(map(replaces_mlxs_fusion, arrays))
    compiled = (compile_unfused if is_fused_already else mx.compile)(traced, **captured)

    def run(*arrays: Any) -> list[mx.array]:
        nonlocal compiled, has_returned, has_failed, may_be_too_wide
        if not has_failed:
            has_returned = False
            try:
                results = compiled(*arrays)
            except IndexError:
                if not has_returned:
                    raise
                has_failed = True
            else:
                if errors:
                    raise errors.pop()
                if may_be_too_wide and has_returned and widest_fusion(results) > _WIDEST_ON_METAL:
                    compiled, may_be_too_wide = compile_unfused(traced, **captured), False
                    return run(*arrays)
                return results
        return function(*arrays)

    return run


class _CompiledTrace:
    """One trace. Before the arguments it takes the keys of its random draws, which each call
    renews, and the state of MLX's modules and optimizers, which it also gives back.
    """

    def __init__(self, function: Callable[..., Any], arguments: Any, state: State) -> None:
        self._attributes: list[Any] = []
        self._numpy_arrays: list[tuple[HostArray, bytes]] = []
        #: How many waypoints and results there are, and the structure of the state that follows.
        self._layout = layout = list[Any]()
        #: The source of each draw. The first trace finds them.
        self._sources = sources = list[KeySource]()
        #: That of the running call.
        self._state = current = [state]

        def call(given: Any) -> Any:
            args, kwargs = current[0].revealed(given)
            return function(*args, **kwargs)

        self._traced = traced = TracedFunction("compile", ABSTRACT, call, arguments)

        def run(keys: list[mx.array], held: list[mx.array], *arrays: mx.array) -> list[mx.array]:
            sources.clear()

            def deal(source: KeySource, fresh: Callable[[], mx.array]) -> mx.array:
                sources.append(source)
                return keys[len(sources) - 1] if len(sources) <= len(keys) else mx.random.key(0)

            with transforming_keys(deal), current[0].lending(held):
                results = traced(*arrays)
                after = State(current[0].holders)
            # MLX would repeat the lazy work behind a captured array in every call.
            compute_together(one for one in traced.captured if not (one.trace or one.tracers))
            waypoints = traced.take_waypoints()
            layout[:] = len(waypoints), len(results), after.structure
            return [*waypoints, *results, *after.arrays]

        random = dict.fromkeys(("inputs", "outputs") if state.holders else (), mx.random.state)
        self._compiled = _optimised_if_possible(run, trees.arrays_of(arguments), **random)

    def __call__(self, inputs: list[Array], state: State) -> Any:
        data = list(map(traced_input, inputs))
        for _ in range(2):  # A function that turns out to draw is traced again, with its keys.
            keys = [source.next_key() for source in self._sources]
            with lock:
                self._state[:] = [state]
                outputs = self._compiled(keys, state.arrays, *data)
                self._state.clear()
            if len(keys) == len(self._sources):
                skipped, count, structure = self._layout
                state.replace(structure, outputs[skipped + count :])
                return self._traced.result(outputs[skipped : skipped + count], inputs)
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
    #: MLX's modules and optimizers that it uses from outside.
    reached: list[Any] = []

    @wraps(function)
    @admitting_guests
    @isolated
    def compiled(*args: P.args, **kwargs: P.kwargs) -> R:
        if current_scope().trace:  # An outer transform must see what it captures.
            return function(*args, **kwargs)
        arguments, passed = mlx_state.hidden((args, kwargs))
        inputs, state = trees.arrays_of(arguments), State([*passed, *reached])
        if not inputs or not state.start():
            return function(*args, **kwargs)
        chosen = current_scope().stream  # A trace holds the stream of each of its ops.
        objects: list[Any] = []
        # MLX keeps the traces of each thread apart.
        signature: tuple[Hashable, ...] = (
            trees.signature_of(arguments, objects),
            chosen and chosen.stream,
            get_ident(),
        )
        if state.holders:
            signature += state.signature(), *map(id, reached)
        trace = traces.pop(signature, None)
        if trace is None or trace.is_stale(objects):
            _require_compiler(inputs)
            found = captures.holders_in_reach([function, *objects])
            if list(map(id, found)) != list(map(id, reached)):
                reached[:] = found
                return compiled(*args, **kwargs)
            trace = _CompiledTrace(function, arguments, state)
            result: R = trace(inputs, state)
            trace.watch(function, objects)
        else:
            result = trace(inputs, state)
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
