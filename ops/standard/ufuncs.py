"""Makes a method of the backend from one row of the table of elementwise functions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Concatenate, TypeAlias

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.dtypes import DType, DTypeLike
from ...array.promotion import loop_dtype
from ...array.shapes import broadcast
from ...dispatch.family import Family, Method, op
from ...dispatch.routes import (
    UNTRACED,
    Route,
    StaticCondition,
    composite,
    host,
    kinds,
    native,
)
from ...dispatch.routing import Op
from ...dispatch.scope import ABSTRACT
from ...dispatch.ufuncs import planned_by_type
from ...engines.mlx.fusion import IS_ON, fused, per_element
from ...kernels.library import mathematical
from ...kernels.runtime.target import Target
from . import derivatives, host_training
from .complex_formulas import FORMULAS
from .statistical import Mask
from .ufunc_options import Outs, with_options

Unary: TypeAlias = Callable[Concatenate[Any, Array, ...], Array]
Binary: TypeAlias = Callable[Concatenate[Any, Operand, Operand, ...], Array]
#: Sees the operands before promotion, and may return the result if one of them is an integer.
Shortcut: TypeAlias = Callable[[Any, Op, Any, Any], "Array | None"]

#: The kernels that `mx.compile` builds for Metal make these of the fast `log`, `exp` and `pow`.
_ROUGH_WHEN_FUSED = "log1p", "logaddexp", "pow"
_FUSED_ON_METAL = StaticCondition(
    "it is for compile and vmap on Metal",
    lambda s: s.traits.is_metal and bool(s.tracers & ABSTRACT),
)


def own_kernel(name: str) -> tuple[Route, ...]:
    """The routes of our kernel of this name, if there is one for any dtype."""

    def launch(target: Target, *call: Any) -> Any:
        return mathematical.compute(target, name, *call)

    taken = [one for one in dtypes.ALL if mathematical.accepts(name, one._mlx)]
    for_chains = [one for one in taken if mathematical.is_for_chains(name, one._mlx)]
    needed = [one for one in taken if one not in for_chains]
    routes = []
    if needed:
        reason = "MLX's own op is right for this dtype"
        routes.append(
            per_element(launch, StaticCondition(reason, lambda s: s.dtypes[-1] in needed))
        )
    if for_chains:
        takes = StaticCondition("it is for float32", lambda s: s.dtypes[-1] in for_chains)
        routes.append(per_element(launch, takes, UNTRACED, IS_ON))
        if name in _ROUGH_WHEN_FUSED:
            routes.append(per_element(launch, takes, _FUSED_ON_METAL))
    return tuple(routes)


def _complex_formula(name: str) -> tuple[Route, ...]:
    abstract = StaticCondition("it is for compile and vmap", lambda s: bool(s.tracers & ABSTRACT))
    conditions = kinds("c", "it is for complex numbers"), abstract
    return (
        (composite(FORMULAS[name], *conditions, differentiable=False),) if name in FORMULAS else ()
    )


def in_float64(function: Callable[..., mx.array], *conditions: Any) -> Route:
    """For the functions that MLX's CPU code gets right in float64 alone."""

    def run(x: mx.array, *, stream: mx.Stream) -> mx.array:
        return function(x.astype(mx.float64, stream=stream), stream=stream).astype(
            x.dtype, stream=stream
        )

    on_cpu_stream = StaticCondition("it is for the CPU", lambda s: s.traits.has_cpu_code)
    return native(run, on_cpu_stream, kinds("f"), *conditions)


def unary(
    name: str,
    doc: str,
    *routes: Route,
    numpy: Callable[..., Any] | None = None,
    constant: bool = False,
) -> Unary:
    """A function of one array. It tries our kernels, then `routes`, then NumPy."""
    ufunc = getattr(np, name)
    last = host(numpy or ufunc)
    routed = _routed(name, *routes, last, constant=constant)

    def method(
        self: Family,
        x: Array,
        /,
        out: Outs = None,
        *,
        where: Mask = True,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array:
        if out is not None or where is not True or dtype is not None or casting != "same_kind":
            return with_options(self._xp, name, (x,), out, where, dtype, casting)  # type: ignore[no-any-return]
        x = self._cast(x, _working_dtype(self, name, ufunc, x._dtype))
        return routed.run(self._xp, x)

    def direct(family: Family, x: Array, *out: Any) -> list[Array] | None:
        is_direct = not out and _working_dtype(family, name, ufunc, x._dtype) is x._dtype
        return [x] if is_direct else None

    return planned_by_type(table_op(method, "Elementwise", name, doc), routed, direct)


def binary(
    name: str,
    doc: str,
    *routes: Route,
    numpy: Callable[..., Any] | None = None,
    numpy_needs: tuple[StaticCondition, ...] = (),
    constant: bool = False,
    shortcut: Shortcut | None = None,
) -> Binary:
    """A function of two arrays or scalars. It tries our kernels, then `routes`, then NumPy."""
    ufunc = getattr(np, name)
    last = host(numpy or ufunc, *numpy_needs)
    routes = tuple(replace(route, takes_offsets=True) for route in routes)
    routed = _routed(name, *routes, last, constant=constant)
    # What promotion comes to, by device and by the operands' dtype names or Python types.
    working_dtypes: dict[tuple[Any, ...], DType] = {}

    def method(
        self: Family,
        x1: Operand,
        x2: Operand,
        /,
        out: Outs = None,
        *,
        where: Mask = True,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array:
        if out is not None or where is not True or dtype is not None or casting != "same_kind":
            return with_options(self._xp, name, (x1, x2), out, where, dtype, casting)  # type: ignore[no-any-return]
        a: Any = x1 if type(x1) is Array and x1._backend is self._xp else self._operand(x1)
        b: Any = x2 if type(x2) is Array and x2._backend is self._xp else self._operand(x2)
        if shortcut and (result := shortcut(self._xp, routed, a, b)) is not None:
            return result
        key = (
            self._device,
            a._dtype.name if type(a) is Array else type(a),
            b._dtype.name if type(b) is Array else type(b),
        )
        working = working_dtypes.get(key)
        if working is None:
            working = _working_dtype(self, name, ufunc, self._common_dtype((a, b)))
            working_dtypes[key] = working
        if type(a) is not Array or a._dtype is not working:
            a = self._in_dtype(a, working)
        if type(b) is not Array or b._dtype is not working:
            b = self._in_dtype(b, working)
        if a._shape != b._shape and a._shape and b._shape:
            self._device._require_room(math.prod(broadcast(a._shape, b._shape)) * working.itemsize)
        return routed.run(self._xp, a, b)

    def direct(family: Family, *operands: Any) -> list[Array] | None:
        if len(operands) > 2:  # The last is `out`.
            return None
        dtype = _working_dtype(family, name, ufunc, family._common_dtype(operands))
        # A shortcut looks at the values of integers, and at the exponent of a power.
        if shortcut and (dtype.kind in "biu" or (name == "pow" and int in map(type, operands))):
            return None
        return as_they_are(family, operands, dtype)

    return planned_by_type(table_op(method, "Elementwise", name, doc), routed, direct)


def as_they_are(family: Family, operands: Sequence[Any], dtype: DType) -> list[Array] | None:
    """Arrays and scalars as arrays of `dtype`, unless an array would need a cast."""
    if any(type(x) is Array and x._dtype is not dtype for x in operands):
        return None
    return [family._in_dtype(x, dtype) for x in operands]


def _routed(name: str, *routes: Route, constant: bool) -> Op:
    """Every function that is constant to differentiation is a test, and gives booleans."""

    def result(*operands: Array) -> DType:
        dtype = operands[0]._dtype
        return dtypes.bool if constant else dtypes.real_part(dtype) if name == "abs" else dtype

    *others, last = routes
    chained = fused(name, *own_kernel(name), *others, result=result)
    routes = (*host_training.ELEMENTWISE.get(name, ()), *chained, *_complex_formula(name), last)
    return Op(name, *routes, vjp=derivatives.rule(name), constant=constant)


def _working_dtype(family: Family, name: str, ufunc: np.ufunc, dtype: DType) -> DType:
    if name.startswith("logical_"):
        return dtypes.bool
    return family._device._fit(loop_dtype(ufunc, dtype))


def table_op(method: Method, family: str, name: str, doc: str) -> Method:
    """A public op that is a row of a table, with the name and the text that editors show."""
    method.__name__, method.__qualname__, method.__doc__ = name, f"{family}.{name}", doc
    return op(method)
