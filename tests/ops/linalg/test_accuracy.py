"""A GPU's decompositions, by the ratios with which LAPACK tests its own, on awkward matrices."""

from contextlib import nullcontext

import numpy as np
import pytest
import scipy.linalg
from fake_cusolver import with_fake_libraries
from numpy.linalg import LinAlgError

from mlxbackend import MLXBackend, forbid_fallback
from mlxbackend.engines.mlx.processor import without_libraries
from mlxbackend.ops.linalg.methods import cholesky, common, lu, qr, spectral, triangular

#: LAPACK's own limit, in units of the side times the machine's epsilon.
THRESHOLD = 30
DTYPES = ["float32", "complex64", "float64", "complex128"]
EXTREMES = {"float32": 1e25, "float64": 1e250}
SMALL = [(1, 1), (2, 2), (3, 3), (4, 3), (2, 4)]
MIDDLING = [(7, 7), (13, 9), (32, 32), (21, 31)]
LARGE = [(33, 33), (67, 45), (129, 129), (300, 300), (2100, 5), (2500, 70), (150, 333)]


def random_basis(rng, size, width, dtype):
    real, imag = rng.normal(size=(2, size, width))
    return np.linalg.qr(real + 1j * imag if "complex" in dtype else real).Q


def awkward(shape, dtype, *, hermitian=False, regular=False):
    """A stack with one matrix of each kind. If `regular` and `hermitian`, all are definite."""
    rng, (rows, columns), size = np.random.default_rng(shape), shape, min(shape)
    eps, line = np.finfo(dtype).eps, np.linspace(0, 1, size)

    def with_values(values):
        left = random_basis(rng, rows, size, dtype)
        right = left if hermitian else random_basis(rng, columns, size, dtype)
        signs = rng.choice([-1, 1], size) if hermitian and not regular else 1
        return (left * values * signs) @ right.conj().T

    plain, extreme = with_values(1 + line), EXTREMES[np.finfo(dtype).dtype.name]
    grades = [(eps**0.5) ** np.linspace(0, 1, length) for length in shape]
    stack = [
        plain,
        with_values((1e3 * eps) ** line),
        with_values(1 + eps * rng.integers(4, size=size)),
        grades[0][:, None] * plain * grades[1],
        plain * extreme,
        plain / extreme,
        np.eye(*shape),
    ]
    if not regular:
        hilbert = 1 / (1 + np.add.outer(np.arange(rows), np.arange(columns)))
        stack += [with_values(line > 0.6), hilbert, np.ones(shape), np.zeros(shape)]
    stack = np.array(stack).astype(dtype)
    return (
        np.tril(stack, -1) + adjoint(np.tril(stack, -1)) + stack.real * np.eye(rows)
        if hermitian
        else stack
    )


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def wide(*arrays):
    return [x.astype(np.result_type(x, np.float64)) for x in map(np.asarray, arrays)]


def norm(x):
    return np.abs(x).sum(axis=-2).max(axis=-1)


def assert_small(error, scale, dtype, side):
    limit = THRESHOLD * side * float(np.finfo(dtype).eps) * scale
    assert (norm(error) <= limit).all(), norm(error) / np.maximum(limit, 1e-300) * THRESHOLD


def assert_orthonormal(q, dtype):
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), 1, dtype, q.shape[-2])


def check_factorings(xp, shape, dtype):
    a = awkward(shape, dtype)
    (exact,), side, size = wide(a), max(shape), min(shape)
    for mode in ("reduced", "complete")[: 1 + (side < 1000)]:
        q, r = wide(*xp.linalg.qr(xp.asarray(a), mode=mode))
        assert not np.tril(r, -1).any()
        assert_small(q @ r - exact, norm(exact), dtype, side)
        assert_orthonormal(q, dtype)
        assert_small(r[0] - np.linalg.qr(exact[0], mode).R, 2, dtype, side * size)  # The signs.

    factors, pivots = map(np.asarray, xp.linalg.lu_factor(xp.asarray(a)))
    (factors,), swapped = wide(factors), exact.copy()
    for matrix, rows in zip(swapped, pivots, strict=True):
        for k, other in enumerate(rows):
            matrix[[k, other]] = matrix[[other, k]]
    lower = np.tril(factors, -1)[..., :size] + np.eye(shape[0], size)
    assert np.abs(lower).max() <= 2**0.5 + 1e-6
    assert_small(lower @ np.triu(factors)[..., :size, :] - swapped, norm(exact), dtype, side)


def check_solves(xp, side, dtype):
    a, definite = (
        awkward((side, side), dtype, hermitian=one, regular=True) for one in (False, True)
    )
    definite = definite.astype(dtype)
    (factor,) = wide(xp.linalg.cholesky(xp.asarray(np.tril(definite))))
    assert not np.triu(factor, 1).any()
    assert_small(factor @ adjoint(factor) - definite, norm(*wide(definite)), dtype, side)

    b = awkward((side, 3), dtype)[0]

    def assert_solves(matrix, x, given=b):
        matrix, x = wide(matrix, x)
        assert_small(matrix @ x - given, norm(matrix) * norm(x), dtype, side)

    ours, columns = xp.asarray(a), xp.asarray(b)
    assert_solves(a, xp.linalg.solve(ours, columns))
    assert_solves(a, xp.linalg.solve(ours, columns[:, 0])[..., None], b[:, :1])
    assert_solves(a, xp.linalg.inv(ours), np.eye(side))
    assert_solves(adjoint(a), xp.linalg.lu_solve(xp.linalg.lu_factor(ours), columns, trans=2))
    triangles = xp.asarray(factor.astype(dtype))
    assert_solves(definite, xp.linalg.cho_solve((triangles, True), columns))
    assert_solves(factor.mT, xp.linalg.solve_triangular(triangles, columns, "T", lower=True))

    tame = [0, 2, 4, 5, 6]
    sign, logarithm = wide(*xp.linalg.slogdet(ours))
    wanted, tolerance = np.linalg.slogdet(*wide(a[tame])), THRESHOLD * side * np.finfo(dtype).eps
    np.testing.assert_allclose(sign[tame], wanted.sign, atol=tolerance)
    np.testing.assert_allclose(logarithm[tame], wanted.logabsdet, tolerance, tolerance)
    np.testing.assert_allclose(xp.linalg.det(ours[2]), np.linalg.det(*wide(a[2])), tolerance)


def check_spectra(xp, shape, dtype):
    a = awkward(shape, dtype)
    (exact,), side, size = wide(a), max(shape), min(shape)
    for is_full in (False, True)[: 1 + (side < 1000)]:
        u, s, vh = wide(*xp.linalg.svd(xp.asarray(a), full_matrices=is_full))
        rebuilt = (u[..., :size] * s[:, None]) @ vh[:, :size]
        assert_small(rebuilt - exact, norm(exact), dtype, side)
        assert_orthonormal(u, dtype)
        assert_orthonormal(adjoint(vh), dtype)
        assert (np.diff(s, append=0) <= 0).all()
    (alone,) = wide(xp.linalg.svdvals(xp.asarray(a)))
    assert_small((alone - s)[:, None], s[:, 0], dtype, side)
    if side != size:
        return

    a = awkward(shape, dtype, hermitian=True).astype(dtype)
    (exact,), spoiled = wide(a), xp.asarray(np.where(np.tri(side), a, np.nan).astype(dtype))
    values, vectors, alone = wide(*xp.linalg.eigh(spoiled), xp.linalg.eigvalsh(spoiled))
    assert_small((vectors * values[:, None]) @ adjoint(vectors) - exact, norm(exact), dtype, side)
    assert_orthonormal(vectors, dtype)
    assert (np.diff(values) >= 0).all()
    assert_small((alone - values)[:, None], norm(exact), dtype, side)


def check_all(xp, shape, dtype, *, spectra=True):
    with forbid_fallback():
        check_factorings(xp, shape, dtype)
        if shape[0] == shape[1]:
            check_solves(xp, shape[0], dtype)
        if spectra:
            check_spectra(xp, shape, dtype)


def shapes_for(xp, dtype):
    """The simulator runs each thread in turn, and so takes fewer."""
    if xp.device.kind == "gpu":
        return SMALL + MIDDLING + LARGE
    return SMALL + {"float32": [(13, 9), (17, 17), (34, 3)], "complex64": [(7, 7)]}.get(dtype, [])


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_decomposition_is_as_accurate_as_lapacks(gpu_xp, dtype):
    for shape in shapes_for(gpu_xp, dtype):
        check_all(gpu_xp, shape, dtype)


def shrink_blocks(monkeypatch):
    """So that matrices which the simulator can take count as large."""
    monkeypatch.setattr(qr, "_slab_height", lambda columns: 4 * columns)
    for module in (cholesky, common, lu, qr, spectral, triangular):
        for name, size in (("BLOCK", 4), ("CORNER", 4), ("STRIP", 4), ("PANEL", 2)):
            monkeypatch.setattr(module, name, size, raising=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_so_are_the_blocked_methods(gpu_xp, monkeypatch, dtype):
    processor = gpu_xp.device._mlx_engine.processor
    shapes = [(129, 129), (300, 300), (600, 600), (2500, 70), (150, 333)]
    if processor.is_simulator:
        shapes = [(10, 10), (40, 2), (5, 11)] if "128" not in dtype else [(6, 6)]
        shrink_blocks(monkeypatch)
    with without_libraries(processor):
        for shape in shapes:
            check_all(gpu_xp, shape, dtype, spectra=False)


@pytest.fixture
def libraries(gpu_xp, monkeypatch):
    """CUDA's own, or in the simulator a fake of them."""
    processor = gpu_xp.device._mlx_engine.processor
    if not processor.is_simulator:
        yield None
        return
    shrink_blocks(monkeypatch)
    with with_fake_libraries(processor) as fake:
        yield fake


@pytest.mark.parametrize("dtype", DTYPES)
def test_so_are_cudas_libraries(gpu_xp, libraries, monkeypatch, dtype):
    """A stack with a huge or tiny matrix, as in the tests above, does not go to all of them."""
    monkeypatch.setitem(EXTREMES, np.finfo(dtype).dtype.name, 1e5)
    for shape in [(9, 9), (12, 9), (9, 10)] if libraries else [(600, 600), (2500, 70), (150, 333)]:
        check_all(gpu_xp, shape, dtype)
    for routine in ("potrf", "getrf", "getrs", "geqrf", "syevd", "gesvd", "gesvdp", "trsm"):
        assert not libraries or any(routine in name for name in libraries.calls)


@pytest.mark.parametrize(
    "fault", [lambda w, v: (w + 1, v * 1.01), lambda w, v: (w[::-1], v[:, ::-1])]
)
def test_eigenvalues_are_right_where_cusolver_is_not(gpu_xp, libraries, fault):
    a = np.ones((9, 9) if libraries else (300, 300), np.float32)
    if libraries:
        libraries.faults.append(fault)
    with forbid_fallback():
        values = gpu_xp.linalg.eigvalsh(gpu_xp.asarray(a))
    np.testing.assert_allclose(values, np.linalg.eigvalsh(a), atol=1e-5 * len(a))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_singular_matrix_has_an_svd_in_single_precision(gpu_xp, libraries, dtype):
    xp, side = MLXBackend(gpu_xp.device, precision="single"), 9 if libraries else 300
    with forbid_fallback():
        u, s, vh = wide(*xp.linalg.svd(xp.ones((side, side), dtype=dtype)))
    assert_small((u * s) @ vh - 1, side, dtype, side)
    assert_orthonormal(u, dtype)


@pytest.mark.parametrize(("dtype", "side"), [("float64", 3), ("complex64", 2)])
def test_single_columns_serve_where_no_kernel_runs(xp, dtype, side):
    a = awkward((side, side), dtype, hermitian=True, regular=True)[:3].astype(dtype)

    def results(linalg, a):
        # Of a Hermitian matrix, the last pivot is real but for rounding, which then picks its sign.
        turned = a * (1 + 0.5j) if dtype == "complex64" else a
        return *linalg.qr(turned), linalg.cholesky(a), linalg.solve(a, a[0]), linalg.det(a[0])

    compiled = xp.compile(lambda a: results(xp.linalg, a))(xp.asarray(a))
    for found, wanted in zip(compiled, results(np.linalg, a), strict=True):
        np.testing.assert_allclose(found, wanted, atol=2e-3 * np.abs(wanted).max())


def test_a_computed_matrix_of_one_element_is_solved_under_compile(xp):
    solve = xp.compile(lambda x: xp.linalg.solve(x @ x + xp.eye(1), x @ x - xp.eye(1)))
    for _ in range(20):
        np.testing.assert_allclose(solve(xp.asarray([[3.0]])), [[0.8]], 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("name", ["cholesky", "inv", "solve", "solve_triangular"])
def test_a_bad_matrix_raises_when_its_result_is_read(gpu_xp, name, dtype):
    on_gpu = gpu_xp.device.kind == "gpu"
    for count, side in [(40, 3), *[(2, 200), (20, 200)] * on_gpu]:
        a = np.tile(np.eye(side, dtype=dtype), (count, 1, 1))
        a[-1, 1] = a[-1, 0]
        operands = [gpu_xp.asarray(a)] * (1 + ("solve" in name))
        for _ in range(4):  # The last calls are planned.
            result = getattr(gpu_xp.linalg, name)(*operands)
            with pytest.raises(LinAlgError, match=rf"linalg\.{name}: .*(ingular|definite)"):
                (result + 1).tolist()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_infs_and_nans_end_and_spare_the_other_matrices(gpu_xp, dtype, bad):
    linalg, on_gpu = gpu_xp.linalg, gpu_xp.device.kind == "gpu"
    for count, side in [(33, 3), *[(40, 32), (40, 50), (2, 200)] * on_gpu]:
        a = np.tile(awkward((side, side), dtype, hermitian=True, regular=True)[0], (count, 1, 1))
        a[0, -1, 0] = bad
        x = gpu_xp.asarray(a.astype(dtype))
        for function in (linalg.eigh, linalg.eigvalsh, linalg.svd, linalg.svdvals, linalg.cholesky):
            with pytest.raises(LinAlgError):
                gpu_xp.eval(function(x))
        for result in (linalg.qr(x).R, linalg.lu_factor(x, check_finite=False)[0], linalg.expm(x)):
            is_finite = np.isfinite(np.asarray(result)).all(axis=(1, 2))
            assert is_finite.tolist() == [False] + [True] * (count - 1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_spectra_survive_steps_that_underflow(gpu_xp, dtype):
    for side in [6, *[100, 257] * (gpu_xp.device.kind == "gpu")]:
        line, tiny = np.arange(side), np.finfo(dtype).tiny ** 0.5
        bell = np.exp(-(np.subtract.outer(line, line) ** 2.0))
        faint = np.where(line % 5, 1, tiny / 1e3)
        for a in (
            bell,
            np.ones_like(bell) + np.eye(side),
            np.outer(faint, faint) + bell * (bell == 1),
        ):
            x = gpu_xp.asarray(a.astype(dtype))
            with forbid_fallback():
                values, vectors, alone = wide(*gpu_xp.linalg.eigh(x), gpu_xp.linalg.eigvalsh(x))
                (u, s, vh), singular = wide(*gpu_xp.linalg.svd(x)), gpu_xp.linalg.svdvals(x)
                q, r = wide(*gpu_xp.linalg.qr(x))
            for basis in (vectors, u, vh, q):
                assert_orthonormal(basis, dtype)
            for error in ((u * s) @ vh - a, q @ r - a, (s - np.asarray(singular))[None]):
                assert_small(error, norm(a), dtype, side)
            assert_small((vectors * values) @ vectors.T - a, norm(a), dtype, side)
            assert_small((alone - np.linalg.eigvalsh(a))[None], norm(a), dtype, side)


def test_a_determinant_overflows_only_if_it_must(gpu_xp):
    diagonals = np.array([[1e30, 1e30, 1e-35], [1e-30, -1e-30, 1e35], [1e30] * 3, [0, 1e30, 1e30]])
    with forbid_fallback():
        found = gpu_xp.linalg.det(gpu_xp.asarray(diagonals[:, None] * np.eye(3), dtype="float32"))
    np.testing.assert_allclose(found, [1e25, -1e-25, np.inf, 0], 1e-6)


def test_explain_says_why_one_small_matrix_goes_to_the_host(gpu_xp):
    one, many = (gpu_xp.ones(shape, dtype="float32") for shape in [(3, 3), (32, 3, 3)])
    assert "NumPy is faster on a few small matrices" in str(gpu_xp.explain("linalg.eigh", one))
    with gpu_xp.profile() as profile:
        gpu_xp.linalg.eigh(many)
    assert "host" not in [row.route for row in profile.rows]


@pytest.mark.parametrize("dtype", ["complex64", "float64"])
def test_without_libraries_lapack_takes_large_matrices_of_other_dtypes(gpu_xp, dtype):
    x = gpu_xp.asarray(np.tile(np.eye(40, dtype=dtype), (32, 1, 1)))
    with without_libraries(gpu_xp.device._mlx_engine.processor):
        assert "faster for this dtype" in str(gpu_xp.explain("linalg.inv", x))


@pytest.mark.parametrize("block", [nullcontext, forbid_fallback])
@pytest.mark.parametrize("dtype", DTYPES)
def test_scipys_functions_give_scipys_results(xp, dtype, block):
    a, b = awkward((4, 4), dtype)[0], awkward((4, 3), dtype)[0]
    calls = [
        *[
            lambda linalg, a, b, one=one: linalg.solve_triangular(a, b, *one)
            for one in [(), ("T", True), (2, False, True), ("C", True), (0, True, True)]
        ],
        lambda linalg, a, b: linalg.solve_triangular(a, b[:, 0]),
        *[lambda linalg, a, b, one=one: linalg.cho_solve((a, one), b) for one in (False, True)],
        *[lambda linalg, a, b, i=i: linalg.lu_factor(b)[i] for i in (0, 1)],
        *[
            lambda linalg, a, b, one=one: linalg.lu_solve(linalg.lu_factor(a), b, one)
            for one in range(3)
        ],
        *[lambda linalg, a, b, one=one: linalg.expm(a * one) for one in (0, 1e-3, 1, 20)],
    ]
    for call in calls:
        wanted = call(scipy.linalg, a, b)
        with block():
            found = np.asarray(call(xp.linalg, xp.asarray(a), xp.asarray(b)))
        assert found.dtype == wanted.dtype
        tolerance = 2000 * np.finfo(dtype).eps * np.abs(wanted).max()
        np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)


def test_expm_keeps_its_digits_far_from_normal_matrices_and_beside_larger_ones(xp):
    a = np.array([[[1, 1e8], [0, -1]], [[0, 1e-3], [-1e-3, 0]], [[-800, 0], [1, -1]]])
    np.testing.assert_allclose(xp.linalg.expm(xp.asarray(a)), scipy.linalg.expm(a), 1e-12, 1e-300)


def test_expm_under_compile_refuses_a_norm_past_its_limit(xp):
    exponential = xp.compile(xp.linalg.expm)
    np.testing.assert_allclose(exponential(xp.asarray([[-50.0]])), [[np.exp(-50)]], 1e-4)
    with pytest.raises(ValueError, match="1e10"):
        exponential(xp.asarray([[-1e12]])).tolist()


def test_scipys_functions_refuse_what_scipy_does(xp):
    eye, spoiled, linalg = xp.eye(2), xp.asarray([[1, np.nan], [0, 1]]), xp.linalg
    for call, complaint in [
        (lambda: linalg.solve_triangular(spoiled, eye), "infs or NaNs"),
        (lambda: linalg.cho_solve((eye, True), spoiled), "infs or NaNs"),
        (lambda: linalg.lu_factor(spoiled)[0], "infs or NaNs"),
        (lambda: linalg.lu_solve((eye, xp.asarray([0, 2])), eye), "piv must hold rows"),
        (lambda: linalg.lu_solve((eye, xp.asarray([0])), eye), "piv must be integers"),
        (lambda: linalg.solve_triangular(eye, eye, trans=3), "trans"),
        (lambda: linalg.solve_triangular(eye, xp.ones(3)), "linear system"),
        (lambda: linalg.expm(xp.ones((2, 3))), "square"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            call().tolist()
    assert linalg.solve_triangular(xp.ones((0, 0)), xp.ones((0, 2))).shape == (0, 2)
    assert [x.shape for x in linalg.lu_factor(xp.ones((0, 3, 3)))] == [(0, 3, 3), (0, 3)]
