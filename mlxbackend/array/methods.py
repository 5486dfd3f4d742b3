"""NumPy's usual array methods, which the standard leaves out."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal

from .dtypes import DTypeLike
from .foreign import SymbolicNumber
from .orders import Order, in_memory_order, laid_out, means_fortran
from .outputs import Out, into
from .shapes import Axes, as_integers

if TYPE_CHECKING:
    from .array import Array, Operand


def _spread(arguments: tuple[Any, ...]) -> tuple[int, ...]:
    """NumPy takes both `x.reshape(2, 3)` and `x.reshape((2, 3))`."""
    lengths = arguments[0] if len(arguments) == 1 else arguments
    for one in lengths if type(lengths) in (tuple, list) else [lengths]:
        if isinstance(one, SymbolicNumber):
            return lengths
    return as_integers(lengths)


def _unusual(**options: Any) -> dict[str, Any]:
    """Those that were given. The default of `where` is True, and that of the others None."""
    return {k: v for k, v in options.items() if v is not (True if k == "where" else None)}


class NumpyMethods:
    """Each calls the backend's op, with only the options that a subclass's override may know."""

    __slots__ = ()

    if TYPE_CHECKING:
        from .._backend import MLXBackend

        _backend: MLXBackend

        @property
        def _array(self) -> Array: ...

    @property
    def real(self) -> Array:
        """The real part, as a view."""
        return self._backend.real(self._array)

    @property
    def imag(self) -> Array:
        """The imaginary part, as a view."""
        return self._backend.imag(self._array)

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
        return self._array.dtype.itemsize

    def astype(
        self,
        dtype: DTypeLike,
        order: Order = None,
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        """These values in another dtype, if NumPy's rule `casting` allows that."""
        x, xp = self._array, self._backend
        if casting != "unsafe" and not xp.can_cast(x, dtype, casting):
            raise TypeError(f"astype: cannot cast {x.dtype} to {dtype} by the rule {casting!r}")
        cast = xp.astype(x, dtype, copy=copy)
        return cast if order is None or (cast is x and order in "AK") else laid_out(cast, order, x)

    def copy(self, order: Order = None) -> Array:
        """An array of the same values, which no write to this one reaches."""
        x = self._array
        return (
            x[()] if x._is_scalar else self._backend.asarray(x, copy=True, **_unusual(order=order))
        )

    def fill(self, value: Operand) -> None:
        """Set every element to a scalar."""
        scalar = self._backend.asarray(value, dtype=self._array.dtype)
        if scalar.ndim:
            raise ValueError(f"fill: needs a scalar, got shape {scalar.shape}")
        self._array[...] = scalar

    def reshape(self, *shape: Any, order: Order = "C", copy: bool | None = None) -> Array:
        """The elements in another shape, as a view where that is possible."""
        if not shape:
            raise TypeError("reshape: needs a shape")
        if order != "C":
            return self._backend.reshape(self._array, _spread(shape), order, copy=copy)
        return self._backend.reshape(self._array, _spread(shape), copy=copy)

    def ravel(self, order: Order = "C") -> Array:
        """The elements along one axis, as a view if they are contiguous, and else as a copy."""
        x = self._array if order == "C" else self._walked(order)
        return x.reshape(-1, copy=None if x._engine._is_contiguous(x) else True)

    def flatten(self, order: Order = "C") -> Array:
        """A copy of the elements along one axis."""
        return self._walked(order).reshape(-1, copy=True)

    def _walked(self, order: Order) -> Array:
        """A view whose row order is this order of the array."""
        x = self._array
        return in_memory_order(x) if order in ("K", "k") else x.T if means_fortran(order, x) else x

    def transpose(self, *axes: Any) -> Array:
        """A view with the axes in this order, or else reversed."""
        if not axes or axes[0] is None:
            return self._array.T
        return self._backend.permute_dims(self._array, _spread(axes))

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """A view with two axes swapped."""
        return self._backend._swap_axes(self._array, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Array:
        """A view without these axes of length 1, or without any."""
        return self._backend.squeeze(self._array, axis)

    def conj(self) -> Array:
        """The complex conjugate."""
        return self._backend.conj(self._array)

    conjugate = conj

    def dot(self, other: Array, out: Out = None) -> Array:
        """The product of vectors or matrices, as in NumPy."""
        return into(out, self._backend.dot(self._array, other))

    def nonzero(self) -> tuple[Array, ...]:
        """The indices of the true elements, with one array for each axis."""
        return self._backend.nonzero(self._array)

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Array:
        """The indices that would sort the array, stably."""
        x = self.reshape(-1) if axis is None or not self._array.ndim else self._array
        return self._backend.argsort(x, axis=axis or 0, **_unusual(kind=kind, order=order))

    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> None:
        """Sort in place, with NaN last."""
        options = _unusual(kind=kind, order=order)
        self._array[...] = self._backend.sort(self._array, axis=operator.index(axis), **options)

    def argpartition(
        self, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
    ) -> Array:
        """The indices that would put each `kth` element where a sort puts it."""
        return self._backend.argpartition(self._array, kth, axis, kind, order)

    def partition(
        self, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None
    ) -> None:
        """Put each `kth` element where a sort puts it, in place."""
        self._array[...] = self._backend.partition(
            self._array, kth, operator.index(axis), kind, order
        )

    def searchsorted(
        self, v: Array, side: Literal["left", "right"] = "left", sorter: Array | None = None
    ) -> Array:
        """Where the elements of `v` belong in this sorted array."""
        return self._backend.searchsorted(self._array, v, side=side, sorter=sorter)

    def take(
        self, indices: Array, axis: int | None = None, out: Out = None, mode: str = "raise"
    ) -> Array:
        """The elements at these indices along an axis, or of the flattened array."""
        x = self.reshape(-1) if axis is None else self._array
        options = _unusual(mode=None if mode == "raise" else mode)
        return into(out, self._backend.take(x, indices, axis=axis, **options))

    def put(self, indices: Array, values: Any, mode: str = "raise") -> None:
        """Write `values` at these indices of the flattened array."""
        self._backend.put(self._array, indices, values, mode)

    def choose(self, choices: Any, out: Out = None, mode: str = "raise") -> Array:
        """For each element, that of the choice which it numbers."""
        return self._backend.choose(self._array, choices, out, mode)

    def compress(self, condition: Array, axis: int | None = None, out: Out = None) -> Array:
        """The slices along an axis, or the elements, at which `condition` is true."""
        return self._backend.compress(condition, self._array, axis, out)

    def repeat(self, repeats: int | Array, axis: int | None = None) -> Array:
        """Each element several times, along an axis or in the flattened array."""
        return self._backend.repeat(self._array, repeats, axis=axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """A diagonal of two axes, as a read-only view."""
        matrices = self._backend.moveaxis(self._array, (axis1, axis2), (-2, -1))
        return self._backend.linalg.diagonal(matrices, offset=offset)

    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Out = None
    ) -> Array:
        """The sum along a diagonal of two axes."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype, out)

    def round(self, decimals: int = 0, out: Out = None) -> Array:
        """The nearest numbers with so many decimals, or the even one of two."""
        return into(out, self._backend.round(self._array, decimals))

    def clip(
        self, min: Operand | None = None, max: Operand | None = None, out: Out = None
    ) -> Array:
        """The values limited to the range from `min` to `max`."""
        return into(out, self._backend.clip(self._array, min, max))

    def sum(
        self,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Array:
        """The sum over these axes, or over all."""
        options = _unusual(initial=initial, where=where)
        return into(
            out,
            self._backend.sum(self._array, axis=axis, dtype=dtype, keepdims=keepdims, **options),
        )

    def prod(
        self,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Array:
        """The product over these axes, or over all."""
        options = _unusual(initial=initial, where=where)
        return into(
            out,
            self._backend.prod(self._array, axis=axis, dtype=dtype, keepdims=keepdims, **options),
        )

    def mean(
        self,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> Array:
        """The arithmetic mean over these axes, or over all."""
        options = _unusual(dtype=dtype, where=where)
        return into(out, self._backend.mean(self._array, axis=axis, keepdims=keepdims, **options))

    def var(
        self,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Operand = True,
        mean: Operand | None = None,
    ) -> Array:
        """The variance: the sum of squared deviations, divided by N - `ddof`."""
        options = _unusual(dtype=dtype, where=where, mean=mean)
        return into(
            out,
            self._backend.var(
                self._array, axis=axis, correction=ddof, keepdims=keepdims, **options
            ),
        )

    def std(
        self,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Operand = True,
        mean: Operand | None = None,
    ) -> Array:
        """The standard deviation: the square root of `var`."""
        options = _unusual(dtype=dtype, where=where, mean=mean)
        return into(
            out,
            self._backend.std(
                self._array, axis=axis, correction=ddof, keepdims=keepdims, **options
            ),
        )

    def max(
        self,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Array:
        """The greatest value over these axes, or over all. NaN wins."""
        options = _unusual(initial=initial, where=where)
        return into(out, self._backend.max(self._array, axis=axis, keepdims=keepdims, **options))

    def min(
        self,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Array:
        """The least value over these axes, or over all. NaN wins."""
        options = _unusual(initial=initial, where=where)
        return into(out, self._backend.min(self._array, axis=axis, keepdims=keepdims, **options))

    def all(
        self, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Operand = True
    ) -> Array:
        """Whether every element is true, over these axes or over all."""
        options = _unusual(where=where)
        return into(out, self._backend.all(self._array, axis=axis, keepdims=keepdims, **options))

    def any(
        self, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Operand = True
    ) -> Array:
        """Whether some element is true, over these axes or over all."""
        options = _unusual(where=where)
        return into(out, self._backend.any(self._array, axis=axis, keepdims=keepdims, **options))

    def argmax(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
        """The index of the first greatest value, along an axis or in the flattened array."""
        return into(out, self._backend.argmax(self._array, axis=axis, keepdims=keepdims))

    def argmin(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
        """The index of the first least value, along an axis or in the flattened array."""
        return into(out, self._backend.argmin(self._array, axis=axis, keepdims=keepdims))

    def cumsum(self, axis: int | None = None, dtype: Any = None, out: Out = None) -> Array:
        """The running sum, along an axis or of the flattened array."""
        x = self.reshape(-1) if axis is None else self._array
        return into(out, self._backend.cumulative_sum(x, axis=axis, dtype=dtype))

    def cumprod(self, axis: int | None = None, dtype: Any = None, out: Out = None) -> Array:
        """The running product, along an axis or of the flattened array."""
        x = self.reshape(-1) if axis is None else self._array
        return into(out, self._backend.cumulative_prod(x, axis=axis, dtype=dtype))
