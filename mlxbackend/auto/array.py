"""The array of `mlxbackend.numpy`: NumPy's `ndarray` in all that a script can see."""

from __future__ import annotations

import math
import operator
import sys
import weakref
from collections.abc import Callable, Iterator
from functools import cache, wraps
from types import GenericAlias, SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .._backend import MLXBackend
from ..array import printing
from ..array.array import Array
from ..array.dtypes import FROM_NUMPY, DType, is_numpys_numeric
from ..array.handle import HostArray
from ..array.shapes import Shape
from ..engines.devices import Device
from . import costs, functions, indexing, operators
from .arguments import mapped
from .calls import call
from .function import Function
from .placed import Placed
from .residence import lock


@cache
def backend() -> MLXBackend:
    """The standard's namespace on "auto"."""
    return MLXBackend("auto")


class _AlsoNumpys(type):
    """NumPy's own arrays, such as those of text, count as instances, and subclasses are NumPy's."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
        if not any(isinstance(base, cls) for base in bases):
            return super().__new__(cls, name, bases, members)
        return type(name, tuple([np.ndarray if isinstance(b, cls) else b for b in bases]), members)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, np.ndarray | Placed) or (
            type(value) is Array and not value._is_scalar
        )

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, np.ndarray | Placed)


class ndarray(Placed, metaclass=_AlsoNumpys):
    """An array of numbers, which lives on the host or on the GPU. Its scalars are NumPy's own."""

    __slots__ = ()
    __module__ = "mlxbackend.numpy"
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 0

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return call(_CONSTRUCTOR, cls, args, kwargs)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`__new__` has done it all."""

    # The backends see it as an array of "auto" that is its own data.

    _backend = property(lambda self: backend())
    _engine = property(lambda self: backend()._device._engine)
    _held = property(lambda self: self)
    _dtype = property(lambda self: FROM_NUMPY[self.dtype])
    _shape = property(operator.attrgetter("shape"))
    _is_0d_array = True

    @property
    def _is_read_only(self) -> bool:  # type: ignore[override]
        return self._values is not None and not self._values.flags.writeable

    @property
    def _array(self) -> Array:
        return as_standard(self._alias_of_own(), backend())

    def _view(self, step: Any) -> Any:
        return self._array._view(step)

    def _alias(self, backend: MLXBackend) -> Any:
        return self._array._alias(backend)

    @property
    def shape(self) -> Shape:
        values = self._values
        return self._home.gpu._shape if values is None else values.shape  # type: ignore[no-any-return]

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._settled()
        (values := self._layout().view()).shape = shape
        self._values = values

    @property
    def dtype(self) -> Any:
        values = self._values
        return self._home.gpu._dtype._numpy if values is None else values.dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        if type(view := self.view(dtype)) is not ndarray:
            raise TypeError(f"an array cannot change to dtype {view.dtype} in place; use view()")
        self._values = view._values

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        values = self._values
        return math.prod(self.shape) if values is None else values.size

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize  # type: ignore[no-any-return]

    @property
    def nbytes(self) -> int:
        values = self._values
        return self._home.nbytes if values is None else values.nbytes  # type: ignore[no-any-return]

    @property
    def strides(self) -> Shape:
        return self._layout().strides

    @property
    def flags(self) -> Any:
        return self._layout().flags

    def setflags(self, *args: Any, **kwargs: Any) -> None:
        self._layout().setflags(*args, **kwargs)

    @property
    def base(self) -> Any:
        home = self._home
        if home is None or (owner := home.owner()) is self:
            return home and home.borrowed and home.borrowed.array.base
        if owner is None:
            home.owner = weakref.ref(owner := self._of(home.host, home))
        return owner

    @property
    def device(self) -> Device:
        return backend()._device

    def to_device(self, device: Any, /, *, stream: None = None) -> Any:
        is_own = device is self.device or device in ("auto", "cpu")
        return self if is_own and stream is None else self._array.to_device(device, stream=stream)

    def _viewed(self, values: HostArray) -> ndarray:
        return self if values is self._values else self._of(values, self._settled())

    @property
    def T(self) -> ndarray:
        return self._viewed(self._layout().T)

    @property
    def mT(self) -> ndarray:
        return self._viewed(self._layout().mT)

    @property
    def real(self) -> ndarray:
        return self._viewed(self._layout().real)

    @real.setter
    def real(self, values: Any) -> None:
        self.real[...] = values

    @property
    def imag(self) -> ndarray:
        parts = self._layout().imag
        return self._viewed(parts) if self.dtype.kind == "c" else self._of(parts)

    @imag.setter
    def imag(self, values: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self.imag[...] = values

    def view(self, *args: Any, **kwargs: Any) -> Any:
        def for_numpy(x: Any) -> Any:
            return np.ndarray if x is ndarray else x

        args, kwargs = tuple(map(for_numpy, args)), {k: for_numpy(v) for k, v in kwargs.items()}
        view = self._layout().view(*args, **kwargs)
        if is_numpys_numeric(view):
            return self._viewed(view)
        return self._lent().view(*args, **kwargs)

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        if self.base is not None:
            raise ValueError("cannot resize this array: it does not own its data")
        if refcheck and self._home and sys.getrefcount(self._home) > 2:
            raise ValueError(
                "cannot resize an array that has views; use np.resize, or refcheck=False"
            )
        (values := self._on_host().copy("K")).resize(*shape, refcheck=False)
        self._values, self._home = values, None

    # Whoever holds one of these can reach the memory, so it stays on the host meanwhile.

    @property
    def flat(self) -> Any:
        return self._lent().flat

    @flat.setter
    def flat(self, values: Any) -> None:
        self._lent().flat[:] = values

    @property
    def data(self) -> memoryview:
        return self._lent().data

    def __buffer__(self, flags: int) -> memoryview:
        return self.data

    @property
    def ctypes(self) -> Any:
        with lock:
            values = self._lent()
            self._home.pins += 1  # An address may be kept for ever.
        return values.ctypes

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """NumPy holds on to `data` if that is a buffer, and so to the loan.

        Given strides, Pillow asks for `tobytes`, and not for a buffer of the array's own.
        """
        values = self._lent()
        start, stop = byte_bounds(values) if values.size else (values.ctypes.data,) * 2
        span = SimpleNamespace(loan=values, __array_interface__=_bytes_at(start, stop, values))
        place = {"data": np.asarray(span), "offset": values.ctypes.data - start}
        return {**values.__array_interface__, **place, "strides": values.strides}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return np.array(self._on_host() if copy else self._lent(), dtype, copy=copy)

    def __array_wrap__(self, values: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if return_scalar:
            return values[()]
        return self._borrowing(values) if is_numpys_numeric(values) else values

    def __dlpack__(self, /, **options: Any) -> Any:
        return self._lent().__dlpack__(**options)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and (short := _SHORT_WAYS.get(ufunc)):
            a, b = inputs
            return short[1](b, a) if self is b else short[0](a, b)
        return call(functions.of_ufunc(ufunc, method), ndarray, inputs, options)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        found: list[Any] = []
        mapped(found.append, [*args, *kwargs.values()])
        if not any(isinstance(x, Array) for x in found) and hasattr(func, "_implementation"):
            return func._implementation(*args, **kwargs)  # They are in a container such as a deque.
        return call(functions.of_numpys(func), ndarray, args, kwargs)

    __getitem__, __setitem__ = indexing.get_item, indexing.set_item

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")

    def __len__(self) -> int:
        return len(self._layout()) if self._values is not None else self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        if not self.shape:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    def __repr__(self) -> str:
        return printing.as_numpys_repr(self)

    def __str__(self) -> str:
        return printing.shown(self, str, "str")

    def __format__(self, spec: str, /) -> str:
        return format(self._host(), spec) if spec or not self.ndim else str(self)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy("K")

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, (self._on_host(),)


def _bytes_at(start: int, stop: int, values: HostArray) -> dict[str, Any]:
    data = start, not values.flags.writeable
    return {"version": 3, "typestr": "|u1", "shape": (stop - start,), "data": data}


def restored(values: HostArray) -> ndarray:
    """Stored pickles name this function."""
    # An array over the pickle's own bytes could never move to the GPU.
    return ndarray._borrowing(values if values.flags.owndata else values.copy("K"))


def as_standard(x: ndarray, xp: MLXBackend, is_scalar: bool = False) -> Array:
    """The array of the standard's namespace whose data `x` becomes."""
    dtype: DType = x._dtype
    return Array(xp, xp._device._engine, x, dtype, x.shape, x._is_read_only)._marked(is_scalar)


def _method(name: str) -> Callable[..., Any]:
    function = functions.of_method(name)

    @wraps(function.host)
    def method(*args: Any, **kwargs: Any) -> Any:
        return call(function, ndarray, args, kwargs)

    return method


def _converted(name: str) -> Callable[..., Any]:
    def method(self: ndarray, *args: Any) -> Any:
        if self.size == 1:
            return getattr(self._host(), name)(*args)
        return getattr(self._layout(), name)(*args)  # It raises.

    return method


_CONSTRUCTOR = Function("ndarray", np.ndarray, None, costs.SERIAL, keeps=True, shows=False)
_ARITHMETIC = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide,
    "floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power, "matmul": np.matmul,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "lshift": np.left_shift, "rshift": np.right_shift, "divmod": np.divmod,
}  # fmt: skip
_COMPARISONS = {
    "eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal,
    "gt": np.greater, "ge": np.greater_equal,
}  # fmt: skip
_UNARY = {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}


#: NumPy's scalars and arrays come to us by these when they are an operator's left operand.
_SHORT_WAYS = {
    ufunc: [operators.of_two(functions.of_ufunc(ufunc), is_reflected=way) for way in (False, True)]
    for ufunc in (_ARITHMETIC | _COMPARISONS).values()
}


def _members() -> Iterator[tuple[str, Any]]:
    table: Any
    for table, prefix, make in [
        (_ARITHMETIC | _COMPARISONS, "", operators.binary),
        (_ARITHMETIC, "r", operators.reflected),
        (_UNARY, "", operators.unary),
        ({k: v for k, v in _ARITHMETIC.items() if k != "divmod"}, "i", operators.in_place),
    ]:
        yield from ((f"__{prefix}{name}__", make(name, ufunc)) for name, ufunc in table.items())
    for name in ("bool", "int", "float", "complex", "index"):
        yield f"__{name}__", _converted(f"__{name}__")
    for name in dir(np.ndarray):
        if name[0] != "_" and name not in vars(ndarray) and callable(getattr(np.ndarray, name)):
            yield name, _method(name)


for _name, _member in _members():
    setattr(ndarray, _name, _member)
