"""One-dimensional Fourier transforms of float64 and complex128, by cuFFT."""

import ctypes
import math
import struct
import weakref
from functools import lru_cache

import mlx.core as mx

from ...runtime.arrays import COMPLEX128, ElementType, Packed, moved, stored_shape
from ...runtime.target import Target
from ..common import (
    GROUP_SIZE,
    around,
    check_size,
    cooperative_kernel,
    divide_up,
    divider,
    group_layout,
)
from .buffers import Blank, locate_aligned
from .driver import CUFFT, context_of, using

_FIT = cooperative_kernel("fft_fit", ["x"], ["out"], "quotient.h")

#: For each kind: its cufftType, its function, and the direction if that takes one.
_KINDS: dict[str, tuple[int, str, tuple[int, ...]]] = {
    "fft": (0x69, "cufftExecZ2Z", (-1,)),
    "ifft": (0x69, "cufftExecZ2Z", (1,)),
    "rfft": (0x6A, "cufftExecD2Z", ()),
    "irfft": (0x6C, "cufftExecZ2D", ()),
}
#: A plan keeps tables in the GPU's memory, which MLX does not count.
_MOST_PLANS = 32
#: A plan has one batch axis, so an axis in the middle takes a call for each slab of the array.
#: Transposing is cheaper where the slabs are more than a few, and have fewer elements than this.
_FEW_SLABS, _LARGE_SLAB = 4, 1 << 18
_ELEMENTS_PER_THREAD = 4
#: The work area has rows, since MLX holds a length in 32 bits.
_WORK_ROW = 1024
_NO_BINS = (-1, -1)


class _Plan:
    """cuFFT's plan for one slab. It outlives its place in the cache while a call still uses it."""

    def __init__(self, context: int, code: int, n: int, *layout: int) -> None:
        batch, given, length, inner = layout
        lengths = (ctypes.c_int64 * 3)(n, given, length)
        at = ctypes.addressof(lengths)
        source = (at + 8, inner, given if inner == 1 else 1)
        result = (at + 16, inner, length if inner == 1 else 1)
        with using(context):
            self.handle = CUFFT.fetch("cufftCreate")
            # At exit the driver may have gone first.
            weakref.finalize(self, _destroy, context, self.handle).atexit = False
            CUFFT.call("cufftSetAutoAllocation", self.handle, False)
            work_bytes = CUFFT.fetch(
                "cufftMakePlanMany64", self.handle, 1, at, *source, *result, code, batch
            )
        self.work: Blank = ((max(divide_up(work_bytes, _WORK_ROW), 1), _WORK_ROW), mx.uint8)


def _destroy(context: int, handle: int) -> None:
    with using(context):
        CUFFT.call("cufftDestroy", handle)


_plan = lru_cache(maxsize=_MOST_PLANS)(_Plan)


def transform(target: Target, kind: str, x: Packed, n: int, axis: int, norm: str) -> Packed:
    """NumPy's `fft`, `ifft`, `rfft` or `irfft`, as `kind` names it.

    `x` is not empty, and is float64 for `rfft` and complex128 otherwise. `n` is above 1.
    """
    axis %= x.ndim
    outer, given, inner = around(x.shape, axis)
    needed = n // 2 + 1 if kind == "irfft" else n
    length = n // 2 + 1 if kind == "rfft" else n
    if outer > 1 and inner > 1:
        # Every slab of real numbers must start at an even one.
        real_length = {"rfft": max(given, n), "irfft": n}.get(kind, 0)
        if real_length * inner % 2 or (outer > _FEW_SLABS and n * inner < _LARGE_SLAB):
            return _transform_transposed(target, kind, x, n, axis, norm)

    factor = _factor(kind, n, norm)
    if kind == "irfft" or given < needed:
        # cuFFT overwrites the input of an irfft, and does not ignore all that NumPy does.
        real_bins = (0, 0 if n % 2 else n // 2) if kind == "irfft" else _NO_BINS
        x, given, factor = _fit(target, x, axis, needed, factor, real_bins), needed, 1.0

    code, function, direction = _KINDS[kind]
    dtype: ElementType = mx.float64 if kind == "irfft" else COMPLEX128
    shape = stored_shape((*x.shape[:axis], length, *x.shape[axis + 1 :]), dtype)
    slabs, batch = (1, outer) if inner == 1 else (outer, inner)
    context = context_of(target)
    plan = _plan(context, code, n, batch, given, length, inner)
    source, out, work = locate_aligned(target, [x.bits], [(shape, mx.uint64), plan.work])
    with using(context):
        CUFFT.call("cufftSetWorkArea", plan.handle, work.address)
        for slab in range(slabs):
            start = source.address + slab * given * inner * x.itemsize
            end = out.address + slab * length * inner * dtype.size
            CUFFT.call(function, plan.handle, start, end, *direction)
    result = Packed(out.array, dtype)
    return result if factor == 1 else _fit(target, result, axis, length, factor, _NO_BINS)


def _transform_transposed(
    target: Target, kind: str, x: Packed, n: int, axis: int, norm: str
) -> Packed:
    stream, last = target.stream, x.ndim - 1
    rows = transform(target, kind, moved(mx.swapaxes, x, axis, last, stream=stream), n, last, norm)
    return moved(mx.contiguous, moved(mx.swapaxes, rows, axis, last, stream=stream), stream=stream)


def _factor(kind: str, n: int, norm: str) -> float:
    if norm == "ortho":
        return 1 / math.sqrt(n)
    return 1 / n if (kind in ("ifft", "irfft")) == (norm == "backward") else 1.0


def _fit(
    target: Target, x: Packed, axis: int, length: int, factor: float, real_bins: tuple[int, int]
) -> Packed:
    """A new array: `x` times `factor`, cut or padded along an axis, and real in `real_bins`."""
    outer, given, inner = around(x.shape, axis)
    width = inner * x.itemsize // 8
    size = outer * length * width
    check_size("fft", x.bits.size, size)
    layout = group_layout(divide_up(size, GROUP_SIZE * _ELEMENTS_PER_THREAD))
    factor_words = struct.unpack(">2i", struct.pack(">d", factor))
    (out,) = _FIT.launch(
        target,
        [Packed(x.bits, mx.float64)],
        output_shapes=[stored_shape((*x.shape[:axis], length, *x.shape[axis + 1 :]), x.dtype)],
        output_dtypes=[mx.float64],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"ITEMS": _ELEMENTS_PER_THREAD},
        words=(size, given, *divider(width), *divider(length), *real_bins, *factor_words),
    )
    return Packed(out.bits, x.dtype)
