"""Streams: queues of lazy work, copies and callbacks that run in order, beside the caller.

MLX has streams but no events, so each of ours has a thread that starts its work and waits for it.
"""

from __future__ import annotations

import operator
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from .._blocks import Action, Block, Decorating, Managed, Nesting, new_lock
from ..array import trees
from ..array.array import Array
from ..array.errors import StreamError
from ..dispatch.family import Family
from ..dispatch.scope import changed_scope, scope_change
from ..engines.devices import Device
from ..engines.mlx import evaluation, streams

if TYPE_CHECKING:
    from .._backend import MLXBackend

R = TypeVar("R")

_alive: weakref.WeakSet[Stream] = weakref.WeakSet()
_alive_lock = new_lock()


class Event:
    """A point in a stream, which is reached once all that was queued before it has run."""

    def __init__(self, stream: Stream, reached: Future[float]) -> None:
        self._stream, self._reached = stream, reached

    def query(self) -> bool:
        """Whether the stream has reached this point, or has failed before it. Does not wait."""
        return self._reached.done()

    def wait(self, timeout: float | None = None) -> None:
        """Wait for this point. Raises StreamError if the stream failed, or else TimeoutError."""
        if not self.query():
            self._stream._require_other_thread()
        try:
            self._reached.result(timeout)
        except TimeoutError:
            raise TimeoutError(f"the stream did not reach the event in {timeout} s") from None

    def seconds_since(self, earlier: Event) -> float:
        """Wait for both events, and give the time between them."""
        earlier.wait()
        self.wait()
        return self._reached.result() - earlier._reached.result()


class Timer:
    """Measures the work that a block puts on a stream."""

    _start: Event
    _end: Event | None = None

    @property
    def seconds(self) -> float:
        """Waits for that work."""
        if self._end is None:
            raise RuntimeError("the timer is still running; read it after its block")
        return self._end.seconds_since(self._start)


class Stream(Managed["Stream"]):
    """A queue on one device. In a `with` block, this thread's ops on that device go to it.

    An op takes its operands' values at the call, so no order of streams changes a result.
    """

    def __init__(self, backend: MLXBackend) -> None:
        self._backend = backend
        self._state = streams.open_stream(backend._device._mlx_engine.processor, self)
        self._worker = ThreadPoolExecutor(1, "mlxbackend-stream")
        self._worker_id: int | None = None
        self._error: BaseException | None = None
        self._order = new_lock()
        self._blocks = Nesting()
        with _alive_lock:
            _alive.add(self)

    @property
    def device(self) -> Device:
        """The device that its work runs on."""
        return self._backend._device

    @property
    def status(self) -> Literal["idle", "busy", "failed"]:
        """A stream that has failed skips all that is queued, until `reset`."""
        if self._error is not None:
            return "failed"
        return "busy" if self._state.tasks else "idle"

    def _enter(self) -> Stream:
        return self._blocks.enter(Block(self, *self._taking_ops()))

    _exit = property(operator.attrgetter("_blocks.exit"))

    def record_event(self) -> Event:
        """An event for the end of what is queued now."""
        return Event(self, self._queue(time.perf_counter))

    def wait_for(self, other: Stream | Event) -> None:
        """Hold what is queued from now on until an event, or the present end of a stream."""
        if not isinstance(other, Stream | Event):
            raise TypeError(f"wait_for: needs a stream or an event, got a {type(other).__name__}")
        self._queue((other.record_event() if isinstance(other, Stream) else other).wait)

    def synchronize(self, timeout: float | None = None) -> None:
        """Wait for all that is queued. Raises StreamError if any of it failed."""
        self.record_event().wait(timeout)

    def reset(self) -> None:
        """Wait until the queue is empty, and clear the error."""
        self._require_other_thread()
        self._queue_ops()
        self._worker.submit(setattr, self, "_error", None).result()

    def add_callback(self, function: Callable[..., R], /, *args: Any) -> Future[R]:
        """Call `function(*args)` on the stream's thread, after all that is queued now."""
        if not callable(function):
            raise TypeError(f"add_callback: a {type(function).__name__} cannot be called")
        return self._queue(lambda: function(*args))

    def to_device(self, values: Any) -> Future[Any]:
        """Copy arrays of NumPy's or of any device's, alone or nested, to the stream's device.

        NumPy's are read when their turn comes, so leave them unchanged until then.
        """
        return self._queue(self._copy_to_device(values))

    def to_host(self, arrays: Any) -> Future[Any]:
        """Copy arrays, alone or nested, to NumPy."""
        return self._queue(self._copy_to_host(arrays))

    def timer(self) -> Decorating[Timer]:
        """Wait for what is queued, and then time the block's work, which goes to this stream."""
        return Decorating(self._timing)

    def _timing(self) -> Block[Timer]:
        timer, (take_ops, queue_ops) = Timer(), self._taking_ops()

        def begin() -> None:
            timer._start = self.record_event()
            timer._start.wait()  # NumPy's routes run at the call, and must not precede the clock.
            take_ops()

        def end() -> None:
            queue_ops()
            timer._end = self.record_event()

        return Block(timer, begin, end)

    def __repr__(self) -> str:
        return f"<Stream on {self.device}, {self.status}>"

    def _taking_ops(self) -> tuple[Action, Action]:
        """The beginning and the end of a block."""
        begin, restore = scope_change(lambda scope: replace(scope, stream=self._state))

        def end() -> None:
            restore()
            self._queue_ops()

        return begin, end

    def _copy_to_device(self, values: Any) -> Callable[[], Any]:
        """A task, which takes our own arrays as they are now."""
        values, xp = trees.map_arrays(Array.copy, values), self._backend

        def copy() -> Any:
            with changed_scope(stream=self._state):
                self._finish(values)
                moved = trees.map_arrays(xp.asarray, values, (Array, np.ndarray, np.generic))
                self._finish(moved)
            return moved

        return copy

    def _copy_to_host(self, arrays: Any) -> Callable[[], Any]:
        arrays = trees.map_arrays(Array.copy, arrays)

        def copy() -> Any:
            with changed_scope(stream=self._state):
                self._finish(arrays)
                return trees.map_arrays(np.array, arrays)

        return copy

    def _queue(self, task: Callable[[], R]) -> Future[R]:
        with self._order:
            self._queue_ops()
            return self._submit(task)

    def _queue_ops(self) -> None:
        """Queue the results that were recorded since the last time and are still in use."""
        with self._order:
            if task := streams.pending_work(self._state):
                self._submit(task)

    def _finish(self, tree: Any) -> None:
        storages = self.device._mlx_engine.storages(trees.arrays_of(tree))
        streams.finish_beside(storages, self._state)

    def _submit(self, task: Callable[[], R]) -> Future[R]:
        def run() -> R:
            if self._error is None:
                try:
                    return task()
                except BaseException as error:
                    self._error = error
            cause = self._error
            raise StreamError(f"work on this stream failed: {cause!r}") from cause

        return self._submit_alone(run)

    def _submit_alone(self, task: Callable[[], R]) -> Future[R]:
        """Its error is only its future's, and no earlier error stops it."""
        evaluation.require_unforked()
        tasks, token = self._state.tasks, object()

        def run() -> R:
            self._worker_id = threading.get_ident()
            try:
                return task()
            finally:
                tasks.discard(token)

        try:
            tasks.add(token)
            future = self._worker.submit(run)
            future.add_done_callback(lambda _: tasks.discard(token))  # It may be cancelled.
        except BaseException:
            tasks.discard(token)
            raise
        return future

    def _require_other_thread(self) -> None:
        if threading.get_ident() == self._worker_id:
            raise RuntimeError("a callback cannot wait for its own stream")


def on_stream(stream: Stream | None) -> AbstractContextManager[object]:
    """For the calls that take an optional stream."""
    if stream is not None and not isinstance(stream, Stream):
        raise TypeError(f"stream must be a Stream or None, got a {type(stream).__name__}")
    return stream or nullcontext()


class Streams(Family):
    def stream(self) -> Stream:
        """A new stream on this backend's device."""
        return Stream(self._xp)

    def synchronize(self) -> None:
        """Wait for every stream, and for all other work that has started.

        Raises StreamError if a stream has failed. Lazy work outside streams stays lazy.
        """
        with _alive_lock:
            streams = list(_alive)
        errors = []
        for event in [stream.record_event() for stream in streams]:
            try:
                event.wait()
            except StreamError as error:
                errors.append(error)
        evaluation.synchronize_all()
        if errors:
            raise errors[0]
