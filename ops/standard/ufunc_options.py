"""The options that NumPy's ufuncs share: `out`, `where`, `dtype` and `casting`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...array.array import Array
from ...array.dtypes import FROM_NUMPY, DTypeLike, as_dtype
from ...array.outputs import require_destination
from ...array.shapes import broadcast

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: An array to write the result to, or a tuple with one for each result.
Outs: TypeAlias = Any


def with_options(
    xp: MLXBackend,
    name: str,
    operands: tuple[Any, ...],
    out: Outs,
    where: Any,
    dtype: DTypeLike | None,
    casting: str = "same_kind",
) -> Any:
    """The ufunc `name`. Without `out`, the elements that `where` leaves out are zero."""
    ufunc = getattr(np, name)
    outs = (None,) * ufunc.nout if out is None else out if type(out) is tuple else (out,)
    if len(outs) != ufunc.nout:
        raise ValueError(f"out needs {ufunc.nout} arrays, got {len(outs)}")
    given = [xp._operand(x) for x in operands]
    if dtype is not None or casting != "same_kind":
        given = _in_loop(xp, ufunc, given, dtype, casting)
    results = getattr(xp, name)(*given)
    results = results if ufunc.nout > 1 else (results,)
    stored = [_stored(xp, *pair, where, casting) for pair in zip(results, outs, strict=True)]
    return tuple(stored) if ufunc.nout > 1 else stored[0]


def _in_loop(
    xp: MLXBackend, ufunc: np.ufunc, operands: list[Any], dtype: DTypeLike | None, casting: Any
) -> list[Array]:
    """The operands in the dtypes of the loop that NumPy chooses for a result of `dtype`."""
    types = [x._dtype._numpy if type(x) is Array else _as_weak(x) for x in operands]
    wanted = None if dtype is None else as_dtype(dtype)._numpy
    loop = ufunc.resolve_dtypes(
        (*types, *[None] * ufunc.nout),
        signature=(*[None] * ufunc.nin, *[wanted] * ufunc.nout),
        casting=casting,
    )
    fitted = [xp._device._fit(FROM_NUMPY[one]) for one in loop]
    return list(map(xp._in_dtype, operands, fitted))


def _as_weak(scalar: Any) -> Any:
    return np.dtype(bool) if type(scalar) is bool else type(scalar)


def _stored(xp: MLXBackend, result: Array, out: Any, where: Any, casting: str) -> Any:
    if out is None:
        if where is True:
            return result
        return xp.where(xp._mask(where, broadcast(np.shape(where), result.shape)), result, False)
    require_destination(out, "out")
    if broadcast(result.shape, out.shape) != out.shape:
        raise ValueError(f"out has shape {out.shape}, and the result {result.shape}")
    result = xp._cast_by_rule(result, xp._device._fit(as_dtype(out.dtype)), casting)
    out[...] = result if where is True else xp.where(xp._mask(where, out.shape), result, out)
    return out
