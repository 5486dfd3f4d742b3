"""MLX with no adapter. What it lacks is composed of its own ops, as a user would have to."""

from typing import Any

import mlx.core as mx


class PlainMLX:
    def __getattr__(self, name: str) -> Any:
        return getattr(mx, name)

    def hypot(self, a: mx.array, b: mx.array) -> mx.array:
        return mx.sqrt(a * a + b * b)

    def nonzero(self, mask: mx.array) -> tuple[mx.array]:
        return (_compress(mx.arange(mask.size), mask),)

    def unique_values(self, x: mx.array) -> mx.array:
        ordered = mx.sort(x)
        is_first = mx.concatenate([mx.array([True]), ordered[1:] != ordered[:-1]])
        return _compress(ordered, is_first)


def _compress(x: mx.array, mask: mx.array) -> mx.array:
    ends = mx.cumsum(mask.astype(mx.int32))
    count = int(ends[-1])
    packed = mx.zeros(count + 1, x.dtype)
    packed[mx.where(mask, ends - 1, count)] = x
    return packed[:count]
