import os

import pytest

import mlxbackend.numpy
from mlxbackend import MLXBackend
from mlxbackend.auto import site
from mlxbackend.dispatch.scope import changed_scope

# As most users have it. With it, SciPy refuses our arrays beside scikit-image's own NumPy ones.
del os.environ["SCIPY_ARRAY_API"]


def pytest_configure(config):
    for mark in ("flaky", "gpu", "network", "slow"):
        config.addinivalue_line("markers", f"{mark}: a mark of xarray's or dask's own tests")


@pytest.fixture(params=["mlxbackend.numpy", "auto", "own device"])
def ours(request, xp):
    """Makes each kind of our arrays. On a GPU, "auto" sends even the smallest call there."""
    if request.param == "own device":
        yield xp.asarray
        return
    with site.using(str(xp.device)), changed_scope(prefers_gpu=site.gpu is not None):
        yield MLXBackend("auto").asarray if request.param == "auto" else mlxbackend.numpy.array
