"""Times the float64 targets at the default precision, once each result is known to be NumPy's."""

import time

import libraries
import mlx.core as mx
import numpy as np
import pytest
from float64_workloads import JOB, JOBS, LEAST_ELEMENTS, OP, OPS, SOFTWARE_LIMITS, full_size
from libraries import OURS, OURS_DOUBLE, OURS_SOFTWARE
from workload import require_close

#: A peer is checked on one element in this many, since reading them all would take most of the run.
PEER_STEP = 61
#: A call that takes longer is timed alone, so that an op which falls back cannot stall the run.
SLOW_SECONDS = 0.05
PROBLEM = "workload", "size"


def libraries_for(workload, device):
    peers = [one for one in libraries.present(device) if one in ("torch", "cupy")]
    names = [OURS_DOUBLE, *peers]
    if workload.kind == JOB or device == "cpu":
        names.append("numpy")
    if workload.name in SOFTWARE_LIMITS and device == "gpu" and mx.cuda.is_available():
        names.append(OURS_SOFTWARE)
    return [one for one in names if one not in workload.without]


def pytest_generate_tests(metafunc):
    device, sizes = map(metafunc.config.getoption, ("device", "sizes"))
    cases = [
        pytest.param(workload, size, library, id=f"{workload.name}-{size}-{library}")
        for size in ("small", "full")
        for workload in (*OPS, *JOBS)
        for library in libraries_for(workload, device)
        if size in sizes.split(",")
    ]
    metafunc.parametrize(("workload", "size", "library"), cases)


def solve(workload, size, device):
    n = 4000 if size == "small" else full_size(workload) // (1 if device == "gpu" else 8)
    inputs = workload.inputs(n)
    return inputs, np.asarray(workload.run(np, *inputs))


def check(workload, runner, result, expected):
    assert tuple(result.shape) == expected.shape
    if not isinstance(runner, libraries.Ours) and expected.size > 2**20:
        result, expected = (x.reshape(-1)[::PEER_STEP] for x in (result, expected))
    values = runner.to_numpy(result)
    assert values.dtype == expected.dtype
    if not workload.is_random:
        return require_close(values, expected, workload.tolerance)
    # Draws can agree only in their distribution, and in having more digits than float32.
    values, expected = values[: 2**20], expected[: 2**20]
    assert (values != values.astype(np.float32)).mean() > 0.99
    shares = np.searchsorted(np.sort(values), np.sort(expected), "right") / values.size
    assert np.abs(shares - np.linspace(0, 1, values.size)).max() < 4 / values.size**0.5


def test_float64(benchmark, problem, device, workload, size, library):
    (inputs, expected), runner = problem(workload, size), libraries.library(library, device)
    elements = max(one.size for one in inputs)
    if (workload.kind, size, device) == (OP, "full", "gpu"):
        assert elements >= LEAST_ELEMENTS
    runner.prepare()
    with runner.scope():
        arrays = list(map(runner.asarray, inputs))
        runner.finish(arrays)

        def run(calls=1):
            results = [workload.run(runner.xp, *arrays) for _ in range(calls)]
            runner.finish(results)
            return results

        def seconds(calls):
            began = time.perf_counter()
            run(calls)
            return time.perf_counter() - began

        if library != "numpy":
            check(workload, runner, *run(), expected)
        one_call = seconds(1)
        is_op = workload.kind == OP
        calls = 10 if is_op and device == "gpu" and one_call < SLOW_SECONDS else 1
        one_round = seconds(calls) if calls > 1 else one_call  # Fills the allocator's cache.
        benchmark.group = f"{workload.name}, {size}"
        benchmark.extra_info.update(
            name=workload.name,
            kind=workload.kind,
            size=size,
            library=OURS if library == OURS_DOUBLE else library,
            calls=calls,
            elements=elements,
            peak_bytes=runner.peak_bytes(run) if is_op else None,
        )
        rounds = 1 if one_round > 0.3 else round(min(max(0.05 / one_round, 3), 25))
        benchmark.pedantic(lambda: len(run(calls)), rounds=rounds)
