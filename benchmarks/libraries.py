"""The libraries that run each workload, behind one small interface."""

import tracemalloc
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import mlx.core as mx
import numpy as np
from plain_mlx import PlainMLX

import mlxbackend
from mlxbackend.engines.mlx.evaluation import synchronize_all

OURS, OURS_DOUBLE, OURS_UNFUSED = "mlxbackend", "mlxbackend-double", "mlxbackend-unfused"
OURS_SOFTWARE = "mlxbackend-software"


class Library:
    """NumPy, and the base of the others."""

    xp: Any = np

    def asarray(self, values: np.ndarray) -> Any:
        return self.xp.asarray(values)

    def to_numpy(self, x: Any) -> np.ndarray:
        return np.asarray(x)

    def prepare(self) -> None:
        """Set what is global to the process."""

    def scope(self) -> AbstractContextManager[object]:
        """What all of its work runs in."""
        return nullcontext()

    def finish(self, results: list[Any]) -> None:
        """Wait until `results` are computed."""

    def peak_bytes(self, work: Callable[[], object]) -> int | None:
        """The most that `work` holds at once, beyond what was held before."""
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak


class Ours(Library):
    def __init__(self, device: str, precision: Any = "single", fuses: bool = True) -> None:
        self.xp, self._fuses = mlxbackend.MLXBackend(device, precision=precision), fuses

    def prepare(self) -> None:
        self.xp.set_fusion(self._fuses)

    def finish(self, results: list[Any]) -> None:
        self.xp.eval(results)

    def peak_bytes(self, work: Callable[[], object]) -> int | None:
        synchronize_all()
        before = mx.get_active_memory()
        mx.reset_peak_memory()
        on_host = super().peak_bytes(work) or 0
        return max(mx.get_peak_memory() - before, 0) + on_host


class Software(Ours):
    """On CUDA, with the integer arithmetic that stands in for `double` on Metal."""

    def scope(self) -> AbstractContextManager[object]:
        targets = import_module("mlxbackend.engines.mlx.processor")
        scope: AbstractContextManager[object] = targets.software_float64()
        return scope


class MLX(Library):
    def __init__(self, device: str) -> None:
        self.xp, self._device = PlainMLX(), mx.Device(mx.gpu if device == "gpu" else mx.cpu)

    def prepare(self) -> None:
        mx.set_default_device(self._device)

    def asarray(self, values: np.ndarray) -> Any:
        return mx.array(values)

    def finish(self, results: list[Any]) -> None:
        mx.eval(results)

    def peak_bytes(self, work: Callable[[], object]) -> None:
        return None


class Torch(Library):
    def __init__(self, device: str) -> None:
        self.xp, self._cuda = import_module("array_api_compat.torch"), import_module("torch").cuda
        self._device = "cuda" if device == "gpu" else "cpu"
        import_module("torch").set_float32_matmul_precision("highest")
        import_module("torch").backends.cudnn.allow_tf32 = False

    def asarray(self, values: np.ndarray) -> Any:
        return self.xp.asarray(values, device=self._device, copy=True)

    def to_numpy(self, x: Any) -> np.ndarray:
        return np.asarray(x.cpu())

    def finish(self, results: list[Any]) -> None:
        if self._device == "cuda":
            self._cuda.synchronize(0)  # Without the index, PyTorch first counts the devices.

    def peak_bytes(self, work: Callable[[], object]) -> int | None:
        if self._device != "cuda":
            return None
        before = self._cuda.memory_allocated()
        self._cuda.reset_peak_memory_stats()
        work()
        return int(self._cuda.max_memory_allocated() - before)


class CuPy(Library):
    def __init__(self) -> None:
        self.xp = import_module("array_api_compat.cupy")

    def to_numpy(self, x: Any) -> np.ndarray:
        return np.asarray(x.get())

    def finish(self, results: list[Any]) -> None:
        import_module("cupy").cuda.Device().synchronize()

    def peak_bytes(self, work: Callable[[], object]) -> None:
        return None


def present(device: str) -> list[str]:
    names = [OURS, "numpy", "mlx"]
    on_cuda = device == "gpu" and mx.cuda.is_available()
    if device == "gpu":
        names += [OURS_DOUBLE, OURS_UNFUSED]
    if find_spec("torch") and (on_cuda or device == "cpu"):
        names.append("torch")
    if find_spec("cupy") and on_cuda:
        names.append("cupy")
    return names


@cache
def library(name: str, device: str) -> Library:
    makers: dict[str, Callable[[], Library]] = {
        OURS: lambda: Ours(device),
        OURS_DOUBLE: lambda: Ours(device, precision="double"),
        OURS_UNFUSED: lambda: Ours(device, fuses=False),
        OURS_SOFTWARE: lambda: Software(device, precision="double"),
        "numpy": Library,
        "mlx": lambda: MLX(device),
        "torch": lambda: Torch(device),
        "cupy": CuPy,
    }
    return makers[name]()


def runner_of(name: str, device: str) -> Library:
    """Ready to run. Ours keeps its default precision, as a user's would."""
    runner = library(OURS_DOUBLE if name == OURS else name, device)
    runner.prepare()
    return runner
