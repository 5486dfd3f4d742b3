"""Makes a method of `special` from one row of its table.

A GPU runs our kernels, and the CPU asks SciPy. The common functions also have a formula, for a CPU
that lacks SciPy or is under a trace.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ....array import dtypes
from ....array.array import Array, Operand
from ....array.promotion import promote
from ....array.shapes import broadcast
from ....dispatch.family import Extension
from ....dispatch.routes import CallCondition, Route, composite, host, kinds
from ....dispatch.routing import Op
from ....dispatch.ufuncs import planned_by_type
from ....engines.mlx.fusion import fused, per_element
from ....kernels.library import special as kernels
from ....kernels.runtime.target import Target
from ...standard import derivatives
from ...standard.ufuncs import as_they_are, own_kernel, table_op
from . import by_scipy, formulas, host_training
from .slopes import SLOPES

if TYPE_CHECKING:
    from ...._backend import MLXBackend

Unary: TypeAlias = Callable[[Any, Operand], Array]
Binary: TypeAlias = Callable[[Any, Operand, Operand], Array]
Ternary: TypeAlias = Callable[[Any, Operand, Operand, Operand], Array]

_REAL = kinds("f", "it is for real numbers")


class Functions(Extension):
    """What the families of `special` share."""

    def _floats(self, *values: Any) -> list[Array]:
        """Arrays and scalars that broadcast together, as arrays of their common floating dtype."""
        operands = [self._operand(value) for value in values]
        dtype = self._common_dtype([*operands, 1.0])
        arrays = [self._in_dtype(operand, dtype) for operand in operands]
        broadcast(*[x.shape for x in arrays])
        return arrays

    def _widened(self, x: Array) -> Array:
        return self._cast(x, dtypes.accumulator(x.dtype))

    def _apply(self, routed: Op, *values: Any) -> Array:
        """For the functions whose routes take no halves."""
        operands = self._floats(*values)
        return self._cast(routed.run(self._xp, *map(self._widened, operands)), operands[0].dtype)


#: Complex numbers have no other route, so they go on to the error that says what to install.
_WITH_SCIPY = CallCondition(
    "SciPy is not installed", lambda *_: by_scipy.has_scipy(), lambda s: s.dtype.kind != "c"
)


def _formula(formula: Callable[..., Array]) -> Route:
    def run(xp: MLXBackend, *operands: Array) -> Array:
        dtype = operands[0].dtype
        work = promote([dtype, xp._device._default("f")])
        return xp._cast(formula(xp, *[xp._cast(x, work) for x in operands]), dtype)

    return composite(run, _REAL, differentiable=False)


def routed(name: str, kernel_name: Callable[[int], str] | None = None) -> Op:
    """`kernel_name` takes the number of operands, where that decides which kernel runs."""

    def launch(target: Target, shape: Any, operands: Any) -> Any:
        chosen = kernel_name(len(operands)) if kernel_name else name
        return kernels.compute(target, chosen, shape, operands)

    on_host = partial(by_scipy.by_scipy, name)
    if formula := vars(formulas).get(name):
        routes = [*fused(name, *own_kernel(name)), _formula(formula), host(on_host, _WITH_SCIPY)]
    else:
        routes = [per_element(launch, _REAL)] * (name in kernels.NAMES) + [host(on_host)]
    label = f"special.{name}"
    return Op(
        label,
        *host_training.ROUTES.get(name, ()),
        *routes,
        vjp=derivatives.rule(label, SLOPES[name]),
    )


def _row(name: str, parameters: str, doc: str) -> Any:
    op, takes_halves, arity = routed(name), name in vars(formulas), len(parameters.split())

    def method(self: Functions, /, *values: Operand) -> Array:
        if len(values) != arity:
            raise TypeError(f"takes {arity} positional arguments, got {len(values)}")
        return (
            op.run(self._xp, *self._floats(*values)) if takes_halves else self._apply(op, *values)
        )

    of = partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_ONLY)
    listed = [of("self"), *[of(one, annotation="Operand") for one in parameters.split()]]
    vars(method)["__signature__"] = inspect.Signature(listed, return_annotation="Array")

    def direct(family: Functions, *values: Any) -> list[Array] | None:
        dtype = family._common_dtype([*values, 1.0])
        is_direct = takes_halves or dtype not in dtypes.HALVES
        return as_they_are(family, values, dtype) if is_direct else None

    return planned_by_type(table_op(method, "Special", name, doc), op, direct)


def unary(name: str, doc: str) -> Unary:
    return _row(name, "x", doc)  # type: ignore[no-any-return]


def binary(name: str, parameters: str, doc: str) -> Binary:
    return _row(name, parameters, doc)  # type: ignore[no-any-return]


def ternary(name: str, parameters: str, doc: str) -> Ternary:
    return _row(name, parameters, doc)  # type: ignore[no-any-return]
