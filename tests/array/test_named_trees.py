from typing import NamedTuple

import pytest

import mlxbackend


class Pair(NamedTuple):
    left: object
    right: object


def test_arrays_are_named_by_their_paths_and_go_back_by_name(xp):
    tree = {"layers": [Pair(xp.ones(2), "relu")], "head": xp.zeros(1)}
    named = xp.tree_flatten(tree)
    assert list(named) == ["layers.0.left", "head"]
    rebuilt = xp.tree_unflatten(tree, {"head": named["head"] + 5, "layers.0.left": xp.arange(3)})
    assert xp.tree_map(lambda x: x.tolist(), rebuilt) == {
        "layers": [Pair([0, 1, 2], "relu")],
        "head": [5],
    }
    with pytest.raises(ValueError, match="lacks 'head'"):
        xp.tree_unflatten(tree, {"layers.0.left": named["head"]})


def test_a_map_pairs_arrays_by_path_and_runs_under_transforms(xp):
    def step(weights):
        slopes = mlxbackend.grad(lambda w: w["a"] * w["b"][0])(weights)
        return mlxbackend.tree_map(lambda w, g: w - g, weights, dict(reversed(slopes.items())))

    weights = {"a": xp.asarray(2.0), "b": [xp.asarray(5.0)]}
    assert mlxbackend.compile(step)(weights) == {"a": -3, "b": [3]}
    with pytest.raises(ValueError, match="container 2 also has 'c'"):
        mlxbackend.tree_map(max, weights, weights | {"c": weights["a"]})
