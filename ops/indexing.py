"""Reading and writing by index. MLX checks no index, so none reaches it unchecked."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ..core import dtypes, views
from ..core.array import Array, from_host
from ..core.checks import Verifier
from ..core.evaluation import lock
from ..core.family import Family, op, view_op
from ..core.fusion import fused
from ..core.promotion import PYTHON_SCALARS
from ..core.routes import (
    ON_CPU,
    UNTRACED,
    Guard,
    Need,
    composite,
    host,
    kernel,
    native,
    slow_on_cpu,
)
from ..core.routing import Op, TupleOp
from ..core.scope import current_scope
from ..core.shapes import Shape, as_axis, broadcast, replaced
from ..core.transfer import HostArray, unprotected
from ..kernels import compaction, gather, indexing
from .keys import ArrayIndex, Selection, require_in_range, select

if TYPE_CHECKING:
    from .._backend import MLXBackend

_NOT_ON_HOST = Guard(
    "the array is in NumPy's memory, and would be copied whole",
    lambda x, *indices, **options: not x._on_host,
    applies=lambda situation: not situation.on_gpu and not situation.tracers,
    advisory=True,
)
_NOT_COMPLEX128 = Need("MLX has no complex128", lambda s: s.dtype is not dtypes.complex128)


def _suits_gather_kernel(x: Array, indices: Array, *, axis: int) -> bool:
    """The kernel would copy a strided `x` whole, and has no rules for a transform."""
    is_dense = all(type(step) is views.Reshape for step in x._recipe)
    sizes = (x.size, math.prod(replaced(x.shape, axis, indices.size)))
    return (
        is_dense and 0 < min(sizes) <= max(sizes) <= gather.MAX_SIZE and not current_scope().trace
    )


def _stray_check(kind: str, axis: int, length: int) -> Verifier:
    """For the 64 bits that a kernel gives of an index that was out of range, or else 0."""
    return lambda bits: require_in_range(int(bits.view(f"{kind}8")), axis, length)


def _is_one_mask(indices: tuple[Array, ...]) -> bool:
    return len(indices) == 1 and indices[0].dtype.kind == "b"


def _as_rows(xp: MLXBackend, x: Array, indices: tuple[Array, ...]) -> tuple[Array, Shape]:
    """Row numbers for `indices` into the leading axes of `x`, and the shape of one row."""
    rows, axis = None, 0
    for index in indices:
        is_mask = index.dtype.kind == "b"
        span = x.shape[axis : axis + (index.ndim if is_mask else 1)]
        positions = xp._flatnonzero(index) if is_mask else index
        if rows is not None:
            _require_broadcast(rows.shape, positions.shape)
        rows = positions if rows is None else rows * math.prod(span) + positions
        axis += len(span)
    assert rows is not None
    return rows, x.shape[axis:]


def _require_broadcast(*shapes: Shape) -> None:
    try:
        broadcast(*shapes)
    except ValueError as error:
        raise IndexError(f"index arrays of {error}") from None


def _gather(xp: MLXBackend, x: Array, *indices: Array) -> Array:
    if _is_one_mask(indices) and indices[0].ndim == x.ndim:
        return xp._compress(x.ravel(), indices[0].ravel())
    rows, row_shape = _as_rows(xp, x, indices)
    count = math.prod(x.shape[: x.ndim - len(row_shape)])
    return xp._take_unchecked(xp.reshape(x, (count, *row_shape)), rows, 0)


def _scatter(xp: MLXBackend, x: Array, value: Array, *indices: Array) -> None:
    if _is_one_mask(indices) and value.shape[0] == 1:  # No count is needed, so it can be compiled.
        mask = indices[0]
        row_shape = x.shape[mask.ndim :]
        row = xp.broadcast_to(value[0, ...], row_shape)
        x._assign(xp.where(xp.reshape(mask, mask.shape + (1,) * len(row_shape)), row, x))
        return
    rows, row_shape = _as_rows(xp, x, indices)
    value = xp.broadcast_to(value, rows.shape + row_shape)
    if value.size:
        width = math.prod(row_shape)
        updated = xp._scatter_rows(x.reshape(-1, width), rows.ravel(), value.reshape(-1, width))
        x._assign(updated.reshape(x.shape))


def _take_numpy(x: HostArray, indices: HostArray, *, axis: int) -> Any:
    """`np.take` is the faster for whole rows, but copies an array that is not dense."""
    if x.ndim > 1 and x.flags.c_contiguous:
        return np.take(x, unprotected(indices), axis)
    key: Any = (*[slice(None)] * axis, indices)
    return x[key]


def _scatter_numpy(x: HostArray, value: HostArray, *indices: HostArray) -> None:
    x[indices] = value


def _scatter_rows_mlx(x: mx.array, rows: mx.array, values: mx.array, *, stream: mx.Stream) -> Any:
    # Of repeated rows the last wins, and it alone may get a gradient, so find it first.
    order = mx.arange(rows.size, stream=stream)
    last = mx.put_along_axis(mx.full(x.shape[0], -1, stream=stream), rows, order, 0, stream=stream)
    written = mx.take(values, mx.maximum(last, 0, stream=stream), 0, stream=stream)
    is_written = mx.expand_dims(mx.greater_equal(last, 0, stream=stream), 1, stream=stream)
    return mx.where(is_written, written, x, stream=stream)


class Indexing(Family):
    _take = Op(
        "take",
        kernel(
            lambda target, x, indices, axis: gather.take(target, x, indices, axis)[0],
            UNTRACED,
            Guard("the array is strided or too large", _suits_gather_kernel),
        ),
        native(mx.take, _NOT_ON_HOST, slow_on_cpu(4096)),
        host(_take_numpy),
    )

    @op
    def take(self, x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
        """The elements at `indices` along an axis, or of the flat array if `axis` is None."""
        if axis is None:
            x, axis = x.ravel(), 0
        axis = as_axis(axis, x.ndim)
        return self._take_checked("take", x, ArrayIndex(indices, axis, axis))

    #: What `take` gives, and the bits of an index that was out of range, or else 0.
    _take_and_check = TupleOp("take_and_check", kernel(gather.take))

    def _take_checked(self, name: str, x: Array, index: ArrayIndex) -> Array:
        indices, axis = index.array, index.view_axis
        length = x.shape[axis]
        if not (self._kernel_can_check(x, indices) and _suits_gather_kernel(x, indices, axis=axis)):
            return self._take_unchecked(x, self._in_range(name, indices, index.axis, length), axis)
        result, stray = self._take_and_check(x, indices, axis=axis)
        self._check_later(name, result, stray, _stray_check(indices.dtype.kind, index.axis, length))
        return result

    def _kernel_can_check(self, x: Array, indices: Array) -> bool:
        """Whether the indices are on a GPU, where the kernel that uses them can check them too."""
        is_elsewhere = x.dtype._wide or self._can_check_now(indices) or current_scope().trace
        return indices.dtype.kind in "iu" and not is_elsewhere

    _take_along_axis = Op(
        "take_along_axis", native(mx.take_along_axis, slow_on_cpu(4096)), host(np.take_along_axis)
    )

    @op
    def take_along_axis(self, x: Array, indices: Array, /, *, axis: int = -1) -> Array:
        """From each line along an axis, the elements at that line's own `indices`."""
        if indices.ndim != x.ndim:
            raise ValueError(f"shapes {x.shape} and {indices.shape} differ in number of dimensions")
        axis = as_axis(axis, x.ndim)
        lines = replaced(x.shape, axis, 1)
        _require_broadcast(lines, indices.shape)
        indices = self._in_range("take_along_axis", indices, axis, x.shape[axis])
        if 0 in (shape := broadcast(lines, indices.shape)):
            return self._xp.zeros(shape, dtype=x.dtype)
        return self._take_along_axis(x, indices, axis=axis)

    #: `x[mask]` for flat arrays.
    _compress = Op(
        "compress",
        kernel(compaction.compress),
        composite(lambda xp, x, mask: xp._take_unchecked(x, xp._flatnonzero(mask), 0)),
        data_dependent=True,
    )
    #: `x[indices]`, where they index the leading axes.
    _gather = Op("gather", composite(_gather, slow_on_cpu()), host(lambda x, *indices: x[indices]))

    @view_op
    def _getitem(self, x: Array, key: Any) -> Array:
        selection = select(x, key)
        view = selection.view
        if selection.is_element:
            if self._device._is_gpu or view._storage.tracers:
                return view._copy()
            return from_host(self._xp, np.array(view._host()), x.dtype)
        if not selection.indices:
            return view._alias(self._xp) if view is x else view
        first, *others = selection.indices
        if not (others or first.is_mask) and selection.place == first.view_axis:
            return self._take_checked("getitem", view, first)
        indices = self._checked("getitem", selection)
        result: Array = self._gather(self._indexed_axes_first(selection), *indices)
        if not selection.place:
            return result
        added = range(_index_ndim(selection))
        return self._xp.moveaxis(result, added, [selection.place + axis for axis in added])

    #: A copy of a matrix in which `x[rows] = values`.
    _scatter_rows = Op(
        "scatter_rows", kernel(indexing.scatter_rows), native(_scatter_rows_mlx, ON_CPU)
    )
    #: `x[indices] = value`, where they index the leading axes.
    _scatter = Op(
        "scatter",
        composite(_scatter, slow_on_cpu(), _NOT_COMPLEX128),
        host(_scatter_numpy, in_place=True),
    )

    @view_op
    def _setitem(self, x: Array, key: Any, value: Any) -> None:
        xp = self._xp
        selection = select(x, key)
        view = selection.view
        view._require_writable()
        if type(value) in PYTHON_SCALARS:
            value = self._in_dtype(value, x.dtype)
        else:
            value = xp.asarray(value, dtype=x.dtype)
        if not selection.indices:
            if value.shape != view.shape:
                value = xp.broadcast_to(_with_ndim(value, view.ndim), view.shape)
            view._assign(value)
            return

        target = self._indexed_axes_first(selection)
        added = range(_index_ndim(selection))
        kept = view.ndim - sum(len(index.view_axes) for index in selection.indices)
        value = _with_ndim(value, len(added) + kept)
        value = xp.moveaxis(value, [selection.place + axis for axis in added], added)
        first, *others = selection.indices
        if (
            not others
            and target.size
            and first.array.size
            and self._scatter_checked(target, first, value)
        ):
            return
        valid: list[Array] = []
        indices = self._checked("setitem", selection, valid)
        with lock:
            if valid:  # The indices cannot be checked yet, so bad ones write back the old values.
                old = self._gather(target, *indices)
                value = xp.where(xp.all(xp.stack(valid)), xp.broadcast_to(value, old.shape), old)
            self._scatter(target, value, *indices)

    #: What `scatter_rows` gives and 0, or else the matrix unchanged and a row that is out of range.
    _scatter_and_check = TupleOp("scatter_and_check", kernel(indexing.scatter_and_check))

    def _scatter_checked(self, x: Array, index: ArrayIndex, value: Array) -> bool:
        """`x[index] = value` in one kernel, unless this returns False."""
        rows, length = index.array, x.shape[0]
        if rows.dtype is dtypes.uint64 or x._is_host_bound or not self._kernel_can_check(x, rows):
            return False
        value = self._xp.broadcast_to(value, rows.shape + x.shape[1:]).reshape(rows.size, -1)
        rows = self._cast(rows, dtypes.int64).ravel()
        with lock:
            updated, stray = self._scatter_and_check(x.reshape(length, -1), rows, value)
            verify = _stray_check("i", index.axis, length)
            self._check_later("setitem", updated, stray, verify, harmless=True)
            x._assign(updated.reshape(x.shape))
        return True

    def _take_unchecked(self, x: Array, indices: Array, axis: int) -> Array:
        if 0 in (shape := replaced(x.shape, axis, *indices.shape)):
            return self._xp.zeros(shape, dtype=x.dtype)
        return self._take(x, indices, axis=axis)

    def _indexed_axes_first(self, selection: Selection) -> Array:
        axes = [axis for index in selection.indices for axis in index.view_axes]
        if axes[-1] == len(axes) - 1:
            return selection.view
        return self._xp.moveaxis(selection.view, axes, range(len(axes)))

    def _checked(
        self, name: str, selection: Selection, valid: list[Array] | None = None
    ) -> list[Array]:
        # Indices that broadcast against an empty one are never used, and NumPy lets them pass.
        unused = len(selection.indices) > 1 and any(map(self._selects_nothing, selection.indices))

        def checked(index: ArrayIndex) -> Array:
            if index.is_mask:
                return index.array
            if unused:
                return self._cast(index.array, dtypes.int64)
            length = selection.view.shape[index.view_axis]
            return self._in_range(name, index.array, index.axis, length, valid)

        return list(map(checked, selection.indices))

    def _selects_nothing(self, index: ArrayIndex) -> bool:
        if index.is_mask and self._can_check_now(index.array):
            return not index.array._host().any()
        return not index.array.size

    #: `indices % length`. MLX is right for a positive length, so no kernel has to be built.
    _wrap_indices = Op(
        "wrap_indices",
        *fused("remainder"),
        native(mx.remainder, slow_on_cpu(1024)),
        host(np.remainder),
    )

    def _in_range(
        self, name: str, indices: Array, axis: int, length: int, valid: list[Array] | None = None
    ) -> Array:
        """`indices` as int64 from 0 to `length - 1`.

        Where they cannot be checked now, bad ones wrap around, and the error comes when the result
        is read. A caller that writes passes `valid`, and gets in it a flag to guard the write.
        """
        xp = self._xp
        if not indices.size:
            return self._cast(indices, dtypes.int64)
        if indices.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, got dtype {indices.dtype}")

        def wrapped() -> Array:
            return self._wrap_indices(*(self._in_dtype(n, dtypes.int64) for n in (indices, length)))

        def verify(values: HostArray) -> None:
            for extreme in (values.min(), values.max()):
                require_in_range(int(extreme), axis, length)

        if self._can_check_now(indices):
            values = indices._host()
            least, greatest = int(values.min()), int(values.max())
            verify(np.array([least, greatest], object))
            return wrapped() if least < 0 else self._cast(indices, dtypes.int64)
        if not length:
            raise IndexError(f"every index is out of range for axis {axis} of size 0")
        lowest, highest = xp.min(indices), xp.max(indices)
        safe = wrapped()
        worst = xp.where(highest >= length, highest, lowest)
        self._check_later(name, safe, worst, verify, harmless=valid is not None)
        if valid is not None:
            valid.append((lowest >= -length) & (highest < length))
        return safe


def _index_ndim(selection: Selection) -> int:
    """How many axes the index arrays of a selection give the result."""
    return max(1 if index.is_mask else index.array.ndim for index in selection.indices)


def _with_ndim(value: Array, ndim: int) -> Array:
    """A value to be written, with leading axes of length one added or dropped."""
    extra = value.ndim - ndim
    if extra > 0 and set(value.shape[:extra]) != {1}:
        raise ValueError(f"cannot write a value of shape {value.shape} into {ndim} dimensions")
    return value.reshape((1,) * -extra + value.shape[max(extra, 0) :]) if extra else value
