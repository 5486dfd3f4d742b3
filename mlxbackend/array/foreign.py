"""Operators between our arrays and other objects, and NumPy's ufuncs on our arrays."""

from __future__ import annotations

import numbers
import operator
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from .errors import TraceError
from .handle import Handle, from_host

if TYPE_CHECKING:
    from .array import Array


class SymbolicNumber:
    """One that an op gets only as its value, as a length of an executable's batch."""


#: What operators hand to an op without a second look.
NUMBERS = (int, float, complex, np.number, np.bool_, mx.array, SymbolicNumber)
_DATA = (np.ndarray, np.generic, list, tuple, range)
#: An object with one of these compares itself with arrays, as `pytest.approx` does.
_PROTOCOLS = ("__array_ufunc__", "__array_priority__", "__array_namespace__", "__dlpack__")
_EQUALITIES = {"equal": operator.eq, "not_equal": operator.ne}
_ORDERS = {
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
#: For each ufunc behind an operator of NumPy's, our method that takes the operands reversed.
_REFLECTED: dict[np.ufunc, str] = {
    np.add: "__radd__", np.subtract: "__rsub__", np.multiply: "__rmul__",
    np.divide: "__rtruediv__", np.floor_divide: "__rfloordiv__", np.remainder: "__rmod__",
    np.divmod: "__rdivmod__", np.power: "__rpow__", np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__", np.bitwise_or: "__ror__", np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__", np.right_shift: "__rrshift__",
    np.equal: "__eq__", np.not_equal: "__ne__", np.less: "__gt__", np.less_equal: "__ge__",
    np.greater: "__lt__", np.greater_equal: "__le__",
}  # fmt: skip


def apply_operator(op: str, x: Array, other: Any, reflected: bool) -> Any:
    """The operator behind `op`, for an operand that is neither our array nor a plain number."""
    if isinstance(other, Handle):  # One of `mlxbackend.numpy`.
        return NotImplemented
    if not isinstance(other, _DATA):
        return _compare(op, x, other)
    is_count = op == "multiply" and x._is_scalar and x._dtype.kind in "iu"
    if is_count and isinstance(other, list | tuple):
        return NotImplemented  # The sequence repeats itself.
    function = getattr(x._backend, op)
    try:
        return function(other, x) if reflected else function(x, other)
    except TypeError:  # Such as strings, or a list that holds None.
        if op not in _EQUALITIES:
            raise
    return _compare_on_host(op, x, other)


def _compare(op: str, x: Array, other: Any) -> Any:
    if op in _ORDERS and isinstance(other, numbers.Number):
        return _compare_on_host(op, x, other)
    if op not in _EQUALITIES or any(hasattr(other, name) for name in _PROTOCOLS):
        return NotImplemented
    if other is not None and not isinstance(other, str):
        return _compare_on_host(op, x, other)
    # These equal no number, so the values need not be read, and may be traced.
    return NotImplemented if x._is_scalar else x._backend.full(x._shape, op != "equal")[()]


def _compare_on_host(op: str, x: Array, other: Any) -> Array:
    return from_host(x._backend, np.array((_EQUALITIES | _ORDERS)[op](x._read(op), other), bool))


def apply_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """NumPy's operators come here as plain calls, and its in-place ones with `out`.

    The first stay on our device. All else is NumPy's work, on what `np.asarray` gives.
    """
    is_operator = method == "__call__" and not options and ufunc in _REFLECTED
    is_plain = isinstance(inputs[0], np.ndarray | np.generic) and not hasattr(inputs[0], "mask")
    if is_operator and is_plain:
        return getattr(inputs[1], _REFLECTED[ufunc])(inputs[0])
    targets = inputs[:1] if method == "at" else options.get("out", ())
    if targets and any(isinstance(x, Handle) and x._is_traced for x in inputs):
        raise TraceError(
            f"np.{ufunc.__name__} cannot write a traced array's values in place;"
            " for `total += x` on a NumPy array, write `total = total + x`"
        )
    ours = [x for x in targets if isinstance(x, Handle)]
    for x in ours:
        x._require_writable()
    buffers = {id(x): np.array(x) for x in ours}

    def on_host(x: Any) -> Any:
        if not isinstance(x, Handle):
            return x
        return buffers[id(x)] if id(x) in buffers else np.asarray(x)

    options = {
        name: tuple(map(on_host, value)) if name == "out" else on_host(value)
        for name, value in options.items()
    }
    results = getattr(ufunc, method)(*map(on_host, inputs), **options)
    for x in ours:
        x._array[...] = buffers[id(x)]
    owners = {id(buffers[id(x)]): x for x in ours}
    if isinstance(results, tuple):
        return tuple([owners.get(id(one), one) for one in results])
    return owners.get(id(results), results)


def for_pandas(ufunc: Any, operands: tuple[Any, ...]) -> Any:
    """NumPy's result, since pandas stores it in a frame without a look at its type."""
    return ufunc(*_on_host(operands))


def apply_function(function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """What NumPy does for a type that does not take its functions over."""
    if all(issubclass(one, Handle | np.ndarray) for one in types):
        return getattr(function, "_implementation", function)(*args, **kwargs)
    return function(*_on_host(args), **{name: _on_host(x) for name, x in kwargs.items()})


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_on_host(item) for item in value] if any(map(_holds_ours, value)) else value
    return np.asarray(value) if isinstance(value, Handle) else value


def _holds_ours(value: Any) -> bool:
    return (
        any(map(_holds_ours, value))
        if isinstance(value, list | tuple)
        else isinstance(value, Handle)
    )
