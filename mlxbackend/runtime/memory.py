"""How memory is used, and the controls over it. MLX keeps one allocator for the process."""

import operator
from dataclasses import dataclass

import mlx.core as mx

from .._blocks import Block, Decorating
from ..array.array import Array
from ..dispatch.family import Family
from ..dispatch.routing import forget_choices
from ..engines.mlx import evaluation, memory
from ..kernels.runtime import registry
from ..transforms.compilation import clear_compile_cache


@dataclass(frozen=True)
class MemoryInfo:
    """In bytes. The first four figures are the process's, and the last two the device's."""

    #: What computed arrays take, with those that NumPy holds for us.
    active: int
    #: What MLX has freed, and keeps for later arrays.
    cached: int
    peak: int
    #: What `set_memory_limit` chose.
    limit: int | None
    free: int | None
    total: int


@dataclass
class MemoryUse:
    #: The most bytes that the block held beyond those at its start. None until it ends.
    peak: int | None = None


def _as_bytes(function: str, count: int) -> int:
    if (count := operator.index(count)) < 0:
        raise ValueError(f"{function}: the limit must not be negative, got {count}")
    return count


class Memory(Family):
    def memory_info(self) -> MemoryInfo:
        """How memory is used now. Lazy arrays take none until they are computed."""
        processor = self._device._mlx_engine.processor
        return MemoryInfo(
            active=memory.used_bytes(),
            cached=mx.get_cache_memory(),
            peak=memory.peak_bytes(),
            limit=memory.limit,
            free=processor.free_bytes(),
            total=processor.total_bytes,
        )

    def set_memory_limit(self, limit: int | None, /) -> int | None:
        """Cap the bytes that this process's arrays take, or lift the cap. Returns the old one.

        An op whose result would pass it raises MemoryError. Ops are not lazy under a limit.
        """
        chosen = None if limit is None else _as_bytes("set_memory_limit", limit)
        previous, memory.limit = memory.limit, chosen
        return previous

    def set_cache_limit(self, limit: int, /) -> int:
        """Cap the freed bytes that MLX keeps. Returns the old cap."""
        previous = mx.set_cache_limit(_as_bytes("set_cache_limit", limit))
        if mx.get_cache_memory() > limit:  # MLX would wait for the next allocation.
            mx.clear_cache()
        return previous

    def empty_cache(self) -> None:
        """Give the memory that MLX has freed back to the system."""
        evaluation.synchronize_all()
        mx.clear_cache()

    def reset_peak_memory(self) -> None:
        """Let the peak start again from what is in use now."""
        memory.reset_peak()

    def measure_memory(self) -> Decorating[MemoryUse]:
        """Measure the peak of a block, in all threads. Work that it leaves lazy does not count."""
        return Decorating(self._measuring_memory)

    def _measuring_memory(self) -> Block[MemoryUse]:
        use, before, earlier_peak = MemoryUse(), 0, 0

        def begin() -> None:
            nonlocal before, earlier_peak
            evaluation.synchronize_all()
            before, earlier_peak = memory.used_bytes(), memory.peak_bytes()
            memory.reset_peak()

        def end() -> None:
            if use.peak is None:
                evaluation.synchronize_all()
                use.peak = max(memory.peak_bytes() - before, 0)
            memory.note_peak(earlier_peak)

        return Block(use, begin, end)

    def reset_device(self) -> None:
        """Finish all work that has started, and free the caches. Arrays stay as they are."""
        try:
            self._xp.synchronize()
        finally:
            clear_compile_cache()
            forget_choices()
            registry.clear()
            self.empty_cache()

    def is_ready(self, x: Array, /) -> bool:
        """Whether `x` is known to be computed, as after a read, `eval` or its turn in a stream."""
        return _own(x, "is_ready")._engine._is_ready(x._held)

    def shares_memory(self, a: Array, b: Array, /) -> bool:
        """Whether some element is in both arrays, so that a write to one shows in the other."""
        engine = _own(a, "shares_memory")._engine
        return engine is _own(b, "shares_memory")._engine and engine._shares_memory(a, b)


def _own(x: object, function: str) -> Array:
    if not isinstance(x, Array):
        raise TypeError(f"{function}: needs an mlxbackend array, got a {type(x).__name__}")
    return x
