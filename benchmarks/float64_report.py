"""The float64 targets, each with its figure and its verdict."""

from statistics import geometric_mean

from float64_workloads import JOB, JOBS, OP, OPS, PREFIX, SOFTWARE_LIMITS
from runs import OURS, Run
from speed_targets import target_table
from tables import hardware, in_ms, ms, ratio, table

_MEAN_LIMIT, _WORST_LIMIT, _LEAST_SPEEDUP, _PEAK_LIMIT = 1.15, 2, 10, 2
_SOFTWARE = f"{OURS}-software"


def _short(name: str) -> str:
    return name.removeprefix(PREFIX)


def _quotient(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


class _Figures:
    """Of the largest size in a run."""

    def __init__(self, run: Run) -> None:
        names = run.names(OP) + run.names(JOB)
        self.run = run
        self.size = "full" if any(run.seconds(name) for name in names) else "small"
        self.is_judged = run.on_gpu and self.size == "full"

    def seconds(self, name: str, library: str = OURS) -> float | None:
        return self.run.seconds(name, library, self.size)  # type: ignore[no-any-return]

    def peer(self, name: str) -> float | None:
        times = (self.seconds(name, library) for library in ("torch", "cupy"))
        return min(filter(None, times), default=None)

    def peaks(self, name: str) -> list[int | None]:
        return [self.run.fact("peak_bytes", name, one, self.size) for one in (OURS, "torch")]

    def peak_ratio(self, name: str) -> float | None:
        """Each counts as at least 1 MiB: that of a sum is a few scratch blocks."""
        ours, theirs = self.peaks(name)
        return None if ours is None or theirs is None else max(ours, 2**20) / max(theirs, 2**20)

    def verdict(self, is_met: bool, lacking: int = 0) -> str:
        if not self.is_judged:
            return "Not judged"
        if lacking:
            return f"{'Open' if is_met else 'Missed'}: {lacking} not measured"
        return "Met" if is_met else "Missed"

    def at_most(
        self, limit: float, ratios: dict[str, float | None], mean: bool = False
    ) -> list[str]:
        """A target, the worst ratio or the geometric mean, and the verdict."""
        found = {name: one for name, one in ratios.items() if one}
        if not found:
            return [f"at most {limit:g}x", "", "Not measured"]
        worst = max(found, key=found.__getitem__)
        figure = geometric_mean(found.values()) if mean else found[worst]
        note = "" if mean or len(ratios) == 1 else f" ({_short(worst)})"
        verdict = self.verdict(figure <= limit, len(ratios) - len(found))
        return [f"at most {limit:g}x", f"{figure:,.2f}x{note}", verdict]

    def targets(self) -> list[list[str]]:
        times = {op.name: _quotient(self.seconds(op.name), self.peer(op.name)) for op in OPS}
        peaks = {op.name: self.peak_ratio(op.name) for op in OPS}
        rows = [
            [
                f"Ops, ours / peer, geometric mean of {len(OPS)}",
                *self.at_most(_MEAN_LIMIT, times, True),
            ],
            ["Ops, ours / peer, worst", *self.at_most(_WORST_LIMIT, times)],
            ["Peak memory, ours / PyTorch, worst", *self.at_most(_PEAK_LIMIT, peaks)],
        ]
        for name, limit in SOFTWARE_LIMITS.items():
            cost = {name: _quotient(self.seconds(name, _SOFTWARE), self.seconds(name))}
            rows.append(
                [f"{_short(name)}, software float64 / `double`", *self.at_most(limit, cost)]
            )
        for name in (job.name for job in JOBS):
            gain = _quotient(self.seconds(name, "numpy"), self.seconds(name))
            verdict = self.verdict(gain >= _LEAST_SPEEDUP) if gain else "Not measured"
            target, found = f"at least {_LEAST_SPEEDUP}x", f"{gain:,.2f}x" if gain else ""
            rows.append([f"{_short(name)}, speed-up over NumPy", target, found, verdict])
        return rows

    def op_row(self, name: str) -> list[str]:
        times = [self.seconds(name, one) for one in (OURS, "torch", "cupy", _SOFTWARE)]
        peaks = ["" if one is None else f"{one / 2**20:,.1f}" for one in self.peaks(name)]
        return [_short(name), *map(ms, times), ratio(times[0], self.peer(name)), *peaks]

    def job_row(self, name: str) -> list[str]:
        times = [self.seconds(name, one) for one in (OURS, "numpy", "torch", "cupy")]
        ours, numpy = times[:2]
        return [_short(name), *map(ms, times), ratio(numpy, ours), ratio(ours, self.peer(name))]


def float64_sections(run: Run) -> list[str]:
    """Nothing, if the run has no float64 workload."""
    if not run.names(OP) + run.names(JOB):
        return []
    figures = _Figures(run)
    return [
        f"## float64 on the {'GPU' if run.on_gpu else 'CPU'}",
        f"{hardware(run)} The arrays have the {figures.size} size.",
        "Software float64 is the emulation that Metal needs. Here it runs on CUDA, so that it can"
        " be compared with the hardware's `double`.",
        target_table("Quantity", figures.targets()),
        "### Ops in float64",
        table(
            [
                "Op",
                *in_ms("Ours", "PyTorch", "CuPy", "Ours in software"),
                *("Ours / peer", "Our peak, MiB", "PyTorch's peak, MiB"),
            ],
            map(figures.op_row, run.names(OP)),
        ),
        "### Jobs in float64",
        table(
            ["Job", *in_ms("Ours", "NumPy", "PyTorch", "CuPy"), "NumPy / ours", "Ours / peer"],
            map(figures.job_row, run.names(JOB)),
        ),
    ]
