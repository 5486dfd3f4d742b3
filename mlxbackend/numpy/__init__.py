"""NumPy, on the device "auto". Write `import mlxbackend.numpy as np`.

Small work runs in NumPy itself, and large work on the GPU. Names that compute nothing, such as
dtypes and constants, are NumPy's own objects.
"""

import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from numpy import *  # noqa: F403
else:
    from ._mirror import mirror as _mirror

    _mirror(_sys.modules[__name__])
