"""What an engine is. The methods that a plugin writes are public, and the rest build on those."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import Context, copy_context
from functools import cache, lru_cache, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..array import dtypes, foreign
from ..array.array import Array
from ..array.dtypes import DType
from ..array.handle import HostArray, from_host
from ..array.shapes import Shape, reinterpreted_shape
from ..array.views import ViewStep
from ..dispatch.choices import Choice
from ..dispatch.foreign import ResultCheck
from ..dispatch.plans import Leaf, Plans, Recorder, stay_unplanned
from ..dispatch.routes import Kind, Route, Runner, Stage, Traits
from ..dispatch.routing import ADDED_OPS, OPS
from ..dispatch.scope import changed_scope, current_scope

if TYPE_CHECKING:
    from .._backend import MLXBackend
    from .devices import Device

Operands = tuple[Array, ...]
Options = dict[str, Any]
T = TypeVar("T")

#: MLX reports no floating-point errors, so no route does. Running in a copy of this context does
#: what `np.errstate` does, in a fifth of the time.
QUIET = Context().run(np.errstate(all="ignore")(copy_context))


class Engine(ABC):
    """How a device stores arrays. `data` is whatever object the engine keeps for one.

    An op that the engine has no function for goes through NumPy. MLX takes over inside
    transforms, and for the dtypes that the engine leaves out.
    """

    #: The dtypes that it stores and computes.
    dtypes: Collection[DType] = frozenset(dtypes.ALL) - {dtypes.bfloat16}
    #: Its own ops by name. Each takes the operands' data and the op's options, and gives data,
    #: which has a `shape` and a `dtype`.
    functions: Mapping[str, Callable[..., Any]] = MappingProxyType({})
    #: `to_numpy` gives the data's own memory, so that NumPy can share it.
    has_host_memory = False
    #: Gives what a plan rests on of an array's data. An engine without it has no plans.
    _plan_fact: Callable[[Any], Any] | None = None
    #: The kind and the index of the device on which MLX runs its transforms.
    _mlx_place = ("cpu", 0)

    @abstractmethod
    def from_numpy(self, values: HostArray) -> Any:
        """New data with these values. Nothing else holds the array, so the data may keep it."""

    @abstractmethod
    def to_numpy(self, data: Any) -> HostArray:
        """The values: a copy, or with `has_host_memory` a view."""

    @abstractmethod
    def view(self, data: Any, step: Callable[[Any], Any]) -> Any:
        """Data that shares its elements with `data`. `step` makes that view of a NumPy array."""

    @abstractmethod
    def write(self, data: Any, values: HostArray) -> None:
        """Change the elements in place. `values` has their shape, and does not overlap them."""

    def _wrap_host(self, xp: MLXBackend, values: HostArray, dtype: DType) -> Array:
        data = self.from_numpy(values if values.flags.writeable else values.copy())
        return Array(xp, self, data, dtype, values.shape)

    def _copy_host(self, xp: MLXBackend, values: HostArray, dtype: DType) -> Array:
        """An array of values that their owner may go on to change."""
        return self._wrap_host(xp, np.array(values, order="C"), dtype)

    def _constant(self, xp: MLXBackend, value: Any, dtype: DType) -> Array:
        """A Python scalar as an operand. Nothing writes to it."""
        data = self.from_numpy(host_constant(value, dtype))
        if recorder := current_scope().recorder:
            recorder.add_constant(data)
        return Array(xp, self, data, dtype, ())

    def _copy(self, xp: MLXBackend, x: Array, shape: Shape) -> Array:
        xp._device._require_room(x._nbytes)

        def copy(values: HostArray) -> HostArray:
            return np.array(values, order="C").reshape(shape)

        recorder = current_scope().recorder
        result = self._wrap_host(xp, copy(_operand(x, recorder)), x._dtype)
        if recorder:
            recorder.add(copy, [x._held], result._held)
        return result

    def _read(self, x: Array) -> HostArray:
        values = self.to_numpy(x._held)
        trace = (scope := current_scope()).trace
        if scope.recorder:
            scope.recorder.abandon()
        if trace and trace.snapshots is not None and identity(values) not in trace.snapshots:
            trace.snapshots[identity(values)] = x, values, values.tobytes()
        return values

    def _export(self, x: Array, dtype: Any) -> HostArray:
        """A copy for the user."""
        return np.array(x._read("__array__"), dtype)

    def _can_share(self, data: Any) -> bool:
        return self.has_host_memory and not current_scope().trace

    def _share(self, x: Array) -> HostArray:
        """The values, for a user's NumPy code to read and write."""
        if not self.has_host_memory:
            raise ValueError(f"NumPy can see an array on device '{x.device}' only as a copy")
        stay_unplanned()
        return self.to_numpy(x._held).view()

    def _view(self, x: Array, step: ViewStep) -> Any:
        data = self.view(x._held, step)
        if recorder := current_scope().recorder:
            recorder.add(step, [x._held], data)
        return data

    def _item(self, x: Array, key: Any) -> Array:
        """`x[key]`. An engine may have a shorter way for some keys."""
        return x._backend._getitem(x, key)

    def _set_item(self, x: Array, key: Any, value: Any) -> None:
        x._backend._setitem(x, key, value)

    def _can_reshape(self, x: Array, shape: Shape) -> bool:
        try:
            self.view(x._held, lambda values: values.reshape(shape, copy=False))
        except ValueError:
            return False
        return True

    def _is_contiguous(self, x: Array) -> bool:
        return all(values.flags.c_contiguous for values in self._looked_at(x))

    def _strides(self, x: Array) -> Shape:
        return (self._looked_at(x) or [np.empty(x._shape, x._dtype._numpy)])[0].strides

    def _looked_at(self, x: Array) -> list[HostArray]:
        """The NumPy array behind the data, if the engine has one."""
        found = []

        def look(values: HostArray) -> HostArray:
            found.append(values)
            return values

        self.view(x._held, look)
        return found

    def _reinterpreted(self, x: Array, dtype: DType) -> Array:
        """The bytes as another dtype, of which the last axis holds a whole number."""
        stay_unplanned()
        if dtype not in self.dtypes or current_scope().trace:
            return x._backend._device._mlx_engine._reinterpreted(x, dtype)
        data = self.view(x._held, lambda values: values.view(dtype._numpy))
        shape = reinterpreted_shape(x._shape, x.itemsize, dtype.itemsize)
        return Array(x._backend, self, data, dtype, shape, x._is_read_only)

    def _numpy_ufunc(
        self, x: Array, ufunc: np.ufunc, method: str, inputs: Any, options: Any
    ) -> Any:
        """A call of one of NumPy's own ufuncs, in which `x` takes part."""
        return foreign.apply_ufunc(ufunc, method, inputs, options)

    def _numpy_function(self, x: Array, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return foreign.apply_function(function, types, args, kwargs)

    def _planner(self, xp: MLXBackend) -> Any:
        """What runs the stock backend's calls in the place of their ops, as `Plans.run` does."""
        return Plans(xp, self) if self._plan_fact else None

    def _only_on_gpu(self, x: Array) -> Array | None:
        """`x` as an array of a GPU, if to read it would be to copy it from there."""
        return x if x.device._is_gpu else None

    def _in_mlx(self, x: Array) -> Array | None:
        """The same elements in an MLX engine, where they need not pass through the host."""
        return None

    def _shares_memory(self, a: Array, b: Array) -> bool:
        return np.shares_memory(self._share(a), self._share(b))

    def _require_writable(self, data: Any) -> None:
        if trace := current_scope().trace:
            raise trace.refused_write()
        stay_unplanned()

    def _assign(self, x: Array, value: Array) -> None:
        values = value._host()
        # NumPy misses some overlaps, as in `x[::2] = x[:3]`.
        if self.has_host_memory and np.may_share_memory(own := self.to_numpy(x._held), values):
            if identity(own) == identity(values):  # As at the end of `x[1:] += 1`.
                return
            values = values.copy()
        self.write(x._held, values)

    def _update(self, x: Array, change: Callable[[HostArray], None]) -> None:
        """Let NumPy change the values in place."""
        change(values := np.array(x._host()))
        x._assign(from_host(x._backend, values, x._dtype))

    def _rewrite(self, x: Array, new_values: Callable[[], Array]) -> None:
        """Replace the values by ones that are computed from them, perhaps by users' code."""
        x._assign(new_values())

    # An engine that computes at once has nothing to trace, to wait for or to check later.

    def _tracers(self, data: Any) -> int:
        return 0

    def _note_use(self, data: Any) -> None:
        """Tell the running trace that an op takes this data."""
        return

    def _has_value(self, data: Any) -> bool:
        return True

    def _is_at_hand(self, x: Array) -> bool:
        """Whether a read would stall no GPU."""
        return True

    def _is_ready(self, data: Any) -> bool:
        return True

    def _finish(self, data: Sequence[Any], *, checks: bool = True) -> None:
        """Compute lazy data, and raise the errors that were deferred."""
        return

    def _require_room(self, nbytes: int) -> None:
        """Raise MemoryError unless so many more bytes fit."""
        return

    def _stages(self, device: Device, op: str, tracers: int) -> Sequence[Stage]:
        """Its own function, then NumPy, and last what is composed or what only MLX has."""
        others = Stage(
            {"composite": run_on_arrays, "native": _run_in_mlx}, device._mlx_engine.traits
        )
        stages = [Stage({"host": run_on_host}, Traits()), others]
        if op in self.functions:
            check = ResultCheck(OPS.get(op) or ADDED_OPS[op], f"the engine's function for {op}")
            runners: dict[Kind, Runner] = {"native": partial(self._run_own, check)}
            stages.insert(0, Stage(runners, Traits(), routes=(_route(self.functions[op]),)))
        return stages

    def _run_own(
        self, check: ResultCheck, route: Route, xp: MLXBackend, operands: Operands, options: Options
    ) -> Any:
        def wrap(data: Any) -> Array:
            check.require_data(data, self.to_numpy)
            return Array(xp, self, data, dtypes.as_dtype(data.dtype), tuple(data.shape))

        def kept(x: Array) -> Array:
            """A function may give back its operand, which a later write must not reach."""
            return x._copy() if any(x._held is one._held for one in own) else stored(x)

        own = [x if x._engine is self else self._copy(xp, x, x._shape) for x in operands]
        result = _each(wrap, route.run(*[x._held for x in own], **options))
        check(xp, operands, options, result)
        return _each(kept, result)

    def _leaf(
        self, choice: Choice, operands: Operands, options: Options, result: Any
    ) -> Leaf | None:
        return None

    def _recorder(self, xp: MLXBackend, inputs: list[Array]) -> Recorder | None:
        """For a call with these arrays, unless this one call would mislead it."""
        return None


def _operand(x: Array, recorder: Recorder | None) -> HostArray:
    """The values for a leaf, which unlike any other read leave the op fit for a plan."""
    is_bare = recorder and x._engine._plan_fact and x._engine.has_host_memory
    return x._held if is_bare else x._host()


def stored(x: Array) -> Array:
    """A new array, in the engine that keeps its device's arrays of its dtype."""
    return x if x._engine is x._backend._device._engine_for(x._dtype) else x._copy()


def run_on_arrays(route: Route, xp: MLXBackend, operands: Operands, options: Options) -> Any:
    if current_scope().forced is not route:
        return route.run(xp, *operands, **options)
    with changed_scope(forced=None):  # It may call its own op for a simpler case.
        return route.run(xp, *operands, **options)


@np.errstate(all="ignore")
def run_on_host(route: Route, xp: MLXBackend, operands: Operands, options: Options) -> Any:
    if route.in_place:
        target, others = operands[0], [x._host() for x in operands[1:]]
        target._require_writable()
        return target._engine._update(target, lambda own: route.run(own, *others, **options))
    recorder = current_scope().recorder
    arrays = [_operand(x, recorder) for x in operands]
    # NumPy computes bfloat16 as float32.
    sources = [options["dtype"]] if "dtype" in options else [x._dtype for x in operands]

    def wrap(values: HostArray) -> Array:
        for one in arrays:
            if values is one or (values.base is not None and np.may_share_memory(values, one)):
                values = values.copy()
        is_bfloat16 = values.dtype.kind == "f" and dtypes.bfloat16 in sources
        return from_host(xp, values, dtypes.bfloat16 if is_bfloat16 else None)

    results = _each(wrap, found := _each(np.asarray, route.run(*arrays, **options)))
    if recorder:  # If `wrap` copied or cast, later steps get data that the recorder does not know.
        recorder.add(partial(route.run, **options) if options else route.run, arrays, found)
    return results


def _run_in_mlx(route: Route, xp: MLXBackend, operands: Operands, options: Options) -> Any:
    return _each(stored, xp._device._mlx_engine.run_native(route, xp, operands, options))


def _each(function: Callable[[Any], Any], results: Any) -> Any:
    return tuple(map(function, results)) if isinstance(results, tuple) else function(results)


@cache
def _route(function: Callable[..., Any]) -> Route:
    return Route("native", function, (), is_foreign=True)


def identity(values: HostArray) -> tuple[Any, ...]:
    """Equal for two views of the same elements, as long as both live."""
    return values.ctypes.data, values.shape, values.strides, values.dtype


def by_value(make: Callable[..., T]) -> Callable[..., T]:
    """Remembers `make(scalar, dtype, *others)` for the scalars that were used last."""

    @lru_cache(maxsize=512, typed=True)
    def made(value: Any, spelling: str | bool, dtype: str, *others: Any) -> T:
        return make(value, getattr(dtypes, dtype), *others)

    def find(value: Any, dtype: DType, *others: Any) -> T:
        # Zeros of two signs are equal, so their text tells them apart.
        is_ambiguous = not value or type(value) is complex
        return made(value, is_ambiguous and repr(value), dtype.name, *others)

    return find


@by_value
@np.errstate(all="ignore")
def host_constant(value: Any, dtype: DType) -> HostArray:
    values: HostArray = np.array(value, dtype._numpy)
    values.flags.writeable = False
    return values
