"""The quick, fixed part of each consumer's own suite, and the runner's account of a failure."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RUNNER = Path(__file__).with_name("run.py")


def run(*arguments):
    environment = {**os.environ, "MLXBACKEND_DEVICE": "cpu", "MLXBACKEND_PRECISION": "double"}
    command = [sys.executable, RUNNER, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("suite", ["sklearn", "scipy", "extra"])
def test_the_quick_part_passes(suite):
    result = run(suite, "--quick")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_failure_is_counted_written_down_and_fails_the_run(tmp_path):
    # This test expects array-api-extra to know the namespace by name, so it always fails.
    failing = "tests/main/test_set.py::TestNUnique::test_delegates[mlxbackend]"
    passing = "tests/main/test_set.py::TestNUnique::test_simple[mlxbackend]"
    listed, failures = tmp_path / "listed", tmp_path / "failures"
    listed.write_text(f"{failing}\n{passing}\n")
    result = run("extra", "--rerun", listed, "--failures", failures, "-n", "1")
    assert "1 passed, 1 failed, 0 skipped: 50.00%" in result.stdout
    assert result.returncode == 1
    assert failures.read_text().splitlines()[0] == failing
