"""Lets NumPy's rules read the arguments of `grad` in place, and collects what they send back."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from ..array import trees
from ..array.array import Array
from ..array.dtypes import float32, float64
from ..dispatch.scope import current_scope
from ..engines.base import QUIET
from ..engines.mlx import memory
from ..engines.mlx.evaluation import lock
from ..engines.mlx.host_results import Cotangent, placeholder
from ..engines.mlx.storage import Storage
from .tracing import traced_input

#: A smaller argument is copied into MLX at once, which costs less than to put it off.
_LEAST_PUT_OFF = 1 << 17


class HostInputs:
    """The arguments of one `grad`. Those that NumPy does not have at hand pass through."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._arrays, self._cotangents = arrays, [Cotangent() for _ in arrays]
        self._values = [x._host() if _is_at_hand(x) else None for x in arrays]
        self._streams = [
            None if values is None else _stream_to_copy_on(x)
            for x, values in zip(arrays, self._values, strict=True)
        ]
        self._lent: list[weakref.ref[Storage]] = []

    def primals(self) -> list[mx.array]:
        return [
            traced_input(x) if stream is None else placeholder(x._shape, x._dtype._mlx, stream)
            for x, stream in zip(self._arrays, self._streams, strict=True)
        ]

    def lent_to(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """`function`, for arguments that are traced from `primals`."""

        def call(arguments: Any) -> Any:
            for i, x in enumerate(trees.arrays_of(arguments)):
                if (values := self._values[i]) is not None:
                    x._held.hold_on_host(values, self._cotangents[i], self._streams[i])
                    self._lent.append(weakref.ref(x._held))
            return function(arguments)

        return call if any(values is not None for values in self._values) else function

    def complete(self, gradients: Sequence[Array]) -> None:
        """Add the shares of NumPy's rules to those of MLX's."""
        for x, cotangent in zip(gradients, self._cotangents, strict=True):
            if cotangent.sent is not None:
                storage = x._held
                with lock:
                    whole = QUIET.copy().run(cotangent.take, storage.data)
                storage.data, storage.pending_cost = np.asarray(whole, order="C"), 0
                memory.count_host(storage.data)

    def withdraw(self) -> None:
        """The caller may write to its arrays again, so one that the function kept gets a copy."""
        for storage in filter(None, [one() for one in self._lent]):
            storage.unfused()
            storage.known = None


def _is_at_hand(x: Array) -> bool:
    is_plain = x.device.kind == "cpu" and not current_scope().trace
    return is_plain and x._dtype in (float32, float64) and x._engine._is_ready(x._held)


def _stream_to_copy_on(x: Array) -> mx.Stream | None:
    """None unless the copy into MLX is worth putting off, since no op of MLX's may need it."""
    engine = x.device._mlx_engine
    is_worth = x._engine is not engine and x._nbytes >= _LEAST_PUT_OFF
    return engine.processor.stream if is_worth and engine.traits.has_reference_blas else None
