import numpy as np
import pytest
from every_route import assert_same
from like_numpy import sample

import mlxbackend
import mlxbackend.numpy as mnp

WINDOWS = [(3, 0), ((2, 3), None), ((2, 2), (1, 1)), (4, -1), (0, 0)]


@pytest.mark.parametrize(("shape", "axis"), WINDOWS)
def test_windows_are_numpys(xp, shape, axis):
    x = sample((5, 4))
    windows = xp.lib.stride_tricks.sliding_window_view(xp.asarray(x), shape, axis)
    assert_same(windows, np.lib.stride_tricks.sliding_window_view(x, shape, axis))
    assert not windows.flags.writeable


def test_refuses_a_wide_window_and_a_write_that_would_be_lost(xp):
    with pytest.raises(ValueError, match="larger than input"):
        xp.lib.stride_tricks.sliding_window_view(xp.ones(3), 4)
    with pytest.raises(ValueError, match="cannot be written to"):
        xp.lib.stride_tricks.sliding_window_view(xp.ones(3), 2, writeable=True)


@pytest.mark.parametrize(("shape", "axis"), WINDOWS[:-1])
def test_auto_reduces_windows_on_the_gpu(events, shape, axis):
    x = sample((6, 5))
    with mlxbackend.forbid_fallback():
        result = mnp.lib.stride_tricks.sliding_window_view((-mnp.array(x))[:0:-1], shape, axis).max(
            -1
        )
    assert [one.kind for one in events] == ["upload"]
    assert_same(result, np.lib.stride_tricks.sliding_window_view(-x[:0:-1], shape, axis).max(-1))
