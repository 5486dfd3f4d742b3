"""`mlxbackend check` finds faults that are planted, and its setting turns their routes off."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import compile_metal
import mlx.core as mx
import pytest
from child_process import run_in_child

from mlxbackend import _check
from mlxbackend._check import calls, timing, traps
from mlxbackend._cli import main
from mlxbackend.dispatch import disabled
from mlxbackend.dispatch.routes import ON_GPU, native
from mlxbackend.dispatch.routing import OPS
from mlxbackend.kernels.library.rotation import cases as rotation
from mlxbackend.kernels.proof import Case
from mlxbackend.ops.scipy.special import by_scipy


@pytest.fixture
def check(gpu_xp, capsys):
    """Runs the command, and gives its JSON."""

    def run(*arguments):
        status = main(["check", "--json", "--device", str(gpu_xp.device), *arguments])
        report = json.loads(capsys.readouterr().out)
        assert status == (not report["passed"]) and not disabled.routes
        return report

    return run


@pytest.fixture
def plant():
    """Puts a function in the place of MLX's own op on a GPU, and lifts the guards before it."""
    before = {}

    def plant(name, function):
        before[name] = routes = OPS[name].routes
        first = next(route for route in routes if route.kind == "native")
        faulty = native(function, ON_GPU, *first.conditions[:1])
        OPS[name].set_routes(tuple(faulty if route is first else route for route in routes))

    yield plant
    for name, routes in before.items():
        OPS[name].set_routes(routes)


def drops_nan(a, b, *, stream):
    return mx.where(mx.greater(a, b, stream=stream), a, b, stream=stream)


def subtracts_in_float32(a, b, *, stream):
    narrow = [
        x.astype(mx.float32 if x.dtype == mx.int64 else x.dtype, stream=stream) for x in (a, b)
    ]
    return mx.subtract(*narrow, stream=stream).astype(a.dtype, stream=stream)


def multiplies_in_tf32(a, b, *, stream):
    with mx.stream(stream):
        return mx.matmul(
            *(x.astype(mx.float16).astype(x.dtype) if x.dtype == mx.float32 else x for x in (a, b))
        )


def leaks_between_rows(x, *, n, axis, norm, stream):
    with mx.stream(stream):
        return mx.fft.rfft(x + 0 * x.sum(), n, axis, norm=norm)


@pytest.mark.parametrize(
    ("name", "fault", "trap"),
    [
        ("maximum", drops_nan, "at edge values"),
        ("subtract", subtracts_in_float32, "at edge values"),
        ("matmul", multiplies_in_tf32, "in full precision"),
        ("fft.rfft", leaks_between_rows, "one of NaN"),
    ],
)
def test_a_fault_that_plain_inputs_miss_is_found_with_its_route(check, plant, name, fault, trap):
    assert check(name)["passed"]
    plant(name, fault)
    report = check(name)
    (failure,) = report["failures"]
    assert trap in failure["call"] and "values differ" in failure["problem"]
    assert report["setting"] == f"MLXBACKEND_DISABLE_ROUTES={name}:native"


def test_a_fault_is_traced_to_the_inner_op(check, plant):
    plant("subtract", lambda a, b, stream: mx.add(a, b, stream=stream))
    assert [one["route"] for one in check("diff")["failures"]] == ["subtract:native"]


def test_a_faulty_kernel_is_found(check):
    right = OPS["sort"].routes

    def skips_long_rows(target, x, **options):
        return right[0].run(target, x, **options) if x.size < 1000 else x

    assert right[0].kind == "kernel"
    try:
        OPS["sort"].set_routes((replace(right[0], run=skips_long_rows), *right[1:]))
        assert check("sort")["setting"] == "MLXBACKEND_DISABLE_ROUTES=sort:kernel"
    finally:
        OPS["sort"].set_routes(right)


def test_a_proof_that_fails_is_reported(check, monkeypatch):
    good = next(iter(rotation.cases()))
    wrong = Case("planted", good.candidate, lambda target: good.candidate(target) == 0)
    monkeypatch.setattr(rotation, "cases", lambda: [good, wrong])
    monkeypatch.setattr(_check, "case_modules", lambda: [("rotation", rotation)])
    monkeypatch.setattr(calls, "OPS", [])
    report = check()
    assert report["proofs"] == 2 and report["setting"] is None
    assert [one["problem"].split(":")[0] for one in report["failures"]] == ["planted"]


def test_an_error_is_reported_without_its_folders(check, plant, monkeypatch, tmp_path):
    def crashes(*arrays, stream):
        raise RuntimeError(f"no file {Path.home()}/cache/a.metal or '/Volumes/ada/b.h' (1/2 built)")

    monkeypatch.setenv("HOME", str(tmp_path / "Ada Byron"))
    plant("logical_and", crashes)
    (failure,) = check("logical_and")["failures"]
    assert failure["problem"] == "RuntimeError: no file .../a.metal or '.../b.h' (1/2 built)"


def test_the_report_for_people_ends_with_the_setting(gpu_xp, plant, capsys):
    plant("maximum", drops_nan)
    assert main(["check", "maximum", "--device", str(gpu_xp.device)]) == 1
    text = capsys.readouterr().out
    assert "FAILED maximum(" in text and ", and NumPy nan" in text
    assert text.endswith("export MLXBACKEND_DISABLE_ROUTES=maximum:native\n")


def test_without_scipy_its_functions_are_listed_as_unchecked(check, monkeypatch):
    monkeypatch.setattr(by_scipy, "has_scipy", lambda: False)
    assert "pip install scipy" in check("special.j0")["unchecked"]["special.j0"]


def test_a_check_of_nothing_does_not_say_that_it_passed(gpu_xp, monkeypatch, capsys):
    monkeypatch.setattr(by_scipy, "has_scipy", lambda: False)
    main(["check", "special.j0", "--device", str(gpu_xp.device)])
    assert capsys.readouterr().out.endswith("Nothing was checked.\n")


def test_the_setting_turns_routes_off_in_loops_too(gpu_xp):
    script = """
        x = xp.ones(2**17)
        print(xp.explain("matmul", x, x).route in ("host", "kernel"))
        before = mlxbackend.custom.cache_info().misses  # CUDA has built the product's kernels.
        for _ in range(300):
            y = x[:8] + x[:8] + x[:8]
        xp.eval(y, z := x + x + x)
        built = mlxbackend.custom.cache_info().misses - before  # And it reads values with another.
        print(y.tolist()[0], z.tolist()[0], built)
        print(xp.explain("add", x, x))
    """
    output = run_in_child(gpu_xp, script, MLXBACKEND_DISABLE_ROUTES="matmul:native, add:kernel")
    assert output.startswith("True\n3.0 3.0 0\nadd takes the native route")
    assert "not kernel: MLXBACKEND_DISABLE_ROUTES turns it off" in output


@pytest.mark.parametrize("name", ["matmul", "matmull:native", "matmul:host", "linalg.eig:kernel"])
def test_a_misspelt_setting_is_refused(name):
    environment = os.environ | {"MLXBACKEND_DISABLE_ROUTES": name}
    command = [sys.executable, "-c", "import mlxbackend"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode and f"there is no GPU route '{name}'" in done.stderr


def test_speed_compares_the_routes_of_every_job(gpu_xp):
    for job in timing.JOBS:
        (first,) = timing.measure(gpu_xp, job._replace(sizes=job.sizes[:1]))
        assert first.taken in first.seconds and len(first.seconds) > 1, job
        assert f"{first.taken}* " in str(first)


def test_speed_is_measured_only_when_it_is_asked_for(check, monkeypatch):
    monkeypatch.setattr(timing, "JOBS", [timing.Job("negative", "float64", [[(9,)]])])
    assert check("negative")["timings"] == []
    (row,) = check("negative", "--speed")["timings"]
    assert (row["call"], row["taken"]) == ("negative(float64[9])", "kernel")
    assert set(row["seconds"]) >= {"kernel", "host"}


def test_each_trap_and_job_is_for_an_op_that_is_checked():
    assert {op for op, _ in traps._traps()} | {job.op for job in timing.JOBS} <= set(calls.OPS)


@pytest.mark.parametrize(
    ("arguments", "words"), [(["nonesuch"], "nonesuch"), (["--device", "cpu"], "check: the CPU")]
)
def test_bad_arguments_get_a_message(capsys, arguments, words):
    assert main(["check", *arguments]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(("wanted", "status"), [("[[kernel]]", 0), ("what no source holds", 1)])
def test_the_script_for_apples_compiler_hands_over_each_source(capsys, wanted, status):
    """A stand-in plays the compiler."""
    script = f"import sys; sys.exit(None if {wanted!r} in sys.stdin.read() else 'refused')"
    compiler = shlex.join([sys.executable, "-c", script])
    assert compile_metal.main(["roll", "--compiler", compiler]) == status
    output = capsys.readouterr().out
    assert ("refused" in output) == ("0 of " in output) == bool(status)
