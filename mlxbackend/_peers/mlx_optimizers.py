"""Lets MLX's optimizers update containers of our arrays. Their state stays in MLX's arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import mlx.core as mx
from mlx.optimizers import Optimizer
from mlx.utils import tree_flatten, tree_unflatten

from ..array import trees
from ..array.array import Array
from ..array.errors import TraceError
from ..array.named_trees import by_name, named_leaves
from ..dispatch.scope import ABSTRACT, current_scope
from ..engines.mlx import probes
from ..kernels.runtime.target import as_default
from .mlx_nn import Module, as_mlx, converted, wrap_methods


def _first_array(tree: Any) -> Any:
    return next(named_leaves(tree, (Array, mx.array)), (None, None))[1]


def _is_mlxs(tree: Any) -> bool:
    return isinstance(tree, Module) or not isinstance(_first_array(tree), Array)


def _path(name: str) -> str:
    """An optimizer's state has a dict at the top, and MLX makes a list of numbered names."""
    return name if name and not name[0].isdigit() else f"parameters.{name}".rstrip(".")


def _nested(named: dict[str, Array]) -> Any:
    """As MLX nests a module's parameters."""
    return tree_unflatten([(_path(name), as_mlx(x)) for name, x in named.items()])


@contextmanager
def _updating(optimizer: Any, model: Array, data: Any) -> Iterator[None]:
    """On the device of `model`. No read of ours would compute all the state, so this starts it."""
    with as_default(model.device._mlx_engine.stream_for(*trees.flatten(data, mx.array)[0])):
        yield
    if not current_scope().trace:
        probes.start_unless_tracing(trees.flatten(optimizer.state, mx.array)[0])


def _require_lent(optimizer: Any) -> None:
    """Or each call of the compiled function would repeat the same step."""
    scope = current_scope()
    if scope.tracers & ABSTRACT and "step" in optimizer.state:
        if scope.is_batched:
            raise TraceError("an optimizer cannot update its one state under vmap")
        if probes.has_value(optimizer.step):
            raise TraceError("compile cannot find this optimizer; pass it as an argument")


def _applying_ours(apply: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(apply)
    def apply_gradients(self: Any, gradients: Any, parameters: Any) -> Any:
        _require_lent(self)
        if _is_mlxs(parameters):
            if not isinstance(first := _first_array(gradients), Array):
                return apply(self, gradients, parameters)
            slopes = converted(as_mlx, gradients, Array)
            with _updating(self, first, slopes):
                return apply(self, slopes, parameters)
        weights, slopes = by_name(parameters), by_name(gradients)
        for name, slope in slopes.items():
            if name not in weights or weights[name].shape != slope.shape:
                raise ValueError(f"no parameter {name!r} has its gradient's shape {slope.shape}")
        data = _nested(slopes), _nested({name: weights[name] for name in slopes})
        with _updating(self, _first_array(parameters), data):
            updated = dict(tree_flatten(apply(self, *data)))
        arrays = [
            x._backend.asarray(updated[_path(name)]) if name in slopes else x
            for name, x in weights.items()
        ]
        return trees.unflatten(trees.flatten(parameters)[1], arrays)

    return apply_gradients


def _starting_from_ours(init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def initialise(self: Any, parameters: Any) -> None:
        if _is_mlxs(parameters):
            return init(self, parameters)
        data = _nested(by_name(parameters))
        with _updating(self, _first_array(parameters), data):
            init(self, data)

    return initialise


wrap_methods(Optimizer, apply_gradients=_applying_ours, init=_starting_from_ours)
