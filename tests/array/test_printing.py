import numpy as np
import pytest

import mlxbackend
import mlxbackend.numpy as mnp
from mlxbackend.engines.mlx.engine import MLXEngine

SHAPES = [(1001,), (7, 200), (8, 6, 30), (2, 1, 501), (10, 100)]
OPTIONS = [{}, {"edgeitems": 1}, {"edgeitems": 0}, {"linewidth": 30}, {"threshold": 5}]


def sample(shape, dtype="float64"):
    values = np.random.default_rng(0).normal(0, 100, shape)
    values.flat[values.size // 2] = 1e9  # It is not shown, and so must not decide the format.
    return values.astype(dtype)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_an_array_prints_as_numpys_does(xp, shape, options):
    values = sample(shape)
    with np.printoptions(**options):
        assert str(xp.asarray(values)) == str(values)
        body = np.array2string(values, separator=", ", prefix="Array(")
        assert repr(xp.asarray(values)).startswith(f"Array({body}, ")


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_so_does_one_that_auto_holds_on_the_gpu(events, shape, options):
    for dtype in ("float64", "float32", "int32"):
        values = sample(shape, dtype)
        with mlxbackend.forbid_fallback():
            x = -mnp.array(values)
        with np.printoptions(**options):
            assert (str(x.T), repr(x)) == (str(-values.T), repr(-values))


def test_only_what_is_shown_is_read(gpu_xp, events, monkeypatch):
    sizes, read = [], MLXEngine._read
    monkeypatch.setattr(MLXEngine, "_read", lambda self, x: sizes.append(x.size) or read(self, x))
    on_auto = mnp.ones((500, 500), "float32") * 2 + 1
    for x in (gpu_xp.ones((500, 500)), on_auto, mlxbackend.MLXBackend("auto").asarray(on_auto)):
        assert "shape=(500, 500)" in repr(x)
        assert str(x) == f"{x}"
    assert set(sizes) == {49}
    assert all(one.nbytes < 1000 for one in events if one.kind == "download")
