"""The rotation against NumPy's `roll`."""

from collections.abc import Iterator
from functools import partial

import mlx.core as mx
import numpy as np

from ...proof import Case
from ...proof.samples import LAYOUTS, PACKED, host, name, sample
from . import rotate


def cases() -> Iterator[Case]:
    problems = [(mx.float32, *layout) for layout in LAYOUTS]
    for dtype, shape, axis in [
        *problems,
        *[(dtype, (3, 131, 5), 1) for dtype in (mx.bool_, mx.float16, mx.complex64, *PACKED)],
    ]:
        x = sample(dtype, shape)
        for cut in {0, 1 % shape[axis], shape[axis] - 1}:
            yield Case(
                f"rotate {name(dtype)} {shape} axis {axis} at {cut}",
                partial(rotate, x=x, axis=axis, cut=cut),
                np.roll(host(x), -cut, axis),
                allow_nonfinite=True,
            )
