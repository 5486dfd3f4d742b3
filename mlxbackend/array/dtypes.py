"""The dtypes, and their counterparts in MLX and NumPy."""

from __future__ import annotations

import builtins
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np

from .._users import asking_package
from ..kernels.runtime.arrays import COMPLEX128, ElementType

_AS_IN_NUMPY = frozenset(
    {
        "alignment",
        "base",
        "byteorder",
        "char",
        "descr",
        "fields",
        "hasobject",
        "isnative",
        "metadata",
    }
    | {"names", "newbyteorder", "num", "str", "subdtype", "type"}
)


class DType:
    """A data type. It equals NumPy's dtype of the same name, and NumPy accepts it as one."""

    __slots__ = ("_hash", "_mlx", "_numpy", "itemsize", "kind", "name")

    def __init__(self, name: str, mlx: ElementType, numpy: str | None = None) -> None:
        self.name = name
        #: What MLX and the kernels call it.
        self._mlx: Any = mlx
        #: What holds these values on the host: float32 for bfloat16, which NumPy lacks.
        self._numpy: np.dtype[Any] = np.dtype(numpy or name)
        self._hash = hash(name if numpy else self._numpy)
        self.kind: str = self._numpy.kind
        self.itemsize: int = mlx.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """The attribute through which `np.dtype` converts foreign dtypes."""
        return self._numpy

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`numpy.isdtype` and xarray take only instances of NumPy's dtype.

        Other libraries convert what is no instance, and their compiled code needs that.
        """
        is_numpys = asking_package() in ("numpy", "xarray") and self is not bfloat16
        return type(self._numpy) if is_numpys else DType

    # Through `dtype`, `np.testing.assert_equal` takes a complex dtype for a complex number, and
    # goes on to compare its parts.

    @property
    def real(self) -> np.dtype[Any]:
        """NumPy's dtype, for `np.testing` to compare."""
        return self._numpy

    @property
    def imag(self) -> int:
        """Zero, for `np.testing` to compare."""
        return 0

    def __getattr__(self, name: str) -> Any:
        """`type`, `char`, `byteorder` and the like are those of NumPy's dtype."""
        if name not in _AS_IN_NUMPY or self is bfloat16:
            raise AttributeError(f"a dtype of mlxbackend has no attribute {name!r}")
        return getattr(self._numpy, name)

    def __call__(self, value: Any = 0, /) -> Any:
        """NumPy's scalar of this dtype, or one of our arrays cast to it."""
        if hasattr(value, "_backend"):
            return value.astype(self)
        return self.type(value)

    def __eq__(self, other: object) -> builtins.bool:
        if type(other) is DType:
            return self is other
        if isinstance(other, str):
            return other == self.name
        if isinstance(other, np.dtype | type):
            try:
                return as_dtype(other) is self
            except TypeError:
                return False
        return NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"mlxbackend.{self.name}"

    def __str__(self) -> str:
        return self.name


DTypeLike: TypeAlias = DType | np.dtype[Any] | mx.Dtype | type | str

bool = DType("bool", mx.bool_)
int8 = DType("int8", mx.int8)
int16 = DType("int16", mx.int16)
int32 = DType("int32", mx.int32)
int64 = DType("int64", mx.int64)
uint8 = DType("uint8", mx.uint8)
uint16 = DType("uint16", mx.uint16)
uint32 = DType("uint32", mx.uint32)
uint64 = DType("uint64", mx.uint64)
float32 = DType("float32", mx.float32)
float64 = DType("float64", mx.float64)
complex64 = DType("complex64", mx.complex64)
complex128 = DType("complex128", COMPLEX128)
float16 = DType("float16", mx.float16)
bfloat16 = DType("bfloat16", mx.bfloat16, numpy="float32")

INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
STANDARD = (bool, *INTEGERS, float32, float64, complex64, complex128)
HALVES = (float16, bfloat16)
ALL = (*STANDARD, *HALVES)

FROM_MLX = {dtype._mlx: dtype for dtype in ALL}
FROM_NUMPY = {dtype._numpy: dtype for dtype in ALL if dtype is not bfloat16}

#: The standard's kinds, as NumPy's kind letters.
KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def as_dtype(value: Any) -> DType:
    """Our dtype for one of ours, MLX's, or anything that NumPy takes as a dtype."""
    if type(value) is DType:
        return value
    if isinstance(value, mx.Dtype):
        return FROM_MLX[value]
    if isinstance(value, str) and value == "bfloat16":
        return bfloat16
    if type(inner := getattr(value, "dtype", None)) is DType:  # As a dask array of ours has.
        return inner
    foreign = np.dtype(value)
    if dtype := FROM_NUMPY.get(foreign.newbyteorder("=") if not foreign.isnative else foreign):
        return dtype
    if foreign.name == "bfloat16":  # That of ml_dtypes, which JAX uses.
        return bfloat16
    raise TypeError(f"dtype {foreign} is not supported; only booleans and numbers are")


def is_kind(dtype: DType, kind: DTypeLike | tuple[DTypeLike, ...]) -> builtins.bool:
    if isinstance(kind, tuple):
        return any([is_kind(dtype, one) for one in kind])  # noqa: C419 (validates every kind)
    if not isinstance(kind, str):
        return dtype is as_dtype(kind)
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}; the kinds are {', '.join(map(repr, KINDS))}")
    return dtype.kind in KINDS[kind]


def real_part(dtype: DType) -> DType:
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def accumulator(dtype: DType) -> DType:
    """The dtype to compute in where 16 bits would lose the result."""
    return float32 if dtype is float16 or dtype is bfloat16 else dtype


def is_numpys_numeric(x: object) -> builtins.bool:
    """Whether it is a plain NumPy array, of a dtype that we have."""
    return type(x) is np.ndarray and x.dtype in FROM_NUMPY
