"""Lengths that a program leaves open, so that it takes a batch of any size.

While a function is recorded, the shapes of its batched arrays hold symbols. Arithmetic on them is
written into the program. Where Python needs the number itself, as for a branch or a loop, the
program gets a requirement that the answer be the same, so no other length can go wrong silently.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...array import trees
from ...array.array import Array
from ...array.foreign import SymbolicNumber
from ...array.shapes import as_axis

_ARITHMETIC = ("add", "sub", "mul", "floordiv", "truediv", "mod", "pow")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
#: What a program may apply to lengths.
OPERATORS = {name: getattr(operator, name) for name in (*_ARITHMETIC, *_COMPARISONS)}


class Batched:
    """An example argument whose length along one axis is left open."""

    def __init__(self, array: Array, axis: int) -> None:
        self.array, self.axis = array, axis


def batch_axis(tree: Any, /, axis: int = 0) -> Any:
    """Marks example arguments of `compile_ahead`, whose executable then takes any length there.

    `tree` is an array or a container of them. All marked axes share one length.
    """
    trees.require_arrays(tree, "the argument", "batch_axis: cannot mark {}; pass an array")
    return trees.map_arrays(lambda x: Batched(x, as_axis(axis, x.ndim)), tree)


class Symbol(SymbolicNumber):
    """A number that depends on the length of the batch."""

    #: NumPy's scalars then leave their operators to ours.
    __array_priority__ = 50

    def __init__(self, formula: Any, example: Any, writer: Writer) -> None:
        self.formula, self.example, self._writer = formula, example, writer

    def _applied(self, name: str, *operands: Any) -> Symbol:
        formula = {"apply": [name, *map(self._writer.encode, operands)]}
        return Symbol(formula, OPERATORS[name](*concrete(operands)), self._writer)

    def _fixed(self) -> Any:
        self._writer.require(self.formula, self.example)
        return self.example

    def __index__(self) -> int:
        return operator.index(self._fixed())

    def __int__(self) -> int:
        return int(self._fixed())

    def __float__(self) -> float:
        return float(self._fixed())

    def __hash__(self) -> int:
        return hash(self._fixed())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._fixed(), dtype)

    def __bool__(self) -> bool:
        return bool(operator.ne(self, 0))

    def __neg__(self) -> Symbol:
        return self._applied("sub", 0, self)

    def __repr__(self) -> str:
        return f"<{self.example} or other>"


class Writer(NamedTuple):
    """What a symbol needs of the program that is being written."""

    encode: Callable[[Any], Any]
    #: Takes a formula, and the value that it must have.
    require: Callable[[Any, Any], None]


def _operator(name: str, is_reflected: bool = False) -> Callable[[Symbol, Any], Any]:
    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Symbol | int | float | np.integer | np.floating):
            return NotImplemented
        result = self._applied(name, *((other, self) if is_reflected else (self, other)))
        return bool(result._fixed()) if name in _COMPARISONS else result

    return method


for _name in OPERATORS:
    setattr(Symbol, f"__{_name}__", _operator(_name))
for _name in _ARITHMETIC:
    setattr(Symbol, f"__r{_name}__", _operator(_name, is_reflected=True))


def concrete(tree: Any, arrays: Callable[[Array], Array] = lambda x: x) -> Any:
    """With its example in the place of each symbol."""

    def example(leaf: Any) -> Any:
        if isinstance(leaf, slice):
            return slice(*concrete((leaf.start, leaf.stop, leaf.step), arrays))
        return arrays(leaf) if isinstance(leaf, Array) else leaf.example

    return trees.map_arrays(example, tree, (Symbol, slice, Array))


def is_open(tree: Any) -> bool:
    """Whether it holds a symbol, or an array with one in its shape."""

    def has_symbol(leaf: Any) -> bool:
        if isinstance(leaf, slice):
            return is_open((leaf.start, leaf.stop, leaf.step))
        return isinstance(leaf, Symbol) or Symbol in map(type, leaf._shape)

    return any(map(has_symbol, trees.flatten(tree, (Symbol, slice, Array))[0]))
