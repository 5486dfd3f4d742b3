"""Every op of `nn` under the transforms, against its own eager calls and finite differences.

tests/against_torch holds the eager values and gradients.
"""

from functools import partial

import numpy as np
import pytest
from every_route import results_by_route

from mlxbackend import MLXBackend
from mlxbackend._check.nn_cases import CASES, normal

#: The first and the last case of each op.
SOME = list(
    {
        str(case): case
        for order in (CASES, CASES[::-1])
        for case in {one.name: one for one in order}.values()
    }.values()
)


def as_function(xp, case, dtype="float32"):
    """The case as a function of its differentiable arrays, and those arrays."""

    def converted(x):
        return xp.asarray(x, dtype=dtype if x.dtype.kind == "f" else None)

    def function(*leaves):
        given = iter(leaves)
        return case(xp.nn, lambda x: next(given) if case.varies(x) else converted(x))[0]

    return function, [converted(x) for x in case.arrays if case.varies(x)]


def gradients_of(xp, function, count):
    def loss(*leaves):
        result = function(*leaves)
        return xp.sum(result * xp.asarray(normal(*result.shape, seed=9), dtype=result.dtype))

    return xp.grad(loss, argnums=tuple(range(count)))


def assert_close(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        other = np.asarray(other)
        size = np.abs(other[np.isfinite(other)]).max(initial=1)
        np.testing.assert_allclose(np.asarray(one), other, 0, 5e-5 * size, strict=True)


@pytest.mark.parametrize("case", SOME, ids=str)
def test_compile(xp, case):
    function, leaves = as_function(xp, case)
    gradients = gradients_of(xp, function, len(leaves))
    assert_close([xp.compile(function)(*leaves)], [function(*leaves)])
    assert_close(xp.compile(gradients)(*leaves), gradients(*leaves))


@pytest.mark.parametrize("case", SOME, ids=str)
def test_vmap(xp, case):
    function, leaves = as_function(xp, case)
    gradients = gradients_of(xp, function, len(leaves))
    others = [0.75 * x for x in leaves]
    stacks = [xp.stack(pair) for pair in zip(leaves, others, strict=True)]
    assert_close(xp.vmap(function)(*stacks), [function(*leaves), function(*others)])
    expected = map(xp.stack, zip(gradients(*leaves), gradients(*others), strict=True))
    assert_close(xp.vmap(gradients)(*stacks), expected)

    def of_first(x):
        return function(x, *leaves[1:])

    assert_close(xp.vmap(of_first)(stacks[0]), [of_first(leaves[0]), of_first(others[0])])


@pytest.mark.parametrize("case", SOME, ids=str)
def test_jvp_is_the_transpose_of_the_gradient(xp, case):
    function, leaves = as_function(xp, case)
    directions = [xp.asarray(normal(*x.shape, seed=5), dtype=x.dtype) for x in leaves]
    pulled = gradients_of(xp, function, len(leaves))(*leaves)
    backward = sum(float(xp.sum(g * d)) for g, d in zip(pulled, directions, strict=True))
    for label, (value, slope) in results_by_route(
        lambda: xp.jvp(function, leaves, directions), of="nn."
    ):
        forward = np.sum(np.asarray(slope) * normal(*value.shape, seed=9))
        assert forward == pytest.approx(backward, rel=1e-3, abs=1e-3), label


def test_second_derivatives_of_a_convolution_and_a_pool(xp):
    x, weight = (xp.asarray(normal(*s), dtype="f4") for s in [(2, 4, 7, 6), (6, 2, 3, 2)])

    def loss(x, weight):
        features = xp.nn.conv2d(x, weight, stride=(2, 1), padding=1, groups=2)
        return xp.mean(xp.nn.max_pool2d(features, 2, 1) ** 2)

    def penalty(x, weight):
        return sum(xp.sum(one**2) for one in xp.grad(loss, (0, 1))(x, weight))

    curvature = xp.grad(penalty, (0, 1))
    exact = [xp.astype(one, "f4") for one in curvature(x.astype("f8"), weight.astype("f8"))]
    for _, result in results_by_route(lambda: curvature(x, weight), of="nn."):
        assert_close(result, exact)


@pytest.mark.parametrize(
    "wrap", [lambda xp, f: f, lambda xp, f: xp.compile(f)], ids=["eager", "compiled"]
)
@pytest.mark.parametrize(
    ("name", "shapes", "options"),
    [
        ("conv2d", [(9, 12, 31, 33), (70, 12, 3, 3)], {"padding": 1}),
        ("conv_transpose2d", [(9, 12, 31, 33), (12, 20, 4, 3)], {"stride": 2}),
        ("scaled_dot_product_attention", [(5, 12, 300, 40)] * 3, {"is_causal": True}),
        ("layer_norm", [(500, 768)], {"normalized_shape": 768}),
    ],
)
def test_inputs_that_fill_a_gpu(xp, name, shapes, options, wrap):
    """On CUDA, these take our kernels unasked."""
    function = partial(getattr(xp.nn, name), **options)
    arrays = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    exact = getattr(MLXBackend("cpu").nn, name)(*arrays, **options).astype("f4")
    assert_close([wrap(xp, function)(*(xp.asarray(x, dtype="f4") for x in arrays))], [exact])


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(("queries", "keys"), [(1, 80), (4, 4096), (1, 4097), (5, 80)])
def test_masked_decoding_on_both_sides_of_its_kernels_limits(xp, queries, keys, dtype):
    q, k, v = (
        xp.asarray(normal(2, *one), dtype=dtype) for one in [(6, queries, 64), *[(2, keys, 64)] * 2]
    )
    mask = normal(2, 1, queries, keys, seed=1) > 0
    mask[1, 0, 0] = False
    arrays = q, k, 1 - v, xp.asarray(mask)
    wide = [np.asarray(x.astype("float32")) for x in arrays[:3]]
    exact = MLXBackend("cpu").nn.scaled_dot_product_attention(*wide, mask, enable_gqa=True)
    attend = partial(xp.nn.scaled_dot_product_attention, enable_gqa=True)
    found = [*results_by_route(lambda: attend(*arrays), of="nn.masked")]
    for label, one in [*found, ("compiled", xp.compile(attend)(*arrays))]:
        tolerance = 1e-4 if dtype == "float32" else 0.05
        np.testing.assert_allclose(one.astype("float32"), exact, 0, tolerance, err_msg=label)
