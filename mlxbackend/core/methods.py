"""NumPy's usual array methods, which the standard leaves out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from .dtypes import DTypeLike, as_dtype
from .shapes import Axes, as_integers

if TYPE_CHECKING:
    from .array import Array, Operand


def _spread(arguments: tuple[Any, ...]) -> tuple[int, ...]:
    """NumPy takes both `x.reshape(2, 3)` and `x.reshape((2, 3))`."""
    return as_integers(arguments[0] if len(arguments) == 1 else arguments)


def _refuse(out: None) -> None:
    if out is not None:
        raise TypeError("the out argument is not supported; assign the result instead")


class NumpyMethods:
    """`np.sum(x)` and its kin call these with `out=None`, so those that NumPy calls accept it."""

    __slots__ = ()

    if TYPE_CHECKING:
        from .._backend import MLXBackend

        _backend: MLXBackend

    @property
    def _array(self) -> Array:
        return self  # type: ignore[return-value]

    @property
    def real(self) -> Array:
        return self._backend.real(self._array)

    @property
    def imag(self) -> Array:
        return self._backend.imag(self._array)

    @property
    def itemsize(self) -> int:
        return self._array.dtype.itemsize

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        return self._backend.astype(self._array, dtype, copy=copy)

    def copy(self) -> Array:
        return self._backend.asarray(self, copy=True)

    def fill(self, value: Operand) -> None:
        scalar = self._backend.asarray(value, dtype=self._array.dtype)
        if scalar.ndim:
            raise ValueError(f"fill: needs a scalar, got shape {scalar.shape}")
        self._array[...] = scalar

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        if not shape:
            raise TypeError("reshape: needs a shape")
        if order != "C":
            raise TypeError(f"reshape: only order='C' is supported, got {order!r}")
        return self._backend.reshape(self._array, _spread(shape), copy=copy)

    def ravel(self, order: str = "C") -> Array:
        return self.reshape(-1, order=order)

    def flatten(self, order: str = "C") -> Array:
        return self.reshape(-1, order=order, copy=True)

    def transpose(self, *axes: Any) -> Array:
        if not axes or axes[0] is None:
            return self._array.T
        return self._backend.permute_dims(self._array, _spread(axes))

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        return self._backend._swap_axes(self._array, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Array:
        return self._backend.squeeze(self._array, axis)

    def conj(self) -> Array:
        return self._backend.conj(self._array)

    conjugate = conj

    def dot(self, other: Array) -> Array:
        return self._backend.dot(self._array, other)

    def nonzero(self) -> tuple[Array, ...]:
        return self._backend.nonzero(self._array)

    def argsort(self, axis: int | None = -1) -> Array:
        if axis is None or not self._array.ndim:
            return self._backend.argsort(self.ravel(), axis=axis or 0)
        return self._backend.argsort(self._array, axis=axis)

    def sort(self, axis: int = -1) -> None:
        self._array[...] = self._backend.sort(self._array, axis=axis)

    def searchsorted(
        self, v: Array, side: Literal["left", "right"] = "left", sorter: Array | None = None
    ) -> Array:
        return self._backend.searchsorted(self._array, v, side=side, sorter=sorter)

    def take(self, indices: Array, axis: int | None = None) -> Array:
        x = self.ravel() if axis is None else self._array
        return self._backend.take(x, indices, axis=axis)

    def repeat(self, repeats: int | Array, axis: int | None = None) -> Array:
        return self._backend.repeat(self._array, repeats, axis=axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        matrices = self._backend.moveaxis(self._array, (axis1, axis2), (-2, -1))
        return self._backend.linalg.diagonal(matrices, offset=offset)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Array:
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype)

    def round(self, decimals: int = 0, out: None = None) -> Array:
        _refuse(out)
        return self._backend.round(self._array, decimals)

    def clip(
        self, min: Operand | None = None, max: Operand | None = None, out: None = None
    ) -> Array:
        _refuse(out)
        return self._backend.clip(self._array, min, max)

    def sum(
        self, axis: Axes = None, dtype: Any = None, out: None = None, keepdims: bool = False
    ) -> Array:
        _refuse(out)
        return self._backend.sum(self._array, axis=axis, dtype=dtype, keepdims=keepdims)

    def prod(
        self, axis: Axes = None, dtype: Any = None, out: None = None, keepdims: bool = False
    ) -> Array:
        _refuse(out)
        return self._backend.prod(self._array, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(
        self, axis: Axes = None, dtype: Any = None, out: None = None, keepdims: bool = False
    ) -> Array:
        _refuse(out)
        return self._backend.mean(self._as(dtype), axis=axis, keepdims=keepdims)

    def var(
        self,
        axis: Axes = None,
        dtype: Any = None,
        out: None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        _refuse(out)
        return self._backend.var(self._as(dtype), axis=axis, correction=ddof, keepdims=keepdims)

    def std(
        self,
        axis: Axes = None,
        dtype: Any = None,
        out: None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        _refuse(out)
        return self._backend.std(self._as(dtype), axis=axis, correction=ddof, keepdims=keepdims)

    def max(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
        _refuse(out)
        return self._backend.max(self._array, axis=axis, keepdims=keepdims)

    def min(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
        _refuse(out)
        return self._backend.min(self._array, axis=axis, keepdims=keepdims)

    def all(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
        _refuse(out)
        return self._backend.all(self._array, axis=axis, keepdims=keepdims)

    def any(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
        _refuse(out)
        return self._backend.any(self._array, axis=axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Array:
        _refuse(out)
        return self._backend.argmax(self._array, axis=axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Array:
        _refuse(out)
        return self._backend.argmin(self._array, axis=axis, keepdims=keepdims)

    def cumsum(self, axis: int | None = None, dtype: Any = None, out: None = None) -> Array:
        _refuse(out)
        x = self.ravel() if axis is None else self._array
        return self._backend.cumulative_sum(x, axis=axis, dtype=dtype)

    def cumprod(self, axis: int | None = None, dtype: Any = None, out: None = None) -> Array:
        _refuse(out)
        x = self.ravel() if axis is None else self._array
        return self._backend.cumulative_prod(x, axis=axis, dtype=dtype)

    def _as(self, dtype: Any) -> Array:
        """The array in the dtype that a mean or a variance is asked in."""
        if dtype is None:
            return self._array
        if as_dtype(dtype).kind not in "fc":
            raise TypeError(f"dtype must be a floating-point type, got {as_dtype(dtype)}")
        return self.astype(dtype, copy=False)
