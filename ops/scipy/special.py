"""The `special` extension: the common functions of `scipy.special`.

A GPU runs our kernels. The CPU asks SciPy, which is optional: without it, and in a trace, real
arguments take each function's formula.
"""

from __future__ import annotations

import importlib
import importlib.util
import math
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...array import dtypes
from ...array.array import Array, Operand
from ...array.handle import HostArray
from ...array.promotion import promote
from ...array.shapes import Axes, as_axes, broadcast
from ...dispatch.family import Extension, op
from ...dispatch.routes import CallCondition, Route, composite, host, kinds
from ...dispatch.routing import Op, detached
from ...engines.mlx.fusion import fused
from ..standard import derivatives
from ..standard.ufuncs import Binary, own_kernel, table_op
from . import formulas as formulas

if TYPE_CHECKING:
    from ..._backend import MLXBackend

_REAL = kinds("f", "it is for real numbers")


@cache
def has_scipy() -> bool:
    return importlib.util.find_spec("scipy") is not None


#: Complex numbers have no other route, so they go on to the error that says what to install.
_WITH_SCIPY = CallCondition(
    "SciPy is not installed", lambda *operands: has_scipy(), lambda s: s.dtype.kind != "c"
)


def _by_scipy(name: str, *operands: HostArray) -> Any:
    """SciPy dispatches on its arguments, and these are NumPy's, so it does not call back."""
    if not has_scipy():
        raise ImportError(
            f"special.{name} of {operands[0].dtype} needs SciPy on the CPU: pip install scipy"
        )
    function = getattr(importlib.import_module("scipy.special"), name)
    return np.asarray(function(*operands)).astype(operands[0].dtype, copy=False)


def _formula(formula: Callable[..., Array]) -> Route:
    def run(xp: MLXBackend, *operands: Array) -> Array:
        dtype = operands[0].dtype
        work = promote([dtype, xp._device._default("f")])
        return xp._cast(formula(xp, *[xp._cast(x, work) for x in operands]), dtype)

    return composite(run, _REAL, differentiable=False)


def _routed(name: str, formula: Callable[..., Array]) -> Op:
    by_scipy = host(partial(_by_scipy, name), _WITH_SCIPY)
    return Op(
        f"special.{name}",
        *fused(name, *own_kernel(name)),
        _formula(formula),
        by_scipy,
        vjp=derivatives.rule(f"special.{name}"),
    )


def _unary(name: str, doc: str, formula: Callable[..., Array]) -> Callable[[Any, Operand], Array]:
    routed = _routed(name, formula)

    def method(self: Special, x: Operand, /) -> Array:
        return routed.run(self._xp, *self._floats(x))

    return table_op(method, "Special", name, doc)


def _binary(name: str, doc: str, formula: Callable[..., Array]) -> Binary:
    routed = _routed(name, formula)

    def method(self: Special, x: Operand, y: Operand, /) -> Array:
        return routed.run(self._xp, *self._floats(x, y))

    return table_op(method, "Special", name, doc)


class Special(Extension):
    """Special functions, with SciPy's names and special values."""

    erf = _unary("erf", "The error function.", formulas.erf)
    erfc = _unary("erfc", "1 - erf(x), accurate for large x.", formulas.erfc)
    erfinv = _unary("erfinv", "The inverse of `erf`.", formulas.erfinv)
    ndtr = _unary("ndtr", "The standard normal distribution function.", formulas.ndtr)
    log_ndtr = _unary("log_ndtr", "log(ndtr(x)), accurate in both tails.", formulas.log_ndtr)
    ndtri = _unary("ndtri", "The inverse of `ndtr`.", formulas.ndtri)

    expit = _unary("expit", "The logistic sigmoid, 1 / (1 + exp(-x)).", formulas.expit)
    log_expit = _unary("log_expit", "log(expit(x)), accurate in both tails.", formulas.log_expit)
    logit = _unary("logit", "The inverse of `expit`.", formulas.logit)

    gamma = _unary("gamma", "The gamma function.", formulas.gamma)
    gammaln = _unary("gammaln", "log(abs(gamma(x))), without overflow.", formulas.gammaln)
    digamma = _unary("digamma", "The derivative of `gammaln`.", formulas.digamma)

    entr = _unary("entr", "-x * log(x), which is 0 at 0 and -inf below it.", formulas.entr)
    rel_entr = _binary("rel_entr", "x * log(x / y), and 0 where x is.", formulas.rel_entr)
    xlogy = _binary("xlogy", "x * log(y), and 0 where x is.", formulas.xlogy)
    xlog1py = _binary("xlog1py", "x * log1p(y), and 0 where x is.", formulas.xlog1py)

    @op
    def psi(self, x: Operand, /) -> Array:
        """Another name for `digamma`."""
        return self.digamma(x)

    @op
    def logsumexp(
        self,
        a: Array,
        axis: Axes = None,
        b: Operand | None = None,
        keepdims: bool = False,
        return_sign: bool = False,
    ) -> Any:
        """log(sum(b * exp(a))) without overflow, or that of the sum's magnitude and its sign."""
        xp = self._xp
        operands = xp.broadcast_arrays(*self._floats(*([a] if b is None else [a, b])))
        dtype = operands[0].dtype
        x, *scales = (self._widened(one if one.ndim else one[None]) for one in operands)
        axes = as_axes(axis, x.ndim)
        if scales:  # A term of no weight must neither set the shift nor overflow.
            shift = self._shift(xp.where(scales[0] == 0, -math.inf, x), axes)
            is_idle = (scales[0] == 0) & ~xp.isfinite(xp.exp(detached(x) - shift))
            x = xp.where(is_idle, -math.inf, x)
        else:
            shift = self._shift(x, axes)
        if scales or return_sign or dtype.kind == "c":
            results = self._log_of_weighted(x - shift, math.prod(scales), axes, return_sign)
        else:
            results = [self._log_of_total(x - shift, axes)]
        results[0] = shift + results[0]
        for i, result in enumerate(results):
            result = self._cast(result, dtype) if dtype in dtypes.HALVES else result
            results[i] = result if keepdims else xp.squeeze(result, axes)
        return tuple(results) if return_sign else results[0]

    @op
    def softmax(self, x: Array, axis: Axes = None) -> Array:
        """exp(x) / sum(exp(x)) over these axes or over all, without overflow."""
        xp = self._xp
        (x,) = self._floats(x)
        wide = self._widened(x)
        terms = xp.exp(wide - xp.max(detached(wide).real, axis=axis, keepdims=True))
        return self._cast(terms / xp.sum(terms, axis=axis, keepdims=True), x.dtype)

    @op
    def log_softmax(self, x: Array, axis: Axes = None) -> Array:
        """The logarithm of `softmax`, without underflow."""
        (x,) = self._floats(x)
        axes, wide = as_axes(axis, x.ndim), self._widened(x)
        shifted = wide - self._shift(wide, axes)
        return self._cast(shifted - self._log_of_total(shifted, axes), x.dtype)

    def _shift(self, x: Array, axes: tuple[int, ...]) -> Array:
        """The greatest real part, or 0 if that is not finite. It cancels, so it is a constant."""
        xp = self._xp
        greatest = (xp.max if x.size else xp.sum)(detached(x).real, axis=axes, keepdims=True)
        return xp.where(xp.isfinite(greatest), greatest, 0)

    def _log_of_total(self, shifted: Array, axes: tuple[int, ...]) -> Array:
        """log(sum(exp(shifted))). The largest term is 1, and is kept from swamping the others."""
        xp = self._xp
        ones = self._cast(shifted == 0, shifted.dtype)
        others = xp.sum(xp.exp(shifted) - ones, axis=axes, keepdims=True)
        return xp.log1p(others + (xp.sum(ones, axis=axes, keepdims=True) - 1))

    def _log_of_weighted(
        self, shifted: Array, scale: Operand, axes: tuple[int, ...], return_sign: bool
    ) -> list[Array]:
        """`_log_of_total` for terms of any sign or phase, and that of their sum if it is asked."""
        xp = self._xp
        add = partial(xp.sum, axis=axes, keepdims=True)
        terms = xp.exp(shifted)
        total = add(scale * terms)
        signs = [xp.sign(total)] if return_sign else []
        logarithm = xp.log(xp.abs(total) if return_sign else total)
        if shifted.dtype.kind == "f":
            ones, unit = self._cast(shifted == 0, shifted.dtype), math.prod(map(detached, signs))
            excess = unit * add(scale * (terms - ones)) + (unit * add(scale * ones) - 1)
            is_small = xp.abs(excess) < 0.5
            logarithm = xp.where(is_small, xp.log1p(xp.where(is_small, excess, 0)), logarithm)
        return [logarithm, *signs]

    def _widened(self, x: Array) -> Array:
        return self._cast(x, dtypes.accumulator(x.dtype))

    def _floats(self, *values: Any) -> list[Array]:
        """Arrays and scalars that broadcast together, as arrays of their common floating dtype."""
        operands = [self._operand(value) for value in values]
        dtype = self._common_dtype([*operands, 1.0])
        arrays = [self._in_dtype(operand, dtype) for operand in operands]
        broadcast(*[x.shape for x in arrays])
        return arrays
