"""The routes that the methods share, and their handling of stacks and of errors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError

from ....array.array import Array
from ....array.shapes import broadcast
from ....dispatch.routes import (
    FLOAT32,
    CallCondition,
    Condition,
    Route,
    ShapeCondition,
    StaticCondition,
    kernel,
)
from ....dispatch.routing import TupleOp
from ....dispatch.scope import ABSTRACT
from ....engines.mlx.evaluation import lock
from ....kernels.library.common import MAX_SIZE

Arrays: TypeAlias = tuple[Array, ...]

#: The columns that a kernel takes of a tall matrix, and the side up to which one launch solves.
PANEL, BLOCK = 32, 128
#: The side up to which one threadgroup takes a Cholesky factor, and that of a triangle that one
#: launch solves. A strip has as many columns.
CORNER, STRIP = 256, 512
#: A library takes one matrix at a time.
_FEW_MATRICES = 16

HAS_LIBRARY = StaticCondition(
    "it is for CUDA's libraries, outside compile and vmap",
    lambda s: s.traits.has_libraries and not s.tracers & ABSTRACT,
)


def count_of(x: Array) -> int:
    return math.prod(x.shape[:-2])


def suits(reason: str, holds: Callable[[int, int, int], bool]) -> Condition:
    """Advice from the first operand's number of matrices, rows and columns."""
    return ShapeCondition(
        reason, lambda x, *_, **__: holds(count_of(x), *x.shape[-2:]), advisory=True
    )


FEW = suits("the matrices are many", lambda count, rows, columns: count <= _FEW_MATRICES)
IS_BLOCK = suits("the matrix is large", lambda count, *sides: max(sides) <= BLOCK)
IS_PANEL = suits("the matrix has many columns", lambda count, rows, columns: columns <= PANEL)
IS_STRIP = (
    FLOAT32,
    ShapeCondition("the matrix is wide", lambda x: x.shape[-1] <= x.shape[-2]),
    suits("the matrix has many columns", lambda count, rows, columns: columns <= STRIP),
)


def _fits(*operands: Array, width: int = 0, **options: Any) -> bool:
    """With a workspace of two matrices and two columns."""
    return all(2 * x.size + x.size // x.shape[-1] * (width + 2) <= MAX_SIZE for x in operands)


_FITS = ShapeCondition("the stack is too large", _fits)


def by_kernel(run: Callable[..., Any], *conditions: Condition) -> Route:
    return kernel(run, _FITS, *conditions, takes_packed=True)


def by_library(run: Callable[..., Any], *conditions: Condition) -> Route:
    def locked(*arguments: Any, **options: Any) -> Any:
        with lock:  # Another thread's export could move a buffer.
            return run(*arguments, **options)

    return kernel(locked, HAS_LIBRARY, *conditions, takes_packed=True)


def library_call(name: str, run: Callable[..., Any]) -> Callable[..., tuple[Array, ...]]:
    """For a routine whose operands or results need other ops."""
    return TupleOp(f"linalg.{name}", by_library(run)).run


def first_half(size: int, leaf: int) -> int:
    """A whole number of leaves, where there are several."""
    return -(-size // (2 * leaf)) * leaf if size > leaf else size // 2


def left_columns(rows: int, columns: int) -> int:
    """Those that a method by halves factors first."""
    return rows if columns > rows else first_half(columns, STRIP if columns > STRIP else PANEL)


def with_zeros(x: Array, *, above: int = 0, left: int = 0) -> Array:
    xp, (*stack, rows, columns) = x._backend, x.shape
    if not (above or left):
        return x
    shape = (*stack, above, columns) if above else (*stack, rows, left)
    return xp.concat([xp.zeros(shape, dtype=x.dtype), x], axis=-2 if above else -1)


def for_each_system(solve: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    """`solve` takes stacks of one shape. A `b` of one axis is a column."""
    xp = a._backend
    if b.ndim == 1:
        return for_each_system(solve, a, b[:, None])[..., 0]
    if a.shape[:-2] == b.shape[:-2]:
        return solve(a, b)
    if a.ndim == 2:  # One matrix takes all the columns at once.
        columns = xp.moveaxis(b, -2, 0)
        solved = solve(a, columns.reshape(len(a), b.size // len(a)))
        return xp.moveaxis(solved.reshape(columns.shape), 0, -2)
    stack = broadcast(a.shape[:-2], b.shape[:-2])
    return solve(*(xp.broadcast_to(x, stack + x.shape[-2:]) for x in (a, b)))


def checked(name: str, result: Array, is_sound: Array, complaint: str) -> Array:
    """On a GPU, the LinAlgError comes when `result` is read."""
    return result._backend._require(f"linalg.{name}", result, is_sound, LinAlgError(complaint))


def _largest(x: Array) -> Array:
    return x._backend.max(x._backend.abs(x), axis=(-2, -1), keepdims=True)


def is_moderate(x: Array, *others: Array, **options: Any) -> bool:
    """cuSOLVER does not scale, and can lose a NaN or take it for a zero. This waits, as it does."""
    largest = _largest(x)._host()
    limit = np.finfo(largest.dtype).max ** 0.3
    return bool(np.all((largest == 0) | ((largest > 1 / limit) & (largest < limit))))


MODERATE = CallCondition("the entries are huge, tiny or not finite", is_moderate)


def moderated(x: Array) -> tuple[Array, Array | None]:
    """Each matrix over its scale, if any needs one. One that is not finite has zeros, and NaN."""
    if is_moderate(x):
        return x, None
    xp, largest = x._backend, _largest(x)
    scale = xp.where(xp.isfinite(largest), xp.where(largest == 0, 1, largest), math.nan)
    return xp.where(xp.isnan(scale), 0, x / scale), scale
