"""The `mlxbackend` command."""

import json
import subprocess
import sys

import pytest

from mlxbackend._cli import main
from mlxbackend.kernels.library.matmul import cases as matmul
from mlxbackend.kernels.proof import Case


def test_info_as_json_has_real_sizes():
    command = [sys.executable, "-m", "mlxbackend", "info", "--json"]
    report = json.loads(subprocess.check_output(command))
    assert report["default"] in report["devices"]
    assert all(facts["memory_size"] > 2**28 for facts in report["devices"].values())


def test_info_for_people_has_units(capsys):
    assert main(["info"]) == 0
    assert "GiB" in capsys.readouterr().out


def test_ops_gives_the_routes_by_device_and_dtype(capsys):
    assert main(["ops", "nonzero", "linalg.eig", "--device", "sim"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[1][:3] == ["op", "int64", "float32"]
    assert rows[2][:3] == ["nonzero", "kernel", "kernel"]
    assert rows[3][0::2] == ["linalg.eig", "host", "host"]


@pytest.mark.parametrize(
    "arguments",
    [["ops", "nonesuch"], ["ops", "--device", "nonesuch"], ["prove", "nonesuch"]],
    ids=" ".join,
)
def test_a_bad_name_gets_a_message(capsys, arguments):
    assert main(arguments) == 2
    assert "nonesuch" in capsys.readouterr().err


def test_prove_exits_by_what_it_finds(gpu_xp, capsys, monkeypatch):
    arguments = ["prove", "matmul", "--device", str(gpu_xp.device)]
    cases = list(matmul.cases())
    assert main(arguments) == 0
    assert "kernels passed" in capsys.readouterr().out
    wrong = Case("planted", cases[0].candidate, lambda target: cases[0].candidate(target) + 1)
    monkeypatch.setattr(matmul, "cases", lambda: [wrong])
    assert main(arguments) == 1
    assert "FAILED matmul: planted" in capsys.readouterr().out
