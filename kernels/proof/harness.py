"""Runs cases, and reads their findings back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import COMPLEX128, AnyArray, Packed
from ..runtime.kernel import Kernel, run
from ..runtime.launch import Launch
from ..runtime.target import Dialect, Order, Target
from .case import Case, Expected, Result, Status
from .device import POISONS, StatusTable, run_guarded
from .samples import from_host, host

_ORDERS: tuple[Order, ...] = ("forward", "reverse")
_NUMPY_FLOATS = {
    mx.float16: np.float16,
    mx.bfloat16: np.float32,
    mx.float32: np.float32,
    mx.complex64: np.complex64,
    mx.float64: np.float64,
    COMPLEX128: np.complex128,
}


class _Incomparable(Exception):
    """The candidate's outputs and the control's differ in number, shape or dtype."""


def prove(target: Target, cases: Iterable[Case], *, explains: bool = False) -> list[Result]:
    """Run each case on `target`. The findings of 4,096 cases come back in one read.

    One that `explains` keeps all outputs until then, to show the values of a mismatch.
    """
    batches: list[tuple[StatusTable, list[_Trial]]] = []
    for number, case in enumerate(cases):
        if (slot := number % StatusTable.SLOTS) == 0:
            batches.append((StatusTable(target), []))
        table, trials = batches[-1]
        trials.append(_Trial(case.name, target, table, slot, explains))
        trials[-1].run(case)
    return [
        trial.result(*findings)
        for table, trials in batches
        for trial, findings in zip(trials, table.read(), strict=False)
    ]


@dataclass(slots=True)
class _Trial:
    """What the host knows of a case while its findings are still on the device."""

    name: str
    target: Target
    table: StatusTable
    slot: int
    explains: bool
    #: For each output, the control's two runs and the candidate's two.
    runs: list[list[AnyArray]] = field(default_factory=list)
    other_dialect: Dialect | None = None
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    kernels: set[str] = field(default_factory=set)
    error: str | None = None

    def run(self, case: Case) -> None:
        try:
            self._compare(case)
        except _Incomparable as error:
            self.error = str(error)
        except Exception as error:  # One broken kernel must not hide the state of the others.
            self.error = f"{type(error).__name__}: {error}"

    def _compare(self, case: Case) -> None:
        candidates = [
            _as_list(
                case.candidate(self._guarding(i, Status.CANDIDATE_GUARD_TOUCHED, self.kernels))
            )
            for i in range(2)
        ]
        controls = self._run_control(case)
        if len({*map(len, controls + candidates)}) > 1 or not controls[0]:
            raise _Incomparable(f"gives {len(candidates[0])} outputs, control {len(controls[0])}")
        position = 0
        for number, runs in enumerate(zip(*controls, *candidates, strict=True)):
            given = runs[-1]
            if not isinstance(given, AnyArray):
                raise _Incomparable(f"output {number} is a {type(given).__name__}, not an array")
            arrays = [self._comparable(number, x, given) for x in runs]
            self.shapes.append(given.shape)
            self.runs += [arrays] * self.explains
            self.table.compare(self.slot, case, arrays, position)
            position += given.size

    def _run_control(self, case: Case) -> list[list[Any]]:
        if not callable(case.control):
            return [_as_list(case.control)] * 2
        launched: set[str] = set()
        first = _as_list(case.control(self._guarding(0, Status.CONTROL_GUARD_TOUCHED, launched)))
        if not launched:  # No poison went into it.
            return [first] * 2
        second = case.control(self._guarding(1, Status.CONTROL_GUARD_TOUCHED, launched))
        return [first, _as_list(second)]

    def _guarding(self, attempt: int, finding: Status, launched: set[str]) -> Target:
        """A target that poisons and guards every launch, and notes it in `launched`."""

        def intercept(kernel: Kernel, target: Target, launch: Launch) -> list[mx.array]:
            if launch.is_empty:
                return run(kernel.definition, target, launch)
            launched.add(kernel.name)
            if self.explains and launched is self.kernels:
                for dialect in kernel.definition.sources.keys() - {target.dialect}:
                    self.other_dialect = dialect
            buffers = run_guarded(kernel.definition, target, launch, POISONS[attempt])
            for buffer in buffers:
                self.table.check_guard(self.slot, buffer, finding)
            outputs = zip(buffers, launch.output_shapes, launch.output_dtypes, strict=True)
            return [buffer.payload(target, shape, dtype) for buffer, shape, dtype in outputs]

        return replace(self.target, order=_ORDERS[attempt], intercept=intercept)

    def _comparable(self, number: int, x: AnyArray | NDArray[Any], given: AnyArray) -> AnyArray:
        if isinstance(x, mx.array) and x.dtype == mx.float64:
            raise _Incomparable(f"output {number} is MLX's float64, which a GPU takes only Packed")
        if not isinstance(x, AnyArray):
            x = np.asarray(x)
            rounded = _NUMPY_FLOATS.get(given.dtype)
            if rounded is not None and x.dtype.kind == np.dtype(rounded).kind:
                with np.errstate(over="ignore", invalid="ignore"):
                    x = from_host(x.astype(rounded))
                if not isinstance(given, Packed):
                    x = mx.astype(x, given.dtype, stream=self.target.stream)
            elif x.dtype.kind in "biu":
                x = mx.array(x.copy())
        if x.shape != given.shape or not isinstance(x, AnyArray) or x.dtype != given.dtype:
            raise _Incomparable(
                f"output {number} is {given.dtype} {given.shape}, control {x.dtype} {x.shape}"
            )
        return x

    def result(self, status: Status, position: int | None) -> Result:
        output, index = (None, None) if position is None else _locate(position, self.shapes)
        wanted = found = None
        if self.runs and status == Status.MISMATCH and output is not None:
            values = [host(x)[index].item() for x in self.runs[output]]
            # The run that is further off, since a race may spoil only one.
            wanted, found = max(zip(values[:2], values[2:], strict=True), key=_distance)
        facts = status, output, index, self.error, frozenset(self.kernels)
        return Result(self.name, *facts, wanted, found, self.other_dialect)


def _distance(pair: tuple[Any, Any]) -> float:
    return math.inf if math.isnan(gap := abs(pair[0] - pair[1])) else float(gap)


def _as_list(outputs: Expected) -> list[Any]:
    return list(outputs) if isinstance(outputs, Sequence) else [outputs]


def _locate(position: int, shapes: Sequence[tuple[int, ...]]) -> tuple[int, tuple[int, ...]]:
    """Positions count through all the outputs, one after another."""
    output = 0
    while position >= (size := math.prod(shapes[output])):
        position -= size
        output += 1
    return output, tuple(map(int, np.unravel_index(position, shapes[output])))
