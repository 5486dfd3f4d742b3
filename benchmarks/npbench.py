"""Runs the programs of spcl/npbench, set-up and all, with `mlxbackend.numpy` as their NumPy.

python benchmarks/npbench.py CHECKOUT [--preset M] [--json FILE] [program ...]

Each result is checked against NumPy's as NPBench checks it. A library runs a program once to warm
up, and then up to five times. Each run gets fresh copies of the inputs, made before its clock
starts, and its clock stops when all its work is done. CuPy runs NPBench's own CuPy versions.
"""

import argparse
import json
import os
import runpy
import signal
import statistics
import sys
import time
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import mlxbackend
from mlxbackend._script import swapping_numpy
from mlxbackend.auto import placement, site

OURS = "mlxbackend"
#: CuPy is stopped after so many seconds, which then count as its time.
CUPY_LIMIT = 4


class Program:
    def __init__(self, checkout: Path, name: str, preset: str) -> None:
        self.info = json.loads((checkout / "bench_info" / f"{name}.json").read_text())["benchmark"]
        self.folder = checkout / "npbench" / "benchmarks" / self.info["relative_path"]
        self.parameters = self.info["parameters"][preset]

    def _load(self, suffix: str, library: str) -> dict:
        with swapping_numpy() if library == OURS else nullcontext():
            return runpy.run_path(str(self.folder / f"{self.info['module_name']}{suffix}.py"))

    def inputs(self, library: str) -> dict:
        data, setup = dict(self.parameters), self.info.get("init")
        if not setup:
            return data
        np.random.seed(0)  # A few draw without a seed.
        with swapping_numpy() if library == OURS else nullcontext():  # Some import late.
            made = self._load("", library)[setup["func_name"]](*map(data.get, setup["input_args"]))
        names = setup["output_args"]
        return data | dict(zip(names, made if len(names) > 1 else [made], strict=False))

    def runner(self, library: str, data: dict):
        """Gives the seconds of one run, and its results."""
        kernel = self._load("_cupy" if library == "cupy" else "_numpy", library)[
            self.info["func_name"]
        ]
        cupy = sys.modules.get("cupy") if library == "cupy" else None
        fresh = cupy.array if cupy else lambda x: x.copy()
        finish = (lambda _: cupy.cuda.Device().synchronize()) if cupy else mlxbackend.eval

        def run() -> tuple[float, list]:
            given = {k: fresh(v) if k in self.info["array_args"] else v for k, v in data.items()}
            arguments = [given[name] for name in self.info["input_args"]]
            finish(arguments)
            began = time.perf_counter()
            results = kernel(*arguments)
            results = [] if results is None else [*results] if type(results) is tuple else [results]
            results += [given[name] for name in self.info["array_args"]]
            finish(results)
            return time.perf_counter() - began, results

        return run


def is_right(results: list, expected: list, info: dict) -> bool:
    def agrees(found, wanted) -> bool:
        found = np.array(found.get() if hasattr(found, "get") else found)
        if found.shape != np.shape(wanted) or found.dtype != np.asarray(wanted).dtype:
            return False
        if np.allclose(
            wanted, found, info.get("rtol", 1e-5), info.get("atol", 1e-8), equal_nan=True
        ):
            return True
        return np.linalg.norm(wanted - found) < info.get("norm_error", 1e-5) * np.linalg.norm(
            wanted
        )

    return len(results) == len(expected) and all(map(agrees, results, expected))


def timed(run, limit: float = 0) -> tuple[float, float, list | None]:
    """The first run's seconds, the median of the later ones, and the last results."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, 2 * limit)  # The first run also builds kernels.
        first, results = run()
        times = []
        while len(times) < 5 and (not times or sum(times) < 0.5):
            signal.setitimer(signal.ITIMER_REAL, limit)
            seconds, results = run()
            times.append(seconds)
        return first, statistics.median(times), results
    except TimeoutError:
        return limit, limit, None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def measure(program: Program, has_cupy: bool) -> dict:
    data = program.inputs("numpy")
    _, seconds, expected = timed(program.runner("numpy", data))
    row = {"numpy": seconds}
    if has_cupy:
        try:
            row["cupy"] = timed(program.runner("cupy", data), CUPY_LIMIT)[1]
        except Exception as error:
            print(f"  CuPy fails: {error!r:.100}")
    del data
    placement.forget_trips()  # As in a process of its own.
    run, events = program.runner(OURS, program.inputs(OURS)), []
    site.watchers.append(events.append)
    row["first_call"], row[OURS], results = timed(run)
    site.watchers.remove(events.append)
    row["transfers"] = len(events)
    return row | {"is_right": is_right(results, expected, program.info)}


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("checkout", type=Path)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--preset", default="S")
    parser.add_argument("--json", type=Path)
    parser.add_argument("--without-cupy", action="store_true")
    arguments = parser.parse_intermixed_args()
    if has_cupy := bool(site.gpu and find_spec("cupy") and not arguments.without_cupy):
        __import__("cupy")
    names = arguments.programs or sorted(
        one.stem for one in arguments.checkout.glob("bench_info/*")
    )
    rows, run = (
        {},
        {
            "device": site.gpu.device_info().name if site.gpu else "no GPU",
            "cores": os.cpu_count(),
            "numpy": np.__version__,
            "cupy": has_cupy and sys.modules["cupy"].__version__,
            "preset": arguments.preset,
        },
    )
    for name in names:
        row = rows[name] = measure(Program(arguments.checkout, name, arguments.preset), has_cupy)
        times = "  ".join(
            f"{key} {row[key] * 1e3:.1f} ms" for key in ("numpy", "cupy", OURS) if key in row
        )
        print(
            f"{name}: {times}, {row['transfers']} transfers",
            "" if row["is_right"] else "WRONG",
            flush=True,
        )
        if arguments.json:
            arguments.json.write_text(json.dumps(run | {"programs": rows}, indent=1))
    right = sum(row["is_right"] for row in rows.values())
    ratio = statistics.geometric_mean(row[OURS] / row["numpy"] for row in rows.values())
    print(f"{right} of {len(rows)} right, in {ratio:.2f} of NumPy's time")
    return right < len(rows)


if __name__ == "__main__":
    sys.exit(main())
