"""Sums of exponentials, which do not overflow. They are made of ordinary ops."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from ....array import dtypes
from ....array.array import Array, Operand
from ....array.shapes import Axes, as_axes
from ....dispatch.family import op
from ....dispatch.routing import detached
from .rows import Functions


class ExponentialSums(Functions):
    """`logsumexp`, and the softmax functions."""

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
