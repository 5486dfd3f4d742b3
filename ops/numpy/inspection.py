"""Questions about arrays and their elements."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...array.array import Array
from ...array.orders import is_fortran
from ...array.shapes import Axes, Shape, as_axes, broadcast
from ...dispatch.family import Family, op
from ..standard.ufunc_options import Outs


class Inspection(Family):
    def shape(self, a: Any) -> Shape:
        """The length of each axis."""
        return a.shape if isinstance(a, Array) else np.shape(a)

    def ndim(self, a: Any) -> int:
        """The number of axes."""
        return len(self.shape(a))

    def size(self, a: Any, axis: Axes = None) -> int:
        """The number of elements, or of those along some axes."""
        shape = self.shape(a)
        return math.prod([shape[one] for one in as_axes(axis, len(shape))])

    def isscalar(self, element: Any) -> bool:
        """Whether it is a number, or a result that stands for one of NumPy's scalars."""
        return element._is_scalar if isinstance(element, Array) else np.isscalar(element)

    def iscomplexobj(self, x: Any) -> bool:
        """Whether its dtype is complex."""
        return x.dtype.kind == "c" if isinstance(x, Array) else bool(np.iscomplexobj(x))

    def isrealobj(self, x: Any) -> bool:
        """Whether its dtype is not complex."""
        return not self.iscomplexobj(x)

    def isfortran(self, a: Array) -> bool:
        """Whether it is contiguous in Fortran order, and not in row order."""
        return is_fortran(self._adopt(a))

    def may_share_memory(self, a: Array, b: Array, /) -> bool:
        """The same as `shares_memory`."""
        return self._xp.shares_memory(a, b)

    @op
    def iscomplex(self, x: Array) -> Array:
        """Whether each element has an imaginary part."""
        return x.imag != 0

    @op
    def isreal(self, x: Array) -> Array:
        """Whether each element has no imaginary part."""
        return x.imag == 0

    @op
    def isposinf(self, x: Array, out: Outs = None) -> Array:
        """Whether each element is positive infinity."""
        return self._xp.logical_and(self._xp.isinf(x), ~self._xp.signbit(x), out)

    @op
    def isneginf(self, x: Array, out: Outs = None) -> Array:
        """Whether each element is negative infinity."""
        return self._xp.logical_and(self._xp.isinf(x), self._xp.signbit(x), out)

    @op
    def array_equiv(self, a1: Array, a2: Array) -> bool:
        """Whether the arrays broadcast together, and are then equal."""
        try:
            broadcast(a1.shape, a2.shape)
        except ValueError:
            return False
        return bool(self._xp.all(a1 == a2))
