"""The `fft` extension. Every transform is a series of one-dimensional ones, as in NumPy."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.outputs import Out
from ...array.promotion import floating
from ...array.shapes import (
    Axes,
    along,
    as_axes,
    as_axis,
    as_integers,
    as_shape,
    replaced,
    require_choice,
)
from ...dispatch.family import Extension, op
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
from ...engines.devices import DeviceLike
from ...engines.mlx.evaluation import lock
from ...kernels.library import fourier
from ...kernels.library.common import MAX_SIZE
from ...kernels.library.cuda import fft as cufft
from ...kernels.runtime.arrays import Packed
from ...kernels.runtime.target import Target
from . import fft_by_products

Norm: TypeAlias = Literal["backward", "ortho", "forward"]

_OPPOSITE: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
_SINGLE_DTYPES = (dtypes.float32, dtypes.complex64)
_SINGLE = StaticCondition("MLX's FFT narrows float64", lambda s: s.dtype in _SINGLE_DTYPES)
_DOUBLE = StaticCondition("it is for double precision", lambda s: s.dtype not in _SINGLE_DTYPES)


def _irfft_mlx(x: mx.array, *, n: int, axis: int, norm: Norm, stream: mx.Stream) -> mx.array:
    if stream.device.type == mx.gpu:
        # NumPy ignores the imaginary parts at frequency 0 and at n / 2. A GPU's FFT need not.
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
    result = getattr(xp.fft, opposite)(pulled, n=n, axis=axis, norm=_OPPOSITE[norm])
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
            _OPPOSITE[norm] if inverse else norm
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
    return Op(
        f"fft.{kind}",
        *[_by_columns(inverse=kind == "ifft")] * (kind in ("fft", "ifft")),
        kernel(by_library, BY_LIBRARY, takes_packed=True),
        native(mlx, _SINGLE, _WITHIN_METAL_LIMIT, *[_UNPAIRED] * bool(by_complex)),
        *(
            [composite(by_complex, _SINGLE, _WHERE_PAIRED, _WITHIN_METAL_LIMIT)]
            if by_complex
            else []
        ),
        composite(by_products, _DOUBLE, for_traces, differentiable=False),
        host(getattr(np.fft, kind)),
        vjp=partial(_vjp, kind),
    )


class FFT(Extension):
    """Discrete Fourier transforms. Single precision stays single, and double stays double."""

    _fft = _transform("fft", mx.fft.fft)
    _ifft = _transform("ifft", mx.fft.ifft)
    _rfft = _transform("rfft", mx.fft.rfft, _rfft_by_complex)
    _irfft = _transform("irfft", _irfft_mlx, _irfft_by_complex)

    @op
    def fft(
        self,
        x: Array,
        /,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The transform along an axis, which is first cut or padded to length `n`."""
        return self._along(self._fft, self._complex(x), n, axis, norm)

    @op
    def ifft(
        self,
        x: Array,
        /,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The inverse of `fft`."""
        return self._along(self._ifft, self._complex(x), n, axis, norm)

    @op
    def rfft(
        self,
        x: Array,
        /,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The transform of real input, at the frequencies that are not negative."""
        if x.dtype.kind == "c":
            raise TypeError(f"needs real input, got dtype {x.dtype}")
        real = self._cast(x, self._device._fit(dtypes.accumulator(floating(x.dtype))))
        return self._along(self._rfft, real, n, axis, norm, halves=True)

    @op
    def irfft(
        self,
        x: Array,
        /,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The inverse of `rfft`, with `n` real values."""
        if n is None:
            n = 2 * (x.shape[as_axis(axis, x.ndim)] - 1)
        return self._along(self._irfft, self._complex(x), n, axis, norm, gives_real=True)

    @op
    def hfft(
        self,
        x: Array,
        /,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The real transform of a signal with Hermitian symmetry, from its first half."""
        conjugate = self._xp.conj(self._complex(x))
        return self.irfft(conjugate, n=n, axis=axis, norm=_OPPOSITE[_as_norm(norm)])

    @op
    def ihfft(
        self,
        x: Array,
        /,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The inverse of `hfft`."""
        return self._xp.conj(self.rfft(x, n=n, axis=axis, norm=_OPPOSITE[_as_norm(norm)]))

    @op
    def fftn(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """`fft` along several axes, or along all."""
        return self._over(self.fft, self._complex(x), _passes(x, s, axes)[::-1], norm)

    @op
    def ifftn(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The inverse of `fftn`."""
        return self._over(self.ifft, self._complex(x), _passes(x, s, axes)[::-1], norm)

    @op
    def rfftn(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """`rfft` along the last of `axes`, and `fft` along the others."""
        *others, last = _passes(x, s, axes, at_least_one=True)
        return self._over(self.fft, self._over(self.rfft, x, [last], norm), others[::-1], norm)

    @op
    def irfftn(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """The inverse of `rfftn`."""
        *others, last = _passes(x, s, axes, at_least_one=True)
        return self._over(self.irfft, self._over(self.ifft, x, others, norm), [last], norm)

    @op
    def fft2(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """`fftn`, by default along the last two axes."""
        return self.fftn(x, s=s, axes=axes, norm=norm)

    @op
    def ifft2(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """`ifftn`, by default along the last two axes."""
        return self.ifftn(x, s=s, axes=axes, norm=norm)

    @op
    def rfft2(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """`rfftn`, by default along the last two axes."""
        return self.rfftn(x, s=s, axes=axes, norm=norm)

    @op
    def irfft2(
        self,
        x: Array,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: Norm = "backward",
        out: Out = None,
    ) -> Array:
        """`irfftn`, by default along the last two axes."""
        return self.irfftn(x, s=s, axes=axes, norm=norm)

    @op
    def fftfreq(
        self,
        n: int,
        d: float = 1.0,
        device: DeviceLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """The frequencies of the result of `fft`, for samples `d` apart."""
        xp = self._xp._on(device)
        cycles = xp.concat([xp.arange((_as_count(n) + 1) // 2), xp.arange(-(n // 2), 0)])
        return _frequencies(cycles, n, d, dtype)

    @op
    def rfftfreq(
        self,
        n: int,
        d: float = 1.0,
        device: DeviceLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """The frequencies of the result of `rfft`, for samples `d` apart."""
        return _frequencies(self._xp.arange(_as_count(n) // 2 + 1, device=device), n, d, dtype)

    @op
    def fftshift(self, x: Array, /, axes: Axes = None) -> Array:
        """A spectrum with frequency zero moved to the middle."""
        axes = as_axes(axes, x.ndim)
        return self._xp.roll(x, [x.shape[axis] // 2 for axis in axes], axis=axes)

    @op
    def ifftshift(self, x: Array, /, axes: Axes = None) -> Array:
        """The inverse of `fftshift`."""
        axes = as_axes(axes, x.ndim)
        return self._xp.roll(x, [-(x.shape[axis] // 2) for axis in axes], axis=axes)

    def _complex(self, x: Array) -> Array:
        return self._cast(x, self._xp.result_type(floating(x.dtype), dtypes.complex64))

    def _along(
        self,
        routed: Callable[..., Array],
        x: Array,
        n: int | None,
        axis: int,
        norm: Norm,
        *,
        halves: bool = False,
        gives_real: bool = False,
    ) -> Array:
        xp = self._xp
        axis, norm = as_axis(axis, x.ndim), _as_norm(norm)
        n = _as_length(x.shape[axis] if n is None else n)
        if x.size and n > 1:
            return routed(x, n=n, axis=axis, norm=norm)
        # MLX refuses these two. The transform of one value is that value, and of none is zero.
        dtype = dtypes.real_part(x.dtype) if gives_real else xp.result_type(x, 1j)
        if not x.size:
            return xp.zeros(replaced(x.shape, axis, n // 2 + 1 if halves else n), dtype=dtype)
        return xp.astype((x.real if gives_real else x)[along(axis, slice(1))], dtype)

    def _over(
        self,
        transform: Callable[..., Array],
        x: Array,
        passes: list[tuple[int | None, int]],
        norm: Norm,
    ) -> Array:
        for n, axis in passes:
            x = transform(x, n=n, axis=axis, norm=norm)
        return x if passes else x._copy()


def _as_norm(norm: Norm | None) -> Norm:
    require_choice("norm", norm or "backward", *_OPPOSITE)
    return norm or "backward"


def _as_length(n: int) -> int:
    if operator.index(n) < 1:
        raise ValueError(f"invalid number of FFT data points ({n})")
    return as_shape(n)[0]


def _as_count(n: int) -> int:
    """The length for a table of frequencies, where NumPy raises ValueError for any bad one."""
    if not hasattr(n, "__index__"):
        raise ValueError(f"n must be an integer, got {n!r}")
    return _as_length(n)


def _passes(
    x: Array, s: Sequence[int] | None, axes: Sequence[int] | None, at_least_one: bool = False
) -> list[tuple[int | None, int]]:
    """The length and the axis of each one-dimensional transform."""
    lengths = None if s is None else as_integers(s)
    if axes is None:
        axes = range(-(x.ndim if lengths is None else len(lengths)), 0)
    places = [as_axis(axis, x.ndim) for axis in as_integers(axes)]
    if at_least_one and not places:
        raise IndexError("needs at least one axis")
    if lengths is None:
        return [(None, axis) for axis in places]
    if len(lengths) != len(places):
        raise ValueError(f"s {s} and axes {axes} differ in length")
    return [(x.shape[a] if n == -1 else n, a) for n, a in zip(lengths, places, strict=True)]


def _frequencies(cycles: Array, n: int, d: float, dtype: DTypeLike | None) -> Array:
    xp = cycles._backend
    result = xp._dtype(dtype, xp._device._default("f"))
    if result.kind != "f":
        raise ValueError(f"dtype must be a real floating type, got {result}")
    return xp.astype(xp.astype(cycles, dtypes.accumulator(result)) * (1 / (n * float(d))), result)
