"""Stores arrays in MLX: lazily, with views as recipes, and with 64-bit floats packed on a GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import mlx.core as mx
import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.dtypes import FROM_MLX, DType
from ...array.handle import HostArray
from ...array.shapes import Shape, reinterpreted_shape
from ...array.views import Part, Reshape, Slice, ViewStep
from ...dispatch.choices import Choice
from ...dispatch.family import Bounds, Verifier
from ...dispatch.plans import Leaf, stay_unplanned
from ...dispatch.routes import Stage
from ...dispatch.scope import ABSTRACT, DIFFERENTIATED, current_scope
from ...kernels.runtime.arrays import (
    AnyArray,
    Packed,
    as_type,
    bits_of,
    moved,
    reshaped,
    stored_shape,
    stored_type,
)
from ...kernels.runtime.target import as_default
from ..base import Engine, Operands, Options, identity
from . import (
    assignment,
    cuda_copies,
    execution,
    gradients,
    items,
    leaves,
    memory,
    view_gradients,
    views,
)
from .checks import Check
from .constants import Constant, constant, is_printable
from .evaluation import evaluate, lock
from .layouts import layout_after
from .planning import OpRecorder
from .processor import CPU, Processor
from .storage import Data, Loan, Storage, View, compute_together
from .transfer import (
    dense,
    duplicate,
    export_host,
    handed_over,
    import_host,
    with_plain_strides,
)

if TYPE_CHECKING:
    from ..._backend import MLXBackend
    from ..devices import Device

#: How often a write starts again before it keeps other threads out.
_REWRITE_ATTEMPTS = 16


class MLXEngine(Engine):
    """Its data is a `Storage`, or a `View` of one."""

    dtypes = frozenset(dtypes.ALL)
    _plan_fact = staticmethod(attrgetter("storage.tracers"))
    with_vjp = staticmethod(gradients.with_vjp)
    run_native = staticmethod(execution.run_native)

    def __init__(self, processor: Processor) -> None:
        self.processor, self.traits = processor, processor.traits

    def from_numpy(self, values: HostArray) -> Storage:
        """The values stay on the host until MLX needs them, so a check of them stalls nothing."""
        memory.count_host(values)
        return Storage(values)

    def to_numpy(self, data: Any) -> HostArray:
        storage, recipe, processor = data.storage, data.recipe, self.processor
        if type(storage) is Constant:
            return views.view(recipe, storage.host)
        if storage.tracers:
            storage.require_readable()
        storage.note_use()
        with lock:  # Another thread's write could make the data lazy again.
            # A GPU's export evaluates the data along with work of its own.
            if storage.checks or (storage.pending_cost and not processor.is_gpu):
                storage.finish()
            data = storage.unfused()
            if not isinstance(data, np.ndarray):
                if recipe and (processor.is_gpu or storage.dtype is dtypes.bfloat16):
                    # Here an export copies or converts a whole buffer, so cut the view out first.
                    return export_host(views.read(recipe, data, processor), processor)
                is_computed, is_lone = not storage.pending_cost, data is storage.lone
                data = export_host(data, processor, is_computed=is_computed, is_lone=is_lone)
                storage.pending_cost = 0
        return views.view(recipe, data)

    def copy_to_host(self, x: Array, values: HostArray) -> None:
        """Into C-ordered `values`, with no array on the way."""
        if self.processor.is_cuda and not (self._is_at_hand(x) or current_scope().trace):
            self._finish([x._held])
            cuda_copies.download(bits_of(self.unwrap(x)), values, self.processor)
        else:
            values[...] = self.to_numpy(x._held)

    def view(self, data: Any, step: Any) -> View:
        return View(data.storage, layout_after(data.layout or data.data.shape, step))

    def write(self, data: Any, values: HostArray) -> None:
        with lock:
            views.view(data.recipe, data.storage.to_writable_host(self.processor))[...] = values

    def wrap(
        self, xp: MLXBackend, data: AnyArray, sources: Sequence[Storage] = (), tracers: int = 0
    ) -> Array:
        """The lazy result of an op on `sources`, which is traced as they are or as `tracers`."""
        dtype = FROM_MLX[data.dtype]
        if dtype is dtypes.float64 and (type(data) is Packed) != self.traits.is_gpu:
            data = handed_over(data, self.processor, self.processor)
        storage = Storage(data, sources)
        storage.tracers |= tracers
        if storage.tracers & DIFFERENTIATED and dtype.kind not in "fc":
            # MLX would pull a gradient back through integers, and fail where they serve as indices.
            storage.data = moved(mx.stop_gradient, data, stream=self.processor.stream)
            storage.tracers &= ~DIFFERENTIATED
        storage.add_result(self.processor)
        return Array(xp, self, storage, dtype, data.shape)

    def wrap_bits(
        self,
        xp: MLXBackend,
        bits: mx.array,
        dtype: DType,
        sources: Sequence[Storage] = (),
        tracers: int = 0,
    ) -> Array:
        """`wrap`, for what has passed through one of MLX's transforms."""
        data = Packed(bits, dtype._mlx) if dtype in self.traits.packed else bits
        return self.wrap(xp, data, sources, tracers)

    def unwrap(self, x: Array, at_any_offset: bool = False) -> Any:
        """The values of any engine's array, for an op on this processor.

        An op that reads from any address, and never returns its operand, can spare a slice a copy.
        """
        if current_scope().is_compiled and not (x._tracers or is_printable(x._held)):
            # Behind an op, they are data to `compile`, and no constant for it to print.
            return dense(self._unwrap(x), self.processor.stream) if x.size == 1 else self._unwrap(x)
        return self._unwrap(x, at_any_offset)

    def _unwrap(self, x: Array, at_any_offset: bool = False) -> Any:
        owner, processor = x._engine, self.processor
        if owner is not self:
            if isinstance(owner, MLXEngine):
                return handed_over(owner.unwrap(x), owner.processor, processor)
            if (resident := owner._in_mlx(x)) is not None:
                return self._unwrap(resident)
            values, trace = x._host(), current_scope().trace
            imports, key = trace.imports if trace else {}, (self, identity(values))
            if key not in imports:
                imports[key] = import_host(values, processor), values
            return imports[key][0]
        storage, recipe = x._held.storage, x._held.recipe
        data = storage.data
        if storage.tracers and type(data) is Packed and x._tracers & DIFFERENTIATED:
            if recipe:
                return self.unwrap(view_gradients.read(x))
            return gradients.branch(self._own_backend(x), storage, x._dtype)
        if not recipe:
            return (
                data
                if type(data) is mx.array or type(data) is Packed
                else storage.to_mlx(processor)
            )
        # A broadcast view costs nothing until an op lays it out in memory.
        if x._is_read_only and x._nbytes > 16 * memory.LARGE_BYTES:
            processor.require_room(x._nbytes)
        if storage.lent:
            return import_host(views.view(recipe, data), processor)
        storage.has_live_slice = True
        part = views.read(recipe, base := storage.to_mlx(processor), processor)
        if isinstance(base, Packed):
            return handed_over(part, processor, processor)
        return part if at_any_offset else views.aligned(bits_of(part), x._held.layout, processor)

    def stream_for(self, *arrays: mx.array) -> mx.Stream:
        """That for MLX's own ops on users' arrays. A GPU's refuses float64."""
        return (CPU if any(x.dtype == mx.float64 for x in arrays) else self.processor).stream

    def adopt(self, xp: MLXBackend, data: mx.array, tracers: int) -> Array:
        """A user's array."""
        if self.traits.is_gpu and data.ndim and data.dtype != mx.float64:
            data = with_plain_strides(data, self.processor.stream)  # It may be reversed.
        return self.wrap(xp, data.__copy__(), tracers=tracers)

    def to_mlx(self, x: Array) -> mx.array:
        """An array for the user, which is float64 in earnest."""
        if x._dtype is dtypes.complex128:
            raise TypeError("MLX has no complex128; cast the array to complex64 first")
        for storage in self.storages([x]):
            storage.note_use()
            if storage.checks:
                storage.finish()
        data = self.unwrap(x)
        return bits_of(
            handed_over(data, self.processor, CPU) if type(data) is Packed else data
        ).__copy__()

    def storages(self, arrays: Iterable[Array]) -> list[Storage]:
        return [x._held.storage for x in arrays if isinstance(x._engine, MLXEngine)]

    def detached(self, x: Array) -> Array:
        own: Any = x._held
        stream = x._engine.processor.stream  # type: ignore[attr-defined]
        storage = Storage(
            moved(mx.stop_gradient, own.storage.unfused(), stream=stream), [own.storage]
        )
        storage.tracers &= ~DIFFERENTIATED
        storage.pending_cost += 1
        data = View(storage, own.layout) if own.layout else storage
        return Array(x._backend, x._engine, data, x._dtype, x._shape, x._is_read_only)

    def as_loss(self, bits: mx.array, dtype: DType) -> mx.array:
        """A float32 whose cotangent of 1 reaches the scalar `bits` as a 1 of its own dtype."""
        stream = self.processor.stream
        if dtype not in self.traits.packed:
            return bits.astype(mx.float32, stream)
        seed = mx.custom_function(lambda bits: mx.zeros((), stream=stream))
        seed.vjp(
            lambda *_: mx.full(
                (), bits_of(constant(1.0, dtype, self.processor).to_mlx(CPU)), stream=stream
            )
        )
        with as_default(stream):
            return seed(bits)  # type: ignore[return-value]

    def check_later(
        self,
        op: str,
        result: Array,
        evidence: Array,
        verify: Verifier,
        harmless: bool,
        bounds: Bounds,
    ) -> None:
        if recorder := _op_recorder():
            defer = partial(self.check_later, op, verify=verify, harmless=harmless, bounds=bounds)
            recorder.add_call(defer, [result, evidence])
            return
        stay_unplanned()
        check = Check(op, self.unwrap(evidence), verify, harmless, bounds)
        if trace := current_scope().trace:
            trace.checks.append(check)
        else:
            result._held.storage.defer(check)

    def bfloat16_on_cpu(self, values: HostArray) -> mx.array:
        narrow: mx.array = import_host(values).astype(mx.bfloat16, stream=CPU.stream)
        evaluate(narrow)
        return narrow

    def _own_backend(self, x: Array) -> MLXBackend:
        """That of `x`, unless it is an alias on another device."""
        xp = x._backend
        return xp if xp._device._mlx_engine is self else xp._on(self.processor.name)

    def _wrap_host(self, xp: MLXBackend, values: HostArray, dtype: DType) -> Array:
        if dtype is dtypes.bfloat16:
            wide = import_host(values, self.processor)
            return self.wrap(xp, wide.astype(mx.bfloat16, stream=self.processor.stream))
        return Array(xp, self, self.from_numpy(values), dtype, values.shape)

    def _copy_host(self, xp: MLXBackend, values: HostArray, dtype: DType) -> Array:
        if dtype is dtypes.bfloat16:
            return self._wrap_host(xp, values, dtype)
        memory.require_within_limit(values.nbytes)
        return Array(xp, self, Storage(import_host(values, self.processor)), dtype, values.shape)

    def _constant(self, xp: MLXBackend, value: Any, dtype: DType) -> Array:
        data = constant(value, dtype, self.processor)
        if recorder := current_scope().recorder:
            recorder.add_constant(data)
        return Array(xp, self, data, dtype, ())

    def _view(self, x: Array, step: ViewStep) -> View:
        if recorder := _op_recorder():
            return recorder.add_view(x, step)._held  # type: ignore[no-any-return]
        stay_unplanned()
        return self.view(x._held, step)

    def _copy(self, xp: MLXBackend, x: Array, shape: Shape) -> Array:
        """The bytes are copied only when either array changes."""
        if recorder := _op_recorder():
            return recorder.add_call(lambda x: self._copy(xp, x, shape), [x])  # type: ignore[no-any-return]
        x._engine._note_use(x._held)
        if x._engine is not self and not (x._is_traced or current_scope().trace):
            return self._copy_host(xp, x._host().reshape(shape), x._dtype)
        sources, stream = self.storages([x]), self.processor.stream
        own: Any = x._held if x._engine is self else None
        data: Data | None = own and own.storage.data
        is_limited = memory.limit is not None  # A later write must not be the one that allocates.
        is_whole = own and not own.recipe and shape == x._shape and not x._tracers
        if is_whole and data is not None and not (own.lent or is_limited):
            return Array(xp, self, Storage(data, sources), x._dtype, shape)
        if own and isinstance(data, np.ndarray):
            memory.count_host(values := views.view(own.recipe, data).copy().reshape(shape))
            return Array(xp, self, Storage(values, sources), x._dtype, shape)
        data = reshaped(self.unwrap(x), shape, stream)
        if is_limited and not x._tracers:
            data = duplicate(data, stream)
        elif own and Slice in map(type, own.recipe):  # Let the rest go.
            data = dense(data, stream)
        return self.wrap(xp, data, sources)

    def _read(self, x: Array) -> HostArray:
        stay_unplanned()
        return self.to_numpy(x._held)

    def _export(self, x: Array, dtype: Any) -> HostArray:
        values = x._read("__array__")
        is_download = self.processor.is_cuda and not self._is_at_hand(x)
        return np.array(
            values, dtype, copy=None if is_download and values.flags.writeable else True
        )

    def _can_share(self, data: Any) -> bool:
        return not (data.storage.tracers or current_scope().trace)

    def _share(self, x: Array) -> HostArray:
        """The buffer is shared while it is held, and no pending work reads it."""
        stay_unplanned()
        storage = x._held.storage
        storage.require_readable()
        with lock:
            loan = Loan(storage, storage.to_writable_host(self.processor))
        return views.view(x._held.recipe, np.asarray(loan))

    _item = staticmethod(items.read)
    _set_item = staticmethod(items.write)

    def _can_reshape(self, x: Array, shape: Shape) -> bool:
        """As NumPy decides for a view of a C-ordered array."""
        if recorder := _op_recorder():
            return recorder.add_question(lambda x: self._can_reshape(x, shape), x)
        steps = tuple(step for step in x._held.recipe if type(step) is not Part)
        if all(type(step) is Reshape for step in steps):
            return True
        try:
            views.stand_in(steps, x._held.storage.data.shape, has_parts=False).reshape(
                shape, copy=False
            )
        except ValueError:
            return False
        return True

    def _is_contiguous(self, x: Array) -> bool:
        if recorder := _op_recorder():
            return recorder.add_question(self._is_contiguous, x)
        return views.is_contiguous(x._held.recipe, x._held.storage.data.shape)

    def _strides(self, x: Array) -> Shape:
        stay_unplanned()
        storage = x._held.storage
        whole = np.empty(storage.data.shape, storage.dtype._numpy)  # It is never touched.
        strides = views.view(x._held.recipe, whole).strides
        return tuple([one // 2 for one in strides]) if x._dtype is dtypes.bfloat16 else strides

    def _reinterpreted(self, x: Array, dtype: DType) -> Array:
        """It is read-only, since a write could not reach `x`."""
        stay_unplanned()
        x._engine._note_use(x._held)
        stream = self.processor.stream
        bits = mx.stop_gradient(bits_of(self.unwrap(x)), stream=stream)
        shape = reinterpreted_shape(x._shape, x.itemsize, dtype.itemsize)
        stored = stored_type(dtype._mlx), stored_shape(shape, dtype._mlx)
        line = mx.view(mx.reshape(bits, (bits.size,), stream=stream), stored[0], stream=stream)
        data = as_type(mx.reshape(line, stored[1], stream=stream), dtype._mlx)
        result = self.wrap(x._backend, data, self.storages([x]))
        result._held.tracers &= ~DIFFERENTIATED
        result._is_read_only = True
        return result

    def _shares_memory(self, a: Array, b: Array) -> bool:
        stay_unplanned()
        if a._held.storage is not b._held.storage:
            return False
        has_parts = Part in map(type, a._held.recipe + b._held.recipe)
        whole = views.stand_in((), a._held.storage.data.shape, has_parts)
        return np.shares_memory(
            views.view(a._held.recipe, whole), views.view(b._held.recipe, whole)
        )

    def _require_writable(self, data: Any) -> None:
        stay_unplanned()
        trace = current_scope().trace
        if trace and (data.storage.trace is not trace or data.storage in trace.inputs):
            raise trace.refused_write()

    def _assign(self, x: Array, value: Array) -> None:
        own, given = x._held, value._held
        storage = own.storage
        with lock:
            if type(given) is View and (given.storage, given.recipe) == (storage, own.recipe):
                return  # As at the end of `x[1:] += 1`.
            if not own.recipe and not storage.lent:
                is_free = type(given) is Storage and not (given.lent or given.tracers)
                is_plain = current_scope().is_plain and memory.limit is None
                if not (is_free and is_plain and value._engine is self):
                    given = self._copy(x._backend, value, x._shape)._held
                storage.become(given)
            elif self._writes_on_host(x):
                # A view of this storage would make its buffer look shared.
                is_own = storage in self.storages([value])
                self.write(x._held, value._host().copy() if is_own else value._host())
            elif 0 in x._shape:
                return
            elif (x._tracers | value._tracers) & DIFFERENTIATED and self._is_packed(storage):
                storage.become(view_gradients.written(x, value)._held)
            else:
                assignment.into_view(self, x, value)

    def _is_packed(self, storage: Storage) -> bool:
        return storage.dtype in self.traits.packed

    def _update(self, x: Array, change: Callable[[HostArray], None]) -> None:
        with lock:
            if not self._writes_on_host(x):
                return super()._update(x, change)
            change(views.view(x._held.recipe, x._held.storage.to_writable_host(self.processor)))

    def _rewrite(self, x: Array, new_values: Callable[[], Array]) -> None:
        """Users' code gets no lock, so this starts again if another thread has written since."""
        storage = x._held.storage
        for _ in range(_REWRITE_ATTEMPTS):
            version, values = storage.version, new_values()
            with lock:
                if storage.version == version:
                    return x._assign(values)
        with lock:  # `new_values` may itself count as a write, by lending the buffer to NumPy.
            x._assign(new_values())

    def _writes_on_host(self, x: Array) -> bool:
        is_plain = not (self.traits.is_gpu or current_scope().trace or x._is_traced)
        return x._held.storage.lent > 0 or (is_plain and x._dtype is not dtypes.bfloat16)

    def _tracers(self, data: Any) -> int:
        tracers: int = data.storage.tracers
        return tracers and tracers & current_scope().tracers

    def _note_use(self, data: Any) -> None:
        data.storage.note_use()

    def _has_value(self, data: Any) -> bool:
        return not data.storage.tracers & ABSTRACT

    def _is_at_hand(self, x: Array) -> bool:
        if recorder := _op_recorder():
            return recorder.add_question(self._is_at_hand, x)
        stay_unplanned()
        return not self.traits.is_gpu or type(x._held.storage.data) is np.ndarray

    def _is_ready(self, data: Any) -> bool:
        return not data.storage.pending_cost

    def _finish(self, data: Sequence[Any], *, checks: bool = True) -> None:
        storages = [s for one in data if (s := one.storage).pending_cost or s.checks or s.tracers]
        for storage in storages:
            if storage.tracers:
                storage.require_value()
        compute_together(storages, on_host=not self.processor.is_gpu)
        for storage in storages:
            if checks and storage.checks:
                storage.finish()

    def _require_room(self, nbytes: int) -> None:
        self.processor.require_room(nbytes)

    def _stages(self, device: Device, op: str, tracers: int) -> Sequence[Stage]:
        return execution.stages(self.processor, tracers)

    def _leaf(
        self, choice: Choice, operands: Operands, options: Options, result: Any
    ) -> Leaf | None:
        return leaves.leaf(self, choice, operands, options, result)

    def _recorder(self, xp: MLXBackend, inputs: list[Array]) -> OpRecorder | None:
        """It would take an argument that is a constant for one of the op's own."""
        return None if Constant in [type(x._held) for x in inputs] else OpRecorder(xp, inputs)


def _op_recorder() -> OpRecorder | None:
    recorder = current_scope().recorder
    return recorder if type(recorder) is OpRecorder and recorder.takes_ops else None
