"""The array object. Its operators and methods go through the backend that it holds."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._users import asking_package
from . import exchange, foreign, printing
from .dtypes import DType
from .foreign import NUMBERS
from .handle import Handle, HostArray
from .memory import MemoryMethods
from .methods import NumpyMethods
from .promotion import is_same_kind_cast
from .shapes import Shape

if TYPE_CHECKING:
    from ..engines.devices import Device, DeviceLike

API_VERSIONS = ("2022.12", "2023.12", "2024.12", "2025.12")

Scalar: TypeAlias = bool | int | float | complex
Operand: TypeAlias = "Array | Scalar"
_Operator: TypeAlias = Callable[["Array", Operand], "Array"]


def _operator(op: str, reflected: bool = False) -> _Operator:
    def method(self: Array, other: Any, /) -> Array:
        backend = self._backend
        if type(other) is Array:
            if other._backend is not backend:
                backend = backend._joined(other._backend)
        elif not isinstance(other, NUMBERS):
            if type(other) is np.ndarray and asking_package() == "pandas":
                operands = (other, self) if reflected else (self, other)
                return foreign.for_pandas(getattr(np, op), operands)  # type: ignore[no-any-return]
            return foreign.apply_operator(op, self, other, reflected)  # type: ignore[no-any-return]
        function: Callable[[Any, Any], Array] = getattr(backend, op)
        return function(other, self) if reflected else function(self, other)

    return method


def _operators(op: str, binding: _Operator) -> tuple[_Operator, _Operator, _Operator]:
    """The plain, the reflected and the in-place operator, which for a scalar is `binding`."""
    plain = _operator(op)

    def in_place(self: Array, other: Operand, /) -> Array:
        if not self._shape and self._is_scalar:
            return binding(self, other)
        result = plain(self, other)
        if result is NotImplemented:
            return NotImplemented  # type: ignore[no-any-return]
        if result._shape != self._shape:
            raise ValueError(f"{op}: cannot store shape {result._shape} in shape {self._shape}")
        if result._dtype is not self._dtype:
            if not is_same_kind_cast(result._dtype, self._dtype):
                raise TypeError(f"{op}: cannot cast {result._dtype} to {self._dtype} in place")
            result = self._backend.astype(result, self._dtype)
        self._backend._replace_values(self, result)
        return self

    return plain, _operator(op, reflected=True), in_place


class Array(Handle, NumpyMethods, MemoryMethods):
    """An n-dimensional array on a device. Make one with `asarray` or a creation function.

    Where NumPy gives a scalar, the 0-d result hashes, and in-place operators leave it as it is.
    """

    __slots__ = ()
    #: Makes the operators of masked arrays and their like defer to ours.
    __array_priority__ = 100
    #: pandas' mark for a wrapped NumPy array. Without it, a mask would select rows by number.
    _typ = "npy_extension"

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._dtype

    @property
    def device(self) -> Device:
        """The device that computes with this array."""
        return self._backend._device

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self._nbytes

    @property
    def T(self) -> Array:
        """A view with the axes in reverse order."""
        return self._backend.permute_dims(self, tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return self._backend.matrix_transpose(self)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version must be one of {API_VERSIONS}, got {api_version!r}")
        return self._backend._namespace

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """These values on another device."""
        if stream is not None:
            raise ValueError(f"to_device: stream must be None, got {stream!r}")
        if self._is_scalar:
            return self._backend.asarray(self, device=device)[()]
        return self._backend.asarray(self, device=device)

    def __getitem__(self, key: Any, /) -> Array:
        return self._engine._item(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        self._engine._set_item(self, key, value)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("len() of a 0-d array")
        return self._shape[0]

    def __iter__(self) -> Iterator[Array]:
        if not self._shape:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(self._shape[0]))

    def __contains__(self, value: Any) -> bool:
        return bool(self._backend.any(self == value))

    __add__, __radd__, __iadd__ = _operators("add", operator.add)
    __sub__, __rsub__, __isub__ = _operators("subtract", operator.sub)
    __mul__, __rmul__, __imul__ = _operators("multiply", operator.mul)
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide", operator.truediv)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide", operator.floordiv)
    __mod__, __rmod__, __imod__ = _operators("remainder", operator.mod)
    __pow__, __rpow__, __ipow__ = _operators("pow", operator.pow)
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul", operator.matmul)
    __and__, __rand__, __iand__ = _operators("bitwise_and", operator.and_)
    __or__, __ror__, __ior__ = _operators("bitwise_or", operator.or_)
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor", operator.xor)
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift", operator.lshift)
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift", operator.rshift)
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")

    def __divmod__(self, other: Operand, /) -> tuple[Array, Array]:
        quotient = self.__floordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self % other)

    def __rdivmod__(self, other: Operand, /) -> tuple[Array, Array]:
        quotient = self.__rfloordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self.__rmod__(other))

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError(f"unhashable type: an array of shape {self._shape} is no scalar")
        value = self._scalar("hash")
        # NaN hashes by identity, and each read makes a new one.
        return hash(value) if value == value else object.__hash__(self)

    def __abs__(self, /) -> Array:
        return self._backend.abs(self)

    def __neg__(self, /) -> Array:
        return self._backend.negative(self)

    def __pos__(self, /) -> Array:
        return self._backend.positive(self)

    def __invert__(self, /) -> Array:
        return self._backend.bitwise_invert(self)

    def __bool__(self, /) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array of shape {self._shape} is ambiguous; use any or all"
            )
        return bool(self._read("bool"))

    def __int__(self, /) -> int:
        return int(self._scalar("int"))

    def __float__(self, /) -> float:
        return float(self._scalar("float"))

    def __complex__(self, /) -> complex:
        return complex(self._scalar("complex"))

    def __index__(self, /) -> int:
        if self._dtype.kind not in "iu":
            raise TypeError(f"only an integer array can be an index, got dtype {self._dtype}")
        return operator.index(self._scalar("index"))

    def __round__(self, ndigits: int | None = None, /) -> Any:
        if ndigits is None or not self._is_scalar or self._dtype.kind in "bc":
            return round(self._scalar("round"), ndigits)
        if self._is_traced:
            return self.round(ndigits)
        number: Any = self._read("round")[()]
        return round(number, ndigits)

    # Without these, `math` would take a large integer through a float.

    def __floor__(self) -> int:
        return math.floor(self._scalar("floor"))  # type: ignore[no-any-return]

    def __ceil__(self) -> int:
        return math.ceil(self._scalar("ceil"))  # type: ignore[no-any-return]

    def __trunc__(self) -> int:
        return math.trunc(self._scalar("trunc"))  # type: ignore[no-any-return]

    def is_integer(self) -> bool:
        """Whether this real scalar is a whole number."""
        return float(self._scalar("is_integer")).is_integer()

    def as_integer_ratio(self) -> tuple[int, int]:
        """The numerator and the denominator of this real scalar, exactly."""
        return Fraction(self._scalar("as_integer_ratio")).as_integer_ratio()

    def __bytes__(self) -> bytes:
        if not self._shape and self._dtype.kind in "iu":  # A count of zeros, as in NumPy.
            return bytes(self.__index__())
        return exchange.to_bytes(self)

    def item(self, *args: Any) -> Any:
        """The only element, or that at a flat position or an index, as a Python scalar."""
        if len(index := args[0] if args and type(args[0]) is tuple else args) == 1:
            return self.flat[operator.index(index[0])].item()
        if index:
            return self[index].item()
        if self.size != 1:
            raise ValueError(f"item: needs an array of one element, got shape {self._shape}")
        return self._read("item").item()

    def tolist(self) -> Any:
        """The elements, as nested Python lists."""
        return self._read("tolist").tolist()

    def to_numpy(self) -> HostArray:
        """`numpy.asarray(x)`, under the name that matplotlib, pandas and xarray look for."""
        return np.asarray(self)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """For Pillow alone. NumPy would prefer it to `__array__`, and so ignore `copy`."""
        if asking_package() != "PIL":
            raise AttributeError("an Array has no __array_interface__; use numpy.asarray")
        return exchange.description(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return exchange.to_numpy(self, dtype, copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if not options and asking_package() == "pandas":
            return foreign.for_pandas(getattr(ufunc, method), inputs)
        return self._engine._numpy_ufunc(self, ufunc, method, inputs, options)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self._engine._numpy_function(self, func, types, args, kwargs)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return exchange.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return exchange.DLPACK_CPU

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_scalar:
            return operator.getitem, (self._alias(self._backend)._marked(), ())
        return self._backend._restore, (np.array(self._read("pickle")), self._dtype.name)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Array:
        return self.copy()

    def __repr__(self) -> str:
        facts = f"dtype={self._dtype}, device='{self.device}'"
        if self._is_traced:
            return f"Array(<traced>, shape={self._shape}, {facts})"
        if not self.size or printing.is_summarized(self):
            facts = f"shape={self._shape}, {facts}"
        show = partial(np.array2string, separator=", ", prefix="Array(")
        return f"Array({printing.shown(self, show, 'repr')}, {facts})"

    def __str__(self) -> str:
        return repr(self) if self._is_traced else printing.shown(self, str, "str")

    def __format__(self, spec: str, /) -> str:
        if self._is_scalar and not self._is_traced:
            return format(self._read("format")[()], spec)
        return format(self._scalar("format"), spec) if spec else str(self)

    def _scalar(self, purpose: str) -> Any:
        if self._shape:
            raise TypeError(f"{purpose}: only a 0-d array is a scalar, got shape {self._shape}")
        return self._read(purpose).item()
