"""llama.cpp's format, through its own reader."""

import importlib
import importlib.util
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ..array.handle import HostArray
from ..ops.quantization import Quantized
from .stored import Entry, Metadata, Unsupported

DAMAGE = (IndexError, KeyError, OverflowError, TypeError, ValueError)
_BLOCK = 32


def read(file: BinaryIO, metadata: Metadata) -> Iterator[Entry]:
    if not importlib.util.find_spec("gguf"):
        raise ImportError(f"{file.name} is a GGUF file, which needs: pip install gguf")
    library = importlib.import_module("gguf")
    reader = library.GGUFReader(file.name)
    fields = reader.fields.items()
    metadata.update({key: field.contents() for key, field in fields if not key.startswith("GGUF.")})
    for tensor in reader.tensors:
        kind, shape = tensor.tensor_type.name, tuple(map(int, tensor.shape[::-1]))
        if kind in ("Q4_0", "Q4_1", "Q8_0"):
            yield tensor.name, _quantized(kind, tensor.data, shape)
        elif kind == "BF16":
            yield tensor.name, np.array(tensor.data).view("V2")
        elif tensor.data.dtype != np.uint8:
            yield tensor.name, np.array(tensor.data)
        else:
            try:
                yield tensor.name, library.dequantize(tensor.data, tensor.tensor_type)
            except NotImplementedError:
                raise Unsupported(tensor.name, f"it has the type {kind}") from None


def _quantized(kind: str, data: HostArray, shape: tuple[int, ...]) -> Any:
    """These are affine, as ours are. A block has its scale, in Q4_1 its offset, and its codes."""
    blocks = np.asarray(data).reshape(*shape[:-1], shape[-1] // _BLOCK, -1)
    head = 4 if kind == "Q4_1" else 2
    factors = blocks[..., :head].copy().view("<f2").astype(np.float32)
    scales, codes, bits = factors[..., 0].copy(), blocks[..., head:], 8 if kind == "Q8_0" else 4
    offsets = factors[..., 1].copy() if kind == "Q4_1" else -(2 ** (bits - 1)) * scales
    if bits == 8:
        packed = codes ^ 0x80  # They are signed.
    else:  # The first 16 are in the low halves of the bytes, and the others in the high halves.
        spread = np.concatenate([codes & 15, codes >> 4], axis=-1)
        packed = spread[..., ::2] | spread[..., 1::2] << 4
    words = np.ascontiguousarray(packed).reshape(*shape[:-1], -1).view("<u4")
    return Quantized(words, scales, offsets, shape, bits, _BLOCK)  # type: ignore[arg-type]
