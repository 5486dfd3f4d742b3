import sys

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from child_process import run, run_in_child
from dask.sizeof import sizeof
from distributed import Client, LocalCluster
from stack.twins import SAMPLES, assert_ours, assert_values, both, lines

import mlxbackend.numpy as mnp

KEEPING = lines("""
    a + 1; a + x; x + a; a.sum(0); a.max(1); a[3:20:2, 1]; a[[1, 30, 2]]; a.rechunk((7, 4))
    da.concatenate([a, a]); da.stack([a, a]); a.cumsum(0); a.astype("f4"); a + da.ones((40, 4))
""")
#: These call NumPy's own functions, which keep only the arrays of "auto".
KEEPING_ON_AUTO = lines("""
    da.exp(a); a.std(0); a.T @ a; da.where(a > 0, a, 0); da.nanmean(a, 0); a[a[:, 0] > 0]
    da.einsum("ij,ik", a, a); da.histogram(a, 5, (-2, 2))[0]; da.linalg.svd(rows)[1]
    da.fft.rfft(rows); da.pad(a, 1); da.cov(a.T); da.zeros_like(a); a.topk(2, 0); da.median(a, 0)
    a.map_overlap(lambda b: b + np.roll(b, 1, 0), depth=1, boundary="reflect"); rows.reshape(160)
""")
OTHERS = lines("""
    a.mean(); a.argmax(0); da.percentile(a[:, 0], 50); da.unique(a.round()); da.tensordot(a, a, 2)
""")


def names(make):
    a = da.from_array(make(SAMPLES["x"]), chunks=(10, 2))
    return {"da": da, "a": a, "rows": da.from_array(SAMPLES["x"], (10, 4)).map_blocks(make)}


@pytest.mark.parametrize("line", [*KEEPING, *KEEPING_ON_AUTO, *OTHERS])
def test_gives_numpys_values_on_threads(ours, line):
    lazy, expected = both(line, ours, names)
    result = lazy.compute(scheduler="threads", num_workers=4)
    assert_values(result, expected.compute())
    if line in KEEPING or (line in KEEPING_ON_AUTO and ours([0]).device.kind == "auto"):
        assert_ours(result, ours)


def test_counts_the_elements_and_hashes_the_values(ours):
    x = ours(SAMPLES["x"])
    assert sizeof(x) == x.nbytes
    assert dask.tokenize.tokenize(x) == dask.tokenize.tokenize(x.copy())
    assert dask.tokenize.tokenize(x) != dask.tokenize.tokenize(x + 1)


def test_writes_to_a_store(ours, tmp_path):
    (names(ours)["a"] * 2).to_zarr(tmp_path / "a.zarr")
    assert_values(zarr.load(tmp_path / "a.zarr"), SAMPLES["x"] * 2)


LARGE = np.random.default_rng(0).normal(size=(4000, 100)).astype("float32")


def test_large_chunks_go_to_the_gpu_once_and_stay(events):
    a = da.from_array(LARGE, (2000, 100)).map_blocks(mnp.array)
    result = (da.sin(a) * da.exp(a) + a).mean(0).compute(scheduler="threads", num_workers=4)
    np.testing.assert_allclose(result, (np.sin(LARGE) * np.exp(LARGE) + LARGE).mean(0), 1e-3, 1e-5)
    moved = {
        kind: sum(e.nbytes for e in events if e.kind == kind) for kind in ("upload", "download")
    }
    assert LARGE.nbytes <= moved["upload"] < 2.1 * LARGE.nbytes
    assert moved["download"] < 5000


@pytest.fixture(scope="module")
def client(xp):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    device = {"MLXBACKEND_AUTO_DEVICE": str(xp.device)}
    with LocalCluster(n_workers=2, env=device, **options) as cluster, Client(cluster) as client:
        yield client


def test_chunks_stay_on_their_workers_device(client, xp):
    def places(dask_worker):
        chunks = [x for x in dask_worker.data.values() if getattr(x, "shape", ()) == (1000, 100)]
        return [(type(x).__module__, x._only_on_gpu() is not None) for x in chunks]

    a = da.from_array(LARGE, (1000, 100)).map_blocks(mnp.array)
    kept = (da.sin(a) * da.exp(a)).persist()
    expected = np.sin(LARGE) * np.exp(LARGE)
    np.testing.assert_allclose(kept.sum(1).compute(), expected.sum(1), 1e-3, 1e-3)
    found = [one for held in client.run(places).values() for one in held]
    assert found == [("mlxbackend.numpy", xp.device.kind != "cpu")] * 4
    # These send chunks from one worker to the other, and to the client.
    np.testing.assert_allclose((kept + kept[::-1]).compute(), expected + expected[::-1], 1e-4, 1e-4)


def test_a_cluster_takes_the_arrays_of_any_device(client, xp):
    a = da.from_array(xp.asarray(SAMPLES["x"]), chunks=(10, 2))
    result = (a * a).sum(0).compute()
    assert_ours(result, xp.asarray)
    assert_values(result, (SAMPLES["x"] ** 2).sum(0))
    assert_ours(client.gather(client.scatter(xp.ones(3))), xp.asarray)


def test_a_repeated_error_keeps_its_name_beside_the_pickling_of_distributed(gpu_xp):
    singular = gpu_xp.ones((40, 3, 3))
    for _ in range(4):  # The last calls are planned.
        with pytest.raises(np.linalg.LinAlgError, match=r"linalg\.inv: Singular"):
            gpu_xp.linalg.inv(singular).tolist()


def test_dask_may_be_imported_first_and_is_never_imported_by_us(xp):
    assert run_in_child(xp, "import sys; print('dask' in sys.modules)") == "False\n"
    check = (
        "import dask.array as da, mlxbackend as m; print(type(da.ones(2) + m.ones(2)).__module__)"
    )
    assert run(sys.executable, "-c", check).startswith("dask.")
