"""Facts about devices and their memory."""

import dataclasses

import pytest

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


def test_memory_info_follows_an_allocation(xp):
    before = xp.memory_info()
    x = xp.ones(2**22, dtype=xp.int32)
    xp.eval(x)
    after = xp.memory_info()
    assert after.active - before.active >= x.nbytes // 2
    assert after.peak >= after.active
