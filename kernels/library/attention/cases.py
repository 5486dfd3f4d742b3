"""Attention against its formula in NumPy's float64."""

from collections.abc import Iterator
from functools import partial

import mlx.core as mx
import numpy as np

from ...proof import Case
from ...proof.samples import from_host, host, name, normal
from . import attention, decoding

_Shape = tuple[int, ...]

#: Heads of queries and of keys, queries, keys, the two widths, the scale, and whether it is causal.
_PROBLEMS = [
    (1, 1, 1, 1, 1, 1, 1.0, False),
    (4, 2, 35, 17, 8, 6, 0.3, False),
    (1, 1, 260, 41, 64, 64, 0.125, False),
    (1, 1, 9, 70, 50, 61, 1.5, False),  # Scores that leave their level far behind.
    (1, 1, 270, 270, 19, 32, 0.2, True),
]
#: The dtype, the shapes of the queries, the values and the mask, and whether that is boolean.
_DECODINGS = [
    (mx.float32, (1, 1, 1, 1), (1, 1, 1, 1), (1,), True),
    (mx.float32, (2, 6, 3, 19), (2, 2, 300, 7), (2, 1, 3, 300), True),
    (mx.float32, (2, 2, 2, 256), (2, 1, 70, 256), (2, 2, 70), False),
    (mx.float32, (1, 2, 1, 8), (1, 2, 4096, 12), (2, 1, 1), True),
    (mx.bfloat16, (1, 9, 1, 64), (1, 3, 80, 64), (1, 80), True),
    (mx.float16, (2, 2, 2, 13), (2, 2, 33, 21), (2, 2, 2, 33), False),
]


def cases() -> Iterator[Case]:
    yield from (_decoding_case(*one) for one in _DECODINGS)
    for heads, shared, queries, keys, width, v_width, scale, is_causal in _PROBLEMS:
        q, k = normal((2, heads, queries, width)), normal((2, shared, keys, width), seed=1)
        v = normal((2, shared, keys, v_width), seed=2)
        wide_k, wide_v = (host(x).repeat(heads // shared, 1).astype(np.float64) for x in (k, v))
        scores = scale * (host(q) @ wide_k.mT)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        weights = np.tril(weights) if is_causal else weights
        yield Case(
            f"attention {q.shape} {v.shape}",
            partial(attention, q=q, k=k, v=v, scale=scale, is_causal=is_causal),
            weights @ wide_v / weights.sum(-1, keepdims=True),
            atol=2e-5,
        )


def _decoding_case(
    dtype: mx.Dtype, queries: _Shape, values: _Shape, masks: _Shape, is_boolean: bool
) -> Case:
    q, v = normal(queries, dtype), normal(values, dtype, seed=2)
    k, terms = normal((*values[:3], queries[3]), dtype, seed=1), host(normal(masks, dtype, seed=3))
    allowed = terms > -0.5
    allowed.reshape(-1, masks[-1])[1:2] = False  # Where there is a second row, it sees nothing.
    terms = np.where(allowed, 0 if is_boolean else terms, -np.inf)
    mask = from_host(allowed) if is_boolean else from_host(terms.astype(np.float32), dtype)
    wide_k, wide_v = (host(x).repeat(queries[1] // values[1], 1).astype(np.float64) for x in (k, v))
    weights = np.exp(0.3 * (host(q) @ wide_k.mT) + terms)
    return Case(
        f"decoding {name(dtype)} {queries} {values} with a mask {masks}",
        partial(decoding, q=q, k=k, v=v, mask=mask, scale=0.3),
        weights @ wide_v / np.maximum(weights.sum(-1, keepdims=True), 1e-300),
        ulps=1,
        atol=2e-5,
    )
