"""What placement needs to know of each of NumPy's functions, methods and ufuncs."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np

from .._backend import MLXBackend
from ..array.array import Array
from ..ops.numpy import on_host, ufunc_methods
from . import costs, on_gpu
from .function import Function


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: They give views of their first argument, or facts about it.
_VIEWS = _names("""
    array_split broadcast_to diag_indices_from diagonal dsplit expand_dims flip fliplr flipud hsplit
    imag iscomplexobj isfortran isrealobj isscalar iterable matrix_transpose moveaxis ndim
    permute_dims real rollaxis rot90 shape size split squeeze swapaxes transpose tril_indices_from
    triu_indices_from vsplit linalg.diagonal linalg.matrix_transpose lib.stride_tricks.as_strided
    lib.stride_tricks.sliding_window_view
""")
#: And these of all their arguments.
_VIEWS_OF_ALL = _names("""
    atleast_1d atleast_2d atleast_3d broadcast_arrays can_cast common_type finfo
    iinfo isdtype may_share_memory result_type shares_memory
""")
#: They give views where they can, and else copies.
_FOLLOWING = _names("""
    asanyarray asarray ascontiguousarray asfortranarray diag from_dlpack ix_ ravel reshape unstack
""")
_WRITING = _names("copyto fill_diagonal place put put_along_axis putmask")
_WRITING_METHODS = _names("fill partition put sort")
#: What they give may share the memory of an argument, or they hand one to the caller's function.
_KEEPING = _names("""
    apply_along_axis apply_over_axes asmatrix bmat frombuffer nested_iters
    byteswap getfield setfield
""")
_SHOWING = _names("""
    array2string array_repr array_str format_float_positional format_float_scientific save savetxt
    savez savez_compressed dump dumps item tobytes tofile tolist
""")
#: The backend computes these with NumPy too, or calls the user's function with its own arrays.
_ON_HOST = (
    _names("linalg.eig linalg.eigvals broadcast_shapes from_dlpack fromfunction mask_indices")
    | _names("special.hyp1f1 special.lpmv")
    | _KEEPING
)


def _backends(name: str) -> Callable[..., Any] | None:
    """The backend's method of this name, if it computes there."""
    if name in _ON_HOST or name in on_host.MEMBERS or name.startswith(("random.", "lib.")):
        return None
    try:
        found: Callable[..., Any] = attrgetter(name)(MLXBackend("cpu"))
    except AttributeError:
        return None
    return found


def where_it_runs(name: str) -> str:
    """For the table in the docs: "GPU", "view" or "host"."""
    if name in _VIEWS or name in _VIEWS_OF_ALL or name == "broadcast_shapes":
        return "view"
    return "GPU" if _backends(name) or name == "fromfunction" else "host"


def _written(name: str, ours: Callable[..., Any] | None, writes_first: bool, shift: int = 0) -> Any:
    """Finds the arrays that a call writes to. `ours` has NumPy's order of parameters."""
    parameters = inspect.signature(ours).parameters if ours else {}
    out = parameters.get("out")
    is_positional = out and out.kind is out.POSITIONAL_OR_KEYWORD
    place = list(parameters).index("out") + shift if is_positional else sys.maxsize

    def targets(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Sequence[Any]:
        if writes_first or (name == "nan_to_num" and not (*args[1:], kwargs.get("copy", True))[0]):
            return args[:1] or [x for x in kwargs.values() if isinstance(x, Array)][:1]
        out = args[place] if place < len(args) else kwargs.get("out")
        return () if out is None else _arrays_in(out)

    return targets if out or writes_first or name == "nan_to_num" or not ours else None


def _arrays_in(out: Any) -> list[Any]:
    return [x for x in (out if type(out) is tuple else [out]) if x is not None and x is not ...]


def of_function(name: str, numpys: Callable[..., Any], cost: costs.Cost | None = None) -> Function:
    """`name` is its path from `numpy`."""
    ours = _backends(name)
    return Function(
        name,
        numpys,
        ours and on_gpu.function(name, numpys),
        cost or (costs.FREE if name in _FOLLOWING else costs.of_calling(name)),
        _written(name, ours, name in _WRITING),
        viewed=1 if name in _VIEWS else sys.maxsize * (name in _VIEWS_OF_ALL),
        keeps=name in _KEEPING or name.startswith(("random.", "lib.")),
        shows=name in _SHOWING or name.startswith("testing."),
    )


def of_method(name: str) -> Function:
    ours = None if name in _KEEPING or name in _SHOWING else getattr(Array, name, None)
    return Function(
        name,
        getattr(np.ndarray, name),
        ours and on_gpu.method(name),
        costs.FREE if name in _FOLLOWING else costs.of_calling(name),
        _written(name, ours, name in _WRITING_METHODS),
        viewed=int(name in _VIEWS),
        keeps=name in _KEEPING,
        shows=name in _SHOWING,
    )


def _in_special(ufunc: np.ufunc) -> str | None:
    """Our name for one of the ufuncs of `scipy.special`."""
    if getattr(sys.modules.get("scipy.special._ufuncs"), ufunc.__name__, None) is not ufunc:
        return None
    name = f"special.{ufunc.__name__.lstrip('_').removeprefix('riemann_')}"
    return name if _backends(name) else None


@cache
def of_ufunc(ufunc: np.ufunc, method: str = "__call__") -> Function:
    """It may be another library's, such as one of SciPy's special functions."""
    name = ufunc.__name__
    is_ours = vars(np).get(name) is ufunc and _backends(name) is not None
    # The place of `out`, after the operands, `indices`, `axis` and `dtype`.
    place = {"__call__": ufunc.nin, "outer": sys.maxsize, "reduceat": 4}.get(method, 3)

    def targets(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Sequence[Any]:
        if method == "at":
            return args[:1]
        outs = args[place : None if method == "__call__" else place + 1] or kwargs.get("out")
        return () if outs is None else _arrays_in(outs)

    if method == "__call__":
        if special := _in_special(ufunc):
            gpu = on_gpu.special(special, ufunc)
            return Function(special, ufunc, gpu, costs.of_calling(special), targets)
        gpu, cost = on_gpu.ufunc(name), costs.of_calling(name, is_ufunc=True)
        is_plain = is_ours and ufunc.nout == 1 and not ufunc.signature
        return Function(
            name, ufunc, gpu if is_ours else None, cost, targets, is_elementwise=is_plain
        )

    def on_backend(xp: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(ufunc_methods, method)(xp, name, *args, **kwargs)

    is_parallel = method == "outer" or ufunc in ufunc_methods.ASSOCIATIVE
    cost = costs.of_calling(method) if is_parallel else costs.SERIAL
    # These two differ from the standard's for infinities and complex numbers.
    is_ours &= name not in ("floor_divide", "expm1", "divmod") and not ufunc.signature
    label = f"{name}.{method}"
    return Function(label, getattr(ufunc, method), on_backend if is_ours else None, cost, targets)


@cache
def of_numpys(numpys: Callable[..., Any]) -> Function:
    """For a function that NumPy hands to us."""
    module = numpys.__module__.partition(".")[2]
    name = f"{module}.{numpys.__name__}" if module else numpys.__name__
    is_public = numpys.__module__.startswith("numpy") and module in ("", "linalg", "fft")
    if is_public or name in _VIEWS:
        return of_function(name, numpys)
    return Function(name, numpys, None, costs.SERIAL, keeps=True)
