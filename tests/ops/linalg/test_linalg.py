"""The linalg extension gives NumPy's results, and raises as NumPy does. See test_accuracy.py."""

import numpy as np
import pytest
from every_route import is_gpu
from samples import assert_refused, compare, sample

from mlxbackend import MLXBackend

DTYPES = ["int32", "float32", "float64", "complex64", "complex128"]
OF_SQUARE = ["cholesky", "det", "slogdet", "eigh", "eigvalsh", "inv"]
OF_ANY = ["qr", "svd", "svdvals", "pinv", "diagonal", "trace", "matrix_transpose"]
ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def calling(name, **options):
    return lambda xp, *arrays: getattr(xp.linalg, name)(*arrays, **options)


def decomposing(device, name, **options):
    """A GPU's vectors have phases of their own, so there they are compared by what they rebuild."""

    def rebuilt(xp, x):
        *left, values, right = xp.linalg.svd(x, **options) if name == "svd" else xp.linalg.eigh(x)
        left, right = (left[0], right) if left else (right, xp.conj(right).mT)
        size = values.shape[-1]
        products = xp.conj(left).mT @ left, right @ xp.conj(right).mT
        whole = (left[..., :size] * values[..., None, :]) @ right[..., :size, :]
        return (
            values,
            *[one + 1 for one in products],
            whole + xp.sum(values, axis=-1)[..., None, None],
        )

    return rebuilt if is_gpu(device) and name in ("svd", "eigh") else calling(name, **options)


def slack(xp):
    """NumPy computes float32 in float64, and LAPACK's own rounding is not a GPU's."""
    return 4 if is_gpu(xp) else 1


def positive_definite(shape, dtype):
    x = sample(shape, dtype)
    return x @ x.conj().mT + 50 * np.eye(shape[-1], dtype=dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(4, 4), (2, 1, 3, 3), (1, 1), (0, 0), (0, 2, 2)])
def test_functions_of_square_matrices(xp, dtype, shape):
    x = positive_definite(shape, dtype)
    calls = [*[decomposing(xp, name) for name in OF_SQUARE], calling("cholesky", upper=True)]
    calls += [lambda xp, x, n=n: xp.linalg.matrix_power(x, n) for n in (-2, 0, 1, 3)]
    for call in calls:
        compare(xp, call, x, ulps=8 * slack(xp), scale=1e-3, views=True)
    for right in (shape[-1:], (shape[-1], 2), shape):
        compare(xp, calling("solve"), x, sample(right, "float32"), ulps=slack(xp), scale=1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 4), (1, 1), (3, 0), (0, 2, 3)])
def test_functions_of_any_matrices(xp, dtype, shape):
    if dtype == "int32" and 0 in shape:
        dtype = "float64"  # For these alone, NumPy's pseudo-inverse holds integers.
    calls = [*[decomposing(xp, name) for name in OF_ANY], calling("qr", mode="complete")]
    calls += [decomposing(xp, "svd", full_matrices=False), calling("trace", dtype="complex128")]
    calls += [calling(name, offset=k) for name in ("diagonal", "trace") for k in (-1, 2, 9)]
    for call in calls:
        compare(xp, call, sample(shape, dtype), ulps=4 * slack(xp), scale=1, views=True)
    full_rank = np.full(shape[:-2], min(shape[-2:]))  # NumPy 2.3 raises for an empty matrix.
    compare(xp, calling("matrix_rank"), sample(shape, dtype), expected=full_rank, views=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_eigenvalues_are_always_complex(xp, dtype):
    for x in (sample((2, 4, 4), dtype), np.eye(2, dtype=dtype)):
        wanted = np.result_type(x, np.complex64)
        values, vectors = (part.astype(wanted) for part in np.linalg.eig(x))
        compare(xp, calling("eig"), x, expected=(values, vectors), ulps=4, scale=1)
        compare(xp, calling("eigvals"), x, expected=values, ulps=8, scale=10)


def test_rank_and_pseudo_inverse_drop_small_singular_values(xp):
    x = np.stack([np.diag([1, 1e-3, 0]), np.diag([5, 1, 1e-2]), np.zeros((3, 3))])
    for name in ("matrix_rank", "pinv"):
        for rtol in (None, 0.1, np.array([1e-2, 1e-4, 1])):
            compare(xp, calling(name, rtol=rtol), x, ulps=4, scale=1)


@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
@pytest.mark.parametrize("order", [2, 1, 0, -1, 3, 0.5, np.inf, -np.inf])
def test_vector_norms(xp, dtype, order):
    for shape, axis in [((2, 3, 4), None), ((2, 3, 4), (2, 0)), ((2, 3), -1), ((), None)]:
        call = calling("vector_norm", ord=order, axis=axis, keepdims=axis == -1)
        compare(xp, call, sample(shape, dtype), ulps=4, views=True)
    if order >= 0:
        compare(xp, calling("vector_norm", ord=order, axis=0), sample((0, 2), dtype))


@pytest.mark.parametrize("order", [2, 1, 0, -1, 3, np.inf, -np.inf])
def test_vector_norms_of_special_values(xp, order):
    x = np.float32([[0, 0], [0, 2], [np.inf, 1], [np.nan, 1], [-np.inf, np.inf]])
    compare(xp, calling("vector_norm", ord=order, axis=1), x, ulps=2)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", ORDERS)
def test_matrix_norms(xp, dtype, order):
    for shape, keepdims in [((4, 3), False), ((2, 3, 5), True), ((0, 2, 2), False)]:
        call = calling("matrix_norm", ord=order, keepdims=keepdims)
        compare(xp, call, sample(shape, dtype), ulps=4)


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
def test_products_of_vectors(xp, dtype):
    a, b = sample((2, 3, 1), dtype), sample((3, 4), dtype, 1)
    options = {"ulps": 1, "scale": 4, "views": True}
    for name in ("cross", "vecdot"):
        compare(xp, calling(name, axis=-2), a, b, **options)
    compare(xp, calling("outer"), a.ravel(), b.ravel(), **options)
    compare(xp, calling("matmul"), a.mT, b, **options)
    compare(xp, calling("tensordot", axes=([1], [0])), a, b, **options)


AWKWARD = {
    "singular": [[1, 2], [2, 4]],
    "zero": [[0, 0], [0, 0]],
    "indefinite": [[1, 2], [2, 1]],
    "nan": [[1, np.nan], [np.nan, 1]],
    "inf": [[np.inf, 1], [1, 1]],
    "one bad in a stack": [[[2, 0], [0, 2]], [[0, 0], [0, 0]]],
}


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_matrices_raise_every_time_or_give_numpys_values(xp, kind, dtype):
    """What a GPU makes of infs and NaNs is not LAPACK's. test_accuracy.py has that."""
    x = np.array(AWKWARD[kind], dtype)
    xp = MLXBackend("cpu") if is_gpu(xp) and not np.isfinite(x).all() else xp
    for name in [*OF_SQUARE, "qr", "solve", "matrix_power"]:
        arguments = [x, *{"solve": [np.ones(2, dtype)], "matrix_power": [-1]}.get(name, [])]
        try:
            with np.errstate(all="ignore"):
                getattr(np.linalg, name)(*arguments)
        except np.linalg.LinAlgError:
            for _ in range(2):
                if xp.empty(0).device.kind == "gpu":  # There the error may wait for a read.
                    with pytest.raises(np.linalg.LinAlgError, match="linalg"):
                        calling(name)(xp, xp.asarray(x), *arguments[1:]).tolist()
                else:
                    assert_refused(xp, f"linalg.{name}", arguments, {}, "", np.linalg.LinAlgError)
        else:
            compare(xp, decomposing(xp, name), *arguments, ulps=4, scale=1)


@pytest.mark.parametrize("name", ["eig", "eigvals", "svd", "svdvals", "pinv", "matrix_rank"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_iterations_refuse_what_is_not_finite(xp, name, value):
    x = np.float32([[value, 1, 2], [3, 4, 5], [6, 7, 9]])
    assert_refused(xp, f"linalg.{name}", [x], {}, "infs or NaNs", xp.linalg.LinAlgError)


@pytest.mark.parametrize(
    ("name", "shapes", "options", "mentions"),
    [
        *[(name, [(2, 3)], {}, "(2, 3)") for name in [*OF_SQUARE, "eig", "eigvals"]],
        *[(name, [(3,)], {}, "(3,)") for name in ["qr", "svd", "svdvals", "pinv", "trace"]],
        ("solve", [(2, 2), (3,)], {}, "(3,)"),
        ("solve", [(2, 2, 2), (3, 2, 2)], {}, "(3,"),
        ("qr", [(2, 2)], {"mode": "full!"}, "full!"),
        ("cross", [(3,), (4,)], {}, "(4,)"),
        ("cross", [(3,), (3,)], {"axis": 1}, "axis 1"),
        ("outer", [(2, 2), (2,)], {}, "(2, 2)"),
        ("vector_norm", [(3,)], {"axis": 1}, "axis 1"),
        ("vector_norm", [(3,)], {"ord": "fro"}, "fro"),
        ("vector_norm", [(0,)], {"ord": -np.inf}, "(0,)"),
        ("matrix_norm", [(2, 2)], {"ord": 3}, "3"),
        ("matrix_norm", [(3,)], {}, "(3,)"),
    ],
)
def test_bad_input_is_refused(xp, name, shapes, options, mentions):
    assert_refused(xp, f"linalg.{name}", [np.ones(s, "f4") for s in shapes], options, mentions)


def test_halves_and_fractional_powers_are_refused(xp):
    assert_refused(xp, "linalg.inv", [np.eye(2, dtype="f2")], {}, "float16")
    assert_refused(xp, "linalg.matrix_power", [np.eye(2), 0.5], {}, "float")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x * np.logspace(-3, 3, 16, dtype="f4"),
        lambda x: x + 3000,
        lambda x: x[:, [0, *range(15)]],
        lambda x: x * 1e-30,
        lambda x: x * 1e30,
    ],
)
def test_a_tall_matrix_stays_on_the_gpu_for_its_svd(gpu_xp, spoil):
    values = spoil(np.random.default_rng(0).normal(size=(2**14, 16)).astype("f4"))
    with gpu_xp.profile() as profile:
        factors = gpu_xp.linalg.svd(gpu_xp.asarray(values), full_matrices=False)
    assert ("linalg.qr_factors", "kernel") in [(row.op, row.route) for row in profile.rows]
    u, s, vh = (np.asarray(one, np.float64) for one in factors)
    expected = np.linalg.svdvals(values.astype(np.float64))
    np.testing.assert_allclose(s, expected, rtol=2e-5, atol=2e-7 * expected[0])
    # Reflections leave a rounding of the whole norm in the first rows, as LAPACK's do.
    limit = max(1e-5 * np.abs(values).max().item(), 2**-23 * expected[0])
    np.testing.assert_allclose(u * s @ vh, values, atol=limit)
    np.testing.assert_allclose(u.T @ u, np.eye(16), atol=2e-5)
