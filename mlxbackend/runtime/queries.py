"""Facts about a device and its memory. One that a device cannot report is None."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import mlx.core as mx

from ..core import memory
from ..core.devices import Device
from ..core.family import Family

DeviceKind = Literal["cpu", "metal", "cuda", "simulator"]


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    kind: DeviceKind
    architecture: str | None
    #: In bytes, as are the next two, which only Metal reports.
    memory_size: int
    max_buffer_length: int | None
    max_recommended_working_set_size: int | None
    #: The most buffers that Metal lets a process hold.
    resource_limit: int | None
    compute_capability: tuple[int, int] | None
    uuid: str | None
    pci_bus_id: str | None


@dataclass(frozen=True)
class MemoryInfo:
    """In bytes. MLX keeps one allocator for the process, which the first four figures describe."""

    active: int
    cached: int
    peak: int
    #: What `set_memory_limit` chose.
    limit: int | None
    free: int | None
    total: int


def device_kind(device: Device) -> DeviceKind:
    if device.kind == "gpu":
        return "cuda" if device._is_cuda else "metal"
    return "cpu" if device.kind == "cpu" else "simulator"


def describe(kind: DeviceKind, facts: Mapping[str, Any], memory_size: int) -> DeviceInfo:
    """The same fields from the different keys that MLX gives on each back end."""
    major, minor = (facts.get(f"compute_capability_{part}") for part in ("major", "minor"))
    return DeviceInfo(
        name=facts["device_name"],
        kind=kind,
        architecture=facts.get("architecture"),
        memory_size=memory_size,
        max_buffer_length=facts.get("max_buffer_length"),
        max_recommended_working_set_size=facts.get("max_recommended_working_set_size"),
        resource_limit=facts.get("resource_limit"),
        compute_capability=None if major is None or minor is None else (major, minor),
        uuid=facts.get("uuid"),
        pci_bus_id=facts.get("pci_bus_id"),
    )


class Queries(Family):
    def device_info(self) -> DeviceInfo:
        """What this backend's device is."""
        device = self._device
        return describe(
            device_kind(device), mx.device_info(device._mlx), memory.total_bytes(device)
        )

    def set_memory_limit(self, limit: int | None, /) -> int | None:
        """Cap the bytes that this process's arrays take, or lift the cap. Returns the old one.

        An op whose result would pass it raises MemoryError. Ops are not lazy under a limit.
        """
        if limit is not None and (limit := operator.index(limit)) < 0:
            raise ValueError(f"set_memory_limit: the limit must not be negative, got {limit}")
        previous, memory.limit = memory.limit, limit
        return previous

    def memory_info(self) -> MemoryInfo:
        """How memory is used now. Lazy arrays take none until they are computed."""
        return MemoryInfo(
            active=(active := memory.used_bytes()),
            cached=mx.get_cache_memory(),
            peak=max(mx.get_peak_memory(), active),
            limit=memory.limit,
            free=memory.free_bytes(self._device),
            total=memory.total_bytes(self._device),
        )
