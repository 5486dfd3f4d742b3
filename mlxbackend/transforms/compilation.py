"""Compilation: one trace for each signature, whose elementwise ops MLX fuses."""

import shutil
import sys
import weakref
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import mlx.core as mx

from ..core import trees
from ..core.evaluation import lock
from ..core.scope import ABSTRACT, current_scope
from .tracing import TracedFunction, traced_input

P = ParamSpec("P")
R = TypeVar("R")

#: How many signatures one compiled function remembers.
_CACHE_SIZE = 64


class _Programs(dict[Hashable, tuple[TracedFunction, Callable[..., list[mx.array]]]]):
    """One function's traces by signature. A subclass, since a plain dict has no weak references."""

    def __init__(self) -> None:
        _all_programs[id(self)] = self


_all_programs: weakref.WeakValueDictionary[int, _Programs] = weakref.WeakValueDictionary()


def clear_compile_cache() -> None:
    """Forget the traces of all compiled functions. Each is traced again at its next call."""
    with lock:
        for programs in list(_all_programs.values()):
            programs.clear()


def compile(function: Callable[P, R]) -> Callable[P, R]:
    """`function`, traced once for each set of shapes, dtypes and other arguments.

    It takes and returns nested lists and dicts of arrays. It may read arrays from outside, and is
    traced again after a write to one, but Python's side effects happen only while it is traced.
    """
    programs = _Programs()

    @wraps(function)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> R:
        arguments = (args, kwargs)
        inputs = trees.arrays_of(arguments)
        if current_scope().trace or not inputs:  # An outer transform must see what it captures.
            return function(*args, **kwargs)
        track = current_scope().track  # A trace holds the stream of each of its ops.
        signature = trees.signature_of(arguments), track and track.stream
        with lock:
            program = programs.pop(signature, None)
            if program is None or _is_stale(program[0]):
                _require_compiler(inputs)
                traced = TracedFunction(
                    "compile", ABSTRACT, lambda given: function(*given[0], **given[1]), arguments
                )
                program = traced, mx.compile(lambda *arrays: traced(*arrays))
            outputs = program[1](*map(traced_input, inputs))
            programs[signature] = program
            if len(programs) > _CACHE_SIZE:
                del programs[next(iter(programs))]
            return program[0].result(outputs, inputs)  # type: ignore[no-any-return]

    return compiled


def _is_stale(traced: TracedFunction) -> bool:
    # NumPy may have written to a buffer that it has on loan.
    captured = traced.captured.items()
    return any(storage.lent or storage.version != version for storage, version in captured)


def _require_compiler(inputs: list[Any]) -> None:
    uses_cpu = any(x.device.kind != "gpu" or x.dtype._wide for x in inputs)
    if uses_cpu and sys.platform == "linux" and not shutil.which("g++"):
        raise RuntimeError(
            "compile: MLX needs g++ to compile for the CPU; install it (apt install g++)"
        )
