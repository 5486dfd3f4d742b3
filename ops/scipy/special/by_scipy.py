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


def _binomial(name: str) -> Callable[..., Any]:
    return lambda special, k, n, x: getattr(special, name)(np.floor(k) + 1, n - np.floor(k), x)


def _negative_binomial(name: str) -> Callable[..., Any]:
    return lambda special, k, n, x: getattr(special, name)(np.trunc(n), np.trunc(k) + 1, x)


#: A function, where its value is wrong, and the right one, which the kernels give too.
_MENDS: list[tuple[str, Callable[..., Any], Callable[..., Any]]] = [
    ("gammaincinv", lambda a, p: (p < 0) | (p > 1), lambda *_: np.nan),
    ("gammainccinv", lambda a, p: (p < 0) | (p > 1), lambda *_: np.nan),
    ("stdtrit", lambda df, p: (df > 0) & (p == 0), lambda *_: -np.inf),
    ("nbdtri", lambda k, n, y: n < 1, lambda *_: np.nan),
    ("bdtr", _is_huge, _binomial("betaincc")),
    ("bdtrc", _is_huge, _binomial("betainc")),
    ("bdtri", _is_huge, _binomial("betainccinv")),
    ("nbdtr", _is_huge, _negative_binomial("betainc")),
    ("nbdtrc", _is_huge, _negative_binomial("betaincc")),
    ("nbdtri", _is_huge, _negative_binomial("betaincinv")),
    ("pdtri", _is_huge, lambda special, k, p: special.gammainccinv(np.trunc(k) + 1, p)),
]


def by_scipy(name: str, *operands: HostArray) -> Any:
    """SciPy dispatches on its arguments, and these are NumPy's, so it does not call back."""
    dtype = operands[-1].dtype
    if not has_scipy():
        raise ImportError(f"special.{name} of {dtype} needs SciPy on the CPU: pip install scipy")
    special, given = importlib.import_module("scipy.special"), operands
    with np.errstate(all="ignore"):
        if name in ("bdtr", "bdtrc", "bdtri"):  # SciPy deprecates trials that are a float.
            k, n, p = operands
            given = np.where(np.isfinite(n), k, np.nan), n.real.astype(int), p
        result = getattr(special, name)(*given)
        for function, is_wrong, right in _MENDS:
            if function == name and np.any(where := is_wrong(*operands)):
                result = np.where(where, right(special, *operands), result)
        return np.asarray(result).astype(dtype, copy=False)
