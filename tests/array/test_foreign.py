import operator
from collections import deque
from decimal import Decimal

import ml_dtypes
import numpy as np
import pytest
from every_route import assert_same
from sample_arrays import numbered

from mlxbackend import TraceError

IN_PLACE = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]


@pytest.mark.parametrize("name", IN_PLACE + BITWISE)
def test_an_in_place_operator_changes_numpys_array(xp, name):
    apply = getattr(operator, f"__i{name}__")
    values = numbered((2, 2), "int32" if name in BITWISE else "float32")
    total = values + 4
    assert apply(total, xp.asarray(values)) is total
    np.testing.assert_array_equal(total, apply(values + 4, values), strict=True)


def test_numpys_other_operators_give_our_arrays(xp):
    values = numbered((3,))
    x = xp.asarray(values)
    assert_same([np.float32(2) * x, values * x, values < x], [2 * values, values**2, values < 0])
    assert_same(divmod(values + 1, x), divmod(values + 1, values))


def test_ufuncs_give_numpys_arrays_and_fill_either_kind(xp):
    values = numbered((3,))
    x, theirs, ours = xp.asarray(values), np.zeros(3, "float32"), xp.zeros(3, dtype="float32")
    assert type(np.exp(x)) is type(np.add(x, 1)) is type(np.add.outer(values, x)) is np.ndarray
    assert np.add(x, x, out=theirs, where=xp.asarray(values > 1)) is theirs
    assert np.negative(x, out=ours) is ours
    np.add.at(ours, xp.asarray([0, 0]), 1)
    assert (theirs.tolist(), ours.tolist()) == ([0, 4, 6], [1, -2, -3])
    assert np.add(np.ma.array(values, mask=[0, 1, 0]), x).tolist() == [2, None, 6]


def test_a_traced_value_cannot_go_into_numpys_array(xp):
    with pytest.raises(TraceError, match=r"total = total \+ x"):
        xp.grad(lambda x: operator.iadd(np.zeros(2), x).sum())(xp.ones(2))


@pytest.mark.parametrize(
    "other",
    [None, "a", b"a", object(), {}, int, Decimal(2), [None, 2, 2], deque([1, 0, 3]), np.str_("a")],
    ids=lambda other: type(other).__name__,
)
def test_equality_with_any_object_is_elementwise(xp, other):
    values = numbered((3,))
    x = xp.asarray(values)
    assert_same([x == other, x != other], [values == other, values != other])


def test_none_compares_with_a_traced_array_and_has_no_order(xp):
    x = xp.ones((2, 1))
    assert xp.vmap(lambda row: operator.ne(row, None))(x).tolist() == [[True], [True]]
    assert None not in x
    with pytest.raises(TypeError, match="not supported"):
        operator.lt(x, None)


def test_an_object_that_knows_arrays_compares_itself(xp):
    assert (xp.asarray([0.1, 0.2]) == pytest.approx([0.1, 0.2])) is True


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float64", "complex64", "bfloat16"])
def test_bytes_are_the_elements_in_row_order(xp, dtype):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    assert bytes(xp.asarray(values).T) == values.T.tobytes()


def test_bfloat16_of_ml_dtypes_keeps_its_dtype(xp):
    values = np.array([[1.5, -0.0], [3e38, np.inf]], ml_dtypes.bfloat16)
    for given in (values, values.T, values[0, 0], list(values[0])):
        x = xp.asarray(given)
        assert (x.dtype, bytes(x)) == (xp.bfloat16, np.asarray(given).tobytes())
    assert xp.zeros(1, dtype=ml_dtypes.bfloat16).dtype == values.dtype
    assert (xp.ones(2, dtype=xp.bfloat16) * values[0]).dtype is xp.bfloat16


@pytest.mark.parametrize("name", ["complex64", "complex128", "float32", "bool"])
def test_numpys_testing_compares_dtypes(xp, name):
    dtype = getattr(xp, name)
    np.testing.assert_equal(dtype, dtype)
    np.testing.assert_equal(dtype, np.dtype(name))
    for other in {xp.complex64, xp.complex128, xp.float32} - {dtype}:
        with pytest.raises(AssertionError):
            np.testing.assert_equal(dtype, other)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_result_does_not_depend_on_where_the_values_came_from(xp, dtype):
    values = np.random.default_rng(0).standard_normal(500).astype(dtype)
    x = xp.asarray(values)
    expected = np.asarray(xp.exp(x))
    for same in (values.tolist(), xp.to_mlx(x), values[::-1].copy()[::-1]):
        assert_same(xp.exp(xp.asarray(same, dtype=dtype)), expected)


def test_masked_arrays_read_our_values(xp):
    x = xp.asarray([1.0, 2.0, 3.0])
    assert np.ma.where([True, False, True], x, 0.0).tolist() == [1, 0, 3]
    assert np.ma.getdata(x).tolist() == [1, 2, 3]


def test_numpy_knows_the_kind_of_our_dtypes(xp):
    if np.lib.NumpyVersion(np.__version__) >= "2.6.0":  # It refuses all but its own.
        with pytest.raises(TypeError, match="must be a NumPy dtype"):
            np.isdtype(xp.float32, "real floating")
    else:
        assert np.isdtype(xp.float32, "real floating")
        assert np.isdtype(xp.uint8, ("bool", "integral"))
        assert not np.isdtype(xp.float32, "integral")
    assert not isinstance(xp.float32, np.dtype)


def test_a_view_of_raw_bytes_is_numpys_and_read_only(xp):
    records = xp.asarray([1, 2], dtype=xp.int16).view("V2")
    assert records.tolist() == [b"\x01\x00", b"\x02\x00"]
    assert not records.flags.writeable
