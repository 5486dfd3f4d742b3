"""Exports to NumPy and DLPack. None lets a write reach pending work."""

from typing import Any

import mlx.core as mx
import numpy as np

from . import dtypes
from .devices import CPU
from .evaluation import evaluate
from .handle import Handle
from .storage import HostArray, import_host

#: Exports are in memory that the host can read, on every device.
DLPACK_CPU = (1, 0)


def to_numpy(x: Handle, dtype: Any, copy: bool | None) -> HostArray:
    """A copy, unless the caller forbids one."""
    if copy is not False:
        return np.array(x._read("__array__"), dtype)
    if x._dtype is dtypes.bfloat16 or (dtype is not None and dtype != x._dtype._numpy):
        raise ValueError(f"__array__: cannot give {x._dtype} to NumPy as {dtype} without a copy")
    return x._lend()


def to_dlpack(
    x: Handle,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """A capsule of a copy, unless the caller forbids one: consumers ignore the read-only flag."""
    if stream not in (None, -1):
        raise ValueError(f"__dlpack__: host memory takes no stream, got {stream!r}")
    if dl_device is not None and tuple(dl_device) != DLPACK_CPU:
        raise BufferError(f"__dlpack__: can only export to the CPU, got device {dl_device}")
    if x._dtype is not dtypes.bfloat16:
        values = x._lend() if copy is False else x._read("__dlpack__").copy()
        return values.__dlpack__(max_version=max_version)
    if copy is False:
        raise BufferError("__dlpack__: bfloat16 is exported only as a copy")
    narrow = import_host(x._read("__dlpack__")).astype(mx.bfloat16, stream=CPU._stream)
    evaluate(narrow)
    return narrow.__dlpack__(max_version=max_version)
