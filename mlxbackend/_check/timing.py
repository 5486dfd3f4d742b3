"""Times routes against each other, where their order on Metal is a guess."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._backend import MLXBackend
from ..array.shapes import Shape
from ..dispatch.observers import DecisionLog, observed_by
from ..dispatch.routes import Route
from ..dispatch.scope import force_route
from .report import Timing

#: A route that takes longer is not repeated, and a job then tries no larger size.
_PATIENCE_SECONDS = 0.25
_REPEATS = 5


class Job(NamedTuple):
    op: str
    dtype: str
    #: For each size, the smallest first, the shapes of the operands.
    sizes: list[list[Shape]]
    #: The routed op whose routes are compared, if it has another name.
    routed: str | None = None


def _squares(count: int, *sides: int) -> list[list[Shape]]:
    return [[(side, side)] * count for side in sides]


def _jobs() -> Iterator[Job]:
    vectors: list[list[Shape]] = [[(2**power,)] for power in (10, 14, 17, 20, 23)]
    # Software float64 against the CPU.
    for op in ("exp", "sum", "sort", "cumulative_sum", "fft.fft"):
        yield Job(op, "float64", vectors)
    yield Job("add", "float64", [shapes * 2 for shapes in vectors])
    yield Job("matmul", "float64", _squares(2, 32, 64, 128, 256, 512))
    # Our kernels against LAPACK.
    for op in ("linalg.inv", "linalg.qr", "linalg.svd"):
        for dtype in ("float32", "float64"):
            yield Job(op, dtype, [[(count, 4, 4)] for count in (16, 256, 4096)])
            yield Job(op, dtype, _squares(1, 16, 64, 256, 1024))
    # Our kernels against MLX's.
    for op in ("sum", "sort", "cumulative_sum", "argmax"):
        yield Job(op, "float32", vectors)
    yield Job("matmul", "float32", [[(rows, 32), (32, 1)] for rows in (2**10, 2**15, 2**20)])
    images: list[list[Shape]] = [[(n, 16, 32, 32), (16, 16, 3, 3)] for n in (1, 8, 64)]
    yield Job("nn.conv2d", "float32", images, "nn.conv")
    heads: list[list[Shape]] = [[(1, 4, n, 64)] * 3 for n in (32, 256, 2048)]
    yield Job("nn.scaled_dot_product_attention", "float32", heads)


JOBS = list(_jobs())


def measure(xp: MLXBackend, job: Job) -> Iterator[Timing]:
    for shapes in job.sizes:
        rng = np.random.default_rng(0)
        operands = [xp.asarray(rng.normal(size=shape).astype(job.dtype)) for shape in shapes]
        call = partial(xp._function(job.op), *operands)
        with observed_by(log := DecisionLog()):
            xp.eval(call())
        decision = next(step for step in log.steps() if step.op == (job.routed or job.op))
        seconds: dict[str, float] = {}
        for route in decision._able:
            best = _best_time(xp, call, route)
            seconds[route.kind] = min(best, seconds.get(route.kind, math.inf))
        forms = ", ".join(f"{job.dtype}{list(shape)}" for shape in shapes)
        yield Timing(f"{job.op}({forms})", decision.route, seconds)
        if max(seconds.values()) > _PATIENCE_SECONDS:
            return


def _best_time(xp: MLXBackend, call: Callable[[], Any], route: Route) -> float:
    times: list[float] = []
    with force_route(route):
        xp.eval(call())  # This one builds the kernels.
        while len(times) < _REPEATS and sum(times) < _PATIENCE_SECONDS:
            start = time.perf_counter()
            xp.eval(call())
            times.append(time.perf_counter() - start)
    return min(times)
