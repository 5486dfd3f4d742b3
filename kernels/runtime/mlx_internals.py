"""All that we take from MLX which it does not promise. Check each when the bound on MLX moves.

tests/kernels/runtime/test_mlx_internals.py holds each against the MLX that is installed.
"""

import ctypes
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import mlx.core as mx

#: The program of `mlx.launch`, whose script need not be on PATH.
LAUNCHER = "from mlx._distributed_utils.launch import main; main()"
#: Metal gets a shorter input in the constant address space, which costs a second build.
MIN_INPUT_SIZE = 8
#: Of `CompileMode`, in MLX's compile.h.
NO_FUSE = 2

#: What an error says on CUDA, from MLX's allocators, and from Metal itself.
OUT_OF_MEMORY = "out of memory", "malloc]", "Insufficient Memory"
#: On CUDA, and on Metal.
COMPILE_FAILURES = "Failed to compile kernel", "Unable to build metal library"


def is_out_of_memory(error: RuntimeError) -> bool:
    return any(words in str(error) for words in OUT_OF_MEMORY)


def is_compile_failure(error: RuntimeError) -> bool:
    return any(words in str(error) for words in COMPILE_FAILURES)


def is_about_placeholder(error: ValueError) -> bool:
    """MLX was asked for the value of something that `compile` or `vmap` traces."""
    return "[eval] Attempting to eval an array during" in str(error)


def is_about_transform(error: ValueError) -> bool:
    """MLX refused to start work, or to wait for it, inside a transform."""
    return is_about_placeholder(error) or "inside a graph transformation" in str(error)


@cache
def linked_libraries() -> ctypes.CDLL:
    """A lookup through MLX's module searches the libraries that it links, of any version."""
    return ctypes.CDLL(mx.__file__)


def stop_fusing() -> None:
    """Until `mx.enable_compile`. MLX exports its `set_compile_mode` to C++ alone."""
    linked_libraries()["_ZN3mlx4core16set_compile_modeENS0_11CompileModeE"](NO_FUSE)


def widest_fusion(arrays: Sequence[mx.array]) -> int:
    """The most inputs and outputs of any kernel that `mx.compile` has fused for lazy `arrays`."""
    mx.export_to_dot(drawing := io.StringIO(), *arrays)
    graph = drawing.getvalue()
    edges = Counter(end for edge in re.findall(r"(?m)^(\S+) -> (\S+)", graph) for end in edge)
    kernels = re.findall(r'\{ (\d+) \[label ="Compiled', graph)
    return max((edges[kernel] for kernel in kernels), default=0)


def metal_source(launch: Callable[..., list[mx.array]], inputs: Sequence[mx.array]) -> str:
    """What MLX would hand to Apple's compiler for `launch(*inputs)`. Exporting needs no GPU."""
    records: list[dict[str, Any]] = []
    # An export needs an input, and a kernel may have none.
    mx.export_function(records.append, lambda _, *given: launch(*given), mx.array(0), *inputs)
    (record,) = (record for record in records if record.get("name") == "CustomKernel")
    return str(record["arguments"][1])
