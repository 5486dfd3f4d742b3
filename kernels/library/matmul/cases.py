"""The matrix product against NumPy's."""

from collections.abc import Iterator
from functools import partial
from itertools import product as combinations
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...proof import Case
from ...proof.samples import INTEGERS, from_host, host, name, sample
from ...runtime.arrays import Strided
from . import product

_THIN_AND_TILED = [(2, 3, 131, 4), (1, 17, 520, 19)]
_EDGES = [(1, 1, 1, 1), (1, 1, 7, 1), (1, 1, 3001, 1), (1, 300, 9, 1), (2, 65, 17, 130)]
_WITH_VECTORS = [(1, 700, 16, 1), (1, 13, 5000, 1), (1, 1, 70, 300)]
_MANY_AND_LONG = [(70, 4, 4, 4), (1, 37, 2100, 1), (1, 1, 9001, 1)]


def cases() -> Iterator[Case]:
    for sides in (*_THIN_AND_TILED, *_MANY_AND_LONG):
        yield from _of_doubles(*sides)
    for sides in _WITH_VECTORS:
        a, b = (_whole_numbers("float32", one) % 16 for one in (sides[:3], (1, *sides[2:])))
        for label, take in (("", from_host), (" transposed", _view)):
            run = partial(product, a=take(a), b=take(b))
            yield Case(f"matmul float32 {a.shape} {b.shape}{label}", run, a @ b)
    by_dtype = combinations([mx.bool_, *INTEGERS], _THIN_AND_TILED)
    for dtype, (batch, m, k, n) in (*by_dtype, *combinations([mx.int32], _EDGES)):
        a, b = sample(dtype, (batch, m, k)), sample(dtype, (batch, k, n), seed=1)
        if dtype == mx.bool_:  # Sparse, or every element of the product would be true.
            a = mx.array(np.random.default_rng(0).binomial(1, 1 / k, a.shape), mx.bool_)
        label = f"matmul {name(dtype)} {a.shape} {b.shape}"
        yield Case(label, partial(product, a=a, b=b), host(a) @ host(b))


def _of_doubles(batch: int, m: int, k: int, n: int) -> Iterator[Case]:
    for dtype in ("float64", "complex128"):
        a, b = _whole_numbers(dtype, (batch, m, k)), _whole_numbers(dtype, (batch, k, n))
        label = f"matmul {dtype} {a.shape} {b.shape}"
        yield Case(label, partial(product, a=from_host(a), b=from_host(b)), a @ b)
        yield Case(f"{label} transposed", partial(product, a=_view(a), b=_view(b)), a @ b)


def _whole_numbers(dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Their sums of products are too long for float32, and exact in float64 in any order."""
    real, imag = np.random.default_rng(shape).integers(1, 2**18, (2, *shape))
    return np.asarray(real + 1j * imag if dtype == "complex128" else real, dtype)


def _view(x: NDArray[Any]) -> Strided:
    """`x`, as a view of matrices that are stored by columns."""
    _, rows, columns = x.shape
    return Strided(from_host(x.swapaxes(1, 2)), x.shape, (rows * columns, 1, rows))
