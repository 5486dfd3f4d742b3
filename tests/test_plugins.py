import itertools
import os
import shutil
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from child_process import run
from interrupting import interrupted_everywhere

import mlxbackend
from mlxbackend import MLXBackend, plugins
from mlxbackend.engines import devices
from mlxbackend.plugins import DevicePlugin, Plugin, PluginError

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "docs" / "examples" / "plugin"


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(plugins, "_entries", dict(plugins._entries))
    with mock.patch.dict(devices.ENGINES), mock.patch.dict(devices.Device._instances):
        yield


def module_of(factory):
    module = types.ModuleType("trial")
    module.mlxbackend_plugin = factory
    return module


def test_the_built_in_devices_are_plugins_in_any_case():
    assert {"cpu", "gpu", "sim"} <= set(plugins.names())
    assert mlxbackend.get_backend("CPU") is mlxbackend.get_backend("cpu") == MLXBackend("cpu")


def test_a_name_is_set_once_unless_it_is_replaced():
    first, second = MLXBackend("cpu"), MLXBackend("cpu", precision="single")
    mlxbackend.set_backend("Mine", first)
    with pytest.raises(PluginError, match="'MINE' is registered already"):
        mlxbackend.set_backend("MINE", second)
    assert mlxbackend.get_backend("mine") is first
    mlxbackend.set_backend("mine", second, replace=True)
    assert mlxbackend.get_backend("mine") is second
    with pytest.raises(TypeError, match="needs an MLXBackend"):
        mlxbackend.set_backend("other", "cpu")


def test_a_plugin_is_initialised_once_with_its_options_also_by_many_threads():
    calls, barrier = [], threading.Barrier(8)

    def create(**options):
        calls.append(options)
        return MLXBackend("cpu", **options)

    def initialize(_):
        barrier.wait()
        return plugins.initialize("trial", precision="single")

    plugins.register(Plugin("Trial", create, (1, 0)))
    assert not plugins.is_initialized("trial")
    with ThreadPoolExecutor(8) as pool:
        backends = list(pool.map(initialize, range(8)))
    assert (calls, plugins.is_initialized("TRIAL")) == ([{"precision": "single"}], True)
    assert all(one is mlxbackend.get_backend("trial") for one in backends)
    with pytest.raises(PluginError, match="initialised already"):
        plugins.initialize("trial", precision="double")


def in_a_thread(call, *args):
    results = []
    thread = threading.Thread(target=lambda: results.append(call(*args)), daemon=True)
    thread.start()
    thread.join(60)
    return results[0]


def test_a_plugins_code_may_wait_for_threads_that_use_the_registry(monkeypatch):
    numbers = itertools.count()

    def use_registry():
        mlxbackend.set_backend(f"other{next(numbers)}", mlxbackend.get_backend("cpu"))
        with pytest.raises(ValueError, match="unknown device"):
            MLXBackend("absent")
        return MLXBackend("cpu")

    def factory():
        in_a_thread(use_registry)
        engine = devices.ENGINES["cpu"]
        return DevicePlugin("trial", lambda: in_a_thread(use_registry), (1, 1), engine)

    point = types.SimpleNamespace(load=lambda: in_a_thread(use_registry) and factory)
    monkeypatch.setattr(plugins, "_installed", lambda: {"trial": point})
    assert str(MLXBackend("trial").device) == "trial"
    assert mlxbackend.get_backend("trial") == MLXBackend("cpu")
    assert next(numbers) == 3


def test_plugins_that_need_each_other_are_refused_in_one_thread_or_two():
    started = {"hen": threading.Event(), "egg": threading.Event()}

    def create(own, other):
        started[own].set()
        assert started[other].wait(60)
        return mlxbackend.get_backend(other)

    def attempt(name):
        with pytest.raises(PluginError, match="asked for while it is being initialised"):
            mlxbackend.get_backend(name)

    plugins.register(Plugin("hen", lambda: create("hen", "egg"), (1, 0)))
    plugins.register(Plugin("egg", lambda: create("egg", "hen"), (1, 0)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(attempt, ["hen", "egg"], timeout=60))
    attempt("hen")


def test_ctrl_c_anywhere_leaves_a_plugin_to_be_asked_for_again(monkeypatch):
    point = types.SimpleNamespace(load=lambda: lambda: Plugin("trial", lambda: cpu, (1, 0)))
    monkeypatch.setattr(plugins, "_installed", lambda: {"trial": point})
    cpu = MLXBackend("cpu")
    for place in interrupted_everywhere(lambda: mlxbackend.get_backend("trial")):
        assert in_a_thread(mlxbackend.get_backend, "trial") is cpu, place
        del plugins._entries["trial"]


def test_a_failed_initialisation_can_be_tried_again():
    plugins.register(Plugin("trial", lambda device: MLXBackend(device), (1, 0)))
    with pytest.raises(PluginError, match="failed to initialise: unknown device 'tpu'"):
        plugins.initialize("trial", device="tpu")
    assert not plugins.is_initialized("trial")
    assert plugins.initialize("trial", device="cpu") == MLXBackend("cpu")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: mlxbackend.get_backend("tpu"), "no device type 'tpu'; there are auto, cpu, gpu"),
        (lambda: plugins.is_initialized(""), "must be a name"),
        (lambda: plugins.load("no_such_module"), "ModuleNotFoundError"),
        (lambda: plugins.load("no_such_file.py"), "FileNotFoundError"),
        (lambda: plugins.load("json"), r"no function mlxbackend_plugin\(\)"),
        (lambda: plugins.load(module_of(lambda: 1 / 0)), "failed: ZeroDivisionError"),
        (lambda: plugins.load(module_of(dict)), "expected a Plugin"),
        (lambda: plugins.register(Plugin("CPU", MLXBackend, (1, 0))), "registered already"),
        (lambda: plugins.register(Plugin("old", MLXBackend, (0, 9))), r"API version \(0, 9\)"),
        (lambda: plugins.register(Plugin("new", MLXBackend, (1, 2))), r"API version \(1, 2\)"),
        (lambda: plugins.register(DevicePlugin("x", MLXBackend, (1, 1), None)), "needs an Engine"),
    ],
)
def test_a_mistake_gets_a_clear_error_and_changes_nothing(attempt, message):
    names = plugins.names()
    with pytest.raises(PluginError, match=message):
        attempt()
    assert plugins.names() == names
    assert mlxbackend.get_backend("cpu") == MLXBackend("cpu")


@pytest.mark.parametrize("source", [EXAMPLE / "wide_sum.py", "wide_sum"], ids=["file", "module"])
def test_an_override_reaches_the_ops_that_are_built_on_it(source, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    xp = mlxbackend.get_backend(plugins.load(source))
    column = xp.ones((2**13 + 1, 2), dtype=xp.float32)
    column[0] = 2**25  # A running total in float32 would lose every one after it.
    assert float(xp.mean(column, axis=0)[0]) == pytest.approx((2**25 + 2**13) / (2**13 + 1))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment in which the example's package is installed."""
    folder = tmp_path_factory.mktemp("plugin")
    source, site = shutil.copytree(EXAMPLE, folder / "source"), folder / "site"
    run(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source)
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    return {**os.environ, "PYTHONPATH": path}


@pytest.mark.parametrize(
    ("name", "chapters"),
    [("wide-sum", ["statistical", "linear_algebra", "searching"]), ("disk", ["*"])],
)
def test_an_installed_example_passes_the_shared_op_tests(installed, name, chapters):
    files = [file for one in chapters for file in ROOT.glob(f"tests/ops/standard/test_{one}.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-k", name, *files]
    run(*command, cwd=ROOT, env=installed | {"MLXBACKEND_TEST_DEVICES": name})


def test_an_installed_device_is_found_by_its_name_and_by_a_pickle(installed, tmp_path):
    save = "import pickle, mlxbackend as m; pickle.dump(m.ones(999, device='disk'), open('x','wb'))"
    load = """
import pickle, numpy as np
x = pickle.load(open('x', 'rb'))
assert (str(x.device), float(x.sum())) == ('disk', 999)
assert isinstance(x._held, np.memmap) and isinstance((x + x)._held, np.memmap)
"""
    for script in (save, load):
        run(sys.executable, "-c", script, cwd=tmp_path, env=installed)
