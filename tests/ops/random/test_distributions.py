"""Samples against SciPy's distributions. Seeds are fixed, so a pass is no matter of luck."""

import itertools

import numpy as np
import pytest
from scipy import stats

from mlxbackend import MLXBackend

COUNT = 40_000
#: There are some 200 such tests, so a right sampler fails one at this level once in 50 seeds.
LEVEL = 1e-4

CONTINUOUS = [
    ("random", (), stats.uniform()),
    ("uniform", (-2, 3), stats.uniform(-2, 5)),
    ("standard_normal", (), stats.norm()),
    ("normal", (5, 0.1), stats.norm(5, 0.1)),
    ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
    ("standard_exponential", (), stats.expon()),
    ("exponential", (3,), stats.expon(scale=3)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    *(("standard_gamma", (shape,), stats.gamma(shape)) for shape in (0.2, 1, 2.5, 1e4)),
    ("gamma", (3, 0.5), stats.gamma(3, scale=0.5)),
    ("chisquare", (3,), stats.chi2(3)),
    *(("standard_t", (df,), stats.t(df)) for df in (1, 7.5)),
    *(("beta", pair, stats.beta(*pair)) for pair in ((0.5, 0.5), (2, 30))),
]
DISCRETE = [
    ("bernoulli", (0.3,), stats.bernoulli(0.3)),
    *(("geometric", (p,), stats.geom(p)) for p in (0.6, 1e-3)),
    *(("poisson", (mean,), stats.poisson(mean)) for mean in (0.1, 9.9, 10, 45.5, 1e6)),
    *(
        ("binomial", pair, stats.binom(*pair))
        for pair in ((1, 0.5), (30, 0.3), (20, 0.5), (200, 0.9), (10**6, 4e-6), (10**6, 0.4))
    ),
    *(("integers", pair, stats.randint(*pair)) for pair in ((-3, 4), (0, 3 * 2**40))),
    ("choice", (7,), stats.randint(0, 7)),
]


@pytest.fixture(params=["double", "single"])
def rng(request, xp):
    return MLXBackend(str(xp.device), precision=request.param).random.default_rng(1)


def assert_shares(outcomes, probabilities):
    counts = np.bincount(outcomes, minlength=len(probabilities))
    assert stats.chisquare(counts, len(outcomes) * np.asarray(probabilities)).pvalue > LEVEL


@pytest.mark.parametrize(("name", "parameters", "law"), CONTINUOUS)
def test_continuous(rng, name, parameters, law):
    sample = np.asarray(getattr(rng, name)(*parameters, size=COUNT))
    assert stats.kstest(sample, law.cdf).pvalue > LEVEL
    # That test is blind to the tails, and to samples that depend on one another.
    tails = np.searchsorted(law.ppf([0.001, 0.999]), sample)
    assert_shares(tails, [0.001, 0.998, 0.001])
    quartiles = np.searchsorted(law.ppf([0.25, 0.5, 0.75]), sample)
    for first, second in (quartiles.reshape(2, -1), quartiles.reshape(-1, 2).T):
        assert_shares(4 * first + second, [1 / 16] * 16)


@pytest.mark.parametrize(("name", "parameters", "law"), DISCRETE)
def test_discrete(rng, name, parameters, law):
    sample = np.asarray(getattr(rng, name)(*parameters, size=COUNT))
    assert sample.dtype == (bool if name == "bernoulli" else np.int64)
    edges = np.unique(law.ppf([0.001, *np.arange(0.05, 1, 0.05), 0.999]))
    edges = edges[law.sf(edges) > 1e-4]
    assert_shares(np.searchsorted(edges, sample), np.diff([0, *law.cdf(edges), 1]))


@pytest.mark.parametrize(
    ("name", "values", "law"),
    [("poisson", [0.5, 30], stats.poisson), ("standard_gamma", [0.5, 30], stats.gamma)],
)
def test_each_element_has_its_own_parameters(rng, name, values, law):
    sample = np.asarray(getattr(rng, name)(values, size=(COUNT, 2)))
    errors = (sample.mean(axis=0) - law(values).mean()) / law(values).std() * COUNT**0.5
    assert np.abs(errors).max() < 4


def test_a_span_that_does_not_divide_the_words_is_even(rng):
    sample = np.asarray(rng.integers(3 * 2**62, size=COUNT, dtype="uint64"))
    assert_shares((sample >> 62).astype(int), [1 / 3] * 3)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integers_fill_their_dtype(rng, dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    sample = np.asarray(rng.integers(least, most, COUNT, dtype, endpoint=True))
    assert sample.dtype == dtype
    assert_shares(sample.view(np.uint8), [1 / 256] * 256)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_random_stays_below_one(rng, dtype):
    sample = rng.random(COUNT, dtype)
    assert sample.dtype.name == dtype
    assert 0 <= float(sample.min()) < 0.01 < 0.99 < float(sample.max()) < 1


def test_multivariate_normal(rng):
    mean, cov = [1.0, -2.0, 0.0], [[2.0, 0.6, 0.0], [0.6, 1.0, 0.0], [0.0, 0.0, 0.0]]
    sample = np.asarray(rng.multivariate_normal(mean, cov, COUNT))
    np.testing.assert_allclose(sample.mean(axis=0), mean, atol=0.03)
    np.testing.assert_allclose(np.cov(sample.T), cov, atol=0.06)


def test_dirichlet(rng):
    sample = np.asarray(rng.dirichlet([0.5, 2.0, 4.0], COUNT))
    np.testing.assert_allclose(sample.sum(axis=1), 1, rtol=1e-6)
    assert stats.kstest(sample[:, 0], stats.beta(0.5, 6).cdf).pvalue > LEVEL


def test_choice_follows_its_probabilities(rng):
    sample = np.asarray(rng.choice([10, 11, 12, 13], COUNT, p=[0.5, 0.0, 0.125, 0.375]))
    assert 11 not in sample
    assert_shares(np.searchsorted([10, 12], sample), [0.5, 0.125, 0.375])


def test_choice_without_replacement_draws_one_after_another(xp):
    rng, p = xp.random.default_rng(1), [0.6, 0.3, 0.1]
    pairs = xp.vmap(lambda _: rng.choice(3, 2, replace=False, p=p))(xp.zeros(4000)).tolist()
    possible = list(map(list, itertools.permutations(range(3), 2)))
    assert_shares(list(map(possible.index, pairs)), [p[i] * p[j] / (1 - p[i]) for i, j in possible])


def test_every_order_is_as_likely(xp):
    rng, orders = xp.random.default_rng(1), list(map(list, itertools.permutations(range(4))))
    by_line = rng.permuted(xp.tile(xp.arange(4), (4800, 1)), axis=1)
    by_call = xp.vmap(lambda _: rng.permutation(4))(xp.zeros(4800))
    for sample in (by_line, by_call):
        assert_shares(list(map(orders.index, sample.tolist())), [1 / 24] * 24)


def test_shuffle_moves_whole_rows_in_place(xp):
    x = xp.reshape(xp.arange(40), (20, 2))
    rows = x.tolist()
    xp.random.default_rng(1).shuffle(x)
    assert x.tolist() != rows
    assert sorted(x.tolist()) == rows


@pytest.mark.parametrize(
    ("name", "parameters", "value"),
    [
        ("bernoulli", (0,), False),
        ("bernoulli", (1,), True),
        ("poisson", (0,), 0),
        ("binomial", (7, 1), 7),
        ("binomial", (7, 0), 0),
        ("binomial", (0, 0.5), 0),
        ("geometric", (1,), 1),
        ("gamma", (0,), 0),
        ("normal", (2, 0), 2),
        ("integers", (4, 5), 4),
    ],
)
def test_certain_outcomes(rng, name, parameters, value):
    assert set(getattr(rng, name)(*parameters, size=500).tolist()) == {value}


@pytest.mark.parametrize(("name", "parameters", "_"), CONTINUOUS + DISCRETE)
def test_shapes(xp, name, parameters, _):
    draw = getattr(xp.random, name)
    assert draw(*parameters).shape == ()
    assert draw(*parameters, size=(2, 0)).shape == (2, 0)
    assert draw(*parameters, size=(3, 1, 5)).device == xp.device


@pytest.mark.parametrize(
    ("name", "parameters", "complaint"),
    [
        ("normal", (0, -1), "scale must be finite and not negative, got -1"),
        ("normal", (0, [1, -1]), "scale must be"),
        ("normal", ([0, 1, 2], 1, 2), "broadcast"),
        ("uniform", (1, 0), "high - low"),
        ("uniform", (0, np.inf), "high must be finite"),
        ("bernoulli", (np.nan,), "p must be between 0 and 1"),
        ("beta", (1, 0), "b must be finite and positive"),
        ("poisson", (1e16,), "lam must be between 0 and"),
        ("binomial", (2.5, 0.5), "n must be whole"),
        ("integers", (3, 3), "low must be below high"),
        ("integers", (0, 257, 1, "uint8"), "out of range for uint8"),
        ("integers", (0.5, 3), "low must hold integers"),
        ("choice", (3, 4, False), "more than the 3 elements"),
        ("choice", (0,), "more than the 0 elements"),
        ("choice", (2, 1, True, [0.5, 0.6]), "p must sum to 1"),
        ("choice", (2, 2, False, [1.0, 0.0]), "fewer nonzero"),
        ("multivariate_normal", ([0, 0], [[1, 2], [2, 1]]), "positive semidefinite"),
        ("random", (-1,), "negative"),
        ("random", (1, "int32"), "dtype must be a real float"),
    ],
)
def test_bad_parameters(xp, name, parameters, complaint):
    with pytest.raises((TypeError, ValueError), match=rf"random\.{name}: .*{complaint}"):
        xp.eval(getattr(xp.random, name)(*parameters))
