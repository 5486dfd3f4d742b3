"""Each collective for every dtype, from the few ops and dtypes that all engines get right."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

import mlx.core as mx
import numpy as np

from ..array import dtypes
from ..array.array import Array
from ..array.dtypes import DType
from ..array.handle import HostArray, from_host
from ..array.shapes import MAX_LENGTH, Shape
from ..engines.mlx import memory
from ..engines.mlx.evaluation import evaluate
from ..engines.mlx.storage import Storage
from ..engines.mlx.transfer import export_host, import_host
from ._channel import Call, Channel

if TYPE_CHECKING:
    from .._backend import MLXBackend

#: Each function here makes at most one transfer on it.
Link: TypeAlias = Channel | Call
_SUMMED_AS_THEY_ARE = ("float32", "float64", "int32", "int64")


def total(channel: Link, x: Array) -> Array:
    """The sum in the dtype of `x`: integers wrap, and for booleans it is `or`."""
    xp, dtype = x._backend, x.dtype
    if channel.processor.is_gpu and dtype in channel.processor.traits.packed:
        return xp.sum(stacked(channel, x), axis=0)
    if is_summed_as_it_is(channel, x):
        return total_as_it_is(channel, x)
    values = np.array(x._host(), order="C", copy=None, ndmin=1)
    if dtype.kind == "c":
        summed = _reduce(channel, "all_sum", values.view(values.real.dtype)).view(values.dtype)
    else:
        # Open MPI's vectorised sums of short integers saturate, and halves would lose digits.
        short = "f4" if dtype.kind == "f" else "i4"
        work = short if dtype.itemsize < 4 else values.dtype.str.replace("u", "i")
        summed = _reduce(channel, "all_sum", values.astype(work, copy=False))
    return from_host(xp, summed.reshape(x.shape), dtype)


def is_summed_as_it_is(channel: Link, x: Array) -> bool:
    """Whether the engine can take the MLX array behind `x`."""
    own = x.device._mlx_engine.processor
    return (
        x._dtype.name in _SUMMED_AS_THEY_ARE
        and x._dtype not in own.traits.packed
        and own.shares_memory_with(channel.processor)
        and 0 < x._nbytes <= MAX_LENGTH
    )


def total_as_it_is(channel: Link, x: Array) -> Array:
    engine = x.device._mlx_engine
    x._engine._finish([x._held])
    evaluate(data := engine.unwrap(x))
    data = channel.run("all_sum", data)
    memory.require_within_limit(0)  # Only now, or this rank would miss a call that the others make.
    return Array(x._backend, engine, Storage(data), x._dtype, x._shape)


def extreme(channel: Link, x: Array, op: str) -> Array:
    """`op` is "all_max" or "all_min". NaN wins, on whichever rank it is."""
    xp, kind = x._backend, x.dtype.kind
    if kind == "c":
        pick = np.maximum if op == "all_max" else np.minimum
        return from_host(xp, np.asarray(pick.reduce(stacked(channel, x)._host())))
    values = np.array(x._host(), order="C", copy=None, ndmin=1)
    signed = np.dtype("i8" if x.itemsize == 8 or x.dtype is dtypes.uint32 else "i4")
    held = np.iinfo(signed)
    if kind == "f":
        # As integers in the order of the floats, for which no engine has a rule of its own.
        floats = values.astype(f"f{signed.itemsize}", copy=False)
        winner = held.max if op == "all_max" else held.min
        keys = np.where(np.isnan(floats), winner, _mirrored(floats.view(signed)))
        result = _mirrored(_reduce(channel, op, keys)).view(floats.dtype)
    else:
        flip = held.min if x.dtype is dtypes.uint64 else 0
        result = _reduce(channel, op, values.astype(signed) ^ flip) ^ flip
    return from_host(xp, result.reshape(x.shape), x.dtype)


def stacked(channel: Link, x: Array) -> Array:
    """Every rank's array, along a new first axis."""
    gathered = channel.run("all_gather", to_bytes(channel, x))
    return from_bytes(channel, gathered, x._backend, (channel.size, *x.shape), x.dtype)


def from_root(channel: Link, x: Array, root: int) -> Array:
    """The root's bytes plus the zeros of all others."""
    own = x if channel.rank == root else x._backend.zeros_like(x)
    data = channel.run("all_sum", to_bytes(channel, own), label="broadcast")
    return from_bytes(channel, data, x._backend, x.shape, x.dtype)


def to_bytes(channel: Link, x: Array) -> mx.array:
    return _imported(channel, np.ascontiguousarray(x._host()).reshape(-1).view(np.uint8))


def byte_count(shape: Shape, dtype: DType) -> int:
    """bfloat16 travels as the float32 in which the host holds it."""
    return int(np.prod(shape, dtype=object)) * dtype._numpy.itemsize


def from_bytes(channel: Link, data: mx.array, xp: MLXBackend, shape: Shape, dtype: DType) -> Array:
    if not data.size:
        return xp.zeros(shape, dtype=dtype)
    return from_host(
        xp, export_host(data, channel.processor).view(dtype._numpy).reshape(shape), dtype
    )


def _reduce(channel: Link, op: str, values: HostArray) -> HostArray:
    return export_host(channel.run(op, _imported(channel, values)), channel.processor)


def _imported(channel: Link, values: HostArray) -> mx.array:
    data: mx.array = import_host(values, channel.processor)
    evaluate(data)
    return data


def _mirrored(bits: HostArray) -> HostArray:
    """Reverses the order of the negative numbers. It is its own inverse."""
    mirrored: HostArray = np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
    return mirrored
