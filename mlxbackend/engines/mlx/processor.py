"""Where MLX computes: the CPU, a GPU, or the simulator. All that differs between them is here."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import ClassVar

import mlx.core as mx

from ...array import dtypes
from ...dispatch.routes import Traits
from ...dispatch.routing import forget_choices
from ...dispatch.scope import current_scope
from ...kernels.runtime import nvrtc
from ...kernels.runtime.target import Target
from . import memory
from .evaluation import Place, evaluate, shared_stream, start, synchronize_all

_software_float64 = os.environ.get("MLXBACKEND_SOFTWARE_FLOAT64") == "1"


class Processor:
    _all: ClassVar[dict[tuple[str, int], Processor]] = {}

    def __init__(self, kind: str, index: int) -> None:
        self.name = f"gpu:{index}" if kind == "gpu" else kind
        #: A real one. The simulator has a GPU's traits, and the CPU's streams and memory.
        self.is_gpu = kind == "gpu"
        self.is_simulator = kind == "sim"
        self.is_cuda = self.is_gpu and mx.cuda.is_available()
        self.place: Place = "gpu" if self.is_gpu else "cpu", index
        self.traits = Traits(
            is_gpu=kind != "cpu",
            packed=frozenset([dtypes.complex128, *[dtypes.float64] * (kind != "cpu")]),
            has_cpu_code=not self.is_gpu,
            has_tuned_layers=not self.is_cuda,
            confuses_convolutions=self.is_cuda,
            needs_aligned_rows=self.is_cuda,
            is_metal=kind != "cpu" and not self.is_cuda,
            builds_slowly=self.is_cuda,
            has_libraries=self.is_cuda,
            has_reference_blas=kind == "cpu" and platform.system() == "Linux",
        )

    @classmethod
    def of(cls, kind: str, index: int = 0) -> Processor:
        return cls._all.setdefault((kind, index), cls(kind, index))

    @property
    def kind(self) -> str:
        if self.is_gpu:
            return "cuda" if self.is_cuda else "metal"
        return "simulator" if self.is_simulator else "cpu"

    @property
    def facts(self) -> dict[str, str | int]:
        return mx.device_info(mx.Device(mx.gpu if self.is_gpu else mx.cpu, self.place[1]))

    @cached_property
    def _shared_stream(self) -> mx.Stream:
        return shared_stream(self.place)

    @property
    def stream(self) -> mx.Stream:
        """The one that this thread has chosen, or else the shared one."""
        chosen = current_scope().stream
        return chosen.stream if chosen and chosen.place == self.place else self._shared_stream

    @property
    def target(self) -> Target:
        """Where the kernels of an op go. A proof takes their launches over."""
        scope = current_scope()
        return scope.target or self.own_target(traced=bool(scope.tracers))

    def own_target(self, *, traced: bool = False) -> Target:
        return _target(self, self.stream, traced, _software_float64)

    def shares_memory_with(self, other: Processor) -> bool:
        return self.is_cuda == other.is_cuda

    @property
    def versions(self) -> dict[str, str | None]:
        """Of what its kernels run on."""
        driver, compiler = nvrtc.versions() if self.is_cuda else (None, None)
        macos = platform.mac_ver()[0] if self.kind == "metal" else None
        return {"cuda_driver": driver, "nvrtc": compiler, "macos": macos}

    @cached_property
    def total_bytes(self) -> int:
        if not self.is_gpu:
            return memory.HOST_BYTES
        return int(self.facts.get("total_memory") or self.facts["memory_size"])

    @cached_property
    def budget_bytes(self) -> int:
        """Metal's commands may fail once their buffers pass the recommended working set."""
        facts = self.facts if self.is_gpu else {}
        return int(facts.get("max_recommended_working_set_size") or self.total_bytes)

    def free_bytes(self) -> int | None:
        """What the system says is free, or None where it does not say."""
        free = self.facts.get("free_memory") if self.is_gpu else memory.free_host_bytes()
        return None if free is None else int(free)

    def require_room(self, nbytes: int) -> None:
        """Raise MemoryError unless `nbytes` more fit."""
        if not self.is_gpu:
            return memory.require_host_room(nbytes, self.name)
        if nbytes > self._room():
            synchronize_all()  # Queued work holds memory that it is about to free.
            memory.require(nbytes, self._room(), self.name)

    @cached_property
    def _largest_buffer(self) -> int:
        return int(self.facts.get("max_buffer_length", self.total_bytes))

    def _room(self) -> int:
        # CUDA's pool keeps freed memory, so the driver's free figure is too low to refuse by.
        return min(self.budget_bytes - mx.get_active_memory(), self._largest_buffer)


CPU = Processor.of("cpu")


def gpu_count() -> int:
    return mx.device_count(mx.gpu) if mx.is_available(mx.Device(mx.gpu)) else 0


@contextmanager
def software_float64() -> Iterator[None]:
    """Within the block, CUDA computes float64 in integers as Metal does, in all threads."""
    global _software_float64
    before, _software_float64 = _software_float64, True
    try:
        forget_choices()  # Plans hold their targets.
        yield
    finally:
        _software_float64 = before
        forget_choices()


@contextmanager
def without_libraries(processor: Processor) -> Iterator[None]:
    """Within the block, CUDA takes the routes that Metal has in their place, in all threads."""
    before, processor.traits = processor.traits, replace(processor.traits, has_libraries=False)
    try:
        forget_choices()
        yield
    finally:
        processor.traits = before
        forget_choices()


@cache
def _target(processor: Processor, stream: mx.Stream, traced: bool, is_software: bool) -> Target:
    return Target(
        "cuda" if processor.is_cuda else "metal",
        stream,
        processor.is_simulator,
        evaluate,
        traced,
        start=_start_outside_transforms,
        software_float64=is_software,
    )


def _start_outside_transforms(*arrays: mx.array) -> None:
    if not ((scope := current_scope()).trace or scope.in_rule):
        start(*arrays)


def _forget_streams() -> None:
    """After a fork even a scalar of MLX's can crash on CUDA, so ops must fail before they start."""
    for processor in Processor._all.values():
        vars(processor).pop("_shared_stream", None)


os.register_at_fork(after_in_child=_forget_streams)
