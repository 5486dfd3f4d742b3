"""autoray and opt_einsum, which find a library by the module of an array's class."""

import sys

import autoray as ar
import numpy as np
import opt_einsum as oe
import pytest
from child_process import run
from stack.twins import assert_ours, assert_values, both, lines


def names(make):
    return {"ar": ar, "do": ar.do, "oe": oe}


@pytest.mark.parametrize(
    "line",
    lines("""
        do("sum", x, axis=0); do("einsum", "ij,ik", x, x); do("tensordot", x, x, 2); ar.dag(x)
        do("linalg.svd", x)[1]; abs(do("linalg.svd", x)[0]); do("linalg.norm", x, axis=0)
        do("linalg.expm", x[:4]); do("scipy.linalg.expm", x[:4]); do("scipy.special.j0", x)
        do("eye", 3, like=x); do("zeros", 3, like=k); do("array", [1, 2], like=x)
        do("concatenate", [x, x]); do("take", x, k, axis=0); do("complex", x, x)
        ar.astype(x, "float32"); ar.get_namespace(x).exp(x)
        oe.contract("ij,ik,lk->jl", x, x, x); oe.contract("ij,ij,i->j", x, x, v)
        oe.contract_expression("ij,ik->kj", (40, 4), (40, 4))(x, x)
    """),
)
def test_keeps_our_arrays(ours, line):
    result, expected = both(line, ours, names)
    assert_ours(result, ours)
    assert_values(result, expected)


def test_autoray_converts_draws_and_names_dtypes(ours):
    x = ours(np.ones(2, "float32"))
    assert type(ar.to_numpy(x)) is np.ndarray
    assert ar.get_dtype_name(x) == "float32"
    assert ar.do("random.normal", size=(2, 3), like=x).shape == (2, 3)


def test_a_version_that_refuses_us_still_imports(tmp_path):
    (tmp_path / "autoray.py").write_text("def register_function(backend, name, fn): ...")
    code = "import warnings, mlxbackend; warnings.showwarning = print; import autoray"
    assert "cannot register with this autoray" in run(sys.executable, "-c", code, cwd=tmp_path)
