"""The CUDA sources compile. NVRTC needs no GPU for that."""

import ctypes
import dataclasses
import importlib
import importlib.metadata
import sys
from dataclasses import replace

import mlx.core as mx
import pytest
import software_float64

from mlxbackend.kernels.library import float64
from mlxbackend.kernels.library.elementwise import ElementwiseKernel
from mlxbackend.kernels.proof.samples import PACKED, normal, sample
from mlxbackend.kernels.proof_suite import built_in_kernels
from mlxbackend.kernels.runtime import nvrtc
from mlxbackend.kernels.runtime.errors import KernelCompileError
from mlxbackend.kernels.runtime.standalone import StandaloneBuild
from mlxbackend.kernels.runtime.target import Target

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="NVRTC exists only for Linux")

KERNELS = {module: names for module, names in built_in_kernels().items() if names}


@pytest.fixture
def compiling(monkeypatch):
    """A target that builds the first launch of each kernel, and answers every launch with ones."""
    if not mx.cuda.is_available():
        files = importlib.metadata.files("nvidia-cuda-nvrtc")
        for stem in ("libnvrtc-builtins.so", "libnvrtc.so"):
            library = ctypes.CDLL(next(f for f in files if f.name.startswith(stem)).locate())
        monkeypatch.setattr(nvrtc, "library", lambda: library)
        monkeypatch.setattr(nvrtc, "architecture", lambda stream: "sm_90")
    built = {}

    def build(kernel, target, launch):
        if kernel.name not in built and not launch.is_empty:
            built[kernel.name] = StandaloneBuild(kernel.definition, target, launch)
        outputs = zip(launch.output_shapes, launch.output_dtypes, strict=True)
        return [mx.ones(shape, dtype, stream=target.stream) for shape, dtype in outputs]

    return Target("cuda", mx.default_stream(mx.default_device()), intercept=build), built


@pytest.mark.parametrize("module", KERNELS)
def test_every_kernel_compiles(compiling, module):
    target, built = compiling
    for case in importlib.import_module(f"mlxbackend.kernels.library.{module}.cases").cases():
        case.candidate(target)
        if KERNELS[module] <= set(built):
            break
    assert KERNELS[module] <= set(built)


@pytest.mark.parametrize("is_software", [False, True])
@pytest.mark.parametrize("module", ["histogram", "reduce", "scan"])
def test_cooperative_kernels_compile_for_either_double(compiling, module, is_software):
    target, built = compiling
    target = dataclasses.replace(target, software_float64=is_software)
    cases = importlib.import_module(f"mlxbackend.kernels.library.{module}.cases").cases()
    # The last case of each op is a large one, which takes every step.
    last = {case.name.split()[0]: case for case in cases if "float64" in case.name}
    for case in last.values():
        built.clear()
        case.candidate(target)
        assert built


@pytest.mark.parametrize("is_software", [False, True])
def test_chains_with_several_results_or_a_write_compile(compiling, is_software):
    target, built = compiling
    target = dataclasses.replace(target, software_float64=is_software)
    cases = importlib.import_module("mlxbackend.kernels.library.chain.cases").cases()
    # One case for each dtype and each of the two kinds.
    last = {tuple(case.name.split()[:2]): case for case in cases}
    chosen = [case for (_, kind), case in last.items() if kind in ("result", "patch")]
    assert len(chosen) == 6
    for case in chosen:
        built.clear()
        case.candidate(target)
        assert built


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_family_of_special_functions_compiles_in_both_precisions(compiling, dtype):
    target, built = compiling
    for case in importlib.import_module("mlxbackend.kernels.library.special.cases").cases():
        if case.name.endswith(dtype):
            case.candidate(target)
    assert set(built) == KERNELS["special"]


def test_float64_compiles_as_double_and_beside_it(compiling):
    target, built = compiling
    float64.apply(target, "add", *[normal((9,), mx.float64)] * 3)
    software_float64.compare(target, "add")
    assert set(built) == {"float64_apply", "software_float64"}


@pytest.mark.parametrize(
    ("expression", "header", "place"),
    [
        ("x +\nnonesuch", "", "line 2 of its expression"),
        ("f(x)", "\n\nfloat f(float x) { return nonesuch; }", "line 3 of its header"),
    ],
)
def test_a_compile_error_names_the_line(compiling, expression, header, place):
    with pytest.raises(KernelCompileError, match=f"kernel typo .* {place}: .*\n .*nonesuch"):
        ElementwiseKernel("typo", ["x"], expression, header).launch(compiling[0], [mx.ones(9)])


def test_a_second_process_would_not_build_again(compiling, monkeypatch):
    target, built = compiling
    kernel = ElementwiseKernel("twice", ["x"], "2 * x")
    kernel.launch(target, [mx.ones(9)])
    first = built.pop("twice")
    monkeypatch.setattr(nvrtc, "_compile", None)
    kernel.launch(target, [mx.ones(9)])
    assert built["twice"]._code == first._code


@pytest.mark.parametrize("is_software", [False, True], ids=["double", "software"])
def test_the_math_headers_compile_for_64_bit_floats(compiling, is_software):
    target, built = compiling
    kernel = ElementwiseKernel("wide", ["z", "x", "n"], "0.1 * z * erf(x) + exp(n)")
    inputs = [sample(dtype, [9]) for dtype in (*reversed(PACKED), mx.int32)]
    kernel.launch(replace(target, software_float64=is_software), inputs)
    assert "wide" in built
