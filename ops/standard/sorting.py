"""Sorting functions. Every route is stable, and puts NaN after all numbers."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import as_axis, require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import host, kernel, kinds, native
from ...dispatch.routing import Op
from ...kernels.library import sort

_NUMBERS = kinds("iuf")


# A stable descending sort is an ascending sort of the reversed array, reversed.
def _argsort_mlx(x: mx.array, *, axis: int, descending: bool, stream: mx.Stream) -> mx.array:
    if not descending:
        return mx.argsort(x, axis, stream=stream).astype(mx.int64, stream=stream)
    order = _argsort_mlx(
        mx.flip(x, axis, stream=stream), axis=axis, descending=False, stream=stream
    )
    return mx.subtract(x.shape[axis] - 1, mx.flip(order, axis, stream=stream), stream=stream)


def _sort_mlx(x: mx.array, *, axis: int, descending: bool, stream: mx.Stream) -> mx.array:
    keys = mx.stop_gradient(x, stream=stream)
    order = _argsort_mlx(keys, axis=axis, descending=descending, stream=stream)
    return mx.take_along_axis(x, order, axis, stream=stream)


def _argsort_numpy(x: HostArray, *, axis: int, descending: bool) -> Any:
    compatible = import_module("array_api_compat.numpy")  # Late: it would slow our own import.
    return compatible.argsort(x, axis=axis, descending=descending, stable=True)


def _sort_numpy(x: HostArray, *, axis: int, descending: bool) -> Any:
    if descending:
        return np.flip(_sort_numpy(np.flip(x, axis), axis=axis, descending=False), axis)
    # NumPy's unstable sort is far faster, and differs only in the order of zeros of two signs.
    result = np.sort(x, axis, stable=x.dtype.kind == "c")
    if x.dtype.kind == "f" and (is_zero := np.moveaxis(x == 0, axis, -1)).any():
        lines = np.moveaxis(result, axis, -1)
        lines[lines == 0] = np.moveaxis(x, axis, -1)[is_zero]
    return result


def _sort_vjp(xp: Any, operands: tuple[Array], _: Array, pulled: Array, **options: Any) -> Any:
    ranks = xp.argsort(xp.argsort(operands[0], **options), axis=options["axis"])
    return [xp._take_along_axis(pulled, ranks, axis=options["axis"])]


def _to_sort(x: Array, axis: int | None, kind: str | None, order: None) -> tuple[Array, int]:
    """The array, flat if there is no axis, and its axis. One stable sort serves for every kind."""
    require_choice("kind", kind, None, "quicksort", "mergesort", "heapsort", "stable")
    if order is not None:
        raise ValueError("order names fields, which these arrays do not have")
    return (x.ravel(), 0) if axis is None else (x, as_axis(axis, x.ndim))


class Sorting(Family):
    _sort = Op(
        "sort",
        kernel(sort.sort, takes_packed=True),
        native(_sort_mlx, _NUMBERS),
        host(_sort_numpy),
        vjp=_sort_vjp,
    )
    _argsort = Op(
        "argsort",
        kernel(sort.argsort, takes_packed=True),
        native(_argsort_mlx, _NUMBERS),
        host(_argsort_numpy),
        constant=True,
    )

    @op
    def sort(
        self,
        x: Array,
        /,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        descending: bool = False,
        stable: bool = True,
    ) -> Array:
        """The values in order along an axis."""
        x, axis = _to_sort(x, axis, kind, order)
        return self._sort(x, axis=axis, descending=bool(descending)) if x.size else x._copy()

    @op
    def argsort(
        self,
        x: Array,
        /,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        descending: bool = False,
        stable: bool = True,
    ) -> Array:
        """The positions that put the values in order along an axis."""
        x, axis = _to_sort(x, axis, kind, order)
        if not x.size:
            return self._xp.zeros(x.shape, dtype=dtypes.int64)
        return self._argsort(x, axis=axis, descending=bool(descending))
