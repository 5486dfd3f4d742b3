"""Connectionist temporal classification.

A target of L labels has 2L + 1 states: the labels, and a blank before, between and after them. At
each step a path stays, moves on by one, or skips a blank between two labels that differ. After the
end of its input, every path rests in the last blank, so all of a batch have one length.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...dispatch.family import Family, op
from ...dispatch.routes import FLOAT32, UNTRACED, ShapeCondition, composite, kernel
from ...dispatch.routing import Op, TupleOp
from ...dispatch.scope import ABSTRACT
from ...engines.mlx.gradients import with_vjp
from ...kernels.library import ctc
from ...kernels.library.ctc import NEVER
from .common import (
    UNBATCHED,
    floats,
    integer,
    kernel_takes,
    looked_up,
    require_integers,
    require_ndim,
    widened,
)
from .losses import Reduction, reduced

if TYPE_CHECKING:
    from ..._backend import MLXBackend


def _arrivals_by_step(xp: MLXBackend, emissions: Array, can_skip: Array, is_start: Array) -> Array:
    edge = xp.full((emissions.shape[1], 2), NEVER, dtype=emissions.dtype)
    steps = [xp.where(is_start, xp.zeros_like(emissions[0]), NEVER)]
    for emitted in emissions[:-1]:
        scores = xp.concat([edge, steps[-1] + emitted], axis=1)
        skipping = xp.where(can_skip, scores[:, :-2], NEVER)
        steps.append(xp.logaddexp(xp.logaddexp(scores[:, 2:], scores[:, 1:-1]), skipping))
    return xp.stack(steps)


def _suits_kernel(emissions: Array, *masks: Array) -> bool:
    return emissions.shape[2] <= ctc.MAX_STATES and kernel_takes(emissions.size)


#: For (T, N, states), the log-probability of reaching each state before it emits.
_arrivals = Op(
    "nn.ctc_arrivals",
    kernel(
        ctc.arrivals,
        FLOAT32,
        ShapeCondition("a target is too long", _suits_kernel),
        UNBATCHED,
        differentiable=False,
    ),
    composite(_arrivals_by_step),
).run


def _from_start(xp: MLXBackend, emissions: Array, can_skip: Array) -> Array:
    is_start = xp.broadcast_to(xp.arange(can_skip.shape[1]) < 2, can_skip.shape)
    return _arrivals(xp, emissions, can_skip, is_start)


def _log_likelihood(emissions: Array, can_skip: Array, is_last: Array) -> Array:
    xp = emissions._backend
    ends = _from_start(xp, emissions, can_skip)[-1]
    return xp.sum(xp.where(is_last, ends, 0), axis=1)


def _pull_back(inputs: tuple[Array, ...], total: Array, pulled: Array) -> list[Array | None]:
    """The share of all paths that pass through each state. Autodiff would be quadratic in T."""
    (emissions, can_skip, is_last), xp = inputs, total._backend
    before = _from_start(xp, emissions, can_skip)
    can_skip_back = xp.roll(can_skip, -2, axis=1)[:, ::-1]
    after = _arrivals(xp, emissions[::-1, :, ::-1], can_skip_back, is_last[:, ::-1])[::-1, :, ::-1]
    shares = xp.where(total[:, None] > NEVER / 2, before + emissions + after - total[:, None], 0)
    return [xp.exp(shares) * pulled[:, None], None, None]


def _losses_by_arrivals(
    xp: MLXBackend,
    x: Array,
    labels: Array,
    durations: Array,
    lengths: Array,
    *,
    blank: int,
    impossible: float,
) -> tuple[Array, Array]:
    (steps, batch, classes), longest = x.shape, labels.shape[1]
    is_used = xp.arange(longest) < lengths
    is_label = (labels >= 0) & (labels < classes) & (labels != blank)
    states = xp.full((batch, 2 * longest + 1), blank)
    states[:, 1::2] = xp.where(is_used & is_label, labels, blank)
    numbers = xp.arange(states.shape[1])
    can_skip = (states != xp.roll(states, 2, axis=1)) & (numbers >= 2)
    is_last = numbers == 2 * lengths
    emissions = xp.maximum(looked_up(xp.concat([x, x[:1]]), states[None]), NEVER)
    at_rest = xp.where(is_last, xp.zeros((), dtype=x.dtype), NEVER)
    emissions = xp.where(xp.arange(steps + 1)[:, None, None] < durations, emissions, at_rest)
    losses = -with_vjp(_log_likelihood, _pull_back, [emissions, can_skip, is_last])
    # As a factor, infinity reaches the gradient too.
    losses = losses * xp.where(losses > -NEVER / 2, xp.asarray(impossible, dtype=x.dtype), 1)

    faults = xp.astype(xp.any(is_used & ~is_label, axis=1, keepdims=True), dtypes.int32)
    faults = xp.where((durations < 0) | (durations > steps), 2, faults)
    return losses, xp.where((lengths < 0) | (lengths > longest), 3, faults).ravel()


def _suits_one_kernel(x: Array, labels: Array, *others: Array, **options: object) -> bool:
    return 2 * labels.shape[1] < ctc.MAX_STATES and kernel_takes(x.size, labels.size)


#: Each item's loss, and its greatest fault: 3 for its length, 2 for its duration, 1 for a label.
_losses = TupleOp(
    "nn.ctc_losses",
    kernel(
        ctc.losses,
        FLOAT32,
        UNTRACED,
        ShapeCondition("a target is too long, or all are empty", _suits_one_kernel),
    ),
    composite(_losses_by_arrivals),
).run


class CTC(Family):
    def _lengths(self, name: str, lengths: Array | Sequence[int] | int, batch: int) -> Array:
        values = self._xp.asarray(lengths).ravel()
        if len(values) != batch:
            raise ValueError(f"{name} must have {batch} elements, got {len(values)}")
        require_integers(name, values)
        return self._cast(values, dtypes.int64)[:, None]

    def _padded_labels(self, targets: Array, lengths: Array) -> tuple[Array, Array]:
        """(N, L) labels from all in one line, and whether `lengths` fit them."""
        xp = self._xp
        count = len(targets)
        longest = count if lengths._tracers & ABSTRACT else min(int(xp.max(lengths)), count)
        places = xp.cumulative_sum(lengths, axis=0) - lengths + xp.arange(longest)
        labels = xp._take_unchecked(targets, xp.clip(places, 0, count - 1), 0)
        return labels, xp.all(lengths >= 0) & (xp.sum(lengths) == count)

    @op
    def ctc_loss(
        self,
        log_probs: Array,
        targets: Array,
        input_lengths: Array | Sequence[int] | int,
        target_lengths: Array | Sequence[int] | int,
        blank: int = 0,
        reduction: Reduction = "mean",
        zero_infinity: bool = False,
    ) -> Array:
        """The negative log-likelihood of `targets` under any alignment with (T, N, C).

        `targets` is (N, L), or all of them in one line. A mean divides each loss by its target's
        length first. An input that is too short has an infinite loss, or 0 with `zero_infinity`.
        """
        xp = self._xp
        require_ndim("log_probs", log_probs, 2, 3)
        require_ndim("targets", targets, 1, 2)
        require_integers("targets", targets)
        x = widened(floats(self, log_probs=log_probs)[0])
        x, targets = (x, targets) if x.ndim == 3 else (x[:, None], targets.reshape(1, targets.size))
        steps, batch, classes = x.shape
        if not x.size or (targets.ndim == 2 and len(targets) != batch):
            raise ValueError(f"log_probs {x.shape} and targets {targets.shape} make no batch")
        blank = integer("blank", blank)
        if not 0 <= blank < classes:
            raise ValueError(f"blank must be one of the {classes} classes, got {blank}")
        durations = self._lengths("input_lengths", input_lengths, batch)
        lengths = self._lengths("target_lengths", target_lengths, batch)
        labels, lengths_fit = self._cast(targets, dtypes.int64), None
        if targets.ndim == 1:
            labels, lengths_fit = self._padded_labels(labels, lengths)
        impossible = 0.0 if zero_infinity else math.inf
        losses, faults = _losses(
            xp, x, labels, durations, lengths, blank=blank, impossible=impossible
        )
        if reduction == "mean":
            losses = losses / xp.maximum(xp.astype(lengths[:, 0], x.dtype), 1)
        loss = reduced(losses.reshape(log_probs.shape[1:-1]), reduction)

        complaints = {
            1: f"targets must be among the {classes} classes, and not blank",
            2: f"input_lengths must be from 0 to {steps}",
            3: f"target_lengths do not fit targets of shape {targets.shape}",
        }

        def verify(fault: HostArray) -> None:
            if fault:
                raise ValueError(complaints[int(fault)])

        worst = xp.max(faults)
        worst = worst if lengths_fit is None else xp.where(lengths_fit, worst, 3)
        self._check("nn.ctc_loss", loss, worst, verify)
        return self._cast(loss, log_probs.dtype)
