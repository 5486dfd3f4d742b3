"""The tables of a saved run of npbench.py."""

import json
from pathlib import Path

from runs import OURS
from speed_targets import mean_row, target_table, worst_row
from tables import in_ms, ms, ratio, table


def npbench_sections(path: Path) -> list[str]:
    run = json.loads(path.read_text("utf-8"))
    programs = run["programs"]

    def over(peer: str) -> dict[str, float]:
        return {name: row[OURS] / row[peer] for name, row in programs.items() if peer in row}

    def row_of(name: str) -> list[str]:
        ours, numpy, cupy = (programs[name].get(one) for one in (OURS, "numpy", "cupy"))
        return [name, ms(ours), ms(numpy), ms(cupy), ratio(ours, numpy), ratio(ours, cupy)]

    right = sum(row["is_right"] for row in programs.values())
    targets = [
        mean_row("Ours / CuPy", 0.6, over("cupy")),
        mean_row("Ours / NumPy", 0.4, over("numpy")),
        worst_row("Ours / NumPy", 15, over("numpy")),
    ]
    return [
        "## NPBench",
        f"{run['device']}, with {run['cores']} CPU cores; numpy {run['numpy']}, cupy {run['cupy']};"
        f" preset {run['preset']}. {right} of {len(programs)} programs give NumPy's results.",
        "The programs run unchanged on [`mlxbackend.numpy`](numpy.md). CuPy is stopped after 4 s,"
        " which then counts as its time.",
        target_table("Time", targets),
        table(
            ["Program", *in_ms("Ours", "NumPy", "CuPy"), "Ours / NumPy", "Ours / CuPy"],
            map(row_of, programs),
        ),
    ]
