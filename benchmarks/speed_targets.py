"""The targets for loops, small calls, large ops, jobs and layers, with the verdict on each."""

from statistics import geometric_mean

from runs import LOOP_SIZES, OURS, Run
from tables import table

#: The jobs that are scikit-learn's or SciPy's own code, in float32. All in float64 are.
_LIBRARY_JOBS = ("PCA", "ridge", "logistic regression", "pairwise distances", "fftconvolve")

Figures = dict[str, float]


def _row(what: str, limit: float, figure: float, which: str = "") -> list[str]:
    note = f" ({which})" * bool(which)
    digits = 3 if round(figure, 2) == limit else 2
    verdict = "Met" if figure <= limit else "Missed"
    return [what, f"{limit:g}", f"{figure:,.{digits}f}{note}", verdict]


def mean_row(what: str, limit: float, figures: Figures) -> list[str]:
    return _row(f"{what}, geometric mean", limit, geometric_mean(figures.values()))


def worst_row(what: str, limit: float, figures: Figures) -> list[str]:
    name = max(figures, key=figures.__getitem__)
    return _row(f"{what}, worst", limit, figures[name], name)


def _loops(run: Run) -> Figures:
    by_size = {size: run.ratios("loop", size) for size in LOOP_SIZES}
    return {f"{name}, {size}": one for size in by_size for name, one in by_size[size].items()}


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
    jobs = {name: gpu.ratios("job")[name] for name in _LIBRARY_JOBS} | float64.ratios("float64 job")
    layers = gpu.ratios("network") | gpu.ratios("layer")
    step, _ = layers.pop("training step"), layers.pop("training step, compiled")
    waits = {
        name: gpu.seconds(name, OURS, "small") / gpu.seconds(name, "mlx", "small")
        for name in gpu.names("wait")
    }
    elements = {name: cpu.seconds(name, OURS, "small") * 1e6 for name in cpu.names("element")}
    rows = [
        mean_row("Loops over the faster peer", 0.6, _loops(gpu)),
        worst_row("Loops over the faster peer", 1.25, _loops(gpu)),
        worst_row("Their first run, in seconds more than PyTorch's", 2, _first_runs(gpu)),
        *[_row(f"`{name}`, over plain MLX", 1.3, one) for name, one in waits.items()],
        mean_row("Large ops in both precisions, over the faster peer", 0.95, ops),
        worst_row("Large ops in both precisions, over the faster peer", 1.4, ops),
        mean_row("scikit-learn and SciPy jobs, over PyTorch", 1.0, jobs),
        worst_row("scikit-learn and SciPy jobs, over PyTorch", 1.5, jobs),
        _row("An eager training step, over PyTorch", 1.0, step),
        worst_row("Layers, over PyTorch", 1.5, layers),
        worst_row(
            "Peak memory, over PyTorch's", 2, _peaks(gpu, "op") | _peaks(float64, "float64 op")
        ),
        mean_row("CPU: ops on 4,000 elements, over NumPy", 2.5, cpu.ratios("op", "small")),
        mean_row("CPU: loops, over NumPy", 2.5, _loops(cpu)),
        worst_row("CPU: one element, in µs", 2, elements),
    ]
    return ["## Targets", table(["", "At most", "Figure", "Verdict"], rows)]
