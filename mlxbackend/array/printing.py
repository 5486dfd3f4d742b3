"""An array as text. NumPy shows only the edges of a large one, so only those are read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .handle import HostArray

if TYPE_CHECKING:
    from .array import Array


def is_summarized(x: Array) -> bool:
    return x.ndim > 0 and x.size > np.get_printoptions()["threshold"]


def edges(x: Array) -> Array:
    """What NumPy shows of each axis, and one element in the place of its dots."""
    count = np.get_printoptions()["edgeitems"]
    for axis, length in enumerate(x.shape):
        if length > 2 * count + 1:
            before = (slice(None),) * axis
            ends = [x[(*before, slice(count + 1))], x[(*before, slice(length - count, None))]]
            x = x._backend.concat(ends, axis=axis)
    return x


def shown(x: Array, show: Callable[[HostArray], str], purpose: str) -> str:
    # Without edges, NumPy chooses its format by all the elements.
    has_edges = is_summarized(x) and np.get_printoptions()["edgeitems"]
    resident = x._engine._only_on_gpu(x) if has_edges else None
    if resident is None:
        return show(x._read(purpose))
    values = edges(resident)._read(purpose)
    with np.printoptions(threshold=0):
        return show(values)


def as_numpys_repr(x: Array) -> str:
    """With the shape of the whole, which NumPy puts on a line of its own if it does not fit."""
    text = shown(x, repr, "repr")
    head, found, facts = text.partition("shape=")
    if not (found and is_summarized(x)):
        return text
    head, facts = head.rstrip(), f"shape={x.shape}{facts.partition(')')[2]}"
    fits = len(head.rpartition("\n")[2]) + len(facts) < np.get_printoptions()["linewidth"]
    return head + (" " if fits else "\n" + " " * len("array(")) + facts
