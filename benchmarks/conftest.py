"""Chooses the device and the sizes, and notes the hardware in a saved run."""

import os
from functools import partial
from importlib.util import find_spec

import pytest
from workload import Solutions

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, when it is first imported.

import mlxbackend


def pytest_addoption(parser):
    default = mlxbackend.empty(0).device.kind
    parser.addoption("--device", default=default, choices=["cpu", "gpu"])
    parser.addoption("--sizes", default="small,tenth,full", help="a comma list out of these three")


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("device")


@pytest.fixture(scope="module")
def problem(request, device):
    """Gives what the module's `solve` makes of the parameters that its PROBLEM names."""
    module, items = request.module, request.session.items
    cases = [getattr(one, "callspec", None) for one in items if one.module is module]
    chosen = [one.params for one in cases if one and module.PROBLEM[0] in one.params]
    keys = [tuple(params[name] for name in module.PROBLEM) for params in chosen]
    return Solutions(keys, partial(module.solve, device=device))


def pytest_benchmark_update_machine_info(config, machine_info):
    backend = mlxbackend.MLXBackend(config.getoption("device"))
    machine_info.clear()  # It holds the name of the host.
    machine_info["device"] = backend.device.kind
    machine_info["name"] = backend.device_info().name
    machine_info["cores"] = os.cpu_count()
    packages = ("mlx.core", "numpy", "torch", "cupy", "sklearn", "scipy")
    machine_info["versions"] = {
        name.partition(".")[0]: __import__(name, fromlist=["_"]).__version__
        for name in packages
        if find_spec(name)
    }


def pytest_benchmark_update_json(config, benchmarks, output_json):
    """Keep what the report reads, so that a saved run is small enough to commit."""
    output_json["benchmarks"] = [
        {**one["extra_info"], "seconds": one["stats"]["median"] / one["extra_info"]["calls"]}
        for one in output_json["benchmarks"]
    ]
    output_json["version"] = mlxbackend.__version__
    del output_json["commit_info"]
