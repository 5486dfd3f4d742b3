"""Proofs of kernels that are launched on our arrays."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..array.array import Array
from ..dispatch.scope import changed_scope
from ..engines.devices import Device, DeviceLike, as_device
from ..engines.mlx.processor import gpu_count
from ..kernels import proof
from ..kernels.runtime.target import Target


@dataclass(frozen=True)
class Case:
    """One comparison of a candidate with a control, bit for bit unless an option loosens it."""

    name: str
    #: Launches any number of kernels, and returns an array or several. It is called twice.
    candidate: Callable[[], Any]
    #: A function like `candidate`, or the expected arrays, which may be NumPy's.
    control: Any
    _: KW_ONLY
    #: Floats may be this many representable values apart.
    ulps: int = 0
    #: Or this far apart, for sums that cancel.
    atol: float = 0.0
    #: This share of the control's size is added to `atol`.
    rtol: float = 0.0
    #: NaN and infinities are no findings in themselves, but must match.
    allow_nonfinite: bool = False


def proving_device(device: DeviceLike | None, command: str = "prove") -> Device:
    """The GPU where there is one, and else the simulator, unless one is named."""
    chosen = as_device(device or ("gpu" if gpu_count() else "sim"))
    if not chosen._is_gpu:
        raise ValueError(f"{command}: the CPU runs no kernels; use 'gpu' or 'sim'")
    return chosen


def prove(cases: Iterable[Case], device: DeviceLike | None = None) -> list[proof.Result]:
    """Run each case with poisoned and guarded outputs. Its arrays belong on the same device."""
    return proof.prove(
        proving_device(device)._mlx_engine.processor.target, map(_on_target, cases), explains=True
    )


def _on_target(case: Case) -> proof.Case:
    def launching(function: Callable[[], Any]) -> Callable[[Target], Any]:
        def run(target: Target) -> Any:
            with changed_scope(target=target):
                return _unwrapped(function())

        return run

    return proof.Case(
        case.name,
        launching(case.candidate),
        launching(case.control) if callable(case.control) else _unwrapped(case.control),
        ulps=case.ulps,
        atol=case.atol,
        rtol=case.rtol,
        allow_nonfinite=case.allow_nonfinite,
    )


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_unwrapped, value))
    return value.device._mlx_engine.unwrap(value) if isinstance(value, Array) else value
