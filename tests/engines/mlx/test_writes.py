"""A loop's writes of rows and elements share launches, and nothing can tell that they waited."""

import pickle
import random

import mlx.core as mx
import numpy as np
import pytest
from every_route import assert_same

import mlxbackend
from mlxbackend.engines.mlx import chains, views, writes
from mlxbackend.kernels.library.chain import splices
from mlxbackend.kernels.runtime import registry


@pytest.fixture(autouse=True)
def built_at_once(monkeypatch):
    monkeypatch.setattr(chains, "BUILD_COST", 0)
    mlxbackend.set_fusion()


def numbers(*shape, dtype="float32"):
    return (np.random.default_rng(0).normal(size=shape) * 9).astype(dtype)


def on_device(xp, values):
    """`asarray` may leave them on the host."""
    return xp.negative(xp.asarray(-values))


def launches_of(run):
    """After a first run, in which each kind of op is new."""

    def count():
        return (statistics := registry.statistics()).hits + statistics.misses

    run()
    before, result = count(), run()
    mlxbackend.eval(result)
    return count() - before, result


def test_the_rows_of_a_recurrence_share_launches(gpu_xp, monkeypatch):
    def recur(x):
        out, state = x.copy(), x[0]
        for i in range(len(x)):
            out[i] = state = state * 0.5 + x[i]
        return out

    monkeypatch.setattr(views, "write", None)
    x = on_device(gpu_xp, values := numbers(5 * splices.MAX_RUNS, 30))
    count, result = launches_of(lambda: recur(x))
    assert count == 5 * 2
    assert_same(result, recur(values))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int8"])
def test_elements_are_copied_eight_to_a_launch(gpu_xp, monkeypatch, dtype):
    def onto_diagonal(a, v):
        a = a.copy()
        for i in range(len(v)):
            a[1][i, -i] = v[i] if i % 3 else i
        return a

    values = numbers(2, 16, 16, dtype=dtype), numbers(16, dtype=dtype)
    a, v = (on_device(gpu_xp, one) for one in values)
    gpu_xp.eval(a, v)
    monkeypatch.setattr(views, "write", None)
    monkeypatch.setattr(views, "read", None)
    count, result = launches_of(lambda: onto_diagonal(a, v))
    monkeypatch.undo()
    assert count == 2
    assert_same(result, onto_diagonal(*values))


def test_a_statement_on_elements_is_one_launch(gpu_xp):
    def accumulate(a):
        a = a.copy()
        for i in range(1, len(a)):
            a[i] += 0.5 * a[i - 1]
        return a

    gpu_xp.eval(x := on_device(gpu_xp, values := numbers(20)))
    count, result = launches_of(lambda: accumulate(x))
    assert count == 19
    assert_same(result, accumulate(values))


def test_a_quotient_of_scalars_joins_the_chain_that_it_scales(gpu_xp):
    gpu_xp.eval(x := on_device(gpu_xp, values := numbers(20)))
    gpu_xp.eval(a := gpu_xp.max(x), b := gpu_xp.min(x))
    count, result = launches_of(lambda: x * (a / b) + x)
    assert count == 1
    ratio = a / b
    assert_same([x * ratio + x, ratio], [np.asarray(result), values.max() / values.min()])


STATEMENTS = [
    *("x[i] = y[j]", "x[i] = x[j]", "x[i] = y[j] * 2 + 1", "x[i] = y[j, ::-1]", "x[i] = k"),
    *("x[i, j] = k", "x[i, j] = y[j, i]", "x[i, j] = x[j, i] + y[i, i]", "x[i, 1:4] = y[j, 2]"),
    *("x.T[i, j] = y[i, j]", "x[i : i + 2] = y[j]", "x[:, j] = y[i]", "x.reshape(-1)[k] = j"),
    *("y = x.copy()", "x, y = y, x", "y[j] = k", "kept.append(x[i, j])", "kept.append(x + 0)"),
    *("x[i] -= x[j, j]", "x[::-1][i, j] = k", "kept.append(float(x[j, i]))"),
]


@pytest.mark.parametrize("copied", [0, writes.COPIED_BYTES], ids=["in place", "copied"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_mix_of_writes_and_reads_gives_numpys_values(gpu_xp, monkeypatch, dtype, copied):
    monkeypatch.setattr(writes, "COPIED_BYTES", copied)
    monkeypatch.setattr(chains, "BUILD_COST", 8)
    rng, values = random.Random(1), numbers(2, 6, 6, dtype=dtype)
    theirs = {"x": values[0], "y": values[1], "kept": []}
    ours = {name: on_device(gpu_xp, theirs[name]) for name in "xy"} | {"kept": []}
    for _ in range(60):
        places = {"i": rng.randrange(-6, 6), "j": rng.randrange(6), "k": rng.randrange(36)}
        for statement in rng.choices(STATEMENTS, k=6):
            exec(statement, places, ours), exec(statement, places, theirs)
    for name in "xy":
        assert_same(ours[name], theirs[name])
    assert [np.asarray(x).tolist() for x in ours["kept"]] == [
        np.asarray(x).tolist() for x in theirs["kept"]
    ]


def test_everything_that_takes_an_array_sees_its_waiting_writes(gpu_xp):
    xp, expected = gpu_xp, numbers(4, 3)
    expected[1], expected[2, 2] = 7, -1

    def written():
        x = on_device(xp, numbers(4, 3))
        x[1], x[2, 2] = 7, -1
        assert type(x._held.data) is writes.Writes
        return x

    def under(transform):
        x = written()
        return transform(lambda y: y * x)(xp.ones_like(x)[None])[0]

    for found in (
        pickle.loads(pickle.dumps(written())),
        np.from_dlpack(written()),
        written().to_device("cpu"),
        xp.asarray(xp.to_mlx(written())),
        xp.stop_gradient(written()),
        under(xp.vmap),
        under(xp.compile),
        under(lambda f: xp.grad(lambda y: xp.sum(f(y)))),
    ):
        np.testing.assert_array_equal(np.asarray(found), expected)


def test_a_waiting_write_keeps_deferred_errors(gpu_xp):
    x = on_device(gpu_xp, numbers(9))
    spoiled = x[gpu_xp.arange(9) + 1]
    x[0], x[1] = spoiled[0], 2
    with pytest.raises(IndexError):
        x.tolist()


def test_rows_are_written_into_a_large_array_in_place(gpu_xp):
    x = on_device(gpu_xp, np.ones((512, 4096), "float32"))
    gpu_xp.eval(x, row := x[0] + 1)
    gpu_xp.synchronize()
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    for i in range(20):
        x[i] = row * float(i)
    gpu_xp.eval(x)
    assert mx.get_peak_memory() - before < x.nbytes / 4
    assert x[:21, 5].tolist() == [*range(0, 40, 2), 1]
