"""Creation functions, other than those that take data in."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.dtypes import DType, DTypeLike
from ...array.orders import Order, laid_out, means_fortran
from ...array.shapes import (
    Shape,
    ShapeLike,
    as_shape,
    replaced,
    require_broadcast_to,
    require_choice,
)
from ...dispatch.family import Family, op
from ...dispatch.routes import ON_GPU, PACKED, StaticCondition, composite, host, kinds, native
from ...dispatch.routing import Op
from ...dispatch.scope import DIFFERENTIATED
from ...engines.devices import DeviceLike
from ...kernels.runtime.arrays import AnyArray, moved, stored_shape

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: A number, or an array of them.
End: TypeAlias = Any

_CONSTANT = StaticCondition(
    "MLX multiplies its gradient by the value", lambda s: not s.tracers & DIFFERENTIATED
)
_VARIABLE = StaticCondition("it is for gradients", lambda s: bool(s.tracers & DIFFERENTIATED))


def _number(value: Any) -> Any:
    """A Python scalar, from one of NumPy's or from a 0-d array."""
    if isinstance(value, int | float | complex | np.generic) or getattr(value, "ndim", None) == 0:
        return value.item() if hasattr(value, "item") else value
    raise TypeError(f"expected a number, got {type(value).__name__}")


def _given(**options: Any) -> dict[str, Any]:
    """Without those that are None, which a subclass's override may not take."""
    return {name: value for name, value in options.items() if value is not None}


def _full_mlx(value: AnyArray, *, shape: Shape, stream: mx.Stream) -> AnyArray:
    def fill(x: mx.array, stream: mx.Stream) -> mx.array:
        filled = mx.full(stored_shape(shape, value.dtype), x, x.dtype, stream=stream)
        # Of all but one number, MLX makes a broadcast, which each later op would lay out again.
        return mx.contiguous(filled, stream=stream) if x.size > 1 else filled

    return moved(fill, value, stream=stream)


def _full_by_broadcast(xp: MLXBackend, value: Array, *, shape: Shape) -> Array:
    return xp.asarray(xp.broadcast_to(value, shape), copy=True)


def _full_numpy(value: Any, *, shape: Shape) -> Any:
    """The system gives zeroed pages for nothing, and only when they are used."""
    is_zero = not value.ndim and not any(value.tobytes())
    return np.zeros(shape, value.dtype) if is_zero else np.full(shape, value)


def _ramp_mlx(*, start: Any, step: Any, count: int, dtype: DType, stream: mx.Stream) -> mx.array:
    """`start + i * step`. MLX's own `arange` adds the step again and again, and drifts."""
    ramp = mx.arange(count, dtype=mx.int32, stream=stream)
    if dtype.kind in "iu":
        first, stride = (
            mx.array(np.array(n % 2**64, np.uint64).view(np.int64)) for n in (start, step)
        )
        ramp = ramp.astype(mx.int64, stream=stream)
        if (start, step) != (0, 1):
            ramp = mx.add(mx.multiply(ramp, stride, stream=stream), first, stream=stream)
        return ramp.astype(dtype._mlx, stream=stream)
    work = mx.float64 if stream.device.type == mx.cpu else mx.float32
    # Halving is exact, and keeps a span of twice the largest float from overflowing.
    scale = 2 if abs(step) * count > 1e38 else 1
    first, stride = (mx.array(float(n) / scale, work) for n in (start, step))
    ramp = mx.add(
        mx.multiply(ramp.astype(work, stream=stream), stride, stream=stream), first, stream=stream
    )
    return (ramp if scale == 1 else mx.add(ramp, ramp, stream=stream)).astype(
        dtype._mlx, stream=stream
    )


def _ramp_of_positions(xp: MLXBackend, *, start: Any, step: Any, count: int, dtype: DType) -> Array:
    scale = 2 if abs(step) * count > 1e308 else 1  # As above.
    ramp = (
        xp.astype(xp.arange(count, dtype=dtypes.int32), dtypes.float64) * (step / scale)
        + start / scale
    )
    return xp._cast(ramp if scale == 1 else ramp + ramp, dtype)


def _ramp_numpy(*, start: Any, step: Any, count: int, dtype: DType) -> Any:
    if dtype.kind in "iu":
        whole = np.arange(count, dtype=np.uint64)
        if (start, step) != (0, 1):
            whole = whole * np.uint64(step % 2**64) + np.uint64(start % 2**64)
        return whole.view(np.int64).astype(dtype._numpy, copy=False)
    scale = 2 if abs(step) * count > 1e308 else 1
    ramp = np.arange(count, dtype=np.float64)
    ramp *= step / scale
    ramp += start / scale
    return (ramp if scale == 1 else ramp + ramp).astype(dtype._numpy, copy=False)


def _linspace_from_ramp(
    xp: MLXBackend, *, start: Any, stop: Any, num: int, endpoint: bool, dtype: DType
) -> Array:
    if dtype.kind == "c":
        part = dtypes.real_part(dtype)
        real = xp.linspace(start.real, stop.real, num, endpoint=endpoint, dtype=part)
        imag = xp.linspace(start.imag, stop.imag, num, endpoint=endpoint, dtype=part)
        return xp._complex(real, imag)
    ends = endpoint and num > 1
    step = (stop - start) / (num - ends) if num > 1 else 0
    ramp: Array = xp._arange(start=start, step=step, count=num - ends, dtype=dtype)
    return xp.concat([ramp, xp.full(1, stop, dtype=dtype)]) if ends else ramp


def _linspace_numpy(*, dtype: DType, **span: Any) -> Any:
    return np.linspace(**span, dtype=dtype._numpy)


class Creation(Family):
    _full = Op(
        "full",
        native(_full_mlx, _CONSTANT, takes_packed=True),
        host(_full_numpy),
        composite(_full_by_broadcast, _VARIABLE),
    )

    @op
    def full(
        self,
        shape: ShapeLike,
        fill_value: Operand,
        dtype: DTypeLike | None = None,
        order: Order = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """An array with `fill_value` in every element."""
        xp = self._xp._on(device)
        if type(fill_value) is float:
            value = xp._in_dtype(fill_value, xp._dtype(dtype, xp._device._default("f")))
        else:
            value = xp.asarray(fill_value, dtype=dtype)
        shape = as_shape(shape)
        if value.ndim:
            require_broadcast_to(value.shape, shape)
        xp._device._require_room(math.prod(shape) * value.itemsize)
        if means_fortran(order):
            return xp._full(
                xp.broadcast_to(value, shape).T if value.ndim else value, shape=shape[::-1]
            ).T
        return xp._full(value, shape=shape)

    @op
    def zeros(
        self,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        order: Order = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """An array of zeros, of the default float dtype unless another is given."""
        return self._xp.full(shape, 0.0, dtype=dtype, device=device, **_given(order=order))

    @op
    def ones(
        self,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        order: Order = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """An array of ones, of the default float dtype unless another is given."""
        return self._xp.full(shape, 1.0, dtype=dtype, device=device, **_given(order=order))

    @op
    def empty(
        self,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        order: Order = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """An array to be written to. Do not rely on its values."""
        return self._xp.zeros(shape, dtype=dtype, device=device, **_given(order=order))

    @op
    def full_like(
        self,
        x: Array,
        /,
        fill_value: Operand,
        dtype: DTypeLike | None = None,
        order: Order = None,
        subok: bool = True,
        shape: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """`full`, with the shape, dtype and device of `x`."""
        dtype = x.dtype if dtype is None else dtype
        options = _given(order="F" if means_fortran(order, x) else None)
        shape = x.shape if shape is None else shape
        return self._xp.full(shape, fill_value, dtype=dtype, device=device, **options)

    @op
    def zeros_like(
        self,
        x: Array,
        /,
        dtype: DTypeLike | None = None,
        order: Order = None,
        subok: bool = True,
        shape: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """`zeros`, with the shape, dtype and device of `x`."""
        return self._xp.full_like(
            x, 0.0, dtype=dtype, device=device, **_given(order=order, shape=shape)
        )

    @op
    def ones_like(
        self,
        x: Array,
        /,
        dtype: DTypeLike | None = None,
        order: Order = None,
        subok: bool = True,
        shape: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """`ones`, with the shape, dtype and device of `x`."""
        return self._xp.full_like(
            x, 1.0, dtype=dtype, device=device, **_given(order=order, shape=shape)
        )

    @op
    def empty_like(
        self,
        x: Array,
        /,
        dtype: DTypeLike | None = None,
        order: Order = None,
        subok: bool = True,
        shape: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """`empty`, with the shape, dtype and device of `x`."""
        return self._xp.zeros_like(
            x, dtype=dtype, device=device, **_given(order=order, shape=shape)
        )

    _arange = Op(
        "arange", native(_ramp_mlx), composite(_ramp_of_positions, PACKED), host(_ramp_numpy)
    )

    @op
    def arange(
        self,
        start: int | float | None = None,
        stop: int | float | None = None,
        step: int | float = 1,
        dtype: DTypeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Values from `start` up to but without `stop`, `step` apart."""
        xp = self._xp._on(device)
        ends = (0, start) if stop is None else (0 if start is None else start, stop)
        start, stop, step = map(_number, (*ends, 1 if step is None else step))
        if step == 0:
            raise ZeroDivisionError("arange: step must not be zero")
        is_inferred = dtype is None
        if all(isinstance(number, int) for number in (start, stop, step)):
            dtype, count = xp._dtype(dtype, dtypes.int64), -((start - stop) // step)
        else:
            dtype, count = xp._dtype(dtype, xp._device._default("f")), (stop - start) / step
            if not math.isfinite(count):
                raise ValueError(f"cannot count the steps of {step} from {start} to {stop}")
            count = math.ceil(count) or int(start != stop and (stop > start) == (step > 0))
        (length,) = as_shape(max(int(count), 0))
        if dtype.kind == "b":
            raise TypeError("dtype bool is not supported")
        if dtype.kind in "iu" and length:
            start, step = int(start), int(start + step) - int(start)
            # As in NumPy, later values may wrap around in a dtype that the caller chose.
            for end in (start, start + (length - 1) * step * is_inferred):
                if not xp.iinfo(dtype).min <= end <= xp.iinfo(dtype).max:
                    raise OverflowError(f"{end} is out of bounds for {dtype}")
        elif length < 2:  # What is not used may be infinite, or too large for a float.
            start, step = start if length else 0, 0
        xp._device._require_room(length * dtype.itemsize)
        return xp._arange(start=start, step=step, count=length, dtype=dtype)

    _linspace = Op(
        "linspace",
        composite(_linspace_from_ramp, ON_GPU, kinds("fc")),
        host(_linspace_numpy),
    )

    @op
    def linspace(
        self,
        start: End,
        stop: End,
        num: int = 50,
        endpoint: bool = True,
        retstep: bool = False,
        dtype: DTypeLike | None = None,
        axis: int = 0,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """`num` evenly spaced values from `start` to `stop`, and with `retstep` their distance.

        Ends that are arrays give a line for each of their elements, along `axis`.
        """
        xp = self._xp._on(device)
        if retstep:
            values = xp.linspace(start, stop, num, endpoint, False, dtype, axis)
            gaps = num - bool(endpoint)
            return values, (xp.asarray(stop) * 1.0 - start) / gaps if gaps > 0 else math.nan
        if np.ndim(start) or np.ndim(stop):
            return xp._lines(
                xp._adopt(start) * 1.0, xp._adopt(stop) * 1.0, num, endpoint, dtype, axis
            )
        start, stop = (_number(end) * 1.0 for end in (start, stop))
        kind = "c" if isinstance(start + stop, complex) else "f"
        (num,) = as_shape(operator.index(num))
        dtype = xp._dtype(dtype, xp._device._default(kind))
        if kind == "c" and dtype.kind != "c":
            raise TypeError(f"dtype {dtype} cannot hold the values from {start} to {stop}")
        xp._device._require_room(num * dtype.itemsize)
        return xp._linspace(start=start, stop=stop, num=num, endpoint=bool(endpoint), dtype=dtype)

    def _lines(
        self,
        start: Array,
        stop: Array,
        num: int,
        endpoint: bool,
        dtype: DTypeLike | None,
        axis: int,
    ) -> Array:
        xp, span, (num,) = self._xp, stop - start, as_shape(operator.index(num))
        steps = xp.astype(xp.arange(num), span.dtype).reshape(num, *[1] * span.ndim)
        values = steps * (span / max(num - bool(endpoint), 1)) + start
        if endpoint and num > 1:
            values[-1] = stop
        result = self._dtype(dtype, values.dtype)
        values = xp.floor(values) if result.kind in "iu" else values
        return self._cast(xp.moveaxis(values, 0, axis), result)

    @op
    def eye(
        self,
        N: int,
        M: int | None = None,
        k: int = 0,
        dtype: DTypeLike | None = None,
        order: Order = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """A matrix with ones on diagonal `k`, and zeros elsewhere."""
        xp = self._xp._on(device)
        row, column = xp._diagonal_grid(as_shape((N, N if M is None else M)), k)
        return laid_out(xp.astype(row == column, xp._dtype(dtype, xp._device._default("f"))), order)

    @op
    def tril(self, x: Array, /, k: int = 0) -> Array:
        """Each matrix with zeros above diagonal `k`."""
        row, column = self._diagonal_grid(x.shape, k)
        return self._xp.where(column <= row, x, False)

    @op
    def triu(self, x: Array, /, k: int = 0) -> Array:
        """Each matrix with zeros below diagonal `k`."""
        row, column = self._diagonal_grid(x.shape, k)
        return self._xp.where(column >= row, x, False)

    @op
    def meshgrid(
        self,
        *arrays: Array,
        copy: bool = True,
        sparse: bool = False,
        indexing: Literal["xy", "ij"] = "xy",
    ) -> tuple[Array, ...]:
        """Coordinate grids from coordinate vectors."""
        require_choice("indexing", indexing, "xy", "ij")
        xp = self._xp
        axes = list(range(len(arrays)))
        if indexing == "xy":
            axes[:2] = reversed(axes[:2])
        lines = [
            xp.reshape(x, replaced((1,) * len(arrays), axis, -1))
            for axis, x in zip(axes, arrays, strict=True)
        ]
        grids = lines if sparse else xp.broadcast_arrays(*lines)
        return tuple([grid._copy() if copy else grid for grid in grids])

    def _diagonal_grid(self, shape: Shape, k: int) -> tuple[Array, Array]:
        """Row and column numbers of a matrix, shifted so that they are equal on diagonal `k`."""
        if not shape:
            raise ValueError("needs at least 1 dimension, got a 0-d array")
        rows, columns = (shape * 2)[-2:]
        self._device._require_room(rows * columns)  # The numbers alone may be GiBs.
        k = max(-rows, min(operator.index(k), columns))
        return self._xp.arange(k, rows + k)[:, None], self._xp.arange(columns)
