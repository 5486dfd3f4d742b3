"""`mlxbackend run`: a NumPy script, unchanged, with our NumPy in the user's own modules."""

import builtins
import importlib
import runpy
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._users import is_users
from .auto import site
from .auto.site import Event
from .engines.mlx.memory import format_bytes


@contextmanager
def swapping_numpy(chooses: Callable[[str], bool] = is_users) -> Iterator[None]:
    """Within the block, `import numpy` gives ours in each file that `chooses` takes."""
    ours, original = importlib.import_module("mlxbackend.numpy"), builtins.__import__

    def swapped(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = original(name, globals, locals, fromlist, level)
        is_numpy = not level and name.partition(".")[0] == "numpy"
        if not (is_numpy and chooses(sys._getframe(1).f_code.co_filename)):
            return module
        if not fromlist:
            return ours
        return module if "._" in name else importlib.import_module(f"mlxbackend.{name}")

    try:
        builtins.__import__ = swapped
        yield
    finally:
        builtins.__import__ = original


class Departures:
    """What left the GPU, by the line of the user's code that caused it."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._bytes: Counter[tuple[str, str]] = Counter()

    def note(self, event: Event) -> None:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        frame = next((one for one in frames if is_users(one.f_code.co_filename)), None)
        if frame and event.kind != "upload":
            what = f"{event.name} ran in NumPy" if event.kind == "host" else "copied to the host"
            key = f"{frame.f_code.co_filename}:{frame.f_lineno}", what
            self._counts[key] += 1
            self._bytes[key] += event.nbytes

    def __str__(self) -> str:
        if site.gpu is None:
            return "There is no GPU here, so all ran in NumPy."
        if not self._counts:
            return "Nothing left the GPU."
        rows = [("line", "what", "times", "data")]
        rows += [
            (*key, str(self._counts[key]), format_bytes(n)) for key, n in self._bytes.most_common()
        ]
        line, what = (max(len(row[column]) for row in rows) for column in (0, 1))
        return "\n".join(f"{a:<{line}}  {b:<{what}}  {c:>8}  {d:>10}" for a, b, c, d in rows)


def run(script: str, arguments: Sequence[str], *, profile: bool) -> int:
    """As `python script arguments` would, and with its exit status."""
    if not Path(script).is_file():
        raise ValueError(f"there is no script {script!r}")
    sys.argv[:], sys.path[0] = [script, *arguments], str(Path(script).resolve().parent)
    departures = Departures()
    if profile:
        site.watchers.append(departures.note)
    try:
        with swapping_numpy():
            runpy.run_path(script, run_name="__main__")
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    finally:
        if profile:
            print(departures, file=sys.stderr)
    return 0
