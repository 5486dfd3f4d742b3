import numpy as np
import pytest
from every_route import assert_same
from like_numpy import agrees, f32, inf, nan, refuses, sample, strided

METHODS = [
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
    *("lower", "higher", "midpoint", "nearest"),
]
CALLS = {
    "median": (),
    "nanmedian": (),
    "quantile": (0.3,),
    "nanquantile": (0.3,),
    "percentile": (70,),
    "nanpercentile": (70,),
}
each_function = pytest.mark.parametrize("name", CALLS)


@each_function
def test_reduces_any_axes(xp, name):
    x = sample((3, 4, 5), nans=0.1)
    for axis, keepdims in [(None, True), (0, False), (-1, True), ((2, 0), False), ((), False)]:
        agrees(xp, name, x, *CALLS[name], axis=axis, keepdims=keepdims)
    agrees(xp, strided(name), x, *CALLS[name], 1, deep=True)


@each_function
@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int64"])
def test_gives_numpys_dtype(xp, name, dtype):
    agrees(xp, name, sample((3, 6), dtype), *CALLS[name], axis=1)


@each_function
def test_takes_scalars_infinities_and_lines_of_nan(xp, name):
    agrees(xp, name, f32(2.5), *CALLS[name])
    lines = f32([[nan] * 4, [-inf, 1, 2, inf], [inf] * 4, [nan, nan, 3, nan], [1, inf, nan, 2]])
    agrees(xp, name, lines, *CALLS[name], axis=1)


@pytest.mark.parametrize("name", ["median", "nanmedian"])
def test_medians_take_empty_boolean_and_complex_arrays(xp, name):
    for axis in (None, 0, 1)[:: 1 if name == "nanmedian" else 2]:
        agrees(xp, name, sample((3, 0)), axis=axis)
    assert_same(getattr(xp, name)(xp.asarray(sample((3, 0))), axis=0), f32([]))
    agrees(xp, name, sample(6, "bool"))
    agrees(xp, name, sample(6, "complex128"))
    agrees(xp, name, f32([3e38, 3e38, 3e38]))


def test_nanquantile_of_nothing_is_nan(xp):
    agrees(xp, "nanquantile", sample((3, 0)), 0.5, axis=1)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_places_its_levels_as_numpy_does(xp, method):
    levels = np.linspace(0, 1, 41)
    lines = np.where(np.tri(8, dtype=bool), sample((8, 8), "float64"), nan)  # Each count to 8.
    agrees(xp, "nanquantile", lines, levels, axis=1, method=method)
    agrees(xp, "percentile", sample(10, "int32"), np.arange(0, 101, 5), method=method)
    agrees(xp, "quantile", sample(5), 0.25, method=method)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_the_axes_of_q_come_first(xp, name):
    x = sample((9, 2), nans=0.1)
    agrees(xp, name, x, f32([[0.25, 0.5], [0, 1]]), axis=1, keepdims=True)
    agrees(xp, name, x, [0.25, 0.5], axis=0, narrows=True)
    # A float64 level widens the result. Before 2.4, NumPy did that only for a list of levels.
    widened = getattr(np, name)(x, [0.25], axis=0)[0]
    assert_same(getattr(xp, name)(xp.asarray(x), np.float64(0.25), axis=0), widened, rtol=1e-6)
    agrees(xp, "quantile", sample(7, "int32"), [0, 1])


def test_quantiles_of_small_integers_do_not_wrap(xp):
    assert_same(xp.quantile(xp.asarray([-128, 127], dtype=xp.int8), 0.5), np.float64(-0.5))


@each_function
def test_leaves_its_input_alone(xp, name):
    x = xp.asarray(f32([3, 1, 2]))
    getattr(xp, name)(x, *CALLS[name], axis=())[...] = 0
    getattr(xp, name)(x, *CALLS[name], overwrite_input=True)
    assert x.tolist() == [3, 1, 2]


def test_bad_input_raises_as_in_numpy(xp):
    x = sample((2, 3))
    for q in (-0.1, 1.1, nan, [0.5, 2], np.zeros((1, 1, 1))):
        refuses(xp, ValueError, "quantile", x, q)
    refuses(xp, ValueError, "percentile", x, 101)
    refuses(xp, ValueError, "quantile", x, 0.5, method="best")
    refuses(xp, TypeError, "quantile", sample(3, "complex64"), 0.5)
    refuses(xp, IndexError, "quantile", sample(0), 0.5)
    refuses(xp, np.exceptions.AxisError, "median", x, axis=2)
    refuses(xp, ValueError, "median", x, axis=(0, 0))


@each_function
def test_a_result_goes_into_out_and_weights_are_refused(xp, name):
    x = xp.asarray(values := f32([[1, 2, 7], [4, 5, 0.5]]))
    expected = getattr(np, name)(values, *CALLS[name], axis=1)
    out = xp.asarray(np.zeros_like(expected))
    assert getattr(xp, name)(x, *CALLS[name], axis=1, out=out) is out
    np.testing.assert_allclose(out, expected, 1e-6)
    with pytest.raises(TypeError, match="weights"):
        getattr(xp, name)(x, *CALLS[name], weights=x)
