"""The plainest layers: linear, embedding and dropout."""

from __future__ import annotations

import math

import mlx.core as mx

from ...array.array import Array
from ...dispatch.family import Family, op
from ...dispatch.routes import ON_GPU, ShapeCondition, composite, native
from ...dispatch.routing import Op, detached
from ...engines.mlx.broadcasts import broadcast_to
from ...engines.mlx.gradients import with_vjp
from ...transforms.randomness import DEFAULT_SOURCE
from ..random.draws import Draw
from . import host_training
from .common import (
    floats,
    integer,
    require_integers,
    require_ndim,
    require_probability,
    require_shape,
    stored,
)


def _linear_mlx(x: mx.array, weight: mx.array, bias: mx.array, *, stream: mx.Stream) -> mx.array:
    rows = broadcast_to(bias, (len(x), len(weight)), stream)
    return mx.addmm(rows, x, mx.transpose(weight, stream=stream), stream=stream)


def _with_gradient_scaled(x: Array, factors: Array) -> Array:
    scaled: Array = with_vjp(
        lambda x, factors: x, lambda given, _, pulled: [pulled * given[1], None], [x, factors]
    )
    return scaled


class Layers(Family):
    _linear = Op(
        "nn.linear",
        native(
            _linear_mlx,
            ON_GPU,
            ShapeCondition(
                "it needs a bias, and no empty matrix", lambda x, w, *b: all((b, x.size, w.size))
            ),
        ),
        host_training.LINEAR,
        composite(lambda xp, x, weight, *bias: x @ weight.T + bias[0] if bias else x @ weight.T),
    )

    @op
    def linear(self, input: Array, weight: Array, bias: Array | None = None) -> Array:
        """input @ weight.T + bias."""
        x, weight, bias = floats(self, input=input, weight=weight, bias=bias)
        require_ndim("weight", weight, 2)
        if x.shape[-1:] != weight.shape[1:]:
            raise ValueError(f"input {x.shape} and weight {weight.shape} must end in one length")
        require_shape("bias", bias, weight.shape[:1])
        rows = x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
        result = self._linear(rows, weight, *([] if bias is None else [bias]))
        return result if rows is x else result.reshape(*x.shape[:-1], len(weight))

    @op
    def embedding(
        self,
        input: Array,
        weight: Array,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
    ) -> Array:
        """The rows of `weight` at `input`. The row `padding_idx` gets no gradient.

        `max_norm` shortens the rows of the result, and leaves `weight` as it is.
        """
        xp = self._xp
        require_integers("input", input)
        require_ndim("weight", weight, 2)
        count = len(weight)
        if padding_idx is not None and not -count <= integer("padding_idx", padding_idx) < count:
            raise ValueError(f"padding_idx must be one of the {count} rows, got {padding_idx}")
        rows = xp.take(weight, input, axis=0)
        self._require("nn.embedding", rows, input >= 0, IndexError("input holds a negative index"))
        if padding_idx is not None:
            rows = xp.where((input == padding_idx % count)[..., None], detached(rows), rows)
        if scale_grad_by_freq and rows._tracers:
            ordered = xp.sort(input.ravel())
            uses = xp.searchsorted(ordered, input, side="right") - xp.searchsorted(ordered, input)
            rows = _with_gradient_scaled(rows, 1 / xp.astype(uses[..., None], rows.dtype))
        if max_norm is not None:
            norms = xp.linalg.vector_norm(detached(rows), axis=-1, keepdims=True, ord=norm_type)
            scales = xp.where(norms > max_norm, max_norm / (norms + 1e-7), 1)
            rows = detached(rows) * scales + (rows - detached(rows))
        return rows

    @op
    def dropout(
        self, input: Array, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Array:
        """Each element is 0 with probability `p`, and the others are scaled to keep the mean."""
        require_probability("p", p)
        (x,) = floats(self, input=input)
        if not training or p == 0:
            return input
        is_kept = Draw(self._xp, DEFAULT_SOURCE).words(x.shape) >= int(p * 2**32)
        return stored(self._xp.where(is_kept, x / (1 - p or 1), 0), input, inplace)
