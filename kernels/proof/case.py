"""What a proof is asked, and what it answers."""

import enum
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ..runtime.arrays import AnyArray
from ..runtime.target import Dialect, Target

Outputs: TypeAlias = AnyArray | Sequence[AnyArray]
Expected: TypeAlias = AnyArray | NDArray[Any] | Sequence[AnyArray | NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Case:
    """One comparison of a candidate with a control.

        x = np.arange(1000, dtype=np.int32)
        Case("cumsum int32", lambda t: cumulative_sum(t, mx.array(x), 0), x.cumsum(dtype=x.dtype))

    `candidate(target)` launches any number of kernels on the target that it is given, and returns
    an array or several. Each output of each launch is poisoned and guarded. It is called twice,
    with two poisons, so that a result that equals one of them is not taken for unwritten. In the
    simulator, threads run forwards the first time and backwards the second.

    `control` is the expected array or arrays, from NumPy or MLX, or a function like `candidate`
    that returns them. Shapes and dtypes must agree, except that a NumPy float is rounded to the
    candidate's kind of float. The comparison is bit for bit, unless the options below loosen it.
    float64 and complex128 are `Packed`, and their control may be a NumPy `longdouble`.

    The built-in kernels of `kernels/<module>.py` are proved by the cases that `cases()` in
    `kernels/library/<family>/cases.py` yields. A case has run before the next one is asked for.
    """

    name: str
    candidate: Callable[[Target], Outputs]
    control: Expected | Callable[[Target], Expected]
    _: KW_ONLY
    #: Floats may be this many representable values apart; -0 and 0 are one apart.
    #: For complex numbers, the unit is the ULP of the control's larger part.
    ulps: int = 0
    #: Or this far apart, for sums that cancel.
    atol: float = 0.0
    #: This share of the control's size is added to `atol`.
    rtol: float = 0.0
    #: NaN and infinities are no findings in themselves. They must match, any NaN with any other.
    allow_nonfinite: bool = False

    def __post_init__(self) -> None:
        if not callable(self.candidate):
            raise TypeError(f"case {self.name}: the candidate must be a function of a target")
        if not 0 <= self.ulps < 2**32 or not all(
            0 <= one < math.inf for one in (self.atol, self.rtol)
        ):
            raise ValueError(
                f"case {self.name}: tolerances must be finite and not negative, "
                f"got ulps={self.ulps}, atol={self.atol} and rtol={self.rtol}"
            )


class Status(enum.IntFlag):
    """The findings of a case. proof_compare.h sets the first five."""

    CONTROL_UNWRITTEN = 1 << 0
    CONTROL_NONFINITE = 1 << 1
    CANDIDATE_UNWRITTEN = 1 << 2
    CANDIDATE_NONFINITE = 1 << 3
    MISMATCH = 1 << 4
    CONTROL_GUARD_TOUCHED = 1 << 5
    CANDIDATE_GUARD_TOUCHED = 1 << 6


@dataclass(frozen=True, slots=True)
class Result:
    name: str
    status: Status
    #: Which output holds the first bad element, and that element's index in it.
    output: int | None
    index: tuple[int, ...] | None
    #: Why nothing could be compared: an exception, or shapes or dtypes that differ.
    error: str | None
    #: The names of the kernels that the candidate launched.
    kernels: frozenset[str]
    #: The control's and the candidate's value at the first bad element, if that is a mismatch.
    wanted: complex | None = None
    found: complex | None = None
    #: The dialect in which those kernels also have a source, and which this device does not run.
    unchecked: Dialect | None = None

    @property
    def passed(self) -> bool:
        return not self.status and self.error is None

    def __str__(self) -> str:
        findings = [str(flag.name).lower().replace("_", " ") for flag in self.status]
        if self.index is not None:
            findings.append(f"first at index {self.index} of output {self.output}")
        if self.wanted is not None:
            findings.append(f"wanted {self.wanted!r}, found {self.found!r}")
        if self.error is not None:
            findings.append(self.error)
        text = f"{self.name}: {', '.join(findings) or 'ok'}"
        names = {"metal": "Metal", "cuda": "CUDA"}
        return (
            f"{text}; the {names[self.unchecked]} source is unchecked" if self.unchecked else text
        )
