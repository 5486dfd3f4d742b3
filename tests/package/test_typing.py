"""With the wheel installed, type checkers accept a user's right calls, and reject wrong ones."""

import json
import re
import subprocess
import sys

import pytest

USER_FILE = """\
from typing import assert_type

import mlxbackend as xp

x = xp.asarray([[1.0, 2.0]], dtype=xp.float32)
assert_type(xp.sum(x, axis=0), xp.Array)
assert_type(xp.sum(x, 0), xp.Array)
assert_type(xp.MLXBackend("cpu").sum(x + 1, axis=(0, 1)), xp.Array)
assert_type(xp.linalg.svd(x).S, xp.Array)
assert_type(xp.exp(x).shape, tuple[int, ...])
assert_type(xp.nn.relu(xp.random.default_rng(0).normal(size=3)), xp.Array)
assert_type(xp.distributed.init().rank, int)

xp.sum(x, axis="rows")  # wrong
xp.sum(x, axes=0)  # wrong
xp.sum(x, 0, keepdims="yes")  # wrong
xp.add(x, "one")  # wrong
xp.linalg.qr(x, mode="thin")  # wrong
xp.summ(x)  # wrong
"""


def lines_that_mypy_rejects(check, python):
    return re.findall(
        r"user\.py:(\d+): error", check("mypy", "--strict", "--python-executable", python)
    )


def lines_that_pyright_rejects(check, python):
    report = json.loads(check("pyright", "--outputjson", "--pythonpath", python))
    return [one["range"]["start"]["line"] + 1 for one in report["generalDiagnostics"]]


@pytest.mark.parametrize("rejected", [lines_that_mypy_rejects, lines_that_pyright_rejects])
def test_only_the_wrong_calls_are_errors(rejected, install, tmp_path):
    (tmp_path / "user.py").write_text(USER_FILE)

    def check(*tool):
        command = [sys.executable, "-m", *tool, "user.py"]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True).stdout

    wrong = {n for n, line in enumerate(USER_FILE.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, rejected(check, install("wheel") / "python"))) == wrong
