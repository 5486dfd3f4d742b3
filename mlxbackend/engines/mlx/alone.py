"""Runs one elementwise op by its own route, on sources as a term holds them."""

from __future__ import annotations

import math
from typing import Any

import mlx.core as mx

from ...array.shapes import Shape
from ...dispatch.routes import Route
from ...kernels.runtime.arrays import AnyArray, bits_of
from . import views
from .constants import RESIDENT_SIZE, Constant
from .processor import Processor
from .terms import Alone, Window, kernel_operands
from .transfer import dense


def runner(route: Route, processor: Processor, shape: Shape, **options: Any) -> Alone:
    """For MLX's own op or a per-element kernel, outside transforms."""
    if route.kind == "native":
        return _natively(route, processor, shape, options)
    launch, target = vars(route.run)["launch"], processor.own_target()
    return lambda sources: launch(target, shape, kernel_operands(sources), **options)


def reader(processor: Processor) -> Alone:
    """For a step that only reads one element."""
    stream = processor.stream

    def run(sources: list[Any]) -> AnyArray:
        (window,) = sources
        return dense(views.read(window.layout.recipe, window.base, processor), stream)

    return run


def _natively(route: Route, processor: Processor, shape: Shape, options: dict[str, Any]) -> Alone:
    function, stream, is_cuda = route.run, processor.stream, processor.is_cuda
    takes_residents = is_cuda and math.prod(shape) >= RESIDENT_SIZE

    def run(sources: list[Any]) -> AnyArray:
        arrays, parts = [], []
        for one in sources:
            if type(one) is Constant:
                one = one.resident(stream) if takes_residents else one.data
            elif type(one) is Window:
                layout = one.layout
                one = bits_of(views.read(layout.recipe, one.base, processor))
                if not route.takes_offsets:
                    one = views.aligned(one, layout, processor)
                elif is_cuda:
                    parts.append(one)
            arrays.append(one)
        return holding(function(*arrays, **options, stream=stream), parts)

    return run


def holding(result: Any, slices: list[mx.array]) -> AnyArray:
    """Unless they are held, MLX may put the result in the place of one, at its offset."""
    held: AnyArray = mx.depends([result], slices)[0] if slices else result
    return held
