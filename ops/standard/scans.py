"""Running sums and products, and differences."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np

from ...array.array import Array, Operand
from ...array.dtypes import DTypeLike
from ...array.outputs import Out
from ...array.promotion import summed
from ...array.shapes import along, as_axis, replaced
from ...dispatch.family import Family, op
from ...dispatch.routes import (
    CallCondition,
    Route,
    composite,
    host,
    kernel,
    kinds,
    native,
)
from ...dispatch.routing import Op
from ...kernels.library import scan
from . import host_sums
from .accumulation import (
    FIRST_ORDER,
    accumulating_mlx,
    accumulating_numpy,
    by_parts,
    product_by_doubling,
)

_NUMBERS = kinds("iufc")


def _scan_kernel(own: Callable[..., Any], *conditions: CallCondition) -> Route:
    return kernel(
        lambda target, x, axis, dtype: own(target, x, axis),
        _NUMBERS,
        *conditions,
        takes_packed=True,
    )


def _scan_mlx(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    """On CUDA, MLX sizes its launch by the axis's stride, which at length one may be anything."""
    return accumulating_mlx(
        lambda x, axis, stream: x if x.shape[axis] == 1 else function(x, axis, stream=stream)
    )


def _sums_from_end(xp: Any, _: Any, result: Array, pulled: Array, axis: int, dtype: Any) -> Any:
    return [xp.flip(xp.cumulative_sum(xp.flip(pulled, axis=axis), axis=axis), axis=axis)]


class Scans(Family):
    _cumulative_sum = Op(
        "cumulative_sum",
        _scan_kernel(scan.cumulative_sum),
        native(_scan_mlx(mx.cumsum), _NUMBERS),
        by_parts("cumulative_sum"),
        host(accumulating_numpy(host_sums.running_total)),
        vjp=_sums_from_end,
    )
    _cumulative_prod = Op(
        "cumulative_prod",
        _scan_kernel(scan.cumulative_prod, FIRST_ORDER),
        # MLX's gradient of a complex running product lacks a conjugation.
        native(_scan_mlx(mx.cumprod), kinds("iuf"), FIRST_ORDER),
        composite(product_by_doubling, kinds("fc")),
        host(accumulating_numpy(np.cumprod)),
    )

    @op
    def cumulative_sum(
        self,
        x: Array,
        /,
        *,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        include_initial: bool = False,
    ) -> Array:
        """The running sum along an axis, after a leading 0 if `include_initial`."""
        return self._running(self._cumulative_sum, x, axis, dtype, 0 if include_initial else None)

    @op
    def cumulative_prod(
        self,
        x: Array,
        /,
        *,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        include_initial: bool = False,
    ) -> Array:
        """The running product along an axis, after a leading 1 if `include_initial`."""
        return self._running(self._cumulative_prod, x, axis, dtype, 1 if include_initial else None)

    def _running(
        self,
        routed: Callable[..., Array],
        x: Array,
        axis: int | None,
        dtype: DTypeLike | None,
        initial: int | None,
    ) -> Array:
        if axis is None and x.ndim > 1:
            raise ValueError(f"an array of shape {x.shape} needs an axis")
        x = self._cast(x if x.ndim else x.ravel(), self._dtype(dtype, summed(x.dtype)))
        axis = as_axis(0 if axis is None else axis, x.ndim)
        result = routed(x, axis=axis, dtype=x.dtype)
        if initial is None:
            return result
        first = self._xp.full(replaced(x.shape, axis, 1), initial, dtype=x.dtype)
        return self._xp.concat([first, result], axis=axis)

    @op
    def diff(
        self,
        x: Array,
        /,
        n: int = 1,
        axis: int = -1,
        prepend: Operand | None = None,
        append: Operand | None = None,
    ) -> Array:
        """The `n`-th differences of neighbours along an axis."""
        xp = self._xp
        if operator.index(n) < 0:
            raise ValueError(f"n must not be negative, got {n}")
        axis = as_axis(axis, x.ndim)
        if n and (prepend is not None or append is not None):
            parts = self._promoted(*[part for part in (prepend, x, append) if part is not None])
            edge = replaced(x.shape, axis, 1)
            x = xp.concat([p if p.ndim else xp.broadcast_to(p, edge) for p in parts], axis=axis)
        difference = xp.not_equal if x.dtype.kind == "b" else xp.subtract
        for _ in range(min(n, x.shape[axis])):
            x = difference(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
        return x
