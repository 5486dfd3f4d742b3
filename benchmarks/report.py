"""Writes docs/measurements.md, and draws its chart, from the saved runs."""

import argparse
from pathlib import Path
from statistics import geometric_mean

from float64_report import float64_sections
from linalg_report import linalg_sections
from npbench_report import npbench_sections
from runs import LOOP_SIZES, OURS, SAVED, Run
from special_report import special_sections
from speed_targets import target_sections
from tables import hardware, ms, ratio, table
from training_report import training_sections

DOCS = Path(__file__).parents[1] / "docs"
HEAD = [
    "# Measurements",
    "<!-- benchmarks/report.py writes this page. -->",
    "[Speed](speed.md) has the method, and what these figures mean for a program.",
]


def growth(run: Run, name: str) -> list[str]:
    """Of our time and of our peak memory, from a tenth of the size to all of it."""
    seconds = ratio(run.seconds(name), run.seconds(name, size="tenth"))
    peaks = [run.fact("peak_bytes", name, size=size) for size in ("full", "tenth")]
    return [seconds, ratio(*peaks) if min(peak or 0 for peak in peaks) > 1 << 18 else ""]


def peak_ratio(run: Run, name: str, peer: str) -> str:
    """Empty where both need next to nothing."""
    ours, theirs = (run.fact("peak_bytes", name, library) or 0 for library in (OURS, peer))
    return ratio(ours, max(theirs, 1)) if max(ours, theirs) > 1 << 20 else ""


def network_sections(run: Run) -> list[str]:
    def row(name: str) -> list[str]:
        ours, torch = run.seconds(name), run.seconds(name, "torch")
        return [name, ms(ours), ms(torch), ratio(ours, torch)]

    def mean_without(left_out: str = "") -> str:
        return f"{geometric_mean(one for name, one in main.items() if name != left_out):.2f}"

    main = run.ratios("network")
    return [
        "### Neural networks",
        f"Over the first {len(main)} rows, the geometric mean of our time divided by eager"
        f" PyTorch's is {mean_without()}. Of the two training steps, the compiled one alone makes"
        f" it {mean_without('training step')}, and the eager one alone"
        f" {mean_without('training step, compiled')}.",
        table(
            ["", "Ours, ms", "PyTorch", "Ours / PyTorch"], map(row, [*main, *run.names("layer")])
        ),
    ]


def loop_sections(run: Run) -> list[str]:
    """None for a run without loops."""
    ratios = {size: run.ratios("loop", size) for size in LOOP_SIZES}
    cells = {(name, size): one for size in ratios for name, one in ratios[size].items()}
    if not cells:
        return []

    def row(name: str) -> list[str]:
        return [name, *(ratio(cells.get((name, size)), 1) for size in LOOP_SIZES)]

    def element_row(name: str) -> list[str]:
        return [name, *(f"{run.seconds(name, one, 'small') * 1e6:.2f}" for one in (OURS, "numpy"))]

    worst = max(cells, key=cells.__getitem__)
    elements = list(map(element_row, run.names("element")))
    return [
        f"### Loops on the {'GPU' if run.on_gpu else 'CPU'}",
        "Our time divided by the peer's, by the number of elements. The geometric mean is"
        f" {geometric_mean(cells.values()):.2f}, and the worst is {cells[worst]:.2f}"
        f" ({', '.join(worst)}).",
        table(["", *LOOP_SIZES], map(row, run.names("loop"))),
        *([table(["µs", "Ours", "NumPy"], elements)] if elements else []),
    ]


def gpu_sections(run: Run) -> list[str]:
    def bandwidth(name: str, library: str = OURS) -> float | None:
        moved = run.fact("moved_bytes", name, library)
        return moved and moved / run.seconds(name, library)

    streams = run.names("op") + run.names("chain")
    best = max(bandwidth(name, peer) or 0 for name in streams for peer in ("torch", "cupy"))

    def op_row(name: str) -> list[str]:
        times = [run.seconds(name, library) for library in (OURS, "torch", "cupy", "mlx")]
        alone = [run.seconds(name, library, calls=1) for library in (OURS, "mlx")]
        share = f"{bandwidth(name) / best:.0%}" if bandwidth(name) else ""
        return [
            name,
            *map(ms, times),
            ratio(times[0], run.peer_seconds(name)),
            share,
            ms(alone[0]),
            ratio(alone[0], run.peer_seconds(name, calls=1)),
            ratio(alone[1], alone[0]),
        ]

    def job_row(name: str) -> list[str]:
        times = [run.seconds(name, one) for one in (OURS, f"{OURS}-double", "numpy", "torch")]
        return [name, *map(ms, times), ratio(times[2], times[0]), ratio(times[0], times[3])]

    def memory_row(name: str) -> list[str]:
        return [name, peak_ratio(run, name, "torch"), *growth(run, name)]

    def sweep_row(name: str) -> list[str]:
        return [name, ms(run.seconds(name)), ms(run.seconds(name, f"{OURS}-unfused"))]

    def wait_row(name: str) -> list[str]:
        times = (run.seconds(name, one, "small") for one in (OURS, "mlx", "torch"))
        return [f"`{name}`", *(f"{seconds * 1e6:.1f}" for seconds in times)]

    return [
        "## GPU",
        hardware(run),
        "![Our time divided by the faster peer's, for each op](speed.svg)",
        summaries(run, [("full", 10), ("full", 1), ("tenth", 10), ("small", 10)]),
        "### Ops and chains",
        "Times are in ms. The last three columns are for one call per synchronisation. The share"
        f" of bandwidth is of {best / 1e12:.2f} TB/s, the best that a peer reached in this run.",
        table(
            [
                *("", "Ours", "PyTorch", "CuPy", "Plain MLX", "Ours / peer", "Bandwidth"),
                *("Ours, one call", "Ours / peer", "Plain MLX / ours"),
            ],
            map(op_row, streams),
        ),
        "### One op on 1,000 elements, and a wait",
        table(["µs", "Ours", "Plain MLX", "PyTorch"], map(wait_row, run.names("wait"))),
        "### Whole jobs",
        table(
            ["", "Ours", "Default precision", "NumPy", "PyTorch", "NumPy / ours", "Ours / PyTorch"],
            map(job_row, run.names("job")),
        ),
        *loop_sections(run),
        *network_sections(run),
        "### Where fusion starts to pay",
        table(
            ["Elements of a chain of six ops", "Fused", "Apart"], map(sweep_row, run.names("sweep"))
        ),
        "### Memory and growth",
        table(["", "Peak / PyTorch's", *_GROWTH], map(memory_row, streams)),
    ]


def cpu_sections(run: Run, gpu: Run) -> list[str]:
    def row(name: str) -> list[str]:
        ours, tenth = (run.seconds(name, size=size) for size in ("full", "tenth"))
        return [
            name,
            ms(ours),
            ratio(ours, run.peer_seconds(name)),
            ratio(tenth, run.peer_seconds(name, "tenth")),
            ratio(run.seconds(name, "mlx"), run.peer_seconds(name)),
            peak_ratio(run, name, "numpy"),
            *growth(run, name),
        ]

    def tiny_row(name: str) -> list[str]:
        times = (one.seconds(name, lib, "small") for one in (run, gpu) for lib in (OURS, "mlx"))
        return [f"`{name}`", *(f"{seconds * 1e6:.1f}" for seconds in times)]

    header = ["", "Ours, ms", "Ours / NumPy", "At a tenth", "Plain MLX / NumPy", "Peak / NumPy's"]
    return [
        "## CPU",
        hardware(run),
        summaries(run, [("full", 1), ("tenth", 1), ("small", 1)]),
        table(
            [*header, *_GROWTH], map(row, run.names("op") + run.names("chain") + run.names("job"))
        ),
        *loop_sections(run),
        "## One op on a tiny array, with no wait",
        table(
            ["µs", "Ours, this CPU", "Plain MLX", "Ours, the GPU's host", "Plain MLX"],
            map(tiny_row, run.names("tiny")),
        ),
    ]


_GROWTH = ["Time at ten times the size", "Peak at ten times the size"]


def summaries(run: Run, settings: list[tuple[str, int]]) -> str:
    def row(size: str, calls: int) -> list[str]:
        mean, worst, highest = run.summary(size, calls)
        return [size, str(calls), f"{mean:.2f}", f"{highest:.2f} ({worst})"]

    header = ["Size", "Calls per synchronisation", "Geometric mean of ours / peer", "Worst op"]
    return table(header, (row(*setting) for setting in settings))


def draw_chart(run: Run, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    ratios = sorted((run.ratios("op") | run.ratios("chain")).items(), key=lambda item: -item[1])
    names, values = zip(*ratios, strict=True)
    figure = Figure(figsize=(7, 9), layout="constrained")
    axes = figure.subplots()
    colours = ["#c44e52" if value > 1 else "#4c72b0" for value in values]
    axes.barh(names, [value - 1 for value in values], left=1, color=colours)
    axes.set(xscale="log", ylim=(-1, len(names)), title=run.machine["name"])
    axes.set_xlabel("Our time / the faster of PyTorch's and CuPy's (less is better)")
    axes.set_xticks(ticks := [0.125, 0.25, 0.5, 1, 2], map(str, ticks))
    axes.minorticks_off()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed"}):
        figure.savefig(path, metadata={"Date": None})


def page() -> str:
    gpu, cpu = Run(SAVED / "gpu.json"), Run(SAVED / "cpu.json")
    float64 = Run(SAVED / "gpu-float64.json")
    targets = target_sections(gpu, float64, cpu)
    sections = [
        *HEAD,
        *targets,
        *npbench_sections(SAVED / "npbench.json"),
        *gpu_sections(gpu),
        *float64_sections(float64),
        *linalg_sections(Run(SAVED / "gpu-linalg.json")),
        *special_sections(Run(SAVED / "gpu-special.json")),
        *cpu_sections(cpu, gpu),
        *training_sections(Run(SAVED / "cpu-training.json")),
    ]
    return "\n\n".join(sections) + "\n"


def _command() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, nargs="?", help="only print this run's float64 tables")
    if path := parser.parse_args().run:
        if not (sections := float64_sections(Run(path))):
            raise SystemExit(f"{path} holds no float64 workload")
        print("\n\n".join(sections))
    else:
        (DOCS / "measurements.md").write_text(page(), "utf-8")
        draw_chart(Run(SAVED / "gpu.json"), DOCS / "speed.svg")


if __name__ == "__main__":
    _command()
