"""The values behind an array and its views."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np

from . import checks, memory
from .checks import Check
from .devices import CPU, Device
from .dtypes import FROM_NUMPY
from .errors import TraceError
from .evaluation import evaluate, host_view, lock, start, synchronize
from .memory import LARGE_BYTES
from .scope import ABSTRACT, DIFFERENTIATED, Trace, current_scope
from .shapes import as_shape

HostArray: TypeAlias = np.ndarray[Any, Any]
Data: TypeAlias = mx.array | HostArray

#: Lazy work is started when its weight passes this: one for each op in the longest chain, and one
#: for each `_unit` of bytes that the chain will allocate.
MAX_WEIGHT = 1000
#: Deferred checks are settled when one array has gathered more than this.
MAX_CHECKS = 64


class Storage:
    """An MLX array, or a NumPy array that a host route made and MLX has not needed yet.

    complex128 is always in NumPy. A write replaces an MLX array and never alters it, so lazy
    results that were built on the old one keep their meaning.
    """

    __slots__ = ("checks", "data", "lent", "trace", "tracers", "version", "was_cut", "weight")

    def __init__(self, data: Data, sources: Iterable[Storage] = ()) -> None:
        """Hold `data`, which was computed from `sources` and inherits what they carry."""
        self.data = data
        self.version = 0
        #: How many loans share the NumPy buffer. It then stays, and all that is taken is a copy.
        self.lent = 0
        #: A view has been read since the last write, so lazy work may hold a slice of the data.
        self.was_cut = False
        #: The trace during which this was made. Only that trace may write to it.
        self.trace: Trace | None = current_scope().trace
        weight = tracers = 0
        pending: tuple[Check, ...] = ()
        for source in sources:
            if source.weight > weight:
                weight = source.weight
            tracers |= source.tracers
            if source.checks:
                pending = checks.merge(pending, source.checks)
        #: Zero where the data is known to be computed.
        self.weight: int = weight
        self.tracers: int = tracers
        self.checks: tuple[Check, ...] = pending

    def add_work(self, nbytes: int, device: Device) -> None:
        """Count one more lazy op behind the data, and keep the graph within bounds."""
        self.weight += 1
        if nbytes > 0xFFFF:
            self.weight += nbytes // _unit(device)
            if nbytes > LARGE_BYTES and (self.weight > MAX_WEIGHT or device.kind != "gpu"):
                memory.require_room(nbytes, device)
        if self.weight > MAX_WEIGHT and not self.tracers & current_scope().tracers:
            if device.kind == "gpu" and self.trace is None:
                start(self.data)
                self.weight = 1
            else:
                self.compute()

    def defer(self, check: Check) -> None:
        if trace := current_scope().trace:
            trace.checks.append(check)
            return
        self.checks = checks.merge(self.checks, (check,))
        if len(self.checks) > MAX_CHECKS:
            self.finish()

    def compute(self) -> None:
        with lock:
            if self.weight and isinstance(self.data, mx.array):
                memory.charge(min(self.weight, MAX_WEIGHT) * _unit(CPU))
                evaluate(self.data)
            self.weight = 0

    def finish(self) -> None:
        """Compute the data, and raise the errors that were deferred."""
        self.require_value()
        with lock:
            self.compute()
            if self.checks:
                checks.settle(self.checks)
                self.checks = ()

    def require_value(self) -> None:
        if self.tracers & ABSTRACT:
            trace = current_scope().trace
            raise TraceError(
                f"a traced array has no value to read inside {trace.transform}"
                if trace
                else "this array escaped from compile or vmap and has no value; return it instead"
            )

    def require_readable(self) -> None:
        self.require_value()
        if self.tracers & current_scope().tracers & DIFFERENTIATED:
            raise TraceError(
                "reading an array on the host inside grad would drop its gradient;"
                " read stop_gradient(x) if that is what you mean"
            )

    def require_writable(self) -> None:
        trace = current_scope().trace
        if trace and (self.trace is not trace or self in trace.inputs):
            raise TraceError(
                f"a function under {trace.transform} cannot write to an argument or a captured"
                " array; write to a copy and return it"
            )

    def to_mlx(self) -> mx.array:
        """The data in MLX, where it stays from now on unless it is lent."""
        with lock:
            data = import_host(self.data) if isinstance(self.data, np.ndarray) else self.data
            if not self.lent:
                self.data = data
            return data

    def to_writable_host(self, device: Device) -> HostArray:
        """The data in a C-ordered NumPy buffer that nothing else sees. Hold the lock."""
        self.version += 1
        self.was_cut = False
        if isinstance(self.data, mx.array):
            self.finish()
            self.data = export_host(self.data, device).copy()
        # Two references: this object's and the argument's. Each NumPy view of it adds one.
        elif not self.lent and (sys.getrefcount(self.data) > 2 or not _is_private(self.data)):
            self.data = self.data.copy()
        return self.data

    def become(self, other: Storage) -> None:
        self.version += 1
        self.data, self.weight, self.was_cut = other.data, other.weight, False
        # The old values' errors go with them, but that of a refused write must still be heard.
        unheard = tuple(check for check in self.checks if check.harmless)
        self.tracers = other.tracers
        self.checks = checks.merge(unheard, other.checks) if unheard else other.checks


class Loan:
    """The base of the NumPy arrays that share a storage's buffer. It ends with the last of them."""

    def __init__(self, storage: Storage, buffer: HostArray) -> None:
        self._storage, self._buffer = storage, buffer
        self.__array_interface__ = buffer.__array_interface__
        storage.lent += 1

    def __del__(self) -> None:
        self._storage.version += 1  # The borrower may have written.
        self._storage.lent -= 1


def import_host(values: HostArray) -> mx.array:
    """Copy NumPy's values into MLX, which would narrow float64 if it were not given the dtype."""
    dtype = FROM_NUMPY[values.dtype]
    if dtype._mlx is None:
        raise TypeError(f"MLX has no {dtype}; cast the array to complex64 first")
    if values.nbytes > LARGE_BYTES:
        as_shape(values.shape)
    memory.charge(values.nbytes)
    # MLX refuses a negative stride even on an axis of length one, which NumPy calls contiguous.
    if not (values.flags.forc and values.flags.aligned) or min(values.strides, default=0) < 0:
        values = values.copy()
    return mx.array(values, dtype=dtype._mlx)


def export_host(data: mx.array, device: Device) -> HostArray:
    """A read-only NumPy view of computed data, or for bfloat16 of a float32 copy."""
    if data.dtype == mx.bfloat16:
        data = data.astype(mx.float32, stream=device._stream)
        evaluate(data)
    if device.kind == "gpu":
        # CUDA moves a buffer when the host asks for it, from under any kernel that is reading it.
        synchronize(device._stream)
    return host_view(data)


def _is_private(values: HostArray) -> bool:
    return values.base is None and values.flags.c_contiguous and values.flags.writeable


@cache
def _unit(device: Device) -> int:
    # On the CPU, laziness gains nothing on large arrays, and a failed allocation is a crash.
    budget = memory.total_bytes(device) // 16 if device.kind == "gpu" else LARGE_BYTES
    return budget // MAX_WEIGHT
