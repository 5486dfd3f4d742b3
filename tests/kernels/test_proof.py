"""The proof harness finds each planted fault, and nothing else."""

import io
import math
import subprocess
import sys
import types
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest

from mlxbackend.kernels import proof_suite
from mlxbackend.kernels.proof import Case, Status, prove
from mlxbackend.kernels.proof_suite import prove_all
from mlxbackend.kernels.runtime.kernel import Kernel

INDEX = {
    "metal": "uint32_t i = thread_position_in_grid.x;",
    "cuda": "uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;",
}
SOUND, SKIP, INFINITY, WRONG, OVERRUN = range(5)
BAD = 77


def kernel(name, inputs, body, outputs=("out",)):
    return Kernel(name, inputs, outputs, {dialect: i + body for dialect, i in INDEX.items()})


COPY = kernel(
    "faulty_copy",
    ["x", "plan"],
    f"""
    const int fault = plan[0];
    const uint32_t n = plan[1];
    if (i >= n || (fault == {SKIP} && i == {BAD})) return;
    out[i] = x[i];
    if (fault == {INFINITY} && i == {BAD}) out[i] = T(1.0f / float(i - {BAD}));
    if (fault == {WRONG} && i >= {BAD}) out[i] = x[i - 1];
    if (fault == {OVERRUN} && i == {BAD}) out[n] = x[0];
    """,
)


def copy(x, fault=SOUND):
    x = mx.array(x)
    return lambda target: COPY.launch(
        target,
        [x, mx.array([fault, x.size])],
        output_shapes=[x.shape],
        output_dtypes=[x.dtype],
        grid=(x.size, 1, 1),
        threadgroup=(64, 1, 1),
        template={"T": x.dtype},
    )


def given(*values, dtype=mx.float32):
    return lambda target: mx.astype(mx.array(np.array(values)), dtype, stream=target.stream)


def result_of(target, *args, **options):
    (result,) = prove(target, [Case("case", *args, **options)])
    assert result.error is None
    return result


def test_each_planted_fault_sets_exactly_its_bit(target):
    x = np.arange(301, dtype=np.float32).reshape(7, 43)
    planted = [  # The control's fault and the candidate's, in the order of the status bits.
        (SKIP, SOUND),
        (INFINITY, SOUND),
        (SOUND, SKIP),
        (SOUND, INFINITY),
        (SOUND, WRONG),
        (OVERRUN, SOUND),
        (SOUND, OVERRUN),
        (SOUND, SOUND),
    ]
    results = prove(target, [Case("", copy(x, b), copy(x, a)) for a, b in planted])
    assert [result.error for result in results] == [None] * 8
    assert [result.status for result in results] == [1, 2, 4, 8, 16, 32, 64, 0]
    assert [result.index for result in results] == [divmod(BAD, 43)] * 5 + [None] * 3
    assert [result.passed for result in results] == [False] * 7 + [True]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.uint64])
def test_integers_may_equal_either_poison(target, dtype):
    for byte in (0xFF, 0x5A):
        x = np.full(101 * np.dtype(dtype).itemsize, byte, np.uint8).view(dtype)
        assert result_of(target, copy(x), x).passed
        assert result_of(target, copy(x, SKIP), x).status == Status.CANDIDATE_UNWRITTEN
        assert result_of(target, copy(x, OVERRUN), x).status == Status.CANDIDATE_GUARD_TOUCHED


def test_a_fault_that_both_sides_share_is_found(target):
    x = np.arange(100, dtype=np.int32)
    status = result_of(target, copy(x, SKIP), copy(x, SKIP)).status
    assert status == Status.CONTROL_UNWRITTEN | Status.CANDIDATE_UNWRITTEN


def test_inner_launches_are_guarded_too(target):
    x = np.arange(100, dtype=np.int32)
    result = result_of(target, lambda t: copy(copy(x, OVERRUN)(t)[0])(t), x)
    assert (result.status, result.kernels) == (Status.CANDIDATE_GUARD_TOUCHED, {"faulty_copy"})


def test_init_value_fills_the_output_and_leaves_the_guard_poisoned(target):
    store = kernel("store", ["at"], "if (i == 0) out[at[0]] = 0;")

    def candidate(at):
        return lambda t: store.launch(
            t,
            [mx.array([at])],
            output_shapes=[(3,)],
            output_dtypes=[mx.int16],
            grid=(1, 1, 1),
            threadgroup=(1, 1, 1),
            init_value=-2,
        )

    assert result_of(target, candidate(1), np.int16([-2, 0, -2])).passed
    status = result_of(target, candidate(3), np.int16([-2, -2, -2])).status
    assert status == Status.CANDIDATE_GUARD_TOUCHED


@pytest.mark.parametrize(("dtype", "bits"), [(mx.float32, 23), (mx.float16, 10), (mx.bfloat16, 7)])
def test_tolerances_are_sharp(target, dtype, bits):
    ulp = 2.0**-bits
    candidate, control = given(-1 - 3 * ulp, dtype=dtype), np.array([-1.0])
    assert result_of(target, candidate, control, ulps=3).passed
    assert result_of(target, candidate, control, ulps=2).status == Status.MISMATCH
    assert result_of(target, candidate, control, atol=3 * ulp).passed
    assert result_of(target, candidate, control, atol=2.9 * ulp).status == Status.MISMATCH


def test_the_two_zeros_differ_unless_there_is_a_tolerance(target):
    assert result_of(target, given(-0.0), np.zeros(1)).status == Status.MISMATCH
    assert result_of(target, given(-0.0), np.zeros(1), ulps=1).passed


def test_complex_ulps_are_those_of_the_larger_part(target):
    candidate, control = given(1, 1 + 2**-22 * 1j, dtype=mx.complex64), np.ones(2, complex)
    assert result_of(target, candidate, control, ulps=2).passed
    assert result_of(target, candidate, control, ulps=1).index == (1,)


def test_expected_non_finite_values_must_still_match(target):
    candidate, options = given(math.nan, math.inf), {"allow_nonfinite": True, "ulps": 9}
    assert result_of(target, candidate, np.array([-math.nan, math.inf]), **options).passed
    for wrong in ([0, math.inf], [math.nan, -math.inf], [math.nan, np.finfo(np.float32).max]):
        assert result_of(target, candidate, np.array(wrong), **options).status == Status.MISMATCH


def test_the_report_names_the_first_bad_output_and_index(target):
    outputs = [mx.array([1, 2]), mx.zeros((0,)), mx.array([[True, False], [True, True]])]
    control = [np.int32([1, 2]), np.zeros(0), np.array([[True, False], [False, False]])]
    result = result_of(target, lambda _: outputs, control)
    assert str(result) == "case: mismatch, first at index (1, 0) of output 2"


def test_a_case_that_cannot_be_compared_fails_alone(target):
    one = given(1.0)
    cases = [
        Case("shape", one, np.ones(2)),
        Case("dtype", one, np.ones(1, np.int32)),
        Case("count", one, [np.ones(1), np.ones(1)]),
        Case("raises", lambda _: 1 // 0, np.ones(1)),
        Case("sound", one, np.ones(1)),
    ]
    results = prove(target, cases)
    assert [result.passed for result in results] == [False] * 4 + [True]
    assert "(1,), control" in results[0].error
    assert results[3].error.startswith("ZeroDivisionError")


def test_a_missing_barrier_is_found_whichever_way_it_races(simulator):
    for neighbour in (1, 63):
        body = f"threadgroup int s[64]; s[i] = 1; out[i] = i == 32 ? s[(i + {neighbour}) % 64] : 1;"
        racy = Kernel("racy", [], ["out"], {"metal": INDEX["metal"] + body})
        launch = {"grid": (64, 1, 1), "threadgroup": (64, 1, 1), "output_dtypes": [mx.int32]}
        result = result_of(
            simulator,
            lambda t: racy.launch(t, [], output_shapes=[(64,)], **launch),  # noqa: B023
            np.ones(64, np.int32),
        )
        assert (result.status, result.index) == (Status.MISMATCH, (32,))


@pytest.mark.parametrize(
    ("fault", "kernels", "verdict"),
    [
        (SOUND, {"faulty_copy"}, "All 1 kernels passed."),
        (WRONG, {"faulty_copy"}, "FAILED copying: a case: mismatch, first at index (77,)"),
        (SOUND, {"faulty_copy", "idle"}, "FAILED copying: no case launches the kernel idle"),
    ],
)
def test_prove_all_fails_on_a_bad_case_and_on_an_unproved_kernel(
    target, monkeypatch, fault, kernels, verdict
):
    x = np.arange(100, dtype=np.int32)
    module = types.SimpleNamespace(cases=lambda: iter([Case("a case", copy(x, fault), x)]))
    monkeypatch.setattr(proof_suite, "case_modules", lambda: [("copying", module)])
    monkeypatch.setattr(proof_suite, "built_in_kernels", lambda: {"copying": kernels})
    out = io.StringIO()
    assert prove_all(target, out) == verdict.startswith("All")
    assert verdict in out.getvalue()


def test_the_search_for_built_in_kernels_misses_none():
    script = """if True:
        import gc
        from mlxbackend.kernels.library import special
        from mlxbackend.kernels.library.elementwise.formula import Formula
        from mlxbackend.kernels.runtime.kernel import Kernel
        from mlxbackend.kernels.proof_suite import built_in_kernels
        found = set().union(*built_in_kernels().values())
        alive = {one.name for one in gc.get_objects() if isinstance(one, Kernel | Formula)}
        assert found == alive | {"reduce", "patch", *special.KERNELS}, alive ^ found
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


def test_unknown_modules_are_refused(simulator):
    with pytest.raises(ValueError, match="no proofs for scna: choose from"):
        prove_all(simulator, only="scna")
