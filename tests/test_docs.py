"""Every code block of the docs and the README runs. `make docs` runs the examples."""

import os
import re
import sys
from pathlib import Path

import pytest
from child_process import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: CI runs these itself, and `make test` could not run within `make test`.
CI_COMMANDS = (ROOT / ".ci" / "run").read_text("utf-8").splitlines()


def blocks_of(page):
    """Pairs of a language and code."""
    return re.findall(r"(?ms)^```(\S*)\n(.*?)^```$", page.read_text("utf-8"))


def code_of(page, language):
    return "".join(code for kind, code in blocks_of(page) if kind == language)


COMMANDS = {
    line.partition("#")[0].strip() for page in PAGES for line in code_of(page, "sh").splitlines()
}


def test_every_block_is_of_a_kind_that_runs():
    assert {kind for page in PAGES for kind, _ in blocks_of(page)} == {"python", "sh", "{toctree}"}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_of(page, "python")], ids=lambda page: page.name
)
def test_the_python_of_a_page_runs_in_order(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(code_of(page, "python"), "utf-8")
    run(sys.executable, script, cwd=tmp_path)


@pytest.mark.parametrize("command", sorted(COMMANDS.difference(CI_COMMANDS)))
def test_a_command_runs(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run(command, shell=True, cwd=ROOT, env=os.environ | {"PATH": path})
