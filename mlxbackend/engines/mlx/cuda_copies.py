"""Copies between the host and a CUDA GPU, through the driver.

MLX uses managed memory for both ways. Its page faults cost a quarter of a millisecond for the
smallest array, and a large one moves at about 1 GB/s.
"""

from functools import cache
from typing import Any

import mlx.core as mx
import numpy as np

from ...kernels.library.cuda.buffers import locate
from ...kernels.library.cuda.driver import DRIVER
from ...kernels.runtime.kernel import Kernel
from .evaluation import lock
from .processor import Processor

_WORDS = 128


def upload(values: np.ndarray[Any, Any], dtype: mx.Dtype, processor: Processor) -> mx.array:
    """C-ordered `values`, in the GPU's own memory."""
    if values.nbytes <= 4 * _WORDS:
        return _upload_as_arguments(values, dtype, processor)
    ((data, address),) = locate(processor.own_target(), [], [(values.shape, dtype)])
    # No other thread knows this buffer, so they may evaluate while it is filled.
    DRIVER.call("cuMemcpyHtoD_v2", address, values.ctypes.data, values.nbytes)
    DRIVER.call("cuStreamSynchronize", 0)  # The copy returns once the driver has staged the values.
    return data


def download(
    data: mx.array, values: np.ndarray[Any, Any], processor: Processor
) -> np.ndarray[Any, Any]:
    """C-ordered `values`, filled with those of `data`."""
    with lock:
        (buffer,) = locate(processor.own_target(), [data])
        DRIVER.call("cuMemcpyDtoH_v2", values.ctypes.data, buffer.address, values.nbytes)
    return values


def _upload_as_arguments(
    values: np.ndarray[Any, Any], dtype: mx.Dtype, processor: Processor
) -> mx.array:
    """A few values travel with a launch, for which nothing waits."""
    words = np.frombuffer(values.tobytes().ljust(4 * _WORDS, b"\0"), np.int32)
    results: list[mx.array] = _unpacker().launch(
        processor.own_target(),
        [],
        output_shapes=[values.shape],
        output_dtypes=[dtype],
        grid=(values.nbytes, 1, 1),
        threadgroup=(values.nbytes, 1, 1),
        words=tuple(words.tolist()),
    )
    return results[0]


@cache
def _unpacker() -> Kernel:
    source = "((uint8_t*)x)[threadIdx.x] = words[threadIdx.x / 4] >> threadIdx.x % 4 * 8;"
    return Kernel("unpack", (), ("x",), {"cuda": source}, standalone=True)
