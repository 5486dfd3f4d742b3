"""NumPy's `order` argument. An array in Fortran order is the transpose of one in row order."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from .shapes import require_choice

if TYPE_CHECKING:
    from .array import Array

#: "C" or None for row order, and "F" for Fortran's. "A" and "K" follow an operand.
Order: TypeAlias = str | None


def is_fortran(x: Array) -> bool:
    """Whether it is contiguous in Fortran order alone."""
    return x.ndim > 1 and not x._engine._is_contiguous(x) and x._engine._is_contiguous(x.T)


def means_fortran(order: Order, like: Array | None = None) -> bool:
    if order is None or order == "C":
        return False
    require_choice("order", str(order).upper(), *("CF" if like is None else "CFAK"))
    return order in "Ff" or (order not in "Cc" and like is not None and is_fortran(like))


def laid_out(x: Array, order: Order, like: Array | None = None) -> Array:
    """A new array `x` in this order."""
    if means_fortran(order, like) and x.ndim > 1:
        return x if is_fortran(x) else x.T._copy().T
    return x._copy() if order is not None and not x._engine._is_contiguous(x) else x


def in_memory_order(x: Array) -> Array:
    """A view whose axes go from the greatest stride to the least, for the order "K"."""
    strides = x.strides
    return x.transpose(sorted(range(x.ndim), key=lambda axis: -abs(strides[axis])))
