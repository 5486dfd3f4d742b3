"""Reading between elements, against NumPy's on an array that is padded beforehand."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...proof import Case
from ...proof.samples import host, normal
from . import sample

_MARGIN = 12
#: Each padding with its alignment, and NumPy's name for it.
_EDGES: list[tuple[str, bool, Any]] = [
    ("zeros", False, "constant"),
    ("border", True, "edge"),
    ("reflection", True, "reflect"),
    ("reflection", False, "symmetric"),
]


def cases() -> Iterator[Case]:
    shapes: list[tuple[tuple[int, ...], str]]
    shapes = [((2, 9, 5, 4), mode) for mode in ("nearest", "bilinear", "bicubic")]
    shapes += [((1, 1, 1, 1), "bilinear"), ((1, 3, 3, 1, 4), "bilinear")]
    for (shape, mode), (padding, aligned, in_numpy) in itertools.product(shapes, _EDGES):
        x, axes = normal(shape), len(shape) - 2
        places = np.random.default_rng(0).uniform(-8, 10, (len(x), 300, axes)).astype(np.float32)
        padded = np.pad(host(x), [(0, 0)] * 2 + [(_MARGIN, _MARGIN)] * axes, in_numpy)
        control = [_read(*item, mode) for item in zip(padded, places, strict=True)]
        options: dict[str, Any] = {"mode": mode, "padding": padding, "align_corners": aligned}
        candidate = partial(sample, x=x, places=mx.array(places), **options)
        yield Case(f"sample {shape} {options}", candidate, np.stack(control), atol=1e-5)
        if mode == "bilinear" and min(shape[2:]) > 1:
            lasts = np.array(shape[2:]) - 1
            grid = ((2 * places - lasts) / (lasts + (not aligned)))[..., ::-1].astype(np.float32)
            candidate = partial(sample, x=x, places=mx.array(grid), **options, is_grid=True)
            yield Case(f"grid {shape} {options}", candidate, np.stack(control), atol=1e-5)


def _read(padded: NDArray[Any], places: NDArray[Any], mode: str) -> NDArray[Any]:
    """Every element counts, with a weight that its distance gives."""
    values = np.broadcast_to(padded, (len(places), *padded.shape))
    for place in places.T[::-1]:
        d = np.abs(np.arange(values.shape[-1]) - _MARGIN - place[:, None])
        cubic = np.where(d < 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2)
        weights = {"nearest": d < 0.5, "bilinear": (1 - d).clip(0), "bicubic": cubic * (d < 2)}
        values = np.einsum("p...i,pi->p...", values, weights[mode].astype(np.float64))
    return values.T
