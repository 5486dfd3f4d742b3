"""The gradient of an element that is used many times is a long sum, which keeps its digits."""

import numpy as np
import pytest

COUNT = 2**17 + 3
#: One running total would be off by 1e-3 in float32, and would stop growing in 16 bits.
TOLERANCES = {"float32": 1e-4, "complex64": 1e-4, "float16": 2e-3, "bfloat16": 1e-2}


def assigned(xp, rows, row):
    result = xp.zeros_like(rows)
    result[:] = row
    return result


def scattered(xp, rows, row):
    result = xp.zeros_like(rows)
    result[xp.arange(COUNT)] = row
    return result


#: Of rows of ones and one more such row. Each uses that row's first element COUNT times.
BROADCASTS = {
    "add": lambda xp, rows, row: rows + row,
    "subtract": lambda xp, rows, row: row - rows,
    "multiply": lambda xp, rows, row: rows * row,
    "divide": lambda xp, rows, row: row / rows,
    "scalar": lambda xp, rows, row: rows[:, 0] * row[0],
    "outer": lambda xp, rows, row: xp.linalg.outer(rows[:, 0], row),
    "where": lambda xp, rows, row: xp.where(rows == 1, row, rows),
    "broadcast_to": lambda xp, rows, row: xp.broadcast_to(row, rows.shape),
    "full": lambda xp, rows, row: xp.full(COUNT, row[0]),
    "tile": lambda xp, rows, row: xp.tile(row, (COUNT, 1)),
    "repeat": lambda xp, rows, row: xp.repeat(row, COUNT),
    "assignment": assigned,
    "scatter": scattered,
    "shared by a batch": lambda xp, rows, row: xp.vmap(lambda one: one * row)(rows),
    "result of a batch": lambda xp, rows, row: xp.vmap(lambda one: row)(rows),
    "within a batch": lambda xp, rows, row: xp.vmap(xp.multiply)(rows.T, row),
}
BIASES = {
    "linear": lambda xp, rows, row: xp.nn.linear(rows, rows[:4], row),
    "conv1d": lambda xp, rows, row: xp.nn.conv1d(rows.T[None], rows[:4, :, None], row),
}
GATHERS = {
    "index": lambda xp, rows, row: row[xp.zeros(COUNT, dtype="int64")],
    "embedding": lambda xp, rows, row: xp.nn.embedding(xp.zeros(COUNT, dtype="int64"), row[None]),
    "take_along_axis": lambda xp, rows, row: xp.take_along_axis(row, xp.zeros(COUNT, dtype=int)),
}
USES = BROADCASTS | BIASES | GATHERS
CASES = [(name, dtype) for name in USES for dtype in ("float16", "bfloat16")]
CASES += [(name, "float32") for name in BROADCASTS | BIASES]
CASES += [(name, "complex64") for name in BROADCASTS]


def require_long_sum(xp, transform, name, dtype):
    rows, seed = xp.ones((COUNT, 4), dtype=dtype), xp.asarray(0.1, dtype=dtype)

    def loss(row):
        return xp.sum(xp.real(USES[name](xp, rows, row) * seed), dtype="float32")

    found = transform(xp.grad(loss))(xp.ones(4, dtype=dtype))
    np.testing.assert_allclose(complex(found[0]), COUNT * complex(seed), TOLERANCES[dtype])


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_a_gradient_over_many_uses_keeps_its_digits(xp, name, dtype):
    require_long_sum(xp, lambda function: function, name, dtype)


@pytest.mark.parametrize(
    ("name", "dtype"), [("multiply", "float32"), ("linear", "bfloat16"), ("index", "float16")]
)
def test_it_does_so_when_compiled(xp, name, dtype):
    require_long_sum(xp, xp.compile, name, dtype)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_second_derivative_passes_through_a_long_broadcast(xp, dtype):
    ones, seed = xp.ones(COUNT, dtype=dtype), xp.asarray(0.1, dtype=dtype)
    slope = xp.grad(lambda s: xp.sum(xp.real(xp.square(ones * s) * seed)))
    found = xp.grad(lambda s: xp.real(slope(s)))(xp.ones((), dtype=dtype))
    np.testing.assert_allclose(complex(found), 2 * COUNT * complex(seed), TOLERANCES[dtype])
