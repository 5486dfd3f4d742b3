"""`compile` and `vmap`, under which arrays have no values."""

import io
import sys

import mlx.core as mx
import numpy as np
import pytest
from child_process import run

from mlxbackend import MLXBackend, TraceError
from mlxbackend.engines.mlx import checks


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


@pytest.mark.parametrize(
    ("dtype", "constants"),
    [
        ("float32", [-0.0, 4 / 3, 16777217.0, 1e-45, np.inf, np.nan]),
        ("float64", [-0.0, 0.1 + 0.2, 5e-324, -np.inf]),
        ("complex64", [complex(np.nan, 0), complex(4 / 3, 0), complex(-0.0, np.inf)]),
        ("int64", [-(2**63), 2**63 - 1, -3]),
        ("uint64", [2**64 - 1]),
    ],
)
def test_compile_keeps_every_bit_of_a_constant(xp, dtype, constants):
    captured = [xp.asarray([one], dtype=dtype) for one in constants]

    def chosen(mask, x):
        made = [xp.full(2, one, dtype=dtype) for one in constants]
        return [xp.where(~mask, x, one) for one in (*constants, *captured, *made)]

    arguments = xp.asarray([True, False]), xp.ones(2, dtype=dtype)
    for result, expected in zip(xp.compile(chosen)(*arguments), chosen(*arguments), strict=True):
        assert repr(result.tolist()) == repr(expected.tolist())


def test_compile_keeps_the_sign_of_a_zero(xp):
    assert xp.compile(lambda x: 1 / (x * -0.0))(xp.ones(1)).tolist() == [-np.inf]


def test_a_graph_that_mlx_fails_to_fuse_gives_fresh_results(xp):
    def loss(image, grid):
        options = {"mode": "nearest", "padding_mode": "border", "align_corners": True}
        return xp.sum(xp.nn.grid_sample(image, grid, **options))

    compiled, image = xp.compile(xp.grad(loss, (0, 1))), xp.ones((1, 1, 1, 4), dtype="float32")
    for place, expected in ((1, [0, 0, 0, 4]), (-1, [4, 0, 0, 0])):
        grid = xp.full((1, 2, 2, 2), place, dtype="float32")
        assert compiled(image, grid)[0].ravel().tolist() == expected
    with pytest.raises(IndexError, match="list index"):
        xp.compile(lambda x: [x][1])(image)


def test_vmap_may_return_an_array_twice(xp):
    a, order = np.arange(9.0).reshape(3, 3), [2, 0, 1]
    for result in xp.vmap(lambda r: (y := r[xp.asarray(order)], y.copy(), y))(xp.asarray(a)):
        np.testing.assert_array_equal(result, a[:, order])


def test_vmap_broadcasts_the_operands_of_bitwise_ops(xp):
    a, c = np.arange(40_000).reshape(400, 100) % 31, np.arange(100) % 9
    results = xp.vmap(lambda r: (1 << r, 2**r, (r > 2) & (c < 6), xp.asarray(c) != r))(
        xp.asarray(a)
    )
    np.testing.assert_equal(
        list(map(np.asarray, results)), [1 << a, 2**a, (a > 2) & (c < 6), c != a]
    )


@pytest.mark.parametrize("name", ["grouped weights", "a bias", "sorted bools"])
def test_vmap_is_a_loop_where_mlxs_own_rule_is_not(xp, name):
    def numbers(*shape):
        return xp.asarray(np.random.default_rng(0).integers(-3, 4, shape), dtype="float32")

    function, batch = {
        "grouped weights": (
            lambda weights: xp.nn.conv2d(numbers(2, 4, 5, 5), weights, groups=2),
            numbers(3, 6, 2, 3, 3),
        ),
        "a bias": (lambda bias: xp.nn.linear(numbers(2, 5), numbers(4, 5), bias), numbers(3, 4)),
        "sorted bools": (xp.sort, numbers(3, 7) > 0),
    }[name]
    assert xp.vmap(function)(batch).tolist() == [function(one).tolist() for one in batch]


@pytest.mark.parametrize("transform", ["compile", "vmap", "grad"])
def test_a_transform_works_under_a_memory_limit(xp, transform):
    x, other = xp.ones((1, 3)), xp.arange(3.0)
    xp.set_memory_limit(2**40)
    try:
        result = getattr(xp, transform)(lambda x: xp.sum(x * (other + 1)))(x)
        assert float(xp.sum(result)) == 6
    finally:
        xp.set_memory_limit(None)


@pytest.mark.parametrize("wrapped", ["compile(f)", "compile(grad(vmapped))", "grad(f)", "vmapped"])
def test_a_chain_of_30_000_ops_overflows_no_stack(wrapped):
    script = f"""
import mlxbackend
from mlxbackend import compile, grad, vmap
xp = mlxbackend.MLXBackend("cpu")
def f(x):
    for _ in range(30_000):
        x = xp.roll(x, 1)
    return x[0]
def vmapped(x):
    return vmap(f)(x[None])[0]
assert xp.sum({wrapped}(xp.arange(7.0) - 1)) == 1
"""
    run(sys.executable, "-c", script)


def test_our_arrays_serve_as_constants_of_mlxs_transforms(xp):
    weights = xp.sort(xp.asarray([3, 2], dtype="float32"))
    assert mx.grad(lambda m: (m * xp.to_mlx(weights)).sum())(mx.ones(2)).tolist() == [2, 3]


def test_each_member_of_a_batch_gets_its_deferred_error(xp):
    exponents, gaps = xp.asarray([[1, 2], [3, -1]]), xp.asarray([[1, np.nan], [np.nan, np.nan]])
    with pytest.raises(ValueError, match=r"negative integer powers .* got -1"):
        xp.vmap(lambda row: 2**row)(exponents).tolist()
    with pytest.raises(ValueError, match="All-NaN slice"):
        xp.vmap(xp.nanargmax)(gaps).tolist()


def test_a_float64_that_numpy_computes_for_each_member_is_one_inside_vmap_too(xp):
    matrices = np.random.default_rng(0).normal(size=(2, 3, 3)) * (1 + 2j)
    found = xp.vmap(lambda x: xp.linalg.svdvals(x) / 3)(xp.asarray(matrices))
    np.testing.assert_allclose(found, np.linalg.svdvals(matrices) / 3, rtol=1e-12, strict=True)


def test_numpy_computes_each_member_where_mlx_has_no_op_but_cannot_under_compile(xp):
    matrices = np.random.default_rng(0).normal(size=(2, 4, 3, 3))
    found = xp.vmap(xp.vmap(xp.linalg.eigvals))(xp.asarray(matrices))
    np.testing.assert_allclose(found, np.linalg.eigvals(matrices), rtol=1e-12)
    assert xp.vmap(xp.linalg.eigvals)(xp.ones((0, 3, 3))).shape == (0, 3)
    with pytest.raises(TraceError, match=r"linalg.eigvals: only NumPy .* under compile"):
        xp.compile(xp.vmap(xp.linalg.eigvals))(xp.ones((2, 3, 3)))
    deficient = xp.ones((2, 3, 2)), xp.ones((2, 3))  # Residuals need full rank.
    if xp.device.kind == "gpu":
        solution, residuals, *_ = xp.vmap(xp.linalg.lstsq)(*deficient)
        np.testing.assert_allclose(solution, np.full((2, 2), 0.5), rtol=1e-5)
        assert np.isnan(np.asarray(residuals)).all()
    else:
        with pytest.raises(TraceError, match="no fixed output shape"):
            xp.vmap(xp.linalg.lstsq)(*deficient)


def test_the_work_for_a_step_of_many_arrays_grows_with_their_count(xp, monkeypatch):
    step = xp.compile(lambda arrays, i: [xp.take(arrays[0], i) + 2, *[x + 1.5 for x in arrays[1:]]])
    index, merges, merge = xp.asarray([0]), [], checks.merge
    arrays = step([xp.ones(1) for _ in range(20)], index)
    monkeypatch.setattr(checks, "merge", lambda *both: merges.append(len(both[1])) or merge(*both))
    assert step(arrays, index)[-1].item() == 4
    assert 0 < len(merges) < 4 * 20


def test_the_lazy_work_behind_a_captured_array_is_not_repeated(xp):
    weights = xp.asarray(np.arange(6.0), dtype="bfloat16")
    step = xp.compile(lambda x: x @ weights)
    xp.eval(ones := xp.ones(6, dtype="bfloat16"))
    for _ in range(2):
        mx.export_to_dot(graph := io.StringIO(), xp.to_mlx(result := step(ones)))
        assert "Matmul" in graph.getvalue() and "AsType" not in graph.getvalue()
        assert result.item() == 15
