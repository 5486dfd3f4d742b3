"""Our ops inside `mx.grad` and `mx.compile`.

MLX must not differentiate our ops' graphs: their rules need to know which transforms are running,
and MLX does not say. So a guest's calls run on constants, and are written down. `to_mlx` then gives
MLX one function, whose gradient rule repeats those calls under our own `vjp`.
"""

from .departure import departed
from .engine import GuestData, arrived

__all__ = ["GuestData", "arrived", "departed"]
