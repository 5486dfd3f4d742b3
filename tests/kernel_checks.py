"""Inputs and comparisons for the tests of the cooperative kernels."""

from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import mlx.core as mx
import numpy as np

from mlxbackend.kernels.target import Target

INTEGERS = [mx.int8, mx.int16, mx.int32, mx.int64, mx.uint8, mx.uint16, mx.uint32, mx.uint64]
INEXACT = [mx.float16, mx.bfloat16, mx.float32, mx.complex64]
DTYPES = [mx.bool_, *INTEGERS, *INEXACT]

_SPECIALS = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]


def name(value: object) -> str:
    return str(value).removeprefix("mlx.core.").replace(" ", "")


def host(x: mx.array) -> np.ndarray:
    """A NumPy copy, in which bfloat16 becomes float32 bit for bit."""
    if x.dtype == mx.bfloat16:
        return (np.array(x.view(mx.uint16)).astype(np.uint32) << 16).view(np.float32)
    return np.array(x)


def sample(dtype: mx.Dtype, shape: Sequence[int], seed: int = 0) -> mx.array:
    """Values over the dtype's whole range, with repeats, extremes, NaNs and both zeros."""
    rng = np.random.default_rng(seed)
    size = int(np.prod(shape))
    distinct = size // 2 + 2
    if dtype == mx.bool_:
        pool = np.array([False, True])
    elif dtype in INTEGERS:
        limits = np.iinfo(name(dtype))
        pool = rng.integers(limits.min, limits.max, distinct, name(dtype), endpoint=True)
        pool[:2] = limits.min, limits.max
    else:
        parts = 2 if dtype == mx.complex64 else 1
        pool = rng.normal(size=distinct * parts).astype(np.float32)
        special = rng.random(pool.size) < 0.2
        pool[special] = rng.choice(_SPECIALS, special.sum())
        pool = pool.view(np.complex64) if parts == 2 else pool
    return mx.array(rng.choice(pool, size).reshape(shape), dtype)


def strided(x: mx.array) -> mx.array:
    """The same values, not contiguous."""
    return mx.stack([x, x], axis=-1)[..., 0]


def misaligned(x: mx.array) -> mx.array:
    """The same values, contiguous but one element into their buffer."""
    flat = x.reshape(-1)
    return mx.concatenate([flat[:1], flat])[1:].reshape(x.shape)


def large(target: Target, simulated: Any, real: Any) -> Any:
    """A size that the simulator can afford, or one that fills a GPU."""
    return simulated if target.simulated else real


def assert_same(actual: mx.array, expected: np.ndarray) -> None:
    """Equal in shape, dtype and bits."""
    result = host(actual)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    words = f"u{result.itemsize}"
    np.testing.assert_array_equal(result.view(words), np.array(expected).view(words))


def assert_vmaps(
    target: Target,
    function: Callable[..., mx.array],
    arrays: Sequence[mx.array],
    axes: Sequence[int | None],
) -> None:
    """`function` under vmap, and on a GPU under compile too, gives what a loop gives."""
    pairs = list(zip(arrays, axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    items = [[x if axis is None else mx.take(x, i, axis) for x, axis in pairs] for i in range(size)]
    expected = np.stack([host(function(*item)) for item in items])
    if target.simulated:
        assert_same(_apply_vmap_rule(function, items[0], arrays, axes), expected)
    else:
        batched = mx.vmap(function, in_axes=tuple(axes))
        assert_same(batched(*arrays), expected)
        assert_same(mx.compile(batched)(*arrays), expected)
        assert_same(mx.compile(function)(*items[0]), expected[0])


def _apply_vmap_rule(
    function: Callable[..., mx.array],
    item: Sequence[mx.array],
    arrays: Sequence[mx.array],
    axes: Sequence[int | None],
) -> mx.array:
    """The simulator cannot run in a trace, so catch the function's rule and call it."""
    with mock.patch.object(mx, "custom_function") as custom_function:
        function(*item)
    (rule,) = custom_function.return_value.vmap.call_args.args
    result, axis = rule(tuple(arrays), tuple(axes)) if len(arrays) > 1 else rule(*arrays, *axes)
    return mx.moveaxis(result, axis, 0)
