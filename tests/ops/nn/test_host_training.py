"""What NumPy differentiates on a Linux CPU. Under `checkpoint`, the composites do."""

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


def after_product(function):
    """Arithmetic is NumPy's only behind a product. That with the identity changes nothing."""
    return lambda x, *others: function((x[..., None] @ ONE[x.dtype.name])[..., 0], *others)


ONE = {dtype: xp.ones((1, 1), dtype=dtype) for dtype in ("float32", "float64")}
CLASSES = xp.asarray([2, 0, 0, 1], dtype="uint8")
LABELS = xp.asarray([2, 0, -100, 1])
LAYERS = {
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
    "usual cross entropy": (lambda x: nn.cross_entropy(x, CLASSES), quarters(4, 3)),
    "cross entropy that ignores a class": (
        lambda x: nn.cross_entropy(x, CLASSES, ignore_index=0),
        quarters(4, 3),
    ),
    "cross entropy of columns": (lambda x: nn.cross_entropy(x.T, CLASSES), quarters(3, 4)),
    "layer norm": (lambda x: nn.layer_norm(x.T, 3), quarters(3, 4)),
    "layer norm with a weight": (lambda x, w: nn.layer_norm(x, 4, w), quarters(4), quarters(4)),
    "layer norm with a bias": (
        lambda x, *affine: nn.layer_norm(x, (3, 4), *affine),
        *[quarters(2, 3, 4), quarters(3, 4), quarters(4, 3).T],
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
PRODUCTS = {
    "product": (xp.matmul, quarters(3, 4), quarters(4, 5)),
    "product of transposes": (lambda a, b: a.T @ b.T[::-1], quarters(4, 3), quarters(5, 4)),
    "product with a vector": (xp.matmul, quarters(4), quarters(4, 2)),
    "product with one matrix": (xp.matmul, quarters(2, 3, 4), quarters(4, 5)),
    "products that broadcast": (xp.matmul, quarters(2, 1, 3, 4), quarters(3, 4, 2)),
}
UNARY = [xp.negative, xp.square, xp.sqrt, xp.exp, xp.log, xp.tanh, nn.sigmoid, nn.gelu]
BINARY = [xp.add, xp.subtract, xp.multiply, xp.divide, xp.maximum]
FOLLOWING = {
    **{one.__name__: (one, with_specials(8 * quarters(5, 6))) for one in UNARY},
    **{f"{one.__name__} of a scalar": (one, np.array(0.5)) for one in UNARY},
    **{one.__name__: (one, with_specials(quarters(5, 1, 6)), quarters(4, 1)) for one in BINARY},
    **{f"{one.__name__} of scalars": (one, np.array(0.5), np.array(0.5)) for one in BINARY},
    "sum": (xp.sum, quarters(3, 4)),
    "sum of axes": (lambda x: xp.sum(x, axis=(0, 2)), quarters(2, 3, 4)),
    "mean that keeps an axis": (lambda x: xp.mean(x, axis=1, keepdims=True), quarters(3, 4)),
    "softmax": (lambda x: nn.softmax(x, 0), with_specials(quarters(3, 12))),
    "softmax of one": (lambda x: nn.softmax(x, 1), quarters(3, 1)),
}
CASES = LAYERS | PRODUCTS
CASES |= {name: (after_product(one), *values) for name, (one, *values) in FOLLOWING.items()}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_are_the_composites(name, dtype):
    function, *values = CASES[name]
    arrays = [xp.asarray(x, dtype=dtype) for x in values]
    shape = function(*arrays).shape
    seed = xp.asarray(np.random.default_rng(0).uniform(1, 2, shape), dtype=dtype)
    in_numpy = []

    def watched(*arrays):
        result = function(*arrays)
        in_numpy.append(result._held.storage.known is not None)
        return result

    with xp.profile() as profile:
        value, gradients = xp.vjp(watched, arrays, seed)
    wanted, by_composites = xp.vjp(xp.checkpoint(function), arrays, seed)
    for found, one in zip((value, *gradients), (wanted, *by_composites), strict=True):
        tolerance = 30 * np.finfo(dtype).eps
        np.testing.assert_allclose(found, one, rtol=tolerance, atol=tolerance, strict=True)
    parts = {"matmul", "argmax", "exp", "nn.threshold", "sqrt"} & {row.op for row in profile.rows}
    is_numpys = not parts if name in LAYERS else in_numpy == [True]
    assert is_numpys or sys.platform != "linux"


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


@pytest.mark.parametrize("label", [-1, 3, 2**40])
def test_a_label_that_is_no_class_is_refused(label):
    with pytest.raises(IndexError, match="none of the 3 classes"):
        xp.grad(nn.cross_entropy)(xp.zeros((2, 3)), xp.asarray([0, label]))


def test_a_long_sum_down_a_column_keeps_its_digits():
    x = xp.full((400_000, 2), 500.1, dtype="float32")
    loss = xp.value_and_grad(lambda b: xp.sum((nn.relu(b) * x), axis=0)[0])
    value, gradient = loss(xp.ones(2, dtype="float32"))
    np.testing.assert_allclose([value, gradient[0]], 400_000 * 500.1, 1e-5)


def test_layer_norm_keeps_its_digits_under_a_transposed_cotangent():
    """A cotangent that is the same along a row moves nothing, so any gradient is rounding."""
    x = xp.asarray(np.random.default_rng(0).random((2, 400_000), "float32"))
    seed = xp.full((400_000, 2), 0.1, dtype="float32")
    gradient = xp.grad(lambda x: xp.sum(nn.layer_norm(x, 400_000).T * seed))(x)
    assert xp.max(abs(gradient)) < 1e-6
