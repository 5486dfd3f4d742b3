"""A small call that repeats takes a shorter way, and must notice all that the long way does."""

import numpy as np
import pytest
from every_route import assert_same

from mlxbackend import custom, set_fusion
from mlxbackend.dispatch.routing import Routed
from mlxbackend.engines.mlx.constants import RESIDENT_SIZE

VALUES = np.array([[1, -2, 3], [4, 0, -6]], np.float32)


def twice(function):
    function()
    return function()


@pytest.fixture
def routed(monkeypatch):
    """The names of the ops that reach the router."""
    names, run = [], Routed.run

    def counting(self, *args, **options):
        names.append(self.name)
        return run(self, *args, **options)

    monkeypatch.setattr(Routed, "run", counting)
    return names


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("min_size", [1, 2**22], ids=["fused", "apart"])
def test_a_call_that_repeats_skips_the_router(xp, routed, dtype, min_size):
    def calls(xp, x):
        return x + x, 2.0 * x, x < 1, -x

    x = xp.asarray(VALUES, dtype=dtype, copy=True) + 0
    xp.eval(x)
    set_fusion(min_size=min_size)  # It also forgets the plans.
    try:
        routed.clear()
        calls(xp, x)
        assert routed == ["add", "multiply", "less", "negative"]
        routed.clear()
        results = calls(xp, x)
        assert not routed
    finally:
        set_fusion()
    assert_same(results, calls(np, VALUES.astype(dtype)))


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64", "complex128"])
@pytest.mark.parametrize("min_size", [1, 2**22], ids=["fused", "apart"])
def test_where_gives_numpys_result_the_second_time(xp, dtype, min_size):
    def calls(xp, x, mask):
        return xp.where(mask, x, x * x), xp.where(mask, 7, x), xp.where(mask, x, 0)

    values = VALUES.astype(dtype)
    x, mask = xp.asarray(values), xp.asarray(VALUES > 0)
    set_fusion(min_size=min_size)
    try:
        assert_same(twice(lambda: calls(xp, x, mask)), calls(np, values, VALUES > 0))
    finally:
        set_fusion()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "bool"])
@pytest.mark.parametrize("other", [2, 0.0, -0.0, True, 1j, VALUES[0], VALUES[:, :1].astype("i2")])
def test_the_second_call_gives_numpys_result_too(xp, dtype, other):
    values = VALUES.astype(dtype)
    x, y = xp.asarray(values), xp.asarray(other) if isinstance(other, np.ndarray) else other
    assert_same(twice(lambda: (x * y, y + x)), (values * other, other + values))
    assert_same(twice(lambda: (x == y, abs(x))), (values == other, abs(values)))


def test_the_value_of_a_scalar_still_counts(xp):
    x = xp.asarray([1, 2], dtype=xp.uint8)
    assert twice(lambda: x < 2).tolist() == [True, False]
    assert (x < -1).tolist() == [False, False]
    twice(lambda: x + 1)
    with pytest.raises(OverflowError, match="add: .*300"):  # noqa: RUF043
        x + 300


def test_views_writes_and_numpys_memory_are_seen(xp):
    x, square = xp.ones((2, 2), dtype=xp.float32), xp.asarray(VALUES[:, :2])
    twice(lambda: (x + x, -x))
    assert_same((square.T + x, -square.T), (VALUES[:, :2].T + 1, -VALUES[:, :2].T))
    shared = np.asarray(x, copy=False)
    result = x + x, -x
    shared[...] = 5
    assert [one[0, 0].item() for one in result] == [2, -1]


def test_a_deferred_error_is_passed_on(gpu_xp):
    x = gpu_xp.ones(2)
    twice(lambda: (x + x, -x))
    spoiled = x[gpu_xp.arange(2) + 1]
    for result in (x + spoiled, spoiled + x, -spoiled):
        with pytest.raises(IndexError):
            result.tolist()


def test_a_route_that_is_registered_later_is_taken(gpu_xp):
    x = gpu_xp.ones(2)
    twice(lambda: x + x)
    with custom.register_route("add", lambda a, b: a - b):
        assert twice(lambda: x + x).tolist() == [0, 0]
    assert (x + x).tolist() == [2, 2]


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float32", "complex64"])
def test_scalars_beside_a_large_array(xp, dtype):
    """On CUDA these move to the GPU's memory, on the general way and in a plan."""
    values = (np.arange(RESIDENT_SIZE) % 3).astype(dtype)
    x, scalar = xp.asarray(values), values.dtype.type(2).item()
    for _ in range(2):
        for function in (
            lambda xp, x: x * scalar,
            lambda xp, x: scalar + x,
            lambda xp, x: xp.where(x == scalar, x, scalar),
        ):
            assert_same(function(xp, x), function(np, values))
