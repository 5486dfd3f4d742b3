import numpy as np
import pytest
import zarr
from stack.twins import SAMPLES, assert_values, both, lines


def assigned(x):
    store = zarr.create_array({}, shape=x.shape, chunks=(7, 3), dtype=x.dtype)
    store[...] = x
    return store[...]


@pytest.mark.parametrize(
    "line",
    lines("""
        zarr.array(x)[...]; zarr.create_array({}, data=rgb)[...]; assigned(x); assigned(0 * x)
        assigned(x > 0); make(stored); stored.oindex[k]; stored.vindex[x > 0]
    """),
)
def test_stores_and_selects_as_for_numpy(ours, line):
    names = {"zarr": zarr, "assigned": assigned, "stored": zarr.array(SAMPLES["x"])}
    assert_values(*both(line, ours, lambda make: names))


def test_saves_a_file(ours, tmp_path):
    zarr.save(tmp_path / "x.zarr", ours(SAMPLES["x"]))
    np.testing.assert_array_equal(zarr.load(tmp_path / "x.zarr"), SAMPLES["x"], strict=True)
