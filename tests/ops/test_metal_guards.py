"""MLX's Metal ops have faults that its CPU code lacks, so the simulator must not route to them."""

import io
import os
import platform
import re
import sys
from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest
from child_process import run
from every_route import assert_same, check

from mlxbackend import MLXBackend
from mlxbackend.dispatch.observers import Decision, DecisionLog, observed_by
from mlxbackend.dispatch.routing import OPS
from mlxbackend.engines.mlx import views
from mlxbackend.engines.mlx.evaluation import raise_if_out_of_memory
from mlxbackend.engines.mlx.processor import Processor
from mlxbackend.kernels.runtime.mlx_internals import widest_fusion

xp, cpu = MLXBackend("sim"), MLXBackend("cpu")


def is_refused(decision, op, reason):
    steps = [one for one in decision.walk() if one.op == op]
    rejected = [why for one in steps for kind, why in one.rejected if kind == "native"]
    return all(one.route != "native" for one in steps) and any(reason in why for why in rejected)


@pytest.mark.parametrize("n", [2, 3, 6, 7, 8, 21])
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("name", ["rfft", "irfft"])
def test_real_ffts_keep_their_rows_apart(name, norm, n):
    parts = np.random.default_rng(0).normal(size=(2, 6, 4))
    values = (parts[0] + 1j * parts[1]).astype("complex64")
    values = values.real.copy() if name == "rfft" else values
    values[1, 0], values[:, 2] = np.nan, values[:, 2] * 1e6
    options = {"n": n, "axis": 0, "norm": norm}
    found, wanted = (
        getattr(xp.fft, name)(values, **options),
        getattr(np.fft, name)(values, **options),
    )
    assert_same(found[:, 1::2], wanted[:, 1::2], atol=1e-5)
    assert is_refused(xp.explain(f"fft.{name}", values, **options), f"fft.{name}", "spoil the next")


def test_one_real_row_is_mlxs_unless_a_vmap_gives_it_neighbours():
    routes = []

    def transform(row):
        routes.append(xp.explain("fft.rfft", row).route)
        return xp.fft.rfft(row)

    transform(xp.ones(8)), xp.vmap(transform)(xp.ones((2, 8)))
    assert routes == ["native", "composite"]


def test_a_long_fft_leaves_metal_and_is_right():
    n, impulse = 2**23 + 2**21, xp.asarray([1], dtype="complex64")
    assert is_refused(xp.explain("fft.fft", impulse, n=n), "fft.fft", "longer than")
    assert bool(xp.all(xp.fft.fft(impulse, n=n)[::4096] == 1))


def test_a_depthwise_convolution_pads_its_end():
    x, ones = xp.asarray([[1.0, 2, 3, 4], [5, 6, 7, 8]])[:, None], xp.ones((1, 1, 2))
    assert xp.nn.conv1d(x, ones, padding="same")[:, 0].tolist() == [[3, 5, 7, 4], [11, 13, 15, 8]]
    assert is_refused(
        xp.explain("nn.conv1d", x, ones, padding="same"), "nn.conv", "only at the end"
    )
    steps = xp.explain("nn.conv1d", x, ones, padding=1).walk()
    assert [one.route for one in steps if one.op == "nn.conv"] == ["native"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def decisions_in(function, *arguments):
    with observed_by(log := DecisionLog()):
        result = function(*arguments)
    return result, Decision("all", "composite", steps=log.decisions)


def graph_of(x):
    mx.export_to_dot(drawing := io.StringIO(), xp.to_mlx(x))
    return re.findall(r'label ="(\w+)', drawing.getvalue())


def test_a_3d_convolution_pads_its_last_frame():
    x, weight = normal(1, 16, 3, 4, 4), normal(16, 16, 2, 3, 3)
    found, decisions = decisions_in(xp.nn.conv3d, x, weight, None, 1, "same")
    assert_same(found, cpu.nn.conv3d(x, weight, padding="same"), atol=1e-4)
    assert is_refused(decisions, "nn.conv", "only at the end")


def test_winograds_convolution_is_off_unless_the_user_asks():
    script = "import mlxbackend, mlx.core as mx; assert mx.config.get('MLX_CONV_WINOGRAD', 1) == {}"
    run(sys.executable, "-c", script.format(0))
    run(sys.executable, "-c", script.format(1), env=os.environ | {"MLX_CONV_WINOGRAD": "1"})


def test_a_complex_product_keeps_a_small_imaginary_part():
    a = (normal(8, 8) + 1e-8j * normal(8, 8, seed=1)).astype("complex64")
    assert_same(xp.matmul(a, a).imag, (a @ a).imag, atol=1e-13)
    decision = xp.explain("matmul", a, a)
    assert decision.route == "composite" and "small imaginary part" in str(decision)
    assert xp.explain("matmul", a, a[0]).route == "native"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_mask_of_the_least_float_stays_finite_when_it_is_scaled(monkeypatch, dtype):
    attend, masks = mx.fast.scaled_dot_product_attention, []

    def spy(*arrays, mask, **options):
        masks.append(np.array(mask.astype(mx.float32)))
        return attend(*arrays, mask=mask, **options)

    monkeypatch.setattr(mx.fast, "scaled_dot_product_attention", spy)
    x, least = xp.asarray(normal(1, 1, 2, 64), dtype=dtype), xp.finfo(dtype).min
    mask = xp.asarray([[least, least], [-np.inf, 0]], dtype=dtype)
    found = xp.nn.scaled_dot_product_attention(x, x, x, mask)[0, 0].astype("float32")
    rows = np.asarray(x[0, 0].astype("float32"))
    assert_same(found, np.stack([rows.mean(0), rows[1]]), atol=0.02)
    assert np.isinf(masks[0] * np.float32(1.45)).tolist() == [[False, False], [True, False]]


@pytest.mark.parametrize(("keys", "refused"), [(1023, False), (1024, True)])
def test_a_batch_of_few_queries_with_one_head(keys, refused):
    q, k = normal(2, 1, 4, 8), normal(2, 1, keys, 8)
    found, decisions = decisions_in(xp.nn.scaled_dot_product_attention, q, k, k)
    assert_same(found, cpu.nn.scaled_dot_product_attention(q, k, k), atol=1e-5)
    assert is_refused(decisions, "nn.scaled_dot_product_attention", "wrong queries") == refused


def test_an_ignored_row_gets_a_label_with_a_finite_logit(monkeypatch):
    loss, labels = mx.fast.cross_entropy, []
    monkeypatch.setattr(
        mx.fast, "cross_entropy", lambda x, y, **options: labels.append(y) or loss(x, y, **options)
    )
    logits = xp.asarray([[-np.inf, 1, 1], [-np.inf, 0, 1]])
    slope = xp.grad(lambda x: xp.nn.cross_entropy(x, xp.asarray([1, -100])))(logits)
    assert_same(slope, np.float32([[0, -0.5, 0.5], [0, 0, 0]]), atol=1e-6)
    assert labels[0].tolist() == [1, 2]


@pytest.mark.parametrize(("n", "refused"), [(4096, False), (8192, True), (8196, False)])
def test_the_gradient_of_a_layer_norm_of_long_rows(n, refused):
    def slope(xp):
        return xp.grad(lambda x: xp.sum(xp.nn.layer_norm(x, n)[:, 0]))(xp.asarray(normal(2, n)))

    found, decisions = decisions_in(slope, xp)
    assert_same(found, slope(cpu), atol=1e-5)
    assert is_refused(decisions, "nn.layer_norm", "more threads") == refused


def objections(op, *shapes, dtype="float32", **options):
    """To MLX's own op. The operands are broadcast, and so take no memory."""
    operands = tuple(xp.broadcast_to(xp.zeros((), dtype=dtype), shape) for shape in shapes)
    plan = OPS[op].plan(xp.device, operands, options)
    return [one.objection(operands, options) for one in plan if one.kind == "native"]


@pytest.mark.parametrize("op", ["nn.softmax", "nn.layer_norm", "nn.rms_norm"])
def test_more_rows_than_a_grid_has_threads(op):
    assert objections(op, (2**27 - 1, 2)) == [None]
    assert objections(op, (2**27, 2)) == ["MLX's Metal op cannot take 2**27 rows"]


@pytest.mark.parametrize(("dtype", "rows"), [("uint8", 2200), ("complex128", 1100)])
def test_a_concatenation_past_32_bits(dtype, rows):
    shapes = [(rows, 500_000)] * 2
    assert objections("concat", *shapes, dtype=dtype, axis=0) == [None]
    assert objections("concat", shapes[0], dtype=dtype, axis=1) == [None]
    assert "32-bit offsets" in objections("concat", *shapes, dtype=dtype, axis=1)[0]


def test_a_small_view_of_an_array_past_32_bits_is_copied(monkeypatch):
    x = xp.asarray(values := normal(6, 10))
    assert "Contiguous" not in graph_of(x[:, :2])
    monkeypatch.setattr(views, "MAX_SIZE", x.size - 1)
    assert "Contiguous" in graph_of(x[:, :3])
    assert_same(xp.max(x[:, :3], axis=1), values[:, :3].max(axis=1))


def test_no_op_gets_a_negative_stride():
    """Metal's matrix-vector product and its norms take a stride to be unsigned."""
    values = normal(2, 3, 4)
    for x in (xp.asarray(values)[::-1], xp.asarray(mx.array(values)[::-1])):
        assert min(np.from_dlpack(xp.to_mlx(x), device="cpu").strides) > 0
        assert_same(x, values[::-1])


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("size", [3, 2**17])
def test_a_subnormal_number_is_true(dtype, size):
    values = np.zeros(size, dtype)
    values[1:3] = -0.0, 1e-40j if dtype == "complex64" else 1e-40
    assert "NotEqual" not in graph_of(xp.astype(xp.asarray(values), "bool"))
    for name in ("any", "nonzero", "count_nonzero", "logical_not"):
        check(xp, lambda xp, x, name=name: getattr(xp, name)(x), values)
    check(xp, lambda xp, x: xp.logical_xor(x, x[::-1]), values)


@pytest.mark.parametrize("name", ["log1p", "logaddexp", "pow"])
def test_a_compiled_function_takes_our_precise_kernel(name):
    """The simulator cannot launch it there, and says so of the kernel that a GPU would run."""
    x = xp.asarray([0.5, 3.0])
    operands = [x] * getattr(np, name).nin
    _, decisions = decisions_in(xp.compile(getattr(xp, name)), *operands)
    (decision,) = (one for one in decisions.walk() if one.op == name)
    assert ("kernel", "the simulator cannot run under compile or vmap") in decision.rejected


@pytest.mark.parametrize(("taps", "is_fused"), [(2, True), (5, False)])
def test_compile_fuses_no_more_arrays_than_metal_can_bind(monkeypatch, taps, is_fused):
    weights, widths = normal(taps, taps).tolist(), []

    def stencil(x):
        rows = [
            [w * x[i : i + 4, j : j + 4] for j, w in enumerate(weights[i])] for i in range(taps)
        ]
        return sum(map(sum, rows))

    def spy(function, **options):
        def run(*arguments):
            results = compiled(*arguments)
            widths.append(widest_fusion(results or []))
            return results

        compiled = compile(function, **options)
        return run

    compile, values = mx.compile, normal(12, 12)
    monkeypatch.setattr(mx, "compile", spy)
    compiled = xp.compile(stencil)
    for _ in range(2):
        assert_same(compiled(xp.asarray(values)), stencil(values), atol=1e-5)
    assert 0 < widths[-1] <= 28 if is_fused else (widths[0], widths[-1]) == (30, 0)


def test_metals_message_becomes_a_memory_error():
    message = "[METAL] Command buffer execution failed: Insufficient Memory (00000008)"
    with pytest.raises(MemoryError):
        raise_if_out_of_memory(RuntimeError(message))


def test_the_room_on_metal_is_its_working_set(monkeypatch):
    facts = {"memory_size": 16 << 30, "max_recommended_working_set_size": 11 << 30}
    monkeypatch.setattr(mx, "device_info", lambda device: facts)
    processor = Processor("gpu", 0)
    processor.require_room(9 << 30)
    with pytest.raises(MemoryError):
        processor.require_room(12 << 30)
    assert processor.total_bytes == 16 << 30


def test_a_gpu_that_is_not_cuda_is_metal(monkeypatch):
    monkeypatch.setattr(mx.cuda, "is_available", lambda: False)
    monkeypatch.setattr(platform, "mac_ver", lambda: ("15.2", ("", "", ""), "arm64"))
    processor = Processor("gpu", 0)
    assert processor.kind == "metal" and processor.shares_memory_with(Processor("cpu", 0))
    assert processor.versions == {"cuda_driver": None, "nvrtc": None, "macos": "15.2"}
    assert replace(processor.traits, has_cpu_code=True) == Processor("sim", 0).traits


def test_importing_makes_no_array():
    """One would open the Metal device, which a forked child cannot use."""
    script = "import mlxbackend.numpy, mlx.core as mx; assert mx.get_peak_memory() == 0"
    run(sys.executable, "-c", script)
