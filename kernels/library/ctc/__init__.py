"""The recursion of connectionist temporal classification, with all its steps in one launch."""

import mlx.core as mx

from ...runtime.target import Target
from ..common import check_size, cooperative_kernel, float_word, group_layout

_ARRIVALS = cooperative_kernel(
    "ctc_arrivals", ["emissions", "can_skip", "is_start"], ["out"], "log_sum.h"
)
_LOSSES = cooperative_kernel(
    "ctc_losses", ["log_probs", "labels", "durations", "lengths"], ["losses", "faults"], "log_sum.h"
)

#: Two steps of them fill most of Metal's threadgroup memory.
MAX_STATES = 4000
#: Stands for the logarithm of zero, whose differences would be NaN.
NEVER = -1e30


def arrivals(
    target: Target, emissions: mx.array, can_skip: mx.array, is_start: mx.array
) -> mx.array:
    """For float32 (T, N, states) and two masks of (N, states). There are no rules."""
    check_size("ctc_loss", emissions.size)
    layout = group_layout(emissions.shape[1])
    result: mx.array = _ARRIVALS.launch(
        target,
        [emissions, can_skip, is_start],
        output_shapes=[emissions.shape],
        output_dtypes=[mx.float32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"STATES": MAX_STATES},
        words=(*emissions.shape, float_word(NEVER)),
    )[0]
    return result


def losses(
    target: Target, log_probs: mx.array, *integers: mx.array, blank: int, impossible: float
) -> tuple[mx.array, ...]:
    """For float32 (T, N, C), and int64 labels (N, L), durations and lengths. There are no rules.

    A loss that no path explains is multiplied by `impossible`. ctc_losses.h has the faults.
    """
    check_size("ctc_loss", log_probs.size)
    batch, longest = integers[0].shape
    layout = group_layout(batch)
    outputs = _LOSSES.launch(
        target,
        [log_probs, *integers],
        output_shapes=[(batch,)] * 2,
        output_dtypes=[mx.float32, mx.int32],
        grid=layout.grid,
        threadgroup=layout.threadgroup,
        template={"STATES": MAX_STATES},
        words=(*log_probs.shape, longest, blank, float_word(NEVER), float_word(impossible)),
    )
    return tuple(outputs)
