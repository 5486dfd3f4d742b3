"""`lib.stride_tricks.sliding_window_view`, which xarray's `rolling` asks a namespace for."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...array.array import Array


def sliding_window_view(x: Array, window_shape: Any, axis: Any = None, **options: Any) -> Any:
    """NumPy's view on "auto". The other devices have no views that overlap, and give a copy."""
    numpys = np.lib.stride_tricks.sliding_window_view
    if not isinstance(x, Array) or (x.device.kind == "auto" and not x._is_traced):
        return numpys(x, window_shape, axis, **options)
    numpys(np.broadcast_to(False, x.shape), window_shape, axis, **options)  # For its errors.
    if options.get("writeable"):
        raise ValueError(f"sliding_window_view: windows on {x.device} cannot be written to")
    xp = x._backend
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, None, True)
    for one, width in zip(axes, np.ravel(window_shape).tolist(), strict=True):
        positions = xp.arange(x.shape[one] - width + 1)[:, None] + xp.arange(width)
        x = xp.moveaxis(x[(*[slice(None)] * one, positions)], one + 1, -1)
    (windows := x.view()).setflags(write=False)
    return windows
