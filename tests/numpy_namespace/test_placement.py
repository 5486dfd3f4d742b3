"""Where work runs on "auto", by what travels between the host and the GPU."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from child_process import run_in_child
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import _ufuncs

import mlxbackend
import mlxbackend.numpy as np
from mlxbackend.auto import placement, site
from mlxbackend.dispatch.scope import changed_scope
from mlxbackend.kernels.runtime import registry

N = 600


def is_on_gpu(x):
    return x._home is not None and not x._home.on_host


def resident(values):
    """An array that only the GPU holds."""
    with mlxbackend.forbid_fallback():
        x = np.array(values).copy()
    assert is_on_gpu(x)
    return x


def kinds(events):
    return [event.kind for event in events]


def launches():
    return (statistics := registry.statistics()).hits + statistics.misses


def grid(np):
    return np.arange(N * N, dtype="float32").reshape(N, N) % 7


def test_small_work_never_meets_the_gpu(events):
    before, x = launches(), np.linspace(0, 1, 1000)
    for _ in range(50):
        x[1:] = np.sin(x[:-1]) + x.sum() / np.dot(x, x)
    assert (events, launches(), is_on_gpu(x)) == ([], before, False)


def test_large_work_moves_there_once_and_stays(events):
    def relax(np):
        u = np.array(numpy.random.default_rng(0).random((N, N), "float32"))
        for _ in range(30):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
            u[0], u[:, -1], u[5, 5] = 1, u[:, -2], 2
        return u

    found = relax(np)
    assert is_on_gpu(found)
    assert set(kinds(events)) == {"upload"}
    assert len(events) <= 4
    assert_array_equal(found, relax(numpy))


def test_a_new_array_of_zeros_travels_neither_way(events):
    x, y, z = np.zeros((N, N)), np.empty((N, N)), resident(numpy.ones((N, N)))
    events.clear()
    x[3, 3] = 1
    y[:] = z + 1
    assert (events, is_on_gpu(x), is_on_gpu(y)) == ([], False, True)
    assert (x.sum(), y.sum()) == (1, 2 * N * N)


@pytest.mark.parametrize(
    "statement", ["x[i, j] += x[j, i]", "x[i, j] = j", "y += x[i, :9] @ x[:9, j]"]
)
def test_a_loop_over_elements_brings_the_array_back_once(events, statement):
    ours, theirs = {"x": resident(grid(numpy)), "y": 0}, {"x": grid(numpy), "y": 0}
    events.clear()
    loop = compile(f"for i in range(60):\n for j in range(60): {statement}", "loop", "exec")
    exec(loop, ours), exec(loop, theirs)
    assert len(events) < 20
    assert [event.nbytes for event in events].count(theirs["x"].nbytes) == 1
    assert not is_on_gpu(ours["x"])
    assert_array_equal(ours["x"], theirs["x"])
    assert_allclose(ours["y"], theirs["y"])


def test_a_few_elements_are_read_without_moving_the_array(events):
    x = resident(grid(numpy))
    events.clear()
    for _ in range(40):
        x += 1
        corner = x[0, 1]
    assert (corner, is_on_gpu(x)) == (41, True)
    assert {event.nbytes for event in events} == {4}


PATTERNS = {
    "elements and whole": "x += 1\nfor i in range(40): x[i, i] += x[0, -i] % 2",
    "a new array each turn": "x = x * 0.5 + 1\nfor i in range(40): x[i, i] += 1",
    "a host function": "x = np.frombuffer((x + 1).tobytes(), x.dtype).reshape(x.shape) + 0",
    "a library": "x += 1\nnumpy.asarray(x)[0] += 1",
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_no_pattern_makes_an_array_bounce(events, pattern):
    ours, theirs = {"x": resident(grid(numpy)), "np": np}, {"x": grid(numpy), "np": numpy}
    code, moves = compile(PATTERNS[pattern], "turn", "exec"), []
    for _ in range(2):
        events.clear()
        for _ in range(100):
            exec(code, {"numpy": numpy}, ours), exec(code, {"numpy": numpy}, theirs)
        moves.append(
            sum(event.nbytes >= theirs["x"].nbytes for event in events if event.kind != "host")
        )
    assert moves[0] <= 14
    assert moves[1] <= 3
    assert_array_equal(ours["x"], theirs["x"])


def test_a_loop_that_loses_on_small_copies_settles_on_the_host(events):
    def filtered(np, turns):
        image, weights = np.ones((64, 256), "float32"), np.ones((3, 1, 256), "float32")
        sums = np.ones(turns, "float32")
        for i in range(turns):
            product = image * (weights + i)
            sums[i] = product[0, 0, 0] + product[2, 9, 9]
        return sums

    filtered(np, 100)
    events.clear()
    assert_array_equal(filtered(np, 300), filtered(numpy, 300))
    assert len(events) < 30


def test_large_elementwise_work_on_the_gpu_takes_the_short_way(events, monkeypatch):
    x, y = resident(grid(numpy)), resident(grid(numpy))
    monkeypatch.setattr(placement, "choose", None)
    y[1:] = np.sqrt(2 * x[:-1]) - x.T[1:]
    monkeypatch.undo()
    assert_allclose(y[1:], numpy.sqrt(2 * grid(numpy)[:-1]) - grid(numpy).T[1:], atol=1e-6)


def test_a_write_by_a_function_reaches_the_gpus_copy(events):
    x = np.array(grid(numpy))
    with mlxbackend.forbid_fallback():
        x.sum()  # Both sides now hold it.
    np.add(x[0], 1, out=x[0])
    x[1, np.arange(3)] = -1
    with mlxbackend.forbid_fallback():
        assert_array_equal((x + 0)[:2, :3], [[1, 2, 3], [-1, -1, -1]])


@pytest.mark.parametrize(
    "text",
    [
        "x.astype('>f4').tobytes()",
        "np.array(x, np.dtype('>i2')).dtype.str",
        "np.hanning(np.longdouble(3)).dtype",
        "np.copy(x.T).strides, x.T.astype('f8').strides, np.ones_like(x.T).strides",
        "np.fft.fft(z := x + 0j, out=(whole := z[:])) is whole",
        "np.histogram(x[0, :2], 1, np.array([1e-60, 1 - 1e-12]))[0].tolist()",
        "np.interp(x[0, :3] / 2, x[0, :2], np.array([1j, np.inf]), right=2j).tolist()",
    ],
)
def test_the_gpu_keeps_what_only_numpy_tells_apart(events, text):
    x = resident(grid(numpy)[:4, :6])
    with changed_scope(prefers_gpu=True):
        found = eval(text, {"np": np, "x": x})
    assert found == eval(text, {"np": numpy, "x": grid(numpy)[:4, :6]})


def test_long_phases_move_the_array_each_time(events):
    x = resident(grid(numpy))
    for _ in range(16):
        for _ in range(30):
            x += 1
        assert is_on_gpu(x)
        numpy.asarray(x)[0] = 0


VIEWS = """
    x.T; x[::-2, 5:]; x[3]; x[:, 4]; x.reshape(-1)[7:-9];
    x.reshape(20, 30, N)[2:, ::3].transpose(2, 0, 1); x.ravel()[::N + 1]; x[None, 1:, None];
    x.view('int32'); x.view('uint8')[:, 1::4]; x.view('complex64').imag; np.einsum('ii->i', x);
    np.split(x, 3)[1]; np.lib.stride_tricks.as_strided(x, (9, 9), (8, 400)); np.asarray(x);
    x.astype(x.dtype, copy=False); np.ravel(x.T, 'F'); x.reshape(N // 2, -1).T[3:]
"""


@pytest.mark.parametrize("view", [one.strip() for one in VIEWS.split(";")])
@pytest.mark.parametrize("order", "CF")
def test_a_view_shares_its_memory_wherever_that_is(events, order, view):
    def changed(np, x):
        x = x if order == "C" else np.asfortranarray(x).T
        part = eval(view, {"x": x, "np": np, "N": N})
        part += 1
        x *= 2
        part[..., :1] = 3
        return x, part, part * 2, x.strides, part.strides, part.flags.c_contiguous

    x = resident(grid(numpy))
    with changed_scope(prefers_gpu=True):
        found = changed(np, x)
    numpy.testing.assert_equal(*map(tuple, (map(numpy.array, found), changed(numpy, grid(numpy)))))


def test_memory_that_numpy_holds_is_always_up_to_date(events):
    theirs = grid(numpy)
    borrowed, lender = np.asarray(theirs), resident(theirs)
    lent, start = numpy.asarray(lender), theirs.sum()
    for turn in range(1, 20):
        theirs[0, 0] += 1
        lent[0, 0] += 1
        borrowed *= 1
        lender *= 1
        assert (borrowed * 2).sum() == (lender * 2).sum() == 2 * (start + turn)
    lender += 1
    assert_array_equal(lent, theirs + 1)


def test_an_array_that_no_one_else_holds_any_more_moves(events):
    borrowed, lender = np.asarray(grid(numpy)), np.array(grid(numpy))
    numpy.asarray(lender)
    for _ in range(10):
        borrowed += 1
        lender += 1
    assert is_on_gpu(borrowed)
    assert is_on_gpu(lender)


def test_errors_are_numpys_and_come_at_the_call(events):
    x = resident(grid(numpy))
    positions = resident(numpy.arange(N * N) + 1)
    for error, call in [
        (IndexError, lambda: x.ravel()[positions]),
        (IndexError, lambda: x.ravel().__setitem__(positions, 0)),
        (ValueError, lambda: x + x[1:]),
        (TypeError, lambda: positions.__iadd__(0.5)),
        (numpy.linalg.LinAlgError, lambda: np.linalg.cholesky(-x)),
    ]:
        with pytest.raises(error):
            call()
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        1 / x
    assert_array_equal(x, grid(numpy))


def test_where_the_standard_differs_the_gpu_gives_numpys_answer(events):
    special = numpy.array([-numpy.inf, -2.0, 0.0, 3.0, numpy.inf])
    for text in [
        "x[:, None] // x",
        "np.round(x > 0)",
        "np.fft.irfft(x[1:4].astype('f2'))",
        "np.var(x[1:4], ddof=3)",
        "np.clip(x.astype('f4'), x[::-1], None)",
        "np.arange(0.1, 9, 0.1)",
        "np.expm1(x[1:4] * 1j)",
    ]:
        with warnings.catch_warnings(action="ignore"):
            expected = eval(text, {"np": numpy, "x": special})
            with changed_scope(prefers_gpu=True):
                found = eval(text, {"np": np, "x": resident(special)})
        assert_allclose(numpy.array(found), expected, 1e-15, err_msg=text, strict=True)


def test_threads_fill_parts_of_one_array(events):
    out, source = np.zeros((8, N * N // 8), "float32"), resident(grid(numpy).reshape(8, -1))

    def fill(row):
        for turn in range(20):
            if row % 2:
                out[row] += source[row]
            else:
                out[row, turn] += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(8)))
    expected = grid(numpy).reshape(8, -1) * 20
    expected[::2] = numpy.arange(expected.shape[1]) < 20
    assert_array_equal(out, expected)


def test_numpys_own_functions_stay_on_the_device(events):
    x = resident(grid(numpy))
    standard = mlxbackend.MLXBackend("auto").asarray(x)
    events.clear()
    for one in (x, standard):
        results = [numpy.sin(one), numpy.concatenate([one, one]), numpy.add.accumulate(one)]
        assert [type(result) for result in results] == [type(one)] * 3
        assert all(is_on_gpu(result._held) for result in results)
    assert not events
    assert_allclose(results[0], numpy.sin(grid(numpy)), atol=1e-6)


def test_arrays_of_other_devices_still_give_numpys(xp):
    x = xp.asarray([1.0, 2.0])
    assert type(numpy.sin(x)) is type(numpy.concatenate([x, x])) is numpy.ndarray


def test_the_standards_namespace_places_its_work_too(events):
    xp = mlxbackend.MLXBackend("auto")
    small, large = xp.arange(4.0), xp.ones((N, N))
    assert (small.dtype, str(small.device)) == (xp.float64, "auto")
    total = xp.sum(product := xp.exp(large) @ large)
    assert (is_on_gpu(small._held), is_on_gpu(product._held)) == (False, True)
    assert (type(total), total._is_scalar) == (mlxbackend.Array, True)
    assert float(total) == pytest.approx(numpy.e * N**3)


def test_transforms_follow_a_numpy_script(events):
    weights, x = np.arange(3.0), np.array([1.0, 2.0, 3.0])

    def loss(x):
        return np.sum(np.sin(x) * weights) + np.dot(x, x) * weights[1]

    assert_allclose(mlxbackend.grad(loss)(x), np.cos(x) * weights + 2 * x)
    compiled = mlxbackend.compile(lambda x: x + weights)
    for _ in range(2):
        assert_array_equal(compiled(x), x + weights)
        weights += 1


def test_forbid_fallback_and_profile_see_the_hosts_functions(events):
    x = resident(grid(numpy)[:4, :4])
    with mlxbackend.forbid_fallback(), pytest.raises(mlxbackend.FallbackError, match="eigvals"):
        np.linalg.eigvals(x)
    with mlxbackend.profile() as profile:
        np.roots(x[0])
    assert [(row.op, row.route) for row in profile.rows] == [("roots", "host")]


def test_without_a_gpu_all_is_numpys():
    with site.using("cpu"):
        x = np.ones((N, N))
        assert not is_on_gpu(x @ x + 1)


def test_an_unpickled_array_can_move_to_the_gpu(events):
    x = pickle.loads(pickle.dumps(np.array(numpy.ones(10**5, "float32"))))
    with mlxbackend.forbid_fallback():
        np.exp(x), np.sin(x)
    assert [one.kind for one in events] == ["upload"]


def test_scipys_own_ufuncs_run_our_kernels(events):
    values = numpy.linspace(0.5, 9, 50, dtype="float32")
    x, out = np.array(values), np.empty(50, "float32")
    with mlxbackend.forbid_fallback():
        results = [
            _ufuncs.gammainc(2, x),
            _ufuncs.psi(x),
            _ufuncs.j0(x, out=out),
            _ufuncs._zeta(2, x),
        ]
    assert {one.kind for one in events} == {"upload"}
    assert results[2] is out
    expected = (
        _ufuncs.gammainc(2, values),
        _ufuncs.psi(values),
        _ufuncs.j0(values),
        _ufuncs._zeta(2, values),
    )
    for pair in zip(results, expected, strict=True):
        assert_allclose(*pair, 1e-5, 1e-6, strict=True)
    assert _ufuncs.j0(x.astype("float16")).dtype == _ufuncs.j0(values.astype("float16")).dtype


def test_it_can_be_the_default_device(gpu_xp):
    devices = {"MLXBACKEND_DEVICE": "auto", "MLXBACKEND_AUTO_DEVICE": str(gpu_xp.device)}
    assert run_in_child(gpu_xp, "print(mlxbackend.ones(1).device)", **devices) == "auto\n"


def test_a_tuple_with_fields_is_an_argument_like_any(events):
    class Fit(tuple):  # As SciPy's results are, which have no `_make`.
        _fields = ("slope", "intercept")

    assert mlxbackend.MLXBackend("auto").asarray(Fit((1.0, 2.0))).tolist() == [1, 2]
