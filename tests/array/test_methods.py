import numpy as np
import pytest
from every_route import assert_same
from like_numpy import agrees, refuses, sample

REDUCTIONS = ["sum", "prod", "mean", "var", "std", "max", "min", "all", "any", "argmax", "argmin"]
#: Each is evaluated with `x` as NumPy's array and as ours.
EXPRESSIONS = [
    *("x.reshape(6, -1)", "x.reshape((4, 6))", "x.reshape(24)", "x.T.ravel()", "x.flatten('C')"),
    *("x.transpose()", "x.transpose(None)", "x.transpose(1, 2, 0)", "x.transpose([0, -1, 1])"),
    *("x.swapaxes(0, -1)", "x[:1, :, :1].squeeze()", "x[:1, :, :1].squeeze(2)", "x.copy()"),
    *("x.real", "x.imag", "x.conj()", "x.conjugate()", "x.astype('complex64')", "x.astype(bool)"),
    *("x.round()", "x.round(1)", "x.round(-1)", "x.clip(0, 1)", "x.clip(max=0)", "x.clip(x[0])"),
    *("x.dot(x[0].T)", "x[0, 0].dot(x[1, 1])", "x.dot(x[0, 0, 0, ...])", "(x > 0).nonzero()"),
    *("x.cumsum()", "x.cumsum(1)", "x.cumprod(-1)", "x.cumsum(0, 'float64')"),
    *(
        "x.sum(0, 'float64')",
        "x.mean(dtype='float64')",
        "x.var(1, ddof=1)",
        "x.std((0, 2), ddof=2)",
    ),
    *("x.take([5, -1])", "x.take([[0, 1]], 1)", "x.take(2, axis=-1)"),
    *(
        "x.repeat(2)",
        "x.repeat([1, 0, 2], 1)",
        "x.diagonal()",
        "x.diagonal(1, 2, 1)",
        "x.trace(-1)",
    ),
]
OF_SCALARS = ["reshape(())", "ravel()", "transpose()", "squeeze()", "cumsum()", "argsort()"]


def evaluated(xp, x, expression):
    return eval(expression, {"x": x})


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_methods_give_what_numpys_do(xp, expression):
    for dtype in ("float32", "int32"):
        agrees(xp, evaluated, sample((2, 3, 4), dtype), expression)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions_take_numpys_arguments(xp, name):
    for arguments in ("", "1", "axis=-1, keepdims=True"):
        agrees(xp, evaluated, sample((2, 3, 4)), f"x.T.{name}({arguments})")
    agrees(xp, evaluated, sample((2, 3)), f"x.{name}(0, out=(x[::-1] * 2).{name}(0))")
    if name not in ("argmax", "argmin"):
        start = "initial=0.5" * (name in ("sum", "prod", "max", "min"))
        agrees(xp, evaluated, sample((2, 3)), f"x.{name}(where=x != x[0, 1], {start})")


def test_scalars_have_the_methods_too(xp):
    for call in [*OF_SCALARS, *(f"{name}()" for name in REDUCTIONS)]:
        agrees(xp, evaluated, sample(()), f"x.{call}")


def test_sorting_methods(xp):
    for call in ("x.argsort()", "x.argsort(0)", "x.argsort(None)", "x.sort() or x"):
        agrees(xp, evaluated, sample((3, 4)), call)
    agrees(xp, evaluated, sample((3, 4)), "x[::2].sort(0) or x")
    agrees(xp, evaluated, np.sort(sample(5)), "x.searchsorted(x[::2], 'right')")


@pytest.mark.parametrize(
    "view",
    [
        *("x", "x.reshape(3, 2)", "x.ravel()", "x.T.ravel()", "x.flatten()", "x.transpose()"),
        *("x.copy()", "x.squeeze()", "x.swapaxes(0, 1)", "x.real", "x.clip()", "x.round()"),
        *("x.astype(x.dtype)", "x.astype(x.dtype, copy=False)", "x.sum(())", "x.repeat(1)"),
    ],
)
def test_a_result_shares_its_data_where_numpys_does(xp, view):
    agrees(xp, evaluated, sample((2, 3)), f"{view}.fill(7) or x")


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float32", "complex128"])
def test_values_come_out_as_pythons(xp, dtype):
    values = sample((2, 3), dtype)
    for expression in ("x.T.tolist()", "x[1, 2].tolist()", "x[:1, :1].item()", "x[:0].tolist()"):
        ours, numpys = (evaluated(xp, x, expression) for x in (xp.asarray(values), values))
        assert repr(ours) == repr(numpys)
    x = xp.asarray(values)
    assert (len(x), x.itemsize, x.nbytes) == (2, values.itemsize, values.nbytes)


def test_numpys_functions_reach_the_methods_or_convert(xp):
    values = sample((3, 4))
    x = xp.asarray(values)
    for name in [*REDUCTIONS, "cumsum", "transpose", "squeeze", "round"]:
        assert_same(getattr(np, name)(x), getattr(np, name)(values), rtol=1e-5, atol=1e-6)
    for call in (
        lambda x: np.reshape(x, (2, 6), order="F"),
        lambda x: np.argsort(x, kind="stable"),
        lambda x: np.take(x, [20], mode="wrap"),
        lambda x: np.repeat(x, 2, axis=0),
        lambda x: np.clip(x, 0, 1),
    ):
        np.testing.assert_array_equal(call(x), call(values))


@pytest.mark.parametrize(
    ("error", "expressions"),
    [
        (ValueError, "x.reshape(4) x.item() x.squeeze(0) x.transpose(0,0) x.fill(x[0]) x.dot(x)"),
        (ValueError, "x[:0].max() x[0].diagonal() x.diagonal(0,1,1) x.repeat(-1)"),
        (TypeError, "x.reshape() x.reshape(2.0,3) len(x[0,0]) x.astype('best')"),
        (np.exceptions.AxisError, "x.sum(2) x.swapaxes(0,2) x.cumsum(2) x.argsort(2) x.sort(2)"),
        (IndexError, "x.take([6])"),
    ],
)
def test_bad_input_raises_as_in_numpy(xp, error, expressions):
    for expression in expressions.split():
        refuses(xp, error, evaluated, sample((2, 3)), expression)


@pytest.mark.parametrize("expression", ["x.ravel('F')", "x.reshape(3, 2, order='F')"])
def test_fortran_order(xp, expression):
    agrees(xp, evaluated, sample((2, 3)), expression)


@pytest.mark.parametrize("expression", ["x.mean(dtype=int)", "x.var(dtype=int)"])
def test_options_that_we_lack_raise(xp, expression):
    with pytest.raises(TypeError, match="dtype"):
        evaluated(xp, xp.ones((2, 3)), expression)
