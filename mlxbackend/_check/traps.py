"""Calls that are chosen to catch MLX's faults: edge values, fast paths, and block boundaries."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from .._backend import MLXBackend
from ..array.handle import HostArray
from .comparison import mismatch
from .trials import Trial

#: The name of the op that a trial is about, and the trial.
Trap = tuple[str, Trial]

_INF, _NAN = math.inf, math.nan
_FLOAT_EDGES = [0.0, -0.0, 1e-6, -1e-6, 0.5, -1.0, 1.0, 2.5, -3.0, 80.0, 3e4, _INF, -_INF, _NAN]
#: Metal allows `pow` an error of 16 units in the last place.
_RTOLS = {"float16": 2e-3, "float32": 4e-6, "float64": 1e-14}
#: One past a power of two, and long enough for several threadgroups and for fusion.
_LONG = 2**16 + 1


def of(name: str) -> list[Trial]:
    return [*_edge_values(name), *(trial for op, trial in _traps() if op == name)]


def _trap(
    op: str,
    about: str,
    *operands: HostArray,
    by: Callable[..., Any] | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    **options: Any,
) -> Trap:
    """`by(xp, *arrays)` stands for a plain call of the op."""

    def run(xp: MLXBackend) -> Any:
        arrays = [xp.asarray(x, copy=True) for x in operands]
        return by(xp, *arrays) if by else xp._function(op)(*arrays, **options)

    forms = ", ".join(f"{x.dtype}{list(x.shape)}" for x in operands)
    title = f"{op}({forms}) {about}".rstrip()
    return op, Trial(title, run, lambda found, wanted: mismatch(found, wanted, rtol, atol))


def _normal(*shape: int, seed: int = 0) -> HostArray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def _singles(values: list[Any]) -> HostArray:
    return np.array(values, np.float32)


def _edge_values(name: str) -> Iterator[Trial]:
    """For an elementwise function, every edge value with every other."""
    ufunc = getattr(np, name, None)
    if not isinstance(ufunc, np.ufunc) or ufunc.signature or ufunc.nout > 1:
        return
    for dtype in map(np.dtype, (*_RTOLS, "int64", "uint8")):
        if not any(loop.startswith(dtype.char * ufunc.nin) for loop in ufunc.types):
            continue
        if dtype.kind == "f":
            values = np.array(_FLOAT_EDGES, dtype)
        else:
            info = np.iinfo(dtype)
            values = np.array([1, 2, 7, 63, 64, info.max // 3, info.max, info.min, 0], dtype)
        operands = np.array(list(itertools.product(values, repeat=ufunc.nin))).T
        if dtype.kind != "f" and name in ("pow", "power", "reciprocal"):
            operands = operands[:, operands[-1] > 0]  # NumPy refuses the rest, or leaves it open.
        rtol = _RTOLS.get(dtype.name, 1e-14)  # Integers may give float64.
        flushed = 2.0**-126 if dtype == np.float32 else 0.0
        yield _trap(name, "at edge values", *operands, rtol=rtol, atol=flushed)[1]


@cache
def _traps() -> list[Trap]:
    groups = _truth, _reductions, _indexing, _products, _transforms, _layers, _compiled
    return [trap for group in groups for trap in group()]


def _truth() -> Iterator[Trap]:
    for tiny in (_singles([0, -0.0, 1e-40]), np.array([0, 0, 1e-40j], np.complex64)):
        for op in ("any", "count_nonzero"):
            yield _trap(op, "of a subnormal number", tiny)


def _reductions() -> Iterator[Trap]:
    whole = np.round(8 * _normal(_LONG))  # Its sums are exact in any order.
    holed = np.where(np.arange(_LONG) % 30_000 == 29_999, np.float32(_NAN), whole)
    wide = whole.astype(np.int64) * (2**40 + 1)
    for op in ("sum", "max", "min", "argmax", "argmin", "cumulative_sum", "sort", "argsort"):
        yield _trap(op, "with ties", whole)
        yield _trap(op, "with NaN", holed)
        yield _trap(op, "past 32 bits", wide)
        yield _trap(op, "down columns", whole[: 1030 * 33].reshape(1030, 33), axis=0)
    yield _trap("searchsorted", "with NaN", np.sort(holed), holed[::997])
    yield _trap(
        "unique_values", "past 32 bits", wide, by=lambda xp, x: xp.sort(xp.unique_values(x))
    )


def _indexing() -> Iterator[Trap]:
    def assigned(xp: MLXBackend, x: Any, places: Any, values: Any) -> Any:
        x[places] = values
        return x

    places = np.random.default_rng(0).integers(-300, 300, 5000)
    for dtype in ("float32", "float64", "int64"):
        x, values = np.zeros(300, dtype), np.arange(5000).astype(dtype)
        yield _trap("setitem", "where the last index wins", x, places, values, by=assigned)
        yield _trap("take", "at negative indices", values, places)


def _products() -> Iterator[Trap]:
    for m, k, n in ((65, 33, 70), (1, 4100, 67), (67, 4100, 1), (16, 4100, 16)):
        a, b = _normal(m, k), _normal(k, n, seed=1)
        yield _trap("matmul", "in full precision", a, b, atol=2e-6 * k)
    a = (_normal(8, 8) + 1e-8j * _normal(8, 8, seed=1)).astype(np.complex64)
    yield _trap(
        "matmul", "with a small imaginary part", a, by=lambda _, a: (a @ a).imag, atol=1e-12
    )
    a, b = _normal(2, 3, 4, 5), _normal(2, 3, 5, 1)
    yield _trap("matmul", "of a reversed batch", a, b, by=lambda _, a, b: a[::-1] @ b, atol=1e-5)


def _transforms() -> Iterator[Trap]:
    # MLX has a plan for small factors, for primes, for other lengths, and two for long ones.
    for n in (60, 17, 47, 2**13, 4099):
        x = (_normal(3, n) + 1j * _normal(3, n, seed=1)).astype(np.complex64)
        for op in ("fft.fft", "fft.ifft"):
            yield _trap(op, "", x, norm="ortho", atol=2e-4)
    rows = _normal(4, 32) * _singles([[_NAN], [1], [1e6], [1]])
    for op in ("fft.rfft", "fft.irfft"):
        x = rows if op == "fft.rfft" else rows.astype(np.complex64)

        def quiet_rows(xp: MLXBackend, x: Any, op: str = op) -> Any:
            return xp._function(op)(x)[1::2]

        yield _trap(op, "beside a loud row and one of NaN", x, by=quiet_rows, atol=1e-4)


def _layers() -> Iterator[Trap]:
    x, weight = _normal(2, 8, 9), _normal(8, 1, 2)
    yield _trap("nn.conv1d", "depthwise", x, weight, padding="same", groups=8, atol=1e-5)
    x, weight = _normal(1, 16, 3, 4, 4), _normal(16, 16, 2, 3, 3)
    yield _trap("nn.conv3d", "padded at the end", x, weight, padding="same", atol=1e-3)

    attention = "nn.scaled_dot_product_attention"
    x, mask = _normal(1, 1, 32, 64), np.zeros((32, 32), np.float32)
    mask[0] = np.finfo(np.float32).min
    yield _trap(attention, "with a row masked by the least float", x, x, x, mask, atol=1e-4)
    q, k = _normal(2, 4, 1, 64), _normal(2, 4, 1100, 64)
    yield _trap(attention, "with many keys", q, k, k, atol=1e-4)

    def slope_of_attention(xp: MLXBackend, x: Any) -> Any:
        return xp.grad(lambda q: xp.sum(xp.nn.scaled_dot_product_attention(q, x, x) * x))(x / 4)

    yield _trap(attention, "under grad", _normal(1, 2, 33, 64), by=slope_of_attention, atol=1e-3)

    def slope_of_loss(xp: MLXBackend, logits: Any, labels: Any) -> Any:
        return xp.grad(lambda x: xp.nn.cross_entropy(x, labels))(logits)

    logits, labels = _singles([[-_INF, 1, 2], [-_INF, 0, 1]]), np.array([1, -100])
    yield _trap("nn.cross_entropy", "under grad", logits, labels, by=slope_of_loss, atol=1e-5)

    def slope_of_norm(xp: MLXBackend, x: Any, weight: Any) -> Any:
        return xp.grad(lambda x: xp.sum(xp.nn.layer_norm(x, len(weight), weight[::-1]) ** 3))(x)

    for n in (4096, 8192):
        x, weight = _normal(2, n), _normal(n) / 4
        yield _trap("nn.layer_norm", "under grad", x, weight, by=slope_of_norm, atol=1e-3)


def _compiled() -> Iterator[Trap]:
    """MLX builds these kernels itself, with other math functions than those of its plain ops."""

    def doubled(op: str) -> Callable[..., Any]:
        return lambda xp, *arrays: xp.compile(lambda *xs: xp._function(op)(*xs) * 2)(*arrays)

    small = _singles([1e-6, 1e-4, 0.01, 0.999, 1.001, 20])
    for op in ("exp", "expm1", "log", "log1p", "sin", "tanh", "sqrt"):
        yield _trap(op, "under compile", small, by=doubled(op), rtol=2e-6)
    bases, powers = _singles([-2, -2, 1e-3, 7.5]), _singles([2, 3, 11.5, 40])
    yield _trap("pow", "under compile", bases, powers, by=doubled("pow"), rtol=2e-6)

    def stencil(x: Any) -> Any:
        rows = enumerate(_normal(5, 5).tolist())
        return sum(sum(w * x[i : i + 4, j : j + 4] for j, w in enumerate(row)) for i, row in rows)

    about = "in a compiled stencil of 25 points"
    yield _trap("add", about, _normal(8, 8), by=lambda xp, x: xp.compile(stencil)(x), atol=1e-4)
