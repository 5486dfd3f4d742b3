"""Products and diagonals."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.shapes import as_axis
from ...array.views import Diagonal
from ...dispatch.family import op, view_op
from ..standard.linear_algebra import require_matrices
from .decompositions import Decompositions


class Products(Decompositions):
    @op
    def matrix_power(self, x: Array, /, n: int) -> Array:
        """`x` multiplied by itself `n` times, or its inverse if `n` is negative."""
        xp = self._xp
        require_matrices(x, square=True)
        n = operator.index(n)
        if n == 0:
            return xp.broadcast_to(xp.eye(x.shape[-1], dtype=x.dtype), x.shape)._copy()
        if n < 0:
            x = self.inv(x)
        result = x._copy()
        for bit in bin(abs(n))[3:]:
            result = result @ result
            if bit == "1":
                result = result @ x
        return result

    @op
    def cross(self, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
        """The cross product of vectors of three elements along an axis."""
        xp = self._xp
        if any(x.shape[as_axis(axis, x.ndim)] != 3 for x in (x1, x2)):
            raise ValueError(f"shapes {x1.shape} and {x2.shape} need length 3 along axis {axis}")
        (a0, a1, a2), (b0, b1, b2) = (xp.unstack(x, axis=axis) for x in (x1, x2))
        return xp.stack([a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0], axis=axis)

    @op
    def outer(self, x1: Array, x2: Array, /) -> Array:
        """The outer product of two vectors."""
        if x1.ndim != 1 or x2.ndim != 1:
            raise ValueError(f"needs two vectors, got shapes {x1.shape} and {x2.shape}")
        return x1[:, None] * x2

    @view_op
    def diagonal(self, x: Array, /, *, offset: int = 0) -> Array:
        """A read-only view of a diagonal of each matrix, `offset` above the main one."""
        require_matrices(x)
        offset = operator.index(offset)
        corner = x[..., max(-offset, 0) :, max(offset, 0) :]
        return corner._view(Diagonal())

    @op
    def trace(self, x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
        """The sum along a diagonal of each matrix."""
        return self._xp.sum(self.diagonal(x, offset=offset), axis=-1, dtype=dtype)

    @op
    def matmul(self, x1: Array, x2: Array, /) -> Array:
        """The same as the main namespace's `matmul`."""
        return self._xp.matmul(x1, x2)

    @view_op
    def matrix_transpose(self, x: Array, /) -> Array:
        """The same as the main namespace's `matrix_transpose`."""
        return self._xp.matrix_transpose(x)

    @op
    def tensordot(
        self, x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
    ) -> Array:
        """The same as the main namespace's `tensordot`."""
        return self._xp.tensordot(x1, x2, axes=axes)

    @op
    def vecdot(self, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
        """The same as the main namespace's `vecdot`."""
        return self._xp.vecdot(x1, x2, axis=axis)
