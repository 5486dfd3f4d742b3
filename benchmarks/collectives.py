"""Times `all_sum` beside plain MLX's, in turns within one job.

mlxbackend launch -n 2 [--engine mpi] benchmarks/collectives.py [MEGABYTES ...]
"""

import sys
import time
from statistics import median

import mlx.core as mx
import numpy as np

import mlxbackend

world, xp = mlxbackend.distributed.init(), mlxbackend.MLXBackend("cpu")
plain_group = mx.distributed.init(strict=True, backend=world.engine)


def plain(data: mx.array, x: mlxbackend.Array) -> mx.array:
    mx.eval(total := mx.distributed.all_sum(data, group=plain_group, stream=mx.cpu))
    return total


def unchecked(data: mx.array, x: mlxbackend.Array) -> mlxbackend.Array:
    world.check = False
    xp.eval(total := xp.all_sum(x))
    return total


def checked(data: mx.array, x: mlxbackend.Array) -> mlxbackend.Array:
    world.check = True
    xp.eval(total := xp.all_sum(x))
    return total


for megabytes in map(float, sys.argv[1:] or ["1", "64"]):
    values = np.arange(int(megabytes * 1e6) // 4, dtype=np.float32) % 1000
    arrays = mx.array(values * (world.rank + 1)), xp.asarray(values * (world.rank + 1))
    times: dict[object, list[float]] = {plain: [], unchecked: [], checked: []}
    for way in (plain, unchecked, checked):
        expected = values * (world.size * (world.size + 1) // 2)
        np.testing.assert_array_equal(np.array(way(*arrays)), expected)
    for _ in range(15 if megabytes > 8 else 200 if megabytes >= 1 else 1):
        for way in (plain, unchecked, checked):
            xp.barrier()
            began = time.perf_counter()
            way(*arrays)
            times[way].append(time.perf_counter() - began)
    base, off, on = map(median, times.values())
    if world.rank == 0:
        print(
            f"{world.engine}, {world.size} ranks, {megabytes:g} MB: plain MLX {base * 1e3:.2f} ms;"
            f" ours {off / base:.2f} of that with the check off, and {on / base:.2f} with it on"
        )
