"""The targets for loops, small calls, large ops, jobs and layers, with the verdict on each."""

from collections.abc import Iterable
from statistics import geometric_mean

from runs import LOOP_SIZES, OURS, Run
from tables import table

#: The jobs that are scikit-learn's or SciPy's own code, in float32. All in float64 are.
_LIBRARY_JOBS = ("PCA", "ridge", "logistic regression", "pairwise distances", "fftconvolve")

Figures = dict[str, float]


def _row(what: str, limit: float, figure: float, which: str = "", unit: str = "x") -> list[str]:
    note = f" ({which})" * bool(which)
    digits = 3 if round(figure, 2) == limit else 2
    verdict = "Met" if figure <= limit else "Missed"
    return [what, f"at most {limit:g}{unit}", f"{figure:,.{digits}f}{unit}{note}", verdict]


def target_table(what: str, rows: list[list[str]]) -> str:
    return table([what, "Target", "Measured", "Verdict"], rows)


def mean_row(what: str, limit: float, figures: Figures) -> list[str]:
    mean = geometric_mean(figures.values())
    return _row(f"{what}, geometric mean of {len(figures)}", limit, mean)


def worst_row(what: str, limit: float, figures: Figures, unit: str = "x") -> list[str]:
    name = max(figures, key=figures.__getitem__)
    return _row(f"{what}, worst of {len(figures)}", limit, figures[name], name, unit)


def loop_ratios(run: Run) -> Figures:
    by_size = {size: run.ratios("loop", size) for size in LOOP_SIZES}
    return {f"{name}, {size}": one for size in by_size for name, one in by_size[size].items()}


def _over_torch(run: Run, names: Iterable[str]) -> Figures:
    """`Run.ratios` would compare a job that PyTorch cannot run with NumPy, which flatters us."""
    times = {name: run.seconds(name, "torch") for name in names}
    return {name: run.seconds(name) / torch for name, torch in times.items() if torch}


def _first_runs(run: Run) -> Figures:
    """Seconds beyond PyTorch's."""
    return {
        f"{name}, {size}": run.fact("first_call", name, OURS, size)
        - run.fact("first_call", name, "torch", size)
        for name in run.names("loop")
        for size in LOOP_SIZES
        if run.fact("is_cold", name, OURS, size)
    }


def _peaks(run: Run, kind: str) -> Figures:
    """Each counts as at least 1 MiB: that of a sum is a few scratch blocks."""

    def peak(name: str, library: str) -> int:
        return max(int(run.fact("peak_bytes", name, library)), 2**20)

    return {name: peak(name, OURS) / peak(name, "torch") for name in run.names(kind)}


def target_sections(gpu: Run, float64: Run, cpu: Run) -> list[str]:
    ops = gpu.ratios("op") | float64.ratios("float64 op")
    jobs = _over_torch(gpu, _LIBRARY_JOBS) | _over_torch(float64, float64.names("float64 job"))
    layers = gpu.ratios("network") | gpu.ratios("layer")
    step, _ = layers.pop("training step"), layers.pop("training step, compiled")
    waits = {
        name: gpu.seconds(name, OURS, "small") / gpu.seconds(name, "mlx", "small")
        for name in gpu.names("wait")
    }
    elements = {name: cpu.seconds(name, OURS, "small") * 1e6 for name in cpu.names("element")}
    loops, peaks = loop_ratios(gpu), _peaks(gpu, "op") | _peaks(float64, "float64 op")
    rows = [
        mean_row("GPU loops, ours / peer", 0.6, loops),
        worst_row("GPU loops, ours / peer", 1.25, loops),
        worst_row("A loop's first run, time beyond PyTorch's", 2, _first_runs(gpu), " s"),
        *[_row(f"`{name}`, ours / plain MLX", 1.3, one) for name, one in waits.items()],
        mean_row("Large ops in float32 and float64, ours / peer", 0.95, ops),
        worst_row("Large ops in float32 and float64, ours / peer", 1.4, ops),
        mean_row("scikit-learn and SciPy jobs, ours / PyTorch", 1.0, jobs),
        worst_row("scikit-learn and SciPy jobs, ours / PyTorch", 1.5, jobs),
        _row("An eager training step, ours / PyTorch", 1.0, step),
        worst_row("Single layers, ours / PyTorch", 1.5, layers),
        worst_row("Peak memory of an op, ours / PyTorch", 2, peaks),
        mean_row("CPU ops on 4,000 elements, ours / NumPy", 2.5, cpu.ratios("op", "small")),
        mean_row("CPU loops, ours / NumPy", 2.5, loop_ratios(cpu)),
        worst_row("Reading or writing one element on the CPU", 2, elements, " µs"),
    ]
    return [
        "## Targets",
        "These are the project's own goals. The sections below have the times behind them. The"
        " jobs are those that PyTorch can also run, in float32 and float64.",
        target_table("Quantity", rows),
    ]
