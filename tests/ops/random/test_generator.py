"""Seeds, threads, and what a draw means under each transform."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mlxbackend
from mlxbackend import MLXBackend, TraceError


def words(rng):
    return tuple(rng.integers(2**62, size=3).tolist())


def test_a_seed_repeats_a_stream(xp):
    first, again, other = (xp.random.default_rng(seed) for seed in (7, 7, 8))
    stream = [words(first) for _ in range(3)]
    assert stream == [words(again) for _ in range(3)]
    assert len({*stream, words(other), words(xp.random.default_rng())}) == 5


def test_the_backends_seed_is_that_of_the_functions(xp):
    xp.seed(7)
    assert words(xp.random) == words(xp.random.default_rng(7))
    mlxbackend.random.seed(7)
    assert words(mlxbackend.random) == words(xp.random.default_rng(7))


def test_every_device_draws_the_same(xp):
    here, on_cpu = (one.random.default_rng(7) for one in (xp, MLXBackend("cpu")))
    assert words(here) == words(on_cpu)
    assert here.random(99, "float32").tolist() == on_cpu.random(99, "float32").tolist()
    assert here.permutation(99).tolist() == on_cpu.permutation(99).tolist()
    ours, theirs = (rng.standard_normal(99, "float32") for rng in (here, on_cpu))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_from_the_same_state(xp, clone):
    rng = xp.random.default_rng(7)
    words(rng)
    twin = clone(rng)
    assert [words(twin), words(twin)] == [words(rng), words(rng)]


def test_children_differ(xp):
    parent = xp.random.default_rng(7)
    assert len({words(rng) for rng in (parent, *parent.spawn(2), *parent.spawn(2))}) == 5


def test_threads_share_out_one_stream(xp):
    shared, alone = xp.random.default_rng(7), xp.random.default_rng(7)
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda _: words(shared), range(64)))
    assert sorted(drawn) == sorted(words(alone) for _ in range(64))


@pytest.mark.parametrize("is_own", [False, True])
def test_a_compiled_function_draws_afresh_and_follows_the_seed(xp, is_own):
    def three_calls(wrap):
        xp.seed(7)
        rng = xp.random.default_rng(7) if is_own else xp.random
        function = wrap(lambda x: x + rng.integers(2**40, size=2) - rng.integers(2**40))
        return [tuple(function(xp.arange(2)).tolist()) for _ in range(3)]

    compiled = three_calls(xp.compile)
    assert len(set(compiled)) == 3
    assert compiled == three_calls(xp.compile)


def test_nested_compiles_draw_afresh(xp):
    inner = xp.compile(lambda x: x + xp.random.integers(2**40))
    outer = xp.compile(lambda x: xp.stack([inner(x), inner(x)]))
    assert len({*outer(xp.asarray(0)).tolist(), *outer(xp.asarray(0)).tolist()}) == 4


def test_a_generator_seeded_within_compile_repeats_as_it_does_outside(xp):
    def function(x):
        return x + xp.random.default_rng(7).integers(2**40)

    compiled, x = xp.compile(function), xp.asarray(0)
    assert int(compiled(x)) == int(compiled(x)) == int(function(x))


def test_rejection_runs_under_compile(xp):
    draw = xp.compile(lambda shape: xp.random.gamma(shape, size=4000, dtype="float32"))
    xp.seed(7)
    assert float(xp.mean(draw(xp.asarray(3.0, dtype="float32")))) == pytest.approx(3, abs=0.12)
    with pytest.raises(ValueError, match="shape must be"):
        xp.eval(draw(xp.asarray(-3.0, dtype="float32")))


def test_each_slice_of_a_vmap_has_its_own_draws(xp):
    nested = xp.vmap(xp.vmap(lambda x: x + xp.random.integers(2**40)))
    for function in (nested, xp.compile(nested)):
        results = [function(xp.zeros((3, 4), dtype="int64")) for _ in range(2)]
        assert len(np.unique(np.asarray(xp.stack(results)))) == 24


def test_seeding_cannot_be_compiled(xp):
    with pytest.raises(TraceError, match="seed"):
        xp.compile(lambda x: (xp.seed(7), x)[1])(xp.zeros(2))


def test_a_sample_is_differentiable_by_location_and_scale(xp):
    def total(loc, scale):
        return xp.sum(sample := xp.random.normal(loc, scale, 5)), sample

    (by_loc, by_scale), sample = xp.grad(total, (0, 1), has_aux=True)(*map(xp.asarray, (1.0, 2.0)))
    assert float(by_loc) == 5
    assert float(by_scale) == pytest.approx(float(xp.sum(sample - 1) / 2), abs=1e-5)
    with pytest.raises(TraceError, match=r"random\.gamma: .*no gradient by shape"):
        xp.grad(xp.random.gamma)(xp.asarray(2.0))


def test_jvp_sees_one_draw(xp):
    ones = xp.ones(5, dtype="float32")
    value, slope = xp.jvp(lambda x: x * xp.random.random(5, "float32"), [ones], [ones])
    assert value.tolist() == slope.tolist()


def test_a_stored_executable_draws_afresh(xp, tmp_path):
    spec = xp.arange(2)
    xp.compile_ahead(lambda x: x + xp.random.integers(2**40, size=2), spec).save(tmp_path / "f")
    loaded = xp.load_executable(tmp_path / "f")
    assert loaded(xp.arange(2)).tolist() != loaded(xp.arange(2)).tolist()

    rng = xp.random.default_rng(7)
    with pytest.raises(TraceError, match="a generator of your own"):
        xp.compile_ahead(lambda x: x + rng.integers(9, size=2), spec).save(tmp_path / "g")
