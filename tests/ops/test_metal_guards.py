"""MLX's Metal ops have faults that its CPU code lacks, so the simulator must not route to them."""

import sys

import mlx.core as mx
import numpy as np
import pytest
from child_process import run
from every_route import assert_same

from mlxbackend import MLXBackend
from mlxbackend.engines.mlx.evaluation import raise_if_out_of_memory
from mlxbackend.engines.mlx.processor import Processor

xp = MLXBackend("sim")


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


def test_importing_makes_no_array():
    """One would open the Metal device, which a forked child cannot use."""
    script = "import mlxbackend.numpy, mlx.core as mx; assert mx.get_peak_memory() == 0"
    run(sys.executable, "-c", script)
