"""Checks the results of users' routes and of plugins' functions, which other ops would trust.

An op declares no shapes or dtypes, so its own routes tell them, once for each signature.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..array.array import Array
from ..array.dtypes import DType
from ..array.handle import from_host
from ..array.shapes import Shape, broadcast
from .routing import Routed, detached
from .scope import ABSTRACT, changed_scope

if TYPE_CHECKING:
    from .._backend import MLXBackend

_Layout: TypeAlias = tuple[Shape, DType]
#: Whether an op gives a tuple, and the layout of each array.
_Expected: TypeAlias = tuple[bool, list[_Layout]]
_MAX_SIGNATURES = 512


class ResultCheck:
    """For one foreign route of one op. `who` names it in errors."""

    def __init__(self, op: Routed[Any], who: str) -> None:
        self._op, self._who = op, who
        self._known: dict[tuple[Any, ...], _Expected] = {}
        self._data_types: set[type] = set()

    def require_data(self, data: Any, to_numpy: Callable[[Any], Any]) -> None:
        """An engine's data may be any object, so the first of each type is read as a trial."""
        if type(data) in self._data_types:
            return
        refusal = TypeError(f"{self._who} gave a {type(data).__name__}, not data of its engine")
        try:
            # NumPy's scalars look like arrays, but take no write.
            is_sound = not np.isscalar(data) and to_numpy(data).shape == tuple(data.shape)
        except (AttributeError, TypeError) as error:
            raise refusal from error
        if not (is_sound and hasattr(data, "dtype")):
            raise refusal
        self._data_types.add(type(data))

    def __call__(
        self, xp: MLXBackend, operands: tuple[Array, ...], options: dict[str, Any], result: Any
    ) -> None:
        if any(route.in_place for route in self._op.routes):
            if result is not None and getattr(result, "_held", None) is not operands[0]._held:
                raise TypeError(f"{self._who} must write to its first operand")
            return
        for x in result if isinstance(result, tuple) else (result,):
            if not isinstance(x, Array):
                raise TypeError(f"{self._who} gave a {type(x).__name__}, not an mlxbackend array")
            if str(x.device) != str(xp._device):
                raise ValueError(f"{self._who} gave an array on {x.device}, not on {xp._device}")

        shape = None
        if _is_elementwise(self._op.name):
            shape = broadcast(*[x._shape for x in operands])
        layouts = [(x._shape if shape is None else (), x._dtype.name) for x in operands]
        key = (xp._device, repr(options), *layouts)
        if (known := self._known.get(key)) and not self._fault(result, known, shape):
            return
        # Ask again before refusing, since values decide a few shapes, as in `lstsq`.
        if shape is not None:
            operands = tuple(from_host(xp, np.ones(1), x._dtype) for x in operands)
        if expected := self._by_own_routes(xp, tuple(map(detached, operands)), options):
            if len(self._known) >= _MAX_SIGNATURES:
                self._known.clear()
            self._known[key] = expected
            if fault := self._fault(result, expected, shape):
                raise fault

    def _by_own_routes(
        self, xp: MLXBackend, operands: tuple[Array, ...], options: dict[str, Any]
    ) -> _Expected | None:
        """None where only the foreign route can take the call."""
        tracers = ABSTRACT if any(x._tracers for x in operands) else 0
        for choice in self._op.plan(xp._device, operands, options, tracers):
            if not choice.route.is_foreign and not choice.objection(operands, options):
                with changed_scope(observers=(), forbids_fallback=False, forced=None, tape=None):
                    return _layouts(choice.runner(choice.route, xp, operands, options))
        return None

    def _fault(self, result: Any, expected: _Expected, shape: Shape | None) -> Exception | None:
        found = _layouts(result)
        if _count(found) != _count(expected):
            return TypeError(f"{self._who} gave {_count(found)}, not {_count(expected)}")
        for (own_shape, own_dtype), (usual, dtype) in zip(found[1], expected[1], strict=True):
            if own_dtype is not dtype:
                return TypeError(f"{self._who} gave dtype {own_dtype}, not {dtype}")
            if self._op.data_dependent:
                if len(own_shape) != len(usual):
                    return ValueError(f"{self._who} gave {len(own_shape)} axes, not {len(usual)}")
            elif own_shape != (wanted := usual if shape is None else shape):
                return ValueError(f"{self._who} gave shape {own_shape}, not {wanted}")
        return None


def _layouts(result: Any) -> _Expected:
    is_tuple = isinstance(result, tuple)
    return is_tuple, [(x._shape, x._dtype) for x in (result if is_tuple else (result,))]


def _count(layouts: _Expected) -> str:
    return f"a tuple of {len(layouts[1])}" if layouts[0] else "one array"


@cache
def _is_elementwise(name: str) -> bool:
    """One element then tells the dtype, for every shape."""
    ufunc = getattr(np, name, None)
    is_ufunc = isinstance(ufunc, np.ufunc) and ufunc.signature is None
    return is_ufunc or name in ("astype", "complex", "round", "where") or "special." in name
