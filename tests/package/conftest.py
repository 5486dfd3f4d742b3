import sys
import venv
from pathlib import Path

import pytest
from child_process import run

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """What is committed, and so nothing that an earlier build left behind."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", ROOT, folder, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def sources(clone):
    run(sys.executable, "-m", "build", "--sdist", "--wheel", cwd=clone)
    (wheel,), (sdist,) = clone.glob("dist/*.whl"), clone.glob("dist/*.tar.gz")
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+file://localhost{clone}"}


@pytest.fixture
def install(sources, tmp_path):
    """Installs one of `sources` in an environment of the test's own, and gives its bin folder."""
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / "bin"

    def install(kind, extras=""):
        run(programs / "pip", "install", f"mlxbackend{extras} @ {sources[kind]}", cwd=tmp_path)
        return programs

    return install
