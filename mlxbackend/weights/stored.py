"""An array's elements as a file holds them. They differ from the host's only for bfloat16."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import mlx.core as mx
import numpy as np

from ..array import dtypes
from ..array.array import Array
from ..array.dtypes import DType
from ..array.handle import HostArray, from_host
from ..array.shapes import as_shape

if TYPE_CHECKING:
    from .._backend import MLXBackend

#: A name, and its stored values or a `Quantized` of such. Nothing else holds their memory.
Entry: TypeAlias = tuple[str, Any]
#: A reader adds what its file has.
Metadata: TypeAlias = dict[str, Any]


class Unsupported(Exception):
    """A sound file holds what no array of ours can."""

    def __init__(self, name: str, what: str) -> None:
        super().__init__(f"{name!r} is unsupported: {what}")


def stored_dtype(dtype: DType) -> np.dtype[np.generic]:
    """bfloat16 is two bytes of no type, as MLX and ml_dtypes write it."""
    return np.dtype("V2") if dtype is dtypes.bfloat16 else dtype._numpy.newbyteorder("<")


def to_stored(x: Array) -> HostArray:
    values = np.asarray(x._read("save_weights"), order="C")
    if x.dtype is dtypes.bfloat16:
        return np.asarray(values.view(np.uint32) >> 16, "<u2").view("V2")
    return values


def to_array(xp: MLXBackend, name: str, values: HostArray) -> Array:
    """With no copy where the device can do without, and else with none that outlives the call."""
    as_shape(values.shape)
    xp.device._require_room(values.nbytes)
    if values.dtype == "V2":
        stream = xp.device._mlx_engine.processor.stream
        x = xp.asarray(mx.view(mx.array(values.view("<u2")), mx.bfloat16, stream=stream))
        xp.eval(x)
        return x
    try:
        dtype = dtypes.as_dtype(values.dtype)
    except TypeError:
        raise Unsupported(name, f"it has the dtype {values.dtype}") from None
    return from_host(xp, np.require(values, requirements=["C", "W"]), dtype)._marked()
