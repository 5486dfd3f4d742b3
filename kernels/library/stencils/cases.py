"""Sums and maxima over windows, against NumPy's over a dense matrix of the stencil."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...proof import Case
from ...proof.samples import host, name, sample, whole_numbers
from . import Stencil, Taps, maximum, return_to_chosen, weighted_sum

#: The planes, and for each axis its length, its taps and its windows.
_PROBLEMS = [
    (1, [(1, 1, 1)]),
    (3, [(301, 3, 290)]),
    (9, [(9, 3, 5), (11, 2, 13)]),
    (5, [(4, 2, 3), (5, 1, 5), (6, 3, 4)]),
]


def cases() -> Iterator[Case]:
    for planes, axes in _PROBLEMS:
        stencil = Stencil([_taps(*axis) for axis in axes])
        matrix = reduce(np.kron, map(_matrix, stencil.axes))
        x, y = (whole_numbers((planes, *sides)) for sides in (stencil.lengths, stencil.counts))
        for given, made, own, dense in (
            (x, y, stencil, matrix),
            (y, x, stencil.transposed, matrix.T),
        ):
            control = (host(given).reshape(planes, -1) @ dense).reshape(made.shape) + 0.0
            yield Case(f"sum {given.shape}", partial(weighted_sum, x=given, stencil=own), control)
        mean = partial(weighted_sum, x=y, stencil=stencil.transposed, divisor=7)
        yield Case(f"mean {y.shape}", mean, control / 7, ulps=1)
        for dtype in (mx.float32, mx.float16, mx.bfloat16):
            yield from _maxima(sample(dtype, x.shape), y, stencil, matrix.T != 0)


def _taps(length: int, taps: int, count: int) -> Taps:
    """Windows in no order, of which some hang over an end."""
    rng = np.random.default_rng(length)
    positions = rng.integers(1 - taps, length, count) + np.arange(taps)[:, None]
    return Taps(length, positions, rng.integers(1, 4, positions.shape))


def _matrix(taps: Taps) -> Any:
    is_read = np.arange(taps.length)[:, None, None] == taps.positions
    return np.sum(is_read * taps.weights, axis=1)


def _maxima(x: mx.array, y: mx.array, stencil: Stencil, covers: NDArray[Any]) -> Iterator[Case]:
    planes = host(x).reshape(len(x), -1)
    windows = map(np.flatnonzero, covers)
    chosen = np.stack([window[planes[:, window].argmax(1)] for window in windows], 1).astype("i4")
    values, indices = (
        np.take_along_axis(planes, chosen, 1).reshape(y.shape),
        chosen.reshape(y.shape),
    )
    label, candidate = f"{name(x.dtype)} {x.shape}", partial(maximum, x=x, stencil=stencil)
    for control in ([values, indices], [values]):
        run = partial(candidate, indices=len(control) == 2)
        yield Case(f"max {label}, {len(control)} results", run, control, allow_nonfinite=True)
    sums = np.zeros(planes.shape)
    np.add.at(sums, (np.arange(len(x))[:, None], chosen), host(y).reshape(chosen.shape))
    pulled, places = mx.array(host(y), x.dtype), mx.array(indices)
    back = partial(return_to_chosen, y=pulled, chosen=places, stencil=stencil)
    yield Case(f"gradient of max {label}", back, sums.reshape(x.shape))
