"""Each op's 0-d results are scalars where NumPy's are, and arrays where NumPy's are."""

import warnings
from functools import reduce

import numpy as np
import pytest
import scipy.special
from sweeps.calls import CPU, IS_LONG, OPS, WRITING

from mlxbackend import Array
from mlxbackend._check.calls import Operand, candidates, filled


def numpys(name):
    if name == "getitem":
        return lambda x, key: x[key]
    root = scipy if name.startswith("special.") else np
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), root)


def results(function, call, convert):
    arguments, options = filled([call.arguments, call.options], lambda x: convert(x.make(0)))
    result = function(*arguments, **options)
    return list(result) if isinstance(result, tuple) else [result]


def variants(call):
    """The call as it is, and with every operand cut to its first row and its first element."""
    yield call
    for axes in (1, 0):

        def cut(x, axes=axes):
            return Operand(lambda seed: (v := x.make(seed))[(0,) * max(v.ndim - axes, 0) + (...,)])

        yield call._replace(arguments=filled(call.arguments, cut))


def cases(name):
    """Each call with a 0-d result, whether its 0-d operands are scalars, and what it must give."""
    calls = [one for whole in candidates(name, "float32") for one in variants(whole)]
    # With `keepdims`, NumPy's quantiles of a 0-d array are arrays, unlike its other reductions.
    for call in [one for one in calls if "keepdims" not in one.options]:
        for key in ((), ...):
            try:
                ours = results(CPU._function(name), call, lambda x, key=key: CPU.asarray(x)[key])
            except (TypeError, ValueError, IndexError):
                continue
            places = [i for i, x in enumerate(ours) if isinstance(x, Array) and not x.shape]
            if not places:
                continue
            try:
                with warnings.catch_warnings(action="ignore"):
                    theirs = results(numpys(name), call, lambda x, key=key: x[key])
            except (TypeError, ValueError, IndexError, AttributeError):  # NumPy has no such call.
                theirs = [np.zeros(()) if name == "from_dlpack" else 0.0] * len(ours)
            yield call, key, {i: not isinstance(theirs[i], np.ndarray) for i in places}


@pytest.mark.parametrize("name", sorted(set(OPS) - WRITING))
def test_0d_results_are_of_numpys_kind(xp, name):
    found = list(cases(name))
    # A GPU builds kernels for these calls, so it takes the ops whose routes are the most unlike.
    if not (IS_LONG or xp.device.kind == "cpu"):
        found = found[:2] * (name in ("sum", "matmul", "where", "take", "add", "astype", "full"))
    for call, key, expected in found:
        ours = results(xp._function(name), call, lambda x, key=key: xp.asarray(x)[key])
        assert {i: ours[i]._is_scalar for i in expected} == expected, (call, key)
