"""Whose function each of ours is: its pages elsewhere, and how the parameters differ."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.special

from .entries import read_blocks

_STANDARD = "https://data-apis.org/array-api/latest"
_NUMPY = "https://numpy.org/doc/stable/reference"
_SCIPY = "https://docs.scipy.org/doc/scipy/reference/generated"

_STANDARD_FFT = """
    fft fftfreq fftn fftshift hfft ifft ifftn ifftshift ihfft irfft irfftn rfft rfftfreq rfftn
"""
_STANDARD_LINALG = """
    cholesky cross det diagonal eig eigh eigvals eigvalsh inv matmul matrix_norm matrix_power
    matrix_rank matrix_transpose outer pinv qr slogdet solve svd svdvals tensordot trace vecdot
    vector_norm
"""
_IN_STANDARD = {
    *(name for block in read_blocks("standard.txt") for name in block.names),
    *(f"fft.{name}" for name in _STANDARD_FFT.split()),
    *(f"linalg.{name}" for name in _STANDARD_LINALG.split()),
}
#: Another library has the name, but these are described in full.
_OWN = ("__array_namespace_info__", "broadcast", "shares_memory")
#: NumPy's manual has these only under their other names.
_NUMPY_PAGES = {"abs": "absolute", "bitwise_not": "invert"}


class Origin(NamedTuple):
    title: str
    url: str
    #: None for the standard, which is only a text.
    function: Any

    @property
    def parameters(self) -> list[inspect.Parameter]:
        """None are known for some functions that are written in C."""
        try:
            found = inspect.signature(self.function).parameters.values()
        except (TypeError, ValueError):
            return []
        return [one for one in found if one.name != "self"]


def origins_of(name: str) -> list[Origin]:
    """The standard's function and then NumPy's or SciPy's. None for a function of our own."""
    module, _, last = name.rpartition(".")
    if name in _OWN or module not in ("", "fft", "linalg", "random", "special"):
        return []
    if name == "random.default_rng":
        url = f"{_NUMPY}/random/generator.html#numpy.{name}"
        return [Origin(f"numpy.{name}", url, np.random.default_rng)]
    if module == "random":
        title, method = f"numpy.random.Generator.{last}", getattr(np.random.Generator, last, None)
        return [Origin(title, f"{_NUMPY}/random/generated/{title}.html", method)] if method else []
    found = []
    if name in _IN_STANDARD:
        folder = "extensions" if module else "API_specification"
        url = f"{_STANDARD}/{folder}/generated/array_api.{name}.html"
        found.append(Origin("the Array API standard", url, None))
    if function := find(np, name):
        url = f"{_NUMPY}/generated/numpy.{_NUMPY_PAGES.get(name, name)}.html"
        found.append(Origin(f"numpy.{name}", url, function))
    elif module and (function := find(scipy, name)):
        found.append(Origin(f"scipy.{name}", f"{_SCIPY}/scipy.{name}.html", function))
    return found


def differences_in_parameters(function: Callable[..., Any], origin: Origin) -> list[str]:
    """Sentences on the keywords of `origin` that a call of ours cannot use."""
    ours = inspect.signature(function).parameters
    theirs = origin.parameters
    library = "SciPy" if origin.title.startswith("scipy") else "NumPy"
    renamed, missing = dict(renamed_parameters(function, origin)), []
    for one in theirs:
        is_keyword = one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
        if is_keyword and one.name not in ours and one.name not in renamed:
            missing.append(f"`{one.name}`")
    keywords = [one.name for one in theirs if one.kind is one.POSITIONAL_OR_KEYWORD]
    by_position = [f"`{name}`" for name in keywords if name in renamed]
    sentences = [f"Pass {library}'s {' and '.join(by_position)} by position."] * bool(by_position)
    return sentences + [f"Not supported: {', '.join(missing)}."] * bool(missing)


def renamed_parameters(function: Callable[..., Any], origin: Origin) -> list[tuple[str, str]]:
    """Their name and ours, for the operands that ours takes only by position."""
    ours = inspect.signature(function).parameters.values()
    return [
        (their.name, our.name)
        for their, our in zip(origin.parameters, ours, strict=False)
        if our.kind in (our.POSITIONAL_ONLY, our.VAR_POSITIONAL)
    ]


def find(library: Any, name: str) -> Any:
    for part in name.split("."):
        library = getattr(library, part, None)
    return library if callable(library) else None
