"""Runs MLX's ops and our kernels: unwraps the operands, and wraps the results."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import mlx.core as mx

from ...array.shapes import broadcast
from ...dispatch.routes import Kind, Route, Runner, Stage
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, current_scope
from ...kernels.runtime.arrays import AnyArray
from ..base import Operands, Options, run_on_arrays, run_on_host
from . import alone, pacing, recording
from .batching import run_aligned, run_in_loop
from .broadcasts import broadcast_to
from .constants import RESIDENT_SIZE, Constant
from .processor import CPU, Processor
from .storage import View
from .transfer import dense, handed_over

if TYPE_CHECKING:
    from ..._backend import MLXBackend
    from .engine import MLXEngine


def stages(processor: Processor, tracers: int) -> Sequence[Stage]:
    """A GPU tries its own routes, and then the CPU's."""
    is_gpu = processor.traits.is_gpu
    on_host: dict[Kind, Runner] = {"host": run_in_loop if tracers & ABSTRACT else run_on_host}
    in_numpy = Stage(on_host, CPU.traits, is_fallback=is_gpu)
    if not is_gpu:
        runners: dict[Kind, Runner] = {"native": run_native, "composite": run_on_arrays}
        if tracers & ABSTRACT:
            return [Stage(runners, CPU.traits), in_numpy]
        return [Stage(runners | on_host, CPU.traits)]
    is_stopped = processor.is_simulator and tracers & ABSTRACT
    own = Stage(
        {
            "native": partial(_run_or_record, run_native),
            "kernel": partial(_run_or_record, _run_kernel),
            "composite": run_on_arrays,
        },
        processor.traits,
        stops_kernels="the simulator cannot run under compile or vmap" if is_stopped else None,
    )
    in_mlx = Stage(
        {"native": _run_on_cpu, "composite": run_on_arrays}, CPU.traits, is_fallback=True
    )
    return [own, in_mlx, in_numpy] if tracers else [own, in_numpy, in_mlx]


def run_native(route: Route, xp: MLXBackend, operands: Operands, options: Options) -> Any:
    return wrapped(xp, call_native(route, xp._device._mlx_engine, operands, options), operands)


def call_native(route: Route, engine: MLXEngine, operands: Operands, options: Options) -> Any:
    tracers = current_scope().tracers
    stream, at_any_offset = engine.processor.stream, route.takes_offsets and not tracers
    arrays = [engine.unwrap(x, at_any_offset or route.only_copies) for x in operands]
    parts = []
    for i, x in enumerate(operands if engine.processor.is_cuda else ()):
        if type(x._held) is Constant and _is_large(operands, options):
            arrays[i] = x._held.resident(stream)
            if tracers & ABSTRACT:  # Behind an op, it is no constant for `compile` to print.
                arrays[i] = dense(arrays[i], stream)
        elif at_any_offset and type(x._held) is View and type(arrays[i]) is mx.array:
            parts.append(arrays[i])
    if route.broadcasts and tracers & DIFFERENTIATED:
        shape = broadcast(*[x._shape for x in operands])
        for i, x in enumerate(operands):
            if x._shape != shape and x._tracers & DIFFERENTIATED:
                arrays[i] = broadcast_to(arrays[i], shape, stream)
    if tracers & ABSTRACT:
        return run_aligned(route, arrays, options, stream)
    return alone.holding(route.run(*arrays, **options, stream=stream), parts)


def _is_large(operands: Operands, options: Options) -> bool:
    shapes = [x._shape for x in operands] + [options.get("shape", ())]
    return max(map(math.prod, shapes)) >= RESIDENT_SIZE


def _run_or_record(
    run: Runner, route: Route, xp: MLXBackend, operands: Operands, options: Options
) -> Any:
    processor = xp._device._mlx_engine.processor
    if route.link and (step := recording.repeated_step(route, processor, operands, options)):
        return recording.record(step, xp, operands)
    return run(route, xp, operands, options)


def _run_kernel(route: Route, xp: MLXBackend, operands: Operands, options: Options) -> Any:
    if route.on_arrays:
        return run_on_arrays(route, xp, operands, options)
    engine = xp._device._mlx_engine
    arrays = [engine.unwrap(x, at_any_offset=not x._tracers) for x in operands]
    result = route.run(engine.processor.target, *arrays, **options)
    return wrapped(xp, result, operands)


def _run_on_cpu(route: Route, xp: MLXBackend, operands: Operands, options: Options) -> Any:
    engine = xp._device._mlx_engine
    arrays = [handed_over(engine.unwrap(x), engine.processor, CPU) for x in operands]
    result, sources = run_aligned(route, arrays, options, CPU.stream), engine.storages(operands)
    if isinstance(result, AnyArray):
        return engine.wrap(xp, result, sources)
    return tuple(engine.wrap(xp, one, sources) for one in result)


def wrapped(xp: MLXBackend, result: Any, operands: Operands) -> Any:
    """The lazy result, or results, of an op on the device's own stream."""
    engine = xp._device._mlx_engine
    sources = engine.storages(operands)
    if not isinstance(result, AnyArray):
        return tuple(engine.wrap(xp, one, sources) for one in result)
    x = engine.wrap(xp, result, sources)
    largest = max([one._nbytes for one in operands], default=0)
    if result.nbytes < pacing.EAGER_BYTES <= largest:  # As with a sum.
        x._held.run_ahead(engine.processor)
    return x
