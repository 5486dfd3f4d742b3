"""Prints a pip constraint for the oldest release of each dependency that pyproject.toml allows.

It fails under any Python but the oldest that is declared there.
"""

import platform
import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
python = project["requires-python"].removeprefix(">=")
if not platform.python_version().startswith(f"{python}."):
    raise SystemExit(f"Set PYTHON to a Python {python}, not {platform.python_version()}.")
for requirement in [*project["dependencies"], *project["optional-dependencies"]["demo"]]:
    print(re.sub(r"(\[.*\])?>=", "==", requirement))
