"""A pytest plugin that points a consumer's suite at mlxbackend, and keeps the tests that get it."""

import hashlib
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from consumer_suites import NAME, SUITES, Suite


class OtherLibraries:
    """An import hook that hides them: the suites import what they find, and each takes the GPU."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in ("cupy", "cupyx", "dask", "dpnp", "jax", "torch"):
            raise ModuleNotFoundError(f"{name} is kept out of this run", name=name)


# On import, since pytest loads a suite's conftest before it calls this plugin's hooks.
sys.meta_path.insert(0, OtherLibraries())


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--consumer", choices=list(SUITES), help="the suite that is being run")
    parser.addoption("--sample", type=int, help="keep a fixed sample of this many tests")
    parser.addoption("--rerun", type=Path, help="keep the tests that this failures file lists")


def pytest_sessionstart(session: pytest.Session) -> None:
    _suite(session.config).prepare()


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A parametrize mark takes the place of a fixture's own parameters, or of the fixture."""
    suite, test = _suite(metafunc.config), metafunc.definition
    marked = {name for mark in test.iter_markers("parametrize") for name in _arguments(mark)}
    for values, indirect in ((suite.fixtures(), True), (suite.replacements(), False)):
        for name, value in values.items():
            if name in metafunc.fixturenames and name not in marked:
                parameter = pytest.param(value, id=NAME if indirect else name)
                test.add_marker(pytest.mark.parametrize(name, [parameter], indirect=indirect))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    kept = [item.nodeid for item in items if NAME in item.name]
    if failures := config.getoption("rerun"):
        kept = sorted(set(kept) & set(failures.read_text("utf-8").splitlines()))
    if size := config.getoption("sample"):
        kept = sample(kept, size)
    chosen = set(kept)
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in chosen])
    items[:] = [item for item in items if item.nodeid in chosen]


def sample(ids: list[str], size: int) -> list[str]:
    """One case of every test function, then a second of each, and so on, in a fixed shuffle."""
    shuffled = sorted(ids, key=lambda id_: hashlib.sha256(id_.encode()).digest())
    seen: Counter[str] = Counter()
    turn = {}
    for id_ in shuffled:
        function = id_.partition("[")[0]
        turn[id_] = seen[function]
        seen[function] += 1
    return sorted(shuffled, key=turn.__getitem__)[:size]


def _suite(config: pytest.Config) -> Suite:
    return SUITES[config.getoption("consumer")]


def _arguments(mark: pytest.Mark) -> list[str]:
    names = mark.args[0] if mark.args else mark.kwargs["argnames"]
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
