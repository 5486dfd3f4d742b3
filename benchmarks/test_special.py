"""Times each special function that has a kernel, once its result is checked against SciPy's."""

import time
from functools import cache
from importlib import import_module

import libraries
import numpy as np
import pytest
import scipy.special
from libraries import OURS, runner_of
from test_linalg import measure

from mlxbackend.kernels.library.special import ITERATIVE

#: In float32. float64 has half as many, and an iterative function a fifth, as the peers are slow.
SIZES = {"small": 4000, "tenth": 2**26 // 10, "full": 2**26}
REAL, POSITIVE, UNIT, SHAPE = (-10, 10), (0.01, 20), (0.001, 0.999), (0.5, 20)
#: Each operand is an array of even draws from a range, or a whole number.
_ROWS = {
    "cbrt exp2 exp10 exprel cosm1 sinc expit log_expit expi gammasgn i0 i0e i1 i1e": [REAL],
    "erf erfc erfcx ndtr log_ndtr": [(-5, 5)],
    "erfinv ndtri logit ellipk ellipkm1": [UNIT],
    "sindg cosdg tandg cotdg": [(-360, 360)],
    "gamma gammaln loggamma rgamma psi entr exp1 spence j0 j1 y0 y1 k0 k0e k1 k1e": [POSITIVE],
    "zetac": [(1.1, 20)],
    "zeta": [(1.1, 10), POSITIVE],
    "polygamma expn yn": [2, SHAPE],
    "multigammaln": [(2, 20), 3],
    "betaln binom poch rel_entr kl_div xlogy xlog1py": [POSITIVE, POSITIVE],
    "boxcox boxcox1p inv_boxcox inv_boxcox1p": [POSITIVE, (0.1, 2)],
    "huber pseudo_huber": [POSITIVE, REAL],
    "radian": [(0, 360), (0, 60), (0, 60)],
    "gammainc gammaincc chdtr chdtrc": [SHAPE, POSITIVE],
    "gdtr gdtrc": [(0.5, 2), SHAPE, POSITIVE],
    "pdtr pdtrc": [7, POSITIVE],
    "pdtri": [7, UNIT],
    "gammaincinv gammainccinv chdtri stdtrit": [SHAPE, UNIT],
    "betainc betaincc betaincinv fdtri": [SHAPE, SHAPE, UNIT],
    "fdtr fdtrc": [SHAPE, SHAPE, (0.01, 5)],
    "bdtr bdtrc bdtri nbdtr nbdtrc nbdtri": [7, 20, UNIT],
    "stdtr": [SHAPE, (-5, 5)],
}
OPERANDS = {name: operands for names, operands in _ROWS.items() for name in names.split()}
_IN_TORCH = {
    **{name: f"bessel_{name}" for name in ("j0", "j1", "y0", "y1")},
    **{name: f"modified_bessel_{name}" for name in ("k0", "k1")},
    **{f"{name}e": f"scaled_modified_bessel_{name}" for name in ("k0", "k1")},
}
_MODULES = {"numpy": "scipy.special", "torch": "torch.special", "cupy": "cupyx.scipy.special"}
TOLERANCES = {"float32": 1e-4, "float64": 1e-11}


def function_of(name, library, device):
    if library == OURS:
        return getattr(runner_of(OURS, device).xp.special, name)
    name = _IN_TORCH.get(name, name) if library == "torch" else name
    return getattr(import_module(_MODULES[library]), name, None)


def pytest_generate_tests(metafunc):
    device, sizes = map(metafunc.config.getoption, ("device", "sizes"))
    peers = [one for one in libraries.present(device) if one in ("torch", "cupy")]
    cases = [
        (name, dtype, size, library)
        for size in sizes.split(",")
        for dtype in TOLERANCES
        for name in sorted(OPERANDS)
        for library in [OURS, *(peers if device == "gpu" else ["numpy"])]
        if function_of(name, library, device)
    ]
    metafunc.parametrize(("name", "dtype", "size", "library"), cases)


@cache
def draws(library, device, size, dtype):
    count = SIZES[size] // (1 if dtype == "float32" else 2) // (1 if device == "gpu" else 8)
    values = np.random.default_rng(0).random((3, count), dtype)
    return list(map(runner_of(library, device).asarray, values))


@pytest.mark.filterwarnings("ignore:non-integer arg n")
def test_special_function(benchmark, device, name, dtype, size, library):
    runner, function = runner_of(library, device), function_of(name, library, device)
    units = [
        u[: len(u) // (5 if name in ITERATIVE else 1)] for u in draws(library, device, size, dtype)
    ]
    pairs = zip(OPERANDS[name], units, strict=False)
    operands = [one if type(one) is int else one[0] + (one[1] - one[0]) * u for one, u in pairs]
    if (name, library) == ("polygamma", "cupy"):  # It takes no integer of Python's.
        operands[0] = runner.xp.asarray(operands[0], dtype=dtype)
    runner.finish([x for x in operands if type(x) is not int])

    def run(calls):
        runner.finish(results := [function(*operands) for _ in range(calls)])
        return results

    began = time.perf_counter()
    (result,) = run(1)
    first_call = time.perf_counter() - began
    if library == OURS:
        heads = [x if type(x) is int else np.asarray(x[:2000], float) for x in operands]
        expected, tolerance = getattr(scipy.special, name)(*heads), TOLERANCES[dtype]
        np.testing.assert_allclose(result[:2000], expected, tolerance, tolerance / 10)
    facts = {"name": name, "kind": "special", "size": size, "library": library}
    facts["name"] += f" {dtype}"
    measure(benchmark, run, first_call if library == "numpy" else 0, **facts)
