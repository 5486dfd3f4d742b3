"""The functions beyond the common ones. ../../against_mpmath/ holds their errors and gradients."""

import inspect
import itertools
from contextlib import nullcontext

import numpy as np
import pytest
import scipy.special
from every_route import assert_same
from scipy.special._support_alternative_backends import _special_funcs

import mlxbackend
from mlxbackend.kernels.library import mathematical
from mlxbackend.kernels.library.special import MAX_ORDER, NAMES
from mlxbackend.ops.scipy.special import by_scipy

CPU = mlxbackend.MLXBackend("cpu")
FINITE = [-3, -1.5, -1, -0.5, 0, 0.5, 1, 2, 2.5, 3]


def function_of(xp, kernel):
    """And its number of operands."""
    function = getattr(xp.special, kernel.removeprefix("hurwitz_"))
    return function, len(inspect.signature(function).parameters) - (kernel == "zeta")


def test_has_every_function_that_scipy_hands_over():
    assert {one.name for one in _special_funcs} <= set(mlxbackend.special.__all__)


@pytest.mark.filterwarnings("ignore:floating point number truncated")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", sorted(NAMES))
def test_has_scipys_values_at_poles_at_ends_and_outside_the_domain(gpu_xp, name, dtype):
    function, arity = function_of(gpu_xp, name)
    last = [*FINITE, -0.0, *[-np.inf, np.inf] * (name != "binom")]
    points = np.array(list(itertools.product(*[FINITE] * (arity - 1), last))).T
    expected = np.asarray(function_of(CPU, name)[0](*points))
    with mlxbackend.forbid_fallback():
        result = function(*map(gpu_xp.asarray, points.astype(dtype)))
    assert_same(result, expected.astype(dtype), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", sorted(NAMES))
def test_ends_on_extreme_operands_and_passes_nan_on(gpu_xp, name):
    function, arity = function_of(gpu_xp, name)
    sizes = [5e-324, 1e-300, 0.5, 1e6 if name == "yn" else 1e18, 1.7e308, np.inf]
    axes = [[np.nan, *sizes, *np.negative(sizes)]] * arity
    points = np.array(list(itertools.product(*axes))).T
    points = points[:, ~(abs(points[0]) > MAX_ORDER)] if name == "yn" else points
    result = np.asarray(function(*map(gpu_xp.asarray, points)))
    is_ordinary = ((points == 0.5) | np.isnan(points)).all(axis=0)
    assert np.isnan(result[is_ordinary & np.isnan(points).any(axis=0)]).all()
    if name.endswith(("tr", "trc", "inc", "incc")):
        assert not ((result < 0) | (result > 1)).any()


def test_mends_the_values_that_scipy_has_wrong(xp):
    assert xp.special.stdtrit(3, 0) == -np.inf
    assert xp.isnan(xp.special.nbdtri(1, 0, 1))
    for function in (xp.special.gammaincinv, xp.special.gammainccinv):
        assert xp.isnan(function(xp.linspace(0, 2, 9)[:, None], [-0.25, 1.25])).all()


def test_whole_results_are_exact(gpu_xp):
    special, n = gpu_xp.special, np.arange(1.0, 23)
    assert_same(special.cbrt(gpu_xp.asarray(-(n**3))), -n)
    assert_same(special.binom(40, gpu_xp.asarray(n)), np.rint(scipy.special.binom(40, n)))
    assert_same(special.poch(gpu_xp.asarray(n), 3), n * (n + 1) * (n + 2))
    assert_same(special.tandg(gpu_xp.asarray(45 + 90 * n)), (-1) ** n)
    assert_same(special.cosdg(gpu_xp.asarray(180 * n)), (-1) ** n)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["kl_div", "polygamma", "betaln"])
def test_a_build_of_one_function_agrees_with_its_family(gpu_xp, name, dtype, monkeypatch):
    function, x = getattr(gpu_xp.special, name), np.linspace(0.1, 9, 2000, dtype=dtype)
    expected = np.asarray(function(2, gpu_xp.asarray(x)[::-1]))
    monkeypatch.setattr(mathematical, "SMALLEST_SPECIALISED", 1)
    assert_same(function(2, gpu_xp.asarray(x[1:])[::-1]), expected[:-1], rtol=1e-6)


def test_halves_integers_and_scalars_promote_as_in_the_common_functions(xp):
    x = np.array([0.5, 1, 4])
    for dtype in ("float16", "bfloat16", "float32"):
        result = xp.special.gammainc(2, xp.asarray(x, dtype=dtype))
        assert result.dtype == dtype
        np.testing.assert_allclose(np.asarray(result), scipy.special.gammainc(2, x), 1e-2)
    assert_same(xp.special.binom(xp.arange(2, 5), 2), np.array([1.0, 3, 6]))
    with pytest.raises(TypeError, match="betainc: takes 3 positional arguments, got 2"):
        xp.special.betainc(1, 2)


def test_two_functions_and_complex_numbers_go_to_scipy(xp):
    x, z = np.array([0.25, -0.5]), np.array([1 + 2j, -3j])
    for name, *operands in [("hyp1f1", 1.5, 2, x), ("hyp1f1", x, 2, z), ("lpmv", 1, 2.5, x)]:
        given = [xp.asarray(one) if np.ndim(one) else one for one in operands]
        assert xp.explain(f"special.{name}", *given).route == "host"
        assert_same(getattr(xp.special, name)(*given), getattr(scipy.special, name)(*operands))
    for name in ("erfcx", "exp1", "loggamma", "rgamma", "spence", "zeta"):
        assert_same(getattr(xp.special, name)(xp.asarray(z)), getattr(scipy.special, name)(z))
    with pytest.raises(TypeError, match="a and b must be real"):
        xp.special.hyp1f1(xp.asarray(z), 1, 1)


def test_the_cpu_says_that_it_needs_scipy_and_cannot_compile(monkeypatch):
    with pytest.raises(mlxbackend.TraceError, match=r"special\.j0.*under compile"):
        mlxbackend.compile(CPU.special.j0)(CPU.ones(3))
    monkeypatch.setattr(by_scipy, "has_scipy", lambda: False)
    with pytest.raises(ImportError, match=r"special\.j0 of float64 needs SciPy"):
        CPU.special.j0(CPU.ones(3))


def test_a_real_gpu_compiles_them(gpu_xp):
    x, special = np.array([0.25, 0.5], "float32"), gpu_xp.special
    compiled = mlxbackend.compile(lambda x: special.betainc(2, 3, x) + special.j0(x))
    is_simulated = gpu_xp.device.kind == "sim"
    with pytest.raises(mlxbackend.TraceError) if is_simulated else nullcontext():
        expected = scipy.special.betainc(2, 3, x) + scipy.special.j0(x)
        assert_same(compiled(gpu_xp.asarray(x)), expected.astype(x.dtype), rtol=1e-6)


def test_multigammaln_checks_its_domain(xp):
    a = np.array([1.25, 3, 40])
    assert_same(
        xp.special.multigammaln(xp.asarray(a), 3), scipy.special.multigammaln(a, 3), rtol=1e-14
    )
    large = scipy.special.multigammaln(a + 9, 20)
    assert_same(xp.special.multigammaln(xp.asarray(a + 9), 20), large, rtol=1e-14)
    with pytest.raises(ValueError, match="a must be above"):
        np.asarray(xp.special.multigammaln(xp.asarray(a) + 0, 4))
    with pytest.raises(ValueError, match="d must be a positive integer"):
        xp.special.multigammaln(xp.asarray(a), 1.5)


def test_a_gpu_refuses_an_order_past_its_limit(gpu_xp):
    for order in (MAX_ORDER + 1, gpu_xp.asarray([1, -MAX_ORDER - 1]) + 0):
        with pytest.raises(ValueError, match=f"orders up to {MAX_ORDER}"):
            np.asarray(gpu_xp.special.yn(order, gpu_xp.ones(2)))


@pytest.mark.filterwarnings("error")
def test_takes_counts_past_32_bits(xp):
    """With so many trials, both distributions are Poisson's."""
    special, n, mean = xp.special, 2**40, np.array([0.5, 8])
    p, chance = mean / n, scipy.special.pdtr(5, mean)
    for result, expected in [
        (special.bdtr(5, n, p), chance),
        (special.bdtrc(5, n, p), 1 - chance),
        (special.bdtri(5, n, chance), p),
        (special.nbdtr(n, 6, p), 1 - chance),
        (special.nbdtrc(n, 6, p), chance),
        (special.nbdtri(n, 6, 1 - chance), p),
        (special.pdtri(n, np.array([0.5])), np.array([n + 2 / 3])),
    ]:
        assert_same(result, expected, rtol=1e-9)


@pytest.mark.parametrize("name", ["bdtr", "bdtrc", "bdtri", "nbdtr", "nbdtrc", "nbdtri", "pdtri"])
def test_counts_past_32_bits_keep_the_ends_of_the_domain(xp, name):
    """SciPy's values with a count of 10, wherever they do not depend on the count."""
    function, arity = function_of(xp, name)
    counts, levels = [-10, -2, -1, 0, 10], [-1, 0, 0.5, 1, 2]
    *small, level = np.array(list(itertools.product(*[counts] * (arity - 1), levels))).T
    huge = [np.where(abs(count) == 10, np.sign(count) * 2**40, count) for count in small]
    expected = np.asarray(function_of(CPU, name)[0](*small, level)) + 0.0  # bdtri gives -0.
    is_end = np.isin(expected, [0, 1]) | ~np.isfinite(expected)
    assert_same(function(*(one[is_end] for one in (*huge, level))), expected[is_end])


def test_a_backend_without_float64_has_values_and_gradients(xp):
    narrow = mlxbackend.MLXBackend(xp.device, precision="single")
    a = np.array([0.3, 2, 40], "float32")
    for name, rest in [("gammainc", [a + 1]), ("betainc", [a, 0.45]), ("stdtrit", [0.9])]:

        def function(xp, a, name=name, rest=rest):
            return getattr(xp.special, name)(a, *rest).sum()

        ours, exact = (
            mlxbackend.value_and_grad(function, 1)(one, one.asarray(a, dtype="float64"))
            for one in (narrow, CPU)
        )
        for pair in zip(ours, exact, strict=True):
            np.testing.assert_allclose(*map(np.asarray, pair), 1e-3)
