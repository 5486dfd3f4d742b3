"""Shows where a workload's time goes on CUDA: in which kernels, and how much in none of them.

python benchmarks/kernel_times.py unique "training step" "float64 sort" "float64 LDA"
"""

import os
import sys
import time
from collections import Counter
from contextlib import nullcontext
from statistics import median

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, when it is first imported.

import libraries
from float64_workloads import JOBS, OPS, full_size
from linalg_workloads import BLOCKED, CALLS, DECOMPOSITIONS, FITS, Decomposition
from test_speed import FULL_SIZES, WORKLOADS
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile
from workload import Workload

from mlxbackend.engines.mlx.processor import without_libraries


def show(workload: Workload, name: str, size: int) -> None:
    library = libraries.library(name, "gpu")
    library.prepare()
    arrays = list(map(library.asarray, workload.inputs(size)))

    def seconds() -> float:
        began = time.perf_counter()
        library.finish([workload.run(library.xp, *arrays)])
        return time.perf_counter() - began

    whole = median([seconds() for _ in range(7)])
    with profile(activities=[ProfilerActivity.CUDA]) as trace:  # It sees every library's kernels.
        seconds()
    launches = [event for event in trace.events() if event.device_type == DeviceType.CUDA]
    kernels: Counter[str] = Counter()
    for event in launches:
        kernels[event.name] += event.time_range.elapsed_us()
    print(
        f"{workload.name} on {name}: {whole * 1e3:.2f} ms for one call,"
        f" {kernels.total() / 1e3:.2f} ms of it in {len(launches)} kernels"
    )
    for kernel, microseconds in kernels.most_common(3):
        print(f"{microseconds / 1e3:8.2f}  {kernel:.80}")


def show_decomposition(case: Decomposition) -> None:
    workload = Workload(case.name, case.kind, CALLS[case.call][0], lambda _: [case.matrices(False)])
    processor = libraries.library(libraries.OURS, "gpu").xp.device._mlx_engine.processor
    with without_libraries(processor) if case.kind == BLOCKED else nullcontext():
        for name in (libraries.OURS_DOUBLE, "torch"):
            show(workload, name, 0)


IN_FLOAT64 = {one.name: one for one in (*OPS, *JOBS, *FITS)}
CASES = {one.name: one for one in DECOMPOSITIONS}

for chosen in sys.argv[1:]:
    if chosen in CASES:
        show_decomposition(CASES[chosen])
    elif wide := IN_FLOAT64.get(chosen):
        for library_name in (libraries.OURS_DOUBLE, "torch"):
            show(wide, library_name, full_size(wide))
    else:
        for library_name in (libraries.OURS, "torch"):
            show(WORKLOADS[chosen], library_name, FULL_SIZES["gpu"])
