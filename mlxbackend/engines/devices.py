"""Devices: which engine computes arrays, and at what precision."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, ClassVar, Literal, TypeAlias

from .._once import lazy_property
from ..array import dtypes
from ..array.dtypes import DType
from ..dispatch.scope import current_scope
from .base import Engine
from .mlx.engine import MLXEngine
from .mlx.memory import LARGE_BYTES
from .mlx.processor import Processor, gpu_count
from .numpy import NumpyEngine

Precision: TypeAlias = Literal["double", "single"]

_NARROWED = {dtypes.float64.name: dtypes.float32, dtypes.complex128.name: dtypes.complex64}
_INTEGRAL = {"b": dtypes.bool, "i": dtypes.int64, "u": dtypes.uint64}
#: The engine of each kind of device that is not MLX's. Plugins add theirs.
ENGINES: dict[str, Engine] = {"cpu": NumpyEngine()}
#: Each is told the kind of a device that is not known, and may add it.
FINDERS: list[Callable[[str], None]] = []


class Device:
    """The CPU, a GPU, "auto", a plugin's, or "sim": a GPU's routes, simulated on the CPU.

    There is one object for each kind, index and precision.
    """

    _instances: ClassVar[dict[tuple[str, int, str], Device]] = {}

    kind: str
    index: int
    precision: Precision
    #: Takes a GPU's routes and default dtypes.
    _is_gpu: bool
    #: Python's floats become float32.
    _is_narrow: bool

    def __new__(cls, kind: str, index: int = 0, precision: Precision = "double") -> Device:
        key = (kind, index, precision)
        if key not in cls._instances:
            if precision not in ("double", "single"):
                raise ValueError(f"precision must be 'double' or 'single', got {precision!r}")
            device = super().__new__(cls)
            device.kind, device.index, device.precision = key
            device._is_gpu = kind in ("gpu", "sim")
            device._is_narrow = device._is_gpu or precision == "single"
            cls._instances.setdefault(key, device)
        return cls._instances[key]

    def _with_numpys_defaults(self) -> Device:
        """A private twin, on which "auto" runs its large work."""
        twin = object.__new__(Device)
        vars(twin).update(vars(self), _is_narrow=self.precision == "single")
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.kind, self.index, self.precision)

    def __str__(self) -> str:
        return f"gpu:{self.index}" if self.kind == "gpu" else self.kind

    def __repr__(self) -> str:
        precision = ", precision='single'" if self.precision == "single" else ""
        return f"Device('{self}'{precision})"

    @lazy_property
    def _engine(self) -> Engine:
        if self._is_gpu:
            return self._mlx_engine
        for find in FINDERS:
            if self.kind not in ENGINES:
                find(self.kind)
        if self.kind not in ENGINES:
            raise _unknown(self.kind)
        return ENGINES[self.kind]

    @cached_property
    def _mlx_engine(self) -> MLXEngine:
        """It runs the transforms, and the dtypes that the device's own engine leaves out."""
        return (
            _mlx_engine(self.kind, self.index)
            if self._is_gpu
            else _mlx_engine(*self._engine._mlx_place)
        )

    def _engine_for(self, dtype: DType) -> Engine:
        """The one that keeps a new array."""
        engine = self._engine
        return self._mlx_engine if current_scope().trace or dtype not in engine.dtypes else engine

    def _fit(self, dtype: DType) -> DType:
        """The dtype that this device keeps values of `dtype` in."""
        return _NARROWED.get(dtype.name, dtype) if self.precision == "single" else dtype

    def _default(self, kind: str) -> DType:
        """The dtype of Python's scalars of a kind letter."""
        if kind in _INTEGRAL:
            return _INTEGRAL[kind]
        if self._is_narrow:
            return dtypes.float32 if kind == "f" else dtypes.complex64
        return dtypes.float64 if kind == "f" else dtypes.complex128

    def _require_room(self, nbytes: int) -> None:
        """Raise MemoryError for a large allocation that cannot fit. A small one is not asked."""
        if nbytes > LARGE_BYTES:
            self._engine._require_room(nbytes)


DeviceLike: TypeAlias = Device | str


@cache
def _mlx_engine(kind: str, index: int) -> MLXEngine:
    return MLXEngine(Processor.of(kind, index))


def present_devices(precision: Precision = "double") -> tuple[Device, ...]:
    gpus = (Device("gpu", index, precision) for index in range(gpu_count()))
    return (Device("cpu", 0, precision), *gpus)


def as_device(device: DeviceLike, precision: Precision = "double") -> Device:
    """The present device that `device` names. A name carries no precision, so it gets this one."""
    if not isinstance(device, Device):
        kind, colon, index = str(device).lower().partition(":")
        if not isinstance(device, str) or (colon and not index.isdecimal()):
            raise _unknown(device)
        device = Device(kind, int(index or 0), precision)
    count = gpu_count() if device.kind == "gpu" else 1
    if not 0 <= device.index < count:
        raise ValueError(
            f"device '{device.kind}:{device.index}' is not present: there are {count} of that kind"
        )
    _ = device._engine
    return device


def _unknown(device: object) -> ValueError:
    kinds = ", ".join(map(repr, dict.fromkeys([*ENGINES, "auto", "gpu", "gpu:N"])))
    return ValueError(f"unknown device {device!r}; use {kinds} or 'sim'")
