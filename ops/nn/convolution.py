"""Convolutions, and `unfold` and `fold`, of which they are made where MLX's cannot run."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

import mlx.core as mx

from ...array.array import Array
from ...array.shapes import Shape, as_shape, require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import (
    FLOAT32,
    ON_GPU,
    CallCondition,
    Route,
    ShapeCondition,
    composite,
    kernel,
    native,
    on_metal,
)
from ...dispatch.routing import Op
from ...dispatch.scope import DIFFERENTIATED
from ...engines.mlx.batching import aligned
from ...engines.mlx.transfer import dense
from ...kernels.library import convolution
from ...kernels.runtime.arrays import flattened
from ...kernels.runtime.target import Target
from . import host_training
from .common import (
    UNBATCHED,
    UNLESS_TUNED,
    PerAxis,
    floats,
    integer,
    kernel_takes,
    per_axis,
    per_channel,
    require_ndim,
    require_shape,
    widened,
    with_dims,
)
from .windows import Window, cut, overlap_add

if TYPE_CHECKING:
    from ..._backend import MLXBackend

#: Of a result for which our kernel is worth its tiles of 64 channels by 256 positions.
_MIN_CHANNELS, _MIN_SIZE = 8, 1 << 19


def _conv_mlx(
    x: mx.array,
    weight: mx.array,
    *,
    window: Window,
    groups: int,
    stream: mx.Stream,
    transposed: bool = False,
) -> mx.array:
    _, strides, dilations, before, after = map(list, zip(*window, strict=True))
    if groups > 1:  # MLX's rule for a batch of weights alone would mix their groups.
        x, weight = aligned([x, weight], stream)
    # On CUDA, MLX takes a convolution of two strided arrays for the gradient of a weight.
    weight = dense(mx.moveaxis(weight, 1, -1, stream=stream), stream)
    result = mx.conv_general(
        mx.moveaxis(x, 1, -1, stream=stream),
        weight,
        stride=1 if transposed else strides,
        padding=(before, after),
        kernel_dilation=dilations,
        input_dilation=strides if transposed else 1,
        groups=groups,
        flip=transposed,
        stream=stream,
    )
    return mx.moveaxis(result, -1, 1, stream=stream)


def _transposed_mlx(
    x: mx.array, weight: mx.array, *, window: Window, groups: int, stream: mx.Stream
) -> mx.array:
    grouped = mx.unflatten(weight, 0, (groups, -1), stream=stream)
    weight = flattened(mx.swapaxes(grouped, 1, 2, stream=stream), 0, 1, stream=stream)
    full = Window(s._replace(before=s.reach - s.before, after=s.reach - s.after) for s in window)
    return _conv_mlx(x, weight, window=full, groups=groups, stream=stream, transposed=True)


def weighted_taps(patches: Array, weight: Array, groups: int, counts: Shape) -> Array:
    """The convolution whose input has been cut into (N, C, *taps, *counts)."""
    batch, channels, width = len(patches), len(weight), math.prod(weight.shape[1:])
    columns = patches.reshape(batch, groups, width, math.prod(counts))
    product = weight.reshape(groups, channels // groups, width) @ columns
    return product.reshape(batch, channels, *counts)


def _conv_by_matmul(
    xp: MLXBackend, x: Array, weight: Array, *, window: Window, groups: int
) -> Array:
    return weighted_taps(cut(x, window), weight, groups, window.counts(x.shape))


def _transposed_by_matmul(
    xp: MLXBackend, x: Array, weight: Array, *, window: Window, groups: int
) -> Array:
    batch, channels, *counts = x.shape
    rows = widened(weight).reshape(groups, channels // groups, math.prod(weight.shape[1:]))
    terms = rows.mT @ widened(x).reshape(batch, groups, channels // groups, math.prod(counts))
    terms = terms.reshape(batch, groups * weight.shape[1], *window.kernel, *counts)
    return xp._cast(overlap_add(terms, window, _transposed_lengths(x.shape, window)), x.dtype)


def _transposed_lengths(shape: Shape, window: Window) -> Shape:
    return tuple(
        (count - 1) * slide.stride + slide.reach + 1 - slide.before - slide.after
        for count, slide in zip(shape[2:], window, strict=True)
    )


@lru_cache(maxsize=256)
def _geometry(lengths: Shape, window: Window, groups: int) -> convolution.Geometry:
    taps, strides, dilations, paddings, _ = zip(*window, strict=True)
    counts = window.counts(lengths)
    return convolution.Geometry(lengths, counts, taps, strides, dilations, paddings, groups)


def _conv_kernel(
    target: Target, x: mx.array, weight: mx.array, *, window: Window, groups: int
) -> mx.array:
    return convolution.convolve(target, x, weight, _geometry(x.shape[2:], window, groups))


def _transposed_kernel(
    target: Target, x: mx.array, weight: mx.array, *, window: Window, groups: int
) -> mx.array:
    lengths = _transposed_lengths(x.shape, window)
    geometry = _geometry(lengths, window, groups)._replace(counts=x.shape[2:])
    return convolution.transpose(target, x, weight, geometry)


def _by_kernel(run: Callable[..., mx.array], shape_of: Callable[..., Shape]) -> Route:
    """`shape_of(x, weight, window, groups)` is that of the result."""

    def is_in_range(x: Array, weight: Array, *, window: Window, groups: int) -> bool:
        phases = math.prod(slide.stride for slide in window)
        size = math.prod(shape_of(x, weight, window, groups))
        return phases <= convolution.MAX_PHASES and kernel_takes(x.size, weight.size, size)

    def fills_gpu(x: Array, weight: Array, *, window: Window, groups: int) -> bool:
        shape = shape_of(x, weight, window, groups)
        return shape[1] // groups >= _MIN_CHANNELS and math.prod(shape) >= _MIN_SIZE

    in_range = ShapeCondition("an array is empty or too large", is_in_range)
    fills = ShapeCondition("its tiles would be few or mostly empty", fills_gpu, advisory=True)
    return kernel(run, FLOAT32, in_range, UNBATCHED, UNLESS_TUNED, fills)


def _suits_mlx(x: Array, weight: Array, *, window: Window, groups: int) -> bool:
    # A vmap over both operands makes groups too.
    has_groups = groups > 1 or x._tracers or weight._tracers
    return x.size > 0 and not (len(window) == 3 and has_groups)


def _is_dense(*operands: Array, window: Window, groups: int) -> bool:
    return all(slide.stride == 1 for slide in window)


def _pads_within_reach(*operands: Array, window: Window, groups: int) -> bool:
    return all(0 <= width <= s.reach for s in window for width in (s.before, s.after))


_SUITS_MLX = ShapeCondition("MLX has no groups in three dimensions, and no empty input", _suits_mlx)
_WITHIN_REACH = ShapeCondition("MLX would need negative padding", _pads_within_reach)
#: The stride of a transposed convolution, such as a gradient, is missing from that cache's key.
_DENSE = ShapeCondition("on CUDA, MLX's cache of convolutions confuses strides", _is_dense)


def _is_padded_at_start(*operands: Array, window: Window, groups: int) -> bool:
    """The fast paths are for depthwise in 1-d, which a vmap can make of any, and for 3-d."""
    return len(window) == 2 or window[0].before > 0 or window[0].after == 0


_PADDED_AT_START = on_metal(
    ShapeCondition("MLX's Metal op may ignore padding that is only at the end", _is_padded_at_start)
)


def _under_grad(guard: CallCondition) -> CallCondition:
    return guard._replace(applies=lambda situation: bool(situation.tracers & DIFFERENTIATED))


def require_channels(channels: int, weight: Array, groups: int) -> None:
    if integer("groups", groups) < 1 or len(weight) % groups:
        raise ValueError(
            f"groups must divide the first axis of weight {weight.shape}, got {groups}"
        )
    if channels != weight.shape[1] * groups:
        raise ValueError(
            f"input has {channels} channels, but weight {weight.shape} with groups={groups}"
            f" takes {weight.shape[1] * groups}"
        )


def _batched(dims: int, input: Array, weight: Array) -> Array:
    require_ndim("input", input, dims + 1, dims + 2)
    require_ndim("weight", weight, dims + 2)
    if not weight.size:
        raise ValueError(f"weight must not be empty, got shape {weight.shape}")
    return input if input.ndim == weight.ndim else input[None]


def _finished(result: Array, bias: Array | None, input: Array) -> Array:
    if bias is not None:
        result = result + per_channel(bias, result)
    return result if result.ndim == input.ndim else result[0]


def _conv_nd(
    dims: int,
    self: Convolution,
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: PerAxis = 1,
    padding: PerAxis | Literal["valid", "same"] = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Array:
    """The {dims}-d cross-correlation of (N, C, ...) with a weight of (out, C / groups, ...)."""
    input, weight, bias = floats(self, input=input, weight=weight, bias=bias)
    x = _batched(dims, input, weight)
    require_channels(x.shape[1], weight, groups)
    require_shape("bias", bias, weight.shape[:1])
    widths = 0 if isinstance(padding, str) else padding
    window = Window.of(dims, weight.shape[2:], stride, widths, dilation)
    if isinstance(padding, str):
        require_choice("padding", padding, "valid", "same")
    if padding == "same":
        if not _is_dense(window=window, groups=groups):
            raise ValueError(f"padding='same' needs a stride of 1, got {stride}")
        window = Window(s._replace(before=s.reach // 2, after=-(-s.reach // 2)) for s in window)
    as_shape(window.counts(x.shape))
    return _finished(self._conv(x, weight, window=window, groups=groups), bias, input)


def _conv_transpose_nd(
    dims: int,
    self: Convolution,
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Array:
    """The transpose of `conv{dims}d`, with a weight of (C, out / groups, ...)."""
    input, weight, bias = floats(self, input=input, weight=weight, bias=bias)
    x = _batched(dims, input, weight)
    if x.shape[1] != len(weight):
        raise ValueError(f"input has {x.shape[1]} channels, but weight takes {len(weight)}")
    require_channels(weight.shape[1] * groups, weight, groups)
    require_shape("bias", bias, (weight.shape[1] * groups,))
    slides = Window.of(dims, weight.shape[2:], stride, padding, dilation)
    extras = list(zip(slides, per_axis("output_padding", output_padding, dims, 0), strict=True))
    if any(extra >= max(slide.stride, slide.dilation) for slide, extra in extras):
        raise ValueError(f"output_padding must be below stride or dilation, got {output_padding}")
    window = Window(slide._replace(after=slide.after - extra) for slide, extra in extras)
    if min(*(lengths := _transposed_lengths(x.shape, window)), *x.shape[2:]) < 1:
        raise ValueError(f"input of shape {input.shape} with padding={padding} leaves no output")
    as_shape(lengths)
    return _finished(self._conv_transpose(x, weight, window=window, groups=groups), bias, input)


class Convolution(Family):
    _conv = Op(
        "nn.conv",
        _by_kernel(
            _conv_kernel, lambda x, w, window, groups: (len(x), len(w), *window.counts(x.shape))
        ),
        native(
            _conv_mlx,
            ON_GPU,
            _SUITS_MLX,
            _PADDED_AT_START,
            _under_grad(_DENSE),
            _under_grad(_WITHIN_REACH),
            shares_operands=True,
        ),
        host_training.CONV,
        composite(_conv_by_matmul),
    )
    _conv_transpose = Op(
        "nn.conv_transpose",
        _by_kernel(
            _transposed_kernel,
            lambda x, w, window, groups: (
                (len(x), groups * w.shape[1], *_transposed_lengths(x.shape, window))
            ),
        ),
        native(
            _transposed_mlx,
            ON_GPU,
            _SUITS_MLX,
            _WITHIN_REACH,
            _DENSE._replace(applies=lambda s: s.traits.confuses_convolutions or bool(s.tracers)),
        ),
        composite(_transposed_by_matmul),
    )

    conv1d, conv2d, conv3d = with_dims(1, _conv_nd), with_dims(2, _conv_nd), with_dims(3, _conv_nd)
    conv_transpose1d = with_dims(1, _conv_transpose_nd)
    conv_transpose2d = with_dims(2, _conv_transpose_nd)
    conv_transpose3d = with_dims(3, _conv_transpose_nd)

    @op
    def unfold(
        self,
        input: Array,
        kernel_size: PerAxis,
        dilation: PerAxis = 1,
        padding: PerAxis = 0,
        stride: PerAxis = 1,
    ) -> Array:
        """The windows of (N, C, H, W), as (N, C * taps, windows)."""
        require_ndim("input", input, 3, 4)
        window = Window.of(2, kernel_size, stride, padding, dilation)
        count, taps = math.prod(window.counts(input.shape)), math.prod(window.kernel)
        patches = cut(input if input.ndim == 4 else input[None], window)
        return patches.reshape(*input.shape[:-3], input.shape[-3] * taps, count)

    @op
    def fold(
        self,
        input: Array,
        output_size: PerAxis,
        kernel_size: PerAxis,
        dilation: PerAxis = 1,
        padding: PerAxis = 0,
        stride: PerAxis = 1,
    ) -> Array:
        """The sum of the windows that `unfold` gives, each in its place."""
        require_ndim("input", input, 2, 3)
        lengths = per_axis("output_size", output_size, 2)
        window = Window.of(2, kernel_size, stride, padding, dilation)
        counts, taps = window.counts(lengths), math.prod(window.kernel)
        channels, rest = divmod(input.shape[-2], taps)
        if rest or input.shape[-1] != math.prod(counts):
            raise ValueError(
                f"input must have a multiple of {taps} rows and {math.prod(counts)} columns for"
                f" this kernel_size and output_size, got shape {input.shape}"
            )
        patches = input.reshape(math.prod(input.shape[:-2]), channels, *window.kernel, *counts)
        total = self._cast(overlap_add(widened(patches), window, lengths), input.dtype)
        return total if input.ndim == 3 else total[0]
