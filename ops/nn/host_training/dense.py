"""The layers with weights and without windows."""

import numpy as np

from ....array.handle import HostArray
from ....engines.mlx.host_rules import Ruled
from ...standard.host_training import summed_to


def linear(x: HostArray, weight: HostArray, *bias: HostArray) -> Ruled:
    result = x @ weight.T
    if bias:
        result += bias[0]
    return result, [lambda g: g @ weight, lambda g: g.T @ x, lambda g: summed_to(g, g.shape[1:])]


def layer_norm(x: HostArray, *affine: HostArray, eps: float) -> Ruled:
    x = np.ascontiguousarray(x)  # NumPy adds in pairs only along dense rows.
    width = x.shape[-1]
    normal = x - np.add.reduce(x, -1, keepdims=True) / width
    deviation = np.sqrt(np.add.reduce(normal * normal, -1, keepdims=True) / width + eps)
    normal /= deviation

    def by_input(g: HostArray) -> HostArray:
        g = np.ascontiguousarray(g * affine[0] if affine else g)
        pulled: HostArray = g - normal * (np.vecdot(g, normal)[..., None] / width)
        pulled -= np.add.reduce(g, -1, keepdims=True) / width
        pulled /= deviation
        return pulled

    result = normal * affine[0] if affine else normal
    if len(affine) == 2:
        result += affine[1]
    rules = by_input, lambda g: summed_to(g * normal, (width,)), lambda g: summed_to(g, (width,))
    return result, rules
