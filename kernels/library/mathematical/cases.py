"""Cases for each per-element function and dtype. NumPy and the standard library are the control."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import NormalDist
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...proof.case import Case
from ...proof.samples import DTYPES, from_host, host
from ...runtime.arrays import COMPLEX128, AnyArray, ElementType, Strided, is_packed
from ...runtime.target import Target
from .. import mathematical

Values = NDArray[Any]

_INF, _NAN = math.inf, math.nan
#: Around Metal's address spaces, a threadgroup, and the elements that one group takes.
_EDGE_SIZES = (0, 1, 7, 8, 255, 256, 257, 1023, 1024, 1025, 5000)
_SIZE = 300
_SPECIAL = (0.0, -0.0, 1.0, -1.0, 2.5, -3.0, _INF, -_INF, _NAN)
_EXACT = {
    *("signbit", "copysign", "nextafter", "floor_divide", "remainder", "negative"),
    *("add", "subtract", "maximum", "minimum", "positive", "conj", "round", "real", "imag"),
}
_EXACT_IF_REAL = {"multiply", "divide", "square", "reciprocal", "abs", "sqrt"}
_EXACT_IF_REAL |= {"sign", "floor", "ceil", "trunc"}
_ULPS = 16
#: The controls below round in float64 themselves, and some cancel beside their zeros.
_CONTROL_ULPS, _CONTROL_ATOL = 512, 2e-14
_CANCELLING = ("erfinv", "log_ndtr", "logit", "gammaln", "digamma", "rel_entr", "logaddexp")

_erfc = np.vectorize(math.erfc, otypes=[float])
_gammaln = np.vectorize(math.lgamma, otypes=[float])
_ndtri = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def _digamma(x: Values) -> Values:
    far = x + 100
    steps: Values = np.sum(1 / (x[:, None] + np.arange(100)), axis=1)
    result: Values = np.log(far) - 1 / (2 * far) - 1 / (12 * far**2) + 1 / (120 * far**4) - steps
    return result


#: The functions that NumPy lacks: a control, and a range of operands on which it is accurate.
_CONTROLS: dict[str, tuple[Callable[..., Values], float, float]] = {
    "erf": (np.vectorize(math.erf, otypes=[float]), -4, 4),
    "erfc": (_erfc, -4, 9),
    "erfinv": (lambda x: _ndtri((x + 1) / 2) / math.sqrt(2), -0.99, 0.99),
    "ndtr": (lambda x: _erfc(-x / math.sqrt(2)) / 2, -12, 6),
    "log_ndtr": (lambda x: np.log(_erfc(-x / math.sqrt(2)) / 2), -30, 4),
    "ndtri": (_ndtri, 0.001, 0.99),
    "expit": (lambda x: 1 / (1 + np.exp(-x)), -60, 20),
    "logit": (lambda x: np.log(x / (1 - x)), 0.001, 0.99),
    "log_expit": (lambda x: -np.log1p(np.exp(-x)), -60, 60),
    "gamma": (np.vectorize(math.gamma, otypes=[float]), 0.01, 30),
    "gammaln": (_gammaln, 0.01, 20),
    "digamma": (_digamma, 0.01, 20),
    "entr": (lambda x: -x * np.log(x), 0.01, 5),
    "xlogy": (lambda x, y: x * np.log(y), 0.01, 5),
    "xlog1py": (lambda x, y: x * np.log1p(y), 0.01, 5),
    "rel_entr": (lambda x, y: x * np.log(x / y), 0.01, 5),
}
#: Their special values, as rows of the operands and then the result.
_LIMITS: dict[str, list[tuple[float, ...]]] = {
    "erf": [(-_INF, -1), (_INF, 1), (-0.0, -0.0)],
    "erfc": [(-_INF, 2), (_INF, 0), (0, 1)],
    "erfinv": [(-1, -_INF), (1, _INF), (2, _NAN)],
    "ndtr": [(-_INF, 0), (_INF, 1), (0, 0.5)],
    "log_ndtr": [(-_INF, -_INF), (_INF, -0.0)],
    "ndtri": [(0, -_INF), (1, _INF), (0.5, 0), (-1, _NAN)],
    "expit": [(-_INF, 0), (_INF, 1), (0, 0.5)],
    "logit": [(0, -_INF), (1, _INF), (0.5, 0), (2, _NAN)],
    "log_expit": [(-_INF, -_INF), (_INF, -0.0)],
    "gamma": [(0, _INF), (-0.0, -_INF), (-2, _NAN), (5, 24), (_INF, _INF)],
    "gammaln": [(0, _INF), (-2, _INF), (1, 0), (2, 0), (_INF, _INF)],
    "digamma": [(0, -_INF), (-0.0, _INF), (-2, _NAN), (_INF, _INF)],
    "entr": [(0, 0), (-1, -_INF), (_INF, -_INF)],
    "xlogy": [(0, 0, 0), (0, _NAN, _NAN), (1, 0, -_INF)],
    "xlog1py": [(0, -1, 0), (0, _NAN, _NAN), (1, -1, -_INF)],
    "rel_entr": [(0, 0, 0), (1, 0, _INF), (-1, 1, _INF)],
}


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for name, dtype, arity in mathematical.signatures():
        if name in ("where", "complex"):
            yield _moving_case(name, dtype, rng)
        elif "int" in _name(dtype):
            yield _integer_case(name, dtype, rng)
        elif "complex" in _name(dtype):
            yield from _complex_cases(name, dtype, arity, rng)
        else:
            yield from _real_cases(name, dtype, arity, rng)
    for size in _EDGE_SIZES:
        x = rng.integers(-1000, 1000, size, np.int32)
        yield _case("remainder", mx.int32, f"of {size} by a scalar", [x, np.int32(7)], x % 7)
        z = rng.normal(size=2 * size).astype(np.float32).view(np.complex64)
        yield _case("negative", mx.complex64, f"of {size}", [z], -z)
        a, b = rng.normal(size=(2, size))
        yield _case("add", mx.float64, f"of {size}", [a, b], a + b)
        yield _case("conj", COMPLEX128, f"of {size}", [a + 1j * b], a - 1j * b)
    yield from _cast_cases(rng)


def _case(
    name: str,
    dtype: ElementType,
    what: str,
    operands: Sequence[Any],
    control: Values,
    ulps: int = 0,
) -> Case:
    def candidate(target: Target) -> AnyArray:
        views = [Strided.whole(from_host(np.asarray(x), dtype)) for x in operands]
        result: AnyArray = mathematical.compute(target, name, control.shape, views)
        return result

    is_loose = ulps and is_packed(dtype) and name in _CANCELLING
    return Case(
        f"{name} {_name(dtype)} {what}",
        candidate,
        control,
        ulps=ulps,
        atol=_CONTROL_ATOL if is_loose else 0,
        allow_nonfinite=not np.isfinite(control).all(),
    )


def _moving_case(name: str, dtype: ElementType, rng: np.random.Generator) -> Case:
    x, y = rng.normal(size=(2, 2 * _SIZE)).view(_name(dtype))
    mask = x.real < 0
    operands, control = (
        ([mask, x, y], np.where(mask, x, y)) if name == "where" else ([x, y], x + 1j * y)
    )
    views = [Strided.whole(from_host(one)) for one in operands]
    candidate = partial(mathematical.compute, name=name, shape=x.shape, operands=views)
    return Case(f"{name} {_name(dtype)}", candidate, control)


def _cast_cases(rng: np.random.Generator) -> Iterator[Case]:
    x = np.append(rng.uniform(0, 127, _SIZE), 0)
    for dtype in DTYPES:
        wide: ElementType = COMPLEX128 if dtype == mx.complex64 else mx.float64
        values = x - 1j * x if wide is COMPLEX128 else x
        narrow = values.astype(_name(dtype)) if dtype != mx.bfloat16 else _representable(x, dtype)
        source = from_host(narrow if dtype == mx.bfloat16 else values, wide)
        result = from_host(narrow, dtype)
        for given, control in ((source, result), (result, from_host(host(result), wide))):
            operand, to = Strided.whole(given), control.dtype
            candidate = partial(mathematical.cast, shape=x.shape, operand=operand, dtype=to)
            yield Case(f"cast {_name(given.dtype)} to {_name(to)}", candidate, control)


def _name(dtype: ElementType) -> str:
    return str(dtype).rpartition(".")[2]


def _quietly(function: Callable[..., Values], *operands: Values) -> Values:
    with np.errstate(all="ignore"):
        return function(*operands)


def _integer_case(name: str, dtype: ElementType, rng: np.random.Generator) -> Case:
    kind = np.dtype(_name(dtype))
    info = np.iinfo(kind)
    edges = np.array([info.min, info.max, info.bits - 1, info.bits], kind)
    values = [edges, np.arange(-3, 6).astype(kind), rng.integers(info.min, info.max, 10, kind)]
    x = np.concatenate(values)[:, None]
    y = np.maximum(x.T, 0) if name == "pow" else x.T
    return _case(name, dtype, "at its edges", [x, y], _quietly(getattr(np, name), x, y))


def _representable(x: Values, dtype: ElementType) -> Values:
    """Nearby values that `dtype` holds exactly, as float32 if it is narrower."""
    if dtype == mx.float64:
        return x
    if dtype == mx.bfloat16:
        return (x.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
    return x.astype(_name(dtype)).astype(np.float32)


def _real_cases(
    name: str, dtype: ElementType, arity: int, rng: np.random.Generator
) -> Iterator[Case]:
    ulps = 0 if name in _EXACT | _EXACT_IF_REAL else _ULPS if dtype.size > 2 else 1
    if name in _CONTROLS:
        ulps = _CONTROL_ULPS if dtype == mx.float64 else ulps
        control, low, high = _CONTROLS[name]
        high = min(high, 8) if dtype == mx.float16 else high  # Its gamma would overflow.
        x = _representable(rng.uniform(low, high, (arity, _SIZE)), dtype)
        yield _case(name, dtype, "at random", list(x), control(*x.astype(float)), ulps)
        *limits, results = np.array([*_LIMITS[name], (_NAN,) * (arity + 1)]).T
        yield _case(name, dtype, "at its limits", limits, results)
        return
    special = np.array(list(itertools.product(_SPECIAL, repeat=arity))).T
    x = _representable(np.hstack([rng.normal(0, 30, (arity, _SIZE)), special]), dtype)
    # On its way to `dtype`, a NaN may lose its sign, and the neighbour of 0 may be flushed.
    if name in ("signbit", "copysign"):
        x = x[:, ~np.isnan(x[-1])]
    if name == "nextafter":
        x = x[:, x[0] != 0]
    if name in ("maximum", "minimum"):  # Which of two zeros NumPy gives depends on the CPU.
        x = x[:, x[0] != x[1]]
    wanted = _real_control(name, dtype, x)
    if wanted.dtype == np.float32:  # Metal may flush a subnormal result.
        is_subnormal = (wanted != 0) & (np.abs(wanted) < np.finfo(np.float32).smallest_normal)
        x, wanted = x[:, ~is_subnormal], wanted[~is_subnormal]
    yield _case(name, dtype, "with special values", list(x), wanted, ulps)


def _real_control(name: str, dtype: ElementType, operands: Values) -> Values:
    if name == "nextafter" and dtype == mx.float16:
        return _quietly(np.nextafter, *operands.astype(np.float16))
    result = _quietly(getattr(np, name), *operands)
    if name == "nextafter" and dtype == mx.bfloat16:
        # One step of a bfloat16 is 2^16 steps of a float32.
        start = operands[0].view(np.int32)
        stepped = (start + ((result.view(np.int32) - start) << 16)).view(np.float32)
        return np.where(np.isnan(result), result, stepped)
    if name == "floor_divide":  # The standard departs from NumPy at the infinities.
        return np.where(np.isinf(operands).any(axis=0), _quietly(np.divide, *operands), result)
    return result


def _complex_cases(
    name: str, dtype: ElementType, arity: int, rng: np.random.Generator
) -> Iterator[Case]:
    control, kind = getattr(np, name), _name(dtype)
    z = rng.uniform(-1.5, 1.5, (arity, 2 * _SIZE)).view(complex).astype(kind)
    ulps = 0 if name in _EXACT else _ULPS
    yield _case(name, dtype, "at random", list(z), control(*z.astype(complex)), ulps)
    if arity == 2:
        return
    sides = np.array([(2, 0.0), (2, -0.0), (-2, 0.0), (-2, -0.0)])
    cuts = np.vstack([sides, sides[:, ::-1]]).view(complex)[:, 0]
    yield _case(name, dtype, "on the axes", [cuts.astype(kind)], control(cuts), ulps)
    if name not in ("sign", "reciprocal", "expm1"):  # NumPy's are not the standard's.
        far = np.array([complex(_INF, 1), complex(1, _INF), complex(_NAN, 1)], kind)
        yield _case(name, dtype, "at infinity", [far], _quietly(control, far), ulps)
