"""The workloads of the float64 targets: the float32 ones on wider data, and a few more."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from jobs import FLOAT64_JOBS
from single_ops import OPS as FLOAT32_OPS
from workload import Workload, integers, normal

PREFIX = "float64 "
OP, JOB = "float64 op", "float64 job"


def _widened(x: np.ndarray) -> np.ndarray:
    """The factor fills the low bits, which a sort or software arithmetic could otherwise skip."""
    if x.dtype.kind not in "fc":
        return x
    return np.asarray(x * np.float64(math.pi / 3))


def in_float64(workload: Workload) -> Workload:
    """Its tolerance shrinks so far that no step in float32 could pass."""
    return replace(
        workload,
        name=PREFIX + workload.name,
        kind=f"float64 {workload.kind}",
        inputs=lambda n: list(map(_widened, workload.inputs(n))),
        tolerance=workload.tolerance * 1e-7,
    )


def _is_torch(xp: Any) -> bool:
    return getattr(xp, "__name__", "").endswith("torch")


def _mean_of_quotients(xp: Any, k: Any) -> Any:
    # PyTorch would divide by a Python float in float32.
    return xp.mean(k / (xp.asarray(7.0, dtype=xp.float64) if _is_torch(xp) else 7.0))


@cache
def _generator(xp: Any) -> Any:
    owner = import_module("cupy") if getattr(xp, "__name__", "").endswith("cupy") else xp
    return owner.random.default_rng(0)


def _draws(method: str, in_torch: str) -> Workload:
    def run(xp: Any, like: Any) -> Any:
        if _is_torch(xp):
            return getattr(xp, in_torch)(like)
        return getattr(_generator(xp), method)(like.shape, dtype=xp.float64)

    return Workload(f"random.{method}", "op", run, lambda n: [normal(n)], is_random=True)


def _elementwise(name: str, run: Callable[..., Any], *makers: Callable[[int], Any]) -> Workload:
    return Workload(name, "op", run, lambda n: [make(n) for make in makers], streams=True)


def _positive(n: int) -> np.ndarray:
    return np.asarray(np.abs(normal(n, seed=1)) + 0.01)


def _complex(n: int, seed: int = 0) -> np.ndarray:
    return normal(n, seed=seed).view(np.complex64)


_MORE_OPS = [
    _elementwise("multiply", lambda xp, a, b: a * b, normal, _positive),
    _elementwise("divide", lambda xp, a, b: a / b, normal, _positive),
    _elementwise("log", lambda xp, x: xp.log(x), _positive),
    _elementwise("sin", lambda xp, x: xp.sin(x), normal),
    _elementwise("astype to float32", lambda xp, x: xp.astype(x, xp.float32), normal),
    _elementwise("complex128 multiply", lambda xp, a, b: a * b, _complex, lambda n: _complex(n, 1)),
    _elementwise("complex128 abs", lambda xp, z: xp.abs(z), _complex),
    Workload("mean(k / 7.0) of integers", "op", _mean_of_quotients, lambda n: [integers(n, 1000)]),
    _draws("random", "rand_like"),
    _draws("standard_normal", "randn_like"),
]

OPS = [in_float64(one) for one in (*FLOAT32_OPS, *_MORE_OPS)]
JOBS = [in_float64(one) for one in FLOAT64_JOBS]

#: The most that software binary64 may take, as a multiple of the time with `double`.
SOFTWARE_LIMITS = {
    **{PREFIX + name: 1.5 for name in ("add", "multiply", "sum", "sort")},
    **{PREFIX + name: 5.0 for name in ("exp", "log", "sin", "divide")},
}
#: The targets are for operands of at least this many elements.
LEAST_ELEMENTS = 2**24
#: These take a quarter of the size that they are given, or just under it.
_LARGER_SIZES = {
    **dict.fromkeys(("argsort", "searchsorted", "unique", "isin", "take", "scatter"), 2**26),
    **dict.fromkeys(("matmul", "rfft"), 2**26),
    **dict.fromkeys(("sort, axis 0", "fft, axis 0"), 2**26 + 2**20),
}


def full_size(workload: Workload) -> int:
    """On a GPU."""
    if workload.kind == JOB:
        return 12_000_000
    return _LARGER_SIZES.get(workload.name.removeprefix(PREFIX), 2**25)
