"""NumPy's functions that the standard leaves out, with NumPy's signatures."""

from .aliases import Aliases
from .closeness import Closeness
from .convolution import Convolution
from .counting import Counting
from .creation import MoreCreation
from .einsum import Einsum
from .inspection import Inspection
from .nan_aware import NanAware
from .numerics import Numerics
from .on_host import OnHost
from .ordering import Ordering
from .padding import Padding
from .polynomials import Polynomials
from .quantiles import Quantiles
from .selecting import Selecting
from .shaping import Shaping
from .statistics import MoreStatistics
from .ufuncs import MoreUfuncs
from .writing import Writing


class Extras(
    Aliases,
    Closeness,
    Convolution,
    Counting,
    Einsum,
    Inspection,
    MoreCreation,
    MoreStatistics,
    MoreUfuncs,
    NanAware,
    Numerics,
    OnHost,
    Ordering,
    Padding,
    Polynomials,
    Quantiles,
    Selecting,
    Shaping,
    Writing,
):
    """All the extras of the main namespace."""
