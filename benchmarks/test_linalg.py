"""Times decompositions, and the estimators that rest on them, once each result is checked."""

import time
from contextlib import nullcontext
from functools import lru_cache

import libraries
import numpy as np
import pytest
from libraries import OURS, runner_of
from linalg_workloads import BLOCKED, CALLS, DECOMPOSITIONS, ESTIMATOR, FITS
from workload import normal, require_close

from mlxbackend import forbid_fallback
from mlxbackend.engines.mlx.processor import without_libraries

PROBLEM = "fit", "size"
TOLERANCES = {"float32": 1e-3, "float64": 1e-10}


def pytest_generate_tests(metafunc):
    device, sizes = map(metafunc.config.getoption, ("device", "sizes"))
    peers = [one for one in libraries.present(device) if one in ("torch", "cupy")]
    is_fit = "fit" in metafunc.fixturenames

    def takers(case):
        if is_fit:
            return [OURS, "numpy", *[one for one in peers if one not in case.without]]
        return [OURS, *peers, *["numpy"] * (case.kind == BLOCKED or device == "cpu")]

    cases = [
        pytest.param(case, size, library, id=f"{case.name}-{size}-{library}")
        for size in ("small", "full")
        for case in (FITS if is_fit else DECOMPOSITIONS)
        for library in takers(case)
        if size in sizes.split(",")
    ]
    metafunc.parametrize(("fit" if is_fit else "case", "size", "library"), cases)


def measure(benchmark, run, first_call, **facts):
    """A slow call is timed once. Other rounds have ten calls for each synchronisation, or one."""
    seconds = first_call
    if first_call < 1:
        began = time.perf_counter()
        run(1)
        seconds = time.perf_counter() - began
    calls = 10 if seconds < 0.002 and facts["kind"] != ESTIMATOR else 1
    benchmark.group = f"{facts['name']}, {facts['size']}"
    benchmark.extra_info.update(facts, calls=calls)
    is_slow = seconds > 0.1
    benchmark.pedantic(
        lambda: len(run(calls)), rounds=1 if is_slow else 5, warmup_rounds=int(calls > 1)
    )


@lru_cache(maxsize=1)
def matrices_of(case, size):
    return case.matrices(size == "small")


def test_decomposition(benchmark, device, case, size, library):
    runner, a, (call, sides) = runner_of(library, device), matrices_of(case, size), CALLS[case.call]
    runner.finish([x := runner.asarray(a)])

    def run(calls):
        results = [call(runner.xp, x) for _ in range(calls)]
        runner.finish(results)
        return results

    is_blocked = case.kind == BLOCKED and library == OURS and device == "gpu"
    with without_libraries(x.device._mlx_engine.processor) if is_blocked else nullcontext():
        began = time.perf_counter()
        (result,) = run(1)
        first_call = time.perf_counter() - began
        parts = map(runner.to_numpy, result if isinstance(result, tuple) else [result])
        v = normal(*a.shape[:-2], a.shape[-1], 1, seed=1).astype(a.dtype)
        require_close(*sides(a, v, *parts), TOLERANCES[case.dtype])
        facts = {"name": case.name, "kind": case.kind, "size": size, "library": library}
        measure(benchmark, run, 0 if library == OURS else first_call, **facts)


def solve(fit, size, device):
    inputs = fit.inputs(4000 if size == "small" else 12_000_000 // (1 if device == "gpu" else 8))
    return inputs, np.asarray(fit.run(np, *inputs))


def test_estimator(benchmark, problem, device, fit, size, library):
    (inputs, expected), runner = problem(fit, size), runner_of(library, device)
    runner.finish(arrays := list(map(runner.asarray, inputs)))

    def run(calls):
        runner.finish(results := [fit.run(runner.xp, *arrays) for _ in range(calls)])
        return results

    if library != "numpy":
        for scope in [forbid_fallback] * (library == OURS) + [nullcontext]:
            with scope():
                require_close(runner.to_numpy(*run(1)), expected, fit.tolerance)
    facts = {"name": fit.name, "kind": ESTIMATOR, "size": size, "library": library}
    measure(benchmark, run, 1 if library == "numpy" else 0, **facts)
