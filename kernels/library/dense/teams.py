"""Launches kernels in which a team of threads takes each matrix. teams.h is the other half."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx

from ...runtime.arrays import AnyArray, ElementType, Shape, is_packed
from ...runtime.kernel import Kernel
from ...runtime.rules import batch_first, call_with_rules
from ...runtime.target import Dialect, Target
from ..common import GROUP_SIZE, SIMD_SIZE, check_size, divide_up, power_of_two_above

_THREADGROUP_BYTES: dict[Dialect, int] = {"metal": 32 << 10, "cuda": 48 << 10}
_SMALLEST_TEAM = 4


def real_part(dtype: ElementType) -> mx.Dtype:
    return mx.float64 if is_packed(dtype) else mx.float32


def over_stacks(
    target: Target, function: Callable[..., Sequence[Any]], *arrays: AnyArray
) -> tuple[Any, ...]:
    """`function`, to which all leading axes are a stack already, with its rule for `vmap`."""

    def rule(given: Any, axes: Any) -> tuple[list[Any], list[int]]:
        given, axes = (given, axes) if len(arrays_at) > 1 else ([given], [axes])
        results = over_stacks(target, function, *batch_first(target.stream, given, axes))
        return list(results), [0] * len(results)

    arrays_at = range(len(arrays))  # The rule outlives the call, so it must hold no array.
    return tuple(call_with_rules(target, lambda *xs: list(function(*xs)), *arrays, vmap=rule))


def launch_teams(
    target: Target,
    kernel: Kernel,
    x: AnyArray,
    outputs: Sequence[tuple[Shape | None, ElementType]],
    *,
    others: Sequence[AnyArray] = (),
    matrices: int = 1,
    words: Shape = (),
    **template: bool,
) -> list[Any]:
    """Each output has its shape for one matrix, or None if the kernel leaves it out.

    The workspace has room for so many `matrices`, of which the second may be square, and for two
    columns.
    """
    *stack, rows, columns = x.shape
    count, side = math.prod(stack), max(power_of_two_above(max(rows, columns)), _SMALLEST_TEAM)
    cells = (side + 1) * (matrices * side + 2)  # An odd pitch spreads a row over the banks.
    fitting = _THREADGROUP_BYTES[target.dialect] // (cells * x.itemsize)
    if side <= SIMD_SIZE and fitting:
        team, teams = side, min(2 * SIMD_SIZE // side, 1 << fitting.bit_length() - 1)
        pitch, far_cells = side + 1, 0
    else:
        team, teams, cells, pitch = GROUP_SIZE, 1, 1, rows
        widths = [
            shape[1] for shape, _ in outputs if shape and len(shape) == 2 and shape[0] == rows
        ]
        far_cells = rows * (columns + 2 + (matrices - 1) * max(widths, default=columns))
    shapes = [(1,) if shape is None else (*stack, *shape) for shape, _ in outputs]
    check_size(kernel.name, x.size, count * far_cells, *map(math.prod, shapes))
    *results, _ = kernel.launch(
        target,
        [x, *others],
        output_shapes=[*shapes, (max(count * far_cells, 1),)],
        output_dtypes=[*(dtype for _, dtype in outputs), x.dtype],
        grid=(divide_up(count, teams) * team, teams, 1),
        threadgroup=(team, teams, 1),
        template={"T": x.dtype, "TEAM": team, "TEAMS": teams, "CELLS": cells, **template},
        words=(count, rows, columns, far_cells, pitch, *words),
    )
    return results
