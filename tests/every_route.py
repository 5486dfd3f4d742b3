"""Compares a call with NumPy, on each route that can compute it."""

import numpy as np

from mlxbackend import Array
from mlxbackend.dispatch.observers import DecisionLog, observed_by
from mlxbackend.dispatch.routes import host
from mlxbackend.dispatch.scope import force_route


def results_by_route(call, of=""):
    """Yield a label and the result of `call()`: as routed, then with each other route forced.

    `of` is the start of the names of the ops whose routes are forced.
    """
    yield "as routed", call()
    with observed_by(recorder := DecisionLog()):
        call()
    decisions = [one for one in recorder.steps() if one.op.startswith(of)]
    routes = {route: one.op for one in decisions if len(one._able) > 1 for route in one._able}
    for route, op in routes.items():
        with force_route(route):
            result = call()
        yield f"{op} on its {route.kind} route", result


def assert_same(actual, expected, *, rtol=0.0, atol=0.0, label=""):
    """Shape, dtype and values match NumPy's. With no tolerance, so do the signs of zeros."""
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected), label
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, rtol=rtol, atol=atol, label=label)
        return
    expected = np.asarray(expected)
    assert isinstance(actual, Array), label
    assert (actual.shape, actual.dtype.name) == (expected.shape, expected.dtype.name), label
    values = np.asarray(actual)
    if expected.dtype.kind in "fc" and (rtol or atol):
        np.testing.assert_allclose(values, expected, rtol=rtol, atol=atol, err_msg=label)
        return
    np.testing.assert_array_equal(values, expected, err_msg=label)
    if expected.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(values[zeros]), np.signbit(expected[zeros]), label)


def check(xp, function, *arguments, expected=None, rtol=0.0, atol=0.0):
    """`function(xp, *arguments)` gives what `function(np, *arguments)` does, on every route.

    NumPy arrays among the arguments are converted afresh for each route, so it may write to them.
    """

    def call(namespace):
        converted = [
            namespace.asarray(one, copy=True) if isinstance(one, np.ndarray) else one
            for one in arguments
        ]
        return function(namespace, *converted)

    if expected is None:
        with np.errstate(all="ignore"):
            expected = call(np)
    for label, result in results_by_route(lambda: call(xp)):
        assert_same(result, expected, rtol=rtol, atol=atol, label=label)


def is_gpu(xp):
    """Whether the namespace takes a GPU's routes and defaults. A plugin's device does not."""
    return xp.empty(0).device.kind in ("gpu", "sim")


def unplanned():
    """Within the block, each call takes the general way: no plan, and no small chain."""
    return force_route(host(None))  # No op has this route.
