"""Markdown for the figures of a saved run. A figure that was not measured is an empty cell."""

import math
from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

from runs import Run


def table(header: list[str], rows: Iterable[list[Any]]) -> str:
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def ms(seconds: float | None) -> str:
    return f"{seconds * 1e3:,.{3 if round(seconds, 6) < 0.01 else 1}f}" if seconds else ""


def ratio(a: float | None, b: float | None) -> str:
    """With two decimals, or as many as two significant digits need."""
    return f"{a / b:,.{max(2, 1 - math.floor(math.log10(a / b)))}f}" if a and b else ""


def in_ms(*libraries: str) -> list[str]:
    """The headings of columns of times."""
    return [f"{library}, ms" for library in libraries]


def summary(what: str, ratios: dict[str, float]) -> str:
    """A sentence about a column of ratios. Give it the whole column."""
    worst = max(ratios, key=ratios.__getitem__)
    return (
        f"Over all {len(ratios)} {what}, the geometric mean is"
        f" {geometric_mean(ratios.values()):.2f}, and the worst is {ratios[worst]:.2f} ({worst})."
    )


def hardware(run: Run) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in run.machine["versions"].items())
    return f"{run.machine['name']}, with {run.machine['cores']} CPU cores; {versions}."
