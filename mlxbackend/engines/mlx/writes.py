"""Writes of rows and elements that wait, so that a loop's next few share their launches."""

from __future__ import annotations

from typing import Any

from ...array.shapes import Shape
from ...kernels.library.chain import splices
from ...kernels.runtime.arrays import AnyArray, ElementType
from . import chains, views
from .layouts import Layout
from .processor import Processor
from .terms import Term, Window
from .transfer import dense

#: A kernel copies an array of up to this size in less time than a few more launches take.
COPIED_BYTES = 2 << 20
#: A longer run is written at once, which frees its values.
_WAITING_BYTES = 4 << 20


class Writes:
    """An array after some writes into runs of it. Storages may share one, so it never changes."""

    __slots__ = ("_old", "_processor", "_runs", "dtype", "nbytes", "shape")

    def __init__(
        self, old: AnyArray | Writes, layout: Layout, values: Any, processor: Processor
    ) -> None:
        """`values` is a term, an array, or a window that `can_take` accepts."""
        self.dtype: ElementType = old.dtype
        self.shape: Shape = old.shape
        self.nbytes: int = old.nbytes
        self._processor = processor
        self._old: AnyArray = old._old if isinstance(old, Writes) else old
        earlier = old._runs if isinstance(old, Writes) else ()
        self._runs: tuple[tuple[Layout, Any], ...] = (*earlier, (layout, values))

    @property
    def is_full(self) -> bool:
        return len(self._runs) == splices.MAX_RUNS

    def made(self) -> AnyArray:
        """The array, which is kept from now on. Hold the lock."""
        # From the last, whose kernel also stores the earlier terms of its chain.
        runs = [
            (layout, chains.force(values) if type(values) is Term else values)
            for layout, values in reversed(self._runs)
        ][::-1]
        data, processor = self._old, self._processor
        if len(runs) > 1 and self.nbytes <= COPIED_BYTES:
            spliced = [_run(*one) for one in runs]
            data = splices.splice(processor.own_target(), dense(data, processor.stream), spliced)
        else:
            for layout, values in runs:  # MLX makes these in place.
                if type(values) is Window:
                    values = views.read(values.layout.recipe, values.base, processor)
                data = views.write(layout, data, values, processor)
        self._old, self._runs = data, ()
        return data


def can_wait(layout: Layout, itemsize: int) -> bool:
    """Whether a write into this view may. No others would join one into half of the array."""
    run = layout.share < 0.5 and layout.run
    return bool(run and run[1] * itemsize <= _WAITING_BYTES)


def can_take(window: Window) -> bool:
    """Whether its elements are neighbours, or all the same one."""
    return window.layout.run is not None or not any(window.strides)


def _run(layout: Layout, values: Any) -> splices.Run:
    assert layout.run
    if type(values) is Window:
        return splices.Run(values.base, *layout.run, values.offset, int(any(values.strides)))
    return splices.Run(values, *layout.run, 0, 1)
