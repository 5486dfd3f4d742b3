"""Has MLX repeat a function's ops and launches, whose Python can take longer than they do."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx

from .arrays import AnyArray, ElementType, as_type, bits_of
from .mlx_internals import is_about_transform, stop_fusing


def compile_unfused(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`mx.compile`, but MLX builds no kernels of its own. On CUDA each takes it seconds."""
    has_set_mode = False

    def traced(*arguments: Any) -> Any:
        nonlocal has_set_mode
        result = function(*arguments)
        if has_set_mode := _mlx_compiles():  # MLX reads the mode once this has returned.
            stop_fusing()
        return result

    compiled = mx.compile(traced, **options)

    def run(*arguments: Any) -> Any:
        nonlocal has_set_mode
        try:
            return compiled(*arguments)
        finally:
            if has_set_mode:
                mx.enable_compile()
                has_set_mode = False

    return run


def recorded(function: Callable[..., Any], dtypes: list[ElementType]) -> Callable[..., Any]:
    """`function` of arrays of these dtypes and of fixed shapes, which reads no value back.

    It gives an array or a tuple of them. One that starts or awaits its own work runs as it is.
    """
    results: list[ElementType] = []
    waits = False

    def on_bits(*bits: mx.array) -> Any:
        found = function(*map(as_type, bits, dtypes))
        is_one = isinstance(found, AnyArray)
        results[:] = [found.dtype] if is_one else [x.dtype for x in found]
        return bits_of(found) if is_one else list(map(bits_of, found))

    compiled = compile_unfused(on_bits)

    def run(*arrays: AnyArray) -> Any:
        nonlocal waits
        if waits:
            return function(*arrays)
        try:
            bits = compiled(*map(bits_of, arrays))
        except ValueError as error:
            if not is_about_transform(error):
                raise
            waits = True
            return function(*arrays)
        return tuple(map(as_type, bits, results)) if type(bits) is list else as_type(bits, *results)

    return run


def _mlx_compiles() -> bool:
    """A user may have turned that off, and MLX has no query."""
    calls: list[None] = []
    probe = mx.compile(lambda: calls.append(None))
    probe(), probe()
    return len(calls) == 1
