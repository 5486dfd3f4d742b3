"""Makes xarray's `interp` give our arrays for ours. It calls SciPy, and has no hook for that."""

from functools import wraps
from typing import Any

from xarray.core import missing

from ..array.array import Array
from ..array.dtypes import is_numpys_numeric

_interp = missing.interp


@wraps(_interp)
def _keeping_ours(var: Any, *args: Any, **kwargs: Any) -> Any:
    result, given = _interp(var, *args, **kwargs), var._data
    if not (isinstance(given, Array) and is_numpys_numeric(result._data)):
        return result
    return result.copy(deep=False, data=given._backend.asarray(result._data))


missing.interp = _keeping_ours
