"""Where a random draw gets its key, and how a transform steps in between.

A draw is a pure function of a 64-bit key, which a source deals out on the host. So `compile` can
make the keys inputs of its program, `vmap` can vary them by slice, and a function that is run
twice can be given the same ones.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property, partial, wraps
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np

from ..array.errors import TraceError
from ..dispatch.plans import stay_unplanned
from ..dispatch.scope import ABSTRACT, changed_scope, current_scope

Seed: TypeAlias = "int | list[int] | tuple[int, ...] | np.random.SeedSequence | None"
#: Takes the source of a draw, and the function that gives the key which it would have had.
KeyTransform: TypeAlias = Callable[["KeySource", Callable[[], mx.array]], mx.array]


class KeySource:
    """A sequence of keys. NumPy's bit generator has a lock, so threads may share one."""

    _outer_transforms: tuple[KeyTransform, ...] = ()

    def __init__(self, seed: Seed = None) -> None:
        if seed is not None:
            self.bits = np.random.PCG64(seed)
        #: The transforms that were at work when it got its seed. They leave its keys as they are,
        #: since each run of their function would seed it alike.
        self._outer_transforms = () if seed is None else current_scope().key_transforms

    @cached_property
    def bits(self) -> np.random.PCG64:
        """Fresh entropy. It is taken at first use, so that our import does without `np.random`."""
        return np.random.PCG64()

    def reseed(self, seed: Seed) -> None:
        if current_scope().tracers & ABSTRACT:
            raise TraceError("seed: cannot be part of compile or vmap; call it outside")
        with self.bits.lock:
            self.bits.state = np.random.PCG64(seed).state

    def spawn(self, count: int) -> list[KeySource]:
        scope = current_scope()
        if scope.tracers & ABSTRACT and self._outer_transforms != scope.key_transforms:
            raise TraceError(
                "spawn: under compile or vmap, every call and slice would get the same generators;"
                " spawn outside, or draw from this one"
            )
        seeds: Any = self.bits.seed_seq
        return list(map(KeySource, seeds.spawn(count)))

    def next_words(self) -> list[int]:
        stay_unplanned()
        return list(divmod(int(self.bits.random_raw()), 1 << 32))

    def next_key(self) -> mx.array:
        """Two uint32, as MLX's random functions take them."""
        deal: Callable[[], mx.array] = lambda: mx.array(self.next_words(), mx.uint32)  # noqa: E731
        for transform in current_scope().key_transforms:
            if transform not in self._outer_transforms:
                deal = partial(transform, self, deal)
        return deal()

    def __getstate__(self) -> dict[str, Any]:
        return {"bits": self.bits}


DEFAULT_SOURCE = KeySource()


def seed(seed: Seed = None, /) -> None:
    """Seed `random`'s functions and `nn`'s dropout, on every device. None takes fresh entropy."""
    DEFAULT_SOURCE.reseed(seed)


def transforming_keys(transform: KeyTransform) -> AbstractContextManager[None]:
    return changed_scope(key_transforms=(*current_scope().key_transforms, transform))


def repeating(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, of which every run draws what the first one did."""
    keys: list[mx.array] = []

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        earlier = iter(list(keys))

        def deal(source: KeySource, fresh: Callable[[], mx.array]) -> mx.array:
            if (key := next(earlier, None)) is None:
                keys.append(key := fresh())
            return key

        state_of_mlx: Any = mx.random.state
        key_of_mlx = state_of_mlx[0]
        with transforming_keys(deal):
            result = function(*args, **kwargs)
        if state_of_mlx[0] is not key_of_mlx:
            raise TraceError(
                "this function runs twice for its derivative, and mx.random would draw other"
                " numbers; use our random or nn.dropout"
            )
        return result

    return call
