"""Facts about devices."""

import dataclasses
from itertools import product

import mlx.core as mx
import numpy as np
import pytest

from mlxbackend import FallbackError, MLXBackend
from mlxbackend.runtime.queries import describe


def test_device_info_is_real_and_frozen(xp):
    info = xp.device_info()
    assert info.name
    assert info.memory_size == xp.memory_info().total > 2**28
    assert (info.compute_capability is not None) == (info.kind == "cuda")
    with pytest.raises(dataclasses.FrozenInstanceError):
        info.name = ""


def test_metals_keys_map_to_the_common_fields():
    # The keys of mlx/backend/metal/device_info.cpp.
    facts = {
        "device_name": "Apple M2",
        "architecture": "applegpu_g14g",
        "max_buffer_length": 1,
        "max_recommended_working_set_size": 2,
        "memory_size": 3,
        "resource_limit": 4,
    }
    fields = dataclasses.asdict(describe("metal", facts, 3))
    assert fields.pop("name") == facts.pop("device_name")
    assert {key: value for key, value in fields.items() if value} == facts | {"kind": "metal"}


def test_the_backend_names_itself_and_what_it_runs_on(xp):
    kind, versions = xp.device_info().kind, xp.versions()
    assert xp.name == f"mlx-{kind}"
    assert (versions["mlx"], versions["numpy"]) == (mx.__version__, np.__version__)
    assert (versions["cuda_driver"] is not None) == (kind == "cuda")


def test_dtype_support_agrees_with_the_router(xp):
    single = MLXBackend(xp.device, precision="single")
    for backend, dtype in product((xp, single), ("int8", "float32", "float64", "complex128")):
        support, x = backend.dtype_support(dtype), backend.ones(3, dtype=dtype)
        assert support.stores == (x.dtype == dtype)
        try:
            with backend.forbid_fallback():
                x + x
            assert support.computes == support.stores
        except FallbackError:
            assert not support.computes
    assert xp.dtype_support("int8").accelerates is False
    capability = xp.device_info().compute_capability
    assert xp.dtype_support("float16").accelerates == (capability and capability[0] >= 7)


def test_replicas_are_dealt_out_over_the_devices(xp):
    count, topology = xp.device_count(), xp.topology(5)
    assert (
        topology.devices == tuple(xp.__array_namespace_info__().devices())[: len(topology.devices)]
    )
    assert [(one.kind, one.index) for one in topology.assignment] == [
        (xp.device.kind, replica % count) for replica in range(5)
    ]
    with pytest.raises(ValueError, match="at least 1"):
        xp.topology(0)
