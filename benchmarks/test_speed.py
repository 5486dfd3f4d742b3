"""Times each workload on each library, once its result is known to be NumPy's."""

import time
from functools import lru_cache

import libraries
import numpy as np
import pytest
from jobs import JOBS
from libraries import OURS, OURS_DOUBLE, OURS_UNFUSED
from networks import NETWORKS
from single_ops import CHAINS, OPS
from workload import normal, require_close

_ALL = (*OPS, *CHAINS, *JOBS, *NETWORKS)
WORKLOADS = {one.name: one for one in _ALL}
assert len(WORKLOADS) == len(_ALL), "two workloads share a name, and one would never run"
#: A tenth of the CPU's full size is still a million elements.
FULL_SIZES = {"gpu": 2**26, "cpu": 10 * 2**20}
PROBLEM = "workload", "size"


def elements(size, device):
    full = FULL_SIZES[device]
    return {"small": 4000, "tenth": full // 40 * 4, "full": full}[size]


def takes_part(workload, library, size, device):
    if library in workload.without:
        return False
    if library == OURS_DOUBLE:
        return workload.kind == "job" and size == "full"
    if library == OURS_UNFUSED:
        return workload.kind == "chain"
    # A GPU's ops are judged against other GPU libraries, and its jobs against NumPy too.
    return library != "numpy" or device == "cpu" or (workload.kind == "job" and size == "full")


def pytest_generate_tests(metafunc):
    device, sizes = map(metafunc.config.getoption, ("device", "sizes"))
    if "power" in metafunc.fixturenames:
        metafunc.parametrize("power", range(18, 25) if "full" in sizes else [12])
    if "workload" not in metafunc.fixturenames:
        return
    cases = [
        pytest.param(workload, size, library, calls, id=f"{name}-{size}-{library}-x{calls}")
        for size in sizes.split(",")
        for name, workload in WORKLOADS.items()
        for library in libraries.present(device)
        for calls in ([10, 1] if device == "gpu" and workload.kind != "job" else [1])
        if takes_part(workload, library, size, device)
    ]
    metafunc.parametrize(("workload", "size", "library", "calls"), cases)


def solve(workload, size, device):
    inputs = workload.inputs(elements(size, device))
    xp = workload.reference
    return inputs, np.asarray(workload.run(xp, *map(xp.asarray, inputs)))


@lru_cache(maxsize=1)
def checked(problem, workload, size, library):
    """A function that runs the workload some times, and facts about its first runs."""
    inputs, expected = problem(workload, size)
    library.prepare()
    arrays = list(map(library.asarray, inputs))
    library.finish(arrays)

    def run(calls=1):
        results = [workload.run(library.xp, *arrays) for _ in range(calls)]
        library.finish(results)
        return results

    began = time.perf_counter()
    (result,) = run()
    first_call = time.perf_counter() - began
    require_close(library.to_numpy(result), expected, workload.tolerance)
    moved = sum(one.nbytes for one in (*inputs, expected)) if workload.streams else None
    peak = library.peak_bytes(run) if workload.kind != "job" else None
    return run, {"first_call": first_call, "peak_bytes": peak, "moved_bytes": moved}


def test_workload(benchmark, problem, device, workload, size, library, calls):
    run, facts = checked(problem, workload, size, libraries.library(library, device))
    benchmark.group = f"{workload.name}, {size}, x{calls}"
    benchmark.extra_info.update(
        facts, name=workload.name, kind=workload.kind, size=size, library=library, calls=calls
    )
    seconds = facts["first_call"]
    if library != "numpy" or seconds < 0.3:
        began = time.perf_counter()
        run(calls)  # Fills the allocator's cache.
        seconds = time.perf_counter() - began
    rounds = 1 if seconds > 0.3 else round(min(max(0.05 / seconds, 3), 25))
    benchmark.pedantic(lambda: len(run(calls)), rounds=rounds)


@pytest.mark.parametrize("fuses", [True, False], ids=["fused", "apart"])
def test_where_fusion_starts_to_pay(benchmark, device, power, fuses):
    chain, ours = WORKLOADS["polynomial"], libraries.library(OURS, device)
    values = normal(2**power)
    x = ours.asarray(values)
    ours.xp.set_fusion(fuses, min_size=1)
    require_close(ours.to_numpy(chain.run(ours.xp, x)), chain.run(np, values), chain.tolerance)
    library = OURS if fuses else OURS_UNFUSED
    benchmark.group = name = f"2^{power}"
    benchmark.extra_info.update(name=name, kind="sweep", size="full", library=library, calls=10)
    benchmark.pedantic(
        lambda: ours.finish([chain.run(ours.xp, x) for _ in range(10)]),
        rounds=7 if device == "gpu" else 1,
        warmup_rounds=int(device == "gpu"),
    )


TINY_OPS = {
    "x + y": lambda xp, x, y: x + y,
    "x * 2.0": lambda xp, x, y: x * 2.0,
    "x < y": lambda xp, x, y: x < y,
    "exp(x)": lambda xp, x, y: xp.exp(x),
    "sum(x)": lambda xp, x, y: xp.sum(x),
    "x[1:]": lambda xp, x, y: x[1:],
}


@pytest.mark.parametrize("library", [OURS, "mlx"])
@pytest.mark.parametrize("name", TINY_OPS)
def test_recording_a_tiny_op(benchmark, device, name, library):
    """What a lazy op costs before anything is computed."""
    op, runner, calls = TINY_OPS[name], libraries.library(library, device), 1000
    values = np.arange(8, dtype=np.float32).reshape(2, 4)
    runner.prepare()
    xp, (x, y) = runner.xp, map(runner.asarray, values)
    require_close(runner.to_numpy(op(xp, x, y)), np.asarray(op(np, *values)), 1e-6)

    def run():
        for _ in range(calls):
            op(xp, x, y)

    benchmark.group = name
    benchmark.extra_info.update(name=name, kind="tiny", size="small", library=library, calls=calls)
    benchmark.pedantic(run, rounds=25, warmup_rounds=1)


WAITS = {
    "eval(x + y)": lambda runner, x, y: runner.finish(results := [x + y]) or results[0],
    "float(sum(x))": lambda runner, x, y: float(runner.xp.sum(x)),
}


@pytest.mark.parametrize("library", [OURS, "mlx", "torch"])
@pytest.mark.parametrize("name", WAITS)
def test_a_small_op_and_a_wait(benchmark, device, name, library):
    if library not in libraries.present(device):
        pytest.skip(f"{library} is not installed for this device")
    runner, values, calls = libraries.library(library, device), normal(2, 1000), 1000
    runner.prepare()
    runner.finish(arrays := [runner.asarray(one) + 0 for one in values])
    result, expected = WAITS[name](runner, *arrays), WAITS[name](libraries.Library(), *values)
    found = np.float32(result) if isinstance(result, float) else runner.to_numpy(result)
    require_close(np.asarray(found), np.asarray(expected, np.float32), 1e-4)

    def run():
        for _ in range(calls):
            WAITS[name](runner, *arrays)

    benchmark.group = name
    benchmark.extra_info.update(name=name, kind="wait", size="small", library=library, calls=calls)
    benchmark.pedantic(run, rounds=7, warmup_rounds=1)
