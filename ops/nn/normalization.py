"""Normalization by batch, layer, group and root mean square."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import mlx.core as mx

from ...array import dtypes
from ...array.array import Array
from ...array.shapes import ShapeLike, as_shape
from ...dispatch.family import Family, op
from ...dispatch.routes import ON_GPU, ShapeCondition, composite, kernel, native, on_metal
from ...dispatch.routing import Op, detached
from ...dispatch.scope import DIFFERENTIATED
from ...kernels.library import normalization
from . import host_training
from .common import (
    FEW_ROWS,
    UNBATCHED,
    UNLESS_TUNED,
    floats,
    integer,
    kernel_takes,
    per_channel,
    require_shape,
    widened,
)

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_NOT_EMPTY = ShapeCondition("the array is empty", lambda x, *others, **options: x.size > 0)
_WHOLE_PACKS = ShapeCondition(
    "on CUDA, MLX's gradient is wrong for rows that are no multiple of 16 bytes",
    lambda x, *others, **options: x.shape[-1] * x.dtype.itemsize % 16 == 0,
    applies=lambda s: s.traits.needs_aligned_rows and bool(s.tracers & DIFFERENTIATED),
)
_FITS_THREADGROUP = on_metal(
    ShapeCondition(
        "MLX's Metal gradient may ask for more threads than an older GPU has",
        lambda x, *others, **options: not 4096 < x.shape[-1] <= 8192,
        applies=lambda s: bool(s.tracers & DIFFERENTIATED),
    )
)


def _suits_kernel(x: Array, *others: Array, **options: object) -> bool:
    return kernel_takes(x.size) and normalization.takes_rows(x.shape[-1] * x.dtype.itemsize)


def _layer_norm_mlx(x: mx.array, *affine: mx.array, eps: float, stream: mx.Stream) -> mx.array:
    weight, bias = (*affine, None, None)[:2]
    return mx.fast.layer_norm(x, weight, bias, eps, stream=stream)


def _rms_norm_mlx(x: mx.array, *weight: mx.array, eps: float, stream: mx.Stream) -> mx.array:
    return mx.fast.rms_norm(x, weight[0] if weight else None, eps, stream=stream)


def _layer_norm(xp: MLXBackend, x: Array, *affine: Array, eps: float) -> Array:
    wide = widened(x)
    centred = wide - xp.mean(wide, axis=-1, keepdims=True)
    return xp._cast(_rms_norm(xp, centred, *affine, eps=eps), x.dtype)


def _rms_norm(xp: MLXBackend, x: Array, *affine: Array, eps: float) -> Array:
    wide = widened(x)
    scaled = wide / xp.sqrt(xp.mean(xp.square(wide), axis=-1, keepdims=True) + eps)
    return xp._cast(_affine(scaled, *affine), x.dtype)


def _affine(x: Array, weight: Array | None = None, bias: Array | None = None) -> Array:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _per_channel(x: Array, **vectors: Array | None) -> list[Array | None]:
    if x.ndim < 2:
        raise ValueError(f"input must have at least 2 dimensions, got shape {x.shape}")
    for name, vector in vectors.items():
        require_shape(name, vector, x.shape[1:2])
    return [None if one is None else per_channel(widened(one), x) for one in vectors.values()]


def _as_rows(x: Array, normalized_shape: ShapeLike, **affine: Array | None) -> list[Array]:
    """`x` and the given parameters, with the normalized axes as one."""
    try:
        shape = as_shape(normalized_shape)
    except TypeError:
        raise TypeError(f"normalized_shape must hold integers, got {normalized_shape!r}") from None
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"normalized_shape {shape} must be the end of input's shape {x.shape}")
    for name, parameter in affine.items():
        require_shape(name, parameter, shape)
    given = [one for one in (x, *affine.values()) if one is not None]
    if len(shape) == 1:
        return given
    return [one.reshape(*one.shape[: -len(shape)], math.prod(shape)) for one in given]


def _as_eps(eps: float) -> float:
    if not eps >= 0:
        raise ValueError(f"eps must not be negative, got {eps}")
    return float(eps)


class Normalization(Family):
    #: Over the last axis. A weight may follow the array, and then a bias.
    _layer_norm = Op(
        "nn.layer_norm",
        kernel(
            normalization.layer_norm,
            ShapeCondition("it needs rows of up to 32 KB, in multiples of 16 bytes", _suits_kernel),
            UNBATCHED,
            UNLESS_TUNED,
            differentiable=False,
        ),
        native(_layer_norm_mlx, ON_GPU, _NOT_EMPTY, _WHOLE_PACKS, _FITS_THREADGROUP, FEW_ROWS),
        host_training.LAYER_NORM,
        composite(_layer_norm),
    )
    _rms_norm = Op(
        "nn.rms_norm", native(_rms_norm_mlx, ON_GPU, _NOT_EMPTY, FEW_ROWS), composite(_rms_norm)
    )

    @op
    def layer_norm(
        self,
        input: Array,
        normalized_shape: ShapeLike,
        weight: Array | None = None,
        bias: Array | None = None,
        eps: float = 1e-5,
    ) -> Array:
        """Mean 0 and variance 1 over the last axes, then scaled by `weight` and moved by `bias`."""
        x, weight, bias = floats(self, input=input, weight=weight, bias=bias)
        rows = _as_rows(x, normalized_shape, weight=weight, bias=bias)
        if weight is None and bias is not None:
            rows.insert(1, self._xp.ones_like(rows[1]))
        result = self._layer_norm(*rows, eps=_as_eps(eps))
        return result if rows[0] is x else result.reshape(x.shape)

    @op
    def rms_norm(
        self,
        input: Array,
        normalized_shape: ShapeLike,
        weight: Array | None = None,
        eps: float | None = None,
    ) -> Array:
        """A mean square of 1 over the last axes, then scaled by `weight`."""
        x, weight = floats(self, input=input, weight=weight)
        eps = self._xp.finfo(dtypes.accumulator(x.dtype)).eps if eps is None else eps
        rows = _as_rows(x, normalized_shape, weight=weight)
        return self._rms_norm(*rows, eps=_as_eps(eps)).reshape(x.shape)

    @op
    def group_norm(
        self,
        input: Array,
        num_groups: int,
        weight: Array | None = None,
        bias: Array | None = None,
        eps: float = 1e-5,
    ) -> Array:
        """`layer_norm` over each group of channels of (N, C, ...), with C weights and biases."""
        x, weight, bias = floats(self, input=input, weight=weight, bias=bias)
        affine = _per_channel(x, weight=weight, bias=bias)
        num_groups = integer("num_groups", num_groups)
        if num_groups < 1 or x.shape[1] % num_groups:
            raise ValueError(f"num_groups must divide the {x.shape[1]} channels, got {num_groups}")
        groups = widened(x).reshape(len(x), num_groups, math.prod(x.shape[1:]) // num_groups)
        normal = self._layer_norm(groups, eps=_as_eps(eps)).reshape(x.shape)
        return self._cast(_affine(normal, *affine), x.dtype)

    @op
    def batch_norm(
        self,
        input: Array,
        running_mean: Array | None,
        running_var: Array | None,
        weight: Array | None = None,
        bias: Array | None = None,
        training: bool = False,
        momentum: float = 0.1,
        eps: float = 1e-5,
    ) -> Array:
        """Each channel of (N, C, ...) normalized by the running statistics.

        With `training`, the batch's own are used, and the running ones are moved towards them in
        place. Under a transform, pass copies and return them.
        """
        xp = self._xp
        (input,) = floats(self, input=input)
        x, eps = widened(input), _as_eps(eps)
        mean, variance = _per_channel(x, running_mean=running_mean, running_var=running_var)
        affine = _per_channel(x, weight=weight, bias=bias)
        floats(self, input=x, running_mean=mean, running_var=variance, weight=weight, bias=bias)
        if (mean is None) != (variance is None) or (mean is None and not training):
            raise ValueError("running_mean and running_var are both needed, except in training")
        if training or mean is None or variance is None:
            axes, count = (0, *range(2, x.ndim)), len(x) * math.prod(x.shape[2:])
            if count < 2:
                raise ValueError(f"training needs two values in each channel of input {x.shape}")
            mean = xp.mean(x, axis=axes, keepdims=True)
            variance = xp.var(x, axis=axes, keepdims=True)
            if running_mean is not None and running_var is not None:
                unbiased = variance * (count / (count - 1))
                for old, new in ((running_mean, mean), (running_var, unbiased)):
                    old[...] = (1 - momentum) * old + momentum * detached(new).ravel()
        scale = _affine(1 / xp.sqrt(variance + eps), affine[0])
        return self._cast(_affine(x - mean, scale, affine[1]), input.dtype)
