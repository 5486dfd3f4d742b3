"""Our per-element functions of float64 and complex128, and their casts, against NumPy and SciPy."""

import itertools
from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np
import pytest
import scipy.special
from numpy.typing import NDArray

from mlxbackend.kernels.library import mathematical
from mlxbackend.kernels.library.elementwise.operands import KernelOperand, Number
from mlxbackend.kernels.proof.samples import from_host, host
from mlxbackend.kernels.runtime.arrays import (
    COMPLEX128,
    AnyArray,
    ElementType,
    Strided,
    bits_of,
    host_bits,
)
from mlxbackend.kernels.runtime.registry import REGISTRY
from mlxbackend.kernels.runtime.target import Target

Values = NDArray[Any]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INF, NAN = np.inf, np.nan
SPECIAL = [0.0, 5e-324, 1e-160, 0.5, 1.0, 2.0, 2.5, 3.0, 1000.0, 1.7e308, INF]
SPECIAL += [*(-x for x in SPECIAL), NAN]

TESTS = "equal not_equal less less_equal greater greater_equal isnan isinf isfinite"
TESTS += " logical_not logical_and logical_or logical_xor"
SHARED = f"{TESTS} add subtract maximum minimum negative positive conj round"
REAL_EXACT = f"{SHARED} multiply divide square reciprocal abs sign sqrt floor ceil trunc signbit"
REAL_EXACT += " copysign nextafter floor_divide remainder"
COMPLEX_EXACT = f"{SHARED} real imag"
ELEMENTARY = "exp expm1 log log1p log2 log10 sin cos tan asin acos atan"
ELEMENTARY += " sinh cosh tanh asinh acosh atanh"
# The bounds in ULPs leave room for the reference's own error.
REAL_ROUNDED = {
    **dict.fromkeys(f"{ELEMENTARY} pow atan2 hypot logaddexp".split(), 5),
    **dict.fromkeys(["expit", "logit", "log_expit", "entr", "xlogy", "xlog1py", "rel_entr"], 8),
    **dict.fromkeys(["erf", "erfinv", "ndtri", "gammaln", "digamma"], 16),
    **dict.fromkeys(["erfc", "ndtr", "log_ndtr", "gamma"], 24),
}
COMPLEX_UNARY = {
    **dict.fromkeys(["abs", "sign", "sqrt", "reciprocal"], 6),
    **dict.fromkeys(ELEMENTARY.split(), 16),
}
OTHERS = ["bool", "float16", "float32", "complex64", "float64", "complex128"]
OTHERS += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def element_type(dtype: Any) -> ElementType:
    name = np.dtype(dtype).name
    return COMPLEX128 if name == "complex128" else getattr(mx, "bool_" if name == "bool" else name)


def operand(values: Values) -> Strided:
    return Strided.whole(from_host(values))


def number(value: Any) -> Number:
    return Number.of(np.asarray(value), element_type(np.asarray(value).dtype))


def read(target: Target, x: AnyArray) -> Values:
    target.evaluate(bits_of(x))
    return host(x)


def computed(target: Target, name: str, *operands: Values) -> Values:
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    return read(target, mathematical.compute(target, name, shape, list(map(operand, operands))))


def gammaln(x: Values) -> Values:
    """SciPy's overflows at subnormal numbers."""
    return np.where(np.abs(x) < 1e-300, -np.log(np.abs(x)), scipy.special.gammaln(x))


def digamma(x: Values) -> Values:
    """SciPy's loses digits beside the poles."""
    t = x - np.rint(x)
    reflected = scipy.special.digamma(1 - x) - np.pi / np.tan(np.pi * t)
    return np.where((x < 0) & (t != 0), reflected, scipy.special.digamma(x))


def reference(name: str) -> Callable[..., Values]:
    mended = {"gammaln": gammaln, "digamma": digamma}
    return mended.get(name) or getattr(np if hasattr(np, name) else scipy.special, name)


def arity(name: str) -> int:
    return next(count for other, _, count in mathematical.signatures() if other == name)


def reals(count: int, seed: int) -> Values:
    """Every binade, the range in which functions bend, and both sides of the multiples of 1/2."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], (2, count))
    groups = [
        signs[0] * 2 ** rng.uniform(-1074, 1024, count),
        rng.uniform(-1, 1, count),
        rng.normal(0, 4, count),
        rng.uniform(-1500, 1500, count) * rng.uniform(0, 1, count) ** 3,
        rng.integers(-4, 5, count) / 2 + signs[1] * 2 ** rng.uniform(-55, -1, count),
    ]
    return rng.permutation(np.concatenate(groups))


def pairs(count: int = 400) -> list[Values]:
    x, y = reals(count, 1), reals(count, 2)
    alike = x * np.random.default_rng(3).uniform(0.4, 2.2, x.size)
    special_x, special_y = np.array(list(itertools.product(SPECIAL, SPECIAL))).T
    return [np.concatenate([x, x, special_x]), np.concatenate([y, alike, special_y])]


def complexes(x: Values, y: Values) -> Values:
    return np.stack([x, y], axis=-1).view(np.complex128)[..., 0]


def finite_complexes() -> Values:
    circle = np.exp(1j * np.random.default_rng(4).uniform(-4, 4, 200))
    z = np.concatenate([complexes(*pairs(200)), circle, circle - 1])
    return z[np.isfinite(z)]


def grid(parts: list[float], count: int) -> list[Values]:
    """`count` complex operands, in which the parts meet in every combination."""
    columns = np.array(list(itertools.product(parts, repeat=2 * count))).T
    return [complexes(*columns[i : i + 2]) for i in range(0, 2 * count, 2)]


def assert_where(is_right: Values, got: Values, expected: Values, *operands: Values) -> None:
    wrong = np.flatnonzero(~is_right)[:5]
    assert [(*(x[i] for x in operands), got[i], expected[i]) for i in wrong] == []


def is_identical(got: Values, expected: Values) -> Values:
    if got.dtype.kind == "c":
        return is_identical(got.real, expected.real) & is_identical(got.imag, expected.imag)
    same = (got == expected) & (np.signbit(got) == np.signbit(expected))
    return same | (np.isnan(got) & np.isnan(expected))


def is_within(got: Values, expected: Values, ulps: Any, floor: Any = 0.0) -> Values:
    """The unit is the last place of `expected`, or of `floor` where that is larger."""
    if got.dtype.kind == "c":
        parts = zip((got.real, got.imag), (expected.real, expected.imag), strict=True)
        return np.all([is_within(*part, ulps, floor) for part in parts], axis=0)
    unit = np.spacing(np.minimum(np.fmax(np.abs(expected), floor), 1e308))
    return is_identical(got, expected) | (np.abs(got - expected) <= ulps * unit)


@pytest.mark.parametrize("name", REAL_EXACT.split())
def test_real_function_has_numpys_bits(target: Target, name: str) -> None:
    x = pairs()[: arity(name)]
    got, expected = computed(target, name, *x), reference(name)(*x)
    if name == "floor_divide":  # The standard departs from Python at the infinities.
        expected = np.where(np.isinf(x).any(axis=0), np.divide(*x), expected)
    if name in ("maximum", "minimum"):  # Which of two zeros NumPy gives depends on the CPU.
        got, expected = (np.where(x[0] == x[1], one + 0.0, one) for one in (got, expected))
    assert got.dtype == expected.dtype
    assert_where(is_identical(got, expected), got, expected, *x)


@pytest.mark.parametrize("name", REAL_ROUNDED)
def test_real_function_is_accurate(target: Target, name: str) -> None:
    operands = pairs()[: arity(name)]
    x = operands[0]
    got, expected = computed(target, name, *operands), reference(name)(*operands)
    ulps, floor = REAL_ROUNDED[name], 0.0
    if name in ("erfc", "ndtr", "log_ndtr"):  # SciPy rounds x^2 before it takes the exponential.
        ulps = ulps + np.where((x > 0) ^ (name == "ndtr"), 2 * np.minimum(np.abs(x), 40) ** 2, 0)
    if name in ("erfc", "ndtr", "log_ndtr", "expit", "gamma"):  # SciPy flushes subnormal results.
        floor = np.where(np.abs(expected) < 1e-305, 1e-290, 0)
    if name in ("gammaln", "digamma"):  # Between their poles, these are differences.
        floor = np.where(x < 0, 8.0, 0.25 * (x > 0.5))
    if name == "logaddexp":
        floor = 1.0
    assert_where(is_within(got, expected, ulps, floor), got, expected, *operands)
    is_special = np.isin(operands, [0, 1, -1, INF, -INF]).all(axis=0) & (expected == 0)
    assert_where(is_identical(got, expected) | ~is_special, got, expected, *operands)


def test_gamma_of_small_integers_is_exact(target: Target) -> None:
    n = np.arange(1.0, 24)
    np.testing.assert_array_equal(computed(target, "gamma", n), np.cumprod(np.maximum(n - 1, 1)))


def test_the_tail_of_erfc_keeps_its_digits(target: Target) -> None:
    x = np.arange(1, 26, 1 / 64)  # Their squares are exact.
    expected = scipy.special.erfcx(x) * np.exp(-x * x)
    got = computed(target, "erfc", x)
    assert_where(is_within(got, expected, 12), got, expected, x)


@pytest.mark.parametrize("name", COMPLEX_EXACT.split())
def test_complex_function_has_numpys_bits(target: Target, name: str) -> None:
    z = grid([0.0, -0.0, 0.1, -2.5, INF, NAN], arity(name))
    got, expected = computed(target, name, *z), reference(name)(*z)
    assert got.dtype == expected.dtype
    assert_where(is_identical(got, expected), got, expected, *z)


@pytest.mark.parametrize(
    "name", ["less", "less_equal", "greater", "greater_equal", "maximum", "minimum"]
)
def test_complex64_has_numpys_order(target: Target, name: str) -> None:
    z = [one.astype(np.complex64) for one in grid([0.0, 1.0, -2.5, INF, NAN], 2)]
    got, expected = computed(target, name, *z), reference(name)(*z)
    assert_where(is_identical(got, expected), got, expected, *z)


@pytest.mark.parametrize("name", COMPLEX_UNARY)
def test_complex_function_is_accurate(target: Target, name: str) -> None:
    z = finite_complexes()
    if name in ("reciprocal", "sign"):  # At the ends of the range, NumPy's overflow or lose digits.
        z = z[(np.abs(z) > 1e-300) & (np.abs(z) < 1e300)]
    if name == "expm1":
        z = z[z.real < 700]
    # NumPy's complex log1p and expm1 lose digits near zero.
    function = getattr(scipy.special if name in ("log1p", "expm1") else np, name)
    got, expected = computed(target, name, z), function(z)
    assert got.dtype == expected.dtype
    floor = np.abs(expected) if name in ("expm1", "log1p", "reciprocal") else 0.0
    assert_where(is_within(got, expected, COMPLEX_UNARY[name], floor), got, expected, z)


@pytest.mark.parametrize("name", COMPLEX_UNARY)
def test_complex_special_cases_are_those_of_complex64(target: Target, name: str) -> None:
    """test_mathematical.py holds those to the standard."""
    parts = [0.0, 0.5, 1.0, 2.0, 4.0, INF]
    (z,) = grid([*parts, *(-x for x in parts), NAN], 1)
    got, narrow = computed(target, name, z), computed(target, name, z.astype(np.complex64))
    for part in (np.real, np.imag):
        is_special = (part(narrow) == 0) | ~np.isfinite(part(narrow))
        is_near = np.isclose(part(got), part(narrow), rtol=1e-5)
        is_right = np.where(is_special, is_identical(part(got), part(narrow)), is_near)
        assert_where(is_right, got, narrow, z)


@pytest.mark.parametrize("name", ["multiply", "square", "divide", "pow"])
def test_complex_product_is_accurate_beside_its_larger_part(target: Target, name: str) -> None:
    z = list(complexes(*np.random.default_rng(0).normal(0, 2, (2, arity(name), 500))))
    got, expected = computed(target, name, *z), reference(name)(*z)
    ulps = 64 if name == "pow" else 4
    assert_where(is_within(got, expected, ulps, np.abs(expected)), got, expected, *z)


def test_a_negligible_side_leaves_the_greatest_hypotenuse_finite(target: Target) -> None:
    x, y = np.full(5, np.finfo(float).max), np.array([0, 5e-324, -1, 1e200, 2.0**970])
    assert computed(target, "hypot", -x, y).tolist() == x.tolist()
    assert computed(target, "hypot", y, x).tolist() == x.tolist()


def test_complex_quotient_survives_the_ends_of_the_range(target: Target) -> None:
    z = np.array([1.5e308 + 1.5e308j, 3e-323 + 3e-323j, 1 + 1j])
    w = np.array([1.5e308 - 1.5e308j, 1e-323 + 1e-323j, 0])
    assert computed(target, "divide", z, w).tolist() == [1j, 3, complex(INF, INF)]


def test_complex_keeps_the_bits_of_its_parts(target: Target) -> None:
    x, y = np.random.default_rng(0).integers(0, 2**64, (2, 9000), np.uint64).view(np.float64)
    got = computed(target, "complex", x, y)
    np.testing.assert_array_equal(host_bits(got), host_bits(complexes(x, y)))


@pytest.mark.parametrize("other", [0.1, 0.1 - 3j], ids=str)
def test_where_picks(target: Target, other: complex) -> None:
    mask, x = np.array([[True], [False]]), np.arange(3) * other
    got = mathematical.compute(target, "where", (2, 3), [operand(mask), operand(x), number(other)])
    np.testing.assert_array_equal(read(target, got), np.where(mask, x, other), strict=True)


def test_every_function_has_a_test_of_its_values() -> None:
    tested = {
        mx.float64: {*REAL_EXACT.split(), *REAL_ROUNDED, "complex"},
        COMPLEX128: {*COMPLEX_EXACT.split(), *COMPLEX_UNARY, "multiply", "square", "divide", "pow"},
    }
    for dtype, names in tested.items():
        offered = {name for name, other, _ in mathematical.signatures() if other == dtype}
        assert offered == names | {"where"}


def test_small_arrays_share_one_build(target: Target) -> None:
    def check(name: str, *values: Any) -> None:
        operands: list[KernelOperand] = [
            number(x) if type(x) is float else operand(x) for x in values
        ]
        expected = reference(name)(*values)
        got = mathematical.compute(target, name, expected.shape, operands)
        np.testing.assert_array_equal(read(target, got), expected, strict=True)

    x = np.random.default_rng(0).uniform(1, 2, (2, 3, 4, 50))
    check("add", x, x)
    misses = REGISTRY.statistics().misses
    check("subtract", 0.1, x)
    check("divide", x, 0.3)
    check("multiply", 0.1, 0.3)
    check("sqrt", x[0, 0, 0, :3].copy())
    check("maximum", x[:, :1, :, :1].copy(), x[0, :, :1].copy())
    assert REGISTRY.statistics().misses == misses


@pytest.mark.parametrize("x", [np.linspace(-3, 3, 2500), np.linspace(-3j, 3, 700)], ids="fc")
def test_a_large_array_gets_the_bits_of_a_small_one(
    target: Target, monkeypatch: pytest.MonkeyPatch, x: Values
) -> None:
    def results() -> list[Values]:
        operands: list[KernelOperand] = [number(x[3]), operand(x)]
        quotient = mathematical.compute(target, "divide", x.shape, operands)
        cast = mathematical.cast(target, x.shape, operand(x), mx.complex64)
        return [read(target, quotient), read(target, cast)]

    small = results()
    monkeypatch.setattr(mathematical, "SMALLEST_SPECIALISED", 1)
    np.testing.assert_array_equal(results(), small)


def castable(source: str, result: str) -> Values:
    """Values of `source` whose cast C defines, and negative ones, which x86 wraps."""
    rng, kind = np.random.default_rng(0), np.dtype(source).kind
    if kind == "b":
        return np.array([True, False])
    if kind in "iu":
        info = np.iinfo(source)
        return np.append(rng.integers(info.min, info.max, 300, source), np.array([0, 1], source))
    if np.dtype(result).kind in "iu":
        info = np.iinfo(result)
        return np.append(rng.uniform(0.999 * info.min, 0.999 * info.max, 300), [-0.9, 0.9])
    # Just off the ties of float16, where rounding to float32 first would land on them.
    ties = (np.arange(1024, 2048, 7) + 0.5) * 2.0 ** rng.integers(-30, 6, 147)
    x = np.concatenate([reals(100, 0), SPECIAL, ties, ties * (1 + 2**-40), ties * (1 - 2**-40)])
    return (complexes(x, rng.permutation(x)) if kind == "c" else x).astype(source)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        *((one, wide) for one in OTHERS for wide in ("float64", "complex128") if "c" not in one),
        *(("float64", one) for one in OTHERS if one not in ("float64", "complex128")),
        *(("complex64", "complex128"), ("complex128", "complex64"), ("complex128", "bool")),
    ],
)
def test_a_cast_has_numpys_bits(target: Target, source: str, result: str) -> None:
    x = castable(source, result)
    got = read(target, mathematical.cast(target, x.shape, operand(x), element_type(result)))
    assert got.dtype == result
    assert_where(is_identical(got, x.astype(result)), got, x.astype(result), x)


@pytest.mark.parametrize("result", ["uint8", "uint16", "uint32", "uint64"])
def test_a_negative_float_wraps_to_unsigned(target: Target, result: str) -> None:
    x = np.array([-1.0, -2.5, -100.0, -70000.0])
    got = read(target, mathematical.cast(target, x.shape, operand(x), element_type(result)))
    np.testing.assert_array_equal(got, x.astype(np.int64).astype(result), strict=True)


def test_bfloat16_is_rounded_once_and_widened_exactly(target: Target) -> None:
    x = np.array([1 + 2**-8 + 2**-40, 1 + 2**-8, 1 + 3 * 2**-8 - 2**-40, -1e39, NAN])
    narrow = mathematical.cast(target, x.shape, operand(x), mx.bfloat16)
    got = read(target, mathematical.cast(target, x.shape, Strided.whole(narrow), mx.float64))
    np.testing.assert_array_equal(got, [1 + 2**-7, 1, 1 + 2**-7, -INF, NAN])


def test_a_number_is_cast_and_broadcast(target: Target) -> None:
    got = mathematical.cast(target, (2, 3), number(np.int64(2**53 + 3)), COMPLEX128)
    np.testing.assert_array_equal(read(target, got), np.full((2, 3), 2.0**53 + 4 + 0j), strict=True)
