"""Stream a Zarr store that is larger than memory.

A cluster of two local processes computes the mean and the spread of wind speed at each place, from
a store with more bytes than both may hold together. Each chunk is read, sent to its worker's GPU,
reduced there, and dropped. For more machines, give `Client` the address of their scheduler.
"""

import tempfile

import dask.array as da
import numpy
from distributed import Client, LocalCluster

import mlxbackend.numpy as np

WORKERS, LIMIT = 2, 2**30  # Each worker's bytes.
SHAPE, CHUNKS = (1200, 2, 500, 500), (10, 2, 500, 500)  # Days, directions, and a grid.


def write_winds(path):
    """A pattern that repeats each week, so that the store is small on disk."""
    day = da.arange(SHAPE[0], chunks=CHUNKS[0]) % 7
    grid = numpy.multiply.outer([3, 4], numpy.tile(numpy.arange(500) % 10, (500, 1)))
    (day.astype("float32")[:, None, None, None] * grid.astype("float32")).to_zarr(path)


def main():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=WORKERS, memory_limit=LIMIT, **local) as cluster,
        Client(cluster),
    ):
        write_winds(path := f"{folder}/winds.zarr")
        winds = da.from_zarr(path).map_blocks(np.array)  # From here on, the chunks are ours.
        speed = da.hypot(winds[:, 0], winds[:, 1])
        mean, spread = da.compute(speed.mean(axis=0), speed.std(axis=0))

    print(f"Read {winds.nbytes / 1e9:.1f} GB with {WORKERS * LIMIT / 1e9:.1f} GB of memory.")
    print(f"At the windiest place, the speed is {mean.max():.2f} ± {spread.max():.2f}.")
    exact = 45 * (numpy.arange(SHAPE[0]) % 7)
    assert winds.nbytes > WORKERS * LIMIT
    assert np.allclose([mean.max(), spread.max()], [exact.mean(), exact.std()], rtol=1e-4)


if __name__ == "__main__":  # The workers import this file.
    main()
