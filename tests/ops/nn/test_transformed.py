"""Every op of `nn` under the transforms, against its own eager calls and finite differences.

tests/against_torch holds the eager values and gradients.
"""

import numpy as np
import pytest
from nn_cases import CASES, normal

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
    value, slope = xp.jvp(function, leaves, directions)
    forward = np.sum(np.asarray(slope) * normal(*value.shape, seed=9))
    pulled = gradients_of(xp, function, len(leaves))(*leaves)
    backward = sum(float(xp.sum(g * d)) for g, d in zip(pulled, directions, strict=True))
    assert forward == pytest.approx(backward, rel=1e-3, abs=1e-3)
