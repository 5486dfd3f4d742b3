"""The table of every op's routes, and in words, where each op runs."""

from collections.abc import Iterable
from pathlib import Path

from mlxbackend import Device, DType
from mlxbackend._route_table import COLUMNS, Exit, exits_of, op_names, routes_of

#: The simulator takes a GPU's routes, so they can be listed where there is no GPU.
GPU = Device("sim")
DEVICES = {"On a GPU": GPU, "On the CPU": Device("cpu")}

HEAD = """# Every op's route

These are the [routes](../routes.md) that a call takes, by the dtype of its values (not of its
indices or labels), or for an op that creates an array, by its `dtype` argument. `mlxbackend ops`
prints them for your own machine.

- "a / b" means that the size or the options decide, and "-" that the op does not take the dtype.
- On a GPU, "host" means that the work moves to the CPU, whether by the op's own route or inside an
  op that it calls. [The first table](#what-leaves-the-gpu) says when.
- Names that are not functions, such as `gather`, are steps of other ops.
- The tables are for calls outside transforms, on arrays of fewer than 2³¹ elements. The GPU here is
  Metal. CUDA also keeps large 64-bit products, FFTs and decompositions on the GPU.
"""

#: The router's reasons that do not read well after "if", by a part of their text.
_CONDITIONS = {
    "LAPACK": "at sizes where LAPACK is faster",
    "NumPy is": "at sizes where LAPACK is faster",
    "matrix units": "in large matrix products",
}


def write_pages(folder: Path) -> None:
    tables = [f"## {title}\n\n{table(device)}\n" for title, device in DEVICES.items()]
    leaving = f"## What leaves the GPU\n\n{table_of_exits()}\n"
    (folder / "route-table.md").write_text("\n".join([HEAD, leaving, *tables]), "utf-8")


def table(device: Device) -> str:
    rows = [["Op", *map(str, COLUMNS)], ["---"] * (1 + len(COLUMNS))]
    for name in op_names():
        rows.append([f"`{name}`", *(routes_of(name, device, dtype) for dtype in COLUMNS)])
    return "\n".join(f"| {' | '.join(row)} |".replace("/", " / ") for row in rows)  # To wrap.


def table_of_exits() -> str:
    ops: dict[tuple[str, bool], list[str]] = {}
    for name in op_names():
        for case in cases_on_cpu(name):
            ops.setdefault(case, []).append(f"`{name}`")
    rows = ["| Ops | Use the CPU | Under `forbid_fallback()` |", "| --- | --- | --- |"]
    for (case, is_avoidable), names in ops.items():
        outcome = "Stay on the GPU" if is_avoidable else "Raise"
        rows.append(f"| {', '.join(names)} | {case[0].upper()}{case[1:]} | {outcome} |")
    return "\n".join(rows)


def where_it_runs(name: str) -> str:
    """For an op's entry in the reference."""
    kinds = [kind for dtype in COLUMNS for kind in routes_of(name, GPU, dtype).split("/")]
    on_gpu = [kind for kind in ("native", "kernel", "composite") if kind in kinds]
    sentences = [f"On the GPU, by the {_listed(on_gpu, 'or')} route."] if on_gpu else []
    for is_avoidable, outcome in ((True, "prevents that"), (False, "then raises")):
        if cases := [case for case, can in cases_on_cpu(name) if can == is_avoidable]:
            sentences.append(f"On the CPU {'; and '.join(cases)} (`forbid_fallback()` {outcome}).")
    return " ".join(sentences)


def cases_on_cpu(name: str) -> list[tuple[str, bool]]:
    """Each case in which an op leaves the GPU, and whether `forbid_fallback()` can prevent it."""
    dtypes_of: dict[tuple[str, bool], dict[DType, None]] = {}
    for dtype in COLUMNS:
        for one in exits_of(name, GPU, dtype):
            dtypes_of.setdefault((_condition(one), one.is_avoidable), {})[dtype] = None
    cases = []
    for (condition, is_avoidable), dtypes in dtypes_of.items():
        some = f"for {_listed(_dtype_words(dtypes), 'or')}" * (list(dtypes) != _taken(name))
        case = ", ".join(filter(None, (some, condition)))
        cases.append((case or "in every call", is_avoidable))
    return cases


def _condition(one: Exit) -> str:
    if one.condition is None:
        return ""
    options, _, reason = one.condition.rpartition(" and ")
    for part, words in _CONDITIONS.items():
        if part in reason:
            return f"if {options}, {words}" if options else words
    return f"if {one.condition}"


def _taken(name: str) -> list[DType]:
    return [dtype for dtype in COLUMNS if routes_of(name, GPU, dtype) != "-"]


def _dtype_words(dtypes: Iterable[DType]) -> list[str]:
    """A kind's name where all of its columns are meant, and else the dtype's."""
    chosen = list(dtypes)
    kinds = {"i": "integers", "f": "real floats", "c": "complex numbers"}
    partial = {dtype.kind for dtype in COLUMNS if dtype not in chosen}
    words = (str(dtype) if dtype.kind in partial else kinds[dtype.kind] for dtype in chosen)
    return list(dict.fromkeys(words))


def _listed(words: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), words[-1])))
