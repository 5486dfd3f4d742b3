"""`mlxbackend.numpy`'s array, dtypes and generators, as a script sees them."""

import collections
import copy
import json
import pickle

import numpy
import pytest
from numpy.testing import assert_array_equal

import mlxbackend
import mlxbackend.numpy as np

EXPRESSIONS = """
    repr(a); str(a[0]); f"{a.sum():.1f}"; type(a[0, 0]); a.dtype; a.T.flags.f_contiguous
    a[1:].base is a; np.float32(2) * a; [1, 2, 3] + a; a == None; a == "x"; divmod(a, 2); -a
    2 in a; list(a[0]); len(a); a.flat[4]; a.tobytes("F"); a.view("int64"); a.astype(str)
    a.item(4); a.strides; a.nbytes; a.base; np.mgrid[0:2, 0:1:3j]; np.ogrid[:2, :3]
    np.r_[a[0], 7, 0:2]; np.c_[a, a]; np.ndarray(3, "int8").shape; isinstance(a, np.ndarray)
    isinstance(np.array(["a"]), np.ndarray); isinstance(a.sum(), np.floating)
    np.issubdtype(a.dtype, np.floating); isinstance(np.add, np.ufunc); np.add.identity; np.add.nin
    np.array(["2020"], "datetime64[Y]") + np.arange(2); np.array([a, None], object).shape
    np.concatenate(collections.deque([a, a])); json.dumps(a.mean())
    copy.deepcopy(a.T).flags.f_contiguous; np.ma.masked_less(a, 2).sum()
    np.polynomial.Polynomial.fit(a[0], a[1], 1)(2.0); np.vectorize(abs)(a)
    np.zeros(2, device=a.device); np.ones(2, like=a); np.matrix(a).T
    np.zeros((200, 200), "U1").shape
"""


@pytest.mark.parametrize(
    "text", [one.strip() for line in EXPRESSIONS.strip().split("\n") for one in line.split(";")]
)
def test_an_expression_has_numpys_value(text):
    def value(np):
        modules = {"collections": collections, "copy": copy, "json": json}
        return repr(eval(text, {"np": np, "a": np.array([[0.0, 1, 2], [3, 4, 5]]), **modules}))

    assert value(np) == value(numpy)


def test_attributes_can_be_set():
    def changed(np):
        a = np.arange(6) + 0j
        view = a[:]
        a.shape = 2, 3
        a.imag, a.flat[::2] = 1, 7
        view.flags.writeable = False
        with pytest.raises(ValueError, match="read-only"):
            view += 1
        return repr((a, view))

    assert changed(np) == changed(numpy)


def test_an_array_with_views_is_not_resized():
    a = np.arange(4)
    view = a[1:]
    with pytest.raises(ValueError, match="views"):
        a.resize(6)
    del view
    a.resize(6)
    assert a.tolist() == [0, 1, 2, 3, 0, 0]


def test_a_subclass_is_one_of_numpys():
    class Tagged(np.ndarray):
        tag = "mine"

    tagged = np.arange(3).view(Tagged)
    assert ((tagged * 2).tag, isinstance(tagged, np.ndarray)) == ("mine", True)


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles_open(protocol):
    a, rng, state = np.eye(2).T, np.random.default_rng(1), np.random.RandomState(2)
    state.normal()
    stored = pickle.loads(
        pickle.dumps([a, rng, state, np.sum, np.array, np.add, np.linalg.inv], protocol)
    )
    assert [type(one) for one in stored[:3]] == [np.ndarray, type(rng), type(state)]
    assert stored[3:] == [np.sum, np.array, np.add, np.linalg.inv]
    assert_array_equal(stored[0], a)
    assert (stored[1].random(), stored[2].normal()) == (rng.random(), state.normal())


def test_a_seed_gives_numpys_numbers():
    def draws(np):
        np.random.seed(3)
        rng, deck = np.random.default_rng(4), np.arange(9)
        np.random.shuffle(deck), rng.shuffle(deck)
        old = np.random.rand(2), np.random.randint(0, 9, 3), np.random.RandomState(5).randn(2)
        return [*old, deck, rng.choice(deck, 4), rng.normal(deck, 2), rng.spawn(1)[0].random(2)]

    found = draws(np)
    assert {type(x) for x in found} == {np.ndarray}
    assert repr(found) == repr(draws(numpy))


def test_libraries_take_our_arrays_and_generators():
    from scipy import linalg, stats
    from sklearn.cluster import KMeans

    def results(np):
        x = np.random.default_rng(0).normal(size=(30, 3))
        fit = KMeans(2, random_state=np.random.RandomState(0)).fit(x)
        drawn = stats.norm.rvs(size=2, random_state=np.random.default_rng(1))
        return fit.cluster_centers_, linalg.lu(x[:3])[2], drawn

    for ours, theirs in zip(results(np), results(numpy), strict=True):
        numpy.testing.assert_allclose(ours, theirs)


def test_files_are_numpys(tmp_path):
    a = np.arange(6.0).reshape(2, 3)
    np.save(tmp_path / "a.npy", a), np.savetxt(tmp_path / "a.txt", a), np.savez(tmp_path / "a", a=a)
    for loaded in (np.load(tmp_path / "a.npy"), np.loadtxt(tmp_path / "a.txt")):
        assert type(loaded) is np.ndarray
        assert_array_equal(loaded, a)
    assert_array_equal(numpy.load(tmp_path / "a.npz")["a"], a)


def test_it_mixes_with_the_arrays_of_a_backend(xp):
    ours, other = np.arange(3.0), xp.asarray([1.0, 2.0, 3.0])
    for result in (
        ours + other,
        other + ours,
        np.add(other, ours),
        xp.add(ours, other),
        mlxbackend.add(ours, other),
    ):
        assert result.tolist() == [1, 3, 5]
    other += ours
    np.add(other, 1, out=other)
    ours[:] = other
    assert ours.tolist() == other.tolist() == [2, 4, 6]
