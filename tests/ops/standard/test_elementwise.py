"""Elementwise functions give NumPy's values and dtypes, on every route."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from samples import (
    ALL,
    COMPLEX,
    FLOATS,
    INTEGERS,
    SEEDS,
    TRANSCENDENTAL,
    assert_refused,
    compare,
    edges,
    on_host,
    sample,
)

ANALYTIC = [*TRANSCENDENTAL, "reciprocal"]
EXACT_UNARY = [
    "abs",
    "sign",
    "negative",
    "positive",
    "square",
    "conj",
    "real",
    "imag",
    "ceil",
    "floor",
    "trunc",
    "round",
    "signbit",
    "isnan",
    "isinf",
    "isfinite",
    "logical_not",
    "bitwise_invert",
]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
EXACT_BINARY = [
    "add",
    "subtract",
    "multiply",
    "maximum",
    "minimum",
    "remainder",
    "copysign",
    "logical_and",
    "logical_or",
    "logical_xor",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "bitwise_left_shift",
    "bitwise_right_shift",
]
ROUNDED_BINARY = ["divide", "floor_divide", "pow", "logaddexp", "atan2", "hypot"]
BINARY = [*COMPARISONS, *EXACT_BINARY, *ROUNDED_BINARY]
#: Each dtype costs a kernel build, and these cover both signs and the narrowest and widest.
SOME_INTEGERS = ("int8", "int32", "int64", "uint8", "uint64")


def calling(name):
    def call(xp, *operands):
        if xp is np and name == "round" and operands[0].dtype == bool:
            return operands[0]  # As the standard has it for integers. NumPy gives float16.
        result = getattr(xp, name)(*operands)
        if xp is np and name == "expm1" and operands[0].dtype == np.float16:
            return np.copysign(result, operands[0])  # On some processors, NumPy 2.3 has 0 for -0.
        if xp is np and name == "floor_divide" and result.dtype.kind == "f":
            x1, x2 = operands  # The standard's special cases.
            return np.where(np.isinf(x1) | np.isinf(x2), np.divide(x1, x2), result)
        return result

    return call


def compare_or_refuse(xp, name, *operands, **options):
    """What NumPy refuses for its dtype, we do too."""
    try:
        with np.errstate(all="ignore"):
            getattr(np, name)(*operands)
    except TypeError:
        assert_refused(xp, name, operands, {}, "dtype")
    else:
        compare(xp, calling(name), *operands, **options)


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


@pytest.mark.parametrize("name", ANALYTIC + EXACT_UNARY)
def test_real_functions_of_one_array(xp, name):
    for dtype in ("bool", *INTEGERS, *FLOATS):
        x = np.concatenate([edges(dtype), sample(301, dtype)])
        if name == "reciprocal" and dtype not in FLOATS:
            x = x[x != 0]  # NumPy's value depends on the processor.
        compare_or_refuse(xp, name, x, dtype=dtype, ulps=name in ANALYTIC)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ANALYTIC)
def test_real_functions_are_accurate_at_every_magnitude(xp, name, dtype):
    sizes = np.geomspace(1e-30, 1e30, 400)
    near_one = 1 + np.outer([1, -1], np.geomspace(1e-7, 0.5, 30)).ravel()
    x = on_host(np.concatenate([sizes, -sizes, near_one, np.linspace(-720, 720, 301)]), dtype)
    compare(xp, calling(name), x, expected=on_host(reference(name, x), dtype), ulps=1)


def reference(name, *operands):
    """NumPy's value in double precision."""
    with np.errstate(all="ignore"):
        return getattr(np, name)(*[x.astype(np.result_type(x, np.float64)) for x in operands])


@pytest.mark.parametrize("name", BINARY)
def test_real_functions_of_two_arrays(xp, name):
    for dtype in ("bool", *SOME_INTEGERS, *FLOATS):
        x1, x2 = (
            np.concatenate([special, sample(301, dtype, seed)])
            for seed, special in enumerate(pairs(edges(dtype)))
        )
        kept = np.ones(len(x1), bool)
        if name == "pow" and dtype in INTEGERS:
            kept = x2 >= 0
        if name in ("maximum", "minimum"):  # Either zero may win.
            kept = (x1 != 0) | (x2 != 0)
        # Near zero, the result of logaddexp is a difference of larger terms.
        options = {"ulps": name in ROUNDED_BINARY, "scale": name == "logaddexp"}
        compare_or_refuse(xp, name, x1[kept], x2[kept], dtype=dtype, **options)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nextafter_steps_by_one_bit(xp, dtype):
    x1, x2 = pairs(edges(dtype))
    with np.errstate(over="ignore"):  # Of two zeros, the standard gives the second.
        expected = np.where(x1 == x2, x2, np.nextafter(x1, x2))
    compare(xp, calling("nextafter"), x1, x2, expected=expected)


def test_nextafter_of_bfloat16_steps_by_its_own_bit(xp):
    x, toward = np.float32([1, 1, -2, np.inf, 3]), np.float32([2, 0, 0, 0, 3])
    expected = np.float32([1 + 2**-7, 1 - 2**-8, -2 + 2**-7, (2 - 2**-7) * 2.0**127, 3])
    compare(xp, calling("nextafter"), x, toward, dtype="bfloat16", expected=expected)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", ANALYTIC + EXACT_UNARY)
def test_complex_functions_of_one_array(xp, name, dtype):
    # The grid lies on both sides of every branch cut.
    grid = edges(dtype)
    if name in ("expm1", "log1p", "sign", "reciprocal", "square"):
        grid = grid[np.isfinite(grid) & (grid != 0)]  # NumPy's special cases are accidents.
    z = np.concatenate([grid, sample(301, dtype)])
    compare_or_refuse(xp, name, z, ulps=2, scale=name == "log1p")


@pytest.mark.parametrize("name", ["abs", "sign", "sqrt", "reciprocal", "log", "asinh", "tanh"])
def test_complex_functions_survive_extreme_magnitudes(xp, name):
    z = on_host(np.outer([1e-30, 1e-20, 1e20, 1e30], [3 + 4j, -1 + 2j, 2 - 1j]), "complex64")
    expected = on_host(reference(name, z), "float32" if name == "abs" else "complex64")
    compare(xp, calling(name), z, expected=expected, ulps=2)
    compare(xp, calling("divide"), z, z[:, ::-1], ulps=2)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", BINARY)
def test_complex_functions_of_two_arrays(xp, name, dtype):
    z, w = sample(301, dtype), sample(301, dtype, 1)
    if name in ("equal", "not_equal", "add", "subtract", "logical_and", "logical_xor"):
        z, w = pairs(edges(dtype))
    compare_or_refuse(xp, name, z, w, ulps=4)


def test_complex_powers_of_zero_and_whole_powers(xp):
    z, w = np.complex64([0, 0, 0, 1j, 2, -1]), np.complex64([0, 2, 0.5, 2, -1, 3])
    compare(xp, calling("pow"), z, w, ulps=1)


def test_complex_expm1_follows_the_standard(xp):
    inf = np.inf
    z = np.complex64([0, complex(-inf, 1), complex(inf, 0), complex(-inf, inf), 1e-10 + 1e-10j])
    expected = np.complex64([0, -1, inf, -1, 1e-10 + 1e-10j])
    compare(xp, calling("expm1"), z, expected=expected, ulps=1)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_tanh_at_infinity_keeps_the_sign_of_the_imaginary_part(xp, dtype):
    z = np.array([complex(np.inf, 2), complex(np.inf, -2), complex(-np.inf, 2)], dtype)
    compare(xp, lambda xp, z: xp.tanh(z).imag, z, expected=0 * z.imag)


@settings(max_examples=60)
@given(
    st.sampled_from(["add", "less", "equal", "maximum", "multiply", "logical_or"]),
    mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=4, max_dims=3),
    st.tuples(*[st.sampled_from([one for one in ALL if one != "bfloat16"])] * 2),
    SEEDS,
)
def test_operands_promote_and_broadcast(xp, name, shapes, dtypes, seed):
    x1, x2 = map(sample, shapes.input_shapes, dtypes, (seed, seed + 1))
    compare(xp, calling(name), x1, x2, ulps=2, views=True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (5, 3, 7)])
def test_every_function_takes_empty_scalar_and_strided_arrays(xp, shape):
    for name in [*ANALYTIC, *EXACT_UNARY, *BINARY, "nextafter"]:
        dtype = "int32" if name.startswith("bitwise") else "float32"
        operands = [
            sample(shape, dtype, seed) for seed in range(1 + (name not in ANALYTIC + EXACT_UNARY))
        ]
        compare(xp, calling(name), *operands, ulps=1, scale=name == "logaddexp", views=True)


@pytest.mark.parametrize("scalar", [True, 3, 0.1, 2 - 1j])
def test_python_scalars_are_weak(xp, scalar):
    for dtype in ("bool", "int8", "uint64", "float16", "float32", "float64", "complex64"):
        x = sample(5, dtype)
        compare(xp, lambda xp, x: (x + scalar, scalar * x, x == scalar), x, ulps=1)


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons_of_integers_are_exact(xp, name):
    signed, unsigned = edges("int64")[:, None], np.uint64([0, 1, 2**63 - 1, 2**63, 2**64 - 1])
    compare(xp, calling(name), signed, unsigned)
    compare(xp, calling(name), unsigned, signed)
    for number in (-1, 256, 2**70):
        compare(xp, calling(name), edges("uint8"), number)
        compare(xp, calling(name), number, edges("uint8"))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    "bounds", [(1, 5), (None, 2), (2, None), (None, None), (5, 1), (-300, 300)]
)
def test_clip_keeps_its_dtype(xp, dtype, bounds):
    compare(xp, lambda xp, x: xp.clip(x, *bounds), edges(dtype))


def test_clip_broadcasts_its_bounds_and_passes_nan(xp):
    low, high = np.float32([[-1], [np.nan], [0.25]]), np.float32([2])
    compare(xp, lambda xp, *arrays: xp.clip(*arrays), edges("float32"), low, high)


def test_clip_to_wider_bounds_does_not_wrap(xp):
    x, low, high = np.int8([-100, 0, 100]), np.int64([-1000]), np.int64([50])
    compare(xp, lambda xp, *arrays: xp.clip(*arrays), x, low, high, expected=np.int8([-100, 0, 50]))


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64", "complex128"])
@pytest.mark.parametrize("decimals", [-2, 1, 3])
def test_round_to_decimals(xp, dtype, decimals):
    compare(xp, lambda xp, x: xp.round(x, decimals), sample(50, dtype) * 77, ulps=1)


def test_results_do_not_share_memory_with_operands(xp):
    for name in ("positive", "ceil", "round", "conj", "abs", "clip"):
        x = xp.asarray([1, 2])
        getattr(xp, name)(x)[0] = 9
        assert x.tolist() == [1, 2], name


def test_negative_integer_powers_raise_by_the_time_they_are_read(xp):
    with pytest.raises(ValueError, match=r"pow: .*-3"):
        np.asarray(xp.asarray([2, 2]) ** xp.asarray([1, -3]))


@pytest.mark.parametrize(
    ("name", "arguments", "mentions"),
    [
        ("add", (np.ones((2, 3)), np.ones(4)), "(2, 3) (4,)"),
        ("hypot", (np.ones(2, "f4"), np.ones(0, "f4")), "(2,) (0,)"),
        ("less", (np.ones(2, "i8"), np.ones(3, "u8")), "(2,) (3,)"),
        ("pow", (np.ones(2, "i4"), np.ones(3, "i4")), "(2,) (3,)"),
        ("clip", (np.ones(2), np.ones(3), None), "(2,) (3,)"),
        ("clip", (np.ones(2, "u1"), -5, -5), "-5"),
        ("add", (np.ones(2, "u1"), 300), "300"),
        ("pow", (np.ones(2, "i4"), -1), "-1"),
        ("bitwise_and", (np.ones(2, "f4"), 1), "float32"),
        ("subtract", (np.ones(2, bool), True), "bool"),
        ("sin", ("text",), "text"),
        ("add", (np.ones(2), None), "None"),
    ],
)
def test_bad_input_is_refused(xp, name, arguments, mentions):
    assert_refused(xp, name, arguments, {}, mentions)
