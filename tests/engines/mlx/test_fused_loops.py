"""A loop builds a few kernels once, and gives the same bits before and after."""

import gc
import random
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from every_route import assert_same, unplanned
from loops import LOOPS
from sweeps.calls import IS_LONG

import mlxbackend
from mlxbackend.engines.mlx import chains, cuts, views
from mlxbackend.kernels.library import chain
from mlxbackend.kernels.runtime import registry

SIZE = 50


@pytest.fixture(autouse=True)
def no_chain_is_known():
    mlxbackend.set_fusion()
    yield
    mlxbackend.set_fusion()


@pytest.fixture
def built_at_once(monkeypatch):
    monkeypatch.setattr(chains, "BUILD_COST", 0)


@pytest.fixture
def kernels(monkeypatch):
    """The formula of each launch of a chain, or None for each that runs op by op."""
    found, formula, apart = [], chains.Chain.formula, chains.Chain._apart

    def together(*arguments):
        found.append(formula(*arguments))
        return found[-1]

    monkeypatch.setattr(chains.Chain, "formula", together)
    monkeypatch.setattr(chains.Chain, "_apart", lambda *all: found.append(None) or apart(*all))
    return found


def normal(*shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def launches():
    statistics = registry.statistics()
    return statistics.hits + statistics.misses


def twice(function):
    """The first call of its kind runs at once, and the second waits."""
    function()
    return function()


def swing(xp, angle, speed, turns):
    for _ in range(turns):
        speed = speed - 0.01 * xp.sin(angle) - 0.001 * speed
        angle = angle + 0.01 * speed
    return angle, speed


@pytest.mark.parametrize("block", [nullcontext, mlxbackend.forbid_fallback])
@pytest.mark.parametrize("min_size", [SIZE, SIZE + 1], ids=["large", "small"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_loop_that_reads_nothing_settles_on_one_kernel(gpu_xp, kernels, dtype, min_size, block):
    gpu_xp.set_fusion(min_size=min_size)
    start = normal(2, SIZE, dtype=dtype)
    with block():
        state = list(swing(gpu_xp, *gpu_xp.asarray(start), 50))
        assert len(set(kernels) - {None}) <= 2
        kernels.clear()
        before = launches()
        state = swing(gpu_xp, state.pop(0), state.pop(), 400)  # Held, it would be stored too.
    assert len(set(kernels)) == 1
    assert launches() - before == len(kernels) <= 100
    assert_same(state, swing(np, *start, 450), rtol=1e-3, atol=1e-4)


def random_body(rng, length, variables):
    """The lines of a loop's body over v0, v1, ..., which stay bounded."""
    forms = [
        "{} * 0.5 + {} * 0.25",
        "{} - 0.5 * abs({})",
        "{} * {}",
        "xp.where({0} > 0, {0}, -{1})",
    ]
    names = [f"v{i}" for i in range(variables)]
    values = [rng.choice(forms).format(*rng.choices(names, k=2)) for _ in range(length)]
    lines = [f"{rng.choice(names)} = xp.maximum(({one}) * 0.6 + 0.1, -1)" for one in values]
    return compile("\n".join(lines), "body", "exec"), names


def chains_of_a_random_loop(xp, monkeypatch, seed):
    """Those of its last 50 turns. Nothing is built: only the chains that would be are counted."""
    rng, seen = random.Random(seed), set()
    body, names = random_body(rng, rng.choice([1, 2, 3, 5, 8, 13]), rng.randint(1, 4))
    monkeypatch.setattr(chains.Chain, "habit", lambda self, *_: seen.add(tuple(self._links)))
    theirs = {"xp": np} | dict(zip(names, np.tanh(normal(len(names), 8)), strict=True))
    ours = {"xp": xp} | {name: xp.asarray(theirs[name]) for name in names}
    found = []
    for turns in (100, 50):
        seen.clear()
        for _ in range(turns):
            exec(body, ours), exec(body, theirs)
        found.append(seen.copy())
    assert found[1] <= found[0], seed
    assert_same([ours[name] for name in names], [theirs[name] for name in names])
    return found[1]


def test_any_loop_settles_on_a_few_chains(gpu_xp, monkeypatch):
    seeds = range(200 if IS_LONG else 20)
    counts = [len(chains_of_a_random_loop(gpu_xp, monkeypatch, seed)) for seed in seeds]
    # Variables that are cut at different paces make more: each phase between them is a chain.
    assert np.median(counts) == 1
    assert np.mean(counts) <= 2.5
    assert max(counts) <= 12


@pytest.mark.parametrize("dtype", ["float32", "float64"] if IS_LONG else ["float32"])
@pytest.mark.parametrize("loop", LOOPS, ids=lambda loop: loop.name)
def test_users_loops_give_the_same_bits_fused_or_not(gpu_xp, kernels, monkeypatch, loop, dtype):
    inputs = [x.astype(dtype) for x in loop.inputs(400)]

    def run():
        return np.asarray(loop.run(gpu_xp, *map(gpu_xp.asarray, inputs)))

    with unplanned():
        expected = run()
    np.testing.assert_allclose(expected, loop.run(np, *inputs), rtol=1e-3, atol=1e-4)
    results = [run(), run()]
    monkeypatch.setattr(chains, "BUILD_COST", 0)
    chains.habits.clear()
    kernels.clear()
    results.append(run())
    assert 1 <= len(set(kernels)) <= 10
    assert {one.tobytes() for one in results} == {expected.tobytes()}


def awkward(dtype):
    if dtype == "bool":
        return np.arange(24) % 3 == 0
    if np.dtype(dtype).kind in "iu":
        held = np.iinfo(dtype)
        return np.array([held.min, held.max, *np.arange(-4, 18).astype(dtype)], dtype)
    special = [0, -0.0, 1, -1, 0.5, 2.5, 30, -70, 1e-7, 6e4, np.inf, -np.inf, np.nan]
    values = np.array([*special, *normal(11)], "float32")
    return values.astype(dtype) if dtype != "complex64" else (values + 0.5j).astype(dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex64"])
def test_each_op_that_waits_has_the_same_bits_in_a_chain(gpu_xp, kernels, monkeypatch, dtype):
    """Several results share each kernel, to save builds."""
    xp, values = gpu_xp, awkward(dtype)
    a, b = (xp.asarray(one.ravel()) for one in np.meshgrid(values, values))
    table, never = chain.EXPRESSIONS[values.dtype.kind], xp.asarray(np.zeros(a.shape, bool))
    calls = {}
    for name in sorted(table.keys() - {"where", "astype", "complex", "real", "imag"}):
        function = getattr(xp, name, None) or getattr(xp.special, name)
        exponent = b & 7 if name == "pow" and values.dtype.kind == "i" else b
        calls[name] = function, (a, exponent) if "{1}" in table[name] else (a,)
    for to in ("bool", "int8", "uint64", "float16", "float32", "float64"):
        if dtype != "complex64":
            calls[to] = xp.astype, (a, to)
    with unplanned():
        expected = {name: np.asarray(f(*operands)) for name, (f, operands) in calls.items()}
    xp.eval([f(*operands) for f, operands in calls.values()])
    monkeypatch.setattr(chains, "BUILD_COST", 0)
    chains.habits.clear(), kernels.clear()
    results = {name: f(*operands) for name, (f, operands) in calls.items()}
    waiting = [name for name, x in results.items() if x._held.waiting]
    assert len(waiting) >= 20
    for start in range(0, len(waiting), chains.MAX_RESULTS - 1):
        group, joined = waiting[start : start + chains.MAX_RESULTS - 1], never
        for name in group:
            joined = twice(partial(xp.logical_or, joined, results[name]))
        xp.eval(joined)
    for name in waiting:
        assert_same(results[name], expected[name], label=name)
    assert None not in kernels


def test_all_that_is_needed_later_comes_from_one_launch(gpu_xp, built_at_once):
    def steps(xp, x):
        doubled = x * 2
        is_large = doubled + 1 > 2
        return doubled, is_large, xp.where(is_large, doubled, x - 1)

    values = normal(SIZE)
    x = gpu_xp.asarray(values)
    results, before = twice(lambda: steps(gpu_xp, x)), launches()
    gpu_xp.eval(results[::-1])
    assert launches() == before + 1
    assert_same(results, steps(np, values))


def test_a_temporary_is_not_stored(gpu_xp, built_at_once, kernels):
    x = gpu_xp.asarray(normal(SIZE))
    result = twice(lambda: (x * x + 1) * (x - 2))
    kernels.clear()
    gpu_xp.eval(result)
    assert [formula.results for formula in kernels] == [1]


def test_a_loop_may_keep_all_its_states(gpu_xp, built_at_once, kernels):
    def history(x):
        states = [x]
        for _ in range(100):
            states.append(states[-1] * 0.5 + 1)
        return states[::-1]

    assert_same(history(gpu_xp.asarray(normal(SIZE))), history(normal(SIZE)))
    assert max(formula.results for formula in kernels) <= chains.MAX_RESULTS


def test_a_wide_chain_is_split(gpu_xp, kernels):
    def tree(x, depth):
        return tree(x, depth - 1) + tree(x, depth - 1) if depth else x * 0.5

    gpu_xp.set_fusion(min_size=1)
    assert_same(tree(gpu_xp.asarray(normal(SIZE)), 6), tree(normal(SIZE), 6))
    assert max(formula.steps.count("\n") for formula in kernels) <= chains.MAX_STEPS


def test_a_chain_holds_only_a_few_arrays(gpu_xp):
    total, held = gpu_xp.zeros(SIZE, dtype="float32"), []
    for _ in range(cuts.SHORTEST - 2):
        x = gpu_xp.asarray(normal(SIZE))
        total = total + 0.5 * x
        held.append(weakref.ref(x._held.data))
    gpu_xp.eval(x)
    gpu_xp.synchronize()
    gc.collect()
    assert sum(one() is not None for one in held) <= chains.MAX_ARRAYS


def test_the_rows_of_a_loop_share_a_build_as_its_numbers_do(gpu_xp, built_at_once, kernels):
    def recur(x, out):
        for i in range(1, len(x)):
            out[i] = out[i - 1] * (1 / i) + x[i]
        return out

    values = normal(40, SIZE)
    x = gpu_xp.asarray(values)
    assert_same(recur(x, x.copy()), recur(values, values.copy()))
    assert len(set(kernels)) == 1


def test_a_small_view_is_read_from_an_array_in_any_order(gpu_xp, built_at_once):
    def rows(x):
        turned = x.T * 2
        first = [turned[i] * turned[i + 1] + 1 for i in range(4)]
        turned[1] = 0
        return [*first, turned[0] * turned[1] + 1]

    assert_same(rows(gpu_xp.asarray(normal(9, 20))), rows(normal(9, 20)))


WRITES = [
    "[1:-1, 1:-1, 1:-1]",
    "[1:]",
    "[:, :-2]",
    "[..., 3:]",
    "[None, :, 1:, :]",
    "[:, 1:, None]",
]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int8"])
def test_a_chain_is_written_into_a_large_slice_by_its_own_kernel(
    gpu_xp, built_at_once, monkeypatch, dtype
):
    for key in WRITES:
        values = (normal(12, 11, 10) * 9).astype(dtype)
        ours, theirs = {"x": gpu_xp.asarray(values, copy=True)}, {"x": values}
        statement = f"before = x{key} + 1; x{key} += x{key}[::-1] + 3"
        exec(statement, ours), exec(statement, theirs)
        with monkeypatch.context() as patch:
            patch.setattr(views, "write", None)
            count = launches()
            exec(statement, ours), exec(statement, theirs)
            assert launches() == count + 1, key
        assert_same([ours["x"], ours["before"]], [theirs["x"], theirs["before"]], label=key)


@pytest.mark.parametrize(
    "key", ["[2]", "[::-1]", "[:, ::2]", "[1:, 1:, 1:, 1:]", ".T[1:]", "[5:5]"]
)
def test_any_other_slice_takes_the_chains_values(gpu_xp, built_at_once, key):
    values = normal(9, 9, 9, 9)
    ours, theirs = {"x": gpu_xp.asarray(values, copy=True)}, {"x": values}
    for _ in range(3):
        for names in (ours, theirs):
            exec(f"x{key} = x{key} * 2 + 1", names)
    assert_same(ours["x"], theirs["x"])


def test_a_fused_write_keeps_deferred_errors(gpu_xp, built_at_once):
    x = gpu_xp.ones(SIZE, dtype="float32")
    spoiled = x[gpu_xp.arange(SIZE) + 1]
    for source in (x, x, spoiled):
        x[1:] = source[1:] * 2
    with pytest.raises(IndexError):
        x.tolist()


@pytest.mark.parametrize("shape", [(30, 40), (3, 9000), (9000, 3)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sum_rounds_alike_with_its_chain_or_after_it(gpu_xp, built_at_once, dtype, shape):
    x, y = gpu_xp.asarray(normal(*shape, dtype=dtype)).T, gpu_xp.asarray(normal(shape[0], seed=1))
    for name, axis in [("sum", None), ("sum", 0), ("sum", 1), ("var", 0)]:
        chained, stored = twice(lambda: x * x + y), x * x + y
        gpu_xp.eval(stored)
        results = [getattr(gpu_xp, name)(one, axis=axis) for one in (chained, stored)]
        assert chained._held.waiting
        assert_same(results[0], np.asarray(results[1]))


def test_so_does_that_of_a_large_chain_in_row_order(gpu_xp):
    gpu_xp.set_fusion(min_size=1)
    x, y = gpu_xp.asarray(normal(2, 9000))
    chained, stored = x * y, x * y
    gpu_xp.eval(stored)
    assert_same(gpu_xp.sum(chained), np.asarray(gpu_xp.sum(stored)))


@pytest.mark.parametrize("cost", [0, 10**9], ids=["fused", "apart"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_transforms_take_small_chains_from_outside(gpu_xp, monkeypatch, dtype, cost):
    monkeypatch.setattr(chains, "BUILD_COST", cost)
    xp, values, factor = gpu_xp, normal(SIZE, dtype=dtype), 0.123456789
    x, ones = xp.asarray(values), xp.ones((2, SIZE), dtype=dtype)
    for run in (
        lambda f: xp.grad(lambda y: xp.sum(f(y)))(ones),
        lambda f: xp.vmap(f)(ones),
        lambda f: xp.compile(f)(ones),
    ):
        inner = twice(lambda: x[::-1] * factor)
        weights = twice(lambda inner=inner: inner + x)
        assert weights._held.waiting
        result = run(lambda y, weights=weights: y * weights)
        assert_same(inner, values[::-1] * factor)
        assert_same(result, np.stack([values[::-1] * factor + values] * 2))


def test_threads_share_chains(gpu_xp):
    start = gpu_xp.asarray(normal(2, SIZE))
    shared = swing(gpu_xp, *start, 3)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: np.asarray(swing(gpu_xp, *shared, 60)[0]), range(8)))
    with unplanned():
        expected = np.asarray(swing(gpu_xp, *start, 63)[0])
    assert {one.tobytes() for one in results} == {expected.tobytes()}


def test_shapes_that_keep_changing_record_nothing(gpu_xp, monkeypatch):
    x = gpu_xp.ones(100, dtype="float32")
    monkeypatch.setattr(cuts, "place", None)
    assert [(x[:n] * 2 + 1).tolist() for n in range(100)] == [[3] * n for n in range(100)]
