"""Makes the calls of a program again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ...array.array import Array
from ...array.dtypes import as_dtype
from ...array.shapes import Shape
from ...dispatch.scope import changed_scope
from ...engines.devices import Device
from ...transforms.taping import TRANSFORMS, TREE_FUNCTIONS
from . import containers, lengths
from .listing import requirement_text
from .program import Json, Program

if TYPE_CHECKING:
    from ..._backend import MLXBackend


class UnmetRequirement(ValueError):
    """The recorded function would have taken another path for a batch of this length."""

    def __init__(self, requirement: Json, text: str) -> None:
        super().__init__(f"the function was recorded for batches in which {text}")
        self.requirement = requirement


class Player:
    def __init__(self, program: Program, xp: MLXBackend) -> None:
        self._program, self._xp = program, xp
        self._arrays: dict[int, Array] = {}
        #: Of each value, in the last run.
        self.shapes: dict[int, Shape] = {}

    def block(self, block: Json, outer: dict[int, Array]) -> Callable[..., Any]:
        def run(*args: Any, **kwargs: Any) -> Any:
            values = dict(outer)
            self._bind(block["parameters"], [args, kwargs], values)
            for call in block["calls"]:
                if "require" in call:
                    self._check(call, values)
                else:
                    self._bind(call["results"], self._result(call, values), values)
            return self.decode(block["result"], values)

        return run

    def _result(self, call: Json, values: dict[int, Array]) -> Any:
        arguments, keywords = self.decode(call["arguments"], values)
        return self._function(call, values)(*arguments, **keywords)

    def _check(self, requirement: Json, values: dict[int, Array]) -> None:
        formula = requirement["require"]
        if "call" in formula:
            found = self._result(formula["call"], values)
        else:
            found = self.decode(formula, values)
        if found != self.decode(requirement["equals"], values):
            raise UnmetRequirement(requirement, requirement_text(self._program, requirement))

    def _bind(self, pattern: Json, value: Any, values: dict[int, Array]) -> None:
        for number, x in _numbered(pattern, value):
            if x.ndim != (ndim := len(self._program.types[number][1])):  # As after `squeeze()`.
                raise UnmetRequirement(None, f"v{number} has {ndim} axes")
            values[number], self.shapes[number] = x, x.shape

    def decode(self, item: Json, values: Any) -> Any:
        if isinstance(item, list):
            return [self.decode(one, values) for one in item]
        if not isinstance(item, dict):
            return item
        ((tag, content),) = item.items()
        makers: dict[str, Callable[[Any], Any]] = {
            "value": values.__getitem__,
            "constant": lambda parts: self._array(*parts),
            "numpy": lambda number: self._program.constants[number][()],
            "float": float.fromhex,
            "complex": lambda parts: complex(*parts),
            "tuple": tuple,
            "dict": dict,
            "container": lambda parts: containers.built(self._program.classes, *parts),
            "slice": lambda parts: slice(*parts),
            "range": lambda parts: range(*parts),
            "ellipsis": lambda _: ...,
            "device": lambda parts: self._device(*parts),
            "dtype": as_dtype,
            "length": lambda parts: values[parts[0]].shape[parts[1]],
            "apply": lambda parts: (
                None if None in parts else lengths.OPERATORS[parts[0]](*parts[1:])
            ),
        }
        return makers[tag](self.decode(content, values))

    def _function(self, call: Json, values: dict[int, Array]) -> Any:
        name = call["op"]
        if "body" in call:
            options = self.decode(call["options"], values)
            return TRANSFORMS[name](self.block(call["body"], values), **options)
        if "on" not in call:
            return TREE_FUNCTIONS[name]
        if not self._xp._has_op(name):
            raise ValueError(f"the program calls {name!r}, which this release does not have")
        return self._xp._on(self.decode(call["on"], values))._function(name)

    def _device(self, kind: str, precision: Any) -> Device:
        own = self._xp._device
        return Device(kind, own.index if kind == own.kind else 0, precision)

    def _array(self, number: int, dtype: str, device: Device) -> Array:
        if number not in self._arrays:
            with changed_scope(trace=None, tracers=0):  # It outlives this trace.
                values = self._program.constants[number]
                self._arrays[number] = self._xp.asarray(values, dtype=dtype, device=device)
        return self._arrays[number]


def _numbered(pattern: Json, value: Any) -> Iterator[tuple[int, Array]]:
    """The arrays in `value`, with the numbers that stand in their places in `pattern`."""
    if isinstance(pattern, dict) and "value" in pattern:
        yield pattern["value"], value
    elif isinstance(pattern, dict) and "dict" in pattern:
        for (_, part), key in zip(pattern["dict"], sorted(value, key=repr), strict=True):
            yield from _numbered(part, value[key])
    elif isinstance(pattern, dict) and "container" in pattern:
        children = containers.children_of(value)
        for key, part in pattern["container"][2]["dict"]:
            yield from _numbered(part, children[key])
    elif isinstance(pattern, list) or (isinstance(pattern, dict) and "tuple" in pattern):
        parts = pattern if isinstance(pattern, list) else pattern["tuple"]
        if len(parts) != len(value):
            raise UnmetRequirement(None, f"a call gives {len(parts)} arrays")
        for part, item in zip(parts, value, strict=True):
            yield from _numbered(part, item)
