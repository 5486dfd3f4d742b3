"""Input for the tests of ops, and a comparison with NumPy that also knows bfloat16."""

import warnings

import numpy as np
import pytest
from every_route import results_by_route
from hypothesis import strategies as st

SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
REAL = (*INTEGERS, *FLOATS)
NUMERIC = (*REAL, *COMPLEX)
ALL = ("bool", *NUMERIC)

#: The relative error of one function: a few units in the last place.
TOLERANCE = {
    "float16": 2e-3,
    "bfloat16": 1.6e-2,
    "float32": 2e-6,
    "complex64": 4e-6,
    "float64": 4e-15,
    "complex128": 8e-15,
}
TRANSCENDENTAL = [
    *("sqrt", "exp", "expm1", "log", "log1p", "log2", "log10"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
]
#: For sorts and sets, where each costs kernel builds. tests/kernels holds the other dtypes.
KEY_DTYPES = [
    *("bool", "int8", "int64", "uint64", "bfloat16"),
    *("float32", "float64", "complex64", "complex128"),
]


def on_host(values, dtype):
    """`values` rounded to `dtype`. NumPy lacks bfloat16, so float32 holds it."""
    with np.errstate(all="ignore"):
        if dtype != "bfloat16":
            return np.asarray(values).astype(dtype)
        single = np.array(values, np.float32)
        bits = single.view(np.uint32)
        rounded = np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000, np.uint32)
        return np.where(np.isnan(single), single, rounded.view(np.float32))


def edges(dtype):
    """The values at which functions go wrong. None is subnormal, as Metal flushes those."""
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, -1, -2, -7]
        extreme = [info.min, info.min + 1, info.max - 1, info.max]
        return np.array(sorted({one for one in small + extreme if one >= info.min}), dtype)
    if dtype in COMPLEX:
        parts = [0.0, -0.0, 0.5, -1.0, 2.0, np.inf, -np.inf, np.nan]
        return np.array([complex(x, y) for x in parts for y in parts], dtype)
    info = np.finfo("float32" if dtype == "bfloat16" else dtype)
    sizes = [0, 8 * float(info.tiny), 1e-3, 0.1, 0.5, 1, 1.5, 2.5, 3, 10, 88.5, 700]
    sizes += [0.75 * float(info.max), np.inf]
    return on_host([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def sample(shape, dtype, seed=0):
    """Seeded values of moderate size."""
    random = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    if dtype in INTEGERS:
        return on_host(random.integers(-9 if dtype in SIGNED else 0, 10, shape), dtype)
    values = random.standard_normal(shape)
    if dtype in COMPLEX:
        values = values + 1j * random.standard_normal(shape)
    return on_host(values, dtype)


def with_ties(shape, dtype, seed=0):
    """Seeded draws from the edge values, so with many repeats."""
    return np.asarray(np.random.default_rng(seed).choice(edges(dtype), shape))


def shapes(min_dims=0, min_side=0):
    return st.lists(st.integers(min_side, 5), min_size=min_dims, max_size=4).map(tuple)


def axis_of(shape):
    return st.integers(-len(shape), len(shape) - 1)


def axes_of(shape):
    """None, one axis, or a tuple of any number."""
    if not shape:
        return st.sampled_from([None, ()])
    several = st.lists(axis_of(shape), unique_by=lambda axis: axis % len(shape)).map(tuple)
    return st.none() | axis_of(shape) | several


SEEDS = st.integers(0, 99)


def scattered(xp, values, dtype=None):
    """`values` as a view that is transposed, reversed and has gaps."""
    base = np.stack([np.zeros_like(values.T), np.flip(values.T)], axis=-1)
    return xp.asarray(base, dtype=dtype)[(*[slice(None, None, -1)] * values.ndim, 1, ...)].T


def compare(xp, function, *arguments, dtype=None, expected=None, ulps=0, scale=0.0, views=False):
    """`function(xp, *arguments)` gives what `function(np, *arguments)` does, on every route.

    `dtype` matters where it is bfloat16, which float32 arguments and results then stand for. The
    error may be `ulps` times TOLERANCE, relative to each value plus `scale`. With `views`, the
    arguments are not contiguous.
    """

    def name(values):
        is_bfloat16 = dtype == "bfloat16" and values.dtype == np.float32
        return "bfloat16" if is_bfloat16 else values.dtype.name

    def converted(value):
        if not isinstance(value, np.ndarray):
            return value
        if views:
            return scattered(xp, value, name(value))
        return xp.asarray(value, dtype=name(value))

    if expected is None:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            expected = function(np, *arguments)
    for label, result in results_by_route(lambda: function(xp, *map(converted, arguments))):
        several = isinstance(expected, tuple)
        for actual, wanted in (
            zip(result, expected, strict=True) if several else [(result, expected)]
        ):
            wanted = np.asarray(wanted)
            assert (actual.shape, actual.dtype.name) == (wanted.shape, name(wanted)), label
            tolerance = ulps * TOLERANCE.get(name(wanted), 0)
            wanted = on_host(wanted, name(wanted))
            _assert_close(np.asarray(actual), wanted, tolerance, scale, label, arguments)


def _assert_close(actual, expected, tolerance, scale, label, arguments):
    with np.errstate(all="ignore"):
        right = (actual == expected) | ((actual != actual) & (expected != expected))
        if tolerance:
            floor = np.finfo(expected.dtype).tiny
            allowed = tolerance * (np.abs(expected) + scale) + floor
            right |= np.isfinite(expected) & (np.abs(actual - expected) <= allowed)
        if expected.dtype.kind == "f" and not scale:
            right &= (expected != 0) | (np.signbit(actual) == np.signbit(expected))
    if not right.all():
        inputs = [x[~right][:6] for x in arguments if np.shape(x) == right.shape and np.ndim(x)]
        pytest.fail(
            f"{label}: {np.sum(~right)} of {right.size} are wrong: got {actual[~right][:6]},"
            f" expected {expected[~right][:6]}, from {inputs}"
        )


def assert_refused(xp, name, arguments, options, mentions, error=None):
    """The call raises NumPy's exception, or `error`, naming the op and what is wrong."""

    def call(namespace):
        function = namespace
        for part in name.split("."):
            function = getattr(function, part)
        arrays = [namespace.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments]
        return function(*arrays, **options)

    with pytest.raises(Exception) as ours:
        call(xp)
    if error is None:
        with pytest.raises(Exception) as numpys:
            call(np)
        error = next(kind for kind in numpys.type.__mro__ if kind.__name__ in _PUBLIC_ERRORS)
    assert isinstance(ours.value, error), ours.value
    assert str(ours.value).startswith(f"{name}: ")
    assert mentions in str(ours.value)


_PUBLIC_ERRORS = [
    "AxisError",
    "LinAlgError",
    "TypeError",
    "ValueError",
    "IndexError",
    "OverflowError",
]
