"""Writes docs/measurements.md, and draws the charts, from the saved runs."""

import argparse
from pathlib import Path

from charts import draw_npbench, draw_ops
from float64_report import float64_sections
from linalg_report import linalg_sections
from models_report import generation_sections, training_sections
from npbench_report import npbench_sections
from runs import LOOP_SIZES, OURS, SAVED, Run
from special_report import special_sections
from speed_targets import loop_ratios, target_sections
from tables import hardware, in_ms, ms, ratio, summary, table

DOCS = Path(__file__).parents[1] / "docs"
HEAD = [
    "# Measurements",
    "<!-- benchmarks/report.py writes this page. -->",
    "These are the saved benchmark runs. [Speed](speed.md) gives [the method](speed.md#method), and"
    " says what they mean for your program. **Nothing has been measured on a Mac.**",
    '- "Ours" is mlxbackend. The "peer" is the faster of PyTorch and CuPy on a GPU, and NumPy on'
    ' the CPU. "Plain MLX" is MLX without mlxbackend.\n'
    '- "A / B" is a ratio, of times unless it says memory. So "Ours / peer" below 1 means that we'
    " are faster.\n"
    "- An empty cell was not measured, or its library cannot run the workload.",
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

    ratios = run.ratios("network") | run.ratios("layer")
    return [
        "### Neural networks",
        f"PyTorch runs eagerly in every row. {summary('rows', ratios)}",
        table(["Workload", *in_ms("Ours", "PyTorch"), "Ours / PyTorch"], map(row, ratios)),
    ]


def loop_sections(run: Run) -> list[str]:
    """None for a run without loops."""
    if not (cells := loop_ratios(run)):
        return []

    def row(name: str) -> list[str]:
        return [name, *(ratio(cells.get(f"{name}, {size}"), 1) for size in LOOP_SIZES)]

    def element_row(name: str) -> list[str]:
        return [name, *(f"{run.seconds(name, one, 'small') * 1e6:.2f}" for one in (OURS, "numpy"))]

    elements = list(map(element_row, run.names("element")))
    return [
        f"### Loops on the {'GPU' if run.on_gpu else 'CPU'}",
        f"Each column is for a number of elements. {summary('cells', cells)}",
        table(
            ["Loop", *(f"Ours / peer at {size}" for size in LOOP_SIZES)],
            map(row, run.names("loop")),
        ),
        *([table(["Indexing", "Ours, µs", "NumPy, µs"], elements)] if elements else []),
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
        share = f"{100 * bandwidth(name) / best:.0f}" if bandwidth(name) else ""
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

    op_header = [
        *in_ms("Ours", "PyTorch", "CuPy", "Plain MLX"),
        *("Ours / peer", "Bandwidth, %", "Alone: ours, ms", "Alone: ours / peer"),
        "Alone: plain MLX / ours",
    ]
    return [
        "## GPU",
        hardware(run),
        "![Our time divided by the peer's, for each single op and chain](speed.svg)",
        "### Single ops",
        f"This table summarises all {len(run.names('op'))} ops of the next one, at each size.",
        summaries(run, [("full", 10), ("full", 1), ("tenth", 10), ("small", 10)]),
        'These are the times of one call at the full size. "Alone" means that the GPU is'
        " synchronised after every call, and not after every ten. Bandwidth is a percentage of"
        f" {best / 1e12:.2f} TB/s, the best that a peer reached in this run.",
        table(["Op", *op_header], map(op_row, run.names("op"))),
        "### Chains of elementwise ops",
        "We [fuse](speed.md#fusion) each chain into one kernel. The other libraries run eagerly.",
        table(["Chain", *op_header], map(op_row, run.names("chain"))),
        "### One op on 1,000 elements, and a wait",
        table(
            ["Call", "Ours, µs", "Plain MLX, µs", "PyTorch, µs"], map(wait_row, run.names("wait"))
        ),
        "### Whole jobs",
        'The data is float32. "Ours" has `precision="single"`, and the ratios use that time. At'
        " the default precision, scikit-learn does some steps in float64.",
        table(
            [
                "Job",
                *in_ms("Ours", "Ours at the default precision", "NumPy", "PyTorch"),
                *("NumPy / ours", "Ours / PyTorch"),
            ],
            map(job_row, run.names("job")),
        ),
        *loop_sections(run),
        *network_sections(run),
        "### Fusion by array size",
        table(
            ["Elements in a chain of six ops", *in_ms("Fused", "Unfused")],
            map(sweep_row, run.names("sweep")),
        ),
        "### Memory and scaling",
        _GROWTH_NOTE,
        table(["Op", "Peak memory, ours / PyTorch", *_GROWTH], map(memory_row, streams)),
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

    header = [
        *("Ours, ms", "Ours / NumPy", "Ours / NumPy at a tenth of the size", "Plain MLX / NumPy"),
        *("Peak memory, ours / NumPy", *_GROWTH),
    ]
    tiny_header = [
        f"{who} on the {device}, µs" for device in ("CPU", "GPU") for who in ("Ours", "Plain MLX")
    ]
    return [
        "## CPU",
        hardware(run),
        "### Single ops on the CPU",
        f"This table summarises all {len(run.names('op'))} ops of the next one, at each size.",
        summaries(run, [("full", 1), ("tenth", 1), ("small", 1)]),
        _GROWTH_NOTE,
        table(["Op", *header], map(row, run.names("op"))),
        "### Chains and jobs on the CPU",
        table(["Workload", *header], map(row, run.names("chain") + run.names("job"))),
        *loop_sections(run),
        "## Overhead of one call",
        "This is the time until a call on four elements returns, with no wait for lazy work. The"
        " CPU and the GPU are the two different machines above.",
        table(["Call", *tiny_header], map(tiny_row, run.names("tiny"))),
    ]


_GROWTH = ["Our time, full / tenth", "Our peak memory, full / tenth"]
_GROWTH_NOTE = (
    '"Full / tenth" compares the full size with a tenth of it, so 10 is linear growth. A ratio of'
    " memory is left out where the op needs almost none."
)


def summaries(run: Run, settings: list[tuple[str, int]]) -> str:
    def row(size: str, calls: int) -> list[str]:
        mean, worst, highest = run.summary(size, calls)
        return [size, str(calls), f"{mean:.2f}", f"{highest:.2f} ({worst})"]

    header = [
        "Size",
        "Calls per synchronisation",
        "Geometric mean of ours / peer",
        "Worst ours / peer",
    ]
    return table(header, (row(*setting) for setting in settings))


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
        *generation_sections(Run(SAVED / "gpu-generation.json")),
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
        draw_ops(Run(SAVED / "gpu.json"), DOCS / "speed.svg")
        draw_npbench(SAVED / "npbench.json", DOCS / "npbench.svg")


if __name__ == "__main__":
    _command()
