"""Python's scalars as operands, in the form that each route takes."""

from functools import cached_property
from typing import Any

import mlx.core as mx

from ...array import dtypes
from ...array.dtypes import DType
from ...kernels.library.elementwise.operands import Number
from ...kernels.runtime.arrays import AnyArray, moved
from ..base import by_value, host_constant
from .processor import CPU, Processor
from .storage import Storage
from .transfer import import_host

#: From this many elements on, an op on CUDA takes its constants as `Constant.resident`.
RESIDENT_SIZE = 1 << 16


class Constant(Storage):
    """Nothing writes to one."""

    def __init__(self, value: Any, dtype: DType, processor: Processor) -> None:
        self.host = host_constant(value, dtype)
        if dtype is dtypes.bfloat16:
            super().__init__(rounded := mx.array(self.host.item(), mx.bfloat16))
            self.host = host_constant(rounded.item(), dtype)
        else:
            super().__init__(import_host(self.host, processor, directly=False))
        self.trace = None
        self.declared_dtype = dtype
        self._residents: dict[mx.Stream, AnyArray] = {}

    def resident(self, stream: mx.Stream) -> Any:
        """The value in a CUDA GPU's own memory.

        MLX keeps scalars in the host's, where each block of threads fetches them across the bus.
        That makes an op on a million elements ten times slower.
        """

        def copy(x: mx.array, stream: mx.Stream) -> mx.array:
            one = mx.split(mx.full((16, *x.shape), x, stream=stream), [1, 16], stream=stream)[0]
            return mx.reshape(one, x.shape, stream=stream)

        if stream not in self._residents:
            self._residents[stream] = moved(copy, self.to_mlx(CPU), stream=stream)
        return self._residents[stream]

    @cached_property
    def number(self) -> Number:
        return Number.of(self.host, self.declared_dtype._mlx)


constant = by_value(Constant)


def is_printable(data: Any) -> bool:
    """Whether MLX's `compile` writes this into C++ exactly. It spoils -0.0 and complex numbers."""
    if type(data) is not Constant or data.host.dtype.kind == "c":
        return False
    value = data.host.item()
    return bool(abs(value) < 2**24 and float(f"{value:.7g}") == value and str(value) != "-0.0")
