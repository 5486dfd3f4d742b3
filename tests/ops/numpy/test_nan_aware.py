import numpy as np
import pytest
from like_numpy import agrees, f32, inf, nan, refuses, sample, strided

AVERAGES = ["nanmean", "nanvar", "nanstd"]
TOTALS = ["nansum", "nanprod", "nancumsum"]
EXTREMES = ["nanmin", "nanmax"]
POSITIONS = ["nanargmin", "nanargmax"]
ALL = AVERAGES + TOTALS + EXTREMES + POSITIONS


@pytest.mark.parametrize("name", ALL)
def test_leaves_nan_out_along_any_axes(xp, name):
    x = sample((5, 4, 6), nans=0.15)
    agrees(xp, name, x)
    agrees(xp, strided(name), x, -1, deep=True)
    agrees(xp, name, f32(2.5))
    if name != "nancumsum":
        agrees(xp, name, x, axis=1 if name in POSITIONS else (2, 0), keepdims=True)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float64", "complex128"])
def test_gives_numpys_dtype(xp, name, dtype):
    agrees(xp, name, sample((3, 5), dtype, nans=0.15), axis=1)


@pytest.mark.parametrize("name", AVERAGES + TOTALS + EXTREMES)
def test_takes_lines_of_nan_and_of_infinities(xp, name):
    agrees(xp, name, f32([[nan, nan], [inf, nan], [-inf, nan], [inf, -inf], [nan, 1]]), axis=1)
    agrees(xp, name, sample((0, 3)), axis=1)


@pytest.mark.parametrize("name", AVERAGES + TOTALS)
def test_reduces_nothing_and_takes_a_dtype(xp, name):
    agrees(xp, name, sample((0, 3)), axis=0)
    agrees(xp, name, sample(7, nans=0.3), dtype=np.float64)
    agrees(xp, name, sample(7, "int32"), dtype=np.float32)


@pytest.mark.parametrize("name", ["nanvar", "nanstd"])
def test_degrees_of_freedom_count_only_numbers(xp, name):
    x = f32([[1, 2, 4], [1, nan, 3], [nan, nan, 1]])
    for options in ({"ddof": 1}, {"correction": 1.5}, {"ddof": 3}):
        agrees(xp, name, x, axis=1, **options)
    refuses(xp, ValueError, name, x, ddof=1, correction=1)


@pytest.mark.parametrize("name", ALL)
def test_bad_input_raises_as_in_numpy(xp, name):
    refuses(xp, np.exceptions.AxisError, name, sample(3), axis=1)
    if name in EXTREMES + POSITIONS:
        refuses(xp, ValueError, name, sample(0))
    if name in POSITIONS:
        refuses(xp, ValueError, name, f32([[1, nan], [nan, nan]]), axis=1)
    if name in AVERAGES:
        refuses(xp, TypeError, name, sample(3), dtype=np.int32)


@pytest.mark.parametrize("name", ALL)
def test_a_result_goes_into_out(xp, name):
    values = f32([[1, nan, 3], [4, 5, 0.5]])
    expected = getattr(np, name)(values, axis=1)
    out = xp.asarray(np.zeros_like(expected))
    assert getattr(xp, name)(xp.asarray(values), axis=1, out=out) is out
    np.testing.assert_allclose(out, expected, 1e-6)
