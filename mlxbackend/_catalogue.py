"""What is public, by module and family. The exports, their pins and the reference follow it."""

import inspect
import re

from ._backend import MLXBackend
from .ops.linalg import Linalg
from .ops.nn import NN
from .ops.numpy.on_host import OnHost
from .ops.random.generator import Random
from .ops.scipy.special import Special
from .ops.standard.fft import FFT

#: Each module, with the class whose methods are its functions.
OWNERS: dict[str, type] = {
    "mlxbackend": MLXBackend,
    "mlxbackend.fft": FFT,
    "mlxbackend.linalg": Linalg,
    "mlxbackend.nn": NN,
    "mlxbackend.random": Random,
    "mlxbackend.special": Special,
}

#: Users get the objects of all other classes from functions, so those constructors are private.
CONSTRUCTED_BY_USERS = frozenset(
    {"ArraySpec", "Device", "DevicePlugin", "Engine", "MLXBackend", "Plugin", "Quantized"}
    | {"Case", "ElementwiseKernel", "Kernel"}
)


def families(owner: type) -> dict[str, list[str]]:
    """The public methods of each of the mixins of `owner`, under a title such as "Data types"."""
    listed = {_title(mixin): _methods(mixin) for mixin in owner.__mro__ if mixin is not OnHost}
    return {title: names for title, names in listed.items() if names}


def _methods(mixin: type) -> list[str]:
    members = vars(mixin).items()
    return sorted(name for name, one in members if name[0] != "_" and inspect.isfunction(one))


def _title(mixin: type) -> str:
    if mixin is MLXBackend:
        return "Routes"
    return re.sub("(?<=[a-z])[A-Z]", lambda letter: " " + letter[0].lower(), mixin.__name__)
