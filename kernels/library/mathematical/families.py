"""Which functions share a kernel.

A family is one kernel that selects its function at run time. Every thread takes the same branch,
which costs far less than a build for each function. Cheap functions stay apart from long ones, so
that a program which only adds and compares builds nothing long.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import mlx.core as mx

from ...runtime.arrays import COMPLEX128, ElementType
from ...runtime.dialects import type_name
from ...runtime.sources import read_source
from .. import chain
from ..elementwise.formula import Formula
from ..elementwise.operands import Number

_FLOATS = (mx.float16, mx.bfloat16, mx.float32)
_INTEGERS = (mx.int8, mx.int16, mx.int32, mx.int64, mx.uint8, mx.uint16, mx.uint32, mx.uint64)
_KINDS: dict[ElementType, str] = {
    **dict.fromkeys((*_FLOATS, mx.float64), "f"),
    **dict.fromkeys(_INTEGERS, "i"),
    **dict.fromkeys((mx.complex64, COMPLEX128), "c"),
}
_NAMES = ("x", "y", "z")

_ORDERINGS = "less less_equal greater greater_equal"
_TESTS = f"{_ORDERINGS} equal not_equal isnan isinf isfinite"
_LOGIC = "logical_not logical_and logical_or logical_xor"
_ARITHMETIC = "add subtract multiply divide maximum minimum negative positive square conj round"
_ERROR = "erf erfc erfinv ndtr log_ndtr ndtri"
_GAMMA = "gamma gammaln digamma"
_EXPONENTIAL = "exp expm1 sin cos tan sinh cosh tanh"
_LOGARITHMIC = "log log1p log2 log10 asin acos atan asinh acosh atanh"

Key = tuple[str, ElementType]


class Function(NamedTuple):
    """One function of one dtype."""

    arity: int
    result: ElementType
    #: Whether its formulas see floats as unsigned integers.
    on_bits: bool
    #: It alone.
    formula: Formula
    #: Its family, whose last operand is `which`.
    family: Formula
    which: Number


def on_expressions(
    name: str,
    expressions: Mapping[Key, str],
    result: ElementType | None = None,
    on_bits: bool = False,
    header: str = "",
    **traits: Any,
) -> Iterator[tuple[Key, Function]]:
    """A family from expressions in {0}, {1} and {2}. The result's dtype defaults to the key's.

    `traits` are further fields of its formulas.
    """
    header = header or read_source("chain_math.h")
    arities = {key: sum(f"{{{i}}}" in one for i in range(3)) for key, one in expressions.items()}
    texts = {key: one.format(*_NAMES, T=type_name(key[1])) for key, one in expressions.items()}
    cases = list(dict.fromkeys(texts.values()))
    returns = [f"case {i}: return Stored<Out>::from({case});" for i, case in enumerate(cases[:-1])]
    switch = "\n".join(["switch (which) {", *returns, "default: break;", "}"])
    names = (*_NAMES[: max(arities.values())], "which")
    family = Formula(name, names, cases[-1], header, switch, **traits)
    for key, text in texts.items():
        alone = Formula(name, _NAMES[: arities[key]], text, header, **traits)
        which = Number(mx.int32, (cases.index(text),))
        yield key, Function(arities[key], result or key[1], on_bits, alone, family, which)


def _family(
    name: str, dtypes: tuple[ElementType, ...], functions: str, result: ElementType | None = None
) -> Iterator[tuple[Key, Function]]:
    """A family of functions that are computed as in a chain, and so have the same bits there."""
    expressions = {
        (function, dtype): chain.EXPRESSIONS[_KINDS[dtype]][function]
        for function in functions.split()
        for dtype in dtypes
    }
    return on_expressions(name, expressions, result, on_bits=False)


_SIGNBIT: dict[Key, str] = {("signbit", dtype): "signbit_bits({0})" for dtype in _FLOATS}
_FLOAT_BITS: dict[Key, str] = {
    **{("copysign", dtype): "copysign_bits({0}, {1})" for dtype in _FLOATS},
    ("nextafter", mx.float16): "nextafter_bits({0}, {1}, 0x7c00u)",
    ("nextafter", mx.bfloat16): "nextafter_bits({0}, {1}, 0x7f80u)",
    ("nextafter", mx.float32): "nextafter_bits({0}, {1}, 0x7f800000u)",
}
_COMPLEX64, _FLOAT64, _COMPLEX128 = (mx.complex64,), (mx.float64,), (COMPLEX128,)
_FLOAT32 = (mx.float32,)
_COMPLEXES = (mx.complex64, COMPLEX128)

_FAMILIES = (
    on_expressions("signbit", _SIGNBIT, mx.bool_, on_bits=True),
    on_expressions("float_bits", _FLOAT_BITS, None, on_bits=True),
    # MLX's sign of NaN is 0.
    _family("real_unary", _FLOATS, "sign expit logit log_expit entr"),
    _family("real_binary", _FLOATS, "hypot floor_divide remainder xlogy xlog1py rel_entr"),
    # MLX rounds each of its steps to a half.
    _family("half_logaddexp", (mx.float16, mx.bfloat16), "logaddexp"),
    _family("error_functions", (*_FLOATS, mx.float64), _ERROR),
    _family("gamma_functions", (*_FLOATS, mx.float64), _GAMMA),
    _family(
        "integer_binary",
        _INTEGERS,
        "floor_divide remainder pow bitwise_left_shift bitwise_right_shift",
    ),
    _family("complex_abs", _COMPLEX64, "abs", mx.float32),
    # On CUDA, MLX negates by subtracting from 0, which puts -(4+0j) on the wrong side of a cut.
    _family("complex_algebraic", _COMPLEX64, "negative sign sqrt reciprocal"),
    _family("complex_exponential", _COMPLEXES, _EXPONENTIAL),
    _family("complex_logarithmic", _COMPLEXES, _LOGARITHMIC),
    _family("complex_binary", _COMPLEX64, "divide pow maximum minimum"),
    _family("complex_order", _COMPLEX64, _ORDERINGS, mx.bool_),
    _family(
        "float64_arithmetic",
        _FLOAT64,
        f"{_ARITHMETIC} abs sign sqrt reciprocal floor ceil trunc copysign nextafter",
    ),
    _family("float64_tests", _FLOAT64, f"{_TESTS} {_LOGIC} signbit", mx.bool_),
    _family("float64_division", _FLOAT64, "floor_divide remainder hypot"),
    _family("float64_exponential", _FLOAT64, "exp expm1 log log1p log2 log10 pow logaddexp"),
    _family("float64_trigonometric", _FLOAT64, "sin cos tan asin acos atan atan2"),
    _family("float64_hyperbolic", _FLOAT64, "sinh cosh tanh asinh acosh atanh"),
    _family("float64_logistic", _FLOAT64, "expit logit log_expit entr xlogy xlog1py rel_entr"),
    _family("complex128_arithmetic", _COMPLEX128, f"{_ARITHMETIC} reciprocal"),
    _family("complex128_tests", _COMPLEX128, f"{_TESTS} {_LOGIC}", mx.bool_),
    _family("complex128_parts", _COMPLEX128, "abs real imag", mx.float64),
    _family("complex128_powers", _COMPLEX128, "sign sqrt pow"),
    _family("complex128_of_parts", _FLOAT64, "complex", COMPLEX128),
    _family("where", (mx.float64, COMPLEX128), "where"),
)
#: MLX has these, but may round them otherwise than a chain does.
_FAMILIES_FOR_CHAINS = (
    _family("float32_extremes", _FLOAT32, "maximum minimum"),
    _family("float32_exponential", _FLOAT32, "exp expm1 log log1p log2 log10 pow logaddexp"),
    _family("float32_trigonometric", _FLOAT32, "sin cos tan asin acos atan atan2"),
    _family("float32_hyperbolic", _FLOAT32, "sinh cosh tanh asinh acosh atanh"),
)
FOR_CHAINS = {key: function for family in _FAMILIES_FOR_CHAINS for key, function in family}
#: By name, and by the dtype of the last operand.
FUNCTIONS = {key: function for family in _FAMILIES for key, function in family} | FOR_CHAINS
