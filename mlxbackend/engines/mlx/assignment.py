"""Chooses how `view[...] = value` changes a storage that MLX holds.

MLX gives a kernel no way to own an operand's buffer. Its own update works in place, unless lazy
work still reads the array. So that is for small parts of large arrays, and our kernels are for
writes beside which a copy costs little.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...array.array import Array
from ...dispatch.scope import current_scope
from ...kernels.library.chain import patches
from ...kernels.runtime.arrays import AnyArray, bits_of
from . import chains, recording, views, writes
from .evaluation import evaluate, synchronize
from .processor import Processor
from .storage import Storage, View
from .terms import Term, kernel_operands, launch_arguments
from .transfer import dense
from .writes import Writes

if TYPE_CHECKING:
    from .engine import MLXEngine

#: Roughly how much a processor copies in the time that one wait for it takes.
_CPU_WAIT_BYTES, _GPU_WAIT_BYTES = 512 << 10, 32 << 20


def into_view(engine: MLXEngine, x: Array, value: Array) -> None:
    """For a view that is not empty, of a storage that is not lent. Hold the lock."""
    view, given, processor = x._held, value._held, engine.processor
    storage: Storage = view.storage
    scope = current_scope()
    if value._engine is engine and not (scope.trace or storage.tracers or given.storage.tracers):
        term = given.waiting if type(given) is Storage else None
        if term and (patched := _patched(view, term, processor)) is not None:
            storage.become(Storage(patched, [storage, given]))
            return storage.add_result(processor)
        if scope.is_plain and (waiting := _with_waiting_write(engine, x, value)):
            storage.become(Storage(waiting, [storage, given.storage]))
            if waiting.is_full:
                storage.unfused()
            return storage.add_work(value._nbytes, processor)
    value._engine._note_use(given)
    new = engine.unwrap(value)
    if _would_copy(x, processor):
        # The value may come from such a slice, as in `x[i] += 1`. This lets go of it.
        evaluate(bits_of(new := dense(new, processor.stream)))
        synchronize(processor.stream)
    data = views.write(view.layout, storage.to_mlx(processor), new, processor)
    storage.become(Storage(data, engine.storages([x, value])))
    del data, new  # A second handle would stop MLX from updating in place.
    # Not started at once: MLX copies an array that running work still holds.
    storage.add_work(value._nbytes, processor)


def _patched(view: View, term: Term, processor: Processor) -> AnyArray | None:
    """All of the storage after the write, from the kernel of the term's chain, if that is due."""
    storage, layout = view.storage, view.layout
    is_copied_anyway = storage.has_live_slice and storage.data.nbytes <= writes.COPIED_BYTES
    block = (layout.share >= 0.5 or is_copied_anyway) and layout.block
    if not (block and (inlined := chains.inline(term, layout.base))):
        return None
    habit, formula, sources = inlined
    old, target = storage.to_mlx(processor), processor.own_target()
    if habit.launcher is None or target is not term.step.target:
        operands, is_unrolled = kernel_operands(sources), not term.step.alone
        launch = patches.prepare(target, old, formula, term.shape, operands, is_unrolled)
        habit.launcher = launch if target is term.step.target else None
    else:
        launch = habit.launcher
    inputs, words = launch_arguments(sources)
    result: AnyArray = launch([*inputs, bits_of(old)], [*words, *block])[0]
    return result


def _with_waiting_write(engine: MLXEngine, x: Array, value: Array) -> Writes | None:
    storage, layout, processor = x._held.storage, x._held.layout, engine.processor
    if not (recording.is_on(engine) and writes.can_wait(layout, x._dtype.itemsize)):
        return None
    if (values := _values_for_later(engine, value)) is None or _would_copy(x, processor):
        return None
    old = storage.data if type(storage.data) is Writes else storage.to_mlx(processor)
    return Writes(old, layout, values, processor)


def _values_for_later(engine: MLXEngine, value: Array) -> Any:
    if value._held.layout:
        window = recording.window(engine, value)
        return window if window and writes.can_take(window) else None
    if term := value._held.waiting:
        return term.arguments[0] if term.step.only_reads else term
    return engine.unwrap(value)


def _would_copy(x: Array, processor: Processor) -> bool:
    """Whether a pending slice may make MLX copy a large storage to change a small part.

    A loop that reads and writes rows would then be quadratic.
    """
    storage: Storage = x._held.storage
    if not storage.has_live_slice or storage.tracers or current_scope().trace:
        return False
    wait = _GPU_WAIT_BYTES if processor.is_gpu else _CPU_WAIT_BYTES
    return storage.data.nbytes > wait + 8 * x._nbytes
