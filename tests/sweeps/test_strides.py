"""Each of MLX's own ops gives the CPU's result, however its operands lie in memory."""

import itertools
import math

import mlx.core as mx
import numpy as np
import pytest
from sweeps.calls import CPU, IS_LONG, OPS, assert_results, calls_of

from mlxbackend.dispatch.observers import DecisionLog, observed_by
from mlxbackend.dispatch.scope import force_route

DTYPES = ["float32", "int32", "float64", "float16", "complex64", "bool", "int64"]


def reversed_along(axes):
    def lay_out(xp, values):
        chosen = tuple(range(values.ndim)[axes])
        return xp.flip(xp.asarray(np.flip(values, chosen).copy()), axis=chosen)

    return lay_out


def at_an_offset(xp, values):
    return xp.asarray(np.pad(values.ravel(), (1, 0)))[1:].reshape(values.shape)


def with_gaps(xp, values):
    inside = tuple(slice(1, -2) for _ in values.shape)
    return xp.asarray(np.pad(values, (1, 2)) if values.ndim else values)[(*inside, ...)]


def reversed_by_mlx(xp, values):
    if not values.ndim or values.dtype == np.float64:
        return xp.asarray(values)
    return xp.asarray(mx.array(np.repeat(values, 3, 0)[::-1].copy())[::-3])


def broadcast(xp, values):
    """Unlike the others, it changes the values."""
    return xp.broadcast_to(xp.asarray(values[:1] if values.ndim else values), values.shape)


LAYOUTS = {
    "all axes reversed": reversed_along(np.s_[:]),
    "first axis reversed": reversed_along(np.s_[:1]),
    "last axis reversed": reversed_along(np.s_[-1:]),
    "transposed": lambda xp, values: xp.asarray(values.T.copy()).T,
    "at an offset": at_an_offset,
    "with gaps": with_gaps,
    "reversed by MLX": reversed_by_mlx,
    "broadcast": broadcast,
}


def resized(arrays):
    """The operands, and then with all the axes of one length cut to one element, or to none."""
    yield arrays
    lengths = sorted({length for x in arrays for length in x.shape})
    for length, kept in itertools.product(lengths[: None if IS_LONG else 2], (1, 0)):
        yield [x[(*[slice(kept if n == length else n) for n in x.shape], ...)] for x in arrays]


def on_native_routes(run):
    """As routed, and then with each of MLX's ops that could take a step forced to."""
    with observed_by(log := DecisionLog()):
        result = run()
    yield result
    steps = [one for call in log.decisions for one in call.walk() if one.route != "native"]
    for route in {route for step in steps for route in step._able if route.kind == "native"}:
        with force_route(route):
            result = run()
        yield result


@pytest.mark.parametrize("name", OPS)
def test_an_op_takes_every_layout(gpu_xp, name):
    # The simulator runs MLX's CPU code, so a few cases are enough there.
    is_real = gpu_xp.device.kind == "gpu"
    dtypes = DTYPES if IS_LONG or is_real else DTYPES[:2]
    calls = [call for dtype in dtypes for call in calls_of(name, dtype, 2 if is_real else 1)]
    cases = [(call, one) for call in calls for one in resized(call.arrays())]
    cases = list(itertools.product(cases, LAYOUTS))
    step = 1 if IS_LONG or is_real else math.ceil(len(cases) / 4) | 1
    for (call, arrays), layout in cases[::step]:
        try:
            expected = call(CPU, *[LAYOUTS[layout](CPU, x).copy() for x in arrays])
        except (ValueError, IndexError, TypeError):
            continue  # Such as the maximum of nothing, or a fit to no points.
        operands = [LAYOUTS[layout](gpu_xp, x) for x in arrays]
        label = f"{call} on shapes {[x.shape for x in arrays]}, {layout}"
        try:
            for results in on_native_routes(lambda: call(gpu_xp, *operands)):  # noqa: B023
                assert_results(call, results, expected, label, any_width=True)
        except Exception as error:
            error.add_note(label)
            raise


@pytest.mark.parametrize("dtype", ["float32", "float16", "complex64", "float64"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(4, 1, 2), (4, 2, 1), (3, 2, 5, 4), (1, 6, 1), (70, 33)])
def test_a_product_of_a_stack_and_its_transpose(xp, shape, layout, dtype):
    x = LAYOUTS[layout](xp, (np.arange(math.prod(shape)) % 5).reshape(shape).astype(dtype))
    values = np.asarray(x)
    np.testing.assert_array_equal(x @ x.mT, values @ values.mT)
    np.testing.assert_array_equal(x.mT @ x, values.mT @ values)


#: Whole rows of 16 bytes, for which a library would choose aligned loads.
AT_ODD_ADDRESSES = {
    "a line": lambda xp, x: x.ravel()[1 : 1 + 64 * 64].reshape(64, 64),
    "a copy": lambda xp, x: x.ravel()[1 : 1 + 64 * 64].reshape(64, 64).copy(),
    "columns": lambda xp, x: x[:64, 1:65],
    "rows of a transpose": lambda xp, x: xp.abs(x.T)[1:65, :64],
    "a sum": lambda xp, x: (x * 1).ravel()[1 : 1 + 64 * 64].reshape(64, 64) + 0,
}


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64"])
@pytest.mark.parametrize("name", AT_ODD_ADDRESSES)
def test_libraries_take_a_slice_at_an_odd_address(gpu_xp, name, dtype):
    xp, values = gpu_xp, np.random.default_rng(0).integers(0, 2, (72, 72))
    x = AT_ODD_ADDRESSES[name](xp, xp.asarray(values, dtype=dtype))
    expected = AT_ODD_ADDRESSES[name](np, values)
    for run in (lambda f: f, xp.compile):
        np.testing.assert_array_equal(run(lambda x: x @ x)(x), expected @ expected)
    gradient = xp.grad(lambda w: xp.sum(x @ w))(xp.ones_like(x))
    np.testing.assert_array_equal(gradient, expected.T @ np.ones((64, 64)))
    np.testing.assert_allclose(xp.fft.rfft(x), np.fft.rfft(expected), atol=1e-4)
