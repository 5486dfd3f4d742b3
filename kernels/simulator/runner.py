"""Runs one launch in the simulator."""

import ctypes
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, get_args

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ..._blocks import new_lock
from ..runtime import dialects
from ..runtime.errors import KernelFault, compile_error
from ..runtime.launch import Definition, Launch
from ..runtime.mlx_internals import is_about_placeholder, metal_source
from ..runtime.target import Order, Target
from . import compiler, launcher

#: Fills outputs that have no `init_value`, so that an element never written stands out.
JUNK = 0xCD

_ORDERS = get_args(Order)
_WILD_READ, _WILD_WRITE = 1, 2
_FAULTS = {
    _WILD_READ: "read",
    _WILD_WRITE: "wrote",
    3: "ended while other threads of its threadgroup wait at a barrier",
    4: "is at another simd_* call than the lanes beside it, which the simulator does not model",
    5: "declared more than Metal's 32 KB of threadgroup memory",
    6: "divided an integer by zero, or the smallest integer by -1",
    7: "indexed an array out of its bounds",
    8: "does not end: on Metal, no thread may wait for another by polling memory",
    9: "ran out of stack",
}
_UNSIGNED = {1: mx.uint8, 2: mx.uint16, 4: mx.uint32, 8: mx.uint64}

_lock = new_lock()  # The runtime has one set of fibers.


class _Report(ctypes.Structure):
    _fields_ = (("address", ctypes.c_uint64), ("thread", ctypes.c_uint32 * 3))


@cache
def _runtime() -> ctypes.CDLL:
    return ctypes.CDLL(str(compiler.build_runtime()), ctypes.RTLD_GLOBAL)


def generate_metal(definition: Definition, target: Target, launch: Launch) -> str:
    """The source that MLX would hand to Apple's compiler."""
    function = dialects.mlx_function(definition, "metal", launch.template)
    # Stand-ins keep the trace apart from any transformation that is under way.
    examples = [mx.zeros(x.shape, x.dtype, stream=target.stream) for x in launch.inputs]
    call = dialects.bound(function, launch, stream=None)
    return metal_source(lambda *inputs: call(inputs=list(inputs)), examples)


class SimulatedBuild:
    """One specialisation of a kernel, compiled for the CPU."""

    def __init__(self, definition: Definition, target: Target, launch: Launch) -> None:
        self._definition = definition
        self._metal = generate_metal(definition, target, launch)
        self._buffer_names = launcher.buffer_names(self._metal)
        with _lock:
            self._runtime = _runtime()
        try:
            source = launcher.without_standard_includes(self._metal)
            built = compiler.build_kernel(source, launcher.translate_header, launcher.translate)
            library = ctypes.CDLL(str(built))
        except compiler.BuildError as error:
            raise compile_error(definition, "metal", str(error)) from None
        except OSError as error:  # It calls a function that it declares and never defines.
            raise compile_error(definition, "metal", str(error)) from None
        self._entry = library.sim_entry
        unload = weakref.finalize(self, ctypes.CDLL(None).dlclose, ctypes.c_void_p(library._handle))
        unload.atexit = False

    def repeater(self, target: Target, launch: Launch) -> Callable[..., list[mx.array]]:
        bare = replace(launch, inputs=())
        return lambda inputs: self.run(target, replace(bare, inputs=tuple(inputs)))

    def run(self, target: Target, launch: Launch) -> list[mx.array]:
        definition = self._definition
        if launch.verbose:
            print(f"Generated source code for `{definition.name}`:\n```\n{self._metal}\n```")
        buffers = self._inputs(target, launch)
        outputs = [
            _allocate(shape, dtype, launch.init_value, target)
            for shape, dtype in zip(launch.output_shapes, launch.output_dtypes, strict=True)
        ]
        buffers.update(zip(definition.output_names, outputs, strict=True))
        self._dispatch(target, launch, {name: buffers[name] for name in self._buffer_names})
        # Tied to the inputs through a view, which like a real kernel has no vjp. As constants, the
        # outputs would give a silent zero gradient.
        results = [mx.contiguous(mx.array(bits), stream=target.stream) for bits in outputs]
        return [
            mx.view(bits, dtype, stream=target.stream)
            for bits, dtype in zip(
                mx.depends(results, list(launch.inputs)), launch.output_dtypes, strict=True
            )
        ]

    def _inputs(self, target: Target, launch: Launch) -> dict[str, NDArray[Any]]:
        try:
            inputs = _bits(target, *launch.inputs)
        except ValueError as error:
            if not is_about_placeholder(error):
                raise
            raise RuntimeError(
                f"kernel {self._definition.name}: the Metal simulator runs at once, "
                "so it cannot be used inside compile or vmap"
            ) from None
        buffers: dict[str, NDArray[Any]] = {}
        for name, x in zip(self._definition.input_names, inputs, strict=True):
            if self._definition.ensure_row_contiguous:
                x = np.asarray(x, order="C")
            buffers[f"{name}_shape"] = np.array(x.shape, np.int32)
            buffers[f"{name}_strides"] = np.array(x.strides, np.int64) // x.itemsize
            buffers[f"{name}_ndim"] = np.array(x.ndim, np.int32)
            buffers[name] = x
        return buffers

    def _dispatch(self, target: Target, launch: Launch, buffers: dict[str, NDArray[Any]]) -> None:
        definition = self._definition
        writable = {*definition.output_names, *definition.written_inputs}
        table = np.array(
            [(*_extent(x), x.ctypes.data, name in writable) for name, x in buffers.items()],
            np.uint64,
        )
        report = _Report()
        with _lock:
            fault = self._runtime.sim_dispatch(
                self._entry,
                ctypes.c_void_p(table.ctypes.data),
                len(table),
                (ctypes.c_uint32 * 3)(*launch.grid),
                (ctypes.c_uint32 * 3)(*launch.threadgroup),
                _ORDERS.index(target.order),
                ctypes.byref(report),
            )
        if fault:
            what = _FAULTS[fault]
            if fault in (_WILD_READ, _WILD_WRITE):
                what += f" {_describe(report.address, buffers)}"
            raise KernelFault(f"kernel {definition.name}: thread {tuple(report.thread)} {what}")


def _bits(target: Target, *arrays: mx.array) -> list[NDArray[Any]]:
    """NumPy views of the arrays, as unsigned integers because NumPy has no bfloat16."""
    views = [mx.view(x, _UNSIGNED[x.itemsize], stream=target.stream) for x in arrays]
    target.evaluate(*views)
    return [np.asarray(view) for view in views]


def _allocate(
    shape: tuple[int, ...], dtype: mx.Dtype, init_value: float | None, target: Target
) -> NDArray[Any]:
    if init_value is None:
        return np.full(shape, int.from_bytes(bytes([JUNK]) * dtype.size), f"u{dtype.size}")
    (bits,) = _bits(target, mx.astype(mx.array(float(init_value)), dtype, stream=target.stream))
    return np.full(shape, bits)


def _extent(x: NDArray[Any]) -> tuple[int, int]:
    """The lowest address of an array, and the bytes from there to its end."""
    low, high = np.lib.array_utils.byte_bounds(x)
    return low, high - low if x.size else 0


def _describe(address: int, buffers: Mapping[str, NDArray[Any]]) -> str:
    def distance(name: str) -> int:
        low, size = _extent(buffers[name])
        return max(low - address, address - (low + size - 1), 0)

    name = min(buffers, key=distance)
    x = buffers[name]
    if distance(name) == 0:
        return f"into the input {name}, or across its end"
    index = (address - x.ctypes.data) // x.itemsize
    return f"outside its buffers, nearest to {name}[{index}], where {name} has {x.size} elements"
