"""The routes and the gradients of the four one-dimensional Fourier transforms."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.shapes import (
    along,
    replaced,
)
from ...dispatch.routes import (
    BY_LIBRARY,
    UNTRACED,
    CallCondition,
    Route,
    ShapeCondition,
    StaticCondition,
    composite,
    host,
    kernel,
    native,
    on_metal,
    slower,
)
from ...dispatch.routing import Op
from ...dispatch.scope import ABSTRACT, current_scope
from ...engines.mlx.evaluation import lock
from ...kernels.library import fourier
from ...kernels.library.common import MAX_SIZE
from ...kernels.library.cuda import fft as cufft
from ...kernels.runtime.arrays import Packed
from ...kernels.runtime.target import Target
from . import fft_by_products

Norm: TypeAlias = Literal["backward", "ortho", "forward"]

OPPOSITE: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
_SINGLE_DTYPES = (dtypes.float32, dtypes.complex64)
_SINGLE = StaticCondition("MLX's FFT narrows float64", lambda s: s.dtype in _SINGLE_DTYPES)
_DOUBLE = StaticCondition("it is for double precision", lambda s: s.dtype not in _SINGLE_DTYPES)


def _irfft_mlx(x: mx.array, *, n: int, axis: int, norm: Norm, stream: mx.Stream) -> mx.array:
    """NumPy ignores the imaginary parts at frequency 0 and at n / 2. A GPU's FFT need not."""
    bins = mx.arange(x.shape[axis], stream=stream)
    edges = mx.equal(bins, 0, stream=stream)
    if n % 2 == 0:
        edges = mx.logical_or(edges, mx.equal(bins, n // 2, stream=stream), stream=stream)
    edges = mx.reshape(edges, replaced((1,) * x.ndim, axis, -1), stream=stream)
    x = mx.where(edges, mx.real(x, stream=stream), x, stream=stream)
    return mx.fft.irfft(x, n, axis, norm, stream=stream)


def _fits_metal(x: Array, *, n: int, **options: Any) -> bool:
    """Metal's FFT takes 2**24 points, and pads other lengths than powers of two to twice theirs."""
    return (n if n.bit_count() == 1 else 2 * n) <= 2**24


_WITHIN_METAL_LIMIT = on_metal(
    ShapeCondition("the transform is longer than MLX's Metal FFT allows", _fits_metal)
)

_UNPAIRED = on_metal(
    CallCondition(
        "MLX's Metal FFT lets one real row spoil the next",
        lambda x, *, axis, **options: x.size == x.shape[axis] and not current_scope().is_batched,
    )
)
_WHERE_PAIRED = StaticCondition("it is for real FFTs on Metal", lambda s: s.traits.is_metal)


def _rfft_by_complex(xp: Any, x: Array, *, n: int, axis: int, norm: Norm) -> Array:
    half: Array = xp.fft.fft(x, n=n, axis=axis, norm=norm)[along(axis, slice(n // 2 + 1))]
    return half._copy()


def _irfft_by_complex(xp: Any, x: Array, *, n: int, axis: int, norm: Norm) -> Array:
    """NumPy ignores the imaginary parts at frequency 0 and at n / 2."""
    missing = replaced(x.shape, axis, max(n // 2 + 1 - x.shape[axis], 0))
    x, middle = xp.concat([x, xp.zeros(missing, dtype=x.dtype)], axis=axis), (n + 1) // 2
    parts = slice(1), slice(1, middle), slice(middle, n // 2 + 1)
    first, inner, last = (x[along(axis, part)] for part in parts)
    mirrored = xp.conj(xp.flip(inner, axis=axis))
    spectrum = xp.concat([first.real, inner, last.real, mirrored], axis=axis)
    real: Array = xp.fft.ifft(spectrum, axis=axis, norm=norm).real
    return real._copy()


def _vjp(
    kind: str,
    xp: Any,
    operands: tuple[Array],
    _: Array,
    pulled: Array,
    *,
    n: int,
    axis: int,
    norm: Norm,
) -> list[Array]:
    """The adjoint is the opposite transform with the opposite norm, cut or padded to fit."""
    (x,), opposite = operands, {"fft": "ifft", "ifft": "fft", "rfft": "ifft", "irfft": "rfft"}[kind]
    result = getattr(xp.fft, opposite)(pulled, n=n, axis=axis, norm=OPPOSITE[norm])
    if kind == "irfft":  # Each bin but those at 0 and n / 2 also stands for its mirror image.
        bins = xp.arange(n // 2 + 1).reshape(replaced((1,) * x.ndim, axis, -1))
        result = xp.where((bins == 0) | (2 * bins == n), result, result + result)
    missing = replaced(x.shape, axis, max(x.shape[axis] - result.shape[axis], 0))
    kept = result[along(axis, slice(x.shape[axis]))]
    return [xp.concat([kept, xp.zeros(missing, dtype=result.dtype)], axis=axis)]


def _suits_columns(x: Array, *, n: int, axis: int, norm: Norm) -> bool:
    is_wide = math.prod(x.shape[axis + 1 :]) > 1 and x.size <= MAX_SIZE
    return is_wide and n == x.shape[axis] and fourier.radices(n) is not None


def _fills_gpu(x: Array, *, axis: int, **options: Any) -> bool:
    """Each length takes a build."""
    return math.prod(x.shape[axis + 1 :]) >= 32 and x.size >= 1 << 18


def _by_columns(inverse: bool) -> Route:
    def run(target: Target, x: Any, *, n: int, axis: int, norm: Norm) -> Any:
        divisor = {"backward": 1, "ortho": n**0.5, "forward": n}[
            OPPOSITE[norm] if inverse else norm
        ]
        return fourier.transform_columns(target, x, axis, inverse=inverse, factor=1 / divisor)

    return kernel(
        run,
        UNTRACED,
        ShapeCondition("it is for columns of up to 1,024 with small factors", _suits_columns),
        ShapeCondition("the columns are few", _fills_gpu, advisory=True),
        slower("the CPU's FFT is faster", lambda s: bool(s.packed) and not s.traits.has_libraries),
        takes_packed=True,
        differentiable=False,
    )


def _transform(
    kind: str, mlx: Callable[..., mx.array], by_complex: Callable[..., Array] | None = None
) -> Op:
    def by_library(target: Target, x: Packed, *, n: int, axis: int, norm: Norm) -> Packed:
        with lock:  # Another thread's export could move the buffer.
            return cufft.transform(target, kind, x, n, axis, norm)

    by_products = partial(fft_by_products.transform, kind=kind)
    for_traces = slower("the CPU's FFT is faster", lambda s: not s.tracers & ABSTRACT)
    conditions = _SINGLE, _WHERE_PAIRED, _WITHIN_METAL_LIMIT
    unpaired = [composite(by_complex, *conditions)] if by_complex else []
    return Op(
        f"fft.{kind}",
        *[_by_columns(inverse=kind == "ifft")] * (kind in ("fft", "ifft")),
        kernel(by_library, BY_LIBRARY, takes_packed=True),
        native(mlx, _SINGLE, _WITHIN_METAL_LIMIT, *[_UNPAIRED] * bool(by_complex)),
        *unpaired,
        composite(by_products, _DOUBLE, for_traces, differentiable=False),
        host(getattr(np.fft, kind)),
        vjp=partial(_vjp, kind),
    )


FFT = _transform("fft", mx.fft.fft)
IFFT = _transform("ifft", mx.fft.ifft)
RFFT = _transform("rfft", mx.fft.rfft, _rfft_by_complex)
IRFFT = _transform("irfft", _irfft_mlx, _irfft_by_complex)
