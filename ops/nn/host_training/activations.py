"""Activations."""

import numpy as np

from ....array.handle import HostArray
from ....engines.mlx.host_rules import Ruled
from ...standard.host_training import masked, summed_to


def relu(x: HostArray) -> Ruled:
    result = np.maximum(x, 0)
    return result, [lambda g: masked(g, np.asarray(result != 0))]  # NaN passes.


def softmax(x: HostArray, *, axis: int) -> Ruled:
    greatest = x.max(axis, keepdims=True)
    result = np.exp(x - greatest)
    result = result / summed_to(result, greatest.shape)
    return result, [lambda g: (g - summed_to(g * result, greatest.shape)) * result]
