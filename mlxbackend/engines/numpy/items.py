"""Hands the commonest keys of `x[key]` straight to NumPy.

Where NumPy raises, so does the general way, which has the clearer error and is left to run.
"""

from typing import Any

import numpy as np

from ...array.array import Array
from ...array.handle import HostArray
from ...array.promotion import PYTHON_SCALARS
from ..base import QUIET
from .recording import MAX_BYTES

_BASIC_ITEMS = frozenset([int, slice, type(None), type(...)])


def read(x: Array, key: Any) -> Array | None:
    is_gather = type(key) is Array and _is_small_index(key, x)
    if not (is_gather or _is_basic(key)):
        return None
    try:
        found = x._held[key._held if is_gather else key]
    except Exception:
        return None
    if type(found) is not np.ndarray:
        return Array(x._backend, x._engine, np.asarray(found), x._dtype, ())
    if is_gather:
        return x._engine._wrap_host(x._backend, found, x._dtype)
    shape = found.shape
    return Array(x._backend, x._engine, found, x._dtype, shape, x._is_read_only) if shape else None


def write(x: Array, key: Any, value: Any) -> bool:
    """False if it has written nothing."""
    if x._is_read_only:
        return False
    try:
        if type(value) in PYTHON_SCALARS and _is_basic(key):
            QUIET.copy().run(x._held.__setitem__, key, value)
            return True
        is_alike = type(value) is Array and value._engine is x._engine and value._dtype is x._dtype
        return is_alike and _write_array(x, key, value._held)
    except Exception:
        return False  # NumPy checks before it writes.


def is_apart(values: HostArray, target: HostArray) -> bool:
    """A quick test, which may miss that two arrays share no element."""
    return values.base is None and values is not target and values is not target.base


def _write_array(x: Array, key: Any, new: HostArray) -> bool:
    data = x._held
    if type(key) is Array and _is_small_index(key, x):
        if is_safe := is_apart(new, data) and is_apart(key._held, data):
            data[key._held] = new
        return is_safe
    if not _is_basic(key):
        return False
    if not new.shape:
        data[key] = new[()]
        return True
    target = data[key]
    # NumPy misses an overlap only between different steps, as in `x[::2] = x[:3]`.
    if is_safe := new.strides == target.strides or not np.may_share_memory(new, target):
        target[...] = new  # For one element it raises, where `data[key] = new` might only warn.
    return is_safe


def _is_basic(key: Any) -> bool:
    if type(key) is tuple:
        return _BASIC_ITEMS.issuperset(map(type, key))
    return type(key) in _BASIC_ITEMS


def _is_small_index(key: Array, x: Array) -> bool:
    """A mask or signed integers, which select so little that no one need ask for room."""
    if not (key._engine is x._engine and key._dtype.kind in "bi" and key._shape):
        return False
    return bool(key._held.size * x._held.nbytes <= x._shape[0] * MAX_BYTES)
