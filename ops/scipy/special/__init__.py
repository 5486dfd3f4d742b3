"""The `special` extension: the functions that `scipy.special` hands to an array's namespace."""

from .functions import (
    BesselFunctions,
    Distributions,
    ElementaryFunctions,
    ErrorFunctions,
    GammaFunctions,
    Information,
    Integrals,
)
from .sums import ExponentialSums


class Special(
    ErrorFunctions,
    GammaFunctions,
    Distributions,
    BesselFunctions,
    Integrals,
    Information,
    ElementaryFunctions,
    ExponentialSums,
):
    """Special functions, with SciPy's names and special values."""
