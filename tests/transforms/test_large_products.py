"""Under `grad`, a Linux CPU gives large products to NumPy. Each transform must still be right."""

import sys

import numpy as np
import pytest
from every_route import assert_same

import mlxbackend
from mlxbackend.dispatch.routing import OPS

xp = mlxbackend.MLXBackend("cpu")
TOLERANCES = {"float32": 1e-4, "float64": 1e-12, "complex64": 1e-4}


def normal(*shape, dtype="float64"):
    real, imaginary = np.random.default_rng(shape).normal(size=(2, *shape)) / 8
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def energy(a, b):
    return xp.sum(xp.abs(a @ b) ** 2) / 2


@pytest.fixture
def numpys_products(monkeypatch):
    """The shapes of the left factors that NumPy gets."""
    shapes, (route,) = [], [one for one in OPS["matmul"].routes if one.kind == "host"]
    monkeypatch.setitem(vars(route), "run", lambda a, b: shapes.append(a.shape) or a @ b)
    return shapes


@pytest.mark.parametrize(("rows", "dtype"), [(63, "float32"), (64, "float32"), (64, "float16")])
def test_numpy_multiplies_from_a_size_on_where_it_has_blas(numpys_products, rows, dtype):
    """For a factor that one of MLX's ops has made. Arguments go to NumPy at any size."""
    gradient = mlxbackend.grad(lambda a, b: energy(xp.sin(a), b))
    gradient(xp.ones((rows, 64), dtype=dtype), xp.ones((64, 64), dtype=dtype))
    is_numpys = sys.platform == "linux" and (rows, dtype) == (64, "float32")
    assert numpys_products == [(64, 64)] * 2 * is_numpys


def test_a_checkpoint_computes_nothing_early(numpys_products):
    mlxbackend.grad(mlxbackend.checkpoint(energy))(xp.ones((64, 64)), xp.ones((64, 64)))
    assert numpys_products == []


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    "transform",
    [
        lambda f: mlxbackend.grad(f, (0, 1)),
        lambda f: mlxbackend.compile(mlxbackend.grad(f, (0, 1))),
        lambda f: mlxbackend.grad(mlxbackend.compile(f), (0, 1)),
        lambda f: mlxbackend.grad(mlxbackend.checkpoint(f), (0, 1)),
        lambda f: mlxbackend.grad(lambda a, b: xp.sum(mlxbackend.vmap(f, (0, None))(a, b)), (0, 1)),
    ],
    ids=["plain", "compiled", "of compiled", "of checkpoint", "of vmap"],
)
def test_gradients_with_a_shared_factor(transform, dtype):
    a, b = normal(3, 70, 66, dtype=dtype), normal(66, 68, dtype=dtype)
    by_a, by_b = transform(energy)(xp.asarray(a), xp.asarray(b))
    close = {"rtol": TOLERANCES[dtype], "atol": TOLERANCES[dtype]}
    assert_same(by_a, a @ b @ b.conj().T, **close)
    assert_same(by_b, (a.conj().mT @ a @ b).sum(0), **close)


def test_second_derivatives_and_tangents():
    a, b, step = normal(70, 66), normal(66, 68), normal(66, 70).T
    ours = list(map(xp.asarray, (a, b, step)))
    close = {"rtol": 1e-12, "atol": 1e-12}
    along = mlxbackend.grad(lambda a, b: xp.sum(mlxbackend.grad(energy)(a, b) * ours[2]), (0, 1))(
        *ours[:2]
    )
    assert_same(along[0], step @ b @ b.T, **close)
    assert_same(along[1], (a.T @ step + step.T @ a) @ b, **close)
    assert_same(
        mlxbackend.jvp(lambda a: a @ a.T, ours[:1], ours[2:])[1], step @ a.T + a @ step.T, **close
    )


def test_a_batch_of_cotangents_through_one_product():
    a, b, seeds = normal(70, 66), normal(66, 68), normal(2, 70, 68)
    pull = mlxbackend.vmap(
        lambda seed: mlxbackend.vjp(lambda a: a @ xp.asarray(b), [xp.asarray(a)], seed)[1][0]
    )
    assert_same(pull(xp.asarray(seeds)), seeds @ b.T, rtol=1e-12, atol=1e-12)
