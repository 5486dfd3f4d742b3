"""The `linalg` extension."""

import numpy as np

from ...dispatch.family import Extension
from .exponential import Exponential
from .extras import Extras
from .products import Products
from .systems import Systems


class Linalg(Products, Extras, Systems, Exponential, Extension):
    """Linear algebra on matrices and on stacks of them."""

    LinAlgError = np.linalg.LinAlgError
