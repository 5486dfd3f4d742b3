"""Finds out what MLX's own transforms are doing. MLX has no query, but its refusals tell.

MLX marks each array that it traces, and an evaluation cuts the graph behind any other. An inner
transform wipes the marks of all that it passes, so no probe may evaluate a user's array plainly.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import mlx.core as mx

from ...dispatch.scope import changed_scope
from ...kernels.runtime.mlx_internals import is_about_placeholder
from ...kernels.runtime.target import as_default
from .evaluation import evaluate, start
from .processor import CPU


class Stay:
    """A thread's time inside MLX's transforms. It ends when `is_tracing` next finds none."""

    is_over = False


_thread = threading.local()


def current_stay() -> Stay:
    return vars(_thread).setdefault("stay", Stay())  # type: ignore[no-any-return]


def is_tracing() -> bool:
    """Whether this thread is inside `mx.grad`, `mx.compile` or one of their kin."""
    try:
        start(mx.stop_gradient(_leaked(_by_vjp), stream=CPU.stream))
    except ValueError:
        return True
    vars(_thread).pop("stay", Stay()).is_over = True
    return False


def start_unless_tracing(arrays: list[mx.array]) -> bool:
    if is_tracing():
        return False
    start([x for x in arrays if x.dtype == mx.float64])  # A GPU's stream cannot wait for these.
    start([x for x in arrays if x.dtype != mx.float64])
    return True


def is_marked(x: mx.array) -> bool:
    """The mark passes to a new op. Without one, MLX stops at an input that has no source."""
    try:
        start(mx.depends([_leaked(_by_vmap)], [x]))
    except (ValueError, RuntimeError) as error:
        return isinstance(error, ValueError)
    raise AssertionError("MLX has started an array that has no source")


def has_value(x: mx.array) -> bool:
    """False for what depends on a placeholder of `mx.compile` or `mx.vmap`. Else it is computed."""
    try:
        with changed_scope(in_rule=True):
            evaluate(x)
    except ValueError as error:
        if not is_about_placeholder(error):
            raise
        return False
    return True


def _by_vjp(keep: Callable[[mx.array], Any]) -> None:
    """An array that keeps its mark for good, since the backward pass never comes to it."""
    mx.vjp(lambda x: keep(mx.negative(x)) or x, [mx.array(0.0)], [mx.array(0.0)])


def _by_vmap(keep: Callable[[mx.array], Any]) -> None:
    """A placeholder, which has lost its mark and has no source."""
    mx.vmap(lambda x: keep(x) or x)(mx.array([0]))


@cache
def _leaked(transform: Callable[[Any], None]) -> mx.array:
    kept: list[mx.array] = []
    with as_default(CPU.stream):
        transform(kept.append)
    return kept[0]
