"""Losses that compare two arrays of one shape, element by element."""

from __future__ import annotations

from typing import Literal

from ...array.array import Array
from ...array.shapes import broadcast, require_choice
from ...dispatch.family import Family, op
from .common import floats, require_shape, widened
from .losses import Reduction, reduced

#: PyTorch's bound on the logarithms of `binary_cross_entropy`, which keeps its loss finite.
_LEAST_LOG = -100


class Distances(Family):
    def _paired(self, input: Array, target: Array, **factors: Array | None) -> list[Array]:
        """Both, widened, and then each factor, which is 1 where none is given."""
        input, target, *given = floats(self, input=input, target=target, **factors)
        require_shape("target", target, input.shape)
        for name, x in zip(factors, given, strict=True):
            if x is not None and broadcast(x.shape, input.shape) != input.shape:
                raise ValueError(f"{name} {x.shape} must broadcast to the input, {input.shape}")
        return [widened(input), widened(target), *[1 if x is None else x for x in given]]  # type: ignore[list-item]

    def _loss(self, terms: Array, reduction: Reduction, *operands: Array) -> Array:
        return self._cast(reduced(terms, reduction), self._common_dtype(operands))

    @op
    def mse_loss(self, input: Array, target: Array, *, reduction: Reduction = "mean") -> Array:
        """The squared differences of two arrays of one shape."""
        x, y = self._paired(input, target)
        return self._loss((x - y) ** 2, reduction, input, target)

    @op
    def l1_loss(self, input: Array, target: Array, *, reduction: Reduction = "mean") -> Array:
        """The absolute differences of two arrays of one shape."""
        x, y = self._paired(input, target)
        return self._loss(abs(x - y), reduction, input, target)

    @op
    def huber_loss(
        self, input: Array, target: Array, *, reduction: Reduction = "mean", delta: float = 1.0
    ) -> Array:
        """Half of each squared difference up to `delta`, and linear beyond."""
        if not delta > 0:
            raise ValueError(f"delta must be above 0, got {delta}")
        x, y = self._paired(input, target)
        gap = x - y
        is_near = abs(gap) < delta
        near = self._xp.where(is_near, gap, 0)
        terms = self._xp.where(is_near, near * near / 2, delta * (abs(gap) - delta / 2))
        return self._loss(terms, reduction, input, target)

    @op
    def binary_cross_entropy(
        self,
        input: Array,
        target: Array,
        weight: Array | None = None,
        *,
        reduction: Reduction = "mean",
    ) -> Array:
        """The loss of probabilities against targets from 0 to 1. No logarithm is below -100."""
        xp = self._xp
        p, y, factor = self._paired(input, target, weight=weight)
        log_p = xp.where(p == 0, _LEAST_LOG, xp.maximum(xp.log(xp.where(p == 0, 1, p)), _LEAST_LOG))
        log_q = xp.where(p == 1, _LEAST_LOG, xp.log1p(-xp.where(p == 1, 0, p)))
        loss = self._loss(-factor * (y * log_p + (1 - y) * log_q), reduction, input, target)
        error = ValueError("input must hold probabilities, from 0 to 1")
        return self._require("nn.binary_cross_entropy", loss, (p >= 0) & (p <= 1), error)

    @op
    def binary_cross_entropy_with_logits(
        self,
        input: Array,
        target: Array,
        weight: Array | None = None,
        *,
        reduction: Reduction = "mean",
        pos_weight: Array | None = None,
    ) -> Array:
        """`binary_cross_entropy` of sigmoid(input), which is accurate for logits of any size."""
        x, y, factor, boost = self._paired(input, target, weight=weight, pos_weight=pos_weight)
        logsigmoid = self._xp.nn.logsigmoid
        terms = boost * y * logsigmoid(x) + (1 - y) * logsigmoid(-x)
        return self._loss(-factor * terms, reduction, input, target)

    @op
    def kl_div(
        self,
        input: Array,
        target: Array,
        *,
        reduction: Reduction | Literal["batchmean"] = "mean",
        log_target: bool = False,
    ) -> Array:
        """target * (log(target) - input), for log-probabilities as the input.

        "batchmean" divides the sum by the length of the first axis, and so gives the divergence.
        """
        xp = self._xp
        require_choice("reduction", reduction, "mean", "batchmean", "sum", "none")
        x, y = self._paired(input, target)
        terms = xp.exp(y) * (y - x) if log_target else xp.special.xlogy(y, y) - y * x
        if reduction != "batchmean":
            return self._loss(terms, reduction, input, target)
        return self._loss(terms / max(len(terms) if terms.ndim else 1, 1), "sum", input, target)
