"""A call that repeats runs as a plan. ../sweeps/ tries that with every op."""

import copy
import pickle
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest

from mlxbackend import FallbackError, MLXBackend, custom, forbid_fallback
from mlxbackend.dispatch import plans
from mlxbackend.dispatch.routing import Routed
from mlxbackend.engines.numpy import recording
from mlxbackend.ops.standard import statistical

VALUES = np.array([[1, -2, 3], [4, 0, -6]], np.float32)


@pytest.fixture
def cpu():
    return MLXBackend("cpu")


def planned(function):
    """The result of the third call."""
    return [function() for _ in range(3)][-1]


@pytest.mark.parametrize(
    "call",
    [
        *("xp.sum(x)", "xp.std(x, axis=0)", "x @ x.T.copy()", "xp.roll(x, 1, axis=1)", "x**2"),
        *("xp.concat([x, -x])", "xp.linalg.vector_norm(x)", "xp.clip(x, 0, 2)", "xp.nonzero(x)[1]"),
    ],
)
def test_the_third_call_skips_the_router(cpu, monkeypatch, call):
    names = {"xp": cpu, "x": cpu.asarray(VALUES)}
    eval(call, names), eval(call, names)
    names["x"] = cpu.asarray(VALUES * 3)
    monkeypatch.setattr(Routed, "plan", None)
    np.testing.assert_allclose(eval(call, names), eval(call, {"xp": np, "x": VALUES * 3}), 1e-6)


def test_a_shape_that_values_decide_is_not_taken_for_granted(cpu):
    planned(lambda: cpu.unique_counts(cpu.asarray([1, 1, 2])))
    assert cpu.unique_counts(cpu.asarray([3, 1, 2])).counts.tolist() == [1, 1, 1]


def test_one_array_as_two_operands_does_not_make_them_one(cpu):
    x, y = cpu.asarray([1.0, 2.0]), cpu.asarray([0.0, 1.0])
    planned(lambda: x @ x)
    assert planned(lambda: x @ y) == 2
    assert x @ x == 5


def test_scalars_that_are_equal_are_told_apart(cpu):
    x = cpu.ones(2, dtype="int8")
    for value in (0.0, -0.0, 1, True, 1.0):
        result = planned(lambda value=value: cpu.copysign(x, value))
        np.testing.assert_array_equal(result, np.copysign(np.ones(2, "int8"), value), strict=True)


def test_an_error_keeps_the_name_of_its_op(cpu):
    planned(lambda: cpu.linalg.inv(cpu.eye(2)))
    with pytest.raises(np.linalg.LinAlgError, match=r"^linalg\.inv"):
        cpu.linalg.inv(cpu.ones((2, 2)))


def test_each_call_warns_at_the_callers_line(xp):
    x = xp.ones(2, dtype="complex64")
    with pytest.warns(np.exceptions.ComplexWarning) as warned:
        planned(lambda: x.astype("float32"))
    assert [one.filename for one in warned] == [__file__] * 3


def test_results_count_as_memory_and_meet_its_limit(cpu):
    x = cpu.ones(2**16)
    planned(lambda: cpu.roll(x, 1))
    with cpu.measure_memory() as used:
        kept = cpu.roll(x, 1)
    assert used.peak >= kept.nbytes
    cpu.set_memory_limit(cpu.memory_info().active + 100)
    try:
        with pytest.raises(MemoryError):
            cpu.roll(x, 1)
    finally:
        cpu.set_memory_limit(None)


def test_shapes_that_keep_changing_record_nothing_and_stay_within_bounds(cpu, monkeypatch):
    monkeypatch.setattr(plans, "CAPACITY", 16)
    monkeypatch.setattr(recording.NumpyRecorder, "__init__", None)
    x = cpu.ones(100)
    assert [int(cpu.sum(x[:n])) for n in range(100)] == list(range(100))
    assert len(cpu._plans._known) <= 16


def test_a_backend_with_plans_is_copied_and_compared_as_before(cpu):
    planned(lambda: cpu.sum(cpu.ones(2)))
    assert pickle.loads(pickle.dumps(cpu)) == copy.deepcopy(cpu) == MLXBackend("cpu")


@pytest.mark.parametrize("call", ["xp.roll(x, 7, axis=1)", "xp.var(x)", "xp.std(x, axis=0)"])
def test_a_large_call_holds_one_array_also_while_it_is_recorded(cpu, call):
    x = cpu.ones((1024, 1024))
    for _ in range(3):
        tracemalloc.start()
        eval(call, {"xp": cpu, "x": x})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.5 * x.nbytes


@pytest.mark.parametrize("block", [nullcontext, forbid_fallback])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("call", ["xp.sum(x)", "xp.std(x, axis=0)", "x.T * 2", "xp.clip(x, 0, 2)"])
def test_a_gpu_skips_the_router_too(gpu_xp, monkeypatch, call, dtype, block):
    values = VALUES.astype(dtype)
    names = {"xp": gpu_xp, "x": gpu_xp.asarray(values)}
    with block():
        planned(lambda: eval(call, names))
        names["x"] = gpu_xp.asarray(values * 3)
        monkeypatch.setattr(Routed, "plan", None)
        result = eval(call, names)
    np.testing.assert_allclose(result, eval(call, {"xp": np, "x": values * 3}), 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_call_under_grad_skips_the_ops_own_code(gpu_xp, monkeypatch, dtype):
    slope = gpu_xp.grad(lambda x: gpu_xp.mean(x * x))
    planned(lambda: slope(gpu_xp.asarray(VALUES, dtype=dtype)))
    monkeypatch.setattr(statistical, "as_axes", None)
    np.testing.assert_allclose(slope(gpu_xp.asarray(VALUES * 3, dtype=dtype)), VALUES, 1e-6)


def test_a_plan_does_not_get_past_a_ban_on_fallbacks(gpu_xp):
    x = gpu_xp.eye(2, dtype="float32")
    planned(lambda: gpu_xp.linalg.eigvals(x))
    for _ in range(3):
        with forbid_fallback(), pytest.raises(FallbackError):
            gpu_xp.linalg.eigvals(x)


def test_a_plan_takes_a_route_that_is_registered_later(gpu_xp):
    x = gpu_xp.asarray(VALUES)
    planned(lambda: gpu_xp.clip(x, 0, 2)), gpu_xp.clip(x, 0, 2)
    with custom.register_route("minimum", lambda a, b: a + b):
        assert planned(lambda: gpu_xp.clip(x, 0, 2)).tolist() == (VALUES.clip(0) + 2).tolist()
    assert gpu_xp.clip(x, 0, 2).tolist() == VALUES.clip(0, 2).tolist()


def test_a_planned_reshape_is_a_view_only_where_numpys_is(gpu_xp):
    x, square = gpu_xp.zeros((2, 3)), gpu_xp.zeros((3, 2))
    assert gpu_xp.shares_memory(x, planned(lambda: gpu_xp.reshape(x, (6,))))
    assert not gpu_xp.shares_memory(square, gpu_xp.reshape(square.T, (6,)))


def test_a_plan_passes_on_a_deferred_error_and_names_its_op_in_others(gpu_xp):
    x = gpu_xp.ones(2, dtype="float32")
    planned(lambda: gpu_xp.mean(x))
    with pytest.raises(IndexError, match="getitem"):
        float(gpu_xp.mean(x[gpu_xp.arange(2) + 1]))
    planned(lambda: gpu_xp.linalg.inv(gpu_xp.eye(2)))
    with pytest.raises(np.linalg.LinAlgError, match=r"^linalg\.inv"):
        gpu_xp.linalg.inv(gpu_xp.ones((2, 2))).tolist()
