"""The backend: every family of ops, bound to a device."""

from __future__ import annotations

import builtins
import copy
import math
import os
import sys
import warnings
from collections.abc import Callable
from functools import cache, cached_property, wraps
from typing import Any

import numpy as np

from ._once import lazy_property
from .array import dtypes, named_trees, trees
from .array.array import API_VERSIONS
from .dispatch import observers, scope
from .dispatch.family import FIXED_ROUTES
from .dispatch.observers import Decision, DecisionLog, observed_by
from .dispatch.routing import end_stock_ops
from .distributed._collectives import Collectives
from .engines.devices import Device, DeviceLike, Precision, as_device
from .engines.mlx import fusion
from .engines.mlx.processor import gpu_count
from .ops.linalg import Linalg
from .ops.nn import NN
from .ops.numpy import Extras, on_host
from .ops.quantization import Quantization
from .ops.random.generator import Random
from .ops.scipy.special import Special
from .ops.standard.conversion import Conversion
from .ops.standard.creation import Creation
from .ops.standard.data_types import DataTypes
from .ops.standard.elementwise import Elementwise
from .ops.standard.fft import FFT
from .ops.standard.indexing import Indexing
from .ops.standard.inspection import NamespaceInfo
from .ops.standard.linear_algebra import LinearAlgebra
from .ops.standard.manipulation import Manipulation
from .ops.standard.scans import Scans
from .ops.standard.searching import Searching
from .ops.standard.sets import Sets
from .ops.standard.sorting import Sorting
from .ops.standard.statistical import Statistical
from .runtime.executables import Executables
from .runtime.executables.lengths import batch_axis
from .runtime.feeds import Feeds
from .runtime.memory import Memory
from .runtime.queries import Queries
from .runtime.streams import Streams
from .transforms import autodiff, compilation, custom_gradients, randomness, vectorization
from .weights import Weights

_VARIABLES = ("MLXBACKEND_DEVICE", "MLXBACKEND_PRECISION")


def eval(*trees_of_arrays: Any) -> None:
    """Finish the lazy work behind these arrays, or containers of them."""
    data: dict[Any, list[Any]] = {}
    for x in trees.arrays_of(trees_of_arrays):
        data.setdefault(x._engine, []).append(x._held)
    for engine, own in data.items():
        engine._finish(own)


class MLXBackend(
    Conversion,
    Creation,
    DataTypes,
    Elementwise,
    Indexing,
    LinearAlgebra,
    Manipulation,
    Scans,
    Searching,
    Sets,
    Sorting,
    Statistical,
    Extras,
    Quantization,
    Weights,
    Queries,
    Memory,
    Streams,
    Feeds,
    Executables,
    Collectives,
):
    """The Array API namespace, bound to one device.

    `device` is "cpu", "gpu", "gpu:N", "auto", "sim" or a plugin's. `precision="single"` turns
    64-bit floats into 32-bit ones on the way in. Without a device, MLXBACKEND_DEVICE and
    MLXBACKEND_PRECISION give the defaults, and else the GPU where there is one, and "double".

    A subclass's override of an op also reaches the ops that are composed of it, but not the inside
    of a kernel, or of an op of MLX's or NumPy's.
    """

    #: A subclass's attributes as its `__init__` left them. Equality looks at no later change.
    _first_options: dict[str, Any] = {}  # noqa: RUF012

    #: Only then are calls planned, since a plan would skip a subclass's overrides.
    _is_stock = True

    def __init__(self, device: DeviceLike | None = None, *, precision: Precision | None = None):
        chosen = _default_device() if device is None else as_device(device)
        self._bind(Device(chosen.kind, chosen.index, precision or chosen.precision))

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._is_stock = False
        if cls.__init__ is not MLXBackend.__init__:
            cls.__init__ = _noting_options(cls.__init__)  # type: ignore[method-assign]

    def _bind(self, device: Device) -> None:
        self._xp = self
        self._device = device
        self.__name__ = "mlxbackend"
        self._siblings: dict[Device, MLXBackend] = {device: self}
        if self._is_stock:
            self._plans = device._engine._planner(self)

    @property
    def device(self) -> Device:
        """The device that this backend computes on."""
        return self._device

    @cached_property
    def linalg(self) -> Linalg:
        """The functions of `mlxbackend.linalg`, on this device."""
        return Linalg(self)

    @cached_property
    def fft(self) -> FFT:
        """The functions of `mlxbackend.fft`, on this device."""
        return FFT(self)

    @cached_property
    def special(self) -> Special:
        """The functions of `mlxbackend.special`, on this device."""
        return Special(self)

    @cached_property
    def nn(self) -> NN:
        """The functions of `mlxbackend.nn`, on this device."""
        return NN(self)

    @cached_property
    def random(self) -> Random:
        """The functions of `mlxbackend.random`, on this device."""
        return Random(self)

    def __array_namespace_info__(self) -> NamespaceInfo:
        """The standard's queries for capabilities, devices and dtypes."""
        return NamespaceInfo(self._device)

    def explain(self, op: str, /, *args: Any, **kwargs: Any) -> Decision:
        """Make a call, and tell which route it took and why it took no other.

        `op` is a name such as "nonzero", "linalg.svd" or "getitem".
        """
        if not (self._has_op(op) or op in on_host.COMPUTED):
            raise ValueError(f"explain: there is no op named {op!r}; `mlxbackend ops` lists them")
        if op == "setitem":
            args = (self._adopt(args[0])._copy(), *args[1:])
        with observed_by(recorder := DecisionLog()):
            self._function(op)(*args, **kwargs)
        own = [decision for decision in recorder.decisions if decision.op == op]
        # A call that was settled without its routes, such as on an empty array, has no decision.
        return own[-1] if own else Decision(op, "composite", steps=recorder.decisions)

    def _has_op(self, name: str) -> bool:
        """Whether it is a stock op, or one that this subclass has added."""
        methods = (vars(cls).get(name) for cls in type(self).__mro__)
        return name in FIXED_ROUTES or any(hasattr(method, "_is_op") for method in methods)

    def _function(self, name: str) -> Any:
        if name in ("getitem", "setitem"):
            return getattr(self, f"_{name}")
        extension, _, function = name.rpartition(".")
        return getattr(getattr(self, extension) if extension else self, function)

    def _on(self, device: DeviceLike | None) -> MLXBackend:
        """This backend, with its class and options, on another device."""
        if device is None or device is self._device:
            return self
        device = as_device(device, self._device.precision)
        if device not in self._siblings:
            self._siblings[device] = _restore(type(self), device, self._stored_options())
        return self._siblings[device]

    def _joined(self, other: MLXBackend) -> MLXBackend:
        """The backend of a result whose operands are on this one and on `other`."""
        mine, theirs = self._device, other._device
        if mine._is_gpu and theirs._is_gpu and str(mine) != str(theirs):
            raise ValueError(f"operands are on {mine} and on {theirs}; move one with to_device")
        ranks = [
            (
                device.kind == "auto",
                device._is_gpu,
                device.kind != "cpu",
                device.precision == "single",
                len(cls.__mro__),
            )
            for device, cls in ((mine, type(self)), (theirs, type(other)))
        ]
        return other if ranks[1] > ranks[0] else self

    @lazy_property
    def _namespace(self) -> Any:
        return sys.modules["mlxbackend"] if self == default_backend() else self

    def _options(self) -> dict[str, Any]:
        """The attributes that a subclass has added."""
        cached = {name for cls in type(self).__mro__ for name in _cached_properties(cls)}
        own = {"_xp", "_device", "__name__", "_siblings", "_plans", "_first_options", *cached}
        return {name: value for name, value in vars(self).items() if name not in own}

    def _stored_options(self) -> dict[str, Any]:
        """What `_restore` makes an equal backend from."""
        options = self._options()
        is_stock = not (options or self._first_options)
        return {} if is_stock else options | {"_first_options": self._first_options}

    def __eq__(self, other: object) -> builtins.bool:
        if not isinstance(other, MLXBackend):
            return NotImplemented
        same_kind = type(other) is type(self) and other._device is self._device
        return other is self or (same_kind and _equal(self._first_options, other._first_options))

    def __hash__(self) -> int:
        return hash((type(self), self._device))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self._device, self._stored_options())

    def __repr__(self) -> str:
        return repr(self._device).replace("Device", type(self).__name__)

    __array_api_version__ = API_VERSIONS[-1]

    eval = staticmethod(eval)
    register_container = staticmethod(trees.register_container)
    tree_map = staticmethod(named_trees.tree_map)
    tree_flatten = staticmethod(named_trees.tree_flatten)
    tree_unflatten = staticmethod(named_trees.tree_unflatten)
    seed = staticmethod(randomness.seed)
    profile = staticmethod(observers.profile)
    forbid_fallback = staticmethod(scope.forbid_fallback)
    set_fusion = staticmethod(fusion.set_fusion)
    grad = staticmethod(autodiff.grad)
    value_and_grad = staticmethod(autodiff.value_and_grad)
    vjp = staticmethod(autodiff.vjp)
    jvp = staticmethod(autodiff.jvp)
    checkpoint = staticmethod(custom_gradients.checkpoint)
    custom_vjp = staticmethod(custom_gradients.custom_vjp)
    stop_gradient = staticmethod(autodiff.stop_gradient)
    batch_axis = staticmethod(batch_axis)
    compile = staticmethod(compilation.compile)
    clear_compile_cache = staticmethod(compilation.clear_compile_cache)
    vmap = staticmethod(vectorization.vmap)

    e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None

    bool = dtypes.bool
    int8, int16, int32, int64 = dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64
    uint8, uint16, uint32, uint64 = dtypes.uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64
    float16, bfloat16 = dtypes.float16, dtypes.bfloat16
    float32, float64 = dtypes.float32, dtypes.float64
    complex64, complex128 = dtypes.complex64, dtypes.complex128


end_stock_ops()


@cache
def default_backend() -> MLXBackend:
    """The backend of the module's creation functions."""
    return MLXBackend()


def _default_device() -> Device:
    name, precision = (os.environ.get(variable) for variable in _VARIABLES)
    try:
        return as_device(name or ("gpu" if gpu_count() else "cpu"), precision or "double")  # type: ignore[arg-type]
    except ValueError as error:
        chosen = [f"{one}={os.environ[one]}" for one in _VARIABLES if os.environ.get(one)]
        raise ValueError(f"{' '.join(chosen)}: {error}") from error


def _noting_options(init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def noting(self: MLXBackend, /, *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        self._first_options = _snapshot(self._options())

    return noting


def _snapshot(value: Any) -> Any:
    """What can change in place and compares by value has no hash, and is copied."""
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_snapshot, value))
    return copy.copy(value) if type(value).__hash__ is None else value


def _equal(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    if type(a) in (list, tuple) and type(b) is type(a):
        return len(a) == len(b) and all(map(_equal, a, b))
    return np.array_equal(a, b) if hasattr(a, "__array__") else bool(a == b)


@cache
def _cached_properties(cls: type) -> list[str]:
    return [name for name, value in vars(cls).items() if isinstance(value, cached_property)]


def _restore(cls: type[MLXBackend], device: Device, options: dict[str, Any]) -> Any:
    """Unpickle a backend. Stored pickles name this function, so its signature is fixed."""
    if device.kind == "gpu" and device.index >= gpu_count():
        present = Device("gpu" if gpu_count() else "cpu", 0, device.precision)
        warnings.warn(f"{device} is not present here, so arrays load on {present}", stacklevel=1)
        device = present
    backend = cls.__new__(cls)
    vars(backend).update(options)
    if options and "_first_options" not in options:  # As the first release wrote it.
        backend._first_options = _snapshot(options)
    backend._bind(device)
    return default_backend() if not options and backend == default_backend() else backend
