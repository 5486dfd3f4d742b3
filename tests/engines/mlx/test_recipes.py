import random

import numpy as np
import pytest
from sample_arrays import numbered

from mlxbackend.array.views import Broadcast, Reshape, Slice, Transpose
from mlxbackend.engines.mlx import recipes, views

CHAINS = {
    "turn": lambda x: x.T[::-1],
    "shrink": lambda x: x[1:].T if len(x) > 2 else x.T,
    "new axis": lambda x: x[None][0, ::-1],
    "flatten": lambda x: x.reshape(-1)[::-1].reshape(x.shape),
    "split": lambda x: x.reshape(2, -1, x.shape[1])[:, :, ::-1].mT.mT.reshape(x.shape),
    "part": lambda x: x[..., None].real.T[0],
}


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("chain", CHAINS)
def test_a_chain_of_views_stays_short_and_writes_through(gpu_xp, chain, dtype):
    values = numbered((4, 6), dtype)
    whole = gpu_xp.asarray(values)
    x, expected = whole, values
    for _ in range(301):
        x, expected = CHAINS[chain](x), CHAINS[chain](expected)
        assert len(x._held.recipe) < 16
    assert x.tolist() == expected.tolist()
    x[0] = expected[0] = -1
    assert whole.tolist() == values.tolist()


def random_step(rng, x):
    def kept(length):
        positions = range(length)[:: rng.choice([1, -1] * 30 + [2])]
        return positions[1:] if rng.random() < 0.03 else positions

    side = rng.choice([n for n in range(1, 7) if x.size % n == 0])
    steps = [Slice(tuple(map(kept, x.shape))), Transpose(tuple(rng.sample(range(x.ndim), x.ndim)))]
    steps += [Reshape(rng.choice([(x.size,), (side, x.size // side), (*x.shape[-5:], 1)]))]
    return Broadcast((2, *x.shape)) if rng.random() < 0.01 else rng.choice(steps)


def test_a_rewritten_recipe_gives_the_same_view():
    base, rewritten = numbered((6, 4, 10)), 0
    for seed in range(200):
        rng, recipe, expected = random.Random(seed), (), base
        for _ in range(80):
            step = random_step(rng, expected)
            try:
                if type(step) is Reshape:
                    expected.reshape(step.shape, copy=False)
            except ValueError:
                continue
            before, recipe = recipe, recipes.extended(recipe, step, base.shape)
            rewritten += len(recipe) < len(before)
            expected, found = step(expected), views.view(recipe, base)
            assert np.array_equal(found, expected), seed
            assert not found.size or np.may_share_memory(found, base), seed
    assert rewritten > 100


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_slices_at_odd_addresses_are_joined_and_then_multiplied(gpu_xp, dtype, count, is_compiled):
    """cuBLAS would refuse a result that began where its slice does."""

    def gram(xp, x):
        joined = xp.concat([x[1:65], x[67:131]][:count]).reshape(-1, 8)
        return joined.T @ joined

    x = (np.arange(140) % 7).astype(dtype)
    ours = gpu_xp.compile(gram) if is_compiled else gram
    np.testing.assert_array_equal(ours(gpu_xp, gpu_xp.asarray(x)), gram(np, x))
