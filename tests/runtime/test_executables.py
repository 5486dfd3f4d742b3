from pathlib import Path

import numpy as np
import pytest
from child_process import run_in_child
from every_route import assert_same

from mlxbackend import ArraySpec, MLXBackend, TraceError

VERSION_1 = Path(__file__).with_name("step-v1.mlxexec")
WEIGHTS = {"w": np.arange(6, dtype=np.float32).reshape(3, 2) / 4, "b": np.float32([1, -1])}
INPUT = np.float32([[1, 2, 0], [0, -1, 3]])


def make_step(xp):
    """Nested arrays, a gradient, a batch, constants, views, writes, and ops with our kernels."""
    target = xp.asarray([[1, 0], [0, 1]], dtype=xp.bfloat16)

    def loss(weights, x):
        return xp.sum((x @ weights["w"] + weights["b"] - xp.astype(target, x.dtype)) ** 2)

    def step(weights, x, *, rate):
        value, slopes = xp.value_and_grad(loss)(weights, x)
        updated = {name: weights[name] - rate * slopes[name] for name in weights}
        ranked = xp.vmap(lambda row: xp.cumulative_sum(xp.sort(row)), out_axes=1)(x).copy()
        ranked[0, ::-1] += np.float32([10, 20])
        ranked *= xp.stop_gradient(xp.linalg.vector_norm(x[..., [0]], ord=float("inf")))
        return [value, updated, (ranked, "done")]

    return step


def check_step(result):
    errors = INPUT @ WEIGHTS["w"] + WEIGHTS["b"] - np.eye(2, dtype=np.float32)
    value, updated, (ranked, note) = result
    assert_same(value, np.sum(errors**2))
    assert_same(updated["w"], WEIGHTS["w"] - INPUT.T @ errors)
    assert_same(updated["b"], WEIGHTS["b"] - errors.sum(0))
    assert_same(ranked, np.float32([[20, 9], [1, -1], [3, 2]]))
    assert note == "done"


def arguments(xp):
    return {name: xp.asarray(one) for name, one in WEIGHTS.items()}, xp.asarray(INPUT)


def compiled_step(xp):
    weights, x = arguments(xp)
    return xp.compile_ahead(make_step(xp), weights, x * 0, rate=0.5)


def test_an_executable_gives_what_its_function_does_on_any_stream(xp):
    step, (weights, x) = compiled_step(xp), arguments(xp)
    check_step(step(weights, x, rate=0.5))
    stream = xp.stream()
    result = step(dict(reversed(weights.items())), x, rate=0.5, stream=stream)
    stream.synchronize()
    assert xp.is_ready(result[0])
    check_step(result)


def test_it_shows_its_signatures_and_its_graph(xp):
    x = xp.ones((2, 3), dtype=xp.float32)
    total = xp.compile_ahead(
        lambda a, b, axis: {"sum": xp.sum(a * 0.5 + b, axis=axis)}, x, x, axis=1
    )
    matrix = ArraySpec((2, 3), xp.float32)
    assert total.input_signature == ((matrix, matrix), {"axis": 1})
    assert total.output_signature == {"sum": ArraySpec((2,), xp.float32)}
    assert total.graph.splitlines() == [
        "def main(v0: float32[2, 3], v1: float32[2, 3], axis=1):",
        "    v2: float32[2, 3] = multiply(v0, 0.5)",
        "    v3: float32[2, 3] = add(v2, v1)",
        "    v4: float32[2] = sum(v3, axis=1)",
        "    return {'sum': v4}",
    ]
    assert total(x, x * 3, axis=1)["sum"].tolist() == [10.5, 10.5]
    assert "= vmap(body, out_axes=1)(v" in compiled_step(xp).graph


def test_other_arguments_are_refused(xp):
    x = xp.ones(3, dtype=xp.float32)
    scale = xp.compile_ahead(lambda x, by: x * by, x, 2)
    for bad in [(x[:2], 2), (xp.astype(x, xp.int32), 2), (x, 3), (x, 2.0), ([x], 2), (x,)]:
        with pytest.raises(ValueError, match=r"takes \(\(float32\[3\], 2\)"):
            scale(*bad)


def test_the_fingerprint_follows_calls_shapes_and_constants_alone(xp):
    def fingerprint(size=3, constant=1.0, op="add", fill=0.0):
        held = xp.asarray(constant)
        return xp.compile_ahead(lambda x: getattr(xp, op)(x, held), xp.full(size, fill)).fingerprint

    assert fingerprint() == fingerprint(fill=5.0)
    others = [fingerprint(size=4), fingerprint(constant=2.0), fingerprint(op="subtract")]
    assert len({fingerprint(), *others}) == 4


def test_a_constant_keeps_the_value_that_it_had(xp):
    offset = xp.ones(2)
    shift = xp.compile_ahead(lambda x: (x + offset, offset), offset)
    offset[...] = 7
    shift(offset)[1][...] = 9
    assert [one.tolist() for one in shift(offset)] == [[8, 8], [1, 1]]


def test_a_saved_one_runs_in_another_process_without_its_source(xp, tmp_path):
    step = compiled_step(xp)
    step.save(path := tmp_path / "a step")
    output = run_in_child(
        xp,
        f"""
        step = xp.load_executable({str(path)!r})
        weights = {{"w": xp.zeros((3, 2), dtype="f4"), "b": xp.zeros(2, dtype="f4")}}
        print(step.fingerprint, float(step(weights, xp.ones((2, 3), dtype="f4"), rate=0.5)[0]))
        """,
    )
    assert output.split() == [step.fingerprint, "2.0"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_of_version_1_still_runs():
    cpu = MLXBackend("cpu")
    step = cpu.load_executable(VERSION_1)
    check_step(step(*arguments(cpu), rate=0.5))
    assert step.fingerprint == compiled_step(cpu).fingerprint


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not an mlxbackend executable"),
        (lambda data: b"PK\x03\x04" + data, "not an mlxbackend executable"),
        (lambda data: data[:5], "truncated"),
        (lambda data: data[:20], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:300] + b"?" + data[301:], "damaged"),
        (lambda data: data[:8] + b"\x04" + data[9:], "format version 4; upgrade"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, spoil, message):
    (path := tmp_path / "bad").write_bytes(spoil(VERSION_1.read_bytes()))
    with pytest.raises(ValueError, match=message):
        MLXBackend("cpu").load_executable(path)


def test_a_file_for_another_kind_of_device_is_refused(gpu_xp):
    with pytest.raises(ValueError, match="compiled for a cpu device"):
        gpu_xp.load_executable(VERSION_1)


def test_a_save_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    (path := tmp_path / "step").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        MLXBackend("cpu").load_executable(VERSION_1).save(path)
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [b"old"]


def test_what_a_file_could_not_hold_is_refused(xp):
    x = xp.ones(2)
    with pytest.raises(TypeError, match="cannot hold a object"):
        xp.compile_ahead(lambda x, other: x, x, object())
    with pytest.raises(TraceError, match="only calls of the namespace"):
        xp.compile_ahead(lambda x: xp.asarray(xp.to_mlx(x) * 2), x)


def test_the_cache_of_compiled_programs_can_be_emptied(xp):
    traces, x = [], xp.ones(2)
    double = xp.compile(lambda x: traces.append(1) or x * 2)
    double(x), double(x)
    xp.clear_compile_cache()
    assert (double(x).tolist(), len(traces)) == ([2, 2], 2)
