"""The route of a reduction, which computes its operand's chain on the way without storing it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import DType
from ...array.shapes import Shape
from ...dispatch.routes import (
    Condition,
    Route,
    ShapeCondition,
    StaticCondition,
    kernel,
)
from ...dispatch.scope import current_scope
from ...kernels.library import chain, reduce
from ...kernels.library.elementwise.formula import Formula
from ...kernels.library.elementwise.operands import Launcher
from ...kernels.runtime.arrays import AnyArray
from ...kernels.runtime.recent import Recent
from . import chains, recording
from .evaluation import lock
from .execution import wrapped
from .fusion import FITS, OUTSIDE_TRANSFORMS, is_large, unless_packed, waiting_term
from .terms import Source, Window, kernel_operands, launch_arguments

if TYPE_CHECKING:
    from ..._backend import MLXBackend
    from .engine import MLXEngine


class _Reduction:
    """One reduction, of any operand with the dtype and the shape of `x`."""

    def __init__(
        self,
        reducer: reduce.Reducer,
        engine: MLXEngine,
        x: Array,
        *,
        axis: Shape,
        keepdims: bool,
        dtype: DType | None = None,
    ) -> None:
        result = dtype or x._dtype
        element = x._dtype._mlx if result.kind in "fc" else None
        self._engine, self._purpose = engine, (reducer, axis)
        self._target = engine.processor.own_target(traced=bool(current_scope().tracers))
        self._of_stored = reduce.Reduction(reducer, axis, result._mlx, keepdims, element, False)
        # A sum rounds alike with its chain or after it. Only a large one, which is fused from the
        # start, may follow a transposed operand through memory.
        self._of_chain = self._of_stored._replace(by_rows=element is not None and not is_large(x))
        self._launchers: Recent[Launcher] = Recent()

    def once(self, x: Array) -> AnyArray:
        _, reduction, formula, sources = self._operand(x)
        return reduce.run(self._target, reduction, formula, x._shape, kernel_operands(sources))

    def __call__(self, x: Array) -> AnyArray:
        """Outside transforms."""
        form, reduction, formula, sources = self._operand(x)
        if (launch := self._launchers.get(form)) is None:
            operands = kernel_operands(sources)
            launch = reduce.prepare(self._target, reduction, formula, x._shape, operands)
            self._launchers.keep(form, launch)
        result: AnyArray = launch(*launch_arguments(sources))[0]
        return result

    def _operand(self, x: Array) -> tuple[object, reduce.Reduction, Formula, list[Source]]:
        """It starts with what tells the launches of different operands apart."""
        with lock:
            term = waiting_term(x) if x._engine is self._engine else None
            if inlined := term and chains.inline(term, self._purpose):
                habit, formula, sources = inlined
                return habit, self._of_chain, formula, sources
            source = recording.source(self._engine, x)
        form = source.strides if type(source) is Window else None
        return form, self._of_stored, chain.IDENTITY, [source]


def _pays(x: Array, *, dtype: DType | None = None, **options: Any) -> bool:
    """MLX's sums round in another order, so float32 takes ours also before its chain is fused."""
    is_float32 = (dtype or x._dtype) is dtypes.float32
    return is_large(x) or (is_float32 and recording.min_size < math.inf)


_PAYS = ShapeCondition("fusion is off, or does not pay at this size", _pays)
_HAS_WORK = ShapeCondition("there is nothing to reduce", lambda x, axis, **_: bool(axis and x.size))


def fused_reduction(reducer: reduce.Reducer, *conditions: Condition) -> Route:
    def run(xp: MLXBackend, x: Array, **options: Any) -> Any:
        return wrapped(xp, _Reduction(reducer, xp._device._mlx_engine, x, **options).once(x), (x,))

    def prepare(engine: MLXEngine, x: Array, **options: Any) -> Callable[[Array], AnyArray]:
        return _Reduction(reducer, engine, x, **options)

    takes = StaticCondition(
        "it does not take these complex numbers",
        lambda s: (
            s.dtypes[-1].kind != "c" or (s.dtypes[-1] in s.traits.packed and reducer != "Spread")
        ),
    )
    conditions = (takes, unless_packed(_PAYS), FITS, OUTSIDE_TRANSFORMS, _HAS_WORK, *conditions)
    return kernel(run, *conditions, on_arrays=True, takes_packed=True, prepare=prepare)
