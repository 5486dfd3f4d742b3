"""Times each loop at each size, and single elements, once the result is known to be NumPy's."""

import time

import libraries
import numpy as np
import pytest
from libraries import OURS, runner_of
from loops import LOOPS
from workload import require_close

from mlxbackend.kernels.runtime import disk_cache

#: Powers of ten, for each of the command line's sizes.
POWERS = {"small": [3], "tenth": [4, 5, 6], "full": [7]}
#: At these, our first run finds no kernel built. Small and large chains have different ones.
COLD_POWERS = (3, 7)
PROBLEM = "loop", "power", "dtype"


def pytest_generate_tests(metafunc):
    device, sizes = map(metafunc.config.getoption, ("device", "sizes"))
    if "loop" not in metafunc.fixturenames:
        return
    peers = [one for one in libraries.present(device) if one in ("torch", "cupy")]
    cases = [
        pytest.param(loop, power, dtype, library, id=f"{loop.name}-1e{power}-{dtype}-{library}")
        for size in sizes.split(",")
        for power in POWERS[size]
        for loop in LOOPS
        for dtype in ("float32", "float64")
        for library in [OURS, *(peers if device == "gpu" else ["numpy"])]
    ]
    metafunc.parametrize(("loop", "power", "dtype", "library"), cases)


def solve(loop, power, dtype, device):
    inputs = [x.astype(dtype) for x in loop.inputs(10**power)]
    return inputs, np.asarray(loop.run(np, *inputs))


def forget_kernels(xp, monkeypatch, empty_folder):
    monkeypatch.setattr(disk_cache, "_folder", lambda section: empty_folder / section)
    xp.reset_device()
    xp.set_fusion()


def test_loop(benchmark, problem, monkeypatch, tmp_path, device, loop, power, dtype, library):
    (inputs, expected), runner = problem(loop, power, dtype), runner_of(library, device)
    runner.finish(arrays := list(map(runner.asarray, inputs)))
    if is_cold := library == OURS and device == "gpu" and power in COLD_POWERS:
        forget_kernels(runner.xp, monkeypatch, tmp_path)

    def run():
        runner.finish([result := loop.run(runner.xp, *arrays)])
        return result

    began = time.perf_counter()
    result = run()
    first_call = time.perf_counter() - began
    require_close(runner.to_numpy(result), expected, 1e-9 if dtype == "float64" else loop.tolerance)
    name, size = f"{loop.name}, {dtype}", f"1e{power}"
    benchmark.group = f"{name}, {size}"
    benchmark.extra_info.update(
        name=name,
        kind="loop",
        size=size,
        library=library,
        calls=1,
        first_call=first_call,
        is_cold=is_cold,
    )
    is_slow = first_call > 1 and device == "cpu"
    benchmark.pedantic(run, rounds=1 if is_slow else 9, warmup_rounds=0 if is_slow else 3)


def _read(x, places):
    for i, j in places:
        element = x[i, j]
    return element


def _write(x, places):
    for i, j in places:
        x[i, j] = 0.5
    return x


@pytest.mark.parametrize("library", [OURS, "numpy"])
@pytest.mark.parametrize("visit", [_read, _write], ids=["read", "write"])
def test_one_element(benchmark, device, visit, library):
    values, runner = np.arange(1000.0).reshape(25, 40), runner_of(library, device)
    x, places = runner.asarray(values.copy()), list(np.ndindex(values.shape))
    require_close(runner.to_numpy(visit(x, places)), np.asarray(visit(values, places)), 0)
    benchmark.group = name = f"{visit.__name__[1:]} one element"
    benchmark.extra_info.update(
        name=name, kind="element", size="small", library=library, calls=len(places)
    )
    benchmark.pedantic(lambda: runner.finish([visit(x, places)]), rounds=15)
