"""Each function against NumPy's on generated operands, in the backends and `mlxbackend.numpy`."""

import inspect
import re
import zlib

import numpy
import pytest
from numpy_calls import CALLS, assert_agree, operands, outcome
from sweeps.calls import IS_LONG

import mlxbackend
import mlxbackend.numpy as np
from mlxbackend.auto.functions import where_it_runs

DTYPES = ["float64", "int64", "float32", "complex128", "uint8", "bool", "float16"]
#: They take no array, or only look at its dtype.
WITHOUT_VALUES = {
    "broadcast_shapes",
    "can_cast",
    "common_type",
    "isdtype",
    "iterable",
    "result_type",
}
TOP_LEVEL = [
    name
    for name in numpy.__all__
    if callable(f := getattr(numpy, name)) and not isinstance(f, type)
]


def cases(name, dtypes, seeds):
    """Each call that NumPy takes, with its outcome."""
    count = 0
    for dtype in dtypes:
        for seed in range(seeds):
            given = operands(dtype, [seed, zlib.crc32(name.encode())])
            for text in CALLS[name].split("; "):
                try:
                    expected = outcome(numpy, name, text, given)
                except (TypeError, ValueError, OverflowError):
                    continue
                count += 1
                yield text, given, expected, f"{name}: {text} in {dtype}, seed {seed}"
    assert count


def assert_outcomes(found, expected, label, any_width=False):
    assert_agree([*found[0], *found[2]], [*expected[0], *expected[2]], label, any_width)
    assert found[1] == expected[1], f"{label} shares other memory"


@pytest.mark.parametrize("name", CALLS)
def test_the_cpus_backend_gives_numpys_results(name):
    xp = mlxbackend.MLXBackend("cpu")
    for text, given, expected, label in cases(name, DTYPES, 2):
        assert_outcomes(outcome(xp, name, text, given), expected, label)


@pytest.mark.parametrize("name", CALLS)
def test_an_argument_may_be_one_of_numpys_narrow_integers(name):
    """In their own arithmetic, `-n` and `n * n` wrap around."""
    xp = mlxbackend.MLXBackend("cpu")
    for text, given, *_ in cases(name, ["float64", "int32"], 1):
        narrow = re.sub(r"(?<=[( =])(\d\d?)(?=[,)])", r"__import__('numpy').uint8(\1)", text)
        try:
            wraps_in_numpy = name in ("fft.fftfreq", "unwrap")
            expected = outcome(numpy, name, text if wraps_in_numpy else narrow, given)
        except (TypeError, ValueError, IndexError, OverflowError):
            continue
        assert_outcomes(outcome(xp, name, narrow, given), expected, narrow)


@pytest.mark.parametrize("name", CALLS)
def test_on_the_gpu_of_auto_results_are_numpys(events, gpu_xp, name):
    """The simulator builds slowly, so unless the run is long it takes two dtypes."""
    is_brief = gpu_xp.device.kind == "sim" and not IS_LONG
    guard = mlxbackend.forbid_fallback if where_it_runs(name) != "host" else mlxbackend.profile
    for text, given, expected, label in cases(name, DTYPES[:2] if is_brief else DTYPES, 1):
        with guard():
            found = outcome(np, name, text, given)
        assert_outcomes(found, expected, label)
        for ours, theirs in zip(found[0], expected[0], strict=True):
            assert type(ours) is (np.ndarray if type(theirs) is numpy.ndarray else type(theirs)), (
                label
            )


def test_three_hundred_functions_stay_on_the_gpu_and_each_has_calls():
    staying = {name for name in TOP_LEVEL if where_it_runs(name) != "host"}
    assert len(staying - WITHOUT_VALUES) >= 300
    assert staying - set(CALLS) <= WITHOUT_VALUES
    for module in ("linalg", "fft"):
        names = {f"{module}.{name}" for name in getattr(numpy, module).__all__}
        assert {name for name in names if where_it_runs(name) != "host"} - set(CALLS) <= {
            "linalg.LinAlgError",
            "fft.test",
        }


@pytest.mark.parametrize(
    "path", ["", "linalg", "fft", "random", "testing", "lib.stride_tricks", "polynomial.chebyshev"]
)
def test_every_public_name_is_there_with_numpys_signature(path):
    ours, theirs = (
        __import__(f"{root}.{path}".rstrip("."), fromlist=["_"])
        for root in ("mlxbackend.numpy", "numpy")
    )
    names = getattr(theirs, "__all__", None) or [name for name in dir(theirs) if name[0] != "_"]
    assert set(names) <= set(dir(ours))
    for name in set(names) - {"core"}:
        mine, original = getattr(ours, name), getattr(theirs, name)
        if inspect.isfunction(inspect.unwrap(original)):
            assert inspect.signature(mine) == inspect.signature(original), name
            assert mine.__doc__ == original.__doc__, name


def test_the_backend_and_the_module_have_numpys_functions():
    about_numpy = {"get_include", "info", "row_stack", "show_config", "show_runtime", "test"}
    xp = mlxbackend.MLXBackend("cpu")
    for owner in (xp, mlxbackend):
        assert {name for name in TOP_LEVEL if not hasattr(owner, name)} <= about_numpy | {
            "in1d",
            "trapz",
        }
