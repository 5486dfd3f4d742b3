"""The layers without windows."""

import numpy as np

from ....array.handle import HostArray
from ....engines.mlx.host_rules import Ruled


def masked(values: HostArray, mask: HostArray, out: HostArray | None = None) -> HostArray:
    """`np.where(mask, values, 0)`, whose branches cost ten times as much on a random mask."""
    bits, out = f"u{values.itemsize}", np.empty_like(values) if out is None else out
    np.multiply(values.view(bits), mask, out=out.view(bits))
    return out


def linear(x: HostArray, weight: HostArray, *bias: HostArray) -> Ruled:
    result = x @ weight.T
    if bias:
        result += bias[0]
    return result, [lambda g: g @ weight, lambda g: g.T @ x, lambda g: g.sum(0)]


def relu(x: HostArray) -> Ruled:
    passes = ~(x <= 0)  # NaN does.
    return masked(x, passes), [lambda g: masked(g, passes)]


def cross_entropy(logits: HostArray, labels: HostArray) -> Ruled:
    """The greatest term stays out of the sum, so that a loss near zero keeps its digits."""
    first, labels = logits.argmax(-1, keepdims=True), labels[..., None]
    shifted = logits - np.take_along_axis(logits, first, -1)
    terms = np.exp(shifted)
    np.put_along_axis(terms, first, np.take_along_axis(terms, first, -1) - 1, -1)
    rest = terms.sum(-1, keepdims=True)

    def by_logits(g: HostArray) -> HostArray:
        shares = np.exp(shifted)
        own = np.where(labels == first, -rest, np.take_along_axis(shares, labels, -1) - 1 - rest)
        np.put_along_axis(shares, labels, own, -1)
        return shares * (g[..., None] / (1 + rest))  # type: ignore[no-any-return]

    return (np.log1p(rest) - np.take_along_axis(shifted, labels, -1))[..., 0], [by_logits]
