"""The charts of the docs, in a style that suits both a light and a dark page."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from runs import OURS, Run

_STYLE = Path(__file__).parents[1] / "docs" / "static" / "plots.mplstyle"
_FASTER, _SLOWER = "#3d7fcc", "#cc5f2b"


@contextmanager
def _chart(path: Path, size: tuple[float, float]) -> Iterator[Any]:
    """Axes to draw on. The tables need no matplotlib, so it is imported only here."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(_STYLE):
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        axes.minorticks_off()
        figure.savefig(path, metadata={"Date": None})


def draw_ops(run: Run, path: Path) -> None:
    ratios = sorted((run.ratios("op") | run.ratios("chain")).items(), key=lambda item: -item[1])
    names, values = zip(*ratios, strict=True)
    colours = [_SLOWER if value > 1 else _FASTER for value in values]
    with _chart(path, (7, 9)) as axes:
        axes.barh(names, [value - 1 for value in values], left=1, color=colours)
        axes.set(xscale="log", ylim=(-1, len(names)), title=run.machine["name"])
        axes.set_xlabel("Our time / the faster of PyTorch and CuPy (lower is better)")
        axes.set_xticks(ticks := [0.125, 0.25, 0.5, 1, 2], [f"{tick}x" for tick in ticks])


def draw_npbench(saved: Path, path: Path) -> None:
    """Low and wide, for the first screen of the README."""
    run = json.loads(saved.read_text("utf-8"))
    gains = sorted((row["numpy"] / row[OURS] for row in run["programs"].values()), reverse=True)
    faster = sum(gain > 1 for gain in gains)
    slower = len(gains) - faster
    with _chart(path, (6.4, 1.9)) as axes:
        colours = [_FASTER] * faster + [_SLOWER] * slower
        axes.bar(range(len(gains)), [gain - 1 for gain in gains], bottom=1, color=colours)
        axes.set(yscale="log", xticks=[], xlim=(-1, len(gains)), ylabel="Speed-up")
        axes.set_yticks(ticks := [0.1, 1, 10, 100], [f"{tick}x" for tick in ticks])
        title = f"NPBench's {len(gains)} programs against NumPy, on an {run['device']}"
        axes.set_title(title, fontsize="medium")
        axes.text(faster / 2, 0.25, f"{faster} are faster", color=_FASTER, ha="center")
        axes.text(faster + slower / 2, 1.8, f"{slower} are slower", color=_SLOWER, ha="center")
