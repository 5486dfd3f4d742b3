"""A fused chain against NumPy's separate ops, bit for bit, over each way to reach an operand."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...proof import Case
from ...proof.samples import from_host
from ...runtime.arrays import COMPLEX128, AnyArray, ElementType, Strided
from ...runtime.dialects import type_name
from ...runtime.target import Target
from ..elementwise import compute, prepare
from ..elementwise.operands import Number, arguments
from . import EXPRESSIONS, ChainStep, formula, patches, splices


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    yield from _over_views(x.astype(np.float32), mx.float32)
    yield from _over_views(x, mx.float64)
    # NumPy may fuse the parts of a complex product. Whole numbers make that no matter.
    yield from _over_views(rng.integers(1, 999, 12000).astype(float).view(complex), COMPLEX128)
    yield _through_float64(x.astype(np.float32))
    for values in (x.astype(np.float32), x, x.view(complex)):
        yield from _with_several_results(values[:1025])
        yield from _patches(values[:2520].reshape(6, 20, 21))
        yield _splices(values[:700])


def _over_views(base: NDArray[Any], dtype: ElementType) -> Iterator[Case]:
    """a * b - c * c"""
    table, name = EXPRESSIONS[base.dtype.kind], type_name(dtype)
    steps = (
        ChainStep(table["multiply"], name, (~0, ~1)),
        ChainStep(table["square"], name, (~2,)),
        ChainStep(table["subtract"], name, (0, 1)),
    )
    cube, number = base.reshape(10, 20, 30), np.array(base[0])
    views = {
        **{f"{n} elements": (base[:n], base[-n:]) for n in (1, 7, 257, 1025, 6000)},
        "stepped and reversed": (base[::3], base[::-3]),
        "broadcast": (cube[0, :, :1], cube[1, 0]),
        "transposed and cut": (cube.T[1:], cube.T[:-1, ::-1]),
    }
    for label, (a, c) in views.items():
        operands = [
            Strided(
                from_host(base),
                view.shape,
                tuple(stride // base.itemsize for stride in view.strides),
                (view.ctypes.data - base.ctypes.data) // base.itemsize,
            )
            for view in (a, c)
        ]
        expected = a * number - c * c
        candidate = partial(
            compute,
            formula=formula(steps, 3),
            shape=expected.shape,
            operands=[operands[0], Number.of(number, dtype), operands[1]],
            dtype=dtype,
        )
        yield Case(f"{base.dtype} {label}", candidate, expected)


def _through_float64(x: NDArray[np.float32]) -> Case:
    """Neither the operand nor the result is a float64."""
    table = EXPRESSIONS["f"]
    steps = (
        ChainStep(table["astype"], "Double", (~0,)),
        ChainStep(table["square"], "Double", (0,)),
        ChainStep(table["subtract"], "Double", (1, 0)),
        ChainStep(table["astype"], "float16_t", (2,)),
    )
    operands, wide = [Strided.whole(mx.array(x))], x.astype(float)
    candidate = partial(
        compute, formula=formula(steps, 1), shape=x.shape, operands=operands, dtype=mx.float16
    )
    return Case("float32 to float16 through float64", candidate, (wide * wide - wide).astype("f2"))


def _with_several_results(x: NDArray[Any]) -> Iterator[Case]:
    given = from_host(x)
    table, name = EXPRESSIONS[x.dtype.kind], type_name(given.dtype)
    steps = (
        ChainStep(table["add"], name, (~0, ~0)),
        ChainStep(table["equal"], "bool", (0, ~0)),
        ChainStep(table["subtract"], name, (~0, 0)),
    )
    dtypes, operands = [given.dtype, mx.bool_, given.dtype], [Strided.whole(given)]

    def result(which: int, target: Target) -> Any:
        launch = prepare(target, formula(steps, 1, (0, 1, 2)), x.shape, operands, dtypes)
        return launch(*arguments(operands))[which]

    for which, expected in enumerate([x + x, x + x == x, x - (x + x)]):
        yield Case(f"{x.dtype} result {which} of 3", partial(result, which), expected)


def _patches(x: NDArray[Any]) -> Iterator[Case]:
    """x[key] = -x[the first positions]"""
    old = from_host(x)
    negated = formula((ChainStep("-{0}", type_name(old.dtype), (~0,)),), 1)
    strides = Strided.whole(old).strides

    def patched(positions: tuple[range, ...], shape: tuple[int, ...], target: Target) -> AnyArray:
        block = patches.block(x.shape, positions)
        assert block
        return patches.patch(target, old, block, negated, shape, [Strided(old, shape, strides)])

    for key in (np.s_[1:-1, 2:-3, 1:], np.s_[2:, :, :], np.s_[:, :, :-1], np.s_[5:, 19:, 20:]):
        expected, shape = x.copy(), x[key].shape
        expected[key] = -x[tuple(map(slice, shape))]
        positions = tuple([range(n)[one] for n, one in zip(x.shape, key, strict=True)])
        yield Case(f"{x.dtype} patch {positions}", partial(patched, positions, shape), expected)


def _splices(x: NDArray[Any]) -> Case:
    """Runs that overlap, that end the array, and that repeat a scalar."""
    places = [(0, 300, 5, 1), (299, 1, 0, 1), (100, 50, 9, 0), (690, 10, 690, 1), (120, 3, 0, 0)]
    sources = [-x, x[7:8], x * 2, x[::-1].copy(), np.array(x[3])]
    expected, runs = x.copy(), []
    for values, (start, length, offset, stride) in zip(sources, places, strict=True):
        expected[start : start + length] = values.ravel()[offset + stride * np.arange(length)]
        runs.append(splices.Run(from_host(values), start, length, offset, stride))
    return Case(f"{x.dtype} splice", partial(splices.splice, old=from_host(x), runs=runs), expected)
