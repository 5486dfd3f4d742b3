"""Random programs of views, writes and masks give NumPy's arrays under each transform."""

import random

import pytest
from random_programs.transforming import check_transformed
from random_programs.writing import DTYPES, random_program
from sweeps.calls import IS_LONG

#: Each chain that `compile` fuses costs a build.
COUNTS = (
    {"vmap": 600, "grad": 300, "mx.grad": 300, "compile": 40}
    if IS_LONG
    else {"vmap": 30, "grad": 10, "mx.grad": 10, "compile": 1}
)
CASES = [(name, seed) for name, count in COUNTS.items() for seed in range(count)]


@pytest.mark.parametrize(("transform", "seed"), CASES)
def test_a_program_under_a_transform(xp, transform, seed):
    program = random_program(random.Random(seed), shares=False, dtypes=DTYPES)
    assert check_transformed(xp, transform, program) > 3
