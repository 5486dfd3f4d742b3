"""NumPy's `out` argument."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .dtypes import as_dtype
from .handle import Handle
from .promotion import is_same_kind_cast

if TYPE_CHECKING:
    from .array import Array

#: Where to write the result. `op` sees to a parameter with this annotation, so its body need not.
Out: TypeAlias = "Array | np.ndarray[Any, Any] | None"


def require_destination(x: object, name: str = "the array") -> None:
    """A write to a converted copy would be lost."""
    if not isinstance(x, Handle | np.ndarray):
        raise TypeError(f"{name} must be an array to write to, got a {type(x).__name__}")


def into(out: Any, result: Array) -> Array:
    """`out` with the values of `result`, or without one `result` itself."""
    if out is None:
        return result
    require_destination(out, "out")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, and the result {result.shape}")
    if not is_same_kind_cast(result.dtype, as_dtype(out.dtype)):
        raise TypeError(f"cannot cast a result of {result.dtype} to out's {out.dtype}")
    out[...] = result
    return out  # type: ignore[no-any-return]
