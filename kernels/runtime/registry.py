"""The cache of built kernels, shared by our kernels and users' own."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Protocol

import mlx.core as mx

from ..._blocks import new_lock
from .launch import Launch
from .target import Target


class Build(Protocol):
    """A kernel built for one dialect, one set of template arguments and one of argument types."""

    def run(self, target: Target, launch: Launch) -> list[mx.array]: ...

    def repeater(self, target: Target, launch: Launch) -> Callable[..., list[mx.array]]:
        """Runs `launch`, which has no empty array and has run once, on other inputs like its own.

        A build that has words as arguments takes them after the inputs.
        """


@dataclass(frozen=True, slots=True)
class Statistics:
    hits: int
    misses: int
    evictions: int
    #: Builds held now, and the most that will be.
    size: int
    capacity: int
    #: On a GPU this includes each build's first run, since MLX compiles only then.
    build_seconds: float


@dataclass(slots=True)
class _Entry:
    lock: threading.RLock = field(default_factory=new_lock)
    build: Build | None = None


class Registry:
    """A thread-safe cache that drops the least recently used build when it is full."""

    def __init__(self, capacity: int = 2048) -> None:
        if capacity < 1:
            raise ValueError(f"a registry's capacity must be positive, got {capacity}")
        self._capacity = capacity
        self._lock = new_lock()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        #: Changes at each `clear`. Until then a caller may keep a build, and count its own hits.
        self.epoch = 0
        self.clear()

    def get(self, key: Hashable, make: Callable[[], Build]) -> Build:
        """The build for `key`. One thread makes it, and only those that need it wait."""
        with self._lock:
            if (entry := self._entries.get(key)) is not None:
                self.hits += 1
                self._entries.move_to_end(key)
            else:
                self._misses += 1
                if len(self._entries) >= self._capacity:
                    self._entries.popitem(last=False)
                    self._evictions += 1
                entry = self._entries[key] = _Entry()
        with entry.lock:
            if entry.build is None:
                start = time.perf_counter()
                try:
                    entry.build = make()
                except BaseException:
                    with self._lock:
                        self._entries.pop(key, None)
                    raise
                self.add_build_time(time.perf_counter() - start)
            return entry.build

    def add_build_time(self, seconds: float) -> None:
        with self._lock:
            self._build_seconds += seconds

    def statistics(self) -> Statistics:
        """The hits, misses, evictions, size and build time of the cache of kernels."""
        with self._lock:
            return Statistics(
                hits=self.hits,
                misses=self._misses,
                evictions=self._evictions,
                size=len(self._entries),
                capacity=self._capacity,
                build_seconds=self._build_seconds,
            )

    def clear(self) -> None:
        """Drop every build and zero the statistics. MLX keeps the GPU code that it compiled."""
        with self._lock:
            self._entries.clear()
            self.epoch += 1
            self.hits = self._misses = self._evictions = 0
            self._build_seconds = 0.0


REGISTRY = Registry()
statistics = REGISTRY.statistics
clear = REGISTRY.clear
