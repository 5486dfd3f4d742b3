"""Tests run on every device that is present: the CPU, the simulator, and a GPU if there is one.

MLXBACKEND_TEST_DEVICES, a comma list out of cpu, gpu, sim and installed plugins, changes that.
"""

import os

import pytest
from hypothesis import HealthCheck, settings

from mlxbackend import MLXBackend, get_backend
from mlxbackend.auto import placement, site
from mlxbackend.engines.mlx.processor import gpu_count

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, when it is first imported.

_WANTED = os.environ.get("MLXBACKEND_TEST_DEVICES", "cpu,gpu,sim").replace(" ", "").split(",")
_DEVICES = [device for device in _WANTED if device != "gpu" or gpu_count()]

# An example that is the first to need a kernel waits for its build, so time says nothing here.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", params=_DEVICES)
def xp(request: pytest.FixtureRequest) -> MLXBackend:
    """A backend on each device."""
    return get_backend(request.param)


@pytest.fixture(scope="session", params=[device for device in _DEVICES if device in ("gpu", "sim")])
def gpu_xp(request: pytest.FixtureRequest) -> MLXBackend:
    """A backend on each device that takes a GPU's routes."""
    return get_backend(request.param)


@pytest.fixture
def events(gpu_xp):
    """ "auto" uses each device that takes a GPU's routes. This lists what travels."""
    placement.forget_trips()
    site.watchers.append((seen := []).append)
    with site.using(str(gpu_xp.device)):
        yield seen
    site.watchers.remove(seen.append)
