"""Keeps a GPU busy while Python runs ahead of it, but not too far ahead."""

import mlx.core as mx

from ...dispatch.scope import current_scope
from ...kernels.runtime.arrays import AnyArray, bits_of
from .evaluation import lock, start, synchronize
from .memory import LARGE_BYTES
from .processor import Processor

#: A GPU starts an op on this many bytes at once. Below it, ops gain more from sharing a launch.
EAGER_BYTES = 16 << 20
#: Lazy work is started when its cost passes this: one for each op in the longest chain, and one
#: for each thousandth of a budget of bytes that the chain will allocate.
MAX_COST = 1000
#: For each stream that may be running, the least memory in use since it last was idle.
_floors: dict[mx.Stream, int] = {}


def cost_of(nbytes: int, processor: Processor) -> int:
    if nbytes <= 0xFFFF:
        return 1
    # On the CPU, laziness gains nothing on large arrays, and a failed allocation is a crash.
    budget = processor.budget_bytes // 16 if processor.is_gpu else LARGE_BYTES
    return 1 + nbytes * MAX_COST // budget


def host_bytes_of(cost: int) -> int:
    """The most that work of this cost allocates on the CPU."""
    return min(cost, MAX_COST) * LARGE_BYTES // MAX_COST


def run_ahead(data: AnyArray, processor: Processor, stream: mx.Stream) -> bool:
    """Start to compute `data`, unless a trace needs its graph or it has to wait for its turn."""
    scope = current_scope()
    if (
        not processor.is_gpu
        or scope.trace
        or scope.in_rule
        or (scope.stream and scope.stream.tasks)
    ):
        return False
    with lock:
        start(bits_of(data))
        # Work that waits in the queue holds its operands and its results.
        active = mx.get_active_memory()
        floor = _floors[stream] = min(_floors.get(stream, active), active)
        if active - floor > processor.budget_bytes // 8:
            drain()
    return True


def drain() -> None:
    """Wait for all the work that was started ahead."""
    with lock:
        while _floors:
            synchronize(_floors.popitem()[0])
