"""The transform of columns against NumPy's in float64."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...proof import Case
from ...proof.samples import from_host
from . import transform_columns

#: Between them they have every radix, and each number of stages.
_SHAPES = [(1, 2, 1), (3, 7, 33), (2, 36, 70), (1, 250, 19), (1, 486, 9), (1, 750, 5), (2, 1024, 5)]


def cases() -> Iterator[Case]:
    for shape in _SHAPES:
        yield _case("complex64", shape, inverse=False)
    yield _case("complex64", _SHAPES[3], inverse=True)
    yield _case("complex128", _SHAPES[2], inverse=False)
    yield _case("complex128", _SHAPES[5], inverse=True)


def _case(dtype: str, shape: tuple[int, int, int], inverse: bool) -> Case:
    real, imag = np.random.default_rng(0).normal(size=(2, *shape))
    x = (real + 1j * imag).astype(dtype)
    control = (np.fft.ifft if inverse else np.fft.fft)(x.astype(complex), axis=1, norm="ortho")
    options = {"axis": 1, "inverse": inverse, "factor": shape[1] ** -0.5}
    return Case(
        f"fft {dtype} {shape} {options}",
        partial(transform_columns, x=from_host(x), **options),
        control,
        atol=12 * float(np.finfo(dtype).eps),
    )
