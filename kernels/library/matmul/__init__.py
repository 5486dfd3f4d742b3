"""The products that MLX lacks on a GPU, of booleans, integers and 64-bit floats, and thin ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx

from ...runtime.arrays import (
    COMPLEX128,
    AnyArray,
    ElementType,
    Shape,
    Strided,
    bits_of,
    is_packed,
    moved,
    zeros,
)
from ...runtime.kernel import Kernel
from ...runtime.launch import Launch
from ...runtime.recent import Recent
from ...runtime.rules import call_with_rules
from ...runtime.target import Target
from ..common import (
    FULL_GRID,
    GROUP_SIZE,
    MAX_SIZE,
    MIN_INPUT_SIZE,
    SIMD_SIZE,
    check_size,
    cooperative_kernel,
    divide_up,
    divider,
    group_layout,
    power_of_two_above,
    recast,
    unsigned,
    widened,
)
from ..elementwise.operands import Launcher, arguments, forms, launcher
from .batches import Axis, batch_axes

_HEADERS = ("quotient.h", "matmul_terms.h", "matmul.h")
_TILED = cooperative_kernel("matmul_tiled", ["a", "b"], ["out"], *_HEADERS)
_THIN = cooperative_kernel("matmul_thin", ["a", "b"], ["out"], *_HEADERS)
_SUM = cooperative_kernel("matmul_sum", ["parts"], ["out"], *_HEADERS)

_SMALL_TILE, _LARGE_TILE = 32, 64
#: A product with a shorter side would leave most of each tile empty.
_MIN_TILED_SIDE = 16
#: The least of the shared axis that is worth a tile of its own.
_MIN_CHUNK = 256
#: The terms that are worth a thread of their own.
_MIN_TERMS = 8
#: The loads of each operand that a thread of a thin product starts before it uses the first.
_IN_FLIGHT = 4

_launchers: Recent[Launcher] = Recent()


class _Split(NamedTuple):
    """Which kernel computes a product, and how its threadgroups share the work."""

    kernel: Kernel
    groups: int
    chunks: int
    template: dict[str, int]


def product(target: Target, a: AnyArray | Strided, b: AnyArray | Strided) -> AnyArray:
    """`(..., m, k) @ (..., k, n)` for equal batch shapes and dtypes. Integers wrap.

    A view is read in place, whatever its strides.
    """
    views = [x if isinstance(x, Strided) else Strided.whole(x) for x in (a, b)]
    dtype, shape = views[0].base.dtype, (*a.shape[:-1], b.shape[-1])
    check_size("matmul", *(x.base.size for x in views), math.prod(shape))
    if 0 in a.shape or 0 in b.shape:
        return zeros(shape, dtype, target.stream)

    layouts = [x[1:] for x in views]  # The rules outlive the call, so they must hold no array.

    def forward(*bases: AnyArray) -> AnyArray:
        pairs = zip(bases, layouts, strict=True)
        return _multiply(target, *(Strided(base, *layout) for base, layout in pairs))

    def vmap(bases: Sequence[AnyArray], axes: Sequence[int | None]) -> tuple[AnyArray, int]:
        items = list(zip(bases, layouts, axes, strict=True))
        count = next(base.shape[axis] for base, _, axis in items if axis is not None)
        batched = [_batched(target, Strided(x, *layout), axis, count) for x, layout, axis in items]
        return product(target, *batched), 0

    return call_with_rules(target, forward, *(x.base for x in views), vmap=vmap)


def _batched(target: Target, x: Strided, axis: int | None, count: int) -> Strided:
    """The same view of each array that the base holds along `axis`, or `count` times of one."""
    base, step = x.base, 0
    if axis is not None:
        base, step = moved(mx.moveaxis, base, axis, 0, stream=target.stream), base.size // count
    return Strided(base, (count, *x.shape), (step, *x.strides), x.offset)


def _multiply(target: Target, a: Strided, b: Strided) -> AnyArray:
    result: AnyArray = prepare(target, a, b)(*arguments([a, b]))[0]
    return result


def prepare(target: Target, a: Strided, b: Strided) -> Launcher:
    """For operands that are not empty. It has no rules for transforms."""
    key = target, forms([a, b])
    return _launchers.get(key) or _launchers.keep(key, _prepare(target, a, b))


def _prepare(target: Target, a: Strided, b: Strided) -> Launcher:
    dtype, shape = a.base.dtype, (*a.shape[:-1], b.shape[-1])
    axes = batch_axes(shape[:-2], (a.shape, a.strides), (b.shape, b.strides))
    size = math.prod(shape)
    # Software arithmetic is so long that unrolling it gains nothing, and slows the build.
    is_software = is_packed(dtype) and target.emulates_float64
    if min(shape[-2:]) < _MIN_TILED_SIDE:
        split = _thin(a, b, size, 1 if is_software else _IN_FLIGHT << (dtype == mx.float32))
    else:
        is_small = is_software or dtype is COMPLEX128 or min(shape[-2:]) <= _SMALL_TILE
        split = _tiled(shape, a.shape[-1], _SMALL_TILE if is_small else _LARGE_TILE)
    split.template["AXES"] = len(axes)
    # Signed integers wrap exactly as unsigned ones do, and so share their builds.
    is_signed = dtype in (mx.int8, mx.int16, mx.int32, mx.int64)
    stored = unsigned(dtype) if is_signed else dtype
    parts = (split.chunks, size) if split.chunks > 1 else shape
    multiply, add = _launcher(target, split, stored, parts, _words(a, b, axes)), None
    if split.chunks > 1:
        # These partial products are few and in the cache, so a team may spread over short runs.
        team = _team(size, split.chunks, side_by_side=4)
        adding = _Split(_SUM, divide_up(size * team, GROUP_SIZE), 1, {"TEAM": team})
        add = _launcher(target, adding, stored, shape, (split.chunks, size))

    def launch(inputs: list[mx.array], offsets: list[int]) -> list[AnyArray]:
        if is_signed:
            inputs = [mx.view(x, unsigned(dtype), stream=target.stream) for x in inputs]
        results = multiply(inputs, offsets)
        results = add([bits_of(results[0])], []) if add else results
        return [recast(target, results[0], shape, dtype)] if is_signed else results

    return launch


def _tiled(shape: Shape, k: int, tile: int) -> _Split:
    tiles = math.prod(shape[:-2]) * divide_up(shape[-2], tile) * divide_up(shape[-1], tile)
    # A small product over a long k fills the GPU only if k is cut into chunks.
    chunks = max(min(k // _MIN_CHUNK, FULL_GRID // 4 // tiles), 1)
    return _Split(_TILED, tiles, chunks, {"TILE": tile})


def _thin(a: Strided, b: Strided, size: int, in_flight: int) -> _Split:
    """Neighbouring threads follow the larger operand through memory."""
    (m, k), n = a.shape[-2:], b.shape[-1]
    across, along = a.strides[-2:] if m >= n else b.strides[:-3:-1]
    together = max(m, n) == 1 or abs(along) < abs(across)
    team = _team(size, k, side_by_side=1 if together else SIMD_SIZE)
    if together and size * SIMD_SIZE <= MAX_SIZE:
        team = max(team, min(power_of_two_above(divide_up(k, _MIN_TERMS)), SIMD_SIZE))
    groups = divide_up(size * team, GROUP_SIZE)
    chunks = max(min(k // (2 * _MIN_TERMS * team), FULL_GRID // groups), 1)
    template = {"TEAM": team, "TOGETHER": together and team > 1, "ITEMS": in_flight}
    return _Split(_THIN, groups, chunks, template)


def _team(sums: int, terms: int, side_by_side: int) -> int:
    """How many threads share a sum, to fill the GPU, leaving room for so many sums in a group."""
    wanted = min(divide_up(terms, _MIN_TERMS), divide_up(FULL_GRID * GROUP_SIZE // 2, sums))
    most = GROUP_SIZE // min(power_of_two_above(sums), side_by_side)
    return min(power_of_two_above(wanted), most)


def _words(a: Strided, b: Strided, axes: list[Axis]) -> tuple[int, ...]:
    """In the order that matmul.h names, after the offsets."""
    (m, k), n = a.shape[-2:], b.shape[-1]
    words = [math.prod(a.shape[:-2]), k, *divider(m), *divider(n)]
    for x in (a, b):
        # The stride along a length of 1 may be any number, even one that no word holds.
        steps = zip(x.shape[-2:], x.strides[-2:], strict=True)
        words += [step * (length > 1) for length, step in steps]
    for axis in reversed(axes):
        words += [*divider(axis.length), *axis.strides]
    return tuple(words)


def _launcher(
    target: Target, split: _Split, dtype: ElementType, shape: Shape, last_words: Shape
) -> Launcher:
    word = dtype if is_packed(dtype) or dtype == mx.float32 else widened(dtype)
    layout = group_layout(split.groups, split.chunks)
    like = zeros((MIN_INPUT_SIZE,), dtype, target.stream)  # It is never computed.
    example = Launch(
        (like,) * len(split.kernel.definition.input_names),
        (shape,),
        (dtype,),
        layout.grid,
        layout.threadgroup,
        template=tuple({"T": dtype, "Word": word, **split.template}.items()),
    )
    return launcher(target, split.kernel, example, (), last_words)
