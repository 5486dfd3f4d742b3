"""What activations are made of. See host_training.py among the standard's ops."""

import math

import numpy as np

from ....array.handle import HostArray
from ....dispatch.routes import CallCondition
from ....engines.mlx.host_rules import Ruled
from ...standard.host_training import FOLLOWS_LAYER, route
from .by_scipy import by_scipy, has_scipy


def _expit(x: HostArray) -> Ruled:
    result = 1 / (1 + np.exp(-x))
    return result, [lambda g: result / (1 + np.exp(x)) * g]  # `1 - result` would cancel.


def _ndtr(x: HostArray) -> Ruled:
    return by_scipy("ndtr", x), [lambda g: np.exp(-0.5 * x * x) * math.tau**-0.5 * g]


_WITH_SCIPY = CallCondition("SciPy is not installed", lambda x: has_scipy())
ROUTES = {
    "expit": [route(_expit, FOLLOWS_LAYER)],
    "ndtr": [route(_ndtr, FOLLOWS_LAYER, _WITH_SCIPY)],
}
