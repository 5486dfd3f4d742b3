"""A kernel's output dtype and its fallback, and what a proof tells its reader."""

import numpy as np
import pytest

import mlxbackend
from mlxbackend import custom

cpu = mlxbackend.MLXBackend("cpu")
doubled = custom.ElementwiseKernel("doubled", ["x"], "x + x")


def test_a_kernel_has_an_output_dtype_and_a_fallback(xp):
    above = custom.ElementwiseKernel(
        "above", ["a", "b"], "a > b", dtype="int8", fallback=lambda a, b: np.greater(a, b)
    )
    x = xp.asarray([[1.0, 3.0]], dtype="float32")
    assert (above(x, 2).dtype, above(x, 2).tolist()) == (xp.int8, [[0, 1]])
    assert above(x, 2, dtype=xp.bool).dtype == xp.bool and above(x, 2).device == xp.device


@pytest.mark.parametrize(("vjp", "slope"), [(None, 2), (lambda _, __, pulled: [3 * pulled], 3)])
def test_a_fallback_has_the_kernels_gradient_or_its_own(vjp, slope):
    kernel = custom.ElementwiseKernel("doubled", ["x"], "x + x", vjp=vjp, fallback=lambda x: x + x)
    assert cpu.grad(kernel)(cpu.asarray(1.0)) == slope


def test_a_fallback_gives_new_arrays_of_the_promised_shapes():
    kernel = custom.Kernel("two", ["x"], ["a", "b"], "", fallback=lambda x: (x, x[0]))
    launch = {"output_dtypes": ["float64", "int32"], "grid": (2, 1, 1), "threadgroup": (2, 1, 1)}
    a, b = kernel(x := cpu.ones(2), output_shapes=[(2,), ()], **launch)
    x[0] = 5
    assert (a.tolist(), b.item(), b.dtype) == ([1, 1], 1, cpu.int32)
    with pytest.raises(ValueError, match=r"its fallback gave the shapes \[\(2,\), \(\)\]"):
        kernel(x, output_shapes=[(2,), (2,)], **launch)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_rtol_scales_with_the_control(gpu_xp, dtype):
    values = np.array([1e-6, -1e6]) * (1 + 1e-3j if "complex" in dtype else 1)
    x, control = gpu_xp.asarray(values, dtype=dtype), 2 * values + 2e-3 * values.real
    if "complex" in dtype:
        control += 2e-3j * values.real
    tolerances = [{"rtol": 1.1e-3}, {"rtol": 0.9e-3}, {"atol": 1}, {"rtol": 0.9e-3, "atol": 300}]
    cases = [custom.Case("near", lambda: doubled(x), control, **one) for one in tolerances]
    assert [one.passed for one in custom.prove(cases, gpu_xp.device)] == [True, False, False, True]
    with pytest.raises(ValueError, match="rtol=-1"):
        custom.prove([custom.Case("bad", lambda: x, x, rtol=-1)], gpu_xp.device)


@pytest.mark.parametrize("dtype", ["int64", "bfloat16", "float32", "float64", "complex128"])
def test_a_mismatch_shows_both_values(gpu_xp, dtype):
    x, control = (gpu_xp.asarray(one, dtype=dtype) for one in ([[1, 2, 3]], [[2, 5, 7]]))
    (result,) = custom.prove([custom.Case("wrong", lambda: doubled(x), control)], gpu_xp.device)
    assert (result.index, result.wanted, result.found) == ((0, 1), 5, 4)
    assert f"wanted {control[0, 1].item()!r}, found {result.found!r}" in str(result)


def test_a_proof_names_the_dialect_that_it_left_unchecked():
    sim = mlxbackend.MLXBackend("sim")
    only_metal, x = custom.Kernel("one", ["x"], ["y"], {"metal": "y[0] = x[0];"}), sim.ones(1)
    launch = {"output_dtypes": [x.dtype], "grid": (1, 1, 1), "threadgroup": (1, 1, 1)}
    cases = [
        custom.Case("both", lambda: doubled(x), 2 * x),
        custom.Case("one", lambda: only_metal(x, output_shapes=[(1,)], **launch), x),
    ]
    results = list(map(str, custom.prove(cases, "sim")))
    assert results == ["both: ok; the CUDA source is unchecked", "one: ok"]
