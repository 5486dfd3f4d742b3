"""Fused chains give what separate ops give. Here they start at a size that tests can afford."""

import numpy as np
import pytest
from every_route import assert_same

import mlxbackend
from mlxbackend.engines.mlx import chains, fusion
from mlxbackend.kernels.library import chain
from mlxbackend.kernels.runtime import registry

SIZE = 64


@pytest.fixture(autouse=True)
def eager_to_fuse():
    mlxbackend.set_fusion(min_size=SIZE)
    yield
    mlxbackend.set_fusion()


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def is_waiting(x):
    return fusion.waiting_term(x) is not None


def launches(work):
    """How many kernels `work` launches, and how many of those it has to build."""
    before = registry.statistics()
    work()
    after = registry.statistics()
    builds = after.misses - before.misses
    return after.hits - before.hits + builds, builds


def compare(xp, function, *arguments, **tolerance):
    with np.errstate(all="ignore"):
        expected = function(np, *[one.copy() for one in arguments])
    assert_same(function(xp, *map(xp.asarray, arguments)), expected, **tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_chain_is_one_launch_and_other_scalars_need_no_build(gpu_xp, dtype):
    values = normal(1000).astype(dtype) * np.pi
    x = gpu_xp.asarray(values)
    for a, b in [(2.0, 2.0), (0.5, -0.0), (3, 7.0)]:
        result = gpu_xp.where(x > b, x * a + b, -x) / 3
        count, builds = launches(lambda: gpu_xp.eval(result))  # noqa: B023
        assert count == 1
        assert not builds or a == 2.0
        assert_same(result, np.where(values > b, values * a + b, -values) / 3)


def edge_values(dtype):
    if dtype == "bool":
        return np.arange(9) % 2 == 0
    if np.dtype(dtype).kind in "iu":
        held = np.iinfo(dtype)
        return np.array([0, 1, 2, 3, 7, 70, -1 if held.min else 9, held.min, held.max], dtype)
    reals = np.array([0, -0.0, 0.3, -0.7, 1, -2.5, 30, np.inf, np.nan], "f4")
    return reals.astype(dtype) if dtype != "complex64" else (reals + 0.5j).astype(dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex64"])
def test_each_op_gives_what_it_gives_unfused(gpu_xp, dtype):
    """Six ops share each chain, which picks one of them for each row, to save builds."""
    xp, values = gpu_xp, edge_values(dtype)
    a, b = (xp.asarray(one.ravel()) for one in np.meshgrid(values, values))
    table = chain.EXPRESSIONS[values.dtype.kind]

    def apply(name):
        if name == "pow" and values.dtype.kind == "i":
            return xp.pow(a, b & 7)
        function = getattr(xp, name, None) or getattr(xp.special, name)
        return function(a, b) if "{1}" in table[name] else function(a)

    names = [name for name in table if name not in ("where", "astype", "complex")]
    xp.set_fusion(False)
    expected = {name: np.asarray(apply(name)) for name in names}
    xp.set_fusion(min_size=SIZE)
    a, b = (xp.broadcast_to(x, (6, x.size)) for x in (a, b))
    row = xp.arange(6)[:, None]
    for result_dtype in {one.dtype for one in expected.values()}:
        alike = [name for name in names if expected[name].dtype == result_dtype]
        for group in (alike[i : i + 6] for i in range(0, len(alike), 6)):
            picked = apply(group[0])
            for i, name in enumerate(group[1:], 1):
                picked = xp.where(row == i, apply(name), picked)
            assert is_waiting(picked)
            for name, actual in zip(group, picked, strict=False):
                tolerance = 4 * np.finfo(result_dtype).eps if result_dtype.kind in "fc" else 0
                assert_same(actual, expected[name], rtol=tolerance, label=name)


def test_each_step_rounds_to_its_dtype(gpu_xp):
    def steps(xp, x):
        half = xp.astype(x, xp.float16) * 3.1
        small = xp.astype(xp.astype(x * 40, xp.int32), xp.int8) * 9
        return xp.astype(half + small, xp.complex64) * 2j, x * 0.1 - x * 0.1, xp.astype(x, xp.bool)

    compare(gpu_xp, steps, normal(500))


VIEWS = [
    lambda x: x[1:, ::-2, 3:],
    lambda x: x.T[::3],
    lambda x: x[2][:, None, 1:],
    lambda x: x.reshape(12, -1)[1:, 2:],
    lambda x: x[1:].reshape(-1, 5),
    lambda x: x[:, :1].T,
    lambda x: x[::-1, 1:].diagonal(0, 1, 2),
    lambda x: x[5:0:-1, 7:8:100],
]


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_is_read_in_place(gpu_xp, view):
    values = normal(6, 20, 30)
    ours, theirs = view(gpu_xp.asarray(values)), view(values)
    strides, offset = ours._held.layout.strided
    flat = np.arange(values.size).reshape(values.shape)
    assert (offset + np.tensordot(strides, np.indices(theirs.shape), 1) == view(flat)).all()
    assert_same(ours * 2 + ours[..., :1], theirs * 2 + theirs[..., :1])


def test_views_without_simple_strides_are_read_too(gpu_xp):
    def parts(xp, z):
        return z.real * z.imag, xp.linalg.diagonal(z) + 1, z[::2].reshape(40, 8, 10) + 1

    compare(gpu_xp, parts, (normal(80, 80) + 1j * normal(80, 80, seed=1)).astype("c8"))


def test_a_write_reaches_no_chain_that_was_recorded_before_it(gpu_xp):
    def writes(xp, x):
        doubled, shifted = x * 2, x[1:] + x[:-1]
        x[::2] = 7
        later, alias = doubled + x, doubled[:100]
        copied = doubled.copy()
        alias += 1
        x += later
        x[1:-1] = (x[2:] + x[:-2]) / 2
        return x, doubled, shifted, later, copied

    compare(gpu_xp, writes, normal(300))


def test_a_long_chain_is_cut(gpu_xp):
    def long(xp, x, *others):
        for _ in range(chains.MAX_STEPS):
            x = x * 0.5 + 1
        return sum(others, x)

    compare(gpu_xp, long, *normal(2 * chains.MAX_ARRAYS, 100))


def test_a_loop_that_reads_a_total_settles_on_a_few_builds(gpu_xp):
    x, totals = gpu_xp.ones(100), []

    def loop(turns):
        nonlocal x
        for _ in range(turns):
            x = gpu_xp.abs(x + 1)
            totals.append(float(gpu_xp.sum(x)))

    loop(4)
    assert launches(lambda: loop(20))[1] == 0
    assert totals == [100.0 * turn for turn in range(2, 26)]


@pytest.mark.parametrize("axis", [None, 0, 1, (0, 2)])
@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "var", "any", "all"])
def test_a_reduction_takes_the_chain_along(gpu_xp, name, axis):
    def reduce(xp, x):
        chained = x.T * 2 + 100
        operand = chained > (105 if name == "any" else 95) if name[0] == "a" else chained
        result = getattr(xp, name)(operand, axis=axis, keepdims=axis == 1)
        assert xp is np or is_waiting(chained)
        return result

    compare(gpu_xp, reduce, normal(7, 300, 5), rtol=2e-5)


def test_reductions_keep_numpys_dtypes_and_nans(gpu_xp):
    def reduce(xp, x, n):
        return xp.max(x, axis=1), xp.var(x, axis=1), xp.sum(n), xp.sum(n > 0, axis=0), xp.min(n)

    x = normal(3, 100)
    x[1, 50], x[2, 0] = np.nan, np.inf
    compare(gpu_xp, reduce, x, (normal(20, 20) * 40).astype("i1"), rtol=1e-5)


def test_a_deferred_error_passes_through_a_chain(gpu_xp):
    spoiled = gpu_xp.ones(3)[gpu_xp.arange(100)] * 2 + 1
    for result in (gpu_xp.sum(spoiled), spoiled):
        with pytest.raises(IndexError, match="out of range"):
            result.tolist()


def test_transforms_take_a_chain_from_outside(gpu_xp):
    xp, values = gpu_xp, normal(100)
    x = xp.asarray(values)
    weights, inner = x * 2 + 1, x + 0
    assert_same(xp.grad(lambda x: xp.sum(x * weights))(inner), values * 2 + 1)
    weights = x * 3
    assert_same(xp.vmap(lambda x: x * weights)(xp.ones((2, 100))), np.stack([values * 3] * 2))


def test_fusion_can_be_turned_off_and_spares_a_first_small_call_and_the_cpu(gpu_xp):
    assert is_waiting(gpu_xp.ones(SIZE) + 1)
    assert [is_waiting(gpu_xp.ones(SIZE - 1) + 1) for _ in range(2)] == [False, True]
    assert not is_waiting(mlxbackend.MLXBackend("cpu").ones(SIZE, dtype="float32") + 1)
    gpu_xp.set_fusion(False)
    assert not any(is_waiting(gpu_xp.ones(SIZE) + 1) for _ in range(3))
    with pytest.raises(ValueError, match="min_size"):
        gpu_xp.set_fusion(min_size=0)
