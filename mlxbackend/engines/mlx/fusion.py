"""The routes of per-element kernels: to join a chain, to run alone, or to write a chain."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ...array.array import Array
from ...array.dtypes import DType
from ...array.views import Reshape, Transpose
from ...dispatch.routes import (
    CallCondition,
    Condition,
    Route,
    ShapeCondition,
    StaticCondition,
    kernel,
    kinds,
)
from ...dispatch.routing import forget_choices
from ...dispatch.scope import ABSTRACT, current_scope
from ...kernels.library import chain
from ...kernels.library.common import MAX_SIZE
from ...kernels.library.elementwise.operands import Launcher
from ...kernels.runtime.arrays import AnyArray
from ...kernels.runtime.recent import Recent
from . import memory, recording, views
from .evaluation import lock
from .execution import wrapped
from .recording import Link, shape_of
from .storage import Storage
from .terms import Source, Term, Window, kernel_operands, launch_arguments

if TYPE_CHECKING:
    from ..._backend import MLXBackend
    from .engine import MLXEngine


def set_fusion(enabled: bool = True, *, min_size: int = recording.DEFAULT_MIN_SIZE) -> None:
    """Choose whether a GPU fuses chains of elementwise ops, in all threads.

    A chain of at least `min_size` elements is built when it first comes, and a smaller one when it
    has come often. MLXBACKEND_FUSION=0 turns fusion off from the start.
    """
    if operator.index(min_size) < 1:
        raise ValueError(f"set_fusion: min_size must be at least 1, got {min_size}")
    recording.set_min_size(min_size if enabled else math.inf)
    forget_choices()


def _recipe(x: Array) -> views.Recipe:
    return getattr(x._held, "recipe", ())


def is_large(*operands: Array, **options: Any) -> bool:
    return recording.min_size <= math.prod(shape_of(operands))


def _fits_launch(*operands: Array, **options: Any) -> bool:
    return math.prod(shape_of(operands)) <= MAX_SIZE


def _is_outside_transforms(*operands: Array, **options: Any) -> bool:
    return not (current_scope().trace or any(x._is_traced for x in operands))


def _has_one_order(*operands: Array, **options: Any) -> bool:
    turned = [x._shape for x in operands if Transpose in map(type, _recipe(x)[-1:])]
    return not (turned and any(_is_stored(x) and x._shape in turned for x in operands))


def unless_packed(condition: CallCondition) -> CallCondition:
    """For a reason to prefer MLX's own op, which does not take the dtypes that are packed."""
    return condition._replace(applies=lambda situation: not situation.packed)


_LARGE = ShapeCondition("fusion is off, or at this size waits until a chain repeats", is_large)
IS_ON = ShapeCondition("fusion is off", lambda *_, **__: recording.min_size < math.inf)
FITS = ShapeCondition("it takes fewer than 2**31 elements", _fits_launch)
OUTSIDE_TRANSFORMS = unless_packed(
    ShapeCondition("it is for ops outside transforms", _is_outside_transforms)
)
# The shapes decide it as far as it matters: a plan's leaf takes no transposed view.
_ONE_ORDER = unless_packed(
    ShapeCondition(
        "MLX is faster where a matrix meets a transposed one",
        _has_one_order,
        advisory=True,
    )
)


_IN_COMPILE = (
    StaticCondition(
        "it is for compile on CUDA, outside grad",
        lambda s: s.traits.builds_slowly and s.tracers == ABSTRACT,
    ),
    CallCondition("it is for compile", lambda *_, **__: current_scope().is_compiled),
    IS_ON,
)


def replaces_mlxs_fusion(x: Array) -> bool:
    """Whether `compile` on the device of `x` gets its kernels from our chains."""
    return x.device._mlx_engine.traits.builds_slowly and recording.min_size < math.inf


def fused(
    name: str, *routes: Route, result: Callable[..., DType] | None = None
) -> tuple[Route, ...]:
    """The routes that add a large or compiled op `name` to a chain, and then `routes`.

    A small call joins a chain too, where MLX's op or the per-element kernel among `routes` can
    stand in for its step. `result(*operands, **options)` gives the result's dtype, where that is
    not the operands'.
    """
    letters = "".join([kind for kind, table in chain.EXPRESSIONS.items() if name in table])
    if not letters:
        return routes
    link = Link(name, result)

    def record(xp: MLXBackend, *operands: Array, **options: Any) -> Array:
        step = recording.large_step(link, xp._device._mlx_engine.processor, operands, options)
        recorded = recording.record(step, xp, operands)
        if memory.limit is not None:
            recorded._held.compute_within_limit()
        return recorded

    def linked(route: Route) -> Route:
        is_one_step = route.kind == "native" or hasattr(route.run, "launch")
        return replace(route, link=link) if is_one_step else route

    vars(record)["link"] = link  # For a plan.
    joining = partial(kernel, record, kinds(letters), FITS, on_arrays=True, takes_packed=True)
    large, compiled = joining(_LARGE, OUTSIDE_TRANSFORMS, _ONE_ORDER), joining(*_IN_COMPILE)
    return large, compiled, *map(linked, routes)


def per_element(launch: Callable[..., Any], *conditions: Condition) -> Route:
    """`launch(target, shape, operands, **options)`, which reads views and numbers in place."""

    def run(xp: MLXBackend, *operands: Array, **options: Any) -> Any:
        shape, target = shape_of(operands), xp._device._mlx_engine.processor.target
        xp._device._require_room(math.prod(shape) * operands[-1].itemsize)
        sources = [recording.source(xp._device._mlx_engine, x) for x in operands]
        return wrapped(xp, launch(target, shape, kernel_operands(sources), **options), operands)

    vars(run)["launch"] = launch  # For a step, or a plan.
    return kernel(run, *conditions, on_arrays=True, takes_packed=True, differentiable=False)


def on_views(
    launch: Callable[..., Any],
    *conditions: Condition,
    prepare: Callable[..., Launcher] | None = None,
) -> Route:
    """`launch(target, *operands, **options)`, where each operand is `Strided`.

    `prepare` takes the same, and gives a plan what repeats that launch at other offsets.
    """

    def run(xp: MLXBackend, *operands: Array, **options: Any) -> Any:
        engine = xp._device._mlx_engine
        with lock:  # A library reads buffers that another thread's export could move.
            strided = kernel_operands([_in_place(engine, x) for x in operands])
            result = launch(engine.processor.target, *strided, **options)
        return wrapped(xp, result, operands)

    def prepared(engine: MLXEngine, *_: Array, **options: Any) -> Callable[..., AnyArray]:
        target, launchers = engine.processor.own_target(), Recent[Launcher]()

        def compute(*operands: Array) -> Any:
            sources = [_in_place(engine, x) for x in operands]
            form = tuple([one.strides if type(one) is Window else None for one in sources])
            if (launcher := launchers.get(form)) is None:
                assert prepare
                launcher = launchers.keep(
                    form, prepare(target, *kernel_operands(sources), **options)
                )
            return launcher(*launch_arguments(sources))[0]

        return compute

    flags = {"on_arrays": True, "takes_packed": True, "differentiable": False}
    return kernel(run, *conditions, prepare=prepare and prepared, **flags)


def _is_stored(x: Array) -> bool:
    return not _recipe(x) and waiting_term(x) is None


def is_dense(x: Array) -> bool:
    """Whether a kernel that reads `x` in row order needs no copy of it."""
    return all(type(step) is Reshape for step in _recipe(x))


def waiting_term(x: Array) -> Term | None:
    return x._held.waiting if type(x._held) is Storage else None


def _in_place(engine: MLXEngine, x: Array) -> Source:
    return recording.window(engine, x) or engine.unwrap(x)
