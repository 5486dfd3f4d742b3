"""Bounded queues that move batches to a device ahead of their use, and results back."""

from __future__ import annotations

import operator
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Self

from .._blocks import new_lock
from ..array.errors import FeedClosed
from ..dispatch.family import Family
from .streams import Stream


class _Feed:
    """Each item is the future of a copy on the feed's own stream, which may fail alone."""

    def __init__(self, stream: Stream, capacity: int) -> None:
        if operator.index(capacity) < 1:
            raise ValueError(f"a feed's capacity must be at least 1, got {capacity}")
        self._stream, self._capacity = stream, capacity
        self._items: deque[Future[Any]] = deque()
        # Blocks take the lock itself: Ctrl-C inside a Condition's `__enter__` leaves it held.
        # For a like reason they notify first, and then make their change.
        self._lock = new_lock()
        self._changed = threading.Condition(self._lock)
        self._is_closed = False

    def get(self, timeout: float | None = None) -> Any:
        """The next batch. Raises TimeoutError, or FeedClosed once a closed feed is empty."""
        if (item := self._take(timeout)) is None:
            raise FeedClosed("the feed is closed and empty")
        return item.result()

    def close(self) -> None:
        """Take no more batches. Those in the feed can still be got."""
        with self._lock:
            self._changed.notify_all()
            self._is_closed = True

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        # No generator, which the error of one batch would end.
        return map(Future.result, iter(self._take, None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _can_get(self) -> bool:
        return self._items[0].done() if self._items else self._is_closed

    def _has_room(self) -> bool:
        return self._is_closed or len(self._items) < self._capacity

    def _take(self, timeout: float | None = None) -> Future[Any] | None:
        with self._lock:
            if not self._changed.wait_for(self._can_get, timeout):
                raise TimeoutError(f"no batch came in {timeout} s")
            self._changed.notify_all()
            return self._items.popleft() if self._items else None

    def _put(self, copy: Callable[[], Any], timeout: float | None = None) -> Future[Any]:
        with self._lock:
            if not self._changed.wait_for(self._has_room, timeout):
                raise TimeoutError(f"the feed stayed full for {timeout} s")
            if self._is_closed:
                raise FeedClosed("the feed is closed")
            item = self._stream._submit_alone(copy)
            item.add_done_callback(self._wake)
            self._items.append(item)
            return item

    def _wake(self, item: Future[Any]) -> None:
        with self._lock:
            self._changed.notify_all()


class Infeed(_Feed):
    """Takes batches of NumPy's arrays, alone or nested, and gives them on the device."""

    def __init__(self, stream: Stream, capacity: int, source: Iterable[Any] | None) -> None:
        super().__init__(stream, capacity)
        self._pump = None
        self._is_in_source = False
        if source is not None:
            self._pump = threading.Thread(target=self._draw, args=(iter(source),), daemon=True)
            self._pump.start()

    def put(self, batch: Any, timeout: float | None = None) -> None:
        """Wait for room, and copy `batch`. Its buffers are the caller's again afterwards."""
        self._put(self._stream._copy_to_device(batch), timeout).exception()

    def __exit__(self, *exception: object) -> None:
        self.close()
        # A source may block for ever. The thread then ends by itself, if the source returns.
        if self._pump and not self._is_in_source:
            self._pump.join()

    def _draw(self, source: Iterator[Any]) -> None:
        try:
            with suppress(FeedClosed):
                while copy := self._next_copy(source):
                    self._put(copy).exception()
        finally:
            self.close()

    def _next_copy(self, source: Iterator[Any]) -> Callable[[], Any] | None:
        with self._lock:
            if self._is_closed:
                return None
            self._is_in_source = True
        try:
            return self._stream._copy_to_device(next(source))
        except StopIteration:
            return None
        except BaseException as error:
            return partial(_raise, error)
        finally:
            self._is_in_source = False


class Outfeed(_Feed):
    """Takes batches of our arrays, alone or nested, and gives them as NumPy's."""

    def put(self, batch: Any, timeout: float | None = None) -> None:
        """Wait for room, and start to compute and copy `batch`."""
        self._put(self._stream._copy_to_host(batch), timeout)


def _raise(error: BaseException) -> None:
    raise error


class Feeds(Family):
    def infeed(self, source: Iterable[Any] | None = None, /, *, capacity: int = 2) -> Infeed:
        """A queue of at most `capacity` batches on the device. A thread draws on `source`."""
        return Infeed(Stream(self._xp), capacity, source)

    def outfeed(self, *, capacity: int = 2) -> Outfeed:
        """A queue of at most `capacity` results on their way to the host."""
        return Outfeed(Stream(self._xp), capacity)
