"""vjp, jvp, checkpoint and custom_vjp."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from every_route import assert_same

from mlxbackend import TraceError
from mlxbackend.engines.mlx.pacing import EAGER_BYTES

X, W = np.float32([[1, 2], [3, 4]]), np.float32([5, -1])


def model(x, weights):
    y = x.T * 1
    y[0] += x[1] ** 2
    return {"y": y @ weights["w"], "twice": [x * 2]}


def test_vjp_and_jvp_take_nested_arrays_also_when_compiled(xp):
    primals = [xp.asarray(X), {"w": xp.asarray(W)}]
    seeds = {"twice": [xp.ones((2, 2), dtype="f4")], "y": xp.asarray([1, 0], dtype="f4")}
    tangents = [xp.ones((2, 2), dtype="f4"), {"w": xp.asarray([0, 1], dtype="f4")}]

    def both(primals, seeds, tangents):
        return xp.vjp(model, primals, seeds), xp.jvp(model, primals, tangents)

    arguments = primals, seeds, tangents
    for run in (both, xp.compile(both), xp.compile_ahead(both, *arguments)):
        (result, (by_x, by_weights)), (_, pushed) = run(*arguments)
        assert_same(result["y"], np.float32([31, 6]))
        assert_same([by_x, by_weights["w"]], [np.float32([[7, 2], [31, -6]]), np.float32([10, 19])])
        assert_same([pushed["y"], *pushed["twice"]], [np.float32([45, 8]), X * 0 + 2])


def test_jvp_goes_through_our_kernels_and_composes(xp):
    def f(x):
        return xp.cumulative_sum(xp.hypot(xp.sort(x), 4.0))

    x, basis = xp.asarray([3, 0], dtype="f4"), xp.eye(2, dtype="f4")
    columns = [xp.jvp(f, [x], [direction])[1] for direction in basis]
    assert_same(xp.stack(columns), np.float32([[0, 0.6], [0, 0]]), atol=1e-6)
    curvature = xp.jvp(xp.grad(lambda x: xp.sum(x**3)), [x], [basis[0]])[1]
    assert_same(curvature, np.float32([18, 0]))
    rows = xp.vmap(lambda seed: xp.vjp(xp.square, [x], seed)[1][0])(basis)
    assert_same(rows, np.float32([[6, 0], [0, 0]]))


def test_products_refuse_what_does_not_fit(xp):
    x = xp.ones(2)
    with pytest.raises(ValueError, match=r"cotangents must have an array of shape \(2,\)"):
        xp.vjp(xp.exp, [x], xp.ones(1))
    with pytest.raises(ValueError, match="tangents does not have the structure"):
        xp.jvp(xp.exp, [x], [x, x])
    with pytest.raises(TypeError, match="list or a tuple"):
        xp.jvp(xp.exp, x, x)


def test_a_checkpoint_runs_again_and_gives_the_same_gradient(xp):
    runs = []

    def layer(x, weights):
        runs.append(1)
        return model(x, weights)

    def gradient(layer):
        return xp.grad(lambda x, w: xp.sum(layer(x, weights=w)["y"] ** 2), (0, 1))

    arguments = xp.asarray(X), {"w": xp.asarray(W)}
    expected = gradient(model)(*arguments)
    for run in (gradient(xp.checkpoint(layer)), xp.compile(gradient(xp.checkpoint(layer)))):
        by_x, by_weights = run(*arguments)
        assert_same([by_x, by_weights["w"]], [expected[0], expected[1]["w"]])
    assert len(runs) == 4


def test_a_custom_gradient_replaces_the_true_one(xp):
    def through(arguments, result, cotangent):
        return ({"x": cotangent[0] * arguments[1]}, None)

    rounded = xp.custom_vjp(lambda given, scale: [xp.round(given["x"] * scale)], through)
    slope = xp.grad(lambda x: xp.sum(rounded({"x": x}, 3)[0] ** 2))
    x = xp.asarray([0.4, 1.0], dtype="f4")
    for run in (slope, xp.compile(slope)):
        assert_same(run(x), np.float32([6, 18]))
    assert_same(xp.jvp(lambda x: rounded({"x": x}, 3)[0], [x], [x * 0 + 1])[1], np.float32([3, 3]))


@pytest.mark.parametrize("name", ["checkpoint", "custom_vjp"])
def test_a_gradient_from_outside_is_never_dropped(xp, name):
    def loss(x):
        rule = [lambda arguments, result, cotangent: (cotangent,)] * (name == "custom_vjp")
        outside = x * 2
        return xp.sum(getattr(xp, name)(lambda y: y * outside, *rule)(x))

    with pytest.raises(TraceError, match=f"under {name} took an array"):
        xp.grad(loss)(xp.ones(2))


def test_a_rule_holds_on_either_side_of_vmap(xp):
    scaled = xp.custom_vjp(lambda x, w: x * w, lambda args, y, g: (10 * g, xp.sum(g * args[0])))
    x, w = xp.asarray([[1.0, 2], [3, 4]]), xp.asarray(2.0)

    def loss(x, w):
        return xp.sum(xp.vmap(scaled, (1, None))(x, w))

    for both in (xp.grad(loss, (0, 1)), xp.compile(xp.grad(loss, (0, 1)))):
        assert [one.tolist() for one in both(x, w)] == [[[10, 10], [10, 10]], 10]
    by_row = xp.vmap(xp.grad(lambda row: xp.sum(scaled(row, w))))(x)
    assert by_row.tolist() == [[10, 10], [10, 10]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_rule_holds_for_an_array_that_an_inner_transform_captures(xp, dtype):
    tripled = xp.custom_vjp(lambda w: w.copy(), lambda _, __, g: (3 * g,))
    x, w = xp.asarray([1, 4], dtype=dtype), xp.asarray(2, dtype=dtype)

    def slope(transform):
        return xp.grad(lambda w: xp.sum(transform(lambda x: xp.sum(tripled(w) * x * x))(x)))(w)

    assert (slope(xp.vmap), slope(xp.compile), slope(xp.grad)) == (51, 51, 30)


def test_checkpoint_refuses_a_captured_array_that_only_a_rule_takes(xp):
    same = xp.custom_vjp(lambda w: w.copy(), lambda _, __, g: (g,))
    with pytest.raises(TraceError, match="under checkpoint took an array with a gradient"):
        xp.grad(lambda w: xp.checkpoint(lambda x: same(w) * x)(2 * w))(xp.ones(()))


def test_a_second_result_passes_through_grad(xp):
    def loss(x):
        return xp.sum(x * x), {"largest": xp.argmax(x), "note": "kept"}

    x = xp.asarray([1.0, 3.0])
    for transform in (lambda f: f, xp.compile):
        (value, extra), gradient = transform(xp.value_and_grad(loss, has_aux=True))(x)
        assert (float(value), int(extra["largest"]), extra["note"]) == (10, 1, "kept")
        assert gradient.tolist() == [2, 6]
    gradient, extra = xp.grad(loss, has_aux=True)(x)
    assert (gradient.tolist(), extra["note"]) == ([2, 6], "kept")
    with pytest.raises(TypeError, match="must return a pair"):
        xp.grad(xp.sum, has_aux=True)(x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["checkpoint", "custom_vjp", "inv", "sort", "hypot"])
def test_a_rule_leaves_no_op_on_the_default_stream(xp, name, dtype):
    """That stream ends with its thread. On a machine with a GPU it also refuses float64."""
    function = {
        "checkpoint": xp.checkpoint(lambda x: xp.astype(x, xp.float64) ** 2),
        "custom_vjp": xp.custom_vjp(xp.square, lambda args, y, g: (2 * g * args[0],)),
        "inv": xp.linalg.inv,
        "sort": xp.sort,
        "hypot": lambda x: xp.hypot(x, 2 * x),
    }[name]
    both = xp.value_and_grad(lambda x: xp.sum(function(x) ** 2))
    with ThreadPoolExecutor(1) as pool:
        lazy = pool.submit(both, xp.asarray(X, dtype=dtype)).result()
    assert_same(lazy, both(xp.asarray(X, dtype=dtype)))


def test_a_rule_may_make_arrays_that_a_gpu_would_start_on_at_once(xp):
    x = xp.ones(EAGER_BYTES // 4, dtype="f4")
    doubled = xp.custom_vjp(lambda x: x, lambda args, y, g: (xp.roll(g, 1) * xp.max(g + g),))
    assert_same(xp.grad(lambda x: xp.sum(doubled(x)))(x), np.full(x.shape, 2, "f4"))
