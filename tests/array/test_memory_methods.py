"""NumPy's methods and options that the standard leaves out, on a backend's own arrays."""

import numpy as np
import pytest
from every_route import assert_same, is_gpu

import mlxbackend

EXPRESSIONS = """
    x.strides; x.T[::2].strides; x.flags.c_contiguous; x.T.flags["F_CONTIGUOUS"]
    x.copy("F").strides; x.astype("int8", "F").strides; x.T.astype("int8", order="K").strides
    x.flatten("F"); x.T.ravel("K"); x.reshape(4, 3, order="F"); x.tobytes(); x.tobytes("F")
    x.flat[5]; x.T.flat[1:5]; list(x.flat)[3]; x.view("uint8"); x.view("complex64")
    x.view("float64").view("int16"); x[0, 1, ...].view("int32")
    x.astype("complex128").view("float64"); x.byteswap(); x.item(5); x.item(1, 2); x.item((2, 3))
    x.compress([1, 0, 1], 0); (x > 5).astype(int).choose([x, -x]); x.take([13], mode="wrap")
    x.argpartition(3)[:, 3]; x.sum(0, initial=1, where=x > 2); x.mean(where=x > 2)
    x.argsort(kind="stable"); x.dtype.type; x.dtype.char; x.dtype.byteorder; xp.float32(2.5)
    xp.int8(x); xp.dtype("f4").itemsize; xp.r_[x[0], 1]; xp.mgrid[:2, :3]
    xp.issubdtype(x.dtype, xp.floating); xp.array_str(x); xp.zeros(2, xp.intp)
"""
STATEMENTS = """
    x.flat[::5] = 1; x.T.flat[:4] = [1, 2]; x.flat = 3; x.put([0, 5], 9); x[::-1].partition(3)
    x.resize(3, 5, refcheck=False); x.byteswap(True); x.sum(0, out=x[0]); x.clip(2, 5, x)
    x[:1].cumsum(1, out=x[1:2]); xp.sin(x[0] * 0, x[1])
"""


def each(text):
    return [one.strip() for line in text.strip().split("\n") for one in line.split(";")]


def variables(xp):
    return {"xp": xp, "x": xp.asarray(np.arange(12, dtype="float32").reshape(3, 4), copy=True)}


@pytest.mark.parametrize("text", each(EXPRESSIONS))
def test_an_expression_has_numpys_value(xp, text):
    found, expected = (eval(text, variables(one)) for one in (xp, np))
    if isinstance(found, mlxbackend.Array):
        assert_same(found, expected)
    else:
        assert (type(found), found) == (type(expected), expected)


@pytest.mark.parametrize("text", each(STATEMENTS))
def test_a_statement_writes_what_numpy_writes(xp, text):
    ours, theirs = variables(xp), variables(np)
    exec(text, ours), exec(text, theirs)
    assert_same(ours["x"], theirs["x"])


def test_a_write_to_another_dtypes_view_is_never_lost(xp):
    x = xp.zeros(2, dtype=xp.float32)
    if is_gpu(xp):
        with pytest.raises(ValueError, match="read-only"):
            x.view("int32")[0] = 1
    else:
        x.view("int32")[0] = 0x3F800000
        assert x.tolist() == [1, 0]


def test_an_array_can_be_made_read_only(xp):
    x = xp.zeros(2)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[1:] += 1


def test_out_is_checked_and_given_back(xp):
    x, out = xp.ones((2, 3), dtype="float32"), xp.zeros((), dtype="float32")
    for _ in range(3):  # The second call is recorded for a plan.
        assert xp.sum(x, out=out) is out
        assert xp.add(x, 1, x) is x
    assert (float(out), x[0, 0]) == (18, 4)
    for error, bad in [
        (ValueError, xp.zeros(2)),
        (TypeError, xp.zeros((), dtype=int)),
        (TypeError, [0]),
    ]:
        with pytest.raises(error, match=r"sum: .*out"):
            xp.sum(x, out=bad)


def test_the_hosts_functions_are_explained_and_can_be_forbidden(gpu_xp):
    x = gpu_xp.asarray([1.0, -3.0, 2.0])
    assert gpu_xp.explain("roots", x).route == "host"
    assert gpu_xp.roots(x).device is x.device
    with gpu_xp.forbid_fallback(), pytest.raises(mlxbackend.FallbackError, match="roots"):
        mlxbackend.roots(x)
