"""NumPy's other names for ops, and its functions that only call an array's method."""

from __future__ import annotations

import inspect
from typing import Any, cast

from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.orders import Order
from ...array.outputs import Out
from ...dispatch.family import Family, Method, op, view_op
from ..standard.elementwise import Elementwise
from ..standard.manipulation import Manipulation
from ..standard.statistical import Statistical
from .ufuncs import MoreUfuncs


def _alias(name: str, method: Method) -> Method:
    """It looks its op up at each call, and so meets a subclass's override."""
    known_as = method.__name__

    def alias(self: Family, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._xp, known_as)(*args, **kwargs)

    alias.__name__, alias.__qualname__ = name, f"Aliases.{name}"
    alias.__doc__ = f"NumPy's other name for `{known_as}`."
    vars(alias).update(__signature__=inspect.signature(method), _is_op=True)
    return cast(Method, alias)


class Aliases(Family):
    absolute = _alias("absolute", Elementwise.abs)
    amax = _alias("amax", Statistical.max)
    amin = _alias("amin", Statistical.min)
    arccos = _alias("arccos", Elementwise.acos)
    arccosh = _alias("arccosh", Elementwise.acosh)
    arcsin = _alias("arcsin", Elementwise.asin)
    arcsinh = _alias("arcsinh", Elementwise.asinh)
    arctan = _alias("arctan", Elementwise.atan)
    arctan2 = _alias("arctan2", Elementwise.atan2)
    arctanh = _alias("arctanh", Elementwise.atanh)
    around = _alias("around", Elementwise.round)
    bitwise_not = _alias("bitwise_not", Elementwise.bitwise_invert)
    concatenate = _alias("concatenate", Manipulation.concat)
    conjugate = _alias("conjugate", Elementwise.conj)
    degrees = _alias("degrees", MoreUfuncs.rad2deg)
    fix = _alias("fix", Elementwise.trunc)
    invert = _alias("invert", Elementwise.bitwise_invert)
    left_shift = _alias("left_shift", Elementwise.bitwise_left_shift)
    mod = _alias("mod", Elementwise.remainder)
    power = _alias("power", Elementwise.pow)
    radians = _alias("radians", MoreUfuncs.deg2rad)
    right_shift = _alias("right_shift", Elementwise.bitwise_right_shift)
    transpose = _alias("transpose", Manipulation.permute_dims)
    true_divide = _alias("true_divide", Elementwise.divide)

    @op
    def cumsum(
        self, a: Array, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
    ) -> Array:
        """The running sum, along an axis or of the flat array."""
        return a.cumsum(axis, dtype)

    @op
    def cumprod(
        self, a: Array, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
    ) -> Array:
        """The running product, along an axis or of the flat array."""
        return a.cumprod(axis, dtype)

    @view_op
    def diagonal(self, a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """A diagonal of two axes, as a read-only view."""
        return a.diagonal(offset, axis1, axis2)

    @op
    def trace(
        self,
        a: Array,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        out: Out = None,
    ) -> Array:
        """The sum along a diagonal of two axes."""
        return a.trace(offset, axis1, axis2, dtype)

    @view_op
    def ravel(self, a: Array, order: Order = "C") -> Array:
        """The elements along one axis, as a view if they are contiguous."""
        return a.ravel(order)

    @view_op
    def swapaxes(self, a: Array, axis1: int, axis2: int) -> Array:
        """A view with two axes swapped."""
        return a.swapaxes(axis1, axis2)
