"""Layers for training on a Linux CPU, each with one NumPy function forward and one back.

MLX's wheel has only the reference BLAS there, and its selections and gathers are not vectorised.
Each trip between it and NumPy costs a copy and a wait, so a layer makes only one each way.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ....array import dtypes
from ....array.array import Array
from ....dispatch.routes import (
    CallCondition,
    Route,
    ShapeCondition,
    StaticCondition,
    composite,
)
from ....dispatch.scope import DIFFERENTIATED, current_scope
from ....engines.mlx.host_rules import Ruled, with_host_rules
from . import dense, sliding

if TYPE_CHECKING:
    from ...._backend import MLXBackend

_ON_LINUX_CPU = StaticCondition(
    "it is for grad of float32 or float64 on a Linux CPU",
    lambda s: (
        s.traits.has_reference_blas
        and s.tracers == DIFFERENTIATED
        and s.dtype in (dtypes.float32, dtypes.float64)
    ),
)


def _is_first_order(*operands: Array, **options: Any) -> bool:
    """These rules have no rules of their own, and `checkpoint` needs its work lazy."""
    scope = current_scope()
    is_alone = scope.tracers == DIFFERENTIATED and scope.order == 1
    return is_alone and not scope.in_checkpoint and all(x.size for x in operands)


_FIRST_ORDER = CallCondition("it is for a first derivative, outside checkpoint", _is_first_order)


def _route(layer: Callable[..., Ruled], *conditions: CallCondition, many: bool = False) -> Route:
    def run(xp: MLXBackend, *operands: Array, **options: Any) -> Any:
        result = with_host_rules(xp, partial(layer, **options), operands)
        return (result,) if many else result

    return composite(run, _ON_LINUX_CPU, _FIRST_ORDER, *conditions)


LINEAR = _route(dense.linear)
RELU = _route(dense.relu)
CROSS_ENTROPY = _route(dense.cross_entropy)
WEIGHTED_MEAN = _route(dense.weighted_mean)
CONV = _route(sliding.conv)
_EVEN = ShapeCondition("it needs small, even windows and no padding", sliding.slides_evenly)
WINDOW_MAX = _route(sliding.window_max, _EVEN, many=True)
