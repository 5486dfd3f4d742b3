"""Activations. At a kink, each has the slope that PyTorch gives it. NaN stays NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal

import mlx.core as mx

from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.shapes import along, as_axis, replaced, require_choice
from ...dispatch.family import Family, op
from ...dispatch.routes import ON_GPU, composite, native
from ...dispatch.routing import Op
from . import host_training
from .common import FEW_ROWS, floats, integer, per_channel, stored, widened

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


class Activations(Family):
    def _applied(
        self, formula: Callable[[Array], Array], input: Array, inplace: bool = False
    ) -> Array:
        (x,) = floats(self, input=input)
        return stored(self._cast(formula(widened(x)), x.dtype), input, inplace)

    def _clamp(self, x: Array, low: float, high: float) -> Array:
        return self._xp.where(x <= low, low, self._xp.where(x >= high, high, x))

    def _elu(self, x: Array, alpha: float, width: float = 1) -> Array:
        xp = self._xp
        return xp.where(x > 0, x, alpha * xp.expm1(xp.where(x > 0, 0, x) / width))

    _relu = Op(
        "nn.relu",
        host_training.RELU,
        composite(lambda xp, x: xp.nn.threshold(x, 0, 0)),
    )

    @op
    def relu(self, input: Array, inplace: bool = False) -> Array:
        """max(x, 0)."""
        return stored(self._relu(input), input, inplace)

    @op
    def threshold(
        self, input: Array, threshold: float, value: float, inplace: bool = False
    ) -> Array:
        """`value` where x is at most `threshold`, and x elsewhere."""
        if input.dtype.kind not in "iuf":
            raise TypeError(f"input must hold real numbers, got dtype {input.dtype}")
        return stored(self._xp.where(input <= threshold, value, input), input, inplace)

    @op
    def relu6(self, input: Array, inplace: bool = False) -> Array:
        """x, limited to the range from 0 to 6."""
        return self.hardtanh(input, 0, 6, inplace)

    @op
    def hardtanh(
        self, input: Array, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
    ) -> Array:
        """x, limited to the range from `min_val` to `max_val`."""
        if not min_val <= max_val:
            raise ValueError(f"min_val must not pass max_val, got {min_val} and {max_val}")
        return self._applied(lambda x: self._clamp(x, min_val, max_val), input, inplace)

    @op
    def leaky_relu(
        self, input: Array, negative_slope: float = 0.01, inplace: bool = False
    ) -> Array:
        """x, times `negative_slope` where it is negative."""
        return self._applied(lambda x: self._xp.where(x > 0, x, x * negative_slope), input, inplace)

    @op
    def prelu(self, input: Array, weight: Array) -> Array:
        """`leaky_relu` with one slope for all channels, or one for each."""
        x, weight = floats(self, input=input, weight=weight)
        channels = x.shape[1] if x.ndim > 1 else 1
        if weight.ndim > 1 or weight.size not in (1, channels):
            raise ValueError(f"weight must have 1 or {channels} elements, got shape {weight.shape}")
        slopes = per_channel(weight, x) if x.ndim else weight.reshape(())
        return self._xp.where(x > 0, x, x * slopes)

    @op
    def elu(self, input: Array, alpha: float = 1.0, inplace: bool = False) -> Array:
        """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
        return self._applied(lambda x: self._elu(x, alpha), input, inplace)

    @op
    def celu(self, input: Array, alpha: float = 1.0, inplace: bool = False) -> Array:
        """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
        if not alpha:
            raise ValueError("alpha must not be 0")
        return self._applied(lambda x: self._elu(x, alpha, alpha), input, inplace)

    @op
    def selu(self, input: Array, inplace: bool = False) -> Array:
        """`elu`, scaled so that it keeps a mean of 0 and a variance of 1."""
        return self._applied(lambda x: _SELU_SCALE * self._elu(x, _SELU_ALPHA), input, inplace)

    @op
    def gelu(self, input: Array, approximate: Literal["none", "tanh"] = "none") -> Array:
        """x times the standard normal distribution function of x, or its approximation by tanh."""
        special, scale = self._xp.special, math.sqrt(8 / math.pi)
        require_choice("approximate", approximate, "none", "tanh")
        if approximate == "none":
            return self._applied(lambda x: x * special.ndtr(x), input)
        return self._applied(lambda x: x * special.expit(scale * x * (1 + 0.044715 * x * x)), input)

    @op
    def sigmoid(self, input: Array) -> Array:
        """1 / (1 + exp(-x))."""
        return self._applied(self._xp.special.expit, input)

    @op
    def logsigmoid(self, input: Array) -> Array:
        """The logarithm of `sigmoid`, without underflow."""
        return self._applied(self._xp.special.log_expit, input)

    @op
    def hardsigmoid(self, input: Array, inplace: bool = False) -> Array:
        """relu6(x + 3) / 6."""
        return self._applied(lambda x: self._clamp(x + 3, 0, 6) / 6, input, inplace)

    @op
    def silu(self, input: Array, inplace: bool = False) -> Array:
        """x * sigmoid(x)."""
        return self._applied(lambda x: x * self.sigmoid(x), input, inplace)

    @op
    def hardswish(self, input: Array, inplace: bool = False) -> Array:
        """x * hardsigmoid(x)."""
        return self._applied(lambda x: x * self.hardsigmoid(x), input, inplace)

    @op
    def softplus(self, input: Array, beta: float = 1.0, threshold: float = 20.0) -> Array:
        """log(1 + exp(beta * x)) / beta, and x where beta * x passes `threshold`."""
        if not beta:
            raise ValueError("beta must not be 0")

        def formula(x: Array) -> Array:
            return self._xp.where(beta * x > threshold, x, self.logsigmoid(-beta * x) / -beta)

        return self._applied(formula, input)

    @op
    def mish(self, input: Array, inplace: bool = False) -> Array:
        """x * tanh(softplus(x))."""
        return self._applied(lambda x: x * self.tanh(self.softplus(x)), input, inplace)

    @op
    def tanh(self, input: Array) -> Array:
        """The hyperbolic tangent."""
        return self._applied(self._xp.tanh, input)

    @op
    def softsign(self, input: Array) -> Array:
        """x / (1 + abs(x))."""
        return self._applied(lambda x: x / (1 + abs(x)), input)

    @op
    def tanhshrink(self, input: Array) -> Array:
        """x - tanh(x)."""
        return self._applied(lambda x: x - self.tanh(x), input)

    @op
    def hardshrink(self, input: Array, lambd: float = 0.5) -> Array:
        """0 where abs(x) is at most `lambd`, and x elsewhere."""
        return self._applied(lambda x: self._xp.where(abs(x) <= lambd, 0, x), input)

    @op
    def softshrink(self, input: Array, lambd: float = 0.5) -> Array:
        """x, moved towards 0 by `lambd`, and no further."""
        xp = self._xp
        if not lambd >= 0:
            raise ValueError(f"lambd must not be negative, got {lambd}")
        return self._applied(lambda x: xp.where(abs(x) <= lambd, 0, x - lambd * xp.sign(x)), input)

    @op
    def glu(self, input: Array, dim: int = -1) -> Array:
        """The first half along `dim`, times the sigmoid of the second."""
        axis = as_axis(integer("dim", dim), input.ndim)
        half, odd = divmod(input.shape[axis], 2)
        if odd:
            raise ValueError(f"dim {dim} of shape {input.shape} must have an even length")
        return input[along(axis, slice(half))] * self.sigmoid(input[along(axis, slice(half, None))])

    _softmax = Op(
        "nn.softmax",
        native(
            lambda x, axis, stream: mx.softmax(x, axis, precise=True, stream=stream),
            ON_GPU,
            FEW_ROWS,
        ),
        host_training.SOFTMAX,
        composite(lambda xp, x, axis: xp.special.softmax(x, axis)),
    )

    def _logits(self, input: Array, dim: int, dtype: DTypeLike | None) -> tuple[Array, int]:
        (x,) = floats(self, input=self._cast(input, self._dtype(dtype, input.dtype)))
        return x, as_axis(integer("dim", dim), x.ndim)

    @op
    def softmax(self, input: Array, dim: int, *, dtype: DTypeLike | None = None) -> Array:
        """exp(x) / sum(exp(x)) along `dim`, after a cast to `dtype`."""
        x, axis = self._logits(input, dim, dtype)
        return self._softmax(x, axis=axis) if x.size else x.copy()

    @op
    def softmin(self, input: Array, dim: int, *, dtype: DTypeLike | None = None) -> Array:
        """softmax(-x)."""
        return self.softmax(-self._logits(input, dim, dtype)[0], dim)

    @op
    def log_softmax(self, input: Array, dim: int, *, dtype: DTypeLike | None = None) -> Array:
        """The logarithm of `softmax`, without underflow."""
        return self._xp.special.log_softmax(*self._logits(input, dim, dtype))

    @op
    def quiet_softmax(self, input: Array, dim: int) -> Array:
        """exp(x) / (1 + sum(exp(x))) along `dim`, as in Burn."""
        x, axis = self._logits(input, dim, None)
        zeros = self._xp.zeros(replaced(x.shape, axis, 1), dtype=x.dtype)
        return self.softmax(self._xp.concat([x, zeros], axis=axis), axis)[along(axis, slice(-1))]
