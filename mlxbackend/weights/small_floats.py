"""The values of the 8-bit floats. bfloat16 holds each of them exactly."""

from functools import cache

import numpy as np

from ..array.handle import HostArray

#: By safetensors' name: the bits of the fraction, and the exponent's bias.
_LAYOUTS = {"F8_E4M3": (3, 7), "F8_E5M2": (2, 15), "F8_E4M3FNUZ": (3, 8), "F8_E5M2FNUZ": (2, 16)}
CODES = (*_LAYOUTS, "F8_E8M0")


@cache
def as_bfloat16(code: str) -> HostArray:
    """For each byte, the bits of its value."""
    octets = np.arange(256)
    if code == "F8_E8M0":
        values = np.append(2.0 ** (octets[:-1] - 127), np.nan)
    else:
        digits, bias = _LAYOUTS[code]
        exponent, fraction = np.divmod(octets & 0x7F, 1 << digits)
        values = (fraction / (1 << digits) + (exponent > 0)) * 2.0 ** (exponent.clip(1) - bias)
        if code == "F8_E5M2":
            values = np.where(exponent < 31, values, np.where(fraction, np.nan, np.inf))
        values = np.where(octets < 128, values, -values)
        values[[0x80] if code.endswith("FNUZ") else [0x7F, 0xFF]] = np.nan
    return (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2")
