"""Counting into bins."""

from collections.abc import Sequence
from typing import Any, cast

import mlx.core as mx

from ...runtime.arrays import AnyArray, Packed, flattened, moved, reshaped, zeros
from ...runtime.rules import batch_first, call_with_rules, end_to_end
from ...runtime.target import Target
from ..common import (
    FULL_GRID,
    GROUP_SIZE,
    MIN_INPUT_SIZE,
    check_size,
    cooperative_kernel,
    divide_up,
    group_layout,
    parameter,
    placeholder,
)
from ..search import searchsorted
from ..sort import argsort

_BINCOUNT = cooperative_kernel(
    "bincount", ["x", "weights", "bin_count"], ["bins"], "bins.h", atomic_outputs=True
)
_RANGE_SUMS = cooperative_kernel("range_sums", ["x", "bounds", "earlier"], ["sums", "blocks"])

#: Enough work for a thread to pay for clearing and merging its threadgroup's own bins.
_ELEMENTS_PER_THREAD = 16
#: How many values of one level of range_sums.h make one of the next.
_FAN_IN = 16


def bincount(target: Target, x: mx.array, length: int, weights: AnyArray | None = None) -> Any:
    """How often each of `range(length)` occurs in a 1-d int64 array, or the sum of its weights.

    Those are float32 or float64, and are added in no fixed order, so their sums can round
    differently from call to call.
    """
    check_size("bincount", x.size, length)
    stream = target.stream

    def vmap(arrays: Sequence[Any], axes: Sequence[int | None]) -> tuple[AnyArray, int]:
        x, *weights = batch_first(target.stream, arrays, axes)
        batch = x.shape[0]
        flat_weights = moved(flattened, weights[0], stream=stream) if weights else None
        bins = bincount(target, end_to_end(target, x, length), batch * length, flat_weights)
        return reshaped(bins, (batch, length), stream), 0

    def vjp(arrays: Sequence[mx.array], cotangent: mx.array, _out: mx.array) -> list[mx.array]:
        x = arrays[0]
        return [mx.zeros_like(x, stream=stream), mx.take(cotangent, x, stream=stream)]

    def forward(x: mx.array, weights: AnyArray | None = None) -> AnyArray:
        return _launch(target, x, length, weights)

    if weights is None:
        return call_with_rules(target, forward, x, vmap=lambda x, axis: vmap([x], [axis]))
    constant = mx.stop_gradient(x, stream=stream)
    return call_with_rules(target, forward, constant, weights, vmap=vmap, vjp=vjp)


def _launch(target: Target, x: mx.array, length: int, weights: AnyArray | None) -> AnyArray:
    if x.size == 0 or length == 0:
        return zeros((length,), mx.int64 if weights is None else weights.dtype, target.stream)
    if isinstance(weights, Packed) and target.emulates_float64:
        return _add_in_order(target, x, length, weights)
    # Metal has no 64-bit atomics, and no count can pass the size of x.
    added = mx.uint32 if weights is None else weights.dtype
    amounts = placeholder(target, mx.float32) if weights is None else weights
    layout = group_layout(min(divide_up(x.size, GROUP_SIZE * _ELEMENTS_PER_THREAD), FULL_GRID))
    (bins,) = _BINCOUNT.launch(
        target,
        [x, amounts, parameter(target, length)],
        output_shapes=[(length,)],
        output_dtypes=[added],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"Out": added, "WEIGHTED": weights is not None},
        init_value=0,
    )
    return cast(AnyArray, bins.astype(mx.int64, stream=target.stream) if weights is None else bins)


def _add_in_order(target: Target, x: mx.array, length: int, weights: Packed) -> Packed:
    """No atomic adds software float64, so a sort makes each bin's weights a range."""
    stream = target.stream
    keys = mx.clip(x, -1, length, stream=stream).astype(mx.int32, stream=stream)
    order = argsort(target, keys, 0, descending=False)
    bins = mx.arange(length + 1, dtype=mx.int32, stream=stream)
    bounds = searchsorted(target, mx.take(keys, order, stream=stream), bins, "left")
    return _range_sums(target, moved(mx.take, weights, order, stream=stream), bounds)


def _range_sums(target: Target, x: Packed, bounds: mx.array) -> Packed:
    """The sum of `x` between each bound and the next."""
    ranges, size, unit = bounds.size - 1, x.size, 1
    sums = x  # The first level does not read them.
    while size:
        size //= _FAN_IN
        layout = group_layout(divide_up(max(ranges, size), GROUP_SIZE))
        sums, x = _RANGE_SUMS.launch(
            target,
            [x, bounds, sums],
            output_shapes=[(ranges,), (max(size, MIN_INPUT_SIZE),)],
            output_dtypes=[mx.float64] * 2,
            grid=layout.grid,
            threadgroup=layout.threadgroup,
            template={"FAN_IN": _FAN_IN},
            words=(ranges, size, unit),
        )
        unit *= _FAN_IN
    return sums
