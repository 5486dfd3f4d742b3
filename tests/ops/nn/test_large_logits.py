"""Huge and infinite logits. An offset that a row shares changes no value and no gradient."""

import numpy as np
import pytest
from every_route import results_by_route

#: Exact in float32 at each offset.
ROWS = np.array([[0, 0, -8, -16], [-8, -8, -8, -8]])


def attention(xp, x):
    """Each score is one logit, by the keys."""
    queries, keys = xp.ones((2, 1, 3, 1), dtype=x.dtype), x.reshape(2, 1, 4, 1)
    values = xp.asarray(np.cos(np.arange(8)).reshape(keys.shape), dtype=x.dtype)
    return xp.nn.scaled_dot_product_attention(queries, keys, values)


CALLS = {
    "cross_entropy": lambda xp, x: xp.nn.cross_entropy(x, xp.asarray([1, 2]), reduction="none"),
    "smoothed": lambda xp, x: xp.nn.cross_entropy(x, xp.asarray([1, 2]), label_smoothing=0.1),
    "of probabilities": lambda xp, x: xp.nn.cross_entropy(x, xp.full_like(x, 0.25)),
    "softmax": lambda xp, x: xp.nn.softmax(x, 1),
    "log_softmax": lambda xp, x: xp.nn.log_softmax(x, 1),
    "attention": attention,
    "layer_norm": lambda xp, x: xp.nn.layer_norm(x, (4,), eps=1.0),
    "batch_norm": lambda xp, x: xp.nn.batch_norm(x.T, None, None, training=True, eps=1.0),
}


@pytest.mark.parametrize("offset", [1e8, -1e8])
@pytest.mark.parametrize("name", CALLS)
def test_an_offset_does_not_cancel(xp, name, offset):
    def loss(x):
        y = CALLS[name](xp, x).ravel()
        return xp.sum(y * xp.arange(1, y.size + 1, dtype=y.dtype))

    def results(x):
        return CALLS[name](xp, x), xp.grad(loss)(x)

    offset = offset / 1024 if "norm" in name else offset  # Their mean must be exact too.
    near, far = (xp.asarray(ROWS + one, dtype="float32") for one in (0, round(offset)))
    for label, actual in results_by_route(lambda: results(far), of="nn."):
        for one, expected in zip(actual, results(near), strict=True):
            np.testing.assert_allclose(one, expected, 1e-4, 1e-4, err_msg=label)


def test_two_equal_logits_cost_one_bit(xp):
    loss = xp.nn.cross_entropy(xp.asarray([[1e8, 1e8]], dtype="float32"), xp.asarray([1]))
    assert float(loss) == pytest.approx(np.log(2))


def test_logsumexp_shares_its_gradient(xp):
    gradient = xp.grad(xp.special.logsumexp)(xp.asarray([1e8, 1e8], dtype="float32"))
    np.testing.assert_allclose(gradient, [0.5, 0.5], rtol=1e-6)


def test_an_ignored_row_has_no_slope_though_it_holds_minus_infinity(xp):
    logits = xp.asarray([[-np.inf, 1, 1], [-np.inf, 0, 1]], dtype="float32")
    gradient = xp.grad(lambda x: xp.nn.cross_entropy(x, xp.asarray([1, -100])))(logits)
    np.testing.assert_allclose(gradient, [[0, -0.5, 0.5], [0, 0, 0]], atol=1e-6)
