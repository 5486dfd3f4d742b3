"""Our per-element functions against NumPy and SciPy, which compute in double precision."""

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
from mlxbackend.kernels.runtime.arrays import Strided, is_packed
from mlxbackend.kernels.runtime.target import Target

Values = NDArray[Any]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INF, NAN = np.inf, np.nan
SMALLEST_NORMAL = 2.0**-126
#: Bits after the point, and the exponent of the smallest normal number.
FORMATS = {mx.float16: (10, -14), mx.bfloat16: (7, -126), mx.float32: (23, -126)}
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
SPECIAL = [0.0, 1e-45, 1e-20, 0.5, 1.0, 2.0, 3.0, 100.0, 3.4e38, INF]
SPECIAL += [*(-x for x in SPECIAL), NAN]

# The bounds in float32 ULPs leave room for a GPU's exp, log and sin, which may be 2 to 4 ULPs off.
REAL_UNARY = {
    "sign": 0,
    **dict.fromkeys(["expit", "logit", "log_expit", "entr", "erf", "erfinv", "ndtri"], 6),
    **dict.fromkeys(["erfc", "ndtr", "log_ndtr"], 8),
    **dict.fromkeys(["gamma", "gammaln", "digamma"], 12),
}
REAL_BINARY = {"hypot": 2, "xlogy": 5, "xlog1py": 5, "rel_entr": 6}
COMPLEX_UNARY = {
    "negative": 0,
    **dict.fromkeys(["abs", "sign", "sqrt", "reciprocal"], 4),
    **dict.fromkeys(["exp", "expm1", "log", "log1p", "log2", "log10"], 8),
    **dict.fromkeys(["sin", "cos", "sinh", "cosh", "atan", "atanh"], 10),
    **dict.fromkeys(["asin", "acos", "asinh", "acosh"], 10),
    **dict.fromkeys(["tan", "tanh"], 16),
}


def to_numpy(target: Target, x: mx.array) -> Values:
    if x.dtype == mx.bfloat16:
        x = x.astype(mx.float32, stream=target.stream)
    target.evaluate(x)
    return np.array(x)


def to_mlx(target: Target, values: Values, dtype: mx.Dtype) -> mx.array:
    return mx.array(values.astype(np.float32)).astype(dtype, stream=target.stream)


def as_seen(target: Target, values: Values) -> Values:
    """Metal's arithmetic takes a subnormal number for zero."""
    if target.dialect != "metal":
        return values
    return np.where(np.abs(values) < SMALLEST_NORMAL, np.copysign(0, values), values)


def rounded(target: Target, values: Values, dtype: mx.Dtype) -> Values:
    result = as_seen(target, to_numpy(target, to_mlx(target, values, dtype)).astype(np.float64))
    return np.where(np.isnan(result), NAN, result)  # MLX can round a NaN to a signalling one.


def launched(target: Target, name: str, *operands: mx.array) -> mx.array:
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    return mathematical.compute(target, name, shape, list(map(Strided.whole, operands)))


def computed(target: Target, name: str, *operands: Values) -> Values:
    return to_numpy(target, launched(target, name, *map(mx.array, operands)))


def computed_as(target: Target, name: str, dtype: mx.Dtype, *operands: Values) -> Values:
    result = launched(target, name, *(to_mlx(target, x, dtype) for x in operands))
    assert result.dtype == dtype
    return to_numpy(target, result).astype(np.float64)


def reference(name: str) -> Callable[..., Values]:
    # NumPy's complex log1p and expm1 lose digits near zero.
    module = scipy.special if name in ("log1p", "expm1") or not hasattr(np, name) else np
    return getattr(module, name)


def reals(count: int, seed: int = 0) -> Values:
    """Every binade, the range in which functions bend, and both sides of the multiples of 1/2."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], (2, count))
    groups = [
        signs[0] * 2 ** rng.uniform(-149, 128, count),
        rng.uniform(-1, 1, count),
        rng.normal(0, 4, count),
        rng.uniform(-200, 200, count) * rng.uniform(0, 1, count),
        rng.integers(-4, 5, count) / 2 + signs[1] * 2 ** rng.uniform(-26, -1, count),
    ]
    return rng.permutation(np.concatenate(groups))


def pairs(count: int) -> tuple[Values, Values]:
    x, y = reals(count, 1), reals(count, 2)
    alike = x * np.random.default_rng(3).uniform(0.4, 2.2, x.size)
    special_x, special_y = np.array(list(itertools.product(SPECIAL, SPECIAL))).T
    return np.concatenate([x, x, special_x]), np.concatenate([y, alike, special_y])


def complexes(x: Values, y: Values) -> Values:
    return np.stack([x, y], axis=-1).astype(np.float32).view(np.complex64)[..., 0]


def finite_complexes(target: Target, count: int) -> Values:
    circle = np.exp(1j * np.random.default_rng(4).uniform(-4, 4, count))
    z = np.concatenate([complexes(*pairs(count)), circle, circle - 1]).astype(np.complex64)
    return complexes(as_seen(target, z.real), as_seen(target, z.imag))[np.isfinite(z)]


def ulps(
    target: Target, got: Values, exact: Values, dtype: mx.Dtype, floor: Values | float = 0.0
) -> Values:
    """The error in units of the last place of `exact`, or of `floor` where that is larger."""
    bits, lowest = FORMATS[dtype]
    # An infinity stands one step past the largest number.
    limit = 2.0 ** (2 - lowest)
    got, exact = (np.clip(x.astype(np.float64), -limit, limit) for x in (got, exact))
    magnitude = np.minimum(np.fmax(np.abs(exact), floor), 0.75 * limit)
    unit = 2.0 ** (np.maximum(np.floor(np.log2(magnitude)), lowest) - bits)
    # Metal flushes results, and also the halves and quarters of them that a formula goes through.
    flushed = 4 * SMALLEST_NORMAL if target.dialect == "metal" else 0.0
    error = np.maximum(np.abs(got - exact) - flushed, 0) / unit
    return np.where(np.isnan(got) & np.isnan(exact), 0, np.nan_to_num(error, nan=INF, posinf=INF))


def assert_within(error: Values, bound: float, got: Values, *operands: Values) -> None:
    i = np.argmax(error)
    assert error[i] <= bound, f"{error[i]:.1f} ULPs off at {[x[i] for x in operands]}: {got[i]}"


def assert_identical(got: Values, expected: Values, *operands: Values) -> None:
    same = (got == expected) & (np.signbit(got) == np.signbit(expected))
    wrong = np.flatnonzero(~same & ~(np.isnan(got) & np.isnan(expected)))
    assert [(*(x[i] for x in operands), got[i], expected[i]) for i in wrong[:8]] == []


def assert_special_values(got: Values, exact: Values, *operands: Values) -> None:
    """Zeros, with their signs, and infinities and NaNs must be just that."""
    special = (exact == 0) | ~np.isfinite(exact)
    assert_identical(got[special], exact[special], *(x[special] for x in operands))


@pytest.mark.parametrize("dtype", FORMATS, ids=str)
@pytest.mark.parametrize("name", REAL_UNARY)
def test_real_function_is_accurate(target: Target, name: str, dtype: mx.Dtype) -> None:
    x = rounded(target, np.concatenate([reals(4000), SPECIAL, np.arange(-60, 40, 0.5)]), dtype)
    got, exact = computed_as(target, name, dtype, x), reference(name)(x)
    # Between their poles, these two are differences of terms that are not small.
    floor = np.where(x < 0, 4.0, 0.0) if name in ("gammaln", "digamma") else 0.0
    bound = REAL_UNARY[name] if dtype == mx.float32 else 1
    assert_within(ulps(target, got, exact, dtype, floor), bound, got, x)
    assert_special_values(got, exact, x)


@pytest.mark.parametrize("name", REAL_UNARY)
def test_a_subnormal_operand_is_itself_or_on_metal_zero(target: Target, name: str) -> None:
    x = np.outer([1, -1], 2.0 ** np.arange(-149, -126)).ravel()
    got = computed_as(target, name, mx.float32, x)
    errors = [ulps(target, got, reference(name)(v), mx.float32) for v in (x, as_seen(target, x))]
    assert_within(np.minimum(*errors), REAL_UNARY[name], got, x)


@pytest.mark.parametrize("dtype", FORMATS, ids=str)
@pytest.mark.parametrize("name", REAL_BINARY)
def test_real_function_of_two_is_accurate(target: Target, name: str, dtype: mx.Dtype) -> None:
    x, y = (rounded(target, values, dtype) for values in pairs(2000))
    got, exact = computed_as(target, name, dtype, x, y), reference(name)(x, y)
    bound = REAL_BINARY[name] if dtype == mx.float32 else 1
    assert_within(ulps(target, got, exact, dtype), bound, got, x, y)
    assert_special_values(got, exact, x, y)


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16], ids=str)
def test_logaddexp_of_halves_is_rounded_once(target: Target, dtype: mx.Dtype) -> None:
    x, y = (rounded(target, values, dtype) for values in pairs(200))
    got = computed_as(target, "logaddexp", dtype, x, y)
    assert_within(ulps(target, got, np.logaddexp(x, y), dtype, 2.0**-10), 1, got, x, y)


def test_gamma_of_small_integers_is_exact(target: Target) -> None:
    n = np.arange(1, 15, dtype=np.float32)
    np.testing.assert_array_equal(computed(target, "gamma", n), scipy.special.factorial(n - 1))


@pytest.mark.parametrize("dtype", FORMATS, ids=str)
@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_float_division_is_numpys(target: Target, name: str, dtype: mx.Dtype) -> None:
    x, y = (rounded(target, values, dtype).astype(np.float32) for values in pairs(2000))
    expected = reference(name)(x, y)
    if name == "floor_divide":
        # The standard departs from Python at the infinities.
        expected = np.where(np.isinf(x) | np.isinf(y), x / y, expected)
    else:
        expected = np.where(as_seen(target, np.fmod(x, y)) == 0, np.copysign(0, y), expected)
    got = as_seen(target, computed_as(target, name, dtype, x, y))
    assert_identical(got, rounded(target, expected, dtype), x, y)


def test_every_half_has_numpys_sign_and_neighbour(target: Target) -> None:
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    y = np.random.default_rng(0).permutation(x)
    np.testing.assert_array_equal(computed(target, "signbit", x), np.signbit(x), strict=True)
    np.testing.assert_array_equal(
        computed(target, "copysign", x, y).view(np.uint16), np.copysign(x, y).view(np.uint16)
    )
    assert_identical(computed(target, "nextafter", x, y), np.nextafter(x, y), x, y)


@pytest.mark.parametrize("name", ["copysign", "nextafter"])
def test_float32_bit_functions_are_numpys(target: Target, name: str) -> None:
    x, y = (values.astype(np.float32) for values in pairs(200))
    assert_identical(computed(target, name, x, y), reference(name)(x, y), x, y)
    np.testing.assert_array_equal(computed(target, "signbit", -x), np.signbit(-x), strict=True)


def test_bfloat16_steps_by_its_own_spacing(target: Target) -> None:
    x = np.array([1.0, 1.0, 0.0, 0.0, INF, 2.0**126, NAN, 1.0])
    y = np.array([2.0, 0.0, -1.0, -0.0, 0.0, INF, 1.0, NAN])
    expected = [1 + 2**-7, 1 - 2**-8, -(2**-133), -0.0, 255 * 2.0**120, 129 * 2.0**119, NAN, NAN]
    assert_identical(computed_as(target, "nextafter", mx.bfloat16, x, y), np.array(expected), x, y)


@pytest.mark.parametrize("dtype", FORMATS, ids=str)
@pytest.mark.parametrize("name", ["copysign", "hypot"])
def test_an_operand_may_be_a_number(target: Target, name: str, dtype: mx.Dtype) -> None:
    x, number = np.array([4.0, -4.0]), Number.of(np.array(-3, np.float32), dtype)
    operands: list[KernelOperand] = [number, Strided.whole(to_mlx(target, x, dtype))]
    got = to_numpy(target, mathematical.compute(target, name, (2,), operands))
    np.testing.assert_array_equal(got, reference(name)(-3, x))
    got = to_numpy(target, mathematical.compute(target, name, (), [number, number]))
    assert got == rounded(target, reference(name)(-3.0, -3.0), dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(
    "name", ["floor_divide", "remainder", "pow", "bitwise_left_shift", "bitwise_right_shift"]
)
def test_integer_function_is_numpys(target: Target, name: str, dtype: str) -> None:
    info = np.iinfo(dtype)
    edges = [info.min, info.min + 1, info.max - 1, info.max, info.bits - 1, info.bits, 64, 65]
    values = np.concatenate(
        [
            np.array(edges, dtype),
            np.arange(-9, 10).astype(dtype),
            np.random.default_rng(0).integers(info.min, info.max, 30, dtype),
        ]
    )
    x, y = values[:, None], values[None, :]
    if name == "pow":
        expected = np.where(y < 0, 0, np.pow(x, np.maximum(y, 0)))
    else:
        expected = reference(name)(x, y)
    np.testing.assert_array_equal(computed(target, name, x, y), expected, strict=True)


def complex_ulps(target: Target, got: Values, exact: Values, floor: Values | float = 0.0) -> Values:
    return np.maximum(
        ulps(target, got.real, exact.real, mx.float32, floor),
        ulps(target, got.imag, exact.imag, mx.float32, floor),
    )


@pytest.mark.parametrize("name", COMPLEX_UNARY)
def test_complex_function_is_accurate(target: Target, name: str) -> None:
    z = finite_complexes(target, 2000)
    if name == "reciprocal":
        z = z[np.abs(z) > 1e-38]
    if name in ("exp", "expm1", "sin", "cos", "sinh", "cosh"):
        # Beyond this the reference overflows too, and makes NaNs of its infinities.
        z = z[np.abs(z.imag if name in ("sin", "cos") else z.real) < 700]
    got, exact = computed(target, name, z), reference(name)(z.astype(np.complex128))
    assert got.dtype == (np.float32 if name == "abs" else np.complex64)
    floor = np.abs(exact) if name in ("expm1", "reciprocal") else 0.0
    assert_within(complex_ulps(target, got, exact, floor), COMPLEX_UNARY[name], got, z)


def by_the_standard(name: str, z: Values) -> Values:
    """NumPy's values, except in the special cases for which the standard states others."""
    if name == "reciprocal":
        return 1 / z
    if name == "log1p":
        return np.log(complexes(z.real + 1, z.imag))
    if name == "expm1":
        grown = np.exp(z)
        return complexes(grown.real - 1, grown.imag)
    exact = reference(name)(z)
    if name == "sign":
        exact[np.isnan(z)] = complex(NAN, NAN)
    if name == "tanh":
        exact.imag = np.where(np.isinf(z.real), np.copysign(0, z.imag), exact.imag)
    if name == "tan":
        exact.real = np.where(np.isinf(z.imag), np.copysign(0, z.real), exact.real)
    return exact


@pytest.mark.parametrize("name", COMPLEX_UNARY)
def test_complex_special_cases(target: Target, name: str) -> None:
    """Zeros of both signs, infinities, NaNs, the branch points and both sides of each cut."""
    parts = [0.0, 0.5, 1.0, 2.0, 4.0, INF]
    parts += [*(-x for x in parts), NAN]
    z = complexes(*np.array(list(itertools.product(parts, parts))).T)
    got, exact = computed(target, name, z), by_the_standard(name, z.astype(np.complex128))
    for part in (np.real, np.imag):
        # The standard leaves open the sign of a part that would follow from an undefined phase.
        undefined = np.isnan(z) | np.isnan(exact) | (np.isinf(z.real) & np.isinf(z.imag))
        open_sign = undefined & ((part(exact) == 0) | np.isnan(exact))
        ours, theirs = (np.where(open_sign, np.abs(part(w)), part(w)) for w in (got, exact))
        assert_within(ulps(target, ours, theirs, mx.float32, 1.0), COMPLEX_UNARY[name], got, z)
        assert_special_values(ours, theirs, z)


def test_complex_quotient_is_accurate_over_the_whole_range(target: Target) -> None:
    z = finite_complexes(target, 2000)
    w = np.random.default_rng(0).permutation(z)
    z, w = np.concatenate([z, z]), np.concatenate([w, np.conj(z)])
    exact = z.astype(np.complex128) / w
    z, w, exact = (x[np.abs(exact) < 3e38] for x in (z, w, exact))
    got = computed(target, "divide", z, w)
    assert_within(complex_ulps(target, got, exact, np.abs(exact)), 4, got, z, w)


def test_complex_quotient_has_numpys_special_values(target: Target) -> None:
    parts = [0.0, -0.0, 1.0, -2.0, INF, -INF, NAN]
    a, b, c, d = np.array(list(itertools.product(parts, repeat=4))).T
    z, w = complexes(a, b), complexes(c, d)
    got, expected = computed(target, "divide", z, w), z / w
    assert_special_values(got.real, expected.real, z, w)
    assert_special_values(got.imag, expected.imag, z, w)


def test_complex_power_is_as_accurate_as_its_logarithm_allows(target: Target) -> None:
    rng = np.random.default_rng(0)
    z = finite_complexes(target, 1000)
    w = complexes(*rng.normal(0, 2, (2, z.size)))
    w[::2] = rng.integers(-99, 100, w[::2].size) // rng.choice([1, 25], w[::2].size)
    exact = z.astype(np.complex128) ** w
    z, w, exact = (x[(np.abs(exact) < 1e38) & (z != 0)] for x in (z, w, exact))
    got = computed(target, "pow", z, w)
    condition = 1 + np.abs(w) * (1 + np.abs(np.log(z.astype(np.complex128))))
    assert_within(complex_ulps(target, got, exact, np.abs(exact)) / condition, 6, got, z, w)


def test_complex_power_has_numpys_exact_cases(target: Target) -> None:
    z = np.array([1j, 1 + 1j, 2j, 0, 0, 0, 0, NAN, 3 - 4j], np.complex64)
    w = np.array([2, 8, -2, 0, 2.5, 1 + 1j, -1, 0, 1], np.complex64)
    np.testing.assert_array_equal(computed(target, "pow", z, w), z**w)


FOR_CHAINS = {
    name: arity
    for name, dtype, arity in mathematical.signatures()
    if mathematical.is_for_chains(name, dtype)
}


@pytest.mark.parametrize("name", FOR_CHAINS)
def test_float32_functions_that_stand_in_for_a_chain(target: Target, name: str) -> None:
    operands = pairs(400) if FOR_CHAINS[name] == 2 else (np.concatenate([reals(800), SPECIAL]),)
    operands = tuple(rounded(target, x, mx.float32) for x in operands)
    got, exact = computed_as(target, name, mx.float32, *operands), reference(name)(*operands)
    # Beside its zero, the sum's error is that of its larger term.
    floor = np.minimum(np.abs(np.fmax(*operands)), 1) if name == "logaddexp" else 0.0
    bound = 0 if name in ("maximum", "minimum") else 6
    assert_within(ulps(target, got, exact, mx.float32, floor), bound, got, *operands)


def test_every_function_has_a_test_of_its_values() -> None:
    tested = {*REAL_UNARY, *REAL_BINARY, *COMPLEX_UNARY, "divide", "pow", "signbit", "copysign"}
    tested |= {"nextafter", "floor_divide", "remainder", "logaddexp", *FOR_CHAINS}
    tested |= {"bitwise_left_shift", "bitwise_right_shift"}
    # test_mathematical_float64.py has these, and the 64-bit floats.
    tested |= {"less", "less_equal", "greater", "greater_equal", "maximum", "minimum"}
    assert {name for name, dtype, _ in mathematical.signatures() if not is_packed(dtype)} == tested


def test_what_mlx_gets_right_is_left_to_it() -> None:
    assert mathematical.accepts("exp", mx.complex64)
    assert not mathematical.is_for_chains("exp", mx.complex64)
    assert mathematical.is_for_chains("exp", mx.float32)
    assert not mathematical.accepts("exp", mx.float16)
    assert not mathematical.accepts("add", mx.int32)


@pytest.mark.parametrize(
    "dtypes", [[], [mx.float32], [mx.float32, mx.float16], [mx.int32, mx.int32]], ids=str
)
def test_wrong_operands_are_refused(target: Target, dtypes: list[mx.Dtype]) -> None:
    with pytest.raises(TypeError, match="hypot: no kernel takes operands of"):
        launched(target, "hypot", *(mx.array([1], dtype) for dtype in dtypes))
