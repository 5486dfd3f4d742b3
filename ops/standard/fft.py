"""The `fft` extension. Every transform is a series of one-dimensional ones, as in NumPy."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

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
from ...engines.devices import DeviceLike
from . import fft_routes
from .fft_routes import OPPOSITE, Norm


class FFT(Extension):
    """Discrete Fourier transforms. Single precision stays single, and double stays double."""

    _fft, _ifft = fft_routes.FFT, fft_routes.IFFT
    _rfft, _irfft = fft_routes.RFFT, fft_routes.IRFFT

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
        return self.irfft(conjugate, n=n, axis=axis, norm=OPPOSITE[_as_norm(norm)])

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
        return self._xp.conj(self.rfft(x, n=n, axis=axis, norm=OPPOSITE[_as_norm(norm)]))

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
    require_choice("norm", norm or "backward", *OPPOSITE)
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
