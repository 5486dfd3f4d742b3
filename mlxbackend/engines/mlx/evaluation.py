"""The streams that all threads share, and the one door through which lazy work is finished."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import mlx.core as mx
import numpy as np

from ..._blocks import new_lock
from ...dispatch.scope import DIFFERENTIATED, current_scope
from ...kernels.runtime.mlx_internals import is_out_of_memory

#: MLX's default streams belong to one thread each. Ours belong to none, so one thread at a time
#: may evaluate on them. Writes to arrays hold this lock too.
lock = new_lock()

R = TypeVar("R")
#: The kind and the index of one of MLX's devices.
Place: TypeAlias = tuple[str, int]

_streams: list[mx.Stream] = []
_shared: dict[Place, mx.Stream] = {}
_spare: dict[Place, list[mx.Stream]] = {}
_forked_with_streams = False

# MLX multiplies float32 matrices in TF32, with errors near 3e-4, unless told otherwise: on CUDA,
# and on Apple's GPUs that have matrix units.
if "MLX_ENABLE_TF32" not in os.environ:
    mx.config.update("MLX_ENABLE_TF32", 0)
# On Metal, Winograd's 3 x 3 convolution is off by 6% in bfloat16, and a NaN spoils 6 x 6 pixels.
if "MLX_CONV_WINOGRAD" not in os.environ:
    mx.config.update("MLX_CONV_WINOGRAD", 0)
# On CUDA, MLX raises once a program has launched some hundreds of different graphs.
mx.config.update("MLX_ENABLE_CACHE_THRASHING_CHECK", 0)


def unlocked(function: Callable[..., R], *args: Any) -> R:
    """Run users' code that MLX calls back, which may wait for another thread, without the lock."""
    if not lock._is_owned():  # type: ignore[attr-defined]
        return function(*args)
    try:
        lock.release()
        return unlocked(function, *args)
    finally:
        lock.acquire()


def shared_stream(place: Place) -> mx.Stream:
    """The stream on which the CPU or one GPU runs by default."""
    with lock:
        require_unforked()
        if place not in _shared:
            _shared[place] = take_stream(place)
        return _shared[place]


def take_stream(place: Place) -> mx.Stream:
    """A stream that nothing else uses. MLX cannot destroy one, so those given back are reused."""
    with lock:
        require_unforked()
        if spare := _spare.get(place):
            return spare.pop()
        device = mx.Device(mx.gpu if place[0] == "gpu" else mx.cpu, place[1])
        _streams.append(mx.new_thread_unsafe_stream(device))
        return _streams[-1]


def give_back_stream(place: Place, stream: mx.Stream) -> None:
    _spare.setdefault(place, []).append(stream)


def evaluate(*arrays: mx.array) -> None:
    """Compute `arrays` and wait for them."""
    scope = current_scope()
    run = _evaluate_keeping_graph if scope.tracers & DIFFERENTIATED or scope.in_rule else mx.eval
    # MLX waits on the stream of the first that is lazy, and a GPU's refuses to wait for float64.
    if len(arrays) > 1 and (wide := [x for x in arrays if x.dtype == mx.float64]):
        _submit(run, wide)
        arrays = tuple(x for x in arrays if x.dtype != mx.float64)
    _submit(run, arrays)


def _evaluate_keeping_graph(arrays: Any) -> None:
    """MLX cuts the graph behind what an inner `grad` has seen, so an outer one would give zeros.

    It keeps every graph only while a gradient rule runs, so this evaluates inside one.
    """

    def rule(primal: mx.array, cotangent: mx.array, output: mx.array) -> mx.array:
        mx.eval(arrays)
        return cotangent

    identity = mx.custom_function(lambda x: x)
    identity.vjp(rule)
    mx.vjp(identity, [mx.array(0.0)], [mx.array(0.0)])


def start(*arrays: Any) -> None:
    """Begin to compute `arrays`, which frees the graph behind them."""
    _submit(mx.async_eval, arrays)


def wait_beside(arrays: list[mx.array], stream: mx.Stream) -> None:
    """Compute arrays of the kind of device that `stream` is on, while other threads evaluate too.

    Waiting changes an array, so this waits for a marker that no other thread sees.
    """
    with lock:
        start(arrays)
        marker = mx.depends([mx.zeros((4,), stream=stream)], arrays)
        start(marker)
    mx.eval(marker)


def synchronize(stream: mx.Stream) -> None:
    """Wait for all the work that has begun on `stream`."""
    _submit(mx.synchronize, stream)


def synchronize_all() -> None:
    with lock:
        for stream in _streams:
            synchronize(stream)


def host_view(computed: Any) -> np.ndarray[Any, Any]:
    """NumPy's read-only view of an MLX array. Unlike `np.asarray`'s, it keeps the buffer alive."""
    view = np.from_dlpack(computed, device="cpu")  # Unasked, MLX on a Mac exports a Metal buffer.
    view.flags.writeable = False
    return view


def require_unforked() -> None:
    if _forked_with_streams:
        raise RuntimeError(
            "MLX's worker threads do not survive fork(), and this process was forked from one that"
            " had used them. Start workers with multiprocessing.get_context('spawn')."
        )


def _submit(action: Callable[[Any], None], subject: Any) -> None:
    require_unforked()
    with lock:
        try:
            action(subject)
        except RuntimeError as error:
            raise_if_out_of_memory(error)
            raise


def raise_if_out_of_memory(error: RuntimeError) -> None:
    """For an error of MLX's. Metal also limits the size and the number of buffers."""
    if is_out_of_memory(error):
        raise MemoryError(f"the device is out of memory: {error}") from error


def _after_fork_in_child() -> None:
    global _forked_with_streams
    _forked_with_streams = bool(_streams)
    lock.release()


os.register_at_fork(
    before=lock.acquire, after_in_parent=lock.release, after_in_child=_after_fork_in_child
)
