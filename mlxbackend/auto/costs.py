"""Rough times in microseconds, of a call on the host and on a GPU, and of a copy between them.

They need only be right within a factor of two or three: near the size at which they cross, either
side will do.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..array.shapes import broadcast
from ..kernels.library.special import ITERATIVE

#: An elementwise op on fewer elements stays on the host with no further thought.
SMALL = 24_000
#: What Python and a launch take: for an op that joins a chain, any other, and one with a wait.
_FUSED, _LAUNCH, _WAIT = 25.0, 80.0, 150.0
MOVE, _BYTES_PER_MICROSECOND = 80.0, 5000.0

#: Takes the arrays among the arguments, the arguments, and the keywords.
Work: TypeAlias = Callable[[list[Any], tuple[Any, ...], dict[str, Any]], float]


class Cost(NamedTuple):
    work: Work
    #: The host's time for a unit of work. The GPU's is taken to hide behind its latency.
    nanoseconds: float
    latency: float
    #: Operands of fewer elements than this, all together, cannot make it large.
    small: float

    def on_host(self, arrays: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> float:
        try:
            return self.work(arrays, args, kwargs) * self.nanoseconds / 1e3
        except Exception:  # The arguments are wrong, or given by keyword.
            return 0.0


def of_moving(nbytes: int) -> float:
    return MOVE + nbytes / _BYTES_PER_MICROSECOND


def _largest(arrays: list[Any], *_: Any) -> float:
    return max([x.size for x in arrays], default=0)


def _total(arrays: list[Any], *_: Any) -> float:
    """Each array that a GPU joins takes a launch of its own."""
    return sum([x.size - 10_000 for x in arrays]) + 10_000


def _broadcast(arrays: list[Any], *_: Any) -> float:
    shapes = {x.shape for x in arrays}
    return math.prod(shapes.pop() if len(shapes) == 1 else broadcast(*shapes))


def _pairs(arrays: list[Any], *_: Any) -> float:
    return math.prod([x.size for x in arrays[:2]])


def _product(arrays: list[Any], *_: Any) -> float:
    """On all its cores, BLAS reads 16 elements or makes 50 products in the time of one add."""
    a, b = arrays[:2] if len(arrays) > 1 else arrays * 2
    terms = a.size * b.size / max(a.shape[-1] * math.prod(b.shape[:-2]), 1) if a.ndim else b.size
    return max((a.size + b.size) / 16, terms / (50 if a.dtype.kind in "fc" else 1))  # type: ignore[no-any-return]


def _cubic(arrays: list[Any], *_: Any) -> float:
    side = min(arrays[0].shape[-2:], default=1)
    return _largest(arrays) * (side + 200)  # LAPACK is slow on small matrices.


def _repeated(arrays: list[Any], args: tuple[Any, ...], _: Any) -> float:
    return _largest(arrays) * (
        math.prod(np.ravel(args[1])) if isinstance(args[1], int | tuple) else 1
    )


def _gathered(arrays: list[Any], *_: Any) -> float:
    """The first is indexed. A mask counts as selecting all."""
    x, keys = arrays[0], [one for one in arrays[1:] if one.dtype.kind in "biu"]
    used = sum([one.ndim if one.dtype.kind == "b" else 1 for one in keys])
    return _largest(keys) * math.prod(x.shape[used:]) if keys else _largest(arrays[1:])


def _shaped(arrays: list[Any], args: tuple[Any, ...], _: Any) -> float:
    return math.prod(args[0]) if isinstance(args[0], tuple | list) else args[0]


def _squared(arrays: list[Any], args: tuple[Any, ...], _: Any) -> float:
    return args[0] ** 2  # type: ignore[no-any-return]


def _stepped(arrays: list[Any], args: tuple[Any, ...], _: Any) -> float:
    start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
    return (stop - start) / step


def _spaced(arrays: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> float:
    return args[2] if len(args) > 2 else kwargs.get("num", 50)  # type: ignore[no-any-return]


def _none(*_: Any) -> float:
    return 0


ELEMENTWISE = Cost(_broadcast, 1.0, _FUSED, 256)
#: It runs where its operand is.
FREE = Cost(_none, 0.0, 0.0, SMALL)
#: A GPU would take a launch for each line, or each element.
SERIAL = Cost(_none, 0.0, 10 * _WAIT, math.inf)
_USUAL = Cost(_largest, 3.0, 2 * _LAUNCH, 2 * SMALL)
_OF_LINES = Cost(_largest, 10.0, _WAIT, SMALL)
_ROWS: dict[str, Cost] = {
    "special.logsumexp special.softmax special.log_softmax": _OF_LINES,
    "where clip select isclose": ELEMENTWISE._replace(nanoseconds=2.0, small=2048),
    "copy astype array fill copyto": Cost(_largest, 1.0, _FUSED, SMALL),
    "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan arctan2"
    " arcsinh arccosh arctanh asin acos atan atan2 asinh acosh atanh hypot logaddexp logaddexp2"
    " pow power float_power cbrt remainder mod fmod floor_divide divmod": ELEMENTWISE._replace(
        nanoseconds=5.0
    ),
    "sum prod mean max min amax amin all any argmax argmin count_nonzero ptp allclose array_equal"
    " minmax linalg.norm linalg.vector_norm vdot vecdot reduce": Cost(
        _largest, 0.7, _LAUNCH, 4 * SMALL
    ),
    "concat concatenate stack hstack vstack dstack column_stack block append": Cost(
        _total, 1.5, _LAUNCH, 4 * SMALL
    ),
    "sort argsort lexsort unique unique_all unique_counts unique_inverse unique_values median"
    " nanmedian quantile percentile nanquantile nanpercentile isin searchsorted digitize interp"
    " histogram histogram2d histogramdd union1d intersect1d setdiff1d setxor1d": Cost(
        _largest, 20.0, 3 * _WAIT, SMALL
    ),
    "nonzero flatnonzero argwhere extract compress delete insert bincount partition argpartition"
    " top_k reduceat at": Cost(_largest, 3.0, 2 * _WAIT, 4 * SMALL),
    "getitem setitem take put": Cost(_gathered, 2.0, 2 * _WAIT, SMALL),
    "matmul dot inner tensordot matvec vecmat linalg.matmul linalg.tensordot": Cost(
        _product, 1.0, _WAIT, SMALL
    ),
    "outer linalg.outer kron": Cost(_pairs, 1.5, _LAUNCH, 256),
    "convolve correlate": Cost(_pairs, 0.2, 2 * _WAIT, 1024),
    "einsum cov corrcoef linalg.multi_dot linalg.matrix_power": Cost(
        _largest, 10.0, 2 * _WAIT, SMALL
    ),
    "tile repeat": Cost(_repeated, 2.0, _LAUNCH, 0),
    "linalg.cholesky linalg.det linalg.slogdet linalg.solve linalg.inv": Cost(
        _cubic, 0.03, 8 * _WAIT, SMALL
    ),
    "linalg.qr linalg.eigh linalg.eigvalsh linalg.svd linalg.svdvals linalg.pinv linalg.lstsq"
    " linalg.cond linalg.matrix_rank polyfit": Cost(_cubic, 0.3, 30 * _WAIT, SMALL),
    # A new array may as well be meant for a loop over its elements, so these lean to the host.
    "ones full indices": Cost(_shaped, 0.3, _LAUNCH, 0),
    "eye identity tri": Cost(_squared, 0.1, _LAUNCH, 0),
    "arange": Cost(_stepped, 0.3, _LAUNCH, 0),
    "linspace logspace geomspace": Cost(_spaced, 0.5, 2 * _LAUNCH, 0),
    "meshgrid": Cost(_pairs, 1.0, _LAUNCH, 256),
    "apply_along_axis apply_over_axes trace": SERIAL,
}
_BY_NAME = {name: cost for names, cost in _ROWS.items() for name in names.split()}


def of_calling(name: str, is_ufunc: bool = False) -> Cost:
    if name in _BY_NAME:
        return _BY_NAME[name]
    if name.startswith("special."):
        is_iterative = name.removeprefix("special.") in ITERATIVE
        return Cost(_broadcast, 100.0 if is_iterative else 10.0, _LAUNCH, 256)
    return _OF_LINES if name.startswith("fft.") else ELEMENTWISE if is_ufunc else _USUAL
