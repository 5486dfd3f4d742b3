"""The checks of arguments and the conditions on routes that all of `nn` shares."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from ...array import dtypes
from ...array.array import Array
from ...array.shapes import Shape, as_integers
from ...dispatch.family import Family, op
from ...dispatch.routes import CallCondition, ShapeCondition, on_metal, slower
from ...dispatch.scope import ABSTRACT, current_scope
from ...kernels.library.gather import MAX_SIZE

P = ParamSpec("P")
R = TypeVar("R")

#: One number for all spatial axes, or one for each.
PerAxis: TypeAlias = int | Sequence[int]

UNBATCHED = CallCondition(
    "it has no rule for vmap",
    lambda *operands, **options: not current_scope().is_batched,
    applies=lambda situation: bool(situation.tracers & ABSTRACT),
)
UNLESS_TUNED = slower("MLX's own is tuned for this GPU", lambda s: s.traits.has_tuned_layers)
#: MLX's row kernels take 32 threads for each row, along one axis of a grid of 32 bits.
FEW_ROWS = on_metal(
    ShapeCondition(
        "MLX's Metal op cannot take 2**27 rows",
        lambda x, *others, axis=-1, **options: x.size // max(x.shape[axis], 1) < 2**27,
    )
)


def kernel_takes(*sizes: int) -> bool:
    return 0 < min(sizes) <= max(sizes) <= MAX_SIZE


def with_dims(dims: int, generic: Callable[Concatenate[int, P], R]) -> Callable[P, R]:
    """The op `name{dims}d`, from `_name_nd(dims, ...)`."""

    def method(*args: P.args, **kwargs: P.kwargs) -> R:
        return generic(dims, *args, **kwargs)

    signature = inspect.signature(generic)
    parameters = list(signature.parameters.values())[1:]
    method.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    method.__name__ = method.__qualname__ = f"{generic.__name__[1:-3]}{dims}d"
    method.__doc__ = str(generic.__doc__).format(dims=dims)
    return op(method)


def floats(family: Family, **arrays: Array | None) -> list[Any]:
    """The arrays in their common dtype, which must be a real float. None stays None."""
    found = [x._dtype for x in arrays.values() if x is not None]
    if found.count(found[0]) == len(found) and found[0].kind == "f":
        return list(arrays.values())
    given = {name: x for name, x in arrays.items() if x is not None}
    for name, x in given.items():
        if x.dtype.kind != "f":
            raise TypeError(f"{name} must hold real floats, got dtype {x.dtype}")
    dtype = family._common_dtype(given.values())
    return [None if x is None else family._cast(x, dtype) for x in arrays.values()]


def widened(x: Array) -> Array:
    """`x` in float32, if it has 16 bits."""
    return x._backend._cast(x, dtypes.accumulator(x.dtype))


def integer(name: str, value: int) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None


def per_axis(name: str, value: PerAxis, dims: int, least: int = 1) -> tuple[int, ...]:
    if type(value) is int and value >= least:
        return (value,) * dims
    try:
        values = as_integers(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer or {dims} of them, got {value!r}") from None
    if len(values) not in (1, dims):
        raise ValueError(f"{name} must be an integer or {dims} of them, got {value!r}")
    if min(values) < least:
        raise ValueError(f"{name} must be at least {least}, got {value!r}")
    return values * (dims // len(values))


def require_ndim(name: str, x: Array, *allowed: int) -> None:
    if x.ndim not in allowed:
        counts = " or ".join(map(str, allowed))
        raise ValueError(f"{name} must have {counts} dimensions, got shape {x.shape}")


def require_shape(name: str, x: Array | None, shape: Shape) -> None:
    if x is not None and x.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {x.shape}")


def require_integers(name: str, x: Array) -> None:
    if x.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, got dtype {x.dtype}")


def require_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be between 0 and 1, got {value}")


def per_channel(values: Array, x: Array) -> Array:
    """A vector, shaped to broadcast along the second axis of `x`."""
    return values.reshape((values.size,) + (1,) * (x.ndim - 2))


def stored(result: Array, input: Array, inplace: bool) -> Array:
    """`result`, or with `inplace`, `input` once it holds those values."""
    if not inplace:
        return result
    input[...] = result
    return input


def looked_up(x: Array, positions: Array) -> Array:
    """From each line along the last axis, the elements at positions that are known to be in it."""
    xp = x._backend
    if not x.size or not positions.size:
        return xp.take_along_axis(x, positions, axis=-1)
    return xp._take_along_axis(x, positions, axis=x.ndim - 1)
