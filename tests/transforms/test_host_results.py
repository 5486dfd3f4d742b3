"""Graphs in which NumPy's layers meet MLX's ops. Under `checkpoint`, all ops are MLX's."""

import contextlib
import gc
import random
import tracemalloc

import mlx.core as mx
import numpy as np
import pytest

import mlxbackend

xp = mlxbackend.MLXBackend("cpu")
nn = xp.nn
#: Square matrices of float64, on both sides of the size from which NumPy takes MLX's products.
SIDES = [4, 128]


def matrix(side, seed):
    return xp.asarray(np.random.default_rng(seed).normal(size=(side, side)) / side**0.5)


def written(a, b):
    a = nn.relu(a)
    a[0] = b[1]
    return a


def replaced(a, b):
    a = nn.relu(a)
    a[...] = nn.relu(b)
    return a


IN_NUMPY = [
    lambda a, b: nn.linear(a, b),
    lambda a, b: nn.linear(a, a, b[0]),
    lambda a, b: nn.linear(a.T, b[::-1]),
    lambda a, b: nn.relu(a),
    lambda a, b: nn.relu(a.reshape(2, -1)).reshape(b.shape),
    lambda a, b: nn.max_pool1d(a, 1),
    lambda a, b: nn.conv1d(a[None], b[:, :, None])[0],
    lambda a, b: a @ b.T,
    lambda a, b: xp.tanh(a) - b[:, :1],
    lambda a, b: nn.layer_norm(a, len(a), b[0], b[:, 1]),
    lambda a, b: nn.softmax(a, 0) / (1 + xp.sum(b * b, axis=1)),
    lambda a, b: a + b,
    lambda a, b: a * nn.cross_entropy(b, xp.arange(len(b))),
]
STEPS = [
    *IN_NUMPY,
    lambda a, b: xp.sin(a) + xp.diagonal(b),
    lambda a, b: a * xp.stop_gradient(b),
    lambda a, b: xp.checkpoint(nn.linear)(a, b),
    lambda a, b: xp.compile(lambda x: x * b)(a),
    lambda a, b: xp.vmap(lambda row: row * b[0])(a),
    written,
    replaced,
]


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_random_graph_has_the_gradient_of_the_composites(seed, is_mixed):
    steps, last = (STEPS, xp.sin) if is_mixed else (IN_NUMPY, xp.tanh)

    def loss(*arrays):
        rng, pool = random.Random(seed), list(arrays)
        for _ in range(6):
            pool.append(rng.choice(steps)(*rng.choices(pool[-4:], k=2)))
        return sum(xp.sum(last(x)) for x in (pool[-1], rng.choice(pool)))

    arrays = [matrix(SIDES[seed % 6 == 0], number) for number in range(3)]
    value, gradients = xp.value_and_grad(loss, (0, 1, 2))(*arrays)
    wanted, by_composites = xp.value_and_grad(xp.checkpoint(loss), (0, 1, 2))(*arrays)
    for found, one in zip((value, *gradients), (wanted, *by_composites), strict=True):
        np.testing.assert_allclose(found, one, rtol=1e-9, atol=1e-9, strict=True)


@pytest.mark.parametrize("side", SIDES)
def test_a_second_derivative_passes_through_a_first_order_layer(side):
    def loss(w):
        y = nn.relu(w)
        return xp.sum(xp.grad(lambda x: xp.sum(nn.relu(x) ** 2 * y))(y))  # Of 2 y^2.

    w = matrix(side, 0)
    np.testing.assert_allclose(xp.grad(loss)(w), 4 * np.maximum(w, 0))


@pytest.mark.parametrize("side", SIDES)
def test_mlx_differentiates_our_gradient_again(side):
    w = matrix(side, 0).astype("float32")

    def loss(scale):
        gradient = xp.grad(lambda w, s: xp.sum(nn.relu(nn.relu(w) * s) ** 2))(w, xp.asarray(scale))
        return xp.to_mlx(xp.sum(gradient))  # Of 2 scale^2 relu(w).

    np.testing.assert_allclose(mx.grad(loss)(mx.array(3.0)), 12 * np.maximum(w, 0).sum(), 1e-4)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("fails", [False, True])
def test_what_a_function_keeps_does_not_follow_its_argument(side, fails):
    x, kept = xp.ones((side, side)), []

    def loss(x):
        kept.extend([x, x[1:], nn.relu(x)])
        return xp.sum(nn.relu(x)) if not fails else x

    with pytest.raises(TypeError, match="real scalar") if fails else contextlib.nullcontext():
        xp.grad(loss)(x)
    x[:] = 5
    assert [float(xp.max(one)) for one in kept] == [1, 1, 1]


@pytest.mark.parametrize("side", SIDES)
def test_gradients_are_arrays_of_their_own(side):
    x = xp.ones((side, side))
    first, second = xp.grad(lambda a, b: xp.sum(nn.relu(a) + nn.relu(b)), (0, 1))(x, x)
    first[0] = 7
    assert (float(first[0, 0]), float(first[1, 0]), float(second[0, 0])) == (7, 1, 1)


def test_one_cotangent_makes_two_gradients():
    def loss(x, a, b):
        return xp.sum(nn.relu(x) + a + b.T.T)

    _, first, second = xp.grad(loss, (0, 1, 2))(*[xp.ones((2, 2)) for _ in range(3)])
    first[0] = 7
    assert (first.tolist(), second.tolist()) == ([[7, 7], [1, 1]], [[1, 1], [1, 1]])


def test_other_results_may_come_from_mlx():
    def loss(w, unused):
        y = nn.linear(w, w)
        return y[0, 1, ...], {"best": xp.argmax(y), "sine": xp.sin(y), "y": y}

    w = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    (value, others), gradients = xp.value_and_grad(loss, (0, 1), has_aux=True)(w, xp.ones(1))
    w[...] = 0
    assert (float(value), int(others["best"])) == (11, 3)
    assert [x.tolist() for x in gradients] == [[[3, 4], [1, 2]], [0]]
    np.testing.assert_allclose(others["sine"], np.sin([[5, 11], [11, 25]]))
    assert others["y"].tolist() == [[5, 11], [11, 25]]


def test_a_loss_that_is_the_argument_does_not_follow_it():
    x = xp.asarray([3.0])
    value, gradient = xp.value_and_grad(lambda x: x[0, ...])(x)
    x[0] = 5
    assert (float(value), gradient.tolist()) == (3, [1])


def test_a_deferred_error_reaches_the_loss_and_the_gradient():
    def loss(x):
        xp.vmap(lambda i: xp.take(xp.ones(2), i[None]))(xp.asarray([0, 2]))
        return xp.sum(nn.relu(x))

    for number in range(2):
        with pytest.raises(IndexError):
            xp.value_and_grad(loss)(xp.ones(2))[number].tolist()


def test_a_result_that_was_kept_is_a_constant_in_the_next_call():
    x, kept = xp.asarray([1.0, 2.0]), []

    def loss(x):
        kept.append(nn.relu(x))
        return xp.sum(kept[0] * kept[-1])

    assert [xp.grad(loss)(x).tolist() for _ in range(3)] == [[2, 4], [1, 2], [1, 2]]


@pytest.mark.parametrize("last", [xp.negative, xp.sin], ids=["NumPy", "MLX"])
def test_a_long_chain_of_layers_does_not_overflow_the_stack(last):
    def loss(x):
        for _ in range(30_000):
            x = nn.relu(x)
        return xp.sum(x) + 0 * xp.sum(last(x))

    assert xp.grad(loss)(xp.asarray([-1.0, 2.0])).tolist() == [0, 1]


@pytest.mark.parametrize("between", [nn.relu, xp.sin], ids=["NumPy", "MLX"])
def test_steps_leave_nothing_for_the_garbage_collector(between):
    w = matrix(256, 0)
    step = xp.grad(lambda w: xp.sum(nn.linear(between(nn.linear(w, w)), between(w))))
    xp.eval(step(w))
    gc.disable()
    tracemalloc.start()
    try:
        before = mx.get_active_memory()
        for _ in range(10):
            xp.eval(step(w))
        left = tracemalloc.get_traced_memory()[0] + mx.get_active_memory() - before
    finally:
        tracemalloc.stop()
        gc.enable()
    assert left < 2 * w.nbytes


def test_a_constant_may_be_written_after_a_rule_has_read_it():
    def loss(x):
        factors = xp.asarray([2.0, 3.0])
        first = nn.relu(x) * factors
        factors[0] = 10
        factors *= 2
        return xp.sum(first + nn.relu(x) * factors)

    assert xp.grad(loss)(xp.ones(2)).tolist() == [22, 9]


def test_the_automatic_device_has_the_same_gradients():
    def step(xp):
        w = xp.asarray(np.asarray(matrix(4, 0)))
        return w - xp.grad(lambda w: xp.mean(xp.tanh(w @ w.T + w[0]) ** 2))(w)

    auto = mlxbackend.MLXBackend("auto")
    found = step(auto)
    assert found.device == auto.ones(1).device
    np.testing.assert_allclose(found, step(xp), 1e-12, strict=True)
