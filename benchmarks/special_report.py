"""The special functions' target, and each one's times."""

from runs import OURS, Run
from speed_targets import mean_row, target_table, worst_row
from tables import hardware, ms, ratio, table

_TARGET = 1.25
_DTYPES = ("float32", "float64")


def special_sections(run: Run) -> list[str]:
    def row(function: str) -> list[str]:
        names = [f"{function} {dtype}" for dtype in _DTYPES]
        cells = [
            (ms(run.seconds(name, OURS)), ratio(run.seconds(name), run.peer_seconds(name)))
            for name in names
        ]
        return [f"`{function}`", *cells[0], *cells[1]]

    large, smaller = run.ratios("special"), run.ratios("special", "tenth")
    targets = [
        mean_row("Large arrays", _TARGET, large),
        worst_row("Large arrays", _TARGET, large),
        mean_row("A tenth of that size", _TARGET, smaller),
        worst_row("A tenth of that size", _TARGET, smaller),
    ]
    functions = dict.fromkeys(name.split()[0] for name in run.names("special"))
    within = sum(one <= _TARGET for one in large.values())
    return [
        "## Special functions",
        hardware(run),
        "A large array has 2²⁶ float32 elements or 2²⁵ float64 ones, and a fifth of that for"
        f" iterative functions. PyTorch or CuPy offers {len(large)} of the cases below. In"
        f" {within} of those, our time is at most {_TARGET} times the peer's.",
        target_table("Time, ours / peer", targets),
        table(
            [
                "Function, on large arrays",
                *(f"{dtype}, {unit}" for dtype in _DTYPES for unit in ("ms", "ours / peer")),
            ],
            map(row, functions),
        ),
    ]
