"""`minmax` and `top_k`, which NumPy has only from 2.6 on."""

import numpy as np
import pytest
from every_route import check

NAN = np.nan
ROWS = np.array([[2, NAN, -np.inf, 7], [1, 4, 4, 0]], np.float32)


def test_minmax(xp):
    wanted = np.float32([[NAN], [0]]), np.float32([[NAN], [4]])
    check(xp, lambda xp, x: xp.minmax(x, 1, keepdims=True), ROWS, expected=wanted)


@pytest.mark.parametrize(
    ("k", "options", "places"),
    [
        (4, {}, [[3, 0, 2, 1], [1, 2, 0, 3]]),
        (3, {"mode": "smallest"}, [[2, 0, 3], [3, 0, 1]]),
        (1, {"axis": 0}, [[0, 1, 1, 0]]),
        (2, {"axis": None}, [3, 5]),
        (0, {}, [[], []]),
    ],
)
def test_top_k_puts_nan_last(xp, k, options, places):
    places = np.array(places, np.int64)
    values = np.take_along_axis(ROWS, places, options.get("axis", -1))
    check(xp, lambda xp, x: xp.top_k(x, k, **options), ROWS, expected=(values, places))


@pytest.mark.parametrize(("k", "mode"), [(-1, "largest"), (5, "largest"), (1, "most")])
def test_top_k_refuses_bad_arguments(xp, k, mode):
    with pytest.raises(ValueError, match=r"top_k: (k|mode) must"):
        xp.top_k(ROWS, k, mode=mode)
