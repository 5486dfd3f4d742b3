"""Tells autoray where each function is. It would take `mlxbackend` for a part of `mlx`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from autoray import register_function

from .._catalogue import OWNERS, families
from .._namespace import backend_of
from ..array.array import Array

_register = partial(register_function, "mlxbackend")

for _module, _owner in OWNERS.items():
    _prefix = _module.removeprefix("mlxbackend").removeprefix(".")
    for _name in [name for names in families(_owner).values() for name in names]:
        _register(f"{_prefix}.{_name}".removeprefix("."), module=_module)
        if _prefix in ("linalg", "special"):
            _register(f"scipy.{_prefix}.{_name}", module=_module)
for _name in ("float16", "bfloat16", "float32", "float64", "complex64", "complex128"):
    _register(_name, module="mlxbackend")
for _name in ("empty", "eye", "full", "identity", "ones", "zeros"):
    _register(_name, inject_dtype=True, inject_device=True)
for _name in ("array", "asarray"):
    _register(_name, alias="asarray", inject_dtype=False, inject_device=True)


def _reduced(svd: Callable[..., Any]) -> Callable[..., Any]:
    """autoray's SVD is the reduced one, whatever the backend."""
    return partial(svd, full_matrices=False)


def _complex(real: Array, imag: Array) -> Array:
    return backend_of(real, imag).add(real, 1j * imag)


_register("linalg.svd", wrapper=_reduced)
_register("complex", _complex)
