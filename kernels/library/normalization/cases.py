"""Layer normalization and cross entropy against their formulas in NumPy's float64."""

from collections.abc import Iterator
from functools import partial

import mlx.core as mx
import numpy as np

from ...proof import Case
from ...proof.samples import host, name, normal
from . import cross_entropy, layer_norm


def cases() -> Iterator[Case]:
    for shape in [(1, 4), (70, 24), (9, 1000), (3, 1028), (2, 8192)]:
        yield _case(mx.float32, shape, 2)
    for dtype, affine in [(mx.float32, 0), (mx.float32, 1), (mx.float16, 2), (mx.bfloat16, 2)]:
        yield _case(dtype, (70, 24), affine)
    for rows, length in [(1, 1), (70, 3), (9, 1001), (2, 20_001)]:
        logits, labels = normal((rows, length), mean=100), np.arange(rows) * 7 % length
        wide = host(logits).astype(np.float64)
        control = np.log(np.exp(wide - wide[np.arange(rows), labels][:, None]).sum(axis=1))
        candidate = partial(cross_entropy, logits=logits, labels=mx.array(labels))
        yield Case(f"cross_entropy {logits.shape}", candidate, control, atol=4e-6)


def _case(dtype: mx.Dtype, shape: tuple[int, int], count: int) -> Case:
    x = normal(shape, dtype, mean=10)
    affine = [normal(shape[1:], dtype, seed=seed) for seed in range(count)]
    weight, bias = list(map(host, affine)) + [np.ones(1), np.zeros(1)][count:]
    wide = host(x).astype(np.float64)
    scores = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 0.01)
    return Case(
        f"layer_norm {name(dtype)} {shape} with {count} parameters",
        lambda target: layer_norm(target, x, *affine, eps=0.01),
        scores * weight + bias,
        ulps=1,
        atol=1e-5,
    )
