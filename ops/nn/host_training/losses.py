"""Cross entropy."""

import numpy as np

from ....array.array import Array
from ....array.handle import HostArray
from ....engines.mlx.host_rules import Ruled


def cross_entropy(logits: HostArray, labels: HostArray) -> Ruled:
    """The greatest term stays out of the sum, so that a loss near zero keeps its digits."""
    shape, logits = logits.shape, logits.reshape(-1, logits.shape[-1])
    starts = np.arange(0, logits.size, shape[-1])
    first, own = starts + logits.argmax(1), starts + labels.reshape(-1).astype(np.intp)
    shifted = np.subtract(logits, logits.take(first)[:, None], order="C")
    terms = np.exp(shifted)
    terms.ravel()[first] -= 1
    rest = terms.sum(1)

    def by_logits(g: HostArray) -> HostArray:
        shares: HostArray = terms.flatten()
        at_label = shares[own] - (own != first) - rest
        shares[first] += 1
        shares[own] = at_label
        shares = shares.reshape(logits.shape)
        shares *= (g.reshape(-1) / (1 + rest))[:, None]
        return shares.reshape(shape)

    return (np.log1p(rest) - shifted.take(own)).reshape(labels.shape), [by_logits]


def are_classes(logits: Array, target: Array, *, ignore_index: int) -> bool:
    """The composite sees to labels that are ignored, and to bad ones."""
    classes = logits._shape[-1]
    if target._dtype.kind not in "iu" or target._shape != logits._shape[:-1]:
        return False
    unsigned = target._host().astype(np.uint64)  # A negative label becomes a huge one.
    return not 0 <= ignore_index < classes and bool(unsigned.max() < classes)


def mean_cross_entropy(logits: HostArray, labels: HostArray, *, ignore_index: int) -> Ruled:
    terms, (by_logits,) = cross_entropy(logits, labels)
    count = terms.size
    return terms.sum() / count, [lambda g: by_logits(g / count)]


def weighted_mean(terms: HostArray, weights: HostArray, counts: HostArray) -> Ruled:
    total = weights.sum()
    mean = np.where(counts, terms, 0).sum() / total
    return mean, [
        lambda g: np.where(counts, g / total, 0),
        lambda g: np.full_like(weights, -g * mean / total),
    ]
