"""Run a consumer's own test suite, as its wheel ships it, on mlxbackend.

MLXBACKEND_DEVICE and MLXBACKEND_PRECISION choose the backend. Other arguments go to pytest.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import textwrap
from importlib import import_module
from pathlib import Path

import pytest

# A checkout works without being installed.
sys.path.append(str(Path(__file__).resolve().parents[2]))

from consumer_suites import SUITES, Suite

import mlxbackend


class Tally:
    """Counts each test once. An error in its setup, its teardown or its file is a failure."""

    def __init__(self) -> None:
        self.passed: set[str] = set()
        self.skipped: set[str] = set()
        self.failed: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._fail(report)
        elif report.skipped:
            self.skipped.add(report.nodeid)
        elif report.when == "call":
            self.passed.add(report.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._fail(report)

    def _fail(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        self.passed.discard(report.nodeid)
        self.skipped.discard(report.nodeid)
        crash = getattr(report.longrepr, "reprcrash", None)
        self.failed.setdefault(report.nodeid, str(crash or report.longrepr))

    @property
    def rate(self) -> float:
        return 100 * len(self.passed) / max(len(self.passed) + len(self.failed), 1)

    def failures(self) -> str:
        """Each failing id on a line of its own, with its message indented below it."""
        return "".join(
            f"{id_}\n{textwrap.indent(message.strip(), '    ')}\n"
            for id_, message in sorted(self.failed.items())
        )


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    def path(name: str) -> Path:
        return Path(name).resolve()

    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("suite", choices=list(SUITES))
    parser.add_argument("--quick", action="store_true", help="a fixed part, which must all pass")
    parser.add_argument("--sample", type=int, metavar="N", help="a fixed, broad sample of N tests")
    parser.add_argument("--failures", type=path, metavar="FILE", help="write the failures here")
    parser.add_argument("--rerun", type=path, metavar="FILE", help="run only the failures in FILE")
    return parser.parse_known_args()


def pytest_arguments(suite: Suite, options: argparse.Namespace) -> list[str]:
    files = suite.files(options.quick)
    arguments = [f"--consumer={options.suite}", "-p", "consumer_plugin", "-p", "xdist.plugin"]
    # No configuration but the suite's own conftest, and no cache beside the installed package.
    arguments += ["-c", os.devnull, f"--rootdir={suite.root}", f"--confcutdir={suite.root}"]
    arguments += ["-p", "no:cacheprovider", "--continue-on-collection-errors", "-m", "not slow"]
    arguments += ["-q", "--tb=line", "--show-capture=no", "--disable-warnings", "-rN"]
    if options.sample:
        arguments.append(f"--sample={options.sample}")
    if options.rerun:
        arguments.append(f"--rerun={options.rerun}")
        listed = {line.partition("::")[0] for line in options.rerun.read_text("utf-8").splitlines()}
        files = [file for file in files if file.relative_to(suite.root).as_posix() in listed]
    return [*arguments, *suite.settings, *map(str, files)]


def main() -> int:
    options, passed_on = parse_arguments()
    suite, tally = SUITES[options.suite], Tally()
    os.environ.update(SCIPY_ARRAY_API="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    os.environ.pop("PYTEST_ADDOPTS", None)
    # Some tests write to the working directory.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        status = pytest.main([*pytest_arguments(suite, options), *passed_on], plugins=[tally])
    if options.failures:
        options.failures.write_text(tally.failures(), "utf-8")

    target = 100 if options.quick else suite.target
    version = import_module(suite.package).__version__
    print(
        f"{suite.package} {version} on {mlxbackend.empty(0).device!r}: {len(tally.passed)} passed, "
        f"{len(tally.failed)} failed, {len(tally.skipped)} skipped: "
        f"{tally.rate:.2f}% (needs {target}%)"
    )
    finished = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    return 0 if finished and tally.rate >= target else 1


if __name__ == "__main__":
    sys.exit(main())
