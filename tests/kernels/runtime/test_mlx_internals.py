"""What we take from MLX's private side is still so in the MLX that is installed."""

import sys
from dataclasses import replace

import mlx.core as mx
import pytest
from child_process import run

from mlxbackend.engines.mlx.evaluation import raise_if_out_of_memory
from mlxbackend.kernels.runtime import mlx_internals
from mlxbackend.kernels.runtime.errors import KernelCompileError
from mlxbackend.kernels.runtime.kernel import Kernel


def on_cpu(function):
    def call(*arrays):
        with mx.stream(mx.cpu):
            return function(*arrays)

    return call


def test_the_launcher_starts_and_has_our_options():
    usage = run(sys.executable, "-c", mlx_internals.LAUNCHER, "--help")
    assert all(option in usage for option in ("--hostfile", "--env", "--backend"))


@pytest.mark.parametrize(("fewer", "space"), [(1, "constant"), (0, "device")])
def test_metals_source_and_where_a_short_input_lies(fewer, space):
    kernel = mx.fast.metal_kernel("copy", ["x"], ["out"], "out[0] = x[0];")
    shapes = {"output_shapes": [(1,)], "output_dtypes": [mx.float32]}
    source = mlx_internals.metal_source(
        lambda x: kernel(inputs=[x], grid=(1, 1, 1), threadgroup=(1, 1, 1), **shapes),
        [mx.zeros(mlx_internals.MIN_INPUT_SIZE - fewer)],
    )
    assert "out[0] = x[0];" in source and f"const {space} float* x" in source


def test_a_fused_kernel_is_found_until_fusion_stops():
    def width():
        compiled = mx.compile(on_cpu(lambda a, b, c: mx.exp(a * b + c)))
        return mlx_internals.widest_fusion([compiled(*(mx.ones(3) for _ in range(3)))])

    try:
        mlx_internals.stop_fusing()
        assert width() == 0
    finally:
        mx.enable_compile()
    assert width() == 4


def test_the_libraries_that_mlx_links_can_be_reached():
    assert mlx_internals.linked_libraries().strlen(b"four") == 4


@pytest.mark.parametrize(
    ("transform", "action", "is_placeholder"),
    [(mx.compile, mx.eval, True), (mx.vmap, mx.eval, True), (mx.grad, mx.async_eval, False)],
)
def test_refusals_inside_transforms(transform, action, is_placeholder):
    with pytest.raises(ValueError) as caught:
        transform(on_cpu(lambda x: action(x + 1) or x.sum()))(mx.ones((2, 2)))
    assert mlx_internals.is_about_transform(caught.value)
    assert mlx_internals.is_about_placeholder(caught.value) == is_placeholder
    assert not mlx_internals.is_about_transform(ValueError("[reshape] Cannot reshape"))


@pytest.mark.parametrize("words", mlx_internals.OUT_OF_MEMORY)
def test_a_gpus_refusal_of_memory_is_a_memory_error(words):
    """On the CPU, MLX crashes where it cannot allocate, so this cannot be provoked there."""
    with pytest.raises(MemoryError):
        raise_if_out_of_memory(RuntimeError(f"[METAL] {words} (8)"))
    raise_if_out_of_memory(RuntimeError("[METAL] Command buffer execution failed"))


@pytest.mark.parametrize("words", mlx_internals.COMPILE_FAILURES)
def test_a_gpus_compile_error_is_raised_at_the_launch(simulator, monkeypatch, words):
    """MLX's GPU is played by a stand-in."""

    def evaluate(*arrays):
        if any(x is result for x in arrays):
            raise RuntimeError(f"[metal::Device] {words} from source")

    result = mx.zeros(1)
    monkeypatch.setattr(mx.fast, "metal_kernel", lambda *_: lambda **_: [result])
    kernel = Kernel("broken", ["x"], ["out"], f"// {words}")
    gpu = replace(simulator, simulated=False, evaluate=evaluate)
    shapes = {"output_shapes": [(1,)], "output_dtypes": [mx.float32]}
    with pytest.raises(KernelCompileError, match="broken"):
        kernel.launch(gpu, [mx.ones(1)], grid=(1, 1, 1), threadgroup=(1, 1, 1), **shapes)
