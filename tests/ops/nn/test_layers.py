import gc

import numpy as np
import pytest
from scipy import stats

from mlxbackend.kernels.library.stencils import Stencil


def test_dropout_drops_its_share_and_keeps_the_mean(xp):
    xp.seed(0)
    result = np.asarray(xp.nn.dropout(xp.full(40_000, 3.0, dtype="float32"), 0.25))
    assert set(result) == {0, 4}
    assert stats.binomtest(int((result == 0).sum()), result.size, 0.25).pvalue > 1e-3


@pytest.mark.parametrize("wrap", ["checkpoint", "compile"])
def test_the_gradient_of_dropout_has_the_mask_of_its_value(xp, wrap):
    dropout = getattr(xp, wrap)(xp.nn.dropout)

    def loss(x):
        return xp.sum(result := dropout(x)), result

    step = xp.grad(loss, has_aux=True)
    (gradient, result), (_, next_result) = (step(xp.ones(200, dtype="float32")) for _ in range(2))
    np.testing.assert_array_equal(gradient, result)
    assert not np.array_equal(result, next_result)


def test_dropout_in_attention_drops_weights(xp):
    xp.seed(0)
    q, v = xp.zeros((1, 1, 64, 4), dtype="float32"), xp.eye(64, dtype="float32")[None, None]
    weights = np.asarray(xp.nn.scaled_dot_product_attention(q, q, v, dropout_p=0.5))
    assert set(weights.ravel()) == {0, 2 / 64}


def test_inplace_writes_through_a_view(xp):
    x = xp.asarray([[-1.0, 2.0], [-3.0, 4.0]])
    row = x[1]
    assert xp.nn.relu(row, inplace=True) is row
    assert x.tolist() == [[-1, 2], [0, 4]]


def test_running_statistics_come_out_of_a_compiled_step(xp):
    def loss(weight, x, running):
        running = [xp.asarray(one, copy=True) for one in running]
        return xp.sum(xp.nn.batch_norm(x, *running, weight, training=True, momentum=0.5)), running

    x, ones = xp.asarray([[1.0, 2.0], [3.0, 6.0]], dtype="float32"), xp.ones(2, dtype="float32")
    _, running = xp.compile(xp.grad(loss, has_aux=True))(ones, x, [0 * ones, ones])
    assert [one.tolist() for one in running] == [[1, 2], [1.5, 4.5]]


def test_long_signals_of_many_lengths_leave_few_tables_behind(xp):
    def tables():
        gc.collect()
        return sum(type(one) is Stencil for one in gc.get_objects())

    before = tables()
    for length in range(20_000, 20_040, 2):
        signal = np.arange(length, dtype="float32")[None]
        np.testing.assert_array_equal(xp.nn.max_pool1d(xp.asarray(signal), 2), signal[:, 1::2])
    assert tables() - before <= 4


@pytest.mark.parametrize("length", [256, 257], ids=["angles_in_place", "tables"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_rotary_embedding_is_a_complex_product_at_any_size(xp, length, interleaved):
    x = np.random.default_rng(0).normal(size=(4, length, 16)).astype("float32")
    positions = 100_000 + np.arange(length)
    parts = (np.s_[..., ::2], np.s_[..., 1::2]) if interleaved else (np.s_[..., :8], np.s_[..., 8:])
    turns = np.exp(1j * positions[:, None] * 1e4 ** -(np.arange(8) / 8))
    turned = xp.nn.rotary_embedding(xp.asarray(x), xp.asarray(positions), interleaved=interleaved)
    found, given = (one[parts[0]] + 1j * one[parts[1]] for one in (np.asarray(turned), x))
    np.testing.assert_allclose(found, given * turns, rtol=1e-6)


def test_topk_puts_nan_first_and_keeps_ties_in_order(xp):
    x = xp.asarray([1.0, 3.0, np.nan, 3.0, 1.0])
    assert xp.nn.topk(x, 3).indices.tolist() == [2, 1, 3]
    assert xp.nn.topk(x, 2, largest=False).indices.tolist() == [0, 4]


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "k must be from 0 to the 4", lambda nn, x: nn.topk(x, 5)),
        (IndexError, "none of the 1 classes", lambda nn, x: nn.one_hot(x.astype(int), 1)),
        (IndexError, "none of the 3 classes", lambda nn, x: nn.one_hot(-x.astype(int), 3)),
        (TypeError, "must hold integers", lambda nn, x: nn.one_hot(x)),
        (ValueError, "an even E", lambda nn, x: nn.rotary_embedding(x[:, :3])),
        (ValueError, "must broadcast", lambda nn, x: nn.rotary_embedding(x, x[:, :2])),
        (ValueError, "probabilities", lambda nn, x: nn.binary_cross_entropy(2 * x, x)),
        (ValueError, "weight", lambda nn, x: nn.binary_cross_entropy(x, x, x[None])),
        (ValueError, "target must have shape", lambda nn, x: nn.l1_loss(x, x[0])),
        (ValueError, "delta", lambda nn, x: nn.huber_loss(x, x, delta=0)),
        (TypeError, r"gradients\[1\]", lambda nn, x: nn.clip_grad_norm([x, 1.0], 1)),
    ],
)
def test_helpers_and_distances_refuse_bad_input(xp, error, message, call):
    with pytest.raises(error, match=message):
        np.asarray(call(xp.nn, xp.ones((2, 4))))
