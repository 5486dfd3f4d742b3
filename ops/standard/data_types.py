"""Data type functions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array, Scalar
from ...array.dtypes import DType, DTypeLike, as_dtype
from ...array.errors import INPUT_ERRORS, prefix_op_name, warn_caller
from ...array.handle import HostArray
from ...array.promotion import PYTHON_SCALARS, promote
from ...dispatch.family import Family, op
from ...dispatch.plans import stay_unplanned
from ...dispatch.routes import FLOAT32, PACKED, StaticCondition, composite, host, native
from ...dispatch.routing import Op
from ...engines.devices import DeviceLike
from ...engines.mlx.complex_parts import from_parts
from ...engines.mlx.fusion import fused, per_element
from ...kernels.library import mathematical

if TYPE_CHECKING:
    from ..._backend import MLXBackend


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's other name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


_BFLOAT16_MAX = (2 - 2.0**-7) * 2.0**127


def _dtype_of(value: Any, function: str) -> DType:
    is_array = isinstance(value, Array | np.ndarray | np.generic | mx.array)
    try:
        return as_dtype(value.dtype if is_array else value)
    except TypeError as error:
        prefix_op_name(error, function)
        raise


def _astype_mlx(x: mx.array, *, dtype: DType, stream: mx.Stream) -> mx.array:
    # A cast may look at the real part alone, and on Metal `x != 0` is false for a subnormal x.
    if dtype is dtypes.bool and x.dtype == mx.complex64:
        return mx.logical_or(mx.real(x, stream=stream), mx.imag(x, stream=stream), stream=stream)
    return x.astype(dtype._mlx, stream=stream)


def _complex_numpy(real: HostArray, imag: HostArray) -> HostArray:
    result = real.astype(np.result_type(real, np.complex64))
    result.imag = imag
    return result


def _astype_by_parts(xp: MLXBackend, x: Array, *, dtype: DType) -> Array:
    if dtype is dtypes.bool:
        return (x.real != 0) | (x.imag != 0)
    return xp._complex(*[xp._cast(part, dtypes.real_part(dtype)) for part in (x.real, x.imag)])


class DataTypes(Family):
    _astype = Op(
        "astype",
        *fused(
            "astype",
            per_element(
                lambda target, shape, x, dtype: mathematical.cast(target, shape, x[0], dtype._mlx),
                PACKED,
            ),
            native(_astype_mlx),
            result=lambda x, dtype: dtype,
        ),
        composite(
            _astype_by_parts,
            StaticCondition("it is for complex128", lambda s: dtypes.complex128 in s.dtypes),
        ),
        host(lambda x, dtype: x.astype(dtype._numpy)),
        vjp=lambda xp, operands, result, cotangent, dtype: [cotangent],
    )
    #: Complex numbers from two parts of one shape. `a + 1j * b` would turn infinities into NaN.
    _complex = Op(
        "complex",
        *fused("complex", result=lambda real, imag: promote([real.dtype, dtypes.complex64])),
        native(from_parts, FLOAT32),
        native(
            from_parts,
            StaticCondition("it is for float64", lambda s: s.dtype is dtypes.float64),
            takes_packed=True,
            differentiable=False,
        ),
        host(_complex_numpy),
        vjp=lambda xp, parts, result, cotangent: [cotangent.real, cotangent.imag],
    )

    @op
    def astype(
        self, x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
    ) -> Array:
        """`x` cast to `dtype`."""
        if device is not None and (target := self._xp._on(device)) != self._xp:
            return target.asarray(x, dtype=dtype, copy=copy or None)
        dtype = self._device._fit(as_dtype(dtype))
        if dtype is x.dtype:
            return x._copy() if copy else x
        if x.dtype.kind == "c" and dtype.kind in "iuf":
            message = "Casting complex values to real discards the imaginary part"
            stay_unplanned()
            warn_caller(message, np.exceptions.ComplexWarning)
            return self._xp.astype(x.real, dtype)
        return self._astype(x, dtype=dtype)

    def can_cast(self, from_: DTypeLike | Array, to: DTypeLike, casting: Any = "safe") -> bool:
        """Whether promotion turns `from_` into `to`, or another of NumPy's rules allows it."""
        source, target = _dtype_of(from_, "can_cast"), _dtype_of(to, "can_cast")
        if casting != "safe":
            return np.can_cast(source._numpy, target._numpy, casting)
        return source is target or promote((source, target)) is target

    def finfo(self, type: DTypeLike | Array, /) -> FloatInfo:
        """The limits of a floating-point dtype, or of the parts of a complex one."""
        dtype = dtypes.real_part(_dtype_of(type, "finfo"))
        if dtype.kind != "f":
            raise ValueError(f"finfo: {dtype} is not a floating-point dtype")
        if dtype is dtypes.bfloat16:
            return FloatInfo(16, 2.0**-7, _BFLOAT16_MAX, -_BFLOAT16_MAX, 2.0**-126, dtype)
        info = np.finfo(dtype._numpy)
        eps, largest, smallest = map(float, (info.eps, info.max, info.smallest_normal))
        return FloatInfo(info.bits, eps, largest, -largest, smallest, dtype)

    def iinfo(self, type: DTypeLike | Array, /) -> IntegerInfo:
        """The limits of an integer dtype."""
        dtype = _dtype_of(type, "iinfo")
        if dtype.kind not in "iu":
            raise ValueError(f"iinfo: {dtype} is not an integer dtype")
        info = np.iinfo(dtype._numpy)
        return IntegerInfo(info.bits, info.max, info.min, dtype)

    def isdtype(self, dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
        """Whether `dtype` is of a kind such as "real floating", or of any in a tuple."""
        try:
            return dtypes.is_kind(as_dtype(dtype), kind)
        except INPUT_ERRORS as error:
            prefix_op_name(error, "isdtype")
            raise

    def result_type(self, *arrays_and_dtypes: Array | DTypeLike | Scalar) -> DType:
        """The dtype that these arrays, dtypes and Python scalars promote to."""
        weak = [type(one) for one in arrays_and_dtypes if type(one) in PYTHON_SCALARS]
        strong = [
            _dtype_of(one, "result_type")
            for one in arrays_and_dtypes
            if type(one) not in PYTHON_SCALARS
        ]
        if not arrays_and_dtypes:
            raise ValueError("result_type: needs at least one array or dtype")
        if not strong:
            return self._common_dtype(arrays_and_dtypes)
        return self._device._fit(promote(strong, weak))
