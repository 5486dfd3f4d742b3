"""MLX repeats a function's launches. Its own ops stand in for kernels, so no GPU is needed."""

import io

import mlx.core as mx
import numpy as np
import pytest

from mlxbackend.kernels.proof.samples import from_host, host
from mlxbackend.kernels.runtime.arrays import COMPLEX128, moved
from mlxbackend.kernels.runtime.graphs import compile_unfused, recorded

STREAM = mx.default_stream(mx.Device(mx.cpu))


def flip(x):
    return moved(mx.flip, x, 0, stream=STREAM)


def matrix(dtype="int32", start=0):
    values = np.arange(start, start + 6).reshape(2, 3)
    return (values * (1 + 2j) if dtype == "complex128" else values).astype(dtype)


def is_fused(x):
    mx.export_to_dot(graph := io.StringIO(), x)
    return "Compiled" in graph.getvalue()


@pytest.mark.parametrize("dtype", ["int32", "float64", "complex128"])
def test_a_repeated_call_runs_no_python_and_reads_its_own_values(dtype):
    runs = []
    repeat = recorded(lambda x: runs.append(x.dtype) or flip(x), [from_host(matrix(dtype)).dtype])
    for start in range(3):
        x = matrix(dtype, start)
        np.testing.assert_array_equal(host(repeat(from_host(x))), x[::-1], strict=True)
    assert runs == [from_host(x).dtype]


def test_several_results_keep_their_dtypes():
    repeat = recorded(lambda x, z: (flip(z), flip(x)), [mx.float64, COMPLEX128])
    for start in range(2):
        x, z = matrix("float64", start), matrix("complex128", start)
        for found, given in zip(repeat(from_host(x), from_host(z)), (z, x), strict=True):
            np.testing.assert_array_equal(host(found), given[::-1], strict=True)


@pytest.mark.parametrize("wait", [mx.eval, mx.async_eval])
def test_a_function_that_waits_runs_as_it_is(wait):
    repeat = recorded(lambda x: wait(flipped := flip(x)) or flipped, [mx.int32])
    for start in range(3):
        x = matrix(start=start)
        np.testing.assert_array_equal(host(repeat(from_host(x))), x[::-1])


def test_mlx_fuses_nothing_of_ours_and_still_fuses_its_users_functions():
    x = mx.ones(4)
    assert not is_fused(compile_unfused(lambda x: x * x + x)(x))
    assert is_fused(mx.compile(lambda x: x * x + x)(x))


def test_mlxs_compiler_stays_off_if_a_user_has_turned_it_off():
    mx.disable_compile()
    try:
        assert compile_unfused(lambda x: x * x + x)(mx.ones(1)).tolist() == [2]
        assert not is_fused(mx.compile(lambda x: x * x + x)(mx.ones(4)))
    finally:
        mx.enable_compile()
