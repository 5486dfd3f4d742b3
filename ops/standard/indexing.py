"""Reading and writing by a key: `x[key]` and `x[key] = value`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.handle import HostArray
from ...array.promotion import PYTHON_SCALARS
from ...array.shapes import Shape
from ...dispatch.family import view_op
from ...dispatch.routes import ON_CPU, composite, host, kernel, native
from ...dispatch.routing import Op, TupleOp
from ...dispatch.scope import current_scope
from ...engines.mlx import batching
from ...kernels.library import compaction, indexing
from ...kernels.runtime.arrays import AnyArray, bits_of, moved
from .keys import ArrayIndex, Selection, select, with_integers
from .taking import Taking, bad_index_check, require_broadcast

if TYPE_CHECKING:
    from ..._backend import MLXBackend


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
            require_broadcast(rows.shape, positions.shape)
        rows = positions if rows is None else rows * math.prod(span) + positions
        axis += len(span)
    assert rows is not None
    return rows, x.shape[axis:]


def _gather(xp: MLXBackend, x: Array, *indices: Array) -> Array:
    if _is_one_mask(indices) and indices[0].ndim == x.ndim:
        return xp._compress(x.reshape(-1), indices[0].reshape(-1))
    rows, row_shape = _as_rows(xp, x, indices)
    count = math.prod(x.shape[: x.ndim - len(row_shape)])
    return xp._take_unchecked(xp.reshape(x, (count, *row_shape)), rows, 0)


def _scatter(xp: MLXBackend, x: Array, value: Array, *indices: Array) -> None:
    if _is_one_mask(indices) and value.shape[0] == 1:  # No count is needed, so it can be compiled.
        mask = indices[0]
        row_shape = x.shape[mask.ndim :]
        row = xp.broadcast_to(value[0, ...], row_shape)
        mask = xp.reshape(mask, mask.shape + (1,) * len(row_shape))
        x._engine._rewrite(x, lambda: xp.where(mask, row, x))
        return
    rows, row_shape = _as_rows(xp, x, indices)
    value = xp.broadcast_to(value, rows.shape + row_shape)
    if value.size:
        width = math.prod(row_shape)
        rows, value = rows.reshape(-1), value.reshape(-1, width)
        x._engine._rewrite(
            x, lambda: xp._scatter_rows(x.reshape(-1, width), rows, value).reshape(x.shape)
        )


def _scatter_numpy(x: HostArray, value: HostArray, *indices: HostArray) -> None:
    # NumPy would read what it has already written.
    value, *key = (one.copy() if np.may_share_memory(one, x) else one for one in (value, *indices))
    x[tuple(key)] = value


def _scatter_rows_mlx(x: AnyArray, rows: mx.array, values: AnyArray, *, stream: mx.Stream) -> Any:
    # Of repeated rows the last wins, and it alone may get a gradient, so find it first.
    order, old = mx.arange(rows.size, stream=stream), bits_of(x)
    last = mx.put_along_axis(mx.full(x.shape[0], -1, stream=stream), rows, order, 0, stream=stream)
    written = batching.take(bits_of(values), mx.maximum(last, 0, stream=stream), 0, stream=stream)
    is_written = mx.greater_equal(last, 0, stream=stream)
    is_written = mx.expand_dims(is_written, range(1, old.ndim), stream=stream)
    return moved(
        lambda old, stream: mx.where(is_written, written, old, stream=stream), x, stream=stream
    )


def _scatter_rows_vjp(xp: MLXBackend, operands: tuple[Array, ...], _: Array, pulled: Array) -> Any:
    x, rows, _ = operands
    # Scattering each entry's own number shows which entries won.
    numbers = xp.arange(rows.size)[:, None]
    winners = xp._scatter_rows(xp.full((len(x), 1), -1), rows, numbers)
    won, taken = (xp._take_unchecked(one, rows, 0) for one in (winners, pulled))
    return [lambda: xp.where(winners < 0, pulled, 0), None, xp.where(won == numbers, taken, 0)]


class Indexing(Taking):
    #: `x[mask]` for flat arrays.
    _compress = Op(
        "compress",
        kernel(compaction.compress, takes_packed=True),
        composite(lambda xp, x, mask: xp._take_unchecked(x, xp._flatnonzero(mask), 0)),
        data_dependent=True,
    )
    #: `x[indices]`, where they index the leading axes.
    _gather = Op("gather", composite(_gather), host(lambda x, *indices: x[indices]))

    @view_op
    def _getitem(self, x: Array, key: Any) -> Array:
        selection = select(x, key)
        if selection.indices and (plain := with_integers(key, selection)) is not None:
            selection = select(x, plain)
        view = selection.view
        if selection.indices:
            result = self._gathered(selection)
            if result._shape:
                return result
            return result._as_scalar() if selection.is_element else result._as_array()
        if selection.is_element:
            return view._copy()
        if not x._shape and x._is_scalar:
            return view._copy()._marked()  # A write to the result must not change a scalar.
        return view._alias(self._xp) if view is x else view

    def _gathered(self, selection: Selection) -> Array:
        view, (first, *others) = selection.view, selection.indices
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
        "scatter_rows",
        kernel(indexing.scatter_rows, takes_packed=True),
        native(_scatter_rows_mlx, ON_CPU, takes_packed=True),
        vjp=_scatter_rows_vjp,
    )
    #: `x[indices] = value`, where they index the leading axes.
    _scatter = Op(
        "scatter",
        composite(_scatter),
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
        elif not (type(value) is Array and value._backend is xp and value._dtype is x._dtype):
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
        if selection.place:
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
        if not valid:
            self._scatter(target, value, *indices)
            return

        def written_if_valid() -> Array:
            """The indices cannot be checked yet, so bad ones write back the old values."""
            old = self._gather(draft := target._copy(), *indices)
            new = xp.where(xp.all(xp.stack(valid)), xp.broadcast_to(value, old.shape), old)
            self._scatter(draft, new, *indices)
            return draft

        target._engine._rewrite(target, written_if_valid)

    def _replace_values(self, x: Array, values: Array) -> None:
        """The write of an in-place operator."""
        if current_scope().tape:  # Only public calls are written down.
            x[...] = values
        else:
            x._assign(values)

    #: What `scatter_rows` gives at any rank, and 0. Or else `x`, and a row that is out of range.
    _scatter_and_check = TupleOp(
        "scatter_and_check", kernel(indexing.scatter_and_check, takes_packed=True)
    )

    def _scatter_checked(self, x: Array, index: ArrayIndex, value: Array) -> bool:
        """`x[index] = value` in one kernel, unless this returns False."""
        rows, length = index.array, x.shape[0]
        if rows.dtype is dtypes.uint64 or not self._kernel_can_check(rows):
            return False
        if value.shape != (shape := rows.shape + x.shape[1:]):
            value = self._xp.broadcast_to(value, shape)
        rows = self._cast(rows, dtypes.int64)

        def written() -> Array:
            updated, bad_index = self._scatter_and_check(x, rows, value)
            verify = bad_index_check("i", index.axis, length)
            self._check_later("setitem", updated, bad_index, verify, harmless=True)
            return updated

        x._engine._rewrite(x, written)
        return True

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


def _index_ndim(selection: Selection) -> int:
    """How many axes the index arrays of a selection give the result."""
    return max(1 if index.is_mask else index.array.ndim for index in selection.indices)


def _with_ndim(value: Array, ndim: int) -> Array:
    """A value to be written, with leading axes of length one added or dropped."""
    extra = value.ndim - ndim
    if extra > 0 and set(value.shape[:extra]) != {1}:
        raise ValueError(f"cannot write a value of shape {value.shape} into {ndim} dimensions")
    return value.reshape((1,) * -extra + value.shape[max(extra, 0) :]) if extra else value
