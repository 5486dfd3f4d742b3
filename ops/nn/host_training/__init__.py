"""Layers for training on a Linux CPU, each with one NumPy function forward and one back.

See host_training.py among the standard's ops.
"""

from ....dispatch.routes import CallCondition, ShapeCondition
from ...standard.host_training import FOLLOWS_LAYER, route
from . import activations, dense, losses, sliding

LINEAR = route(dense.linear)
LAYER_NORM = route(dense.layer_norm)

RELU = route(activations.relu)
SOFTMAX = route(activations.softmax, FOLLOWS_LAYER)

CROSS_ENTROPY = route(losses.cross_entropy)
WEIGHTED_MEAN = route(losses.weighted_mean)
_ALL_CLASSES = CallCondition("it needs labels that are all classes", losses.are_classes)
MEAN_CROSS_ENTROPY = route(losses.mean_cross_entropy, _ALL_CLASSES)

CONV = route(sliding.conv)
_EVEN = ShapeCondition("it needs small, even windows and no padding", sliding.slides_evenly)
WINDOW_MAX = route(sliding.window_max, _EVEN, many=True)
