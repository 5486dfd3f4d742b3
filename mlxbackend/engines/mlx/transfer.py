"""Moves values between NumPy's memory and MLX's, and between MLX's processors."""

from functools import cache
from typing import Any

import mlx.core as mx
import numpy as np

from ...array.dtypes import FROM_MLX, FROM_NUMPY, float64
from ...array.handle import HostArray
from ...array.shapes import as_shape
from ...dispatch.scope import current_scope
from ...kernels.runtime.arrays import A, AnyArray, Packed, host_bits, host_values, moved
from ...kernels.runtime.target import as_default
from . import cuda_copies, memory, pacing
from .evaluation import evaluate, host_view, lock, raise_if_out_of_memory, require_unforked
from .processor import CPU, Processor

#: MLX's CUDA allocator keeps buffers up to this size where both sides reach them quickly.
_SCALAR_BYTES = 8


def import_host(values: HostArray, processor: Processor = CPU, *, directly: bool = True) -> Any:
    """Copy NumPy's values into MLX, which would narrow float64 if it were not given the dtype."""
    require_unforked()
    dtype = FROM_NUMPY[values.dtype]
    if dtype in processor.traits.packed:
        return Packed(import_host(host_bits(values), processor, directly=directly), dtype._mlx)
    if values.nbytes > memory.LARGE_BYTES:
        as_shape(values.shape)
        processor.require_room(values.nbytes)
    if directly and values.nbytes > _SCALAR_BYTES and _copies_directly(processor):
        return cuda_copies.upload(np.asarray(values, order="C"), dtype._mlx, processor)
    memory.charge(values.nbytes)
    # MLX refuses a negative stride even on an axis of length one, which NumPy calls contiguous.
    if not (values.flags.forc and values.flags.aligned) or min(values.strides, default=0) < 0:
        values = values.copy()
    try:
        return mx.array(values, dtype=dtype._mlx)
    except RuntimeError as error:
        raise_if_out_of_memory(error)
        raise


def export_host(
    data: AnyArray, processor: Processor, *, is_computed: bool = False, is_lone: bool = False
) -> HostArray:
    """The values for NumPy to read: a view where memory is shared. bfloat16 comes as float32."""
    if isinstance(data, Packed):
        bits = export_host(data.bits, processor, is_computed=is_computed, is_lone=is_lone)
        return host_values(bits, data.dtype)
    if data.dtype == mx.bfloat16:
        data, is_computed = data.astype(mx.float32, stream=processor.stream), False
    if not _copies_directly(processor):
        if not is_computed:
            evaluate(data)
        pacing.drain()  # On CUDA a view moves the buffer, from under any kernel that is reading it.
        with lock:  # A library may be reading it too.
            return host_view(data)
    if data.nbytes > _SCALAR_BYTES:
        memory.charge(data.nbytes)
        return cuda_copies.download(
            data, np.empty(data.shape, FROM_MLX[data.dtype]._numpy), processor
        )
    # Any other may be a slice of a large buffer, all of which a view would move.
    scalar = data if is_lone else duplicate(data, processor.stream)
    evaluate(scalar)
    return host_view(scalar)


def handed_over(data: AnyArray, source: Processor, to: Processor) -> AnyArray:
    """The data of one processor, as another takes it. A gradient follows."""
    is_float64 = data.dtype == mx.float64
    if is_float64 and isinstance(data, Packed) and float64 not in to.traits.packed:
        return _reinterpreted(data.bits, mx.float64, source)
    if is_float64 and isinstance(data, mx.array) and float64 in to.traits.packed:
        return Packed(_reinterpreted(data, mx.uint64, to), mx.float64)
    # MLX can hand the CPU a buffer of CUDA's only if it is made in the same evaluation.
    return duplicate(data, source.stream) if source.is_cuda and not to.is_cuda else data


def _reinterpreted(x: mx.array, dtype: mx.Dtype, gpu: Processor) -> mx.array:
    """Between a GPU's bits and the CPU's float64. MLX's `view` has no gradient."""

    def view(x: mx.array) -> mx.array:
        leaves_cuda = gpu.is_cuda and dtype == mx.float64
        return mx.view(duplicate(x, gpu.stream) if leaves_cuda else x, dtype, stream=CPU.stream)

    if not current_scope().tracers:
        return view(x)
    custom = mx.custom_function(view)
    custom.vjp(lambda x, cotangent, _: _reinterpreted(cotangent, x.dtype, gpu))
    custom.vmap(lambda x, axis: (_reinterpreted(x, dtype, gpu), axis))
    with as_default(CPU.stream):
        return custom(x)  # type: ignore[return-value]


def dense(data: A, stream: mx.Stream, *, allow_col_major: bool = False) -> A:
    """The values without gaps, in a buffer that is not much larger than they are."""

    def copy(x: mx.array, stream: mx.Stream) -> mx.array:
        if x.ndim:
            return mx.contiguous(x, allow_col_major, stream=stream)
        # On CUDA, MLX leaves its copy of a 0-d slice unwritten.
        line = mx.contiguous(mx.reshape(x, (1,), stream=stream), stream=stream)
        return mx.reshape(line, (), stream=stream)

    return moved(copy, data, stream=stream)


def duplicate(data: A, stream: mx.Stream) -> A:
    """The values in a buffer of their own. MLX's copies share theirs."""
    return moved(lambda x, stream: mx.where(_true(), x, x, stream=stream), data, stream=stream)


def realigned(x: mx.array, stream: mx.Stream) -> mx.array:
    """The values at the start of a new buffer. Unlike `duplicate`, it keeps infinite cotangents."""
    nothing = mx.zeros((0, *x.shape[1:]), x.dtype, stream=stream)
    return mx.concatenate([x, nothing], stream=stream)


def with_plain_strides(x: mx.array, stream: mx.Stream) -> mx.array:
    """By rows or by columns. On CUDA, MLX's ops also read the strides of axes of length one."""
    if 1 in x.shape:
        return mx.reshape(dense(mx.squeeze(x, stream=stream), stream), x.shape, stream=stream)
    return dense(x, stream, allow_col_major=True)


@cache
def _true() -> mx.array:
    """Not made at import, since an array opens the Metal device, which no forked child can use."""
    return mx.array(True)


def _copies_directly(processor: Processor) -> bool:
    return processor.is_cuda and not current_scope().trace
