"""Tells the user's own code from Python's, from ours, and from that of installed libraries."""

import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

_INSTALLED = [
    Path(folder).resolve()
    for folder in (
        *[sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")],
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parent),
    )
]


@cache
def is_users(filename: str) -> bool:
    """A notebook's cell and the prompt count too."""
    if filename.startswith("<"):
        return not filename.startswith("<frozen")
    path = Path(filename).absolute()
    places = (*path.parents, *path.resolve().parents)
    is_packaged = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return not is_packaged and not any(folder in places for folder in _INSTALLED)


def asking_package() -> str:
    """For a property: the package whose code reads it, or calls the C function that does."""
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0]
