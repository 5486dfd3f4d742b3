"""The values behind an array and its views."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import ClassVar, TypeAlias

import mlx.core as mx
import numpy as np

from ...array.dtypes import FROM_MLX, DType, as_dtype
from ...array.errors import TraceError
from ...array.handle import HostArray
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, Trace, current_scope
from ...kernels.runtime.arrays import AnyArray, Packed, bits_of, moved
from . import chains, checks, memory, pacing, waypoints
from .checks import Check
from .evaluation import evaluate, lock
from .host_results import HostResult
from .layouts import Layout
from .processor import Processor
from .terms import Term
from .transfer import dense, export_host, import_host
from .views import Recipe
from .writes import Writes

Data: TypeAlias = mx.array | Packed | HostArray | Term | Writes | HostResult

#: Deferred checks are settled when one array has gathered more than this.
MAX_CHECKS = 64


class Storage:
    """An MLX array, a term or writes that wait, or a NumPy array that MLX has not needed yet.

    A write replaces an MLX array and never alters it, so lazy results that were built on the old
    one keep their meaning.
    """

    #: It serves as the view of all of itself.
    recipe: ClassVar[Recipe] = ()
    layout: ClassVar[Layout | None] = None

    # A loop makes storages by the thousand, and most keep these defaults.
    version = 0
    #: How many loans share the NumPy buffer. It then stays, and all that is taken is a copy.
    lent = 0
    #: A view has been read since the last write, so lazy work may hold a slice of the data.
    has_live_slice = False
    #: What `by_rows` gave since the last write.
    rows: AnyArray | None = None
    #: The data, if it is one number that a kernel put in a buffer of its own.
    lone: AnyArray | None = None
    #: Under `grad` on the CPU, the same values as NumPy has them, for host_rules.py.
    known: HostResult | None = None
    #: Where gradients.py notes that the packed data, a branch of a fork, has been used.
    last_fork: list[bool] | None = None
    #: The trace during which this was made. Only that trace may write to it.
    trace: Trace | None = None
    #: Of the lazy work behind the data, as pacing.py counts it. Zero once it is computed.
    pending_cost = 0
    tracers = 0
    checks: tuple[Check, ...] = ()
    #: Of the longest chain of traced ops that leads here from a waypoint.
    depth = 0

    def __init__(self, data: Data, sources: Iterable[Storage] = ()) -> None:
        """Hold `data`, which was computed from `sources` and inherits what they carry."""
        self.data = data
        if (scope := current_scope()).trace:
            self.trace = scope.trace
        elif scope.stream:
            scope.stream.note(self)
        cost = 0
        for source in sources:
            if source.pending_cost > cost:
                cost = source.pending_cost
            if source.tracers:
                self.tracers |= source.tracers
                self.depth = max(self.depth, source.depth + 1)
            if source.checks:
                self.checks = checks.merge(self.checks, source.checks)
        self.pending_cost = cost

    @property
    def storage(self) -> Storage:
        return self

    @property
    def dtype(self) -> DType:
        data = self.data
        return FROM_MLX[data.dtype] if isinstance(data, Packed | Writes) else as_dtype(data.dtype)

    def add_result(self, processor: Processor) -> None:
        """Count the lazy op that makes the data, which allocates all of it."""
        nbytes = self.data.nbytes
        if nbytes > memory.LARGE_BYTES:
            processor.require_room(nbytes)
        if memory.limit is not None and self.tracers:
            memory.require_within_limit(nbytes)
        elif memory.limit is not None:
            self.pending_cost += 1
            self.compute_within_limit()
            return
        self.add_work(nbytes, processor)
        if nbytes >= pacing.EAGER_BYTES:
            self.run_ahead(processor)

    def add_work(self, nbytes: int, processor: Processor) -> None:
        """Count one more lazy op behind the data, and keep the graph within bounds."""
        if self.tracers and self.depth >= waypoints.SPACING and isinstance(self.data, AnyArray):
            self.data, self.depth = moved(waypoints.marked, self.data, stream=processor.stream), 0
        self.pending_cost += pacing.cost_of(nbytes, processor)
        if self.pending_cost > pacing.MAX_COST:
            self.relieve(processor)

    def relieve(self, processor: Processor) -> None:
        """Start the lazy work behind the data, or else finish it, unless a trace needs it."""
        if type(self.data) is Writes:
            self.unfused()
        if not self.run_ahead(processor) and not self.tracers & current_scope().tracers:
            compute_together([self])

    def run_ahead(self, processor: Processor) -> bool:
        """Let a GPU start on the data, which frees the graph behind it."""
        data = self.data
        if self.tracers or not isinstance(data, AnyArray):
            return False
        if has_started := pacing.run_ahead(data, processor, processor.stream):
            self.pending_cost = 1
        return has_started

    def compute_within_limit(self) -> None:
        """Under a memory limit nothing is lazy, so that the op that would pass it is refused."""
        memory.require_within_limit(self.data.nbytes)
        if not (self.tracers or current_scope().tracers & ABSTRACT):
            compute_together([self])

    def defer(self, check: Check) -> None:
        if trace := current_scope().trace:
            trace.checks.append(check)
            return
        self.checks = checks.merge(self.checks, (check,))
        if len(self.checks) > MAX_CHECKS:
            self.finish()

    def finish(self) -> None:
        """Compute the data, and raise the errors that were deferred."""
        self.require_value()
        with lock:
            compute_together([self])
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

    def note_use(self) -> None:
        """Tell the running trace if this comes from outside it."""
        trace = current_scope().trace
        if trace and self.trace is not trace:
            trace.captured.setdefault(self, self.version)

    @property
    def waiting(self) -> Term | None:
        term = self.data
        return term if type(term) is Term and term.value is None else None

    def unfused(self) -> AnyArray | HostArray:
        """The data, after the launches that it waited for."""
        with lock:
            if type(self.data) is Term:
                self.data = chains.force(self.data)
            elif type(self.data) is Writes or type(self.data) is HostResult:
                self.data = self.data.made()
            return self.data  # type: ignore[return-value]

    def to_mlx(self, processor: Processor) -> AnyArray:
        """The data in MLX, where it stays from now on unless it is lent."""
        with lock:
            data = self.unfused()
            if isinstance(data, np.ndarray):
                data = import_host(data, processor)
            if not self.lent:
                self.data = data
            return data

    def by_rows(self, processor: Processor) -> AnyArray:
        """The data in row order, for kernels that read small parts of it. Hold the lock.

        MLX may hold it in another order, and would then copy all of it for each launch.
        """
        if self.rows is None:
            self.rows = dense(self.to_mlx(processor), processor.stream)
        return self.rows

    def to_writable_host(self, processor: Processor) -> HostArray:
        """The data in a C-ordered NumPy buffer that nothing else sees. Hold the lock."""
        self.version += 1
        self.has_live_slice, self.rows, self.known = False, None, None
        if not isinstance(self.data, np.ndarray):
            self.finish()
            self.data = export_host(self.to_mlx(processor), processor).copy()
        # Two references: this object's and the argument's. Each NumPy view of it adds one.
        elif not self.lent and (sys.getrefcount(self.data) > 2 or not _is_private(self.data)):
            self.data = self.data.copy()
        else:
            return self.data
        memory.count_host(self.data)
        return self.data

    def become(self, other: Storage) -> None:
        self.version += 1
        self.data, self.pending_cost, self.has_live_slice = other.data, other.pending_cost, False
        self.rows = self.lone = self.known = None
        if (scope := current_scope()).stream and not scope.trace:
            scope.stream.note(self)
        # Drop the errors of the old values, but keep the IndexError of a rejected write.
        kept = tuple(check for check in self.checks if check.harmless)
        self.tracers, self.last_fork, self.depth = other.tracers, other.last_fork, other.depth
        self.checks = checks.merge(kept, other.checks) if kept else other.checks


class View:
    __slots__ = ("__weakref__", "layout", "recipe", "storage")

    def __init__(self, storage: Storage, layout: Layout) -> None:
        self.storage, self.layout, self.recipe = storage, layout, layout.recipe


class Loan:
    """The base of the NumPy arrays that share a storage's buffer. It ends with the last of them."""

    def __init__(self, storage: Storage, buffer: HostArray) -> None:
        self._storage, self._buffer = storage, buffer
        self.__array_interface__ = buffer.__array_interface__
        storage.lent += 1

    def __del__(self) -> None:
        self._storage.version += 1  # The borrower may have written.
        self._storage.lent -= 1


def lazy_arrays(storages: Iterable[Storage]) -> list[mx.array]:
    """Hold the lock."""
    data = [one.unfused() for one in storages if one.pending_cost]
    return [bits_of(one) for one in data if not isinstance(one, np.ndarray)]


def unlike(sources: Iterable[Storage]) -> list[Storage]:
    """One of each group that would hand the same on to a result."""
    return list({(x.pending_cost, x.tracers, x.depth, x.checks): x for x in sources}.values())


def compute_together(storages: Iterable[Storage], on_host: bool = True) -> None:
    """In one evaluation, so that a GPU can overlap them and is waited for once."""
    with lock:
        lazy = [storage for storage in storages if storage.pending_cost]
        if arrays := lazy_arrays(lazy):
            if on_host:
                memory.charge(pacing.host_bytes_of(max([one.pending_cost for one in lazy])))
            evaluate(*arrays, *[check.evidence for one in lazy for check in one.checks])
        for storage in lazy:
            storage.pending_cost = 0


def _is_private(values: HostArray) -> bool:
    return values.base is None and values.flags.c_contiguous and values.flags.writeable
