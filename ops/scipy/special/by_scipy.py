"""The host's route: SciPy's own function, mended where its value is wrong."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ....array.handle import HostArray


@cache
def has_scipy() -> bool:
    return importlib.util.find_spec("scipy") is not None


def _is_huge(*operands: HostArray) -> Any:
    """SciPy casts counts, which come before the last operand, to C's int."""
    return sum(map(np.abs, operands[:-1])) >= 2**31 - 1


def _binomial(name: str, below: float = np.nan, at_all: float = np.nan) -> Callable[..., Any]:
    """Through a beta function, but for successes `below` 0, and for success `at_all` trials."""

    def function(special: Any, successes: HostArray, trials: HostArray, x: HostArray) -> Any:
        k, n = np.floor(successes), np.trunc(trials)
        is_valid = (x >= 0) & (x <= 1) & (k <= n) & np.isfinite(n)
        inside = getattr(special, name)(k + 1, n - k, x)
        return np.select([~is_valid, k < 0, k == n], [np.nan, below, at_all], inside)

    return function


def _negative_binomial(name: str) -> Callable[..., Any]:
    def function(special: Any, failures: HostArray, successes: HostArray, x: HostArray) -> Any:
        k, n = np.trunc(failures), np.trunc(successes)
        is_valid = (k >= 0) & (n > 0) & np.isfinite(k + n)
        return np.where(is_valid, getattr(special, name)(n, k + 1, x), np.nan)

    return function


def _poisson_mean(special: Any, count: HostArray, p: HostArray) -> Any:
    return np.where((p >= 0) & (p < 1), special.gammainccinv(np.trunc(count) + 1, p), np.nan)


#: A function, where its value is wrong, and the right one, which the kernels give too.
_MENDS: list[tuple[str, Callable[..., Any], Callable[..., Any]]] = [
    ("gammaincinv", lambda a, p: (p < 0) | (p > 1), lambda *_: np.nan),
    ("gammainccinv", lambda a, p: (p < 0) | (p > 1), lambda *_: np.nan),
    ("stdtrit", lambda df, p: (df > 0) & (p == 0), lambda *_: -np.inf),
    ("nbdtri", lambda k, n, y: n < 1, lambda *_: np.nan),
    ("bdtr", _is_huge, _binomial("betaincc", at_all=1)),
    ("bdtrc", _is_huge, _binomial("betainc", below=1, at_all=0)),
    ("bdtri", _is_huge, _binomial("betainccinv")),
    ("nbdtr", _is_huge, _negative_binomial("betainc")),
    ("nbdtrc", _is_huge, _negative_binomial("betaincc")),
    ("nbdtri", _is_huge, _negative_binomial("betaincinv")),
    ("pdtri", _is_huge, _poisson_mean),
]


def by_scipy(name: str, *operands: HostArray) -> Any:
    """SciPy dispatches on its arguments, and these are NumPy's, so it does not call back."""
    dtype = operands[-1].dtype
    if not has_scipy():
        raise ImportError(f"special.{name} of {dtype} needs SciPy on the CPU: pip install scipy")
    special = importlib.import_module("scipy.special")
    with np.errstate(all="ignore"):
        for function, is_wrong, right in _MENDS:
            if function == name and np.any(where := is_wrong(*operands)):
                # SciPy would warn of counts that it cannot hold, so it gets ones in their place.
                rest = by_scipy(name, *(np.where(where, 1, operand) for operand in operands))
                return np.where(where, right(special, *operands), rest).astype(dtype, copy=False)
        if name in ("bdtr", "bdtrc", "bdtri"):  # SciPy deprecates trials that are a float.
            k, n, p = operands
            operands = np.where(np.isfinite(n), k, np.nan), n.real.astype(int), p
        return np.asarray(getattr(special, name)(*operands)).astype(dtype, copy=False)
