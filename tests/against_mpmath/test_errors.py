"""The table of errors in docs/special.md holds, and the fitted polynomials are up to date.

MLXBACKEND_TEST_LONG=1 draws ten times as many points.
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from against_mpmath import fits
from against_mpmath.domains import DOMAINS
from against_mpmath.errors import largest_error

import mlxbackend

COUNT = 1500 if os.environ.get("MLXBACKEND_TEST_LONG") == "1" else 150
PAGE = (Path(__file__).parents[2] / "docs/special.md").read_text("utf-8")
BOUNDS = {
    name: {"float32": int(narrow), "float64": int(wide.replace(",", ""))}
    for names, narrow, wide in re.findall(r"(?m)^\| (`.*`) \| (\d+) \| ([\d,]+) \|$", PAGE)
    for name in re.findall("`(.*?)`", names)
}


def test_the_table_has_every_function_with_a_kernel():
    others = {"hyp1f1", "lpmv", "logsumexp", "softmax", "log_softmax"}
    assert set(BOUNDS) == set(DOMAINS) == {*mlxbackend.special.__all__, "zeta(x, q)"} - others


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("label", DOMAINS)
def test_the_error_is_within_its_bound(gpu_xp, label, dtype):
    error, place = largest_error(gpu_xp, label, dtype, COUNT)
    assert place is not None or label == "gammasgn"  # Some point was compared.
    assert error <= BOUNDS[label][dtype], place


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_polynomials_are_those_that_fits_py_writes(dtype):
    assert fits.path_of(dtype).read_text("utf-8") == fits.source(dtype)
