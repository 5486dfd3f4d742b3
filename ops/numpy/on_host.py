"""The rest of NumPy's functions, for text, files, dates and the like. NumPy itself runs them."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...array.array import Array
from ...array.dtypes import DType, as_dtype, is_numpys_numeric
from ...array.errors import FallbackError
from ...dispatch.family import Family
from ...dispatch.observers import Decision, observe
from ...dispatch.scope import current_scope
from .stride_tricks import sliding_window_view

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: They take or give arrays.
COMPUTED = """
    array2string array_repr array_str asmatrix bmat busday_count busday_offset common_type
    datetime_as_string einsum_path format_float_positional format_float_scientific frombuffer
    fromfile fromiter fromregex fromstring genfromtxt is_busday isnat load loadtxt min_scalar_type
    nested_iters poly polydiv require roots save savetxt savez savez_compressed
""".split()  # noqa: SIM905
#: They are the same for any array library, and so are NumPy's own objects.
SHARED = """
    base_repr binary_repr datetime_data errstate frompyfunc get_printoptions getbufsize geterr
    geterrcall issubdtype iterable mintypecode ndenumerate ndindex printoptions promote_types
    set_printoptions setbufsize seterr seterrcall typename
    complexfloating floating generic inexact integer number signedinteger unsignedinteger
    euler_gamma index_exp s_
""".split()  # noqa: SIM905
_DTYPES = """
    bool_ byte cdouble csingle double half int_ intc intp long longlong short single ubyte uint
    uintc uintp ulong ulonglong ushort
""".split()  # noqa: SIM905


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)([_each(function, item) for item in value])
    return function(value)


def _on_host(name: str) -> Callable[..., Any]:
    function = getattr(np, name)

    def method(self: Family, /, *args: Any, **kwargs: Any) -> Any:
        scope, decision = (
            current_scope(),
            Decision(name, "host", (("native", "only NumPy has it"),)),
        )

        def for_numpy(x: Any) -> Any:
            if not isinstance(x, Array):
                return x._numpy if type(x) is DType else x
            if scope.forbids_fallback and self._device._is_gpu:
                raise FallbackError(f"fallbacks are forbidden here, but {decision}")
            return np.array(x)

        def for_us(x: Any) -> Any:
            return self._xp.asarray(x) if is_numpys_numeric(x) else x

        def run() -> Any:
            options = {key: _each(for_numpy, value) for key, value in kwargs.items()}
            return _each(for_us, function(*_each(for_numpy, args), **options))

        return observe(scope, decision, run)

    method.__name__, method.__qualname__ = name, f"OnHost.{name}"
    method.__doc__ = f"`numpy.{name}`, on the host. Arrays of numbers come back as ours."
    return method


class _Indexer:
    """`mgrid` and its kin, which take their arguments in brackets."""

    def __init__(self, xp: MLXBackend, own: Any) -> None:
        self._xp, self._own = xp, own

    def __getitem__(self, key: Any) -> Any:
        plain = _each(lambda x: np.array(x) if isinstance(x, Array) else x, key)
        return _each(self._xp.asarray, self._own[plain])


def _indexer(name: str) -> property:
    return property(lambda self: _Indexer(self._xp, getattr(np, name)), doc=f"`numpy.{name}`.")


#: NumPy's names that the backend and the module have by these tables alone.
MEMBERS: dict[str, Any] = {
    **{name: _on_host(name) for name in COMPUTED},
    **{name: staticmethod(getattr(np, name)) for name in SHARED},
    **{name: _indexer(name) for name in ("c_", "mgrid", "ogrid", "r_")},
    **{name: as_dtype(getattr(np, name)) for name in _DTYPES},
    "dtype": staticmethod(as_dtype),
    "lib": SimpleNamespace(stride_tricks=SimpleNamespace(sliding_window_view=sliding_window_view)),
    "ndarray": Array,
}


class OnHost(Family):
    """Its members are those of the tables."""


for _name, _member in MEMBERS.items():
    setattr(OnHost, _name, _member)
