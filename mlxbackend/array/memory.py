"""NumPy's array methods that show how the elements lie in memory."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import exchange
from .dtypes import DTypeLike, as_dtype
from .handle import HostArray
from .orders import Order
from .shapes import Shape, as_shape

if TYPE_CHECKING:
    from .array import Array


class Flags:
    """An array's layout, and whether it can be written to. `flags["C_CONTIGUOUS"]` works too."""

    aligned = True

    def __init__(self, x: Array) -> None:
        self._x = x

    @property
    def c_contiguous(self) -> bool:
        return self._x._engine._is_contiguous(self._x)

    @property
    def f_contiguous(self) -> bool:
        return self._x.T.flags.c_contiguous

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def writeable(self) -> bool:
        return not self._x._is_read_only

    @writeable.setter
    def writeable(self, value: bool) -> None:
        self._x.setflags(write=value)

    def __getitem__(self, name: str) -> bool:
        short = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}
        return getattr(self, short.get(name, name.lower()))  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return "".join(
            f"  {name} : {self[name]}\n" for name in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE")
        )


class Flat:
    """An array's elements in row order. A write repeats its values as often as it needs."""

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return self

    def __next__(self) -> Array:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Array:
        if type(key) is int and -len(self) <= key < len(self):
            return self.base[tuple(map(int, np.unravel_index(key % len(self), self.base.shape)))]
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        x, xp = self.base, self.base._backend
        line, values = x.ravel(), xp.asarray(value, dtype=x.dtype)
        if values.size:
            line[key] = (
                xp.resize(values, line[key].shape) if values.size > 1 else values.reshape(())
            )
        if not x.flags.c_contiguous:
            x[...] = line.reshape(x.shape)

    def copy(self) -> Array:
        return self.base.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return np.asarray(self.copy(), dtype)


class MemoryMethods:
    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _array(self) -> Array: ...

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next, along each axis."""
        return self._array._engine._strides(self._array)

    @property
    def flags(self) -> Flags:
        """Whether the array is contiguous, in which order, and whether it can be written to."""
        return Flags(self._array)

    def setflags(self, write: bool | None = None) -> None:
        """Make this array read-only. That cannot be undone, but a copy can be written to."""
        if write and self._array._is_read_only:
            raise ValueError("setflags: cannot make a read-only array writable; take a copy")
        self._array._is_read_only |= write is not None and not write

    @property
    def flat(self) -> Flat:
        """The elements in row order, to iterate over, to index and to write to."""
        return Flat(self._array)

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[:] = values

    def view(self, dtype: DTypeLike | None = None) -> Array:
        """The same memory, or its bytes as another dtype, which on a GPU is read-only."""
        x = self._array
        if (
            isinstance(dtype, str | np.dtype)
            and dtype != "bfloat16"
            and np.dtype(dtype).kind == "V"
        ):
            records = np.asarray(x).view(dtype)  # Zarr compares bytes this way.
            records.flags.writeable = False
            return records  # type: ignore[return-value]
        dtype = x.dtype if dtype is None else as_dtype(dtype)
        if dtype is x.dtype:
            return x._alias(x._backend)
        if dtype.itemsize != x.itemsize:
            if not x.ndim or x.shape[-1] * x.itemsize % dtype.itemsize:
                raise ValueError(f"view: shape {x.shape} of {x.dtype} does not divide into {dtype}")
            if x.size and x.shape[-1] > 1 and x.strides[-1] != x.itemsize:
                raise ValueError(
                    "view: for a dtype of another size, the last axis must be contiguous"
                )
        return x._engine._reinterpreted(x, dtype)._marked(x._is_scalar)

    def byteswap(self, inplace: bool = False) -> Array:
        """The values with the bytes of each number reversed."""
        x = self._array
        octets = x.flatten().view("uint8").reshape(-1, x.real.itemsize)
        swapped = octets[:, ::-1].flatten().view(x.dtype).reshape(x.shape)
        if inplace:
            x[...] = swapped
        return x if inplace else swapped.copy()

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """Take another shape in place, cut or filled with zeros. Views keep the old elements."""
        x, xp = self._array, self._array._backend
        x._require_writable()
        resized = xp.zeros(as_shape(shape[0] if len(shape) == 1 else shape), dtype=x.dtype)
        resized.reshape(-1)[: x.size] = x.reshape(-1)[: resized.size]
        x._engine, x._held, x._shape = resized._engine, resized._held, resized._shape

    def tobytes(self, order: Order = "C") -> bytes:
        """The bytes of the elements, in row order or in Fortran's."""
        return exchange.to_bytes(self._array.ravel(order))

    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        """Write the elements to a file, as bytes or, with `sep`, as text."""
        x = self._array
        (x if sep else x.flatten().view("uint8"))._read("tofile").tofile(fid, sep, format)

    def dumps(self) -> bytes:
        """The pickle of the array."""
        return pickle.dumps(self._array)

    def dump(self, file: str | PathLike[str]) -> None:
        """Write the pickle of the array to a path."""
        Path(file).write_bytes(self.dumps())
