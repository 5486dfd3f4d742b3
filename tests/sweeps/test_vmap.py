"""Every op under `vmap`, for each choice of batched operands and axes, gives what a loop gives."""

import itertools

import numpy as np
import pytest
from sweeps.calls import IS_LONG, OPS, assert_results, calls_of

from mlxbackend import TraceError

#: Unlike any length in the calls, and equal to many.
SIZES = (7, 3) if IS_LONG else (3,)
DTYPES = ["float32", "int32", "float64", "complex64", "bool"]
DTYPES += ["uint8", "int64", "float16", "complex128"] * IS_LONG
#: The shape of the result, or a Python value, may depend on the values.
READS_VALUES = {
    *["allclose", "array_equal", "bincount", "histogram", "nonzero", "getitem", "setitem", "where"],
    *["unique_all", "unique_counts", "unique_inverse", "unique_values"],
    *["argwhere", "array_equiv", "compress", "extract", "flatnonzero", "place", "trim_zeros"],
    *["digitize", "histogram2d", "histogram_bin_edges", "polyfit", "polymul", "real_if_close"],
    *["intersect1d", "setdiff1d", "setxor1d", "union1d", "unique"],
    *["ravel_multi_index", "unravel_index"],
}


def subsets(count):
    """Of many operands: each alone, and all."""
    sizes = range(1, count + 1) if count < 4 else (1, count)
    return [one for size in sizes for one in itertools.combinations(range(count), size)]


def members(xp, call, chosen, size):
    """For each member of a batch, its operands. Those not chosen are the same in all."""
    seeded = [list(map(xp.asarray, call.arrays(seed))) for seed in range(size)]
    return [[(one if i in chosen else seeded[0])[i] for i in range(len(one))] for one in seeded]


def looped(xp, function, batch):
    return [xp.stack(one) for one in zip(*[function(*one) for one in batch], strict=True)]


def mapped(xp, function, batch, chosen, axis):
    stacks = [
        xp.stack(one, axis=axis) if i in chosen else one[0]
        for i, one in enumerate(zip(*batch, strict=True))
    ]
    return xp.vmap(function, [axis if i in chosen else None for i in range(len(stacks))])(*stacks)


def gathered(xp, x):
    """The same values. After a gather, MLX holds the batch on an inner axis."""
    return xp.take(x, xp.arange(len(x)), axis=0) if x.ndim else x


def is_refused(call, error):
    reasons = ("no fixed output shape", "no value to read")
    return call.name in READS_VALUES and any(one in str(error) for one in reasons)


def sweep(xp, call, function):
    count = len(call.arrays())
    for (number, chosen), size in itertools.product(enumerate(subsets(count)), SIZES):
        batch = members(xp, call, chosen, size)
        ways = [(0, function), (-1, lambda *xs: function(*[gathered(xp, x) for x in xs]))]
        for axis, way in ways if IS_LONG or count == 1 else [ways[number % 2]]:
            label = f"{call} over operands {chosen}, axis {axis}"
            try:
                xp.eval(expected := looped(xp, function, batch))
            except ValueError as error:  # Such as a drawn matrix that is singular.
                with pytest.raises((type(error), TraceError)):
                    xp.eval(mapped(xp, way, batch, chosen, axis))
                continue
            try:
                results = mapped(xp, way, batch, chosen, axis)
            except Exception as error:
                if isinstance(error, TraceError) and is_refused(call, error):
                    continue
                error.add_note(label)
                raise
            assert_results(call, results, expected, label)


@pytest.mark.parametrize("name", OPS)
def test_an_op_under_vmap_is_a_loop(xp, name):
    for dtype in DTYPES:
        for call in calls_of(name, dtype, 3 if dtype == "float32" else 1):
            sweep(xp, call, lambda *arrays, call=call: call(xp, *arrays))


def gradient_of(xp, call, is_masked):
    """By each operand that is a float, of a sum to which each element adds its own weight.

    A mask that depends on the operands gives the op a cotangent with the batch on its last axis.
    """
    floats = [i for i, x in enumerate(call.arrays()) if x.dtype.kind in "fc"]

    def loss(*arrays):
        total = 0 * xp.sum(arrays[floats[0]]).real
        always = sum(map(xp.count_nonzero, arrays)) >= 0
        for x in call(xp, *arrays):
            if x.dtype.kind in "fc":
                x = xp.where(always, x, 0) if is_masked else x
                weights = np.cos(np.arange(x.size)).reshape(x.shape)
                total = total + xp.sum(x.real * xp.asarray(weights, dtype=x.real.dtype))
        return total

    return floats and xp.grad(loss, floats)


#: These have no gradient, or one that depends on the arbitrary signs of their results.
NO_GRADIENT = {"quantize", *(f"linalg.{one}" for one in ("eig", "eigvals", "eigh", "svd"))}
DIFFERENTIABLE = set(OPS) - NO_GRADIENT - READS_VALUES | {"getitem", "setitem", "where"}


@pytest.mark.parametrize("name", sorted(DIFFERENTIABLE))
def test_a_gradient_under_vmap_is_a_loop(xp, name):
    """MLX's gradient rules make ops of their own, which its batching rules then meet."""
    for dtype in ("float32", "float64") if IS_LONG else ("float32",):
        calls = calls_of(name, dtype, 2)
        plain, masked = (calls, calls) if IS_LONG else (calls[:1], calls[-1:])
        for call, is_masked in [*((one, False) for one in plain), *((one, True) for one in masked)]:
            if gradient := gradient_of(xp, call, is_masked):
                sweep(xp, call, gradient)


@pytest.mark.parametrize(
    "pick",
    [
        lambda xp, x: xp.take(x, xp.asarray([2, 0]), axis=1),
        lambda xp, x: x[:, ::2],
        lambda xp, x: xp.linalg.diagonal(x),
    ],
    ids=["take", "steps", "diagonal"],
)
def test_a_gather_takes_a_cotangent_with_the_batch_last(xp, pick):
    batch = xp.arange(3 * 2 * 4 * 4, dtype="float32").reshape(3, 2, 4, 4)
    gradient = xp.grad(lambda x, limit: xp.sum(xp.where(limit > 1, pick(xp, x), 0)))
    expected = [gradient(x, x[0, 0, 1]).tolist() for x in batch]
    assert xp.vmap(gradient)(batch, batch[:, 0, 0, 1]).tolist() == expected


@pytest.mark.parametrize("name", sorted(set(OPS) - READS_VALUES))
def test_nested_vmaps_are_nested_loops(xp, name):
    """The outer one maps the first operand, and the inner one the last."""
    for call in [*calls_of(name, "float32", 1), *calls_of(name, "int32", 1)]:
        seeded = [list(map(xp.asarray, call.arrays(seed))) for seed in range(4)]
        if len(seeded[0]) < 2:
            grid = xp.stack([xp.stack([seeded[i + j][0] for j in range(3)]) for i in range(2)])
            results = xp.vmap(xp.vmap(lambda x, call=call: call(xp, x)))(grid)
            rows = [[[x] for x in row] for row in grid]
        else:
            middle = seeded[0][1:-1]
            firsts, lasts = [one[0] for one in seeded[:2]], [one[-1] for one in seeded[:3]]
            inner = xp.vmap(lambda a, b, call=call, m=middle: call(xp, a, *m, b), (None, 0))
            results = xp.vmap(inner, (0, None))(xp.stack(firsts), xp.stack(lasts))
            rows = [[[a, *middle, b] for b in lasts] for a in firsts]
        loops = [looped(xp, lambda *xs, call=call: call(xp, *xs), row) for row in rows]
        assert_results(call, results, list(map(xp.stack, zip(*loops, strict=True))), str(call))
