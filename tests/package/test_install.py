"""Each way to install works in a clean environment, outside the checkout."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from child_process import run

ROOT = Path(__file__).parents[2]


def test_both_archives_hold_the_kernels_the_types_and_the_licence(clone, sources):
    tracked = run("git", "ls-files", "kernels", "ops", cwd=clone).split()
    needed = {f"mlxbackend/{name}" for name in [*tracked, "py.typed"]}
    with zipfile.ZipFile(*clone.glob("dist/*.whl")) as wheel:
        in_wheel = set(wheel.namelist())
    with tarfile.open(*clone.glob("dist/*.tar.gz")) as sdist:
        in_sdist = {one.name.partition("/")[2] for one in sdist if one.isfile()}
    assert "mlxbackend/kernels/library/common/prelude.metal" in needed
    assert needed - in_wheel == needed - in_sdist == set()
    assert "LICENSE" in in_sdist and any(name.endswith("/LICENSE") for name in in_wheel)
    assert all(name.startswith("mlxbackend") for name in in_wheel)


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_an_install_needs_five_packages_and_runs_the_demo(install, kind, tmp_path):
    programs = install(kind)
    facts = run(programs / "pip", "show", "mlxbackend", cwd=tmp_path)
    assert "Requires: array-api-compat, mlx, numpy, psutil, tqdm\n" in facts
    assert "cpu" in run(programs / "mlxbackend", "info", cwd=tmp_path)

    install(kind, "[demo]")
    demo = shutil.copy(ROOT / "docs" / "examples" / "digits_pipeline.py", tmp_path)
    run(programs / "python", demo, cwd=tmp_path)
