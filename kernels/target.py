"""Where a kernel runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import mlx.core as mx

Dialect = Literal["metal", "cuda"]


@dataclass(frozen=True, slots=True)
class Target:
    """All that a launch needs to know about its device."""

    dialect: Dialect
    stream: mx.Stream
    #: Metal source run on the CPU. `stream` is then a CPU stream.
    simulated: bool = False
    #: Finishes lazy arrays. The backend passes a function that holds its evaluation lock.
    evaluate: Callable[..., None] = mx.eval
