"""Losses of classification."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...array.shapes import require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import (
    FLOAT32,
    ON_GPU,
    UNTRACED,
    ShapeCondition,
    composite,
    host,
    kernel,
    native,
)
from ...dispatch.routing import Op, TupleOp
from ...dispatch.scope import DIFFERENTIATED
from ...kernels.library import normalization
from . import host_training
from .common import (
    UNLESS_TUNED,
    floats,
    integer,
    kernel_takes,
    looked_up,
    require_integers,
    require_probability,
    require_shape,
    widened,
)

if TYPE_CHECKING:
    from ..._backend import MLXBackend

Reduction: TypeAlias = Literal["mean", "sum", "none"]


def reduced(losses: Array, reduction: Reduction) -> Array:
    xp = losses._backend
    require_choice("reduction", reduction, "mean", "sum", "none")
    if reduction == "none":
        return losses
    return xp.sum(losses) if reduction == "sum" else xp.mean(losses)


def _negative_at(log_probs: Array, labels: Array) -> Array:
    return -looked_up(log_probs, labels[..., None])[..., 0]


def _read_labels(
    target: mx.array, *, classes: int, ignore_index: int, stream: mx.Stream
) -> tuple[mx.array, ...]:
    """Labels that are safe to look up, which of them count, and which are classes or ignored."""
    counts = mx.not_equal(target, mx.array(ignore_index, mx.int64), stream=stream)
    labels = mx.clip(target, 0, classes - 1, stream=stream)
    is_bad = mx.logical_and(counts, mx.not_equal(labels, target, stream=stream), stream=stream)
    return labels, counts, mx.logical_not(is_bad, stream=stream)


def _read_labels_numpy(
    target: HostArray, *, classes: int, ignore_index: int
) -> tuple[HostArray, ...]:
    counts, labels = target != ignore_index, np.minimum(np.maximum(target, 0), classes - 1)
    return labels, counts, ~counts | (labels == target)


def _cross_entropy_mlx(logits: mx.array, labels: mx.array, *, stream: mx.Stream) -> mx.array:
    """MLX subtracts a logit from the row's logsumexp, which cancels unless both are near zero."""
    greatest = mx.max(mx.stop_gradient(logits, stream=stream), -1, keepdims=True, stream=stream)
    shifted = mx.subtract(logits, greatest, stream=stream)
    return mx.fast.cross_entropy(shifted, labels, stream=stream)


_OF_ROWS = ShapeCondition(
    "it is for a batch of rows", lambda x, labels: x.ndim > 1 and kernel_takes(x.size)
)


def _mean_cross_entropy(
    xp: MLXBackend, logits: Array, target: Array, *, ignore_index: int
) -> Array:
    options = (target, None, ignore_index, 0)
    return xp.nn._of_labels("nn.cross_entropy", logits, xp.nn._cross_entropy, *options, "mean")


class Losses(Family):
    _read_labels = TupleOp("nn.read_labels", native(_read_labels), host(_read_labels_numpy))
    #: The loss of each row of logits.
    _cross_entropy = Op(
        "nn.cross_entropy",
        kernel(normalization.cross_entropy, FLOAT32, UNTRACED, _OF_ROWS, UNLESS_TUNED),
        native(_cross_entropy_mlx, ON_GPU, _OF_ROWS),
        host_training.CROSS_ENTROPY,
        composite(lambda xp, x, labels: _negative_at(xp.nn.log_softmax(x, -1), labels)),
    )
    #: The sum of the terms that count, over the sum of all weights.
    _weighted_mean = Op(
        "nn.weighted_mean",
        host_training.WEIGHTED_MEAN,
        composite(
            lambda xp, terms, weights, counts: xp.sum(xp.where(counts, terms, 0)) / xp.sum(weights)
        ),
    )
    #: The usual loss as one op, for the CPU. A GPU has a plan for the steps of the composite.
    _mean_cross_entropy = Op(
        "nn.mean_cross_entropy", host_training.MEAN_CROSS_ENTROPY, composite(_mean_cross_entropy)
    )

    def _classes_last(self, input: Array, weight: Array | None) -> tuple[Array, Array | None]:
        input, weight = floats(self, input=input, weight=weight)
        if not input.ndim or not input.shape[:2][-1]:
            raise ValueError(f"input must be (C,) or (N, C, ...) with classes, got {input.shape}")
        scores = widened(input) if input.ndim <= 2 else self._xp.moveaxis(widened(input), 1, -1)
        require_shape("weight", weight, scores.shape[-1:])
        return scores, weight

    def _of_labels(
        self,
        name: str,
        scores: Array,
        loss_of: Callable[[Array, Array], Array],
        target: Array,
        weight: Array | None,
        ignore_index: int,
        smoothing: float,
        reduction: Reduction,
    ) -> Array:
        xp, classes = self._xp, scores.shape[-1]
        require_integers("target", target)
        require_shape("target", target, scores.shape[:-1])
        labels, counts, is_sound = self._read_labels(
            self._cast(target, dtypes.int64), classes=classes, ignore_index=ignore_index
        )
        if self._device._is_gpu and scores._tracers & DIFFERENTIATED:
            # MLX's gradient of a row is NaN if its label's logit is -inf, even if it is ignored.
            labels = xp.where(counts, labels, xp.argmax(scores, axis=-1))
        terms, weights = loss_of(scores, labels), xp.astype(counts, scores.dtype)
        if weight is not None:
            weights = weights * xp._take_unchecked(weight, labels, 0)
            terms = terms * weights
        if smoothing:
            log_probs = xp.nn.log_softmax(scores, -1)
            uniform = xp.mean(log_probs if weight is None else log_probs * weight, axis=-1)
            terms = (1 - smoothing) * terms - smoothing * uniform
        if reduction == "mean":
            loss = self._weighted_mean(terms, weights, counts)
        else:
            loss = reduced(xp.where(counts, terms, 0), reduction)
        error = IndexError(f"target holds a label that is none of the {classes} classes")
        return self._require(name, loss, is_sound, error)

    @op
    def cross_entropy(
        self,
        input: Array,
        target: Array,
        weight: Array | None = None,
        *,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
        label_smoothing: float = 0.0,
    ) -> Array:
        """The loss of logits (N, C, ...) against labels (N, ...) or probabilities (N, C, ...)."""
        xp = self._xp
        require_probability("label_smoothing", label_smoothing)
        ignore_index = integer("ignore_index", ignore_index)
        logits, weight = self._classes_last(input, weight)
        is_usual = weight is None and not label_smoothing and reduction == "mean"
        if is_usual and target.dtype.kind != "f" and logits._tracers and not self._device._is_gpu:
            loss = self._mean_cross_entropy(logits, target, ignore_index=ignore_index)
        elif target.dtype.kind != "f":
            options = (target, weight, ignore_index, label_smoothing, reduction)
            loss = self._of_labels("nn.cross_entropy", logits, self._cross_entropy, *options)
        else:
            require_shape("a target of probabilities", target, input.shape)
            shares = self._classes_last(target, None)[0]
            shares = shares * (1 - label_smoothing) + label_smoothing / logits.shape[-1]
            terms = xp.nn.log_softmax(logits, -1) * (shares if weight is None else shares * weight)
            loss = reduced(-xp.sum(terms, axis=-1), reduction)
        return self._cast(loss, input.dtype)

    @op
    def nll_loss(
        self,
        input: Array,
        target: Array,
        weight: Array | None = None,
        *,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> Array:
        """The loss of log-probabilities (N, C, ...) against labels (N, ...)."""
        log_probs, weight = self._classes_last(input, weight)
        options = (target, weight, integer("ignore_index", ignore_index), 0, reduction)
        loss = self._of_labels("nn.nll_loss", log_probs, _negative_at, *options)
        return self._cast(loss, input.dtype)
