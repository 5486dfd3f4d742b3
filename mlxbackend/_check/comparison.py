"""Says how two results differ, by more than rounding can explain."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..array.handle import HostArray
from .calls import Call

#: By the size of a float in bytes.
_TOLERANCES = {2: 3e-2, 4: 2e-4, 8: 1e-11}
#: The signs of their vectors, or the order of their values, are arbitrary.
_UP_TO_SIGN = {"linalg.eig", "linalg.eigvals", "linalg.eigh"}


def mismatch(found: Any, wanted: Any, rtol: float = 0.0, atol: float = 0.0) -> str | None:
    """Of two arrays. NaN matches NaN, and integers must be equal."""
    found, wanted = np.asarray(found), np.asarray(wanted)
    if other_form := _other_form(found, wanted):
        return other_form
    with np.errstate(all="ignore"):
        is_inexact = wanted.dtype.kind in "fc"
        is_same = np.isclose(found, wanted, rtol, atol, True) if is_inexact else found == wanted
    if not len(wrong := np.argwhere(~np.asarray(is_same))):
        return None
    first = tuple(wrong[0].tolist())
    return (
        f"{len(wrong)} of {wanted.size} values differ; "
        f"at {list(first)} it gives {found[first]!s}, and NumPy {wanted[first]!s}"
    )


def mismatch_of_call(
    call: Call, results: Sequence[Any], expected: Sequence[Any], *, any_width: bool = False
) -> str | None:
    """Of two runs of a call, which must agree within the rounding of its narrowest float.

    `any_width` is for two devices, whose default floats differ.
    """
    shapes = [[x.shape for x in arrays] for arrays in (results, expected)]
    if shapes[0] != shapes[1]:
        return f"it gives the shapes {shapes[0]}, and NumPy {shapes[1]}"
    if call.name in ("linalg.qr", "linalg.svd") and len(results) > 1:  # Not a gradient.
        results, expected = (_determined(call.name, one) for one in (results, expected))
    arrays = [*call.arrays(), *map(np.asarray, [*results, *expected])]
    tolerance = _TOLERANCES[min([8, *(x.real.itemsize for x in arrays if x.dtype.kind in "fc")])]
    for found, wanted in zip(map(np.asarray, results), map(np.asarray, expected), strict=True):
        if any_width and found.dtype.kind == wanted.dtype.kind == "f":
            wanted = wanted.astype(found.dtype)
        if call.name in _UP_TO_SIGN:
            found, wanted = np.sort(abs(found)), np.sort(abs(wanted))
        if call.name == "empty_like":
            difference = _other_form(found, wanted)
        else:
            difference = mismatch(found, wanted, atol=tolerance * _scale(wanted))
        if difference:
            return difference
    return None


def _other_form(found: HostArray, wanted: HostArray) -> str | None:
    ours, theirs = (f"{x.dtype}{list(x.shape)}" for x in (found, wanted))
    return None if ours == theirs else f"it gives {ours}, and NumPy {theirs}"


def _scale(x: HostArray) -> float:
    return max(float(np.abs(x[np.isfinite(x)]).max(initial=0)), 1) if x.dtype.kind in "fc" else 0


def _determined(name: str, parts: Sequence[Any]) -> list[HostArray]:
    """Of a QR or an SVD, what no choice of signs, or of a basis for a null space, can change."""
    left, *values, right = map(np.asarray, parts)
    size = min(left.shape[-1], right.shape[-2])
    scaled = left[..., :size] * values[0][..., None, :] if values else left[..., :size]
    form = right @ right.conj().mT if name == "linalg.svd" else np.tril(right, -1)
    return [*values, scaled @ right[..., :size, :], left.conj().mT @ left, form]
