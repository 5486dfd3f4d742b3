"""Lazy work is started in time, so that a loop runs in bounded memory."""

import pytest

from mlxbackend.engines.mlx import cuts, pacing


@pytest.mark.parametrize("fuses", [False, True])
def test_a_long_loop_that_reads_nothing_is_started_on_the_way(gpu_xp, fuses):
    x, costs = gpu_xp.zeros(4), []
    gpu_xp.set_fusion(fuses)
    try:
        for _ in range(3 * pacing.MAX_COST):
            x = x + 1
            costs.append(x._held.pending_cost)
    finally:
        gpu_xp.set_fusion()
    # A GPU also starts a chain where it is cut.
    assert (
        (cuts.SHORTEST - 2 if fuses else pacing.MAX_COST // 2) < max(costs) <= pacing.MAX_COST + 1
    )
    assert x.tolist() == [3 * pacing.MAX_COST] * 4
