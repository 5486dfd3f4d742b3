"""Writes a program while a function runs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from traceback import walk_stack
from typing import Any

import mlx.core as mx
import numpy as np

from ...array import trees
from ...array.array import Array
from ...array.dtypes import DType, as_dtype
from ...array.errors import TraceError
from ...array.handle import HostArray
from ...dispatch.family import Family
from ...dispatch.scope import changed_scope
from ...engines.devices import Device
from ...transforms.taping import TRANSFORMS
from . import containers, lengths
from .program import Json, Program


class ProgramWriter:
    def __init__(self, batch_axes: Sequence[int | None]) -> None:
        """Takes the axis to leave open of each array among the arguments."""
        self.program, self._batch_axes = Program(), batch_axes
        self._has_batch = any(axis is not None for axis in batch_axes)
        #: By the array's id. Each array is held, so that no id is used again.
        self._known: dict[int, tuple[Array, Json]] = {}
        #: For each array with symbols in its shape, by its id: the one that ops get.
        self._originals: dict[int, Array] = {}
        self._calls: list[Json] = []
        #: By the id of each requirement, the user's line that made it.
        self.places: dict[int, str] = {}

    def block(self, function: Callable[..., Any], into: dict[str, Json]) -> Callable[..., Any]:
        """`function`, of which a run is written `into` a block."""

        def recorded(*args: Any, **kwargs: Any) -> Any:
            outer_calls, self._calls = self._calls, []
            outer_known = dict(self._known)
            try:
                if self._has_batch:
                    axes = self._batch_axes if into is self.program.main else None
                    (args, kwargs), into["parameters"] = self._opened([args, kwargs], axes)
                else:
                    into["parameters"] = self._encode([args, kwargs], defines=True)
                with changed_scope(tape=self):
                    result = function(*args, **kwargs)
                into["calls"], into["result"] = self._calls, self._encode(result)
            finally:
                self._calls, self._known = outer_calls, outer_known
            return trees.map_arrays(self._original, result) if self._has_batch else result

        return recorded

    def op(self, family: Family | None, name: str, run: Callable[..., Any], *call: Any) -> Any:
        """Make and write one call. `call` is its arguments and its keywords."""
        if family and not family._is_storable:
            raise _foreign("a generator of your own")
        where = {"on": self._encode(family._device)} if family else {}
        return self._call({"op": name, **where}, run, *call)

    def transform(
        self, name: str, function: Callable[..., Any], options: dict[str, Any], *call: Any
    ) -> Any:
        body: dict[str, Json] = {}
        run = TRANSFORMS[name](self.block(function, body), **options)
        return self._call({"op": name, "options": self._encode(options), "body": body}, run, *call)

    def _call(self, head: Json, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        arguments = self._encode([args, kwargs])
        is_open = self._has_batch and ("body" in head or lengths.is_open([args, kwargs]))
        if is_open and "body" in head:  # A symbol goes on to the user's function.
            args, kwargs = trees.map_arrays(self._original, [args, kwargs])
        elif is_open:
            args, kwargs = lengths.concrete([args, kwargs], self._original)
        with changed_scope(tape=None):
            result = run(*args, **kwargs)
        if result is None or trees.arrays_of(result):
            if is_open:
                result, results = self._opened(result)
            else:
                results = self._encode(result, defines=True)
            self._calls.append({**head, "arguments": arguments, "results": results})
        elif is_open and isinstance(result, int | tuple):  # As from `size` or `shape`.
            self._require({"call": {**head, "arguments": arguments}}, result)
        return result

    def _opened(self, tree: Any, axes: Sequence[int | None] | None = None) -> tuple[Any, Json]:
        """Defines the arrays, as handles with a symbol for each length or for that of `axes`."""
        originals, structure = trees.flatten(tree)
        handles = [x._alias(x._backend) for x in originals]
        encoded = self._encode(opened := trees.unflatten(structure, handles), defines=True)
        writer = lengths.Writer(self._encode, self._require)
        for position, (x, handle) in enumerate(zip(originals, handles, strict=True)):
            self._originals[id(handle)], number = x, self._known[id(handle)][1]["value"]
            shape: list[Any] = [
                lengths.Symbol({"length": [number, axis]}, length, writer)
                if axes is None or axes[position] == axis
                else length
                for axis, length in enumerate(x._shape)
            ]
            handle._shape = tuple(shape)
        return opened, encoded

    def _original(self, x: Array) -> Array:
        return self._originals[id(x)] if lengths.is_open(x) else x

    def _require(self, formula: Json, value: Any) -> None:
        self._calls.append(requirement := {"require": formula, "equals": self._encode(value)})
        self.places[id(requirement)] = _users_line()

    def _encode(self, value: Any, defines: bool = False) -> Json:
        def each(items: Any) -> list[Json]:
            return [self._encode(item, defines) for item in items]

        if isinstance(value, Array):
            return self._define(value) if defines else self._refer(value)
        if isinstance(value, lengths.Symbol):
            return value.formula
        if isinstance(value, mx.array):
            raise _foreign("an mx.array")
        if isinstance(value, np.ndarray | np.generic):
            return {"numpy": self._constant(np.array(value, order="C"))}
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            return {"float": value.hex()}
        if isinstance(value, complex):
            return {"complex": each([value.real, value.imag])}
        kind, is_builtin = trees.kind_of(value.__class__), isinstance(value, list | tuple | dict)
        # Where values are defined, their places in a named tuple are enough.
        if kind and (not is_builtin or (not defines and hasattr(value, "_fields"))):
            name, (children, rest) = containers.name_of(type(value)), kind.split(value)
            self.program.classes[name] = type(value)
            pairs = [
                [self._encode(key), self._encode(one, defines)] for key, one in children.items()
            ]
            return {"container": [name, self._encode(rest), {"dict": pairs}]}
        if isinstance(value, list):
            return each(value)
        if isinstance(value, tuple):
            return {"tuple": each(value)}
        if isinstance(value, dict):
            # In the order of their keys, so that the order of keywords makes no difference.
            keys = sorted(value, key=repr) if defines else list(value)
            return {"dict": [each([key, value[key]]) for key in keys]}
        if isinstance(value, slice | range):
            return {type(value).__name__: each([value.start, value.stop, value.step])}
        if value is ...:
            return {"ellipsis": None}
        if isinstance(value, Device):
            return {"device": [value.kind, value.precision]}
        if isinstance(value, DType | np.dtype | mx.Dtype | type):
            return {"dtype": as_dtype(value).name}
        raise TypeError(f"an executable cannot hold a {type(value).__name__}")

    def _define(self, x: Array) -> Json:
        self.program.types.append((x.dtype.name, list(x.shape)))
        self._known[id(x)] = x, {"value": len(self.program.types) - 1}
        return self._known[id(x)][1]

    def _refer(self, x: Array) -> Json:
        if id(x) not in self._known:
            if x._is_traced:
                raise _foreign("a result of your own kernel or rule")
            number = self._constant(np.array(x._host(), order="C"))
            self._known[id(x)] = x, {"constant": [number, x.dtype.name, self._encode(x.device)]}
        return self._known[id(x)][1]

    def _constant(self, values: HostArray) -> int:
        self.program.constants.append(values)
        return len(self.program.constants) - 1


def _foreign(what: str) -> TraceError:
    return TraceError(f"an executable holds only calls of the namespace, and cannot hold {what}")


def _users_line() -> str:
    frame, line = next(
        one
        for one in walk_stack(sys._getframe())
        if one[0].f_globals.get("__name__", "").partition(".")[0] != "mlxbackend"
    )
    return f"{frame.f_code.co_filename}, line {line}"
