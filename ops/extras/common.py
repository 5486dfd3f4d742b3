"""What several of the extras need."""

from __future__ import annotations

from ...core.array import Array
from ...core.checks import Verifier
from ...core.family import Family


def refuse_out(out: None) -> None:
    """`out` holds its place among NumPy's positional arguments, and takes only None."""
    if out is not None:
        raise TypeError("the out argument is not supported; assign the result instead")


def check(family: Family, op: str, result: Array, evidence: Array, verify: Verifier) -> None:
    """Verify `evidence` now, or where that would stall a GPU, when `result` is read."""
    if family._can_check_now(evidence):
        verify(evidence._host())
    else:
        family._check_later(op, result, evidence, verify)
