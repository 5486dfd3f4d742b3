"""Runs NumPy's own tests, as its wheel ships them, with ours in the place of their `numpy`.

python tests/against_numpy/suite.py [--on-gpu] [pytest's arguments]

With --on-gpu, even the smallest call goes to the GPU of "auto" if it can. This file is also the
plugin that makes the swap.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from mlxbackend._script import swapping_numpy
from mlxbackend.dispatch.scope import changed_scope

NUMPY = Path(np.__file__).parent
#: The rest of `lib` is about files, text, records and NumPy's own build.
OF_LIB = [
    "arraypad",
    "arraysetops",
    "function_base",
    "histograms",
    "index_tricks",
    "nanfunctions",
    "packbits",
    "polynomial",
    "shape_base",
    "stride_tricks",
    "twodim_base",
    "type_check",
    "ufunclike",
]
FILES = [f"lib/tests/test_{name}.py" for name in OF_LIB]
FILES += ["linalg/tests/test_linalg.py", "fft/tests", "_core/tests/test_numeric.py"]
#: The first that a failure's text matches names its cause.
CAUSES = {
    "a compared value, type or flag differs": r"Mismatch|not (almost )?equal|Not equal|not close",
    "a warning or an error is missing": r"DID NOT (WARN|RAISE)|not raised|No warning",
    "something else differs, such as the class": r"",
}
ON_GPU = os.environ.get("ON_GPU") == "1"
#: The run fails if fewer pass. A GPU gives none of the warnings that many tests look for.
FLOOR = 0.96 if ON_GPU else 0.99
_swap, _passes, _failures = ExitStack(), set(), {}


def pytest_configure(config):
    def is_test(name):
        return Path(name).match("tests/test_*.py")

    _swap.enter_context(swapping_numpy(is_test))
    _swap.enter_context(mock.patch("mlxbackend.numpy._random.is_users", is_test))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with changed_scope(prefers_gpu=ON_GPU):
        return (yield)


def pytest_runtest_logreport(report):
    if report.passed and report.when == "call":
        _passes.add(report.nodeid)
    elif report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        _failures[report.nodeid] = crash.message if crash else str(report.longrepr)


def pytest_sessionfinish(session):
    if session.exitstatus == pytest.ExitCode.TESTS_FAILED and _rate() >= FLOOR:
        session.exitstatus = pytest.ExitCode.OK


def _rate():
    return len(_passes) / max(len(_passes) + len(_failures), 1)


def pytest_terminal_summary(terminalreporter):
    def cause(text):
        return next(name for name, pattern in CAUSES.items() if re.search(pattern, text))

    tests = Counter(
        (cause(text), name.partition("[")[0], f"{' '.join(text.split()):.200}")
        for name, text in _failures.items()
    )
    for (why, name, text), count in sorted(tests.items()):
        terminalreporter.write_line(f"{why}: {name} ({count}): {text}")
    terminalreporter.write_line(f"{len(_passes)} pass, which is {_rate():.1%}")
    for why, count in Counter(map(cause, _failures.values())).items():
        terminalreporter.write_line(f"{count} fail because {why}")


if __name__ == "__main__":
    options = [one for one in sys.argv[1:] if one != "--on-gpu"]
    path = os.pathsep.join([str(Path(__file__).resolve().parent), *sys.path[1:]])
    settings = {"PYTHONPATH": path, "ON_GPU": str(int("--on-gpu" in sys.argv))}
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "suite", "-p", "no:cacheprovider"]
    command += ["--tb=no", "-rN", "--disable-warnings", "-m", "not slow", *options]
    forking = "linalg/tests/test_linalg.py::test_xerbla_override"  # It forks pytest.
    command += ["--deselect", forking]
    command += ["-c", os.devnull, "--rootdir", str(NUMPY)]  # Not this project's settings.
    files = [str(NUMPY / one) for one in FILES]
    sys.exit(subprocess.call([*command, *files], env=os.environ | settings, cwd=NUMPY.parent))
