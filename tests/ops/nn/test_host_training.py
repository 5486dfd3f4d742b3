"""The layers that NumPy differentiates on a Linux CPU. Under `checkpoint`, the composites do."""

import sys

import numpy as np
import pytest

import mlxbackend

xp = mlxbackend.MLXBackend("cpu")
nn = xp.nn


def quarters(*shape):
    """Round values, so that ties and zeros come up."""
    return np.random.default_rng(shape).integers(-4, 5, shape) / 4


def with_specials(values):
    values.flat[1::7], values.flat[2::11], values.flat[3::13] = np.nan, np.inf, -np.inf
    return values


def written_between(x):
    y = nn.relu(x)
    y[0] *= 3
    return nn.relu(y.T[::-1] - 1)


LABELS = xp.asarray([2, 0, -100, 1])
CASES = {
    "linear": (nn.linear, quarters(2, 3, 4), quarters(5, 4), quarters(5)),
    "linear without bias": (nn.linear, quarters(4), quarters(5, 4)),
    "relu": (nn.relu, with_specials(quarters(5, 6))),
    "relu of a scalar": (nn.relu, np.array(0.5)),
    "relu after a write": (written_between, quarters(3, 4)),
    "cross entropy": (lambda x: nn.cross_entropy(x, LABELS, reduction="none"), quarters(4, 3)),
    "mean cross entropy": (
        lambda x, weight: nn.cross_entropy(x, LABELS, weight**2 + 1),
        quarters(4, 3),
        quarters(3),
    ),
    "cross entropy of one row": (lambda x: nn.cross_entropy(x, LABELS[0]), quarters(3)),
    "cross entropy of images": (
        lambda x: nn.cross_entropy(x, LABELS.reshape(2, 2)),
        quarters(2, 3, 2),
    ),
    "conv1d": (lambda x, w: nn.conv1d(x, w, padding="same"), quarters(2, 7), quarters(3, 2, 4)),
    "conv2d": (
        lambda x, w: nn.conv2d(x, w, stride=(2, 1), padding=(3, 0), dilation=(1, 2), groups=2),
        quarters(2, 4, 6, 7),
        quarters(6, 2, 3, 2),
    ),
    "conv3d": (nn.conv3d, quarters(1, 2, 3, 4, 3), quarters(2, 2, 1, 2, 3)),
    "tiling pool": (lambda x: nn.max_pool2d(x, 2), with_specials(quarters(2, 3, 7, 6))),
    "overlapping pool": (lambda x: nn.max_pool2d(x, (3, 2), 1, dilation=(1, 2)), quarters(2, 6, 7)),
    "pool of a volume": (lambda x: nn.max_pool3d(x, (2, 3, 2), 2), quarters(2, 5, 20, 17)),
    "pool of a convolution": (
        lambda x, w: nn.max_pool2d(nn.relu(nn.conv2d(x, w)), 2),
        quarters(3, 2, 6, 7),
        quarters(4, 2, 2, 2),
    ),
    "pool of one": (lambda x: nn.max_pool1d(x, 1, 2), quarters(2, 5)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_are_the_composites(name, dtype):
    function, *values = CASES[name]
    arrays = [xp.asarray(x, dtype=dtype) for x in values]
    shape = function(*arrays).shape
    seed = xp.asarray(np.random.default_rng(0).uniform(1, 2, shape), dtype=dtype)
    with xp.profile() as profile:
        value, gradients = xp.vjp(function, arrays, seed)
    wanted, by_composites = xp.vjp(xp.checkpoint(function), arrays, seed)
    for found, one in zip((value, *gradients), (wanted, *by_composites), strict=True):
        tolerance = 30 * np.finfo(dtype).eps
        np.testing.assert_allclose(found, one, rtol=tolerance, atol=tolerance, strict=True)
    parts = {"matmul", "argmax", "exp", "nn.threshold"} & {row.op for row in profile.rows}
    assert not parts or sys.platform != "linux"


@pytest.mark.skipif(sys.platform != "linux", reason="it is a route for Linux")
def test_a_loss_near_zero_keeps_its_digits():
    loss, gradient = xp.value_and_grad(nn.cross_entropy)(xp.asarray([[0, -np.inf, 40]]), LABELS[:1])
    np.testing.assert_allclose([loss, *gradient[0]], np.exp(-40) * np.array([1, 1, 0, -1]), 1e-14)


def test_an_infinite_cotangent_stays_where_it_belongs():
    x = xp.asarray([[-1.0, 2.0, 3.0, 1.0]])
    for function, wanted in (
        (nn.relu, [0, 1, 1, 1]),
        (lambda x: nn.max_pool1d(x, 2), [0, 1, 1, 0]),
    ):
        _, (gradient,) = xp.vjp(function, [x], xp.full_like(function(x), np.inf))
        assert gradient.tolist() == [np.where(wanted, np.inf, 0).tolist()]


def test_an_input_that_is_kept_does_not_follow_its_source():
    x, kept = xp.ones(2), []
    xp.grad(lambda x: kept.append(x) or xp.sum(x))(x)
    x[:] = 5
    value, _ = xp.value_and_grad(lambda y: xp.sum(nn.relu(kept[0]) * y))(xp.ones(2))
    assert value == 2
