"""NumPy's further ways to make an array: from data, on a scale, or as a matrix of some form."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.orders import Order
from ...array.shapes import ShapeLike, as_shape, replaced
from ...dispatch.family import Family, op, view_op
from ..standard.creation import End


class MoreCreation(Family):
    @view_op
    def array(
        self,
        object: Any,
        dtype: DTypeLike | None = None,
        *,
        copy: bool | None = True,
        order: Order = None,
        subok: bool = False,
        ndmin: int = 0,
    ) -> Array:
        """`asarray`, which here copies by default, with at least `ndmin` axes."""
        x = self._xp.asarray(object, dtype, order, copy=copy)
        return x if x.ndim >= ndmin else x.reshape((1,) * (ndmin - x.ndim) + x.shape)

    @view_op
    def asanyarray(
        self,
        a: Any,
        dtype: DTypeLike | None = None,
        order: Order = None,
        *,
        copy: bool | None = None,
    ) -> Array:
        """The same as `asarray`, since there are no subclasses to keep."""
        return self._xp.asarray(a, dtype, order, copy=copy)

    @view_op
    def ascontiguousarray(self, a: Any, dtype: DTypeLike | None = None) -> Array:
        """An array in row order, with at least one axis."""
        return self._xp.array(a, dtype, copy=None, order="C", ndmin=1)

    @view_op
    def asfortranarray(self, a: Any, dtype: DTypeLike | None = None) -> Array:
        """An array in Fortran order, with at least one axis."""
        return self._xp.array(a, dtype, copy=None, order="F", ndmin=1)

    @op
    def asarray_chkfinite(
        self, a: Any, dtype: DTypeLike | None = None, order: Order = None
    ) -> Array:
        """`asarray`. Raises ValueError for NaN or an infinity."""
        if not self._xp.all(self._xp.isfinite(x := self._xp.asarray(a, dtype, order))):
            raise ValueError("array must not contain infs or NaNs")
        return x

    @view_op
    def copy(self, a: Array, order: Order = None, subok: bool = False) -> Array:
        """An array of the same values, which no write to `a` reaches."""
        return self._xp.asarray(a, None, order, copy=True)

    @op
    def identity(self, n: int, dtype: DTypeLike | None = None) -> Array:
        """The identity matrix."""
        return self._xp.eye(n, dtype=dtype)

    @op
    def tri(
        self, N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None
    ) -> Array:
        """A matrix with ones on diagonal `k` and below it."""
        row, column = self._xp._diagonal_grid(as_shape((N, N if M is None else M)), k)
        return self._xp.astype(column <= row, self._dtype(dtype, self._device._default("f")))

    @view_op
    def diag(self, v: Array, k: int = 0) -> Array:
        """Diagonal `k` of a matrix, as a read-only view, or the matrix with a vector there."""
        if v.ndim not in (1, 2):
            raise ValueError(f"needs a vector or a matrix, got shape {v.shape}")
        return v.diagonal(k) if v.ndim == 2 else self._xp.diagflat(v, k)

    @op
    def diagflat(self, v: Array, k: int = 0) -> Array:
        """The matrix with the elements of `v` on diagonal `k`."""
        xp, side = self._xp, v.size + abs(k)
        row, column = xp._diagonal_grid((side, side), k)
        line = xp.concat([v.reshape(-1), xp.zeros(abs(k), dtype=v.dtype)])
        return xp.where(row == column, line[:, None] if k >= 0 else line, False)

    @op
    def vander(self, x: Array, N: int | None = None, increasing: bool = False) -> Array:
        """A matrix with a column for each power of `x` below `N`, by default the highest first."""
        xp = self._xp
        if x.ndim != 1:
            raise ValueError(f"x must be a vector, got shape {x.shape}")
        shape, dtype = (
            as_shape((len(x), len(x) if N is None else N)),
            xp.result_type(x, dtypes.int64),
        )
        factors = xp.where(xp.arange(shape[1]) > 0, self._cast(x, dtype)[:, None], True)
        powers = xp.cumulative_prod(factors, axis=1, dtype=dtype)
        return powers if increasing else powers[:, ::-1].copy()

    @op
    def indices(
        self, dimensions: ShapeLike, dtype: DTypeLike = int, sparse: bool = False
    ) -> Array | tuple[Array, ...]:
        """The position of each element of a grid, along each axis."""
        xp, shape = self._xp, as_shape(dimensions)
        lines = [
            xp.astype(xp.arange(length), dtype).reshape(replaced((1,) * len(shape), axis, length))
            for axis, length in enumerate(shape)
        ]
        if sparse:
            return tuple(lines)
        return xp.stack(xp.broadcast_arrays(*lines)) if lines else xp.zeros(0, dtype=dtype)

    def fromfunction(
        self,
        /,
        function: Callable[..., Any],
        shape: Sequence[int],
        *,
        dtype: DTypeLike | None = None,
        **kwargs: Any,
    ) -> Any:
        """`function` of the `indices` of a grid, which are floats by default."""
        grids = self._xp.indices(shape, self._dtype(dtype, self._device._default("f")))
        return function(*grids, **kwargs)

    @op
    def logspace(
        self,
        start: End,
        stop: End,
        num: int = 50,
        endpoint: bool = True,
        base: float = 10.0,
        dtype: DTypeLike | None = None,
        axis: int = 0,
    ) -> Array:
        """`base` to the power of `linspace`."""
        xp = self._xp
        if getattr(self._operand(base), "ndim", 0):
            start, stop, bases = xp.broadcast_arrays(start, stop, base)  # type: ignore[arg-type]
            values = xp.moveaxis(bases ** xp.linspace(start, stop, num, endpoint), 0, axis)
        else:
            values = xp.pow(base, xp.linspace(start, stop, num, endpoint, axis=axis))
        return self._cast(values, self._dtype(dtype, values.dtype))

    @op
    def geomspace(
        self,
        start: End,
        stop: End,
        num: int = 50,
        endpoint: bool = True,
        dtype: DTypeLike | None = None,
        axis: int = 0,
    ) -> Array:
        """`num` values from `start` to `stop`, each the same multiple of the one before."""
        xp, ends = self._xp, [self._adopt(start), self._adopt(stop)]
        wanted = [] if dtype is None else [dtype]
        work = xp.result_type(*ends, self._device._default("f"), *wanted)
        first, last = xp.broadcast_arrays(*[self._cast(x, work) for x in ends])
        if xp.any((first == 0) | (last == 0)):
            raise ValueError("a geometric sequence cannot include zero")
        phase = xp.sign(first)
        first, last = first / phase, last / phase
        values = xp.logspace(xp.log10(first), xp.log10(last), num, endpoint)
        values[:1] = first
        if endpoint and num > 1:
            values[-1] = last
        return self._cast(xp.moveaxis(values * phase, 0, axis), self._dtype(dtype, work))

    @op
    def bartlett(self, M: int) -> Array:
        """The triangular window of `M` points."""
        return self._window(M, lambda x: 1 - abs(x))

    @op
    def hanning(self, M: int) -> Array:
        """Hann's window of `M` points."""
        return self._window(M, lambda x: 0.5 + 0.5 * self._xp.cos(math.pi * x))

    @op
    def hamming(self, M: int) -> Array:
        """Hamming's window of `M` points."""
        return self._window(M, lambda x: 0.54 + 0.46 * self._xp.cos(math.pi * x))

    @op
    def blackman(self, M: int) -> Array:
        """Blackman's window of `M` points."""
        cos = self._xp.cos
        return self._window(
            M, lambda x: 0.42 + 0.5 * cos(math.pi * x) + 0.08 * cos(2 * math.pi * x)
        )

    @op
    def kaiser(self, M: int, beta: float) -> Array:
        """Kaiser's window of `M` points, which is narrower for a greater `beta`."""
        xp = self._xp
        return self._window(
            M, lambda x: xp.i0(beta * xp.sqrt(1 - x * x)) / xp.i0(xp.asarray(beta * 1.0))
        )

    def _window(self, count: int, shape: Callable[[Array], Array]) -> Array:
        """`shape` takes positions from -1 to 1."""
        xp, dtype = self._xp, self._device._default("f")
        if count <= 1:
            return xp.ones(int(count == 1), dtype=dtype)
        return shape(xp.arange(1 - count, count, 2, dtype=dtype) / (count - 1))
