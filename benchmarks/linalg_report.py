"""The linear algebra targets, each with its figure and its verdict."""

from linalg_workloads import BATCH, BLOCKED, ESTIMATOR, LARGE
from runs import OURS, Run
from speed_targets import mean_row, target_table, worst_row
from tables import hardware, in_ms, ms, ratio, table

_LEAST_SPEEDUP = 10
_TITLES = {
    BATCH: "Stacks of small matrices",
    LARGE: "One large matrix",
    BLOCKED: "Blocked methods, with CUDA's libraries off",
    ESTIMATOR: "Estimators",
}


def _least_speedup(run: Run, kind: str) -> list[str]:
    gains = {name: run.seconds(name, "numpy") / run.seconds(name) for name in run.names(kind)}
    name = min(gains, key=gains.__getitem__)
    verdict = "Met" if gains[name] >= _LEAST_SPEEDUP else "Missed"
    what = f"{_TITLES[kind]}, speed-up over NumPy, least of {len(gains)}"
    return [what, f"at least {_LEAST_SPEEDUP}x", f"{gains[name]:,.1f}x ({name})", verdict]


def _times(run: Run, kind: str) -> str:
    libraries = {"Ours": OURS, "PyTorch": "torch", "CuPy": "cupy"}
    libraries |= {"NumPy": "numpy"} if kind in (BLOCKED, ESTIMATOR) else {}

    def row(name: str) -> list[str]:
        times = [ms(run.seconds(name, one)) for one in libraries.values()]
        return [name, *times, ratio(run.seconds(name), run.peer_seconds(name))]

    return table(["Workload", *in_ms(*libraries), "Ours / peer"], map(row, run.names(kind)))


def linalg_sections(run: Run) -> list[str]:
    targets = [
        mean_row(_TITLES[BATCH], 0.7, run.ratios(BATCH)),
        worst_row(_TITLES[BATCH], 1.5, run.ratios(BATCH)),
        mean_row(_TITLES[LARGE], 1.1, run.ratios(LARGE)),
        worst_row(_TITLES[LARGE], 1.5, run.ratios(LARGE)),
        worst_row(_TITLES[BLOCKED], 3, run.ratios(BLOCKED)),
        _least_speedup(run, BLOCKED),
        worst_row(_TITLES[ESTIMATOR], 1.25, run.ratios(ESTIMATOR)),
        _least_speedup(run, ESTIMATOR),
    ]
    return [
        "## Linear algebra on the GPU",
        hardware(run),
        target_table("Time, ours / peer, or a speed-up", targets),
        *[one for kind, title in _TITLES.items() for one in (f"### {title}", _times(run, kind))],
    ]
