"""Applies one operation of `Double` to arrays, so that kernels/float64 can be proved."""

from ...runtime.arrays import Packed
from ...runtime.kernel import Kernel
from ...runtime.sources import read_source
from ...runtime.target import Target
from ..common import GROUP_SIZE

#: Those that must have IEEE 754's bits, as expressions in x, y and z of the type T.
EXACT = {
    "add": "x + y",
    "subtract": "x - y",
    "multiply": "x * y",
    "divide": "x / y",
    "negative": "-x",
    "less": "x < y",
    "less_equal": "x <= y",
    "greater": "x > y",
    "greater_equal": "x >= y",
    "equal": "x == y",
    "not_equal": "x != y",
    **{name: f"{name}(x)" for name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint")},
    **{name: f"bool({name}(x))" for name in ("isnan", "isinf", "isfinite", "signbit")},
    "copysign": "copysign(x, y)",
    "fmod": "fmod(x, y)",
    "fma": "fma(x, y, z)",
    "ldexp": "ldexp(x, int(float64::to_bits(y) % 4400) - 2200)",
    "to_bool": "bool(x)",
    "to_float": "float(x)",
    "to_int32": "fabs(x) < 0x1p31f ? int32_t(x) : 0",
    "to_int64": "fabs(x) < 0x1p63f ? int64_t(x) : 0",
    "to_uint64": "x > -1 && x < 0x1p64f ? uint64_t(x) : 0",
    "from_float": "float64::core::float_of_bits(uint32_t(float64::to_bits(x) >> 32))",
    "from_int32": "int32_t(float64::to_bits(x))",
    "from_uint32": "uint32_t(float64::to_bits(x))",
    "from_int64": "int64_t(float64::to_bits(x)) >> (float64::to_bits(y) & 63)",
    "from_uint64": "float64::to_bits(x) >> (float64::to_bits(y) & 63)",
}
_UNARY = (
    *("rsqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
APPROXIMATE = {
    **{name: f"{name}(x)" for name in _UNARY},
    **{name: f"{name}(x, y)" for name in ("pow", "atan2", "hypot")},
}
OPERATIONS = EXACT | APPROXIMATE

#: Defines `apply(operation, x, y, z)`, where `operation` counts through OPERATIONS.
APPLY = "\n".join(
    [
        "template <typename T> inline T apply(uint32_t operation, T x, T y, T z) {",
        "  switch (operation) {",
        *(f"    case {i}: return T({text});" for i, text in enumerate(OPERATIONS.values())),
        "    default: return x;",
        "  }",
        "}\n",
    ]
)

_BODY = read_source("float64_apply.h")
_KERNEL = Kernel(
    "float64_apply",
    ["x", "y", "z"],
    ["out"],
    {
        "metal": f"const uint32_t i = thread_position_in_grid.x; {_BODY}",
        "cuda": f"const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; {_BODY}",
    },
    f"namespace float64 {{\n{APPLY}}}\n",  # Outside it, a `double` would get CUDA's functions.
    standalone=True,
)


def apply(target: Target, operation: str, x: Packed, y: Packed, z: Packed) -> Packed:
    """One of OPERATIONS, on float64 arrays of one shape."""
    result: Packed = _KERNEL.launch(
        target,
        [x, y, z],
        output_shapes=[x.shape],
        output_dtypes=[x.dtype],
        grid=(x.size, 1, 1),
        threadgroup=(GROUP_SIZE, 1, 1),
        words=(x.size, list(OPERATIONS).index(operation)),
    )[0]
    return result
