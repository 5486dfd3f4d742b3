import subprocess
import sys

import einops
import einops.array_api
import numpy as np
import pytest
from every_route import assert_same
from like_numpy import agrees, sample

import mlxbackend

both_interfaces = pytest.mark.parametrize(
    "api", [einops, einops.array_api], ids=["own", "standard"]
)


@both_interfaces
@pytest.mark.parametrize("dtype", ["float32", "int64", "complex128"])
def test_rearrange_and_repeat(xp, api, dtype):
    x = sample((2, 3, 4), dtype)
    agrees(xp, lambda _, x: api.rearrange(x, "a b (c d) -> (d a) 1 c b", d=2), x)
    agrees(xp, lambda _, x: api.rearrange(x.T[::-1], "... a -> a (...)"), x)
    agrees(xp, lambda _, x: api.rearrange([x, x + 1], "n a b c -> a (b n) c"), x)
    agrees(xp, lambda _, x: api.repeat(x, "a b c -> (a 2) c n b", n=3), x)
    agrees(xp, lambda _, x: api.repeat(x[0, 0, 0, ...], "-> n", n=3), x)


@both_interfaces
@pytest.mark.parametrize("reduction", ["min", "max", "sum", "mean", "prod", "any", "all"])
def test_reduce(xp, api, reduction):
    for pattern in ("a b (c 2) -> c a", "a ... -> a 1", "... ->"):
        agrees(xp, lambda _, x, how: api.reduce(x, how, reduction), sample((2, 3, 4)), pattern)


@both_interfaces
def test_pack_and_unpack(xp, api):
    parts = [sample((2, 4)), sample((2, 3, 4)), sample((2, 2, 3, 4))]
    packed, shapes = api.pack(list(map(xp.asarray, parts)), "a * b")
    assert_same(packed, einops.pack(parts, "a * b")[0])
    assert packed.device == xp.asarray(0).device
    assert_same(api.unpack(packed, shapes, "a * b"), parts)


def test_einsum(xp):
    pattern = "... row inner, inner column -> ... column row"
    agrees(xp, lambda _, *x: einops.einsum(*x, pattern), sample((2, 3, 4)), sample((4, 5)))


def test_helpers_and_errors(xp):
    x = xp.reshape(xp.arange(6), (2, 3))
    assert einops.parse_shape(x, "a b") == {"a": 2, "b": 3}
    for api in (einops, einops.array_api):
        np.testing.assert_array_equal(api.asnumpy(x), np.arange(6).reshape(2, 3), strict=True)
        with pytest.raises(einops.EinopsError):
            api.rearrange(x, "a (b 2) -> a b")


def test_gradients_pass_through(xp):
    def loss(x):
        return einops.reduce(einops.repeat(x, "a -> a n", n=3) ** 2, "a n ->", "sum")

    assert mlxbackend.grad(loss)(xp.asarray([1.0, 2.0])).tolist() == [6, 12]


USE = "assert einops.repeat(mlxbackend.arange(2), 'a -> (a 2)').tolist() == [0, 0, 1, 1]"


@pytest.mark.parametrize(
    "program",
    [
        f"import einops, numpy; einops.asnumpy(numpy.ones(1)); import mlxbackend; {USE}",
        f"import mlxbackend; assert 'scipy' not in sys.modules; import einops; {USE}",
        "sys.modules.update(einops=None, scipy=None); import mlxbackend as xp;"
        "assert abs(xp.special.gamma(xp.asarray(5.0, device='cpu')) - 24) < 1e-12",
    ],
    ids=["einops first", "mlxbackend first", "neither einops nor SciPy"],
)
def test_imports_work_in_any_order(program):
    subprocess.run([sys.executable, "-c", f"import sys; {program}"], check=True, timeout=120)
