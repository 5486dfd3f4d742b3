"""Every code block of the docs and the README runs. `make docs` runs the examples."""

import os
import re
import sys
from pathlib import Path
from statistics import geometric_mean

import pytest
from child_process import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MEASUREMENTS = (ROOT / "docs" / "measurements.md").read_text("utf-8")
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


def test_every_block_runs_or_is_output():
    assert {kind for page in PAGES for kind, _ in blocks_of(page)} == {
        "python",
        "sh",
        "text",
        "{toctree}",
    }


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if code_of(page, "python") or code_of(page, "text")],
    ids=lambda page: page.name,
)
def test_the_python_of_a_page_runs_in_order_and_prints_what_is_shown(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(code_of(page, "python"), "utf-8")
    printed = run(sys.executable, script, cwd=tmp_path)
    assert [code for kind, code in blocks_of(page) if kind == "text" and code not in printed] == []


@pytest.mark.parametrize("command", sorted(COMMANDS.difference(CI_COMMANDS)))
def test_a_command_runs(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run(command, shell=True, cwd=ROOT, env=os.environ | {"PATH": path})


def tables_of(text):
    """Each table as rows of cells, of which the first is the header."""
    tables = [table.splitlines() for table in re.findall(r"(?m)(?:^\|.*\n)+", text)]
    return [[line[2:-2].split(" | ") for line in [lines[0], *lines[2:]]] for lines in tables]


def test_the_measurements_are_those_of_the_saved_runs():
    code = "import sys, report; sys.stdout.buffer.write(report.page().encode())"
    page = run(sys.executable, "-c", code, cwd=ROOT / "benchmarks", encoding="utf-8")
    assert page == MEASUREMENTS, "run `make bench-report`"


def test_every_measured_column_has_a_unit_or_is_a_ratio():
    headings = {
        heading
        for table in tables_of(MEASUREMENTS)
        for heading, *cells in zip(*table, strict=True)
        if any(re.fullmatch(r"[\d,]+\.\d+", cell) for cell in cells)
    }
    assert len(headings) > 20
    assert [one for one in headings if not re.search(r", (ms|µs|MiB)$| / ", one)] == []


def test_the_mean_of_the_networks_covers_their_whole_table():
    section = MEASUREMENTS.partition("### Neural networks")[2]
    _, *rows = tables_of(section)[0]
    count, mean = re.search(r"all (\d+) rows, the geometric mean is ([\d.]+),", section).groups()
    assert int(count) == len(rows)
    assert float(mean) == pytest.approx(geometric_mean(float(row[-1]) for row in rows), abs=0.01)


def test_the_readme_repeats_only_measured_means():
    _, *rows = tables_of((ROOT / "README.md").read_text("utf-8").partition("## Speed")[2])[0]
    lines = [line for line in MEASUREMENTS.splitlines() if re.search(r"mean|^\| full", line)]
    means = {f"{float(one):.2f}" for line in lines for one in re.findall(r"\d+\.\d+", line)}
    assert {row[-1] for row in rows} <= means
