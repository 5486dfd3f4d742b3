"""Input for the tests of ops that move data about, and the form that their errors must have."""

import contextlib
import math

import numpy as np
import pytest

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
#: All that NumPy has too, which leaves out bfloat16.
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]


def numbered(shape, dtype="float32"):
    """1, 2, 3 and so on, so that an element in the wrong place shows."""
    values = np.arange(1, math.prod(shape) + 1).reshape(shape)
    if dtype == "bool":
        return np.asarray(values % 3 == 1)
    return np.asarray(values * (1 - 2j) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def extremes(dtype):
    """Six values that a trip through any other dtype would change."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return numbered((6,), dtype)
    if kind in "iu":
        info = np.iinfo(dtype)
        return np.array([info.min, info.max, 0, 1, info.max - 1, info.min + 1], dtype)
    info = np.finfo(dtype)
    values = np.array([info.max, -0.0, np.nan, -np.inf, 1 + info.eps, info.smallest_normal], dtype)
    if kind == "c":
        values.imag = np.roll(values.real, 2)
    return values


@contextlib.contextmanager
def refused(error, op, *details):
    """The block raises `error`, with a message that starts with `op` and holds each detail."""
    with pytest.raises(error) as caught:
        yield
    message = str(caught.value)
    assert message.startswith(f"{op}: "), message
    assert all(detail in message for detail in details), message
