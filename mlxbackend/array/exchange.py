"""Exchange with NumPy and DLPack. No export lets a write reach pending work."""

from typing import Any

import mlx.core as mx
import numpy as np

from ..kernels.runtime.arrays import row_strides
from . import dtypes
from .handle import Handle, HostArray

#: Exports are in memory that the host can read, on every device.
DLPACK_CPU = (1, 0)


def require_unmasked(values: Any) -> None:
    """NumPy's conversions drop a mask, and so bring the values under it back."""
    is_subclass = type(values) is not np.ndarray  # Spares plain data the import of `np.ma`.
    if is_subclass and isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(
            "cannot take a masked array that hides values; pass its filled() or compressed() form"
        )


def to_numpy(x: Handle, dtype: Any, copy: bool | None) -> HostArray:
    """The CPU shares where it can, as NumPy does: callers write results to `np.asarray(output)`.

    A GPU shares only if the caller forbids a copy, since that takes the whole array off it.
    """
    converts = x._dtype is dtypes.bfloat16 or (dtype is not None and dtype != x._dtype._numpy)
    if copy is None:
        can_share = not (converts or x._is_scalar) and x._engine._can_share(x._held)
        copy = x._backend._device._is_gpu or not can_share
    if copy:
        return x._engine._export(x._array, dtype)
    if converts:
        raise ValueError(f"__array__: cannot give {x._dtype} to NumPy as {dtype} without a copy")
    return x._engine._share(x._array)


def to_bytes(x: Handle) -> bytes:
    """The elements in row order."""
    values = x._read("bytes")
    if x._dtype is dtypes.bfloat16:
        return (values.view(np.uint32) >> 16).astype(np.uint16).tobytes()
    return values.tobytes()


def description(x: Handle) -> dict[str, Any]:
    """The array interface without its data. Given strides, Pillow asks for `tobytes`."""
    if x._dtype is dtypes.bfloat16:
        raise TypeError("Pillow has no bfloat16; cast the array to float32")
    strides = tuple([step * x._dtype.itemsize for step in row_strides(x._shape)])
    return {"version": 3, "shape": x._shape, "typestr": x._dtype._numpy.str, "strides": strides}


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
        values = x._engine._share(x._array) if copy is False else x._read("__dlpack__").copy()
        return values.__dlpack__(max_version=max_version)
    if copy is False:
        raise BufferError("__dlpack__: bfloat16 is exported only as a copy")
    narrow: mx.array = x._backend._device._mlx_engine.bfloat16_on_cpu(x._read("__dlpack__"))
    return narrow.__dlpack__(max_version=max_version, dl_device=DLPACK_CPU)
