"""The `fft` extension. Each function runs on the backend of its arguments."""

from ._namespace import dispatching as _of
from .ops.standard.fft import FFT as _FFT

# `make api` writes all that follows.

# FFT
fft = _of(_FFT.fft)
fft2 = _of(_FFT.fft2)
fftfreq = _of(_FFT.fftfreq)
fftn = _of(_FFT.fftn)
fftshift = _of(_FFT.fftshift)
hfft = _of(_FFT.hfft)
ifft = _of(_FFT.ifft)
ifft2 = _of(_FFT.ifft2)
ifftn = _of(_FFT.ifftn)
ifftshift = _of(_FFT.ifftshift)
ihfft = _of(_FFT.ihfft)
irfft = _of(_FFT.irfft)
irfft2 = _of(_FFT.irfft2)
irfftn = _of(_FFT.irfftn)
rfft = _of(_FFT.rfft)
rfft2 = _of(_FFT.rfft2)
rfftfreq = _of(_FFT.rfftfreq)
rfftn = _of(_FFT.rfftn)

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip
