"""Reads and writes a slice on a given stream. MLX's own indexing takes none."""

import mlx.core as mx

from ...array.shapes import replaced
from ...array.views import as_slice
from ...dispatch.scope import current_scope
from .batching import take
from .memory import LARGE_BYTES
from .processor import Processor


def read(parent: mx.array, positions: tuple[range, ...], processor: Processor) -> mx.array:
    cuts = [cut for cut in enumerate(positions) if cut[1] != range(parent.shape[cut[0]])]
    # A dense cut is free and a strided one copies, so take those that copy least first.
    for axis, kept in sorted(cuts, key=lambda cut: _share_copied(cut[1], parent.shape[cut[0]])):
        parent = _read_axis(parent, axis, kept, processor)
    return parent


def write(
    parent: mx.array, positions: tuple[range, ...], value: mx.array, processor: Processor
) -> mx.array:
    stream = processor.stream
    if all(kept.step == 1 for kept in positions) and can_use_keys(processor):
        return assigned(parent, tuple(map(as_slice, positions)), value, stream)
    spans = tuple(map(_span, positions))
    written = None
    for axis, (kept, span) in enumerate(zip(positions, spans, strict=True)):
        if kept.step < 0:
            value = mx.flip(value, axis, stream=stream)
        if len(span) > len(kept):
            # MLX updates only dense blocks on a given stream, so fill the gaps with old values.
            offsets, step = mx.arange(len(span), stream=stream), mx.array(abs(kept.step))
            value = take(value, mx.floor_divide(offsets, step, stream=stream), axis, stream=stream)
            hit = mx.equal(mx.remainder(offsets, step, stream=stream), 0, stream=stream)
            hit = mx.reshape(hit, replaced((1,) * parent.ndim, axis, -1), stream=stream)
            written = hit if written is None else mx.logical_and(written, hit, stream=stream)
    if written is not None:
        value = mx.where(written, value, read(parent, spans, processor), stream=stream)
    if value.shape == parent.shape:
        return value
    starts = mx.array([span.start for span in spans])
    return mx.slice_update(parent, value, starts, range(parent.ndim), stream=stream)


def can_use_keys(processor: Processor) -> bool:
    """MLX's own indexing is the fastest, but it takes the default stream.

    That is this thread's to choose, as long as the default device, which is the process's, stays.
    """
    return processor.stream.device == mx.default_device()


def assigned(
    parent: mx.array, key: tuple[slice, ...], value: mx.array, stream: mx.Stream
) -> mx.array:
    updated = parent.__copy__()
    with mx.stream(stream):
        updated[key] = value
    return updated


def _span(positions: range) -> range:
    """The dense, ascending range from the least position to the greatest."""
    if not positions:
        return range(0)
    first, last = sorted((positions[0], positions[-1]))
    return range(first, last + 1)


def _share_copied(kept: range, length: int) -> float:
    return len(kept) / length if len(_span(kept)) > len(kept) else 0


def _read_axis(parent: mx.array, axis: int, kept: range, processor: Processor) -> mx.array:
    span, stream = _span(kept), processor.stream
    if len(span) > len(kept):
        taken = _read_with_gaps(parent, axis, kept, processor)
        # Of a broadcast, this can be far more than the storage or the view.
        if taken.nbytes > 16 * LARGE_BYTES:
            processor.require_room(taken.nbytes)
        return taken
    # A cut at the very end makes `split` give independent slices.
    piece = mx.split(parent, (span.start, span.stop, parent.shape[axis]), axis, stream=stream)[1]
    if kept.step > 0 or len(kept) < 2:
        return piece
    # On CUDA, MLX's matmul follows a negative stride out of its buffer. No GPU's op gets one.
    flipped = mx.flip(piece, axis, stream=stream)
    return mx.contiguous(flipped, stream=stream) if processor.traits.is_gpu else flipped


def _read_with_gaps(parent: mx.array, axis: int, kept: range, processor: Processor) -> mx.array:
    """On CUDA, MLX takes seconds to build a gather, which only a transform needs here."""
    span, stream = _span(kept), processor.stream
    if current_scope().tracers or not can_use_keys(processor):
        stop = kept[-1] + (1 if kept.step > 0 else -1)
        positions = mx.arange(kept.start, stop, kept.step, dtype=mx.int32, stream=stream)
        return take(parent, positions, axis, stream=stream)
    with mx.stream(stream):
        taken = parent[(*[slice(None)] * axis, slice(span.start, span.stop, abs(kept.step)))]
    taken = mx.flip(taken, axis, stream=stream) if kept.step < 0 else taken
    return mx.contiguous(taken, stream=stream)
