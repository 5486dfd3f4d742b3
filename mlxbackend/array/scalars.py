"""Which 0-d results stand for NumPy's scalars, and which are arrays that can change in place.

A 0-d result is a scalar, unless it is a view of an array or its op is listed here. Views and
`asarray` mark their own results, so only ops that compute need a rule.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .array import Array

#: Takes an op's result, arguments and keywords, and gives the result that the caller gets.
Rule: TypeAlias = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]

_GIVE_ARRAYS = frozenset(
    {"empty", "full", "ones", "zeros", "empty_like", "full_like", "ones_like", "zeros_like"}
    | {"pad", "roll", "tile", "where", "tensordot", "linalg.tensordot"}
    | {"isin", "unique_all", "unique_inverse", "fft.fftn", "fft.ifftn"}
    | {"array", "block", "copy", "indices", "piecewise", "resize", "select", "real_if_close"}
    | {"cov", "i0", "linalg.tensorsolve", "special.polygamma"}
)
#: These give a scalar for a scalar, and an array for an array.
_FOLLOW_OPERAND = frozenset({"astype", "imag", "trim_zeros"})


def _given(name: str, parameters: Sequence[str], args: Any, kwargs: dict[str, Any]) -> Any:
    return (dict(zip(parameters, args, strict=False)) | kwargs).get(name)


def rule_for(op: str, parameters: Sequence[str], is_view: bool) -> Rule:
    """What settles the kind of an op's 0-d results, whichever ops it built them from."""

    def gives_array(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        if op in _FOLLOW_OPERAND:
            return not args[0]._is_scalar
        if op.startswith("random."):
            return _given("size", parameters, args, kwargs) is not None
        return op in _GIVE_ARRAYS

    def rule(result: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if type(result) is Array and not result._shape:
            if "out" in parameters and result is _given("out", parameters, args, kwargs):
                return result
            return result._as_array() if gives_array(args, kwargs) else result._as_scalar()
        if isinstance(result, tuple):
            make = getattr(type(result), "_make", tuple)
            return make([rule(one, args, kwargs) for one in result])
        return result

    return (lambda result, *_: result) if is_view and op not in _FOLLOW_OPERAND else rule
