"""The CPU's engine: NumPy's own arrays and views, computed at the call."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from ...array.array import Array
from ...array.handle import HostArray
from ...dispatch.choices import Choice
from ...dispatch.plans import Leaf, Recorder
from ...dispatch.scope import current_scope
from ..base import QUIET, Engine, Operands, Options
from ..mlx import memory
from . import items
from .recording import NumpyRecorder

if TYPE_CHECKING:
    from ..._backend import MLXBackend


class NumpyEngine(Engine):
    """Its data is a NumPy array."""

    has_host_memory = True
    _plan_fact = staticmethod(attrgetter("strides"))

    def from_numpy(self, values: HostArray) -> HostArray:
        memory.count_host(values)
        return values

    def to_numpy(self, data: HostArray) -> HostArray:
        return data

    def view(self, data: HostArray, step: Callable[[Any], Any]) -> Any:
        return step(data)

    def write(self, data: HostArray, values: HostArray) -> None:
        data[...] = values

    def _is_contiguous(self, x: Array) -> bool:
        return x._held.flags.c_contiguous  # type: ignore[no-any-return]

    def _update(self, x: Array, change: Callable[[HostArray], None]) -> None:
        change(x._held)

    def _assign(self, x: Array, value: Array) -> None:
        if value._engine is self and items.is_apart(value._held, x._held):
            x._held[...] = value._held
        else:
            super()._assign(x, value)

    def _item(self, x: Array, key: Any) -> Array:
        found = items.read(x, key) if _is_plain(x) else None
        return x._backend._getitem(x, key) if found is None else found

    def _set_item(self, x: Array, key: Any, value: Any) -> None:
        if not (_is_plain(x) and items.write(x, key, value)):
            x._backend._setitem(x, key, value)

    def _recorder(self, xp: MLXBackend, inputs: list[Array]) -> Recorder | None:
        return NumpyRecorder(xp, [x._held for x in inputs])

    def _require_room(self, nbytes: int) -> None:
        memory.require_host_room(nbytes)

    def _leaf(
        self, choice: Choice, operands: Operands, options: Options, result: Any
    ) -> Leaf | None:
        if choice.kind != "host" or not isinstance(choice.route.run, np.ufunc):
            return None
        ufunc, dtype, shape = choice.route.run, result.dtype, result.shape
        count = memory.count_host if result.nbytes >= memory.PAGE else None

        def leaf(xp: MLXBackend, *operands: Any) -> Array | None:
            try:
                values = QUIET.copy().run(
                    ufunc, *[x._held if type(x) is Array else x for x in operands]
                )
            except OverflowError:
                return None  # The general way names the op in the error.
            if count:
                count(values)
            return Array(xp, self, values if shape else np.asarray(values), dtype, shape)

        return leaf


def _is_plain(x: Array) -> bool:
    """Nothing watches the call, and the array is no scalar, nor a GPU's or a subclass's."""
    return current_scope().is_plain and x._shape != () and x._backend._is_stock
