"""The layers without windows."""

import numpy as np

from ....array.handle import HostArray
from ....engines.mlx.host_rules import Ruled


def _masked(values: HostArray, mask: HostArray) -> HostArray:
    """`np.where(mask, values, 0)`, whose branches cost ten times as much on a random mask."""
    bits, out = f"u{values.itemsize}", np.empty_like(mask, values.dtype)
    np.multiply(values.view(bits), mask, out=out.view(bits))
    return out


def linear(x: HostArray, weight: HostArray, *bias: HostArray) -> Ruled:
    result = x @ weight.T
    if bias:
        result += bias[0]
    return result, [lambda g: g @ weight, lambda g: g.T @ x, lambda g: g.sum(0)]


def relu(x: HostArray) -> Ruled:
    passes = ~(x <= 0)  # NaN does.
    return _masked(x, passes), [lambda g: _masked(g, passes)]


def cross_entropy(logits: HostArray, labels: HostArray) -> Ruled:
    """The greatest term stays out of the sum, so that a loss near zero keeps its digits."""
    shape, logits = logits.shape, logits.reshape(-1, logits.shape[-1])
    rows, first, own = np.arange(len(logits)), logits.argmax(1), labels.reshape(-1)
    shifted = logits - logits[rows, first, None]
    terms = np.exp(shifted)
    terms[rows, first] -= 1
    rest = terms.sum(1)

    def by_logits(g: HostArray) -> HostArray:
        shares: HostArray = terms.copy()
        shares[rows, first] += 1
        shares[rows, own] = np.where(own == first, -rest, shares[rows, own] - 1 - rest)
        shares *= (g.reshape(-1) / (1 + rest))[:, None]
        return shares.reshape(shape)

    return (np.log1p(rest) - shifted[rows, own]).reshape(labels.shape), [by_logits]


def weighted_mean(terms: HostArray, weights: HostArray, counts: HostArray) -> Ruled:
    total = weights.sum()
    mean = np.where(counts, terms, 0).sum() / total
    return mean, [
        lambda g: np.where(counts, g / total, 0),
        lambda g: np.full_like(weights, -g * mean / total),
    ]
