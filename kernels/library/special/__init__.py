"""Kernels for the functions of `scipy.special` that a fused chain does not hold.

As in `mathematical`, a family is one kernel for small arrays, and a large array takes a build of
its function alone. Some families compute float32 in float64, where float32 would lose its digits.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import mlx.core as mx

from ...runtime.arrays import ElementType, Shape
from ...runtime.sources import read_source
from ...runtime.target import Target
from .. import mathematical
from ..elementwise.operands import KernelOperand, Number
from ..mathematical.families import Function, Key, on_expressions

#: Of `yn`, whose recurrence takes a step for each order.
MAX_ORDER = 1 << 20


class _Family(NamedTuple):
    name: str
    headers: str
    #: The functions of one, two and three operands.
    functions: tuple[str, ...]
    #: It computes in float64, whatever its operands are.
    is_wide: bool = False
    #: Its functions have loops, so a thread takes one element.
    is_long: bool = True


_BETA = "gamma_ratios incomplete_gamma incomplete_beta"
_FAMILIES = (
    _Family(
        "elementary",
        "elementary",
        (
            "cbrt exp2 exp10 exprel cosm1 sinc erfcx sindg cosdg tandg cotdg",
            "boxcox boxcox1p inv_boxcox inv_boxcox1p huber pseudo_huber kl_div",
            "radian",
        ),
        is_long=False,
    ),
    _Family("bessel", "bessel", ("i0 i0e i1 i1e k0 k0e k1 k1e j0 j1 y0 y1",), is_long=False),
    _Family("integrals", "integrals", ("exp1 expi ellipk ellipkm1 spence",), is_long=False),
    _Family("gamma_signs", "zeta", ("gammasgn loggamma rgamma",), is_long=False),
    _Family("zeta", "zeta", ("zeta zetac", "hurwitz_zeta polygamma")),
    _Family("whole_orders", "bessel integrals", ("", "yn expn"), is_wide=True),
    _Family("gamma_ratios", "gamma_ratios", ("", "betaln binom poch"), is_wide=True),
    _Family(
        "incomplete_gamma",
        "incomplete_gamma",
        ("", "gammainc gammaincc chdtr chdtrc pdtr pdtrc", "gdtr gdtrc"),
    ),
    _Family(
        "incomplete_beta",
        _BETA,
        ("", "stdtr", "betainc betaincc bdtr bdtrc nbdtr nbdtrc fdtr fdtrc"),
        is_wide=True,
    ),
    _Family(
        "quantiles",
        f"{_BETA} quantiles",
        ("", "gammaincinv gammainccinv chdtri pdtri stdtrit", "betaincinv bdtri nbdtri fdtri"),
        is_wide=True,
    ),
)
_FAMILY_OF = {name: one for one in _FAMILIES for names in one.functions for name in names.split()}
NAMES = frozenset(_FAMILY_OF)
KERNELS = frozenset(f"special_{family.name}" for family in _FAMILIES)
ITERATIVE = frozenset(name for name, family in _FAMILY_OF.items() if family.is_long)


def compute(target: Target, name: str, shape: Shape, operands: Sequence[KernelOperand]) -> Any:
    """The function `name` of operands that broadcast to `shape`, all float32 or all float64."""
    dtypes = [one.dtype if isinstance(one, Number) else one.base.dtype for one in operands]
    function = _functions(_FAMILY_OF[name], dtypes[0]).get((name, dtypes[0]))
    if function is None or dtypes != dtypes[:1] * function.arity:
        raise TypeError(f"{name}: no kernel takes operands of {dtypes}")
    return mathematical.launch(target, function, shape, operands, function.result)


@cache
def _functions(family: _Family, dtype: ElementType) -> dict[Key, Function]:
    if dtype not in (mx.float32, mx.float64):
        return {}
    is_double = family.is_wide or dtype == mx.float64
    expressions = {(name, dtype): call for name, call in _calls(family, is_double)}
    traits: dict[str, Any] = {"needs_float64": is_double, "is_long": family.is_long}
    header = _header(family.headers.split(), is_double)
    return dict(on_expressions(f"special_{family.name}", expressions, header=header, **traits))


def _calls(family: _Family, is_double: bool) -> Iterator[tuple[str, str]]:
    for arity, names in enumerate(family.functions, 1):
        arguments = ", ".join(f"{'Double' * is_double}({{{i}}})" for i in range(arity))
        yield from ((name, f"{name}({arguments})") for name in names.split())


def _header(names: list[str], is_double: bool) -> str:
    parts = ["special_prelude", f"fits_float{64 if is_double else 32}", "special_common", *names]
    macros = f"#define Real {'Double' if is_double else 'float'}\n#define MAX_ORDER {MAX_ORDER}\n"
    return macros + "\n".join(read_source(f"{name}.h") for name in parts)
