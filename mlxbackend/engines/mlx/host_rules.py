"""Runs a NumPy function under `grad`, and notes its first derivative.

From one such function to the next, values and cotangents stay in NumPy, with no copy and no wait.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import Shape
from ...array.views import Reshape, Slice, Transpose, ViewStep
from ...dispatch.routing import detached
from ..base import QUIET
from . import views, waypoints
from .host_results import HostResult, Link, Node, Rule
from .storage import Storage

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: A new array, and a rule for each operand of floats.
Ruled: TypeAlias = tuple[HostArray, Sequence[Rule]]


def with_host_rules(
    xp: MLXBackend,
    function: Callable[..., Ruled],
    operands: Sequence[Array],
    options: dict[str, Any],
) -> Array:
    """For the CPU, under one `grad` and no other transform."""
    engine, dtype = xp._device._mlx_engine, operands[0]._dtype
    given, traced = [], []
    for i, x in enumerate(operands):
        if x._tracers:
            traced.append(i)
            given.append(values_of(x))
        else:
            given.append(x._host())
    values, rules = QUIET.copy().run(function, *given, **options)
    values, processor = np.asarray(values), engine.processor
    node = Node(values.shape, processor.stream, [link_to(operands[i], rules[i]) for i in traced])
    storage = Storage(result := HostResult(values, dtype._mlx, node), engine.storages(operands))
    storage.known = result
    if storage.depth >= waypoints.SPACING:
        node.place, storage.depth = waypoints.marked(node.placed(), processor.stream), 0
    storage.add_result(processor)
    return Array(xp, engine, storage, dtype, values.shape)


def values_of(traced: Array) -> HostArray:
    if known := (own := traced._held).storage.known:
        return views.view(own.recipe, known.values) if own.recipe else known.values
    return detached(traced)._host()


def node_of(traced: Array) -> Node | None:
    """Where its cotangent can go without passing through MLX."""
    known, recipe = traced._held.storage.known, traced._held.recipe
    is_simple = not recipe or {Reshape, Slice, Transpose}.issuperset(map(type, recipe))
    return known.node if known and is_simple else None


def link_to(traced: Array, rule: Rule) -> Link:
    """`rule` gives the cotangent of `traced`, which may be a view of what the link leads to."""
    if not (node := node_of(traced)):
        return traced.device._mlx_engine.unwrap(traced), rule
    if not traced._held.recipe:
        return node, rule
    shape, undone = node.shape, []
    for step in traced._held.recipe:
        undone.append((step, shape))
        shape = step.shape_from(shape)

    def of_base(seed: HostArray) -> HostArray:
        cotangent = rule(seed)
        for step, parent in reversed(undone):
            cotangent = _before(step, parent, cotangent)
        return cotangent

    return node, of_base


def _before(step: ViewStep, parent: Shape, cotangent: HostArray) -> HostArray:
    if type(step) is Transpose:
        return cotangent.transpose(step.inverse)
    if type(step) is Reshape:
        return cotangent.reshape(parent)
    whole = np.zeros(parent, cotangent.dtype)
    step(whole)[...] = cotangent
    return whole
