"""`mlxbackend check`: the kernels' proofs, and every op's routes against NumPy, on one GPU."""

import warnings
from collections.abc import Sequence
from functools import partial

from tqdm import tqdm

from .._backend import MLXBackend
from ..engines.devices import Device
from ..kernels.proof import prove
from ..kernels.proof_suite import case_modules
from . import calls, timing, traps
from .report import Failure, Report
from .trials import Examiner, sample_trials


def check(device: Device, names: Sequence[str] = (), *, speed: bool = False) -> Report:
    """With `names`, only those ops are checked, and no proofs run."""
    if unknown := [name for name in names if name not in calls.OPS]:
        raise ValueError(f"check: there is no function on arrays named {unknown[0]!r}")
    xp, ops = MLXBackend(device), list(dict.fromkeys(names)) or calls.OPS
    report = Report.about(xp)
    progress = partial(tqdm, leave=False, disable=None)  # It shows only in a terminal.
    if not names:
        for family, module in progress(list(case_modules()), "kernels"):
            results = prove(device._mlx_engine.processor.target, module.cases())
            report.proofs += len(results)
            report.failures += [
                Failure(f"the {family} kernels", str(one)) for one in results if not one.passed
            ]
    with Examiner(xp, report) as examiner, warnings.catch_warnings(action="ignore"):
        for name in progress(ops, "ops"):
            try:
                for trial in (*sample_trials(name), *traps.of(name)):
                    examiner.examine(trial)
            except ImportError as error:  # The CPU's special functions are SciPy's.
                report.unchecked[name] = str(error)
        for job in progress([one for one in timing.JOBS if speed and one.op in ops], "speed"):
            report.timings += timing.measure(xp, job)
    return report
