"""Derivatives by a parameter that have no closed form, as central differences of order eight.

They are computed in float64 where the device has it, and then have about ten digits.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ....array import dtypes
from ....array.array import Array
from ....dispatch.routing import detached

if TYPE_CHECKING:
    from ...._backend import MLXBackend

_OFFSETS = (1, 2, 3, 4, -1, -2, -3, -4)
_WEIGHTS = (4 / 5, -1 / 5, 4 / 105, -1 / 280)


def widened(xp: MLXBackend, *operands: Array) -> list[Array]:
    widest = {"f": dtypes.float64, "c": dtypes.complex128}
    return [xp._cast(x, xp._device._fit(widest[x.dtype.kind])) for x in operands]


def around(
    xp: MLXBackend, operands: Sequence[Array], index: int, scale: Array
) -> tuple[list[Array], Array]:
    """The operands with one moved to each offset, along a new first axis, and the step.

    `scale` is how far the parameter can move before the function changes its course.
    """
    moved = widened(xp, *operands)
    x, rank = moved[index], max(one.ndim for one in operands)
    step = xp._cast(detached(scale).real, x.real.dtype) / (64 if x.real.itemsize == 8 else 6)
    offsets = xp.asarray(_OFFSETS, dtype=step.dtype).reshape(-1, *[1] * rank)
    moved[index] = x + offsets * step
    return moved, step


def slope_of(values: Array, step: Array) -> Array:
    gaps = values[:4] - values[4:]
    return sum([weight * gaps[k] for k, weight in enumerate(_WEIGHTS)]) / step


def by_parameter(
    xp: MLXBackend,
    function: Callable[..., Array],
    operands: Sequence[Array],
    index: int,
    scale: Array,
) -> Array:
    moved, step = around(xp, operands, index, scale)
    return slope_of(function(*moved), step)
