"""The sample calls of `mlxbackend check`, as the sweeps take them."""

import itertools
import os
from functools import cache

from mlxbackend._check.calls import CPU as CPU
from mlxbackend._check.calls import OPS as OPS
from mlxbackend._check.calls import WRITING as WRITING
from mlxbackend._check.calls import accepted_calls
from mlxbackend._check.comparison import mismatch_of_call

#: The long mode takes every call and dtype, where CI takes a seeded few.
IS_LONG = os.environ.get("MLXBACKEND_TEST_LONG") == "1"


@cache
def calls_of(name, dtype="float32", count=None):
    """The calls of an op on operands of a dtype: a seeded `count` of them, or all in long mode."""
    return list(itertools.islice(accepted_calls(name, dtype), None if IS_LONG else count))


def assert_results(call, results, expected, label, any_width=False):
    mismatch = mismatch_of_call(call, results, expected, any_width=any_width)
    assert not mismatch, f"{label}: {mismatch}"
