"""The linear algebra functions of the main namespace: products and the transpose."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array.array import Array
from ...array.dtypes import accumulator, complex64, complex128
from ...array.outputs import Out
from ...array.shapes import as_axes, as_axis, broadcast
from ...array.views import Reshape
from ...dispatch.family import Family, op, view_op
from ...dispatch.routes import (
    BY_LIBRARY,
    FLOAT32,
    UNTRACED,
    Condition,
    Route,
    ShapeCondition,
    StaticCondition,
    composite,
    host,
    kinds,
    native,
    on_metal,
    slower,
)
from ...dispatch.routing import Op
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, current_scope
from ...engines.mlx.fusion import on_views
from ...kernels.library import matmul
from ...kernels.library.common import MAX_SIZE
from ...kernels.library.cuda import blas
from ...kernels.runtime.arrays import Strided
from . import host_training
from .derivatives import summed_to

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_INTEGERS = kinds("biu", "it is for integers")


#: Up to this many multiply-adds in a matrix, software float64 beats the CPU and the wait for it.
_SMALL_PRODUCT = 64**3
#: From this many in all, a library makes up for the two waits that a call of it takes.
_LIBRARY_PRODUCT = 1 << 27
#: From this many, NumPy's BLAS under `grad` makes up for the gradient rule that it needs.
_NUMPY_PRODUCT = 1 << 18
#: On CUDA, MLX's product of a vector and a matrix with so short a side leaves most threads idle.
_NARROW = 128


def _spread(a: Strided, b: Strided) -> list[Strided]:
    """Both with the same leading axes."""
    batch = broadcast(a.shape[:-2], b.shape[:-2])

    def spread(x: Strided) -> Strided:
        steps = [step * (length > 1) for length, step in zip(x.shape[:-2], x.strides, strict=False)]
        strides = (*[0] * (len(batch) - len(steps)), *steps, *x.strides[-2:])
        return x._replace(shape=batch + x.shape[-2:], strides=strides)

    return [spread(a), spread(b)]


def _own_product(*conditions: Condition) -> Route:
    return on_views(
        lambda target, a, b: matmul.product(target, *_spread(a, b)),
        *conditions,
        prepare=lambda target, a, b: matmul.prepare(target, *_spread(a, b)),
    )


def _is_narrow_with_vector(a: Array, b: Array) -> bool:
    (m, k), n = a.shape[-2:], b.shape[-1]
    return min(m, n) == 1 and min(k, m * n) <= _NARROW and max(a.size, b.size) <= MAX_SIZE


def _multiply_adds(a: Array, b: Array) -> int:
    return math.prod((*broadcast(a.shape[:-2], b.shape[:-2]), *a.shape[-2:], b.shape[-1]))


def _is_small(a: Array, b: Array) -> bool:
    return math.prod(a.shape[-2:]) * b.shape[-1] <= _SMALL_PRODUCT


def _suits_library(a: Array, b: Array) -> bool:
    """A thin product only streams its operands, as our kernel does without a wait."""
    return min(a.shape[-2], b.shape[-1]) > 4 and _multiply_adds(a, b) >= _LIBRARY_PRODUCT


_BEATS_CPU = ShapeCondition(
    "the CPU's matrix units are faster than software float64 at this size",
    _is_small,
    applies=lambda s: bool(s.packed) and not (s.traits.has_libraries or s.tracers & ABSTRACT),
    advisory=True,
)


def _stays_lazy(a: Array, b: Array) -> bool:
    """NumPy needs values at once, and MLX would keep those that `checkpoint` is there to drop."""
    return _multiply_adds(a, b) < _NUMPY_PRODUCT or current_scope().in_checkpoint


_BEATS_NUMPY = ShapeCondition(
    "NumPy's BLAS is faster than MLX's at this size",
    _stays_lazy,
    applies=lambda s: (
        s.traits.has_reference_blas and s.tracers == DIFFERENTIATED and s.dtype.itemsize > 2
    ),
    advisory=True,
)


_KEEPS_PARTS_APART = on_metal(
    ShapeCondition(
        "MLX's Metal product of complex matrices loses a small imaginary part",
        lambda a, b: min(a.shape[-2], b.shape[-1]) == 1,
        applies=lambda s: s.dtype is complex64,
    )
)


def _matmul_by_parts(xp: MLXBackend, a: Array, b: Array) -> Array:
    return xp._complex(a.real @ b.real - a.imag @ b.imag, a.real @ b.imag + a.imag @ b.real)


def adjoint(x: Array) -> Array:
    return x._backend.conj(x.mT) if x.dtype.kind == "c" else x.mT


def _matmul_vjp(xp: MLXBackend, operands: tuple[Array, ...], _: Array, pulled: Array) -> list[Any]:
    a, b = operands
    return [
        lambda: summed_to(pulled @ adjoint(b), a.shape),
        lambda: summed_to(adjoint(a) @ pulled, b.shape),
    ]


def _matmul_by_sum(xp: MLXBackend, a: Array, b: Array) -> Array:
    return xp.sum(a[..., None] * b[..., None, :, :], axis=-2, dtype=a.dtype)


def require_matrices(x: Array, *, square: bool = False) -> None:
    """LinAlgError is a ValueError, so this serves for all of NumPy's complaints."""
    if x.ndim < 2:
        raise np.linalg.LinAlgError(f"needs at least 2 dimensions, got shape {x.shape}")
    if square and x.shape[-1] != x.shape[-2]:
        raise np.linalg.LinAlgError(f"needs square matrices, got shape {x.shape}")


class LinearAlgebra(Family):
    _matmul = Op(
        "matmul",
        host_training.MATMUL,
        on_views(
            blas.matmul,
            BY_LIBRARY,
            ShapeCondition("the product is small or thin", _suits_library, advisory=True),
        ),
        _own_product(
            StaticCondition(
                "MLX's own is right for this dtype",
                lambda s: bool(s.packed) or s.dtype.kind in "biu",
            ),
            _BEATS_CPU,
        ),
        _own_product(
            FLOAT32,
            UNTRACED,
            ShapeCondition("it is for a vector and a narrow matrix", _is_narrow_with_vector),
            slower("MLX's own is tuned for this GPU", lambda s: s.traits.has_tuned_layers),
        ),
        native(mx.matmul, kinds("fc"), _BEATS_NUMPY, _KEEPS_PARTS_APART, shares_operands=True),
        composite(_matmul_by_sum, _INTEGERS),
        composite(
            _matmul_by_parts,
            StaticCondition(
                "it is for complex64 on Metal, and for complex128 under compile and vmap",
                lambda s: (
                    (s.dtype is complex64 and s.traits.is_metal)
                    or (s.dtype is complex128 and bool(s.tracers & ABSTRACT))
                ),
            ),
        ),
        host(np.matmul),
        vjp=_matmul_vjp,
    )

    @op
    def matmul(self, x1: Array, x2: Array, /, out: Out = None) -> Array:
        """The matrix product, over any leading axes. A vector counts as a row or a column."""
        xp = self._xp
        if not x1.ndim or not x2.ndim or x1.shape[-1] != x2.shape[-2:][0]:
            raise ValueError(f"shapes {x1.shape} and {x2.shape} cannot be multiplied")
        a, b = (x1, x2) if x1._dtype is x2._dtype else self._promoted(x1, x2)
        shape = broadcast(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + b.shape[1:][-1:]
        if not a.size or not b.size:
            return xp.zeros(shape, dtype=a.dtype)
        if a.ndim == 1:
            a = a._view(Reshape((1, a.size)))
        if b.ndim == 1:
            b = b._view(Reshape((b.size, 1)))
        product: Array = self._matmul(a, b)
        return product if product.shape == shape else product._view(Reshape(shape))

    @view_op
    def matrix_transpose(self, x: Array, /) -> Array:
        """A view with the last two axes swapped."""
        require_matrices(x)
        return self._xp._swap_axes(x, -1, -2)

    @op
    def tensordot(
        self, x1: Array, x2: Array, /, axes: int | tuple[Sequence[int], Sequence[int]] = 2
    ) -> Array:
        """The sum of products over pairs of axes, or over the last `axes` and the first."""
        xp = self._xp
        if not isinstance(axes, Sequence):
            if (count := operator.index(axes)) < 0:
                raise ValueError(f"axes must not be negative, got {count}")
            axes = (range(-count, 0), range(count))
        summed1, summed2 = (as_axes(one, x.ndim) for one, x in zip(axes, (x1, x2), strict=True))
        lengths = [x1.shape[axis] for axis in summed1]
        if lengths != [x2.shape[axis] for axis in summed2]:
            raise ValueError(f"shapes {x1.shape} and {x2.shape} differ along axes {axes}")
        a = xp.moveaxis(x1, summed1, range(-len(lengths), 0))
        b = xp.moveaxis(x2, summed2, range(len(lengths)))
        rows, columns = a.shape[: a.ndim - len(lengths)], b.shape[len(lengths) :]
        inner = math.prod(lengths)
        product = a.reshape(math.prod(rows), inner) @ b.reshape(inner, math.prod(columns))
        return xp.reshape(product, rows + columns)

    @op
    def vecdot(self, x1: Array, x2: Array, /, out: Out = None, *, axis: int = -1) -> Array:
        """The dot product of vectors along an axis, with `x1` conjugated."""
        xp = self._xp
        a, b = (xp.moveaxis(x, as_axis(axis, x.ndim), -1) for x in self._promoted(x1, x2))
        if a.shape[-1] != b.shape[-1]:
            raise ValueError(f"shapes {x1.shape} and {x2.shape} differ along axis {axis}")
        dtype, work = a.dtype, accumulator(a.dtype)
        a = xp.conj(a) if dtype.kind == "c" else self._cast(a, work)
        return self._cast(xp.sum(a * b, axis=-1, dtype=work), dtype)

    @op
    def dot(self, a: Array, b: Array, out: Out = None) -> Array:
        """The sum of products over the last axis of `a` and the last but one of `b`."""
        if not a.ndim or not b.ndim:
            return a * b
        if b.ndim <= 2:
            return self._xp.matmul(a, b)
        return self._xp.tensordot(a, b, axes=([-1], [max(b.ndim - 2, 0)]))
