"""Checks on array values that wait until the result is read, so that a GPU never stalls."""

from dataclasses import dataclass

import mlx.core as mx

from ...array.errors import INPUT_ERRORS, prefix_op_name
from ...dispatch.family import NO_FAULT, Bounds, Verifier
from .evaluation import evaluate, host_view


@dataclass(eq=False, slots=True)
class Check:
    op: str
    #: A few lazy numbers that decide the matter, such as the least and the greatest index.
    evidence: mx.array
    #: Raises if the evidence shows bad input.
    verify: Verifier
    #: The op did nothing on bad input, so its result is sound once the error has been seen.
    harmless: bool = False
    #: The least and the greatest evidence of good input, for where no host can verify it.
    bounds: Bounds = NO_FAULT
    settled: bool = False

    def holds(self) -> mx.array:
        number = self.evidence.astype(mx.int64)
        return mx.all((number >= self.bounds[0]) & (number <= self.bounds[1]))


def settle(checks: tuple[Check, ...]) -> None:
    """Raise the error of the first check that fails."""
    evaluate(*[check.evidence for check in checks])
    for check in checks:
        if check.settled:
            continue
        try:
            check.verify(host_view(check.evidence))
        except INPUT_ERRORS as error:
            check.settled = check.harmless
            prefix_op_name(error, check.op, final=True)
            raise
        check.settled = True


def merge(first: tuple[Check, ...], second: tuple[Check, ...]) -> tuple[Check, ...]:
    return tuple(check for check in dict.fromkeys(first + second) if not check.settled)
