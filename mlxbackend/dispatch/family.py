"""What the mixins of ops stand on: their base class, and the decorator of their public methods."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from ..array import scalars
from ..array.array import Array
from ..array.dtypes import DType, DTypeLike, as_dtype
from ..array.errors import INPUT_ERRORS, prefix_op_name
from ..array.handle import HostArray
from ..array.outputs import into
from ..array.promotion import PYTHON_SCALARS, promote
from . import guests
from .annotations import takes_only_arrays
from .observers import Decision, observe
from .plans import Plans
from .routes import Kind
from .routing import ADDED_OPS, OPS, detached, is_declaring_stock_ops
from .scope import ABSTRACT, current_scope

if TYPE_CHECKING:
    from .._backend import MLXBackend
    from ..engines.devices import Device

#: Raises if the values show bad input.
Verifier = Callable[[HostArray], None]
#: The least and the greatest of the values that a verifier accepts.
Bounds = tuple[int, int]
NO_FAULT: Bounds = (0, 0)
Method = TypeVar("Method", bound=Callable[..., Any])

#: The route of each stock function that has only one, and so declares none.
FIXED_ROUTES: dict[str, Kind] = {}

_EXTENSIONS = frozenset(("linalg", "fft", "special", "nn", "random"))
#: Their results depend on their arguments alone, unless they draw, and then they get no plan.
_PURE_FAMILIES = tuple(
    f"mlxbackend.ops.{one}." for one in ("standard", "linalg", "numpy", "scipy", "nn")
)
_SCALAR_KINDS = {bool: "b", int: "i", float: "f", complex: "c"}


class Family:
    """A group of ops, as a mixin of the backend or as one of its extensions, such as `linalg`."""

    #: The backend, through which ops call one another, so that they meet a subclass's overrides.
    _xp: MLXBackend
    _device: Device
    #: A call of one of its ops means the same in a saved program.
    _is_storable = True
    _plans: Plans | None = None

    @property
    def _is_metal(self) -> bool:
        return self._device._mlx_engine.traits.is_metal

    def _adopt(self, value: Any) -> Array:
        """`value` as an array of this backend. Another backend's array is shared, not copied."""
        xp = self._xp
        if type(value) is not Array or self._device._fit(value._dtype) is not value._dtype:
            return xp.asarray(value)
        return value if value._backend is xp else value._alias(xp)

    def _dtype(self, requested: DTypeLike | None, default: DType) -> DType:
        return self._device._fit(default if requested is None else as_dtype(requested))

    def _cast(self, x: Array, dtype: DType) -> Array:
        return x if x._dtype is dtype else self._xp.astype(x, dtype, copy=False)

    def _cast_by_rule(self, x: Array, dtype: DType, casting: str) -> Array:
        """`casting` names one of NumPy's rules."""
        if not self._xp.can_cast(x, dtype, casting):
            raise TypeError(f"cannot cast {x.dtype} to {dtype} by the rule {casting!r}")
        return self._cast(x, dtype)

    def _common_dtype(self, operands: Iterable[Any]) -> DType:
        """The dtype that arrays and Python scalars promote to."""
        strong, weak = [], []
        for operand in operands:
            if type(operand) is Array:
                strong.append(operand._dtype)
            else:
                weak.append(type(operand))
        if not strong:
            strong = [self._device._default(_SCALAR_KINDS[scalar]) for scalar in weak]
        return self._device._fit(promote(strong, weak))

    def _operand(self, value: Any) -> Any:
        """A Python scalar as it is, since it is weak, and all else as an array."""
        return value if type(value) in PYTHON_SCALARS else self._adopt(value)

    def _in_dtype(self, operand: Any, dtype: DType) -> Array:
        if type(operand) is Array:
            return self._cast(operand, dtype)
        return self._device._engine_for(dtype)._constant(self._xp, operand, dtype)

    def _promoted(self, *values: Any) -> list[Array]:
        """Arrays and scalars, as arrays of their common dtype."""
        operands = [self._operand(value) for value in values]
        dtype = self._common_dtype(operands)
        return [self._in_dtype(operand, dtype) for operand in operands]

    def _can_check_now(self, x: Array) -> bool:
        """Whether reading `x` is possible, and stalls no GPU."""
        is_at_hand = not self._device._is_gpu or x._engine._is_at_hand(x)
        return is_at_hand and not x._tracers & ABSTRACT

    def _check_later(
        self,
        op: str,
        result: Array,
        evidence: Array,
        verify: Verifier,
        *,
        harmless: bool = False,
        bounds: Bounds = NO_FAULT,
    ) -> None:
        """Call `verify` on the values of `evidence` when `result`, or one made from it, is read."""
        self._device._mlx_engine.check_later(op, result, evidence, verify, harmless, bounds)

    def _check(
        self, op: str, result: Array, evidence: Array, verify: Verifier, bounds: Bounds = NO_FAULT
    ) -> None:
        """Verify `evidence` now, or where that would stall a GPU, when `result` is read."""
        evidence = detached(evidence)
        if self._can_check_now(evidence):
            verify(evidence._host())
        else:
            self._check_later(op, result, evidence, verify, bounds=bounds)

    def _require(self, op: str, result: Array, holds: Array, error: Exception) -> Array:
        """`result`, which is sound only if all of `holds` is true. See `_check`."""

        def verify(values: HostArray) -> None:
            if not values.all():
                # A plan raises it again. Once dask has set up tblib, copies share their attributes.
                raise type(error)(*error.args)

        self._check(op, result, self._xp.all(holds) if holds.ndim else holds, verify, (1, 1))
        return result


class Extension(Family):
    """A family with a namespace of its own. Its ops are named `linalg.svd` and so on."""

    def __init__(self, backend: MLXBackend) -> None:
        self._xp = backend
        self._device, self._plans = backend._device, backend._plans
        self.__name__ = f"{backend.__name__}.{type(self).__name__.lower()}"


def op_name(method: Callable[..., Any]) -> str:
    """Such as "sum" or "linalg.svd". An op's module says which extension it belongs to."""
    extensions = _EXTENSIONS.intersection(method.__module__.split("."))
    return ".".join([*extensions, method.__name__.lstrip("_")])


def op(method: Method, fixed_route: Kind = "composite") -> Method:
    """Make `method` a public op.

    Its `Array` parameters arrive as arrays of this backend, whatever the caller passed, and its
    errors carry its name. If no `Op` of that name declares routes, its body is its one route.
    """
    names: dict[str, Any]
    if is_declaring_stock_ops():
        # Stock ops spell `Array` out, and give another name to one that they convert themselves.
        name, routed, names = op_name(method), OPS, {}
        FIXED_ROUTES[name] = fixed_route
    else:
        name, routed = method.__name__.lstrip("_"), ADDED_OPS
        names = getattr(inspect.unwrap(method), "__globals__", {})
    signature = inspect.signature(method)
    arrays = _array_parameters(signature, names)
    counts = _integer_parameters(signature)
    settled = scalars.rule_for(name, list(signature.parameters)[1:], fixed_route == "native")

    if getattr(signature.parameters.get("out"), "annotation", None) == "Out":
        body = _writing_out(method, signature)
    else:
        body = method

    is_pure = is_declaring_stock_ops() and method.__module__.startswith(_PURE_FAMILIES)
    is_pure &= name != "setitem"  # It has no plan, and a loop's keys would crowd out those that do.

    def run(self: Family, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        scope = current_scope()
        if scope.tape:
            return scope.tape.op(self, name, partial(public, self), args, kwargs)
        try:
            for position, keyword, is_optional in arrays:
                if position < len(args):
                    value = args[position]
                    is_ready = type(value) is Array and value._backend is self._xp
                    if not is_ready and not (is_optional and value is None):
                        args = (*args[:position], self._adopt(value), *args[position + 1 :])
                elif kwargs.get(keyword) is not None:
                    kwargs[keyword] = self._adopt(kwargs[keyword])
            for position, keyword in counts:  # NumPy's own would wrap around, as in `1 - n`.
                if position < len(args) and isinstance(args[position], np.integer):
                    args = (*args[:position], int(args[position]), *args[position + 1 :])
                elif isinstance(kwargs.get(keyword), np.integer):
                    kwargs[keyword] = int(kwargs[keyword])
            if scope.observers and name not in routed:
                decision = Decision(name, fixed_route)
                result = observe(scope, decision, lambda: body(self, *args, **kwargs))
            else:
                result = body(self, *args, **kwargs)
            if type(result) is Array and result._shape:
                return result
            return settled(result, args, kwargs)
        except guests.GuestError as error:
            return guests.run_again(error, partial(public, self), args, kwargs)
        except INPUT_ERRORS as error:
            prefix_op_name(error, name)
            raise

    @wraps(method)
    def public(self: Family, /, *args: Any, **kwargs: Any) -> Any:
        if guests.alive and name != "to_mlx" and (guest := guests.among((args, kwargs))):
            return guest.run(partial(public, self), args, kwargs)
        if is_pure and (plans := self._plans):
            return plans.run(name, run, self, args, kwargs)
        return run(self, args, kwargs)

    vars(public)["__signature__"] = signature  # Finding each again would slow the import.
    vars(public)["_is_op"] = True
    return cast(Method, public)


def _integer_parameters(signature: inspect.Signature) -> list[tuple[int, str]]:
    """The position, after `self`, and the name of each."""
    return [
        (sys.maxsize if one.kind is one.KEYWORD_ONLY else position, one.name)
        for position, one in enumerate(list(signature.parameters.values())[1:])
        if one.annotation in (int, "int", "int | None")
    ]


def _writing_out(method: Method, signature: inspect.Signature) -> Method:
    """The body sees no `out`."""
    parameter, names = signature.parameters["out"], list(signature.parameters)
    place = sys.maxsize if parameter.kind is parameter.KEYWORD_ONLY else names.index("out")

    def body(*args: Any, **kwargs: Any) -> Any:
        if place < len(args):
            return into(args[place], method(*args[:place], None, *args[place + 1 :], **kwargs))
        return into(kwargs.pop("out", None), method(*args, **kwargs))

    return cast(Method, body)


def _array_parameters(
    signature: inspect.Signature, names: dict[str, Any]
) -> list[tuple[int, str, bool]]:
    """The position and the name of each, and whether it may be None."""
    found = []
    for position, parameter in enumerate(list(signature.parameters.values())[1:]):
        is_array, allows_none = takes_only_arrays(parameter.annotation, names)
        if is_array and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            place = sys.maxsize if parameter.kind is parameter.KEYWORD_ONLY else position
            found.append((place, parameter.name, allows_none or parameter.default is None))
    return found


def view_op(method: Method) -> Method:
    """A public op that gives a view or handles data as it is, and so computes nothing."""
    return op(method, "native")
