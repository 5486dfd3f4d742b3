import numpy as np
import pytest
import scipy
import scipy.special
from every_route import assert_same
from like_numpy import agrees, f32, inf, nan, refuses, sample, strided

import mlxbackend
from mlxbackend.ops.scipy.special import by_scipy as special

EDGES = [0.0, -0.0, 0.5, -0.5, 1, -1, 2, -2, 10, -10, 1e30, -1e30, inf, -inf, nan]
_SIZES = np.concatenate([np.geomspace(1e-30, 1e30, 61), np.geomspace(0.01, 190, 400)])
_GAPS = np.geomspace(1e-15, 0.4, 50)
POINTS = np.concatenate(
    [EDGES, _SIZES, -_SIZES, 1 - _GAPS, _GAPS - 1, 2 + _GAPS, 0.5 + _GAPS, [1e-300, 1e300]]
)


def _density(x):
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


DERIVATIVES = {
    "erf": lambda x: 2 / np.sqrt(np.pi) * np.exp(-x * x),
    "erfc": lambda x: -2 / np.sqrt(np.pi) * np.exp(-x * x),
    "erfinv": lambda x: np.sqrt(np.pi) / 2 * np.exp(scipy.special.erfinv(x) ** 2),
    "ndtr": _density,
    "log_ndtr": lambda x: _density(x) / scipy.special.ndtr(x),
    "ndtri": lambda x: 1 / _density(scipy.special.ndtri(x)),
    "expit": lambda x: scipy.special.expit(x) * scipy.special.expit(-x),
    "log_expit": lambda x: scipy.special.expit(-x),
    "logit": lambda x: 1 / (x * (1 - x)),
    "gamma": lambda x: scipy.special.gamma(x) * scipy.special.digamma(x),
    "gammaln": scipy.special.digamma,
    "digamma": lambda x: scipy.special.zeta(2, x),
    "entr": lambda x: -np.log(x) - 1,
}
UNARY = [*DERIVATIVES, "psi"]
BINARY = ["xlogy", "xlog1py", "rel_entr"]


@pytest.fixture(params=[True, False], ids=["with SciPy", "without SciPy"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(special, "has_scipy", lambda: request.param)


def _digamma(x):
    left = scipy.special.digamma(1 - x) - np.pi / np.tan(np.pi * (x - np.rint(x)))
    return np.where((x < 0) & (x != np.rint(x)), left, scipy.special.digamma(x))


def _gammaln(x):
    near_zeros = scipy.special.loggamma(x + 0j).real
    return np.where((abs(x - 1) < 0.2) | (abs(x - 2) < 0.2), near_zeros, scipy.special.gammaln(x))


#: SciPy loses digits beside the poles of digamma and the zeros of gammaln. Our formulas do not.
SHARPER = {"digamma": _digamma, "psi": _digamma, "gammaln": _gammaln}


def assert_accurate(xp, name, *operands):
    """Within a few roundings of SciPy's float64 values, with the same special values."""
    dtype = operands[0].dtype
    limits = np.finfo(dtype)
    reference = getattr(scipy.special, name)
    is_scipys = special.has_scipy() and xp.device.kind not in ("gpu", "sim")
    reference = reference if is_scipys else SHARPER.get(name, reference)
    with np.errstate(all="ignore"):
        expected = reference(*[x.astype("float64") for x in operands]).astype(dtype)
    result = getattr(xp.special, name)(*map(xp.asarray, operands))
    assert result.dtype == dtype
    # A Gaussian magnifies the rounding of x * x, and these two have zeros that no float hits.
    roundings = 1024 if name in ("erfc", "ndtr", "log_ndtr") and dtype == "float64" else 16
    near_zero = np.zeros(expected.shape, bool)
    if name in ("gammaln", "digamma", "psi"):
        near_zero = (operands[0] < 0) | (name != "gammaln")
    rtol = float(limits.eps) * (1 if dtype == "float16" else roundings)
    for where, atol in ((near_zero, 4 * rtol), (~near_zero, float(limits.tiny))):
        np.testing.assert_allclose(np.asarray(result)[where], expected[where], rtol, atol)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_has_the_accuracy_of_its_dtype(xp, name, dtype, either_way):
    with np.errstate(all="ignore"):
        x = POINTS.astype(dtype)
        few = np.array([*EDGES, 0.3, 0.30001, 1e-20, 7], dtype)
    x[np.abs(x) < np.finfo(dtype).tiny] *= 0  # A GPU may flush subnormal numbers.
    assert_accurate(xp, name, *([x] if name in UNARY else [few[:, None], few]))


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_float32_stays_on_the_gpu(gpu_xp, name):
    x = f32([0.25, 0.5, 0.75])
    with mlxbackend.forbid_fallback():
        assert_accurate(gpu_xp, name, *[x, x[::-1]][: 1 + (name in BINARY)])


@pytest.mark.parametrize("name", DERIVATIVES)
def test_gradients_are_the_derivatives(xp, name):
    points = [0.01, 0.2, 0.4, 0.5, 0.7, 0.99]
    if name not in ("erfinv", "ndtri", "logit"):
        points += [1, 1.5, 2, 3.25, 10, 12.5]
    if name not in ("ndtri", "logit", "entr"):
        points += [-0.5, -0.75] + [0] * ("gamma" not in name)
    function = getattr(xp.special, name)
    for dtype, close in (("float32", 2e-5), ("float64", 1e-11)):
        x = np.array(points, dtype)
        gradient = mlxbackend.grad(lambda x: function(x).sum())(xp.asarray(x))
        expected = DERIVATIVES[name](x.astype("float64")).astype(dtype)
        assert_same(gradient, expected, rtol=close, atol=close)


@pytest.mark.parametrize("name", DERIVATIVES)
def test_runs_under_vmap(xp, name):
    x = f32([[0.125, 0.45], [0.75, 0.99]])
    result = mlxbackend.vmap(getattr(xp.special, name))(xp.asarray(x))
    assert_same(result, getattr(scipy.special, name)(x), rtol=1e-5, atol=1e-6)


def test_takes_any_shape_integers_and_scalars(xp, either_way):
    for x in (f32(0.5), sample((0, 2)), np.arange(3)):
        agrees(xp, "special.erf", x, reference=scipy)
    agrees(xp, strided("special.expit"), sample((3, 4)), reference=scipy)
    assert_same(xp.special.xlogy(2, f32([1, 3])), 2 * np.log(f32([1, 3])), rtol=1e-6)
    agrees(xp, "special.expit", 0.5, reference=scipy, narrows=True)
    refuses(xp, ValueError, "special.xlogy", sample(2), sample(3), reference=scipy)
    with pytest.raises(TypeError, match="out"):
        xp.special.erf(1.0, out=xp.zeros(()))


def test_complex_arguments_need_scipy(xp, monkeypatch):
    z = sample(4, "complex128")
    for name in ("erf", "gamma", "digamma"):
        agrees(xp, f"special.{name}", z, on_host=True, reference=scipy)
    refuses(xp, TypeError, "special.expit", z, reference=scipy)
    monkeypatch.setattr(special, "has_scipy", lambda: False)
    with pytest.raises(ImportError, match="pip install scipy"):
        xp.special.erf(xp.asarray(z))


LINES = f32([[1e4, 1e4], [-1e4, 0], [-inf, 1], [-inf, -inf], [inf, 1], [nan, 1], [inf, -inf]])


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
def test_exponential_sums_do_not_overflow(xp, name):
    name = f"special.{name}"
    agrees(xp, name, LINES, axis=1, deep=True, reference=scipy)
    for dtype, axis in [("float32", None), ("float64", (0, 2)), ("int64", -1), ("float16", 0)]:
        agrees(xp, strided(name), sample((2, 3, 4), dtype), axis=axis, reference=scipy)
    agrees(xp, name, f32(3), reference=scipy)
    agrees(xp, name, sample(4, "complex128"), reference=scipy)
    refuses(xp, np.exceptions.AxisError, name, LINES, axis=2, reference=scipy)


def test_logsumexp_takes_weights_and_gives_signs(xp):
    def same(*arguments, **options):
        agrees(xp, "special.logsumexp", *arguments, reference=scipy, **options)

    x = sample((3, 4))
    weights = f32([[1, 2, 0, 3], [-1, -2, -3, 0], [0, 0, 0, 0]])
    for return_sign in (False, True):
        same(x, 1, weights, return_sign=return_sign)
        same(LINES, 1, return_sign=return_sign, keepdims=True)
        same(f32([[1e4, 1], [inf, 1], [nan, 1]]), 1, f32([0, 2]), return_sign=return_sign)
    same(f32([1, 1]), b=f32([1, -1]), return_sign=True)
    same(x, b=2.0)
    same(sample((2, 0)), axis=1)
    same(sample(4, "complex128"), return_sign=True)


def test_the_largest_term_does_not_swamp_the_others(xp):
    x, tiny = xp.asarray(f32([0, -30])), np.exp(np.float32(-30))
    assert_same(xp.special.logsumexp(x), tiny, rtol=1e-5)
    assert_same(xp.special.logsumexp(x, b=xp.ones_like(x)), tiny, rtol=1e-5)
    assert_same(xp.special.log_softmax(x)[0], -tiny, rtol=1e-5)


def test_the_gradient_of_logsumexp_is_softmax(xp):
    x = f32([1, 3, 3, -inf])
    for weights in (None, xp.asarray(f32(2))):
        gradient = mlxbackend.grad(lambda x, b=weights: xp.special.logsumexp(x, b=b))(xp.asarray(x))
        assert_same(gradient, scipy.special.softmax(x), rtol=1e-5)
