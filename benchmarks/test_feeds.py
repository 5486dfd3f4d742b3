"""How much of the copying that a loop over batches needs is hidden by feeds."""

import numpy as np
import pytest
from workload import normal, require_close

import mlxbackend

BATCHES = 12


def step(xp, batch, weights):
    for _ in range(3):
        batch = xp.tanh(batch @ weights)
    return xp.sum(batch, axis=0)


def copies_alone(xp, batches, weights):
    return [xp.eval(xp.asarray(batch)) for batch in batches]


def work_alone(xp, batches, weights):
    return [np.asarray(step(xp, weights, weights)) for _ in batches]


def in_turn(xp, batches, weights):
    return [np.asarray(step(xp, xp.asarray(batch), weights)) for batch in batches]


def with_feeds(xp, batches, weights):
    with xp.infeed(batches) as infeed, xp.outfeed(capacity=len(batches)) as outfeed:
        for batch in infeed:
            outfeed.put(step(xp, batch, weights))
    return list(outfeed)


@pytest.mark.parametrize("loop", [copies_alone, work_alone, in_turn, with_feeds])
def test_a_loop_over_batches(benchmark, request, device, loop):
    side = 4096 if device == "gpu" and "full" in request.config.getoption("sizes") else 64
    xp, batch = mlxbackend.MLXBackend(device), normal(side, side) / side**0.5
    arguments = xp, [batch] * BATCHES, xp.asarray(batch)
    results = loop(*arguments)
    if loop is not copies_alone:
        require_close(np.stack(results), np.stack([step(np, batch, batch)] * BATCHES), 1e-3)
    name = loop.__name__.replace("_", " ")
    benchmark.extra_info.update(name=name, kind="feed", size="full", library="mlxbackend", calls=1)
    benchmark.pedantic(loop, arguments, rounds=3)
