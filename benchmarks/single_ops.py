"""Single ops from every family, and chains of elementwise ops."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from workload import Workload, integers, matrix, normal

Inputs = Callable[[int], list[np.ndarray]]


def _one(n: int) -> list[np.ndarray]:
    return [normal(n)]


def _two(n: int) -> list[np.ndarray]:
    return [normal(n), normal(n, seed=1)]


def _odd(n: int) -> list[np.ndarray]:
    return [normal(n - 3)]


def _matrix(n: int) -> list[np.ndarray]:
    return [matrix(n)]


def _quarter(n: int) -> list[np.ndarray]:
    return [normal(n // 4)]


def _square(n: int) -> list[np.ndarray]:
    return [normal(side := math.isqrt(n), side), normal(side, side, seed=1)]


def _labels(n: int) -> np.ndarray:
    return np.round(normal(n) * 1000)


def _written(xp: Any, x: Any, positions: Any, values: Any) -> Any:
    result = x + 0
    result[positions] = values
    return result


def _scatter_inputs(n: int) -> list[np.ndarray]:
    positions = np.random.default_rng(3).permutation(n // 16) * 4
    return [normal(n // 4), positions, normal(n // 16, seed=1)]


def _op(name: str, inputs: Inputs, run: Callable[..., Any], **options: Any) -> Workload:
    return Workload(name, "op", run, inputs, **options)


def _stream(name: str, inputs: Inputs, run: Callable[..., Any], **options: Any) -> Workload:
    return _op(name, inputs, run, streams=True, **options)


#: A sum's error grows with its terms, and not with its result, which cancels.
_SUMMED = 1e-3

OPS = [
    _stream("add", _two, lambda xp, a, b: a + b),
    _stream("multiply by a scalar", _odd, lambda xp, x: x * 2.5),
    _stream("exp", _one, lambda xp, x: xp.exp(x)),
    _stream("hypot", _two, lambda xp, a, b: xp.hypot(a, b)),
    _stream("greater", _two, lambda xp, a, b: a > b),
    _stream("where", lambda n: [normal(n) > 0, *_two(n)], lambda xp, *x: xp.where(*x)),
    _stream("astype", _odd, lambda xp, x: xp.astype(x, xp.int32)),
    _stream("add a row", lambda n: [matrix(n), matrix(n, 1)[0]], lambda xp, a, b: a + b),
    _stream("add a transpose", _square, lambda xp, a, b: a + b.T),
    _op("add strided", _one, lambda xp, x: x[::2] + x[1::2]),
    _op("ones_like", _odd, lambda xp, x: xp.ones_like(x)),
    _stream("concat", lambda n: _two(n // 2), lambda xp, a, b: xp.concat([a, b])),
    _stream("roll, axis 1", _matrix, lambda xp, x: xp.roll(x, 7, axis=1)),
    _stream("sum", _one, lambda xp, x: xp.sum(x), tolerance=_SUMMED),
    _stream("sum, axis 0", _matrix, lambda xp, x: xp.sum(x, axis=0), tolerance=_SUMMED),
    _stream("mean, axis 1", _matrix, lambda xp, x: xp.mean(x, axis=1), tolerance=_SUMMED),
    _stream("max", _odd, lambda xp, x: xp.max(x)),
    _stream("var", _one, lambda xp, x: xp.var(x), tolerance=0.05),
    _stream("std, axis 0", _matrix, lambda xp, x: xp.std(x, axis=0), tolerance=_SUMMED),
    _stream(
        "vector_norm",
        _one,
        lambda xp, x: xp.linalg.vector_norm(x),
        without=("mlx",),
        tolerance=_SUMMED,
    ),
    _stream("argmax", _one, lambda xp, x: xp.argmax(x)),
    _stream("argmin, axis 0", _matrix, lambda xp, x: xp.argmin(x, axis=0)),
    _stream("cumulative_sum", _one, lambda xp, x: xp.cumulative_sum(x), tolerance=_SUMMED),
    _stream(
        "cumulative_sum, axis 0",
        _matrix,
        lambda xp, x: xp.cumulative_sum(x, axis=0),
        tolerance=_SUMMED,
    ),
    _op("sort", _one, lambda xp, x: xp.sort(x)),
    _op("sort, axis 0", lambda n: _matrix(n // 4), lambda xp, x: xp.sort(x, axis=0)),
    _op("argsort", _quarter, lambda xp, x: xp.argsort(x, stable=True), without=("mlx",)),
    _op(
        "searchsorted",
        lambda n: [np.sort(normal(n // 64, seed=1)), normal(n // 4)],
        lambda xp, ordered, x: xp.searchsorted(ordered, x),
    ),
    _stream("nonzero", lambda n: [normal(n) > 0], lambda xp, mask: xp.nonzero(mask)[0]),
    _stream(
        "mask read", lambda n: [normal(n), normal(n) > 0], lambda xp, x, m: x[m], without=("mlx",)
    ),
    _op("unique", lambda n: [_labels(n // 4)], lambda xp, x: xp.unique_values(x)),
    _op(
        "isin",
        lambda n: [_labels(n // 4), np.arange(-500, 500, 3, dtype=np.float32)],
        lambda xp, x, wanted: xp.isin(x, wanted),
        without=("mlx",),
    ),
    _op("take", lambda n: [normal(n // 4), integers(n // 4, n // 4)], lambda xp, x, i: x[i]),
    _op(
        "take rows",
        lambda n: [x := matrix(n), integers(len(x), len(x))],
        lambda xp, x, rows: xp.take(x, rows, axis=0),
    ),
    _op("scatter", _scatter_inputs, _written),
    _op("matmul", lambda n: _square(n // 4), lambda xp, a, b: a @ b, tolerance=1e-4),
    _stream(
        "matrix @ vector",
        lambda n: [matrix(n), matrix(n, 1)[0]],
        lambda xp, a, v: a @ v,
        tolerance=1e-4,
    ),
    _op("rfft", _quarter, lambda xp, x: xp.fft.rfft(x), tolerance=1e-4),
    _op(
        "fft, axis 0",
        lambda n: [normal(250, n // 1000).astype(np.complex64)],
        lambda xp, x: xp.fft.fft(x, axis=0),
        tolerance=1e-4,
    ),
]


def _gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def _polynomial(xp: Any, x: Any) -> Any:
    return ((0.1 * x + 0.2) * x - 0.3) * x + 0.4


def _huber_loss(xp: Any, a: Any, b: Any) -> Any:
    gap = xp.abs(a - b)
    return xp.where(gap < 1, 0.5 * gap * gap, gap - 0.5)


CHAINS = [
    Workload("gelu by its formula", "chain", _gelu, _one, streams=True),
    Workload("polynomial", "chain", _polynomial, _odd, streams=True),
    Workload("Huber loss", "chain", _huber_loss, _two, streams=True),
]
