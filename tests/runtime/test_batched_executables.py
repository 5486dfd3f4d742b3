"""Executables with a batch axis of any length. The reference is the function itself."""

import math

import numpy as np
import pytest

from mlxbackend import ArraySpec, TraceError, batch_axis

WEIGHTS = np.arange(6, dtype="float32").reshape(3, 2) / 4


def batch(xp, length):
    return xp.asarray(np.random.default_rng(length).normal(size=(length, 3)).astype("float32"))


def writes_in_place(xp, x):
    y = xp.zeros((x.shape[0] + 1, *x.shape[1:]), dtype=x.dtype)
    y[1:] += x
    y /= x.shape[0]
    return y


def passes_a_length_on(xp, x):
    return xp.grad(lambda x, n: xp.sum(x**2) / n + xp.sum(x[: x.shape[0] // 2]))(x, x.shape[0])


FUNCTIONS = {
    "layers": lambda xp, x: xp.nn.softmax(x @ xp.asarray(WEIGHTS), dim=-1),
    "reshape": lambda xp, x: (y := x[:, :, None] * x[:, None]).reshape(y.shape[0], -1).T.ravel(),
    "mean": lambda xp, x: xp.sum(x, axis=0) / x.shape[0] + xp.sum(x) * x.size**-0.5,
    "arange": lambda xp, x: x[xp.arange(x.shape[0] - 1, -1, -1), xp.argmax(x, axis=1)],
    "quadratic": lambda xp, x: (y := x @ x.T) + xp.eye(y.shape[1], dtype=x.dtype) * y.size,
    "capped": lambda xp, x: xp.ones(x[:4].shape[0]),
    "fixed axes": lambda xp, x: sum((2 * x)[:, i] for i in range((2 * x).shape[1])) / math.sqrt(3),
    "a scalar of NumPy's": lambda xp, x: x * (np.float32(0.5) * x.shape[0]),
    "vmap": lambda xp, x: xp.vmap(lambda column: xp.sort(column) / column.shape[0], 1)(x),
    "in place": writes_in_place,
    "grad": passes_a_length_on,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_loaded_executable_takes_any_length(xp, name, tmp_path):
    def function(x):
        return FUNCTIONS[name](xp, x)

    xp.compile_ahead(function, batch_axis(batch(xp, 1))).save(tmp_path / "file")
    assert (tmp_path / "file").read_bytes()[8] == 3
    loaded = xp.load_executable(tmp_path / "file")
    for length in (1, 3, 70):
        found, wanted = loaded(x := batch(xp, length)), function(x)
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(np.asarray(found), np.asarray(wanted), rtol=1e-5, atol=1e-5)


def masked_product(weights, inputs, *, mask):
    return {"y": inputs["x"] @ weights * mask.T, "count": mask.shape[1]}


def compiled_product(xp, length):
    inputs, mask = batch_axis({"x": batch(xp, length)}), batch_axis(xp.ones((2, length)), axis=-1)
    return xp.compile_ahead(masked_product, xp.asarray(WEIGHTS), inputs, mask=mask)


def test_signatures_and_the_fingerprint_leave_the_length_open(xp):
    executable = compiled_product(xp, 2)
    assert executable.input_signature[0] == (
        ArraySpec((3, 2), xp.float32),
        {"x": ArraySpec((None, 3), xp.float32)},
    )
    assert executable.output_signature["y"].shape == (None, 2)
    assert "float32[None, 3]" in executable.graph
    assert executable.fingerprint == compiled_product(xp, 5).fingerprint
    for length in (0, 7):
        result = executable(
            xp.asarray(WEIGHTS), {"x": batch(xp, length)}, mask=xp.ones((2, length))
        )
        assert (result["y"].shape, result["count"]) == ((length, 2), length)


def test_a_call_needs_one_length_and_the_fixed_axes(xp):
    executable, weights = compiled_product(xp, 2), xp.asarray(WEIGHTS)
    with pytest.raises(ValueError, match="batch axes of one length"):
        executable(weights, {"x": batch(xp, 4)}, mask=xp.ones((2, 1)))
    with pytest.raises(ValueError, match=r"takes .*float32\[None, 3\]"):
        executable(weights, {"x": batch(xp, 4)[:, :1]}, mask=xp.ones((2, 4)))


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: x / len(x),
        lambda xp, x: x / math.sqrt(x.shape[0]),
        lambda xp, x: x * np.sqrt(x.shape[0]),
        lambda xp, x: xp.zeros(xp.broadcast_shapes(x.shape, (1,))),
        lambda xp, x: sum(row for row in x),
        lambda xp, x: xp.unstack(x)[-1],
        lambda xp, x: x + xp.asarray(np.arange(x.shape[0]))[:, None],
    ],
)
def test_a_function_that_fixes_the_length_is_refused(xp, function):
    with pytest.raises(TraceError, match=r"(test_batched.*, line \d+|a call) ties the function"):
        xp.compile_ahead(lambda x: function(xp, x), batch_axis(batch(xp, 2)))


@pytest.mark.parametrize(
    ("function", "length", "complaint"),
    [
        (lambda x: x * min(x.shape[0], 64), 65, r"\(v0.shape\[0\] > 64\) is False"),
        (lambda x: x * 2 if x.shape[0] % 2 else x, 3, "% 2"),
        (lambda x: x.squeeze()[0], 1, "has 2 axes"),
    ],
)
def test_a_length_that_takes_another_branch_is_refused(xp, function, length, complaint):
    executable = xp.compile_ahead(function, batch_axis(batch(xp, 2)))
    assert executable(x := batch(xp, 6)).tolist() == function(x).tolist()
    with pytest.raises(ValueError, match=complaint):
        executable(batch(xp, length))


def test_bad_examples_are_refused(xp):
    for lengths in ((2, 3), (0, 0)):
        with pytest.raises(ValueError, match="one length above 0"):
            xp.compile_ahead(xp.add, *[batch_axis(batch(xp, n)) for n in lengths])
    with pytest.raises(TypeError, match="pass an array"):
        batch_axis(WEIGHTS)
    with pytest.raises(IndexError, match="axis 2"):
        batch_axis(batch(xp, 1), axis=2)
