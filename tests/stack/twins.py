"""Runs one line of a user's code on our arrays and on NumPy's."""

import numpy as np

from mlxbackend import Array

_RNG = np.random.default_rng(0)
SAMPLES = {
    "x": _RNG.normal(size=(40, 4)),
    "v": _RNG.normal(size=40),
    "k": np.arange(40) % 5,
    "gray": _RNG.random((16, 16)),
    "rgb": _RNG.integers(0, 255, (16, 16, 3), np.uint8),
}


def lines(text):
    return [one.strip() for line in text.strip().splitlines() for one in line.split(";")]


def both(line, ours, names):
    """`names(make)` gives what the line may use, beside the samples, `np` and `make`."""
    return [
        eval(
            line,
            {
                **{k: make(v.copy()) for k, v in SAMPLES.items()},
                **names(make),
                "make": make,
                "np": np,
            },
        )
        for make in (ours, np.array)
    ]


def assert_values(result, expected):
    result, expected = np.asarray(result), np.asarray(expected)
    if expected.dtype.kind in "fc":
        digits = np.finfo(expected.dtype).eps * 1000
        np.testing.assert_allclose(result, expected, digits, digits, strict=True)
    else:
        np.testing.assert_array_equal(result, expected, strict=True)


def assert_ours(result, ours):
    assert isinstance(result, Array), type(result)
    assert result.device == ours([0]).device
