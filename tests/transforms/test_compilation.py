"""`compile` and `vmap`, under which arrays have no values."""

import numpy as np
import pytest

from mlxbackend import MLXBackend, TraceError


def test_a_function_is_traced_once_for_each_signature(xp):
    traces = []

    @xp.compile
    def scale(tree, factor):
        traces.append(factor)
        return {"y": tree[0] * factor}

    calls = [([1, 2], 2), ([3, 4], 2), ([5], 2), ([5], 3)]
    results = [scale([xp.asarray(x)], factor)["y"].tolist() for x, factor in calls]
    assert results == [[2, 4], [6, 8], [10], [15]]
    assert traces == [2, 2, 3]


def test_a_write_to_a_captured_array_is_seen(xp):
    offsets = xp.asarray([1, 2])
    shift = xp.compile(lambda x: x * offsets)
    assert shift(xp.asarray([1, 1])).tolist() == [1, 2]
    offsets[0] = 7
    assert shift(xp.asarray([1, 1])).tolist() == [7, 2]


def test_transforms_compose(xp):
    slopes = xp.compile(xp.vmap(xp.grad(lambda x: x * x)))
    assert slopes(xp.asarray([1.0, 2.0])).tolist() == [2, 4]


def test_vmap_takes_any_axes(xp):
    a, b = np.arange(6).reshape(2, 3), np.arange(2)
    got = xp.vmap(xp.multiply, in_axes=(1, None), out_axes=1)(xp.asarray(a), xp.asarray(b))
    np.testing.assert_array_equal(got, a * b[:, None])


@pytest.mark.parametrize("transform", ["compile", "vmap"])
def test_what_a_trace_cannot_follow_raises_by_name(xp, transform):
    trace, x = getattr(xp, transform), xp.ones((2, 2))
    with pytest.raises(TraceError, match=f"bool: .* inside {transform}"):
        trace(lambda x: x if xp.any(x) else -x)(x)
    with pytest.raises(TraceError, match="nonzero has no fixed output shape"):
        trace(xp.nonzero)(x)


def test_a_bad_index_in_a_trace_raises_at_the_read(xp):
    pick = xp.compile(lambda x, i: x[i])
    assert pick(xp.arange(3), xp.asarray([2])).tolist() == [2]
    with pytest.raises(IndexError, match="index 3 is out of range"):
        pick(xp.arange(3), xp.asarray([3])).tolist()


def test_without_a_compiler_compile_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("sys.platform", "linux")
    xp = MLXBackend("cpu")
    assert (xp.ones(2) * 2 + 1).tolist() == [3, 3]
    with pytest.raises(RuntimeError, match=r"install .*g\+\+"):
        xp.compile(lambda x: x * 2 + 1)(xp.ones(2))
