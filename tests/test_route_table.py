"""The table of routes says what real calls do, and where `forbid_fallback()` raises.

Every op is called in every dtype of the table. Building a kernel for each call would be slow,
so once the router has chosen one, another of the op's routes computes the values in its place.
"""

import inspect
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import pytest
from sweeps import calls

from mlxbackend import FallbackError, MLXBackend, forbid_fallback
from mlxbackend._check import nn_cases
from mlxbackend._check.calls import Call, _from_case
from mlxbackend._cli import main
from mlxbackend._route_table import (
    _CALLS,
    _CALLS_IF,
    _KINDS,
    COLUMNS,
    exits_of,
    op_names,
    own_exits,
    routes_of,
)
from mlxbackend.dispatch.family import FIXED_ROUTES
from mlxbackend.dispatch.observers import DecisionLog, observed_by
from mlxbackend.dispatch.routing import OPS, Routed, _dtypes_of
from mlxbackend.dispatch.scope import changed_scope

CPU, SIM = MLXBackend("cpu"), MLXBackend("sim")
#: Their composites launch kernels that have no other route.
SPECTRA = ("linalg.eigh", "linalg.eigvalsh", "linalg.svd", "linalg.svdvals")


class Step(NamedTuple):
    """One choice of the router."""

    op: Routed
    dtypes: tuple
    kind: str
    leaves_gpu: bool


@pytest.fixture
def steps_of(monkeypatch):
    """A function that makes a call on a device, and lists the router's choices."""
    execute, steps, standing_in = Routed._execute, [], []

    def without_kernels(op, choice, xp, operands, options):
        if not standing_in:
            steps.append(Step(op, _dtypes_of(operands, options), choice.kind, choice.leaves_gpu))
        if choice.kind != "kernel" and op.name not in SPECTRA:
            return execute(op, choice, xp, operands, options)
        plan = op.plan(xp.device, operands, options)
        able = [one for one in plan if not one.objection(operands, options, advice=False)]
        other = min(able, key=lambda one: (one.kind != "host", one.kind == "kernel"))
        standing_in.append(op)
        try:
            with changed_scope(forbids_fallback=False):
                return execute(op, other, xp, operands, options)
        finally:
            standing_in.pop()

    def run(call, xp, scope=nullcontext):
        steps.clear()
        with observed_by(DecisionLog()), scope():  # An observer turns plans and fusion off.
            call(xp)
        return list(steps)

    monkeypatch.setattr(Routed, "_execute", without_kernels)
    return run


def square(dtype):
    return np.array([[2, 1], [1, 3]], dtype)


def ones(dtype, *shape):
    return np.ones(shape, dtype)


#: Arguments, by the dtype, of the ops that the sweeps leave out. One with a `dtype` gets that too.
ARGUMENTS = {
    "arange bartlett blackman diag_indices empty eye hamming hanning identity ones tri zeros"
    " tril_indices triu_indices fft.fftfreq fft.rfftfreq random.chisquare random.exponential"
    " random.gamma random.gumbel random.integers random.laplace random.logistic random.lognormal"
    " random.normal random.random random.standard_exponential random.standard_gamma"
    " random.standard_normal random.standard_t": lambda d: [2],
    "geomspace kaiser linspace logspace random.beta random.uniform": lambda d: [2, 4],
    "broadcast_shapes indices random.dirichlet": lambda d: [(2, 3)],
    "array asanyarray asarray_chkfinite ascontiguousarray asfortranarray random.choice"
    " random.permutation random.permuted random.shuffle all_gather all_max all_mean all_min"
    " all_reduce_tree all_sum all_to_all broadcast sum_scatter": lambda d: [square(d)],
    "random.bernoulli random.geometric random.poisson": lambda d: [ones(d, 2)],
    "random.binomial": lambda d: [3, ones(d, 2)],
    "random.multivariate_normal": lambda d: [ones(d, 2), square(d)],
    "nn.clip_grad_norm nn.clip_grad_value": lambda d: [square(d), 1.0],
    "block": lambda d: [[square(d), square(d)]],
    "barrier": lambda d: [],
    "quantize": lambda d: [square(d)],
    # The sweeps give these the same dtype in every call.
    "nn.one_hot": lambda d: [ones(d, 2), 2],
    "unravel_index": lambda d: [ones(d, 2), (2, 2)],
    "ravel_multi_index": lambda d: [[ones(d, 2)], (2,)],
    "unpackbits": lambda d: [ones("uint8" if d == "int64" else d, 2)],
}
ARGUMENTS = {name: make for names, make in ARGUMENTS.items() for name in names.split()}
#: More calls, as arguments and options, that reach a route or an op which the others miss.
MORE = {
    "histogram": lambda d: [([square(d), "auto"], {})],
    "histogram_bin_edges": lambda d: [([square(d), "auto"], {})],
    "histogram2d": lambda d: [([square(d)[0], square(d)[1], "auto"], {})],
    "histogramdd": lambda d: [([square(d), ["auto", "auto"]], {})],
    "pad": lambda d: [([square(d), 1, mode], {}) for mode in ("maximum", "minimum")],
    "ldexp": lambda d: [([square(d), square("int64")], {})],
    "pow": lambda d: [([square(d), square(d)], {})],
    "repeat": lambda d: [([square(d), np.array([1, 2]), 0], {})],
    "round": lambda d: [([square(d), -1], {})],
    "linalg.cholesky": lambda d: [([square(d)], {})],
    "linalg.cond": lambda d: [([square(d), p], {}) for p in (None, 1)],
    "linalg.matrix_norm": lambda d: [([square(d)], {"ord": 2})],
    "linalg.norm": lambda d: [([square(d), 2], {})],
    "linalg.matrix_power": lambda d: [([square(d), n], {}) for n in (2, -1)],
    "linalg.pinv": lambda d: [([ones(d, 0, 2)], {}), ([square(d)], {"hermitian": True})],
    "linalg.inv": lambda d: [([ones(d, 0, 0)], {})],
    "linalg.tensorinv": lambda d: [([square(d), 1], {})],
    "special.hyp1f1": lambda d: [([1, 2, square(d)], {})],
    "einsum": lambda d: [(["ij,jk", square(d), square(d)], {})],
    **dict.fromkeys(("dot", "inner", "tensordot"), lambda d: [([square(d), square(d)], {})]),
}
#: These take the result of `quantize`.
ON_QUANTIZED = {
    "dequantize": lambda xp, x: xp.dequantize(xp.quantize(x)),
    "quantized_matmul": lambda xp, x: xp.quantized_matmul(x, xp.quantize(x)),
}
#: The first three need a peer. `to_mlx` computes nothing.
UNCALLED = {"send", "recv", "recv_like", "to_mlx"}


def plain_call(name, arguments, options):
    def adopted(xp, x):
        if isinstance(x, list):
            return [adopted(xp, one) for one in x]
        return xp.asarray(x) if isinstance(x, np.ndarray) else x

    return lambda xp: xp._function(name)(*adopted(xp, arguments), **options)


def swept_calls(name, dtype):
    """Without those on 0-d arrays alone, for which a reduction or an FFT has nothing to compute."""
    found = [one for one in calls.calls_of(name, dtype, 5) if has_axes(one)]
    return found if calls.IS_LONG else found[:2]


def has_axes(call):
    return call.name == "full" or any(x.ndim for x in call.arrays())


def candidates(name, dtype):
    if name in ON_QUANTIZED:
        yield lambda xp: ON_QUANTIZED[name](xp, xp.asarray(square(dtype)))
    elif name in ARGUMENTS:
        has_dtype = "dtype" in inspect.signature(CPU._function(name)).parameters
        yield plain_call(name, ARGUMENTS[name](dtype), {"dtype": dtype} if has_dtype else {})
    else:
        cases = [one for one in nn_cases.CASES if f"nn.{one.name}" == name][:3]
        parts = [_from_case([one.arguments, one.options], dtype) for one in cases]
        for call in [Call(name, *one) for one in parts] or swept_calls(name, dtype):
            yield lambda xp, call=call: call(xp, *map(xp.asarray, call.arrays()))
    for arguments, options in MORE[name](dtype) if name in MORE else ():
        yield plain_call(name, arguments, options)


def accepted_calls(name, dtype):
    for call in candidates(name, dtype.name):
        try:
            call(CPU)
        except (TypeError, ValueError, IndexError):
            continue
        yield call


def is_refused(steps_of, call):
    try:
        steps = steps_of(call, SIM, forbid_fallback)
    except FallbackError:
        return True
    assert not any(step.leaves_gpu for step in steps)
    return False


def assert_own_route_is_listed(name, steps, cell):
    """Only the first counts, since an op may call itself in another dtype."""
    first = [step.kind for step in steps if step.op.name == name][:1]
    assert set(first) <= set(cell.split("/"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(FIXED_ROUTES.keys() - UNCALLED))
def test_a_row_says_what_the_calls_of_its_op_do(steps_of, name):
    called = set()
    for dtype in COLUMNS:
        accepted = list(accepted_calls(name, dtype))
        cell, exits = routes_of(name, SIM.device, dtype), exits_of(name, SIM.device, dtype)
        on_cpu = routes_of(name, CPU.device, dtype)
        assert (cell != "-") == (on_cpu != "-") == bool(accepted), dtype
        assert ("host" in cell) == bool(exits), dtype
        leaving = []
        for call in accepted:
            assert_own_route_is_listed(name, steps_of(call, CPU), on_cpu)
            assert_own_route_is_listed(name, steps := steps_of(call, SIM), cell)
            called.update(step.op.name for step in steps)
            # A small call stays where a large one may leave, so ask each op that this one reached.
            leaving += [step for step in steps if own_exits(step.op, SIM.device, step.dtypes)]
            if not any(step.leaves_gpu for step in steps):
                assert cell != "host", dtype
            elif is_refused(steps_of, call):
                assert not all(one.is_avoidable for one in exits), dtype
            else:
                assert any(one.is_avoidable for one in exits), dtype
        assert bool(leaving) == bool(exits), [(step.op.name, step.dtypes) for step in leaving]
    assert {*_CALLS.get(name, "").split(), *_CALLS_IF.get(name, ())[:1]} <= called


def test_the_tables_name_only_ops():
    assert {name for name in (*_KINDS, *_CALLS, *_CALLS_IF) if name[-1] != "."} <= {*op_names()}


def test_a_large_product_leaves_the_gpu_in_float64_alone_and_need_not(steps_of):
    for dtype, cell in ((SIM.float32, "composite"), (SIM.float64, "composite/host")):
        call = plain_call("dot", [ones(dtype.name, 128, 128)] * 2, {})
        assert routes_of("dot", SIM.device, dtype) == cell
        assert any(step.leaves_gpu for step in steps_of(call, SIM)) == ("host" in cell)
        assert not is_refused(steps_of, call)


def test_a_step_that_is_no_function_shows_the_host_only_where_it_goes_there():
    steps = OPS.keys() - FIXED_ROUTES.keys()
    leaving = {name for name in steps for dtype in COLUMNS if exits_of(name, SIM.device, dtype)}
    by_products = {"nn.conv", "nn.conv_transpose", "nn.masked_attention"}
    assert leaving == {"histogram_edges", "mlx_linalg", *by_products}


def test_the_command_shows_that_pinv_leaves_the_gpu(capsys):
    assert main(["ops", "linalg.pinv", "--device", "sim"]) == 0
    assert capsys.readouterr().out.splitlines()[2].split()[1:] == ["composite/host"] * 5
