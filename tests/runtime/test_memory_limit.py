"""The memory limit holds, where MLX's own is only advice."""

import gc

import numpy as np
import pytest

MIB = 1 << 20


@pytest.fixture
def x(xp):
    """An array of 4 MiB, under a limit that leaves room for two more."""
    x = xp.ones(MIB, dtype=xp.float32)
    xp.eval(x)
    gc.collect()
    xp.set_memory_limit(0)
    with pytest.raises(MemoryError):  # The refusal waits for earlier work to free its memory.
        x + 1
    limit = xp.memory_info().active + 10 * MIB
    xp.set_memory_limit(limit)
    yield x
    assert xp.set_memory_limit(None) == limit


@pytest.mark.parametrize(
    "allocate",
    [
        lambda xp, x: x + 1,
        lambda xp, x: x.copy(),
        lambda xp, x: xp.zeros_like(x),
        lambda xp, x: xp.sqrt(x),
        lambda xp, x: xp.ones(MIB // 4, dtype=xp.complex128),
        lambda xp, x: xp.asarray(np.ones(MIB, np.float32)),
    ],
)
def test_the_op_that_would_pass_the_limit_raises_and_others_go_on(xp, x, allocate):
    kept = [allocate(xp, x), allocate(xp, x)]
    with pytest.raises(MemoryError, match=r"unable to allocate 4.0 MiB: .* the memory limit is"):
        allocate(xp, x)
    assert xp.memory_info().active <= xp.memory_info().limit
    kept.pop()
    assert allocate(xp, x).nbytes == 4 * MIB
    assert float(x[-1]) == 1


def test_a_bad_limit_is_refused(xp):
    with pytest.raises(ValueError, match="negative"):
        xp.set_memory_limit(-1)
    with pytest.raises(TypeError):
        xp.set_memory_limit("1G")
    assert xp.memory_info().limit is None
