"""Makes MLX's modules containers, and lets our arrays pass through them and through `mlx.nn`.

MLX's functions take only its own arrays, and it has no hook for others. So each call that is given
ours gets MLX's in their place, and gives ours back. Any other call runs as it would without us.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

import mlx.core as mx

from .._backend import default_backend
from .._namespace import backend_of
from ..array import trees
from ..array.array import Array
from ..kernels.runtime.target import as_default

_nn: Any = import_module("mlx.nn")  # It is not yet an attribute of `mlx`.
Module = _nn.Module


def as_mlx(x: Any) -> Any:
    return x._backend.to_mlx(x) if isinstance(x, Array) else x


def converted(function: Callable[[Any], Any], tree: Any, kind: type) -> Any:
    """`function` of each leaf of this kind that is in no module."""
    return trees.map_arrays(
        lambda x: function(x) if isinstance(x, kind) else x, tree, (kind, Module)
    )


def wrap_methods(base: type, **wrappers: Callable[[Any], Any]) -> None:
    """In each class that defines them, of `base` and its present and future subclasses."""

    def wrap(cls: type) -> None:
        for name, wrapper in wrappers.items():
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, wrapper(method))

    def on_subclass(cls: type, /, **options: Any) -> None:
        super(base, cls).__init_subclass__(**options)  # type: ignore[arg-type]
        wrap(cls)

    classes: list[type] = [base]
    for cls in classes:
        classes += set(cls.__subclasses__()).difference(classes)
        wrap(cls)
    base.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment]


def _holds_ours(values: Any) -> bool:
    for x in values:
        if type(x) is Array:
            return True
        if type(x) in (list, tuple, dict) and _holds_ours(x.values() if type(x) is dict else x):
            return True
    return False


def _taking_ours(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not (_holds_ours(args) or (kwargs and _holds_ours(kwargs.values()))):
            return function(*args, **kwargs)
        xp = backend_of(*trees.flatten((args, kwargs), (Array, Module))[0])
        args, kwargs = converted(as_mlx, (args, kwargs), Array)
        data = [
            x for x in trees.flatten((args, kwargs), (mx.array, Module))[0] if type(x) is mx.array
        ]
        with as_default(xp._device._mlx_engine.stream_for(*data)):
            result = function(*args, **kwargs)
        return converted(lambda x: xp.asarray(x) if x.ndim else xp.asarray(x)[()], result, mx.array)

    return call


def _split(module: Any) -> tuple[trees.Children, Any]:
    items = {
        name: converted(default_backend().asarray, value, mx.array)
        for name, value in module.items()
        if trees.flatten(value, (Array, mx.array, Module))[0]
    }
    others = {name: None if name in items else value for name, value in module.items()}
    return items, (vars(module), others)


def _join(cls: Any, rest: Any, children: trees.Children) -> Any:
    module = cls.__new__(cls)
    vars(module).update(rest[0], _no_grad=set(rest[0]["_no_grad"]))
    dict.update(module, rest[1] | converted(as_mlx, children, Array))
    return module


trees.register_family(Module, trees.ContainerKind(_split, _join, ".{}"))
wrap_methods(Module, __call__=_taking_ours)
for _namespace in (_nn, _nn.losses):
    for _name, _member in list(vars(_namespace).items()):
        _home = getattr(_member, "__module__", None) or ""
        if _home in ("mlx.nn.layers.activations", "mlx.nn.losses") and not isinstance(
            _member, type
        ):
            setattr(_namespace, _name, _taking_ours(_member))
