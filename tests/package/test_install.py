"""Each way to install works in a clean environment, outside the checkout."""

import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """What is committed, and so nothing that an earlier build left behind."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", ROOT, folder, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def sources(clone):
    run(sys.executable, "-m", "build", "--sdist", "--wheel", cwd=clone)
    (wheel,), (sdist,) = clone.glob("dist/*.whl"), clone.glob("dist/*.tar.gz")
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+{clone.as_uri()}"}


def test_both_archives_hold_the_kernels_the_types_and_the_licence(clone, sources):
    tracked = run("git", "ls-files", "kernels", "ops", cwd=clone).split()
    needed = {f"mlxbackend/{name}" for name in [*tracked, "py.typed"]}
    with zipfile.ZipFile(*clone.glob("dist/*.whl")) as wheel:
        in_wheel = set(wheel.namelist())
    with tarfile.open(*clone.glob("dist/*.tar.gz")) as sdist:
        in_sdist = {one.name.partition("/")[2] for one in sdist if one.isfile()}
    assert "mlxbackend/kernels/sources/prelude.metal" in needed
    assert needed - in_wheel == needed - in_sdist == set()
    assert "LICENSE" in in_sdist and any(name.endswith("/LICENSE") for name in in_wheel)
    assert all(name.startswith("mlxbackend") for name in in_wheel)


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_an_install_needs_three_packages_and_runs_the_demo(sources, kind, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    python, pip = tmp_path / "env" / "bin" / "python", tmp_path / "env" / "bin" / "pip"
    run(pip, "install", f"mlxbackend @ {sources[kind]}", cwd=tmp_path)
    assert "Requires: array-api-compat, mlx, numpy\n" in run(
        pip, "show", "mlxbackend", cwd=tmp_path
    )
    assert "cpu" in run(python.with_name("mlxbackend"), "info", cwd=tmp_path)

    run(pip, "install", f"mlxbackend[demo] @ {sources[kind]}", cwd=tmp_path)
    run(python, shutil.copy(ROOT / "docs/examples/digits_pipeline.py", tmp_path), cwd=tmp_path)
