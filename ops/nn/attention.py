"""Scaled dot-product attention."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import mlx.core as mx

from ...array import dtypes
from ...array.array import Array
from ...array.shapes import Shape, broadcast
from ...dispatch.family import Family, op
from ...dispatch.routes import FLOAT32, ON_GPU, ShapeCondition, composite, kernel, native, on_metal
from ...dispatch.routing import Op
from ...dispatch.scope import DIFFERENTIATED
from ...kernels.library import attention
from .common import (
    UNBATCHED,
    UNLESS_TUNED,
    floats,
    kernel_takes,
    require_probability,
    widened,
)

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_LEAST_MASK = -(2.0**127)


def _suits_mlx(q: Array, k: Array, v: Array, *mask: Array, dropout: float, **options: Any) -> bool:
    is_regular = q.ndim == k.ndim == v.ndim == 4 and len(q) == len(k) == len(v)
    if not (is_regular and q.size and v.size and k.shape[1] == v.shape[1] <= q.shape[1]):
        return False
    return not dropout and not any(one._tracers & DIFFERENTIATED for one in mask)


def _fits(max_width: int, q: Array, k: Array, v: Array, *mask: Array, **options: Any) -> bool:
    """What both of our kernels need."""
    if not _suits_mlx(q, k, v, *mask, **options):
        return False
    sizes = [x.size for x in (q, k, v, *mask)] + [math.prod(q.shape[:-1]) * v.shape[-1]]
    return max(q.shape[-1], v.shape[-1]) <= max_width and kernel_takes(*sizes)


def _suits_kernel(q: Array, k: Array, v: Array, *mask: Array, **options: Any) -> bool:
    return not mask and _fits(attention.MAX_WIDTH, q, k, v, **options)


def _suits_decoding(q: Array, k: Array, v: Array, mask: Array, **options: Any) -> bool:
    fits = _fits(attention.MAX_DECODED_WIDTH, q, k, v, mask, **options)
    return fits and v.shape[2] <= attention.MAX_DECODED_KEYS


def _has_few_queries(q: Array, *others: Array, **options: Any) -> bool:
    """Each reads all its keys by itself. Once several fill the GPU, matrix products are faster."""
    return q.shape[-2] == 1 or (q.shape[-2] <= 4 and math.prod(q.shape[:-1]) <= 512)


def _fills_gpu(q: Array, *others: Array, **options: Any) -> bool:
    return q.shape[-2] >= 128 and math.prod(q.shape[:-1]) >= 1 << 14


def _avoids_two_passes(q: Array, k: Array, *others: Array, **options: Any) -> bool:
    """For few queries and many keys MLX takes two passes, which may step through `q` by heads."""
    return not (len(q) > 1 and q.shape[1] == 1 and 1 < q.shape[2] <= 8 and k.shape[2] >= 1024)


def _attention_mlx(
    q: mx.array,
    k: mx.array,
    v: mx.array,
    *mask: mx.array,
    scale: float,
    is_causal: bool,
    dropout: float,
    stream: mx.Stream,
) -> mx.array:
    rule = "causal" if is_causal else mask[0] if mask else None
    return mx.fast.scaled_dot_product_attention(q, k, v, scale=scale, mask=rule, stream=stream)


def _attention(
    xp: MLXBackend,
    q: Array,
    k: Array,
    v: Array,
    *mask: Array,
    scale: float,
    is_causal: bool,
    dropout: float,
) -> Array:
    scores = (widened(q) * scale) @ widened(_for_each_head(k, q)).mT
    for one in (_causal_mask(q, k),) if is_causal else mask:
        scores = xp.where(one, scores, -math.inf) if one.dtype.kind == "b" else scores + one
    weights = xp.nn.softmax(scores, -1)
    if dropout:
        weights = xp.nn.dropout(weights, dropout)
    return xp._cast(weights @ widened(_for_each_head(v, q)), q.dtype)


def _masked_attention(
    xp: MLXBackend, q: Array, k: Array, v: Array, mask: Array, **options: Any
) -> Array:
    is_boolean = mask.dtype is dtypes.bool
    sees_any = xp.any(mask if is_boolean else mask != -math.inf, axis=-1, keepdims=True)
    mask = xp.where(sees_any, mask, True if is_boolean else 0)
    if xp._is_metal and mask.dtype in (dtypes.float32, dtypes.bfloat16):
        # MLX multiplies the mask by log2(e), which would turn the least float into -inf.
        mask = xp.where((mask < _LEAST_MASK) & (mask > -math.inf), _LEAST_MASK, mask)
    return xp.where(sees_any, xp.nn._attention(q, k, v, mask, is_causal=False, **options), 0)


def _for_each_head(x: Array, q: Array) -> Array:
    is_grouped = min(x.ndim, q.ndim) > 2 and 1 < x.shape[-3] < q.shape[-3]
    return x._backend.repeat(x, q.shape[-3] // x.shape[-3], axis=-3) if is_grouped else x


def _causal_mask(q: Array, k: Array) -> Array:
    return q._backend.arange(q.shape[-2])[:, None] >= q._backend.arange(k.shape[-2])


def _shape_of_scores(q: Array, k: Array, v: Array, enable_gqa: bool) -> Shape:
    shapes = f"query {q.shape}, key {k.shape} and value {v.shape}"
    if min(q.ndim, k.ndim, v.ndim) < 2 + enable_gqa:
        raise ValueError(f"{shapes} must have at least {2 + enable_gqa} dimensions")
    if q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ValueError(f"{shapes} must end in (L, E), (S, E) and (S, any)")
    if enable_gqa and not all(x.shape[-3] and q.shape[-3] % x.shape[-3] == 0 for x in (k, v)):
        raise ValueError(
            f"with enable_gqa, the heads of key and value must divide those of {shapes}"
        )
    batches = [(*x.shape[:-3], 1) if enable_gqa else x.shape[:-2] for x in (k, v)]
    try:
        return (*broadcast(q.shape[:-2], *batches), q.shape[-2], k.shape[-2])
    except ValueError:
        raise ValueError(f"the leading axes of {shapes} do not broadcast") from None


class Attention(Family):
    _attention = Op(
        "nn.scaled_dot_product_attention",
        kernel(
            lambda target, *arrays, dropout, **options: attention.attention(
                target, *arrays, **options
            ),
            FLOAT32,
            ShapeCondition(
                "it needs four axes, narrow heads, no dropout and no mask", _suits_kernel
            ),
            UNBATCHED,
            UNLESS_TUNED,
            ShapeCondition("there are too few queries to fill a GPU", _fills_gpu, advisory=True),
            differentiable=False,
        ),
        native(
            _attention_mlx,
            ON_GPU,
            ShapeCondition("MLX's needs four axes, no dropout and a constant mask", _suits_mlx),
            on_metal(
                ShapeCondition("MLX's Metal op may read the wrong queries", _avoids_two_passes)
            ),
        ),
        composite(_attention),
    )
    _masked_attention = Op(
        "nn.masked_attention",
        kernel(
            lambda target, *arrays, scale, dropout: attention.decoding(
                target, *arrays, scale=scale
            ),
            ShapeCondition(
                "it needs four axes, at most 4,096 keys and no dropout", _suits_decoding
            ),
            UNBATCHED,
            UNLESS_TUNED,
            ShapeCondition("it is for a few queries", _has_few_queries, advisory=True),
            differentiable=False,
        ),
        composite(_masked_attention),
    )

    @op
    def scaled_dot_product_attention(
        self,
        query: Array,
        key: Array,
        value: Array,
        attn_mask: Array | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        *,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Array:
        """softmax(query @ key.mT * scale) @ value, over the last two axes.

        A mask of booleans is true where a query may see a key, and one of floats is added to the
        scores. `is_causal` lets query i see the keys up to i. A query that sees none gives zeros.
        """
        q, k, v = floats(self, query=query, key=key, value=value)
        shape = _shape_of_scores(q, k, v, bool(enable_gqa))
        require_probability("dropout_p", dropout_p)
        if is_causal and attn_mask is not None:
            raise ValueError("give either attn_mask or is_causal")
        scale = max(q.shape[-1], 1) ** -0.5 if scale is None else float(scale)
        options: dict[str, Any] = {"scale": scale, "dropout": dropout_p, "is_causal": False}
        if is_causal and shape[-2] != shape[-1]:  # MLX would align the last query and the last key.
            return self._attention(q, k, v, _causal_mask(q, k), **options)
        if attn_mask is None:
            return self._attention(q, k, v, **options | {"is_causal": bool(is_causal)})

        if attn_mask.dtype.kind not in "bf":
            raise TypeError(f"attn_mask must hold booleans or floats, got dtype {attn_mask.dtype}")
        pairs = zip(reversed(attn_mask.shape), reversed(shape), strict=False)
        if not 0 < attn_mask.ndim <= len(shape) or any(n not in (1, full) for n, full in pairs):
            raise ValueError(f"attn_mask must broadcast to {shape}, got shape {attn_mask.shape}")
        mask = attn_mask if attn_mask.dtype is dtypes.bool else self._cast(attn_mask, q.dtype)
        return self._masked_attention(q, k, v, mask, scale=scale, dropout=dropout_p)
