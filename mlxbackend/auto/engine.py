"""The standard's namespace on "auto". The data of its arrays are those of `mlxbackend.numpy`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import mlx.core as mx
import numpy as np

from .._backend import MLXBackend
from ..array import dtypes
from ..array.array import Array
from ..array.dtypes import FROM_NUMPY
from ..array.handle import HostArray
from ..array.shapes import Shape
from ..dispatch.scope import current_scope
from ..engines.base import Engine
from ..engines.devices import ENGINES, as_device
from . import costs, functions, site
from .arguments import map_call, mapped
from .array import as_standard, ndarray
from .calls import call
from .function import Function
from .residence import lock


class AutoEngine(Engine):
    @property
    def _mlx_place(self) -> tuple[str, int]:  # type: ignore[override]
        return (site.gpu.device.kind, site.gpu.device.index) if site.gpu else ("cpu", 0)

    def from_numpy(self, values: HostArray) -> ndarray:
        return ndarray._of(values)

    def to_numpy(self, data: ndarray) -> HostArray:
        return data._on_host(may_copy=not current_scope().trace)

    def view(self, data: ndarray, step: Callable[[Any], Any]) -> ndarray:
        return ndarray._of(step(data._layout()), data._settled())

    def write(self, data: ndarray, values: HostArray) -> None:
        data[...] = values

    def _assign(self, x: Array, value: Array) -> None:
        x._held[...] = value._held if value._engine is self else value

    def _copy(self, xp: MLXBackend, x: Array, shape: Shape) -> Array:
        copy: Any = ndarray._reading(x).copy()
        return as_standard(copy if shape == x._shape else copy.reshape(shape), xp, not shape)

    def _item(self, x: Array, key: Any) -> Array:
        if not _is_plain(x):
            return super()._item(x, key)
        return _for_standard(x._held[key], x._backend)  # type: ignore[no-any-return]

    def _set_item(self, x: Array, key: Any, value: Any) -> None:
        if not _is_plain(x) or x._is_read_only:
            return super()._set_item(x, key, value)
        x._held[key] = value

    def _can_share(self, data: Any) -> bool:
        return not current_scope().trace

    def _share(self, x: Array) -> HostArray:
        values: HostArray = x._held._lent()
        if x._is_read_only:
            values.flags.writeable = False
        return values

    def _shares_memory(self, a: Array, b: Array) -> bool:
        return np.shares_memory(a._held._layout(), b._held._layout())

    def _only_on_gpu(self, x: Array) -> Array | None:
        return x._held._only_on_gpu()  # type: ignore[no-any-return]

    def _in_mlx(self, x: Array) -> Array | None:
        """`compile` must see the values that it captures, to know when they have changed."""
        trace = current_scope().trace
        if site.gpu is None or (trace and trace.snapshots is not None) or not x.size:
            return None
        with lock:
            resident: Array | None = x._held._on_gpu()
        return resident

    def _is_ready(self, data: Any) -> bool:
        return all(x._engine._is_ready(x._held) for x in _on_gpu_alone([data]))

    def _finish(self, data: Sequence[Any], *, checks: bool = True) -> None:
        if arrays := _on_gpu_alone(data):
            arrays[0]._engine._finish([x._held for x in arrays], checks=checks)

    def _planner(self, xp: MLXBackend) -> Any:
        return _Placer(xp)

    def _numpy_ufunc(
        self, x: Array, ufunc: np.ufunc, method: str, inputs: Any, options: Any
    ) -> Any:
        if current_scope().trace:
            return super()._numpy_ufunc(x, ufunc, method, inputs, options)
        return _through_numpys(functions.of_ufunc(ufunc, method), x._backend, inputs, options)

    def _numpy_function(self, x: Array, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        found: list[Any] = []
        mapped(found.append, [*args, *kwargs.values()])
        if current_scope().trace or not any(isinstance(one, Array) for one in found):
            return super()._numpy_function(x, function, types, args, kwargs)
        return _through_numpys(functions.of_numpys(function), x._backend, args, kwargs)


def _is_plain(x: Array) -> bool:
    return current_scope().is_plain and x._shape != () and x._backend._is_stock


def _on_gpu_alone(data: Sequence[ndarray]) -> list[Array]:
    return [one._home.gpu for one in data if one._home and not one._home.on_host]


def _for_standard(result: Any, xp: MLXBackend) -> Any:
    if type(result) is ndarray:
        return as_standard(result, xp)
    if isinstance(result, np.generic) and result.dtype in FROM_NUMPY:
        return as_standard(ndarray._of(np.array(result)), xp, is_scalar=True)
    return result


def _through_numpys(function: Function, xp: MLXBackend, args: Any, kwargs: dict[str, Any]) -> Any:
    """A call on the data of the standard's arrays."""
    owners: dict[int, Array] = {}

    def data_of(x: Any) -> Any:
        if type(x) is not Array or type(x._held) is not ndarray:
            return x
        data: Any = x._held.copy() if x._is_scalar else x._held  # No view may reach a scalar.
        if x._is_read_only and not data._is_read_only:
            (data := data._alias_of_own()).setflags(write=False)
        if not x._is_scalar and x._backend is xp:
            owners[id(data)] = x
            held.append(data)
        return data

    def result_of(one: Any) -> Any:
        return owners[id(one)] if id(one) in owners else _for_standard(one, xp)

    held: list[ndarray] = []
    result = call(function, ndarray, *map_call(data_of, args, kwargs))
    if function.shows or not isinstance(result, tuple | list):
        return result_of(result)
    parts = [
        mapped(result_of, one) if isinstance(one, list | tuple) else result_of(one)
        for one in result
    ]
    return getattr(type(result), "_make", type(result))(parts)


class _Placer:
    """Runs each op of a backend on the CPU's backend or on the GPU's."""

    def __init__(self, xp: MLXBackend) -> None:
        self._xp, self._precision = xp, xp.device.precision
        self._cpu = MLXBackend("cpu", precision=self._precision)
        self._functions: dict[str, Function] = {}

    def run(
        self, name: str, op: Callable[..., Any], family: Any, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        scope, device = current_scope(), kwargs.get("device")
        is_elsewhere = (
            device is not None and as_device(device, self._precision) is not self._xp.device
        )
        if scope.trace or scope.tape or is_elsewhere or name in ("getitem", "to_mlx"):
            return op(family, args, kwargs)
        function = self._functions.get(name) or self._function(name)
        found: list[Any] = [*args, *kwargs.values()]
        mapped(found.append, found.copy())
        is_writing = function.targets and function.targets(args, kwargs)
        is_aliasing = function.viewed or function.cost is costs.FREE or is_writing
        for x in found:
            is_foreign = type(x) is Array and type(x._held) is not ndarray
            is_mlxs = type(x) is mx.array  # NumPy would read it, and MLX may be tracing it.
            if is_mlxs or _is_bfloat16(x) or (is_foreign and (is_aliasing or x._is_traced)):
                return op(family, args, kwargs)
        options = {key: value for key, value in kwargs.items() if key != "device"}
        return _through_numpys(function, self._xp, args, options)

    def _function(self, name: str) -> Function:
        find, cpu = attrgetter(name), self._cpu

        def for_cpu(x: Any) -> Any:
            if type(x) is not np.ndarray or x.dtype not in FROM_NUMPY:
                return x
            dtype, is_read_only = FROM_NUMPY[x.dtype], not x.flags.writeable
            return Array(cpu, cpu._device._engine, x, dtype, x.shape, is_read_only)._marked()

        def for_auto(x: Any) -> Any:
            if type(x) is not Array:
                return x
            values = x._host()
            if x._is_read_only and values.flags.writeable:
                (values := values.view()).flags.writeable = False
            return values[()] if x._is_scalar else values

        def host(*args: Any, **kwargs: Any) -> Any:
            args, kwargs = map_call(for_cpu, args, kwargs)
            return mapped(for_auto, find(cpu)(*args, **kwargs))

        def gpu(xp: Any, /, *args: Any, **kwargs: Any) -> Any:
            if self._precision == "single":
                xp = site.backend_on(xp.device.kind, xp.device.index, "single")
            return find(xp)(*args, **kwargs)

        numpys = vars(np).get(name)
        if isinstance(numpys, np.ufunc):
            function = functions.of_ufunc(numpys)
        else:
            function = functions.of_function(name, host)
        self._functions[name] = replace(function, host=host, gpu=function.gpu and gpu)
        return self._functions[name]


def _is_bfloat16(x: Any) -> bool:
    dtype = x._dtype if type(x) is Array else x
    return dtype is dtypes.bfloat16 or (type(x) is str and x == "bfloat16")


ENGINES["auto"] = AutoEngine()
