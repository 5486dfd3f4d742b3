"""The table of NumPy's functions, and where `mlxbackend.numpy` runs each."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mlxbackend.auto.functions import where_it_runs

HEAD = """# NumPy's functions

[`mlxbackend.numpy`](../numpy.md) has all of NumPy's functions. This table says where each one runs
when its operands are large.

| Place | Meaning |
| --- | --- |
| GPU | It runs on the GPU. [The table of routes](route-table.md) says how, for each dtype. |
| view | It returns a view or metadata, such as a shape, so the data stays where it is. |
| host | NumPy runs it on the CPU, like everything in `random`, `polynomial` and `testing`. |

Of the {total} top-level functions of NumPy {version}, {kept} leave the data on the GPU.
For comparison, CuPy has 354 of NumPy 2.4's 390 names and JAX has 343, counted by name alone.
"""


def write_pages(folder: Path) -> None:
    modules = {"": np, "linalg.": np.linalg, "fft.": np.fft}
    places = {
        prefix + name: where_it_runs(prefix + name)
        for prefix, module in modules.items()
        for name in sorted(module.__all__)
        if _is_function(getattr(module, name))
    }
    counts = Counter(place for name, place in places.items() if "." not in name)
    kept = counts.total() - counts["host"]
    head = HEAD.format(total=counts.total(), version=np.__version__, kept=kept)
    rows = [f"| `{name}` | {place} |" for name, place in places.items()]
    page = "\n".join([head, "| Function | Place |", "| --- | --- |", *rows, ""])
    (folder / "numpy-table.md").write_text(page, "utf-8")


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type)
