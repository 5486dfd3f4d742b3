"""Where a decomposition runs: on the GPU, or with LAPACK on the CPU.

Without CUDA's libraries, large spectra, and large matrices of any dtype but float32, stay with
LAPACK, which on a Mac shares the GPU's memory and has matrix units.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ...array.array import Array
from ...array.dtypes import float32
from ...dispatch.routes import (
    ON_GPU,
    CallCondition,
    Condition,
    Route,
    ShapeCondition,
    Situation,
    StaticCondition,
    composite,
)
from ...dispatch.scope import ABSTRACT, current_scope
from .methods.common import BLOCK, PANEL, count_of
from .methods.spectral import suits_kernel

#: Multiply-adds. Below the first, LAPACK is done before a launch would be. From the second on, the
#: products of a blocked method make up for its many launches.
_TRIVIAL_WORK, _BLOCKED_WORK = 32**3, 1024**3
_MANY_MATRICES = 32


def _work(x: Array, *others: Array) -> int:
    return max([x.size, *[one.size for one in others]]) * min(x.shape[-2:])


def _is_small(x: Array) -> bool:
    return min(x.shape[-2:]) <= PANEL and max(x.shape[-2:]) <= BLOCK


def _is_substantial(x: Array, *others: Array, **options: Any) -> bool:
    return count_of(x) >= _MANY_MATRICES or _work(x, *others) > _TRIVIAL_WORK


def _lacks_libraries(situation: Situation, is_float32: bool) -> bool:
    return not situation.traits.has_libraries and (situation.dtype is float32) == is_float32


def _unless_lapack_wins(large_float32_gains: Callable[..., bool]) -> list[Condition]:
    advice = partial(ShapeCondition, advisory=True)
    return [
        advice(
            "the CPU's LAPACK is faster for this dtype at this size",
            lambda x, *_, **__: _is_small(x),
            partial(_lacks_libraries, is_float32=False),
        ),
        advice(
            "the CPU's LAPACK is faster at this size",
            lambda x, *others, **_: _is_small(x) or large_float32_gains(x, *others),
            partial(_lacks_libraries, is_float32=True),
        ),
    ]


def _is_tall(x: Array) -> bool:
    return max(x.shape[-2:]) >= 16 * min(x.shape[-2:]) and x.size >= 1 << 18


def _factoring_gains(x: Array, *others: Array) -> bool:
    return _work(x, *others) >= _BLOCKED_WORK or count_of(x) >= _MANY_MATRICES or _is_tall(x)


def _spectrum_gains(x: Array, *others: Array) -> bool:
    return suits_kernel(count_of(x), *x.shape[-2:]) or _is_tall(x)


def _unless_trivial(applies: Callable[[Situation], bool]) -> Condition:
    reason = "NumPy is faster on a few small matrices"
    return ShapeCondition(reason, _is_substantial, applies, advisory=True)


#: On CUDA, even the smallest costs less than the copies to the host and back.
FACTORING = [
    *_unless_lapack_wins(_factoring_gains),
    _unless_trivial(lambda s: not (s.traits.has_libraries or s.tracers & ABSTRACT)),
]
SPECTRUM = [
    *_unless_lapack_wins(_spectrum_gains),
    _unless_trivial(lambda s: not s.tracers & ABSTRACT),
    ShapeCondition(
        "NumPy is done before the GPU's many launches would be",
        lambda x, *_, **__: _spectrum_gains(x) or _work(x) > BLOCK**3,
        lambda s: not s.tracers & ABSTRACT,
        advisory=True,
    ),
    CallCondition(
        "under compile and vmap, the CPU's LAPACK is faster than one threadgroup",
        lambda x, *_, **__: _is_small(x) or _spectrum_gains(x) or current_scope().forbids_fallback,
        applies=lambda s: bool(s.tracers & ABSTRACT),
        advisory=True,
    ),
]

NOT_EMPTY = ShapeCondition("an array is empty", lambda *xs, **_: all(x.size for x in xs))
_RUNS_KERNELS = StaticCondition(
    "the simulator cannot run under compile or vmap",
    lambda s: not (s.traits.has_cpu_code and s.tracers & ABSTRACT),
)


def on_gpu(run: Callable[..., Any], advice: list[Condition], differentiable: bool = False) -> Route:
    return composite(run, ON_GPU, _RUNS_KERNELS, NOT_EMPTY, *advice, differentiable=differentiable)
