"""The decompositions' gradients, against central differences of NumPy's in 64 bits."""

import numpy as np
import pytest

from mlxbackend import TraceError


def adjoint(xp, x):
    return xp.conj(x.mT)


def positive(xp, x):
    return x @ adjoint(xp, x) + xp.eye(x.shape[-2], dtype=x.dtype)


def projectors(xp, left, right):
    """Outer products of vectors, which are free of the sign or the phase that LAPACK chose."""
    return left[..., :, None, :] * xp.conj(right)[..., None, :, :]


def eigh(xp, x):
    values, vectors = xp.linalg.eigh(positive(xp, x))
    return values, projectors(xp, vectors, vectors)


def svd(xp, x):
    u, s, vh = xp.linalg.svd(x, full_matrices=False)
    return s, projectors(xp, u, adjoint(xp, vh))


SQUARE = {
    "inv": lambda xp, x: [xp.linalg.inv(x)],
    "solve": lambda xp, x: [xp.linalg.solve(x, x[0, :, :2] ** 2), xp.linalg.solve(x[1], x**2)],
    "solve for a vector": lambda xp, x: [xp.linalg.solve(x, x[0, 0] ** 2)],
    "det": lambda xp, x: [xp.linalg.det(x)],
    "slogdet": lambda xp, x: xp.linalg.slogdet(x),
    "matrix_power": lambda xp, x: [xp.linalg.matrix_power(x, -2)],
}
ANY_SHAPE = {
    "cholesky": lambda xp, x: [xp.linalg.cholesky(positive(xp, x), upper=u) for u in (False, True)],
    "eigh": lambda xp, x: eigh(xp, x if x.shape[-2] <= x.shape[-1] else x.mT),
    "eigvalsh": lambda xp, x: [xp.linalg.eigvalsh(positive(xp, x))],
    "qr": lambda xp, x: xp.linalg.qr(x),
    "svd": svd,
    "singular values": lambda xp, x: [xp.linalg.svdvals(x), xp.linalg.svd(x)[1]],
    "pinv": lambda xp, x: [xp.linalg.pinv(x)],
}
CASES = [(name, (2, 3, 3)) for name in SQUARE | ANY_SHAPE]
CASES += [(name, shape) for name in ANY_SHAPE for shape in [(4, 2), (2, 4)]]


def sample(shape, dtype, seed):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imag if dtype == "complex64" else real).astype(dtype)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize(("name", "shape"), CASES, ids=str)
def test_gradient_and_jvp(xp, name, shape, dtype):
    def loss(xp, x):
        total = 0
        for seed, part in enumerate((SQUARE | ANY_SHAPE)[name](xp, x)):
            weights = xp.asarray(sample(part.shape, dtype, seed + 2))
            total = total + xp.sum((part * weights).real)
        return total

    x, direction = sample(shape, dtype, 0), sample(shape, dtype, 1)
    wide, step = x.astype(np.result_type(dtype, "f8")), direction * np.float64(1e-6)
    slope = (loss(np, wide + step) - loss(np, wide - step)) / 2e-6
    close = pytest.approx(slope, rel=1e-6 if dtype == "float64" else 2e-3)
    gradient = xp.grad(lambda x: loss(xp, x))(xp.asarray(x))
    assert np.vdot(np.asarray(gradient), direction).real == close
    assert (
        float(xp.jvp(lambda x: loss(xp, x), [xp.asarray(x)], [xp.asarray(direction)])[1]) == close
    )


def test_a_singular_matrix_has_cofactors(xp):
    gradient = xp.grad(xp.linalg.det)(xp.asarray([[1.0, 2], [2, 4]], dtype=xp.float64))
    np.testing.assert_allclose(np.asarray(gradient), [[4, -2], [-2, 1]], atol=1e-12)


def test_equal_values_do_no_harm_while_their_vectors_are_unused(xp):
    for values in (lambda x: xp.linalg.eigh(x)[0], lambda x: xp.linalg.svd(x)[1]):
        gradient = xp.grad(lambda x: xp.sum(values(x)))(xp.eye(3))  # noqa: B023
        np.testing.assert_allclose(np.asarray(gradient), np.eye(3), atol=1e-6)


def test_a_second_derivative(xp):
    def log_det(t):
        return xp.linalg.slogdet(t * xp.eye(3, dtype=xp.float64)).logabsdet

    assert float(xp.grad(xp.grad(log_det))(xp.asarray(2.0, dtype=xp.float64))) == pytest.approx(
        -0.75
    )


def test_what_has_no_gradient_names_itself(xp):
    x = xp.asarray(sample((3, 2), "float32", 0))
    with pytest.raises(TraceError, match=r"linalg\.svd: the vectors that complete"):
        xp.grad(lambda x: xp.sum(xp.linalg.svd(x).U))(x)
    with pytest.raises(TraceError, match=r"linalg\.eigvals"):
        xp.grad(lambda x: xp.sum(xp.linalg.eigvals(x[:2]).real))(x)


def total(xp, name):
    def loss(x):
        parts = enumerate((SQUARE | ANY_SHAPE)[name](xp, x))
        return sum(xp.sum(y * xp.asarray(sample(y.shape, "float64", i + 2))) for i, y in parts)

    return loss


@pytest.mark.parametrize(("name", "shape"), CASES, ids=str)
def test_values_and_gradients_under_compile_and_vmap_are_the_eager_ones(xp, name, shape):
    loss, batch = total(xp, name), xp.asarray(sample((2, *shape), "float64", 0))
    both = xp.value_and_grad(loss)
    expected = [np.stack(each) for each in zip(*map(both, batch), strict=True)]
    compiled = xp.compile(both)
    results = {
        "compile": [np.stack(each) for each in zip(*map(compiled, batch), strict=True)],
        "vmap of grad": xp.vmap(both)(batch),
        "grad of vmap": [xp.vmap(loss)(batch), xp.grad(lambda x: xp.sum(xp.vmap(loss)(x)))(batch)],
    }
    for label, result in results.items():
        for actual, wanted in zip(result, expected, strict=True):
            np.testing.assert_allclose(np.asarray(actual), wanted, 1e-7, 1e-9, err_msg=label)


@pytest.mark.parametrize("shape", [(4, 2), (2, 4), (3, 3)])
def test_the_full_factors_under_compile(xp, shape):
    x = xp.asarray(sample(shape, "float32", 0))
    q, r = xp.compile(lambda x: xp.linalg.qr(x, mode="complete"))(x)
    u, s, vh = xp.compile(xp.linalg.svd)(x)
    for basis, length in [(q, shape[0]), (u, shape[0]), (vh, shape[1])]:
        np.testing.assert_allclose(basis @ basis.T, np.eye(length), atol=1e-5)
    for product in (q @ r, (u[:, : len(s)] * s) @ vh[: len(s)]):
        np.testing.assert_allclose(product, x, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        ("inv", [[1, 2], [2, 4]]),
        ("cholesky", [[1, 2], [2, 1]]),
        ("cholesky", [[1, 0], [0, np.nan]]),
        ("svdvals", [[1, np.inf], [2, 1]]),
        ("eigvalsh", [[1, 0], [np.nan, 1]]),
    ],
)
@pytest.mark.parametrize("transform", ["compile", "vmap"])
def test_a_bad_matrix_in_a_trace_raises_when_the_result_is_read(xp, transform, name, bad):
    function = getattr(xp, transform)(getattr(xp.linalg, name))
    with pytest.raises(np.linalg.LinAlgError):
        np.asarray(function(xp.asarray([np.eye(2), bad], dtype=xp.float32)))
    assert np.isfinite(function(xp.asarray([np.eye(2)] * 2, dtype=xp.float32))).all()


def test_under_compile_a_singular_matrix_has_cofactors_and_arbitrary_vectors_give_nan(xp):
    gradient = xp.compile(xp.grad(xp.linalg.det))(xp.asarray([[1, 2], [2, 4]], dtype=xp.float64))
    np.testing.assert_allclose(np.asarray(gradient), [[4, -2], [-2, 1]], atol=1e-12)
    of_basis = xp.compile(xp.grad(lambda x: xp.sum(xp.linalg.svd(x).U)))
    assert np.isnan(of_basis(xp.asarray(sample((3, 2), "float32", 0)))).all()


def test_lu_has_a_gradient_where_only_its_last_pivot_is_zero(xp):
    """That pivot is d - c b / a. At an earlier one of zero the factors jump, and it is NaN."""
    slope = xp.grad(lambda x: xp.linalg.lu_factor(x)[0][1, 1])
    np.testing.assert_allclose(slope(xp.asarray([[2.0, 4], [1, 2]])), [[1, -0.5], [-2, 1]], 1e-6)
    assert np.isnan(np.asarray(slope(xp.zeros((2, 2))))).any()
