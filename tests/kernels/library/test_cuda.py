"""cuBLAS and cuFFT against NumPy: the real ones on a CUDA GPU, and elsewhere those of fake_cuda."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest
from fake_cuda import FakeCuda, faked
from float64_views import LAYOUTS, Values, numbers, viewed

from mlxbackend.kernels.library.cuda import blas, fft
from mlxbackend.kernels.proof.samples import from_host, host
from mlxbackend.kernels.runtime.arrays import Packed, Shape, Strided
from mlxbackend.kernels.runtime.target import Target

DTYPES = ["float64", "complex128"]
KINDS = ["fft", "ifft", "rfft", "irfft"]


@pytest.fixture
def fake(simulator: Target) -> Iterator[FakeCuda]:
    with faked(simulator) as libraries:
        yield libraries


@pytest.fixture
def cuda(target: Target) -> Iterator[Target]:
    if target.dialect == "cuda":
        yield replace(target, traced=False)  # As in use.
    else:
        with faked(target) as libraries:
            yield libraries.target


def assert_close(result: Packed, expected: Values) -> None:
    bound = 1e-13 * np.abs(expected).max()
    np.testing.assert_allclose(host(result), expected, rtol=0, atol=bound, strict=True)


def check_product(target: Target, a: Values, b: Values) -> None:
    assert_close(blas.matmul(target, viewed(a), viewed(b)), a @ b)


def signal(kind: str, shape: Shape) -> Values:
    return numbers("float64" if kind == "rfft" else "complex128", shape)


def check_fft(
    target: Target, kind: str, x: Values, n: int, axis: int, norm: str = "backward"
) -> None:
    given = from_host(x)
    result = fft.transform(target, kind, given, n, axis, norm)
    assert_close(result, getattr(np.fft, kind)(x, n, axis, norm))
    np.testing.assert_array_equal(host(given), x)


def off_by_a_word(x: Values) -> Packed:
    whole = from_host(x)
    flat = whole.bits.reshape(-1)
    return Packed(mx.concatenate([flat[:1], flat])[1:].reshape(whole.bits.shape), whole.dtype)


@pytest.mark.parametrize(
    "sides", [(5, 7, 3), (5, 7, 1), (1, 7, 3), (1, 7, 1), (5, 1, 3), (1, 1, 1)]
)
@pytest.mark.parametrize("batch", [(), (4,)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_products_of_any_layout(cuda: Target, dtype: str, batch: Shape, sides: Shape) -> None:
    m, k, n = sides
    for left in LAYOUTS.values():
        for right in LAYOUTS.values():
            check_product(cuda, left(dtype, (*batch, m, k)), right(dtype, (*batch, k, n)))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3,), ()),
        ((), (3,)),
        ((2, 3), (2, 3)),
        ((2, 1), (3,)),
        ((4, 1, 2), (3, 1)),
        ((70, 1), (1, 66)),
        ((70, 66), (66,)),
    ],
)
@pytest.mark.parametrize("layout", ["rows", "columns", "reversed"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_batches_broadcast(
    cuda: Target, dtype: str, layout: str, left: Shape, right: Shape
) -> None:
    check_product(cuda, LAYOUTS[layout](dtype, (*left, 2, 3)), numbers(dtype, (*right, 3, 4)))


def test_a_large_gram_matrix(cuda: Target) -> None:
    x = numbers("float64", (20_000, 60))
    check_product(cuda, x.T, x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_base_may_be_lazily_strided_or_misaligned(cuda: Target, dtype: str) -> None:
    a, b = numbers(dtype, (7, 5)), numbers(dtype, (7, 4))
    lazy = Packed(mx.swapaxes(from_host(a).bits, 0, 1), from_host(a).dtype)
    assert_close(blas.matmul(cuda, Strided.whole(lazy), Strided.whole(off_by_a_word(b))), a.T @ b)


@pytest.mark.parametrize("layout", ["rows", "columns", "inset"])
def test_views_are_multiplied_in_place_after_one_launch(fake: FakeCuda, layout: str) -> None:
    x = LAYOUTS[layout]("float64", (9, 4))
    view = viewed(x)
    transposed = Strided(view.base, view.shape[::-1], view.strides[::-1], view.offset)
    assert_close(blas.matmul(fake.target, transposed, view), x.T @ x)
    assert isinstance(view.base, Packed)
    assert fake.located[0][:2] == [fake.address_of(view.base.bits)] * 2
    assert fake.launches == ["locate"]


@pytest.mark.parametrize(
    ("left", "right", "calls"),
    [
        ((5, 4), (4, 3), ["cublasDgemm_v2_64"]),
        ((5, 4), (4, 1), ["cublasDgemv_v2_64"]),
        ((1, 4), (4, 3), ["cublasDgemv_v2_64"]),
        ((6, 5, 4), (4, 3), ["cublasDgemm_v2_64"]),
        ((2, 6, 5, 4), (2, 6, 4, 3), ["cublasDgemmStridedBatched_64"]),
        ((2, 6, 5, 4), (6, 4, 3), ["cublasDgemmStridedBatched_64"] * 2),
        ((70, 1, 5, 4), (66, 4, 3), ["cublasDgemmStridedBatched_64"]),
    ],
)
def test_a_product_takes_few_calls(
    fake: FakeCuda, left: Shape, right: Shape, calls: list[str]
) -> None:
    check_product(fake.target, numbers("float64", left), numbers("float64", right))
    assert [name for name in fake.calls if "gem" in name] == calls


@pytest.mark.parametrize("shape", [(8,), (3, 9), (9, 3), (2, 8, 4), (3, 7, 5), (6, 5, 2, 2)])
@pytest.mark.parametrize("kind", KINDS)
def test_any_axis_is_cut_or_padded(cuda: Target, kind: str, shape: Shape) -> None:
    for axis in range(-1, len(shape) - 1):
        for n in (2, 5, shape[axis], 20):
            check_fft(cuda, kind, signal(kind, shape), n, axis)


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("n", [1031, 4096])
@pytest.mark.parametrize("kind", KINDS)
def test_norms(cuda: Target, kind: str, n: int, norm: str) -> None:
    check_fft(cuda, kind, signal(kind, (2, 1031)), n, 1, norm)


@pytest.mark.parametrize(("n", "edges"), [(8, [0, 4]), (9, [0])])
def test_irfft_ignores_imaginary_parts_at_its_edges(cuda: Target, n: int, edges: list[int]) -> None:
    x = signal("irfft", (5, 3))
    x.imag[edges] = np.nan
    check_fft(cuda, "irfft", x, n, 0)


@pytest.mark.parametrize("kind", ["fft", "rfft"])
def test_a_signal_may_be_misaligned(cuda: Target, kind: str) -> None:
    x = signal(kind, (64,))
    result = fft.transform(cuda, kind, off_by_a_word(x), 64, 0, "backward")
    assert_close(result, getattr(np.fft, kind)(x))


@pytest.mark.parametrize(
    ("kind", "n", "axis", "launches"),
    [
        ("fft", 8, 0, ["locate"]),
        ("rfft", 5, 1, ["locate"]),
        ("ifft", 8, 1, ["locate", "fft_fit"]),
        ("ifft", 9, 1, ["fft_fit", "locate"]),
        ("irfft", 14, 1, ["fft_fit", "locate"]),
    ],
)
def test_a_transform_copies_at_most_once(
    fake: FakeCuda, kind: str, n: int, axis: int, launches: list[str]
) -> None:
    x = from_host(signal(kind, (8, 8)))
    fft.transform(fake.target, kind, x, n, axis, "backward")
    assert fake.launches == launches
    assert (fake.located[0][0] == fake.address_of(x.bits)) == (launches[0] == "locate")


def test_plans_are_reused_and_old_ones_destroyed(fake: FakeCuda) -> None:
    for n in [*range(2, 50), 49, 48]:
        check_fft(fake.target, "fft", signal("fft", (50,)), n, 0)
    assert fake.calls.count("cufftCreate") == 48
    assert len(fake.plans) == 32


def test_threads_share_handles_and_plans(cuda: Target) -> None:
    a, x = numbers("float64", (30, 30)), signal("fft", (500,))
    operand, samples = viewed(a), from_host(x)

    def both(_: int) -> tuple[Packed, Packed]:
        return blas.matmul(cuda, operand, operand), fft.transform(
            cuda, "fft", samples, 500, 0, "backward"
        )

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(both, range(24)))
    for square, spectrum in results:
        assert_close(square, a @ a)
        assert_close(spectrum, np.fft.fft(x))


def square(target: Target) -> None:
    check_product(target, numbers("float64", (3, 3)), numbers("float64", (3, 3)))


def spectrum(target: Target) -> None:
    check_fft(target, "fft", signal("fft", (8,)), 8, 0)


@pytest.mark.parametrize(
    ("job", "function", "status", "error"),
    [
        (square, "cublasCreate_v2", 3, MemoryError),
        (square, "cublasDgemm_v2_64", 13, RuntimeError),
        (square, "cuStreamSynchronize", 700, RuntimeError),
        (spectrum, "cufftMakePlanMany64", 2, MemoryError),
        (spectrum, "cufftExecZ2Z", 6, RuntimeError),
    ],
)
def test_a_failure_names_its_status_and_leaves_nothing_behind(
    fake: FakeCuda,
    job: Callable[[Target], None],
    function: str,
    status: int,
    error: type[Exception],
) -> None:
    fake.failures[function] = status
    with pytest.raises(error, match=f"{function} failed with error {status}"):
        job(fake.target)
    assert not fake.pushed
    job(fake.target)
    assert len(fake.plans) <= 1
