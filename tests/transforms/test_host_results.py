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
#: Square matrices of float64, on both sides of the size from which an argument's copy is put off.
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


STEPS = [
    lambda a, b: nn.linear(a, b),
    lambda a, b: nn.linear(a, a, b[0]),
    lambda a, b: nn.linear(a.T, b[::-1]),
    lambda a, b: nn.relu(a),
    lambda a, b: nn.relu(a.reshape(2, -1)).reshape(b.shape),
    lambda a, b: nn.max_pool1d(a, 1),
    lambda a, b: nn.conv1d(a[None], b[:, :, None])[0],
    lambda a, b: a + b,
    lambda a, b: a * xp.stop_gradient(b),
    lambda a, b: a * nn.cross_entropy(b, xp.arange(len(b))),
    lambda a, b: xp.checkpoint(nn.linear)(a, b),
    lambda a, b: xp.vmap(lambda row: row * b[0])(a),
    written,
    replaced,
]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_graph_has_the_gradient_of_the_composites(seed):
    def loss(*arrays):
        rng, pool = random.Random(seed), list(arrays)
        for _ in range(6):
            pool.append(rng.choice(STEPS)(*rng.choices(pool[-4:], k=2)))
        return sum(xp.sum(xp.sin(x)) for x in (pool[-1], rng.choice(pool)))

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


def test_a_long_chain_of_layers_does_not_overflow_the_stack():
    def loss(x):
        for _ in range(30_000):
            x = nn.relu(x)
        return xp.sum(x)

    assert xp.grad(loss)(xp.asarray([-1.0, 2.0])).tolist() == [0, 1]


def test_steps_leave_nothing_for_the_garbage_collector():
    w = matrix(256, 0)
    step = xp.grad(lambda w: xp.sum(nn.linear(nn.relu(nn.linear(w, w)), w)))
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
