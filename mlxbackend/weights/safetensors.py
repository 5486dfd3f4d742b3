"""The safetensors format: the length of a JSON header, the header, and each array's bytes."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from ..array import dtypes
from ..array.array import Array
from ..array.shapes import as_shape
from . import small_floats
from .stored import Entry, Metadata, Unsupported, stored_dtype, to_stored

DAMAGE = (AttributeError, KeyError, RecursionError, TypeError, ValueError)

_DTYPES = {
    "BOOL": dtypes.bool,
    "BF16": dtypes.bfloat16,
    **{
        f"{one.kind.upper()}{8 * one.itemsize}": one
        for one in (
            *dtypes.INTEGERS,
            dtypes.float16,
            dtypes.float32,
            dtypes.float64,
            dtypes.complex64,
        )
    },
}
_CODES = {dtype.name: code for code, dtype in _DTYPES.items()}
_SIZES = {code: dtype.itemsize for code, dtype in _DTYPES.items()} | dict.fromkeys(
    small_floats.CODES, 1
)
_METADATA = "__metadata__"
#: The format's own limit.
_MAX_HEADER_BYTES = 100_000_000


def write(file: BinaryIO, arrays: Mapping[str, Array], metadata: Metadata) -> None:
    # With the widest elements first, every array is aligned.
    ordered = sorted(arrays, key=lambda name: -arrays[name].dtype.itemsize)
    header: dict[str, Any] = dict.fromkeys(arrays)
    end = 0
    for name in ordered:
        x = arrays[name]
        if x.dtype.name not in _CODES or name == _METADATA:
            raise ValueError(
                f"save_weights: safetensors cannot hold {name!r} of {x.dtype}; use .npz"
            )
        offsets = [end, end := end + x.nbytes]
        header[name] = {"dtype": _CODES[x.dtype.name], "shape": x.shape, "data_offsets": offsets}
    text = json.dumps({_METADATA: metadata} | header if metadata else header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for name in ordered:
        file.write(to_stored(arrays[name]).reshape(-1).view(np.uint8).data)


def read(file: BinaryIO, metadata: Metadata) -> Iterator[Entry]:
    size, start = os.fstat(file.fileno()).st_size, 8 + int.from_bytes(file.read(8), "little")
    if start > min(size, _MAX_HEADER_BYTES):
        raise ValueError(f"it has {size} bytes, and a header that ends at {start}")
    header = json.loads(file.read(start - 8))
    metadata.update(header.pop(_METADATA, None) or {})
    end = 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        if entry["dtype"] in _SIZES:
            nbytes = math.prod(as_shape(entry["shape"])) * _SIZES[entry["dtype"]]
        else:
            nbytes = max(entry["data_offsets"][1] - end, 0)
        if entry["data_offsets"] != [end, end := end + nbytes]:
            raise ValueError(f"the offsets of {name!r} do not fit its shape and its neighbours")
    if start + end != size:
        raise ValueError(f"it has {size} bytes, and its header describes {start + end}")
    for name, entry in header.items():
        if entry["dtype"] not in _SIZES:
            raise Unsupported(name, f"it has the dtype {entry['dtype']}")
    for name, entry in header.items():
        (first, last), code = entry["data_offsets"], entry["dtype"]
        file.seek(start + first)
        octets = np.fromfile(file, np.uint8, last - first)
        if code in small_floats.CODES:
            yield name, small_floats.as_bfloat16(code)[octets].view("V2").reshape(entry["shape"])
        else:
            yield name, octets.view(stored_dtype(_DTYPES[code])).reshape(entry["shape"])
