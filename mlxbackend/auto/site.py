"""The GPU that "auto" uses, and those who watch what travels to it and from it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal, NamedTuple

from .._backend import MLXBackend
from ..engines.devices import Device, Precision, as_device
from ..engines.mlx.processor import gpu_count


class Event(NamedTuple):
    """A copy to the GPU or from it, or large work that has no route there."""

    kind: Literal["upload", "download", "host"]
    nbytes: int
    name: str = ""


watchers: list[Callable[[Event], None]] = []
#: None without a GPU.
gpu: Any = None


def report(event: Event) -> None:
    for watch in watchers:
        watch(event)


@cache
def backend_on(kind: str, index: int, precision: Precision = "double") -> MLXBackend:
    """With NumPy's default dtypes."""
    backend = MLXBackend.__new__(MLXBackend)
    backend._bind(Device(kind, index, precision)._with_numpys_defaults())
    return backend


def _choose(name: str) -> None:
    global gpu
    device = as_device(name)
    gpu = backend_on(device.kind, device.index) if device._is_gpu else None
    vars(Device("auto")).pop("_mlx_engine", None)


@contextmanager
def using(name: str) -> Iterator[None]:
    """Within the block, large work goes to this device, in all threads."""
    before = str(gpu.device) if gpu else "cpu"
    try:
        _choose(name)
        yield
    finally:
        _choose(before)


_choose(os.environ.get("MLXBACKEND_AUTO_DEVICE") or ("gpu" if gpu_count() else "cpu"))
