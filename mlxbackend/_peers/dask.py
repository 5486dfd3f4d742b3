"""Teaches dask that our arrays are chunks, and how to join them on their device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dask.array import dispatch, register_chunk_type
from dask.sizeof import sizeof

from .._namespace import backend_of
from ..array.array import Array

register_chunk_type(Array)
sizeof.register(Array, lambda x: x.nbytes)  # Workers go by it when they spill to disk.


def _on_device(name: str) -> Any:
    """NumPy's own function keeps only the arrays of "auto" where they are."""

    def function(*args: Any, **kwargs: Any) -> Any:
        xp = backend_of(*args)
        return getattr(np if xp.device.kind == "auto" else xp, name)(*args, **kwargs)

    return function


def _percentile(chunk: Array, q: Sequence[float], method: str = "linear") -> Any:
    """dask merges the few values of each chunk in NumPy."""
    return dispatch.percentile_lookup.dispatch(np.ndarray)(np.asarray(chunk), q, method)


dispatch.concatenate_lookup.register(Array, _on_device("concatenate"))
dispatch.take_lookup.register(Array, _on_device("take"))
dispatch.tensordot_lookup.register(Array, _on_device("tensordot"))
dispatch.percentile_lookup.register(Array, _percentile)
dispatch.to_numpy_dispatch.register(Array, lambda x, **options: np.asarray(x))
