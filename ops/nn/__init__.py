"""The `nn` extension, with the names, arguments and layouts of `torch.nn.functional`."""

from ...dispatch.family import Extension
from .activations import Activations
from .attention import Attention
from .convolution import Convolution
from .ctc import CTC
from .distances import Distances
from .helpers import Helpers
from .interpolation import Interpolation
from .layers import Layers
from .losses import Losses
from .normalization import Normalization
from .pooling import Pooling
from .sampling import Sampling


class NN(
    Activations,
    Attention,
    Convolution,
    CTC,
    Distances,
    Helpers,
    Interpolation,
    Layers,
    Losses,
    Normalization,
    Pooling,
    Sampling,
    Extension,
):
    """The ops of neural networks. Channels come before the spatial axes."""
