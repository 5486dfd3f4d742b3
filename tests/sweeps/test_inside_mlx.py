"""Every op has the same value and gradient under `mx.grad` as under our `grad`."""

import mlx.core as mx
import numpy as np
import pytest
from sweeps.calls import IS_LONG, OPS, calls_of
from sweeps.slopes import probes

from mlxbackend import TraceError


def outcome(function):
    try:
        value, gradients = function()
    except TraceError:
        return None
    return [np.array(x) for x in (value, *gradients)]


@pytest.mark.parametrize("name", OPS)
def test_gradient_matches_ours(xp, name):
    for call in list(calls_of(name, "float64", 2))[: None if IS_LONG else 1]:
        if (probe := next(probes(call), None)) is None:
            continue
        floats = [x.astype("float32" if x.dtype.kind == "f" else "complex64") for x in probe.floats]

        def loss(arrays, probe=probe):
            return xp.astype(probe.weighed(xp, probe.results(xp, arrays)), "float32")

        in_mlx = mx.value_and_grad(
            lambda data, loss=loss: xp.to_mlx(loss([*map(xp.asarray, data)]))
        )
        found = outcome(lambda f=in_mlx, floats=floats: f([*map(mx.array, floats)]))
        ours = xp.value_and_grad(loss)
        wanted = outcome(lambda f=ours, floats=floats: f([*map(xp.asarray, floats)]))
        assert (found is None) == (wanted is None), probe
        for one in zip(found or (), wanted or (), strict=True):
            np.testing.assert_allclose(*one, rtol=1e-4, atol=1e-4, err_msg=str(probe))
