"""Marks the functions, other than ops, that a saved program can call."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from ..dispatch.scope import current_scope

F = TypeVar("F", bound=Callable[..., Any])

TRANSFORMS: dict[str, Callable[..., Callable[..., Any]]] = {}
TREE_FUNCTIONS: dict[str, Callable[..., Any]] = {}


def taped_transform(transform: F) -> F:
    """For `transform(function, *options)`, which gives a function."""
    name, parameters = transform.__name__, list(inspect.signature(transform).parameters)
    TRANSFORMS[name] = transform

    @wraps(transform)
    def make(*given: Any, **given_by_name: Any) -> Any:
        transformed = transform(*given, **given_by_name)
        options = dict(zip(parameters, given, strict=False), **given_by_name)
        function = options.pop("function")

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if tape := current_scope().tape:
                return tape.transform(name, function, options, args, kwargs)
            return transformed(*args, **kwargs)

        return call

    return cast(F, make)


def taped(function: F) -> F:
    """For a function of arrays that belongs to no backend."""
    TREE_FUNCTIONS[function.__name__] = function

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if tape := current_scope().tape:
            return tape.op(None, function.__name__, function, args, kwargs)
        return function(*args, **kwargs)

    return cast(F, call)
