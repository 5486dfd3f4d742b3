"""Patches the functions of xarray that have no hook for another library's arrays and dtypes."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from xarray.core import dtypes, missing

from ..array.array import Array
from ..array.dtypes import DType, is_numpys_numeric

_interp = missing.interp


@wraps(_interp)
def _keeping_ours(var: Any, *args: Any, **kwargs: Any) -> Any:
    """`interp` calls SciPy, which gives NumPy's arrays."""
    result, given = _interp(var, *args, **kwargs), var._data
    if not (isinstance(given, Array) and is_numpys_numeric(result._data)):
        return result
    return result.copy(deep=False, data=given._backend.asarray(result._data))


def _given_numpys_dtype(function: Callable[..., Any]) -> Callable[..., Any]:
    """From NumPy 2.6 on, nothing but its own dtypes passes for an instance of `numpy.dtype`."""

    @wraps(function)
    def converting(dtype: Any, *args: Any, **kwargs: Any) -> Any:
        is_ours = type(dtype) is DType and dtype.name != "bfloat16"
        return function(dtype._numpy if is_ours else dtype, *args, **kwargs)

    return converting


missing.interp = _keeping_ours
dtypes.maybe_promote = _given_numpys_dtype(dtypes.maybe_promote)
dtypes.isdtype = _given_numpys_dtype(dtypes.isdtype)
