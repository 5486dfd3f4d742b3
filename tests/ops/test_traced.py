"""Ops give the right gradient under `grad`, and their eager values under `vmap` and `compile`."""

from contextlib import nullcontext

import numpy as np
import pytest
from every_route import results_by_route
from samples import TRANSCENDENTAL

from mlxbackend import TraceError, compile, forbid_fallback, grad, jvp, vmap

ANALYTIC = [
    *TRANSCENDENTAL,
    "reciprocal",
    "square",
    "negative",
    "positive",
    "abs",
    "sign",
    "conj",
    "real",
    "imag",
    "round",
]
#: Away from kinks, jumps and ties, also in the quotients of the two rows.
X = np.array([[0.31, -0.83, 0.57, -0.22], [0.74, 0.46, -0.13, -0.93]])
WEIGHTS = np.cos(np.arange(1, 200))


def unary(name):
    shift = {"acosh": 2, **dict.fromkeys(["sqrt", "log", "log2", "log10"], 1)}.get(name, 0)
    return lambda xp, x: getattr(xp, name)(x + shift)


def binary(name):
    return lambda xp, x: getattr(xp, name)(x[0] + (name == "pow"), x[1, :, None])


def of_complex(function):
    def call(xp, x):
        z = xp.astype(x, xp.complex128 if x.dtype == xp.float64 else xp.complex64)
        return function(xp, z + 1j * xp.flip(z))

    return call


def written(key):
    def call(xp, x):
        y = x * x
        y[key(xp, x)] = xp.sin(x[0, :3])
        return y

    return call


def masked_fill(xp, x):
    y = x * x
    y[x > 0] = x[0, 1]
    return y


def indices(xp, *values):
    return xp.asarray(values)


def integers(xp, x):
    return xp.astype(x * 10, xp.int32)


REAL = {
    **{name: unary(name) for name in [*ANALYTIC, "ceil", "floor", "trunc"]},
    **{
        name: binary(name)
        for name in [
            "add",
            "subtract",
            "multiply",
            "divide",
            "floor_divide",
            "remainder",
            "pow",
            "maximum",
            "minimum",
            "logaddexp",
            "atan2",
            "hypot",
            "copysign",
            "nextafter",
        ]
    },
    **{
        f"{name} along {axis}": lambda xp, x, name=name, axis=axis: getattr(xp, name)(x, axis=axis)
        for name in [
            "sum",
            "prod",
            "mean",
            "var",
            "std",
            "max",
            "min",
            "cumulative_sum",
            "cumulative_prod",
            "sort",
            "diff",
        ]
        for axis in (0, 1)
    },
    "clip": lambda xp, x: xp.clip(x, -0.5, x[0, 2]),
    "cumulative_prod through zeros": lambda xp, x: xp.cumulative_prod(x - to_zeros(xp, x), axis=1),
    "prod through zeros": lambda xp, x: xp.prod(x - to_zeros(xp, x), axis=1),
    "descending sort": lambda xp, x: -np.sort(-x) if xp is np else xp.sort(x, descending=True),
    "argsort": lambda xp, x: xp.take_along_axis(x, xp.argsort(x, axis=1), axis=1),
    "argmax": lambda xp, x: x * xp.astype(xp.argmax(x, axis=0) - xp.argmin(x), x.dtype),
    "searchsorted": lambda xp, x: x * xp.astype(xp.searchsorted(xp.sort(x[0]), x[1]), x.dtype),
    "isin": lambda xp, x: xp.where(xp.isin(integers(xp, x), indices(xp, 3, -2)), x * x, x),
    "isin of floats": lambda xp, x: xp.where(xp.isin(x, x[0]), x * x, x),
    "signbit": lambda xp, x: xp.where(xp.signbit(x) & xp.isfinite(x), x * x, x),
    "count_nonzero": lambda xp, x: x * xp.astype(xp.count_nonzero(x > 0, axis=0), x.dtype),
    "integer matmul": lambda xp, x: x * xp.astype(integers(xp, x) @ integers(xp, x[0]), x.dtype)[0],
    "integer arithmetic": lambda xp, x: (
        x * xp.astype((integers(xp, x) // 3 + integers(xp, x) % 4) ** 3 >> 1 << 2, x.dtype)
    ),
    "matmul": lambda xp, x: x @ x.T @ x[:, 0],
    "vecdot": lambda xp, x: xp.vecdot(x, x[0]),
    "tensordot": lambda xp, x: xp.tensordot(x, x, axes=([0], [0])),
    "vector_norm": lambda xp, x: sum(xp.linalg.vector_norm(x, ord=p) for p in (1, 2, 3, np.inf)),
    "cross": lambda xp, x: xp.linalg.cross(x[0, :3], x[1, 1:]),
    "trace": lambda xp, x: xp.linalg.trace(xp.linalg.matrix_power(x[:, :2], 3)),
    "gather": lambda xp, x: x[indices(xp, 1, 1, 0), indices(xp, 2, 2, -1)],
    "gather by computed indices": lambda xp, x: xp.take(x[0], xp.abs(integers(xp, x[1])) % 4),
    "scatter": written(lambda xp, x: (indices(xp, 1, 0, 1), indices(xp, 2, 0, 2))),
    "masked fill": masked_fill,
}
COMPLEX = {
    **{name: unary(name) for name in ANALYTIC},
    **{name: binary(name) for name in ["add", "multiply", "divide", "pow"]},
    **{
        name: lambda xp, z, name=name: getattr(xp, name)(z, axis=1)
        for name in ["sum", "prod", "mean", "var", "cumulative_sum", "cumulative_prod"]
    },
    "matmul": lambda xp, z: z @ z.T,
    "vecdot": lambda xp, z: xp.vecdot(z, z[0]),
    "fft": lambda xp, z: xp.fft.fft(z, n=5) + xp.fft.ifft(z, n=3, norm="ortho")[:, :1],
    "rfft": lambda xp, z: xp.fft.rfft(z.real) + xp.fft.rfft(z.imag, n=5, norm="forward"),
    "irfft": lambda xp, z: xp.fft.irfft(z) + xp.fft.hfft(z, n=5)[:, :1],
    "gather": REAL["gather"],
    "scatter": REAL["scatter"],
}
FIXED_SHAPE = REAL | {f"complex {name}": of_complex(call) for name, call in COMPLEX.items()}
DATA_DEPENDENT = {
    "nonzero": lambda xp, x: x[xp.nonzero(x > 0)],
    "getitem": lambda xp, x: x[x > 0],
    "setitem": written(lambda xp, x: x > 0.4),
    "repeat": lambda xp, x: xp.repeat(x, xp.abs(integers(xp, x[0])), axis=1),
    "unique_values": lambda xp, x: xp.sort(xp.unique_values(x)),
    "unique_counts": lambda xp, x: xp.unique_counts(x).values,
    "unique_inverse": lambda xp, x: xp.unique_inverse(x).values,
    "unique_all": lambda xp, x: xp.unique_all(x).values,
}


def to_zeros(xp, x):
    """Subtracting this leaves one zero in the first row, and two in the second."""
    return xp.asarray(X * [[0, 1, 0, 0], [1, 0, 1, 0]], dtype=x.dtype)


def loss(xp, result):
    """A real number that each part of each element changes by a different amount."""
    flat = xp.reshape(result, (-1,))
    parts = xp.concat([xp.real(flat), xp.imag(flat)])
    return xp.sum(parts * xp.asarray(WEIGHTS[: parts.size], dtype=parts.dtype))


def finite_differences(function, x):
    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [loss(np, function(np, x + h)) - loss(np, function(np, x - h)) for h in steps]
    return np.reshape(slopes, x.shape) / 2e-6


@pytest.mark.parametrize("name", FIXED_SHAPE | DATA_DEPENDENT)
def test_gradients_match_finite_differences(xp, name):
    function = (FIXED_SHAPE | DATA_DEPENDENT)[name]
    expected = finite_differences(function, X)
    gradient = grad(lambda x: loss(xp, function(xp, x)))
    for dtype, tolerance in {"float32": 1e-4, "float64": 1e-7}.items():
        x = xp.asarray(X, dtype=dtype)
        for label, result in results_by_route(lambda x=x: gradient(x)):
            assert result.dtype == dtype
            np.testing.assert_allclose(result, expected, tolerance, tolerance, err_msg=label)
        _, slope = jvp(lambda x: loss(xp, function(xp, x)), [x], [x * x])
        np.testing.assert_allclose(slope, np.sum(expected * X * X), tolerance, 10 * tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FIXED_SHAPE | DATA_DEPENDENT)
def test_second_derivatives_match_finite_differences(xp, name, dtype):
    function, direction = (FIXED_SHAPE | DATA_DEPENDENT)[name], np.sin(X * 9)
    ahead, behind = (finite_differences(function, X + h * direction) for h in (1e-4, -1e-4))
    gradient = grad(lambda x: loss(xp, function(xp, x)))
    along = xp.asarray(direction, dtype=dtype)
    with on_device(dtype):
        result = grad(lambda x: xp.sum(gradient(x) * along))(xp.asarray(X, dtype=dtype))
    np.testing.assert_allclose(result, (ahead - behind) / 2e-4, rtol=1e-3, atol=1e-3)


def on_device(dtype):
    """float64 has a kernel for all of these, where float32 may have only the CPU's op."""
    return forbid_fallback() if dtype == "float64" else nullcontext()


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-4), ("float64", 1e-12)])
@pytest.mark.parametrize("name", FIXED_SHAPE)
def test_vmap_gives_the_values_of_a_loop(xp, name, dtype, rtol):
    function, batch = FIXED_SHAPE[name], np.stack([X, 0.9 * X[::-1], -X], axis=1)
    expected = np.stack([function(np, batch[:, i]) for i in range(3)])
    with on_device(dtype):
        result = vmap(lambda x: function(xp, x), in_axes=1)(xp.asarray(batch, dtype=dtype))
    np.testing.assert_allclose(result, expected, rtol=rtol, atol=rtol / 10)


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-4), ("float64", 1e-12)])
@pytest.mark.parametrize("name", FIXED_SHAPE)
def test_compile_gives_the_eager_values(xp, name, dtype, rtol):
    function = FIXED_SHAPE[name]
    compiled = compile(lambda x: function(xp, x))
    for x in (X, 0.9 * X[::-1]):  # The second call reuses the trace.
        with on_device(dtype):
            result = compiled(xp.asarray(x, dtype=dtype))
        np.testing.assert_allclose(result, function(np, x), rtol=rtol, atol=rtol / 10)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-7)])
@pytest.mark.parametrize("name", FIXED_SHAPE)
def test_grad_and_vmap_nest_in_either_order(xp, name, dtype, tolerance):
    function, batch = FIXED_SHAPE[name], np.stack([X, X + 0.01 * np.sin(X * 9)])
    expected = [finite_differences(function, one) for one in batch]
    x = xp.asarray(batch, dtype=dtype)

    def total(x):
        return loss(xp, function(xp, x))

    with on_device(dtype):
        results = vmap(grad(total))(x), grad(lambda x: xp.sum(vmap(total)(x)))(x)
    for result in results:
        np.testing.assert_allclose(result, expected, tolerance, tolerance)


@pytest.mark.parametrize("transform", [compile, vmap])
@pytest.mark.parametrize("name", DATA_DEPENDENT)
def test_a_shape_that_depends_on_the_data_is_refused_by_name(xp, name, transform):
    x = xp.asarray(X if transform is compile else X[None], dtype=xp.float32)
    with pytest.raises(TraceError, match=f"^{name}: .*no fixed output shape"):
        transform(lambda x: DATA_DEPENDENT[name](xp, x))(x)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda xp, x: xp.hypot(x, x), [0, 2**0.5]),
        (lambda xp, x: xp.abs(x * (3 + 4j)), [0, 5]),
        (lambda xp, x: x**0 + x**2 + x**3.0, [0, 5]),
        (lambda xp, x: xp.linalg.vector_norm(x[:, None], axis=1), [0, 1]),
    ],
)
def test_gradients_at_zero_are_finite(xp, function, expected):
    gradient, x = grad(lambda x: xp.sum(function(xp, x))), xp.asarray([0, 1], dtype=xp.float32)
    for label, result in results_by_route(lambda: gradient(x)):
        np.testing.assert_allclose(result, expected, rtol=1e-5, err_msg=label)
