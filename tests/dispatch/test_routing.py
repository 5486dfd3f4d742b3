"""Which route runs, and how users see and restrict that."""

import threading
import warnings

import numpy as np
import pytest

import mlxbackend
from mlxbackend import FallbackError, MLXBackend


@pytest.mark.parametrize(
    ("op", "dtype", "route"),
    [
        ("negative", "float32", "native"),
        ("cumulative_sum", "float32", "kernel"),
        ("mean", "float32", "composite"),
        ("negative", "float64", "kernel"),
        ("linalg.eigvals", "float32", "host"),
    ],
)
def test_a_gpu_takes_each_kind_of_route(gpu_xp, op, dtype, route):
    assert gpu_xp.explain(op, gpu_xp.ones((1, 1) if "." in op else 3, dtype=dtype)).route == route


def test_explain_says_why_no_other_route_ran(gpu_xp):
    text = str(gpu_xp.explain("cumulative_sum", gpu_xp.ones(3, dtype=gpu_xp.float64)))
    assert "cumulative_sum takes the kernel route" in text
    assert "not native: it does not take float64" in text


def test_explain_leaves_the_array_of_a_write_alone(xp):
    x = xp.zeros(3)
    xp.explain("setitem", x, 0, 1.0)
    assert x.tolist() == [0, 0, 0]


def test_explain_refuses_an_unknown_op(xp):
    with pytest.raises(ValueError, match="no op named 'nonesuch'"):
        xp.explain("nonesuch")


def test_a_profile_counts_calls_by_op_and_route(gpu_xp):
    x = gpu_xp.ones(10)
    with mlxbackend.profile() as profile:
        for _ in range(3):
            gpu_xp.cumulative_sum(x)
        gpu_xp.linalg.eigvals(gpu_xp.ones((1, 1)))
    calls = {(row.op, row.route): row.calls for row in profile.rows}
    assert calls["cumulative_sum", "kernel"] == 3
    assert calls["linalg.eigvals", "host"] == 1
    assert all(row.seconds > 0 for row in profile.rows)
    assert "cumulative_sum" in str(profile)


def test_a_fallback_can_be_forbidden(gpu_xp):
    x = -gpu_xp.ones((1, 1))
    with pytest.raises(FallbackError, match="eigvals takes the host"), gpu_xp.forbid_fallback():
        gpu_xp.linalg.eigvals(x)
    assert gpu_xp.linalg.eigvals(x).tolist() == [-1]


def test_the_cpu_has_nothing_to_fall_back_from():
    xp = MLXBackend("cpu")
    with xp.forbid_fallback():
        assert xp.linalg.eigvals(xp.asarray([[2.0]])).tolist() == [2]


def test_a_ban_and_a_profile_belong_to_their_thread(gpu_xp):
    x, results = gpu_xp.ones((1, 1)), []
    with gpu_xp.forbid_fallback(), gpu_xp.profile() as profile:
        thread = threading.Thread(target=lambda: results.append(gpu_xp.linalg.eigvals(x).item()))
        thread.start()
        thread.join()
    assert (results, profile.rows) == ([1], [])


def test_a_large_product_of_float64_leaves_only_a_gpu_that_is_slower_at_it(gpu_xp):
    x = gpu_xp.ones((70, 70), dtype=gpu_xp.float64)
    with warnings.catch_warnings(action="error"):
        decision = gpu_xp.explain("matmul", x, x)
    if gpu_xp.device_info().kind == "cuda":
        assert decision.route == "kernel"
    else:
        assert "not kernel: the CPU's matrix units are faster" in str(decision)
    with gpu_xp.forbid_fallback():
        assert gpu_xp.explain("matmul", x, x).route == "kernel"


def test_a_gpu_hands_mlx_on_the_cpu_what_a_trace_cannot_give_numpy(gpu_xp):
    routes = []

    def spectrum(x):
        routes.extend(step.route for step in gpu_xp.explain("linalg.eigvalsh", x).walk())
        return gpu_xp.linalg.eigvalsh(x)

    diagonal = np.arange(40.0)
    found = gpu_xp.vmap(spectrum)(gpu_xp.asarray(np.diag(diagonal)[None]))
    assert found.tolist() == [diagonal.tolist()]
    assert "cpu" in routes
