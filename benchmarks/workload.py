"""A piece of Array API code with its seeded input, and the check of its result."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    #: "op", "chain", "job", "network" or "layer", or "float64 op" or "float64 job".
    kind: str
    #: `run(xp, *arrays)`, the one source for all libraries.
    run: Callable[..., Any]
    #: `inputs(n)` gives NumPy arrays, of which the largest has about `n` elements.
    inputs: Callable[[int], list[np.ndarray]]
    #: The error that rounding explains, as a share of the result's largest magnitude.
    tolerance: float = 1e-5
    #: The libraries that cannot run it.
    without: tuple[str, ...] = ()
    #: It reads each input once and writes the result once, so its bandwidth means something.
    streams: bool = False
    #: The namespace whose result is the right one.
    reference: Any = np
    #: It draws numbers, so only their distribution is NumPy's.
    is_random: bool = False


@lru_cache(maxsize=8)
def _normal(size: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(size, np.float32)


def normal(*shape: int, seed: int = 0) -> np.ndarray:
    size = math.prod(shape)
    return _normal(1 << (size - 1).bit_length(), seed)[:size].reshape(shape)


def integers(count: int, below: int) -> np.ndarray:
    return np.random.default_rng(2).integers(below, size=count)


def matrix(n: int, seed: int = 0) -> np.ndarray:
    """Nearly square, with sides that are no power of two."""
    side = math.isqrt(n)
    return normal(side + 3, side - 3, seed=seed)


class Solutions:
    """`solve(*key)` for keys that are asked for in a known order.

    NumPy solves the next few at once, in threads, and is done before anything is timed.
    """

    def __init__(self, keys: Iterable[tuple[Any, ...]], solve: Callable[..., Any]) -> None:
        self._order, self._solve = list(dict.fromkeys(keys)), solve
        self._solved: dict[tuple[Any, ...], Future[Any]] = {}

    def __call__(self, *key: Any) -> Any:
        if key not in self._solved:
            self._solved.clear()
            ahead = self._order[self._order.index(key) :][: os.cpu_count()]
            together = [one for one in ahead if one[0].kind in _SINGLE_THREADED]
            with ThreadPoolExecutor() as pool:
                for one in together if key in together else [key]:
                    self._solved[one] = pool.submit(self._solve, *one)
        return self._solved[key].result()


#: A job has threads of its own, and scikit-learn's limits on them are the process's.
_SINGLE_THREADED = ("op", "chain", "loop", "float64 op")


def require_close(actual: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
    """By pieces and in threads, since `assert_allclose` takes longer than the benchmarks do."""
    assert actual.shape == expected.shape
    is_exact = expected.dtype.kind not in "fc"

    def worst(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
        errors = a != b if is_exact else np.abs(a - b)
        return errors.max(initial=0), np.abs(b).max(initial=0)

    pieces = (np.array_split(one.ravel(), expected.size // 2**18 + 1) for one in (actual, expected))
    with ThreadPoolExecutor() as pool:
        error, scale = np.max(list(pool.map(worst, *pieces)), axis=0)
    assert error <= (0 if is_exact else tolerance * scale)
