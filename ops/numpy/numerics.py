"""Products, derivatives, integrals and other formulas over whole arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...array import dtypes
from ...array.array import Array
from ...array.outputs import Out
from ...array.promotion import floating
from ...array.shapes import Axes, along, as_axes, as_axis, replaced, require_choice
from ...dispatch.family import Family, op
from ...dispatch.routing import detached

#: Up to here, `i0` sums its power series, and from here on its asymptotic one.
_I0_SEAM = 20.0
_I0_TERMS = 40
_I0_FAR = [math.prod([(2 * j - 1) ** 2 / (8 * j) for j in range(1, k + 1)]) for k in range(26)]

#: Older NumPy takes the differences in the dtype of the operand, where integers wrap around.
_UNWRAP_PROMOTES_FIRST = np.lib.NumpyVersion(np.__version__) >= "2.6.0"


def _series(coefficients: list[float], x: Array) -> Array:
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


class Numerics(Family):
    def _inexact(self, x: Array) -> Array:
        return self._cast(x, self._device._fit(floating(x.dtype)))

    @op
    def inner(self, a: Array, b: Array, /) -> Array:
        """The sum of products over the last axis of both."""
        return self._xp.tensordot(a, b, axes=([-1], [-1])) if a.ndim and b.ndim else a * b

    @op
    def outer(self, a: Array, b: Array, out: Out = None) -> Array:
        """The product of each element of `a` with each of `b`, as a matrix."""
        return a.reshape(a.size, 1) * b.reshape(b.size)

    @op
    def vdot(self, a: Array, b: Array, /) -> Array:
        """The dot product of the flat arrays, with `a` conjugated."""
        return (a.conj() if a.dtype.kind == "c" else a).reshape(-1) @ b.reshape(-1)

    @op
    def kron(self, a: Array, b: Array) -> Array:
        """The Kronecker product: a block `a[i] * b` for each element of `a`."""
        ndim = max(a.ndim, b.ndim)
        outer, inner = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
        blocks = a.reshape([n for length in outer for n in (length, 1)])
        within = b.reshape([n for length in inner for n in (1, length)])
        return (blocks * within).reshape([m * n for m, n in zip(outer, inner, strict=True)])

    @op
    def cross(
        self,
        a: Array,
        b: Array,
        axisa: int = -1,
        axisb: int = -1,
        axisc: int = -1,
        axis: int | None = None,
    ) -> Array:
        """The cross product of vectors of three elements. `axis` stands for all three axes."""
        xp = self._xp
        if axis is not None:
            axisa = axisb = axisc = axis
        product = xp.linalg.cross(xp.moveaxis(a, axisa, -1), xp.moveaxis(b, axisb, -1))
        return xp.moveaxis(product, -1, axisc)

    @op
    def correlate(self, a: Array, v: Array, mode: Any = "valid") -> Array:
        """The sliding product of `a` with the conjugate of `v`."""
        xp = self._xp
        if a.ndim != 1 or v.ndim != 1:
            raise ValueError(f"needs two vectors, got shapes {a.shape} and {v.shape}")
        v = v.conj() if v.dtype.kind == "c" else v
        if len(v) > len(a):  # An even "same" part then leans the other way.
            return xp.convolve(v, a[::-1], mode)[::-1].copy()
        return xp.convolve(a, v[::-1], mode)

    @op
    def ediff1d(
        self, ary: Array, to_end: Array | None = None, to_begin: Array | None = None
    ) -> Array:
        """The differences of neighbours in the flat array, between `to_begin` and `to_end`."""
        x = ary.reshape(-1)
        parts = [part for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None]
        return self._xp.concat(parts, axis=None, dtype=x.dtype)

    @op
    def gradient(self, f: Array, *varargs: Any, axis: Axes = None, edge_order: int = 1) -> Any:
        """The derivative along each axis, by central differences. Several come as a tuple.

        `varargs` has one spacing for all axes, or for each a spacing or the coordinates.
        """
        axes, x = as_axes(axis, f.ndim), self._inexact(f)
        require_choice("edge_order", edge_order, 1, 2)
        spacings = [self._operand(one) for one in varargs or (1.0,)]
        if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
            spacings *= len(axes)
        if len(spacings) != len(axes) or f.dtype.kind == "b":
            raise TypeError(f"got {len(spacings)} spacings for {len(axes)} axes of {f.dtype}")
        slopes = [self._slope(x, *pair, edge_order) for pair in zip(axes, spacings, strict=True)]
        return slopes[0] if len(slopes) == 1 else tuple(slopes)

    def _slope(self, f: Array, axis: int, spacing: Any, edge_order: int) -> Array:
        xp, y = self._xp, self._xp.moveaxis(f, axis, -1)
        if (length := y.shape[-1]) <= edge_order:
            raise ValueError(f"axis {axis} needs more than {edge_order} elements, got {length}")
        if not getattr(spacing, "ndim", 0):
            steps, inner = spacing, (y[..., 2:] - y[..., :-2]) / (2.0 * spacing)
            shares: Any = (0.5, 0.5)
        elif spacing.shape == (length,):
            steps = xp.diff(self._inexact(spacing))
            before, after = steps[:-1], steps[1:]
            rises = xp.diff(y)
            inner = rises[..., :-1] * (after / before) + rises[..., 1:] * (before / after)
            inner = inner / (before + after)
            shares = before[:1] / (before + after)[:1], after[-1:] / (before + after)[-1:]
        else:
            raise ValueError(f"coordinates of shape {spacing.shape} do not fit length {length}")
        chords = xp.diff(y) / steps
        first, last = chords[..., :1], chords[..., -1:]
        if edge_order == 2:  # The slope at the end of a parabola through three points.
            first = first + (first - chords[..., 1:2]) * shares[0]
            last = last + (last - chords[..., -2:-1]) * shares[1]
        joined = xp.concat([first, inner, last], axis=-1)
        return self._cast(xp.moveaxis(joined, -1, axis), f.dtype)

    @op
    def trapezoid(self, y: Array, x: Array | None = None, dx: Any = 1.0, axis: int = -1) -> Array:
        """The integral by the trapezoidal rule, over the coordinates `x` or in steps of `dx`."""
        xp, place = self._xp, as_axis(axis, y.ndim)
        if x is not None and x.ndim == 1:
            dx = xp.diff(x).reshape(replaced((1,) * y.ndim, place, -1))
        elif x is not None:
            dx = xp.diff(x, axis=axis)
        sums = y[along(place, slice(1, None))] + y[along(place, slice(-1))]
        return xp.sum(xp.multiply(dx, sums) / 2.0, axis=axis)

    @op
    def interp(
        self,
        x: Array,
        xp: Array,
        fp: Array,
        left: Any = None,
        right: Any = None,
        period: float | None = None,
    ) -> Array:
        """The values at `x` of the line through the points (`xp`, `fp`), whose `xp` ascend."""
        ns, real = self._xp, self._device._fit(dtypes.float64)
        if xp.ndim != 1 or xp.shape != fp.shape or not xp.size or period == 0:
            raise ValueError(f"shapes {xp.shape} and {fp.shape} or period {period} make no line")
        if fp.dtype.kind == "c":  # By parts, so that an infinity in one leaves the other alone.

            def part(name: str) -> Array:
                ends = [end if end is None else getattr(end, name) for end in (left, right)]
                return ns.interp(x, xp, getattr(fp, name), *ends, period=period)  # type: ignore[misc]

            return ns._complex(part("real"), part("imag"))
        x, knots = (self._cast_by_rule(one, real, "same_kind") for one in (x, xp))
        values = self._cast(fp, ns.result_type(fp, real))
        if period is not None:
            x, knots, left, right = x % abs(period), knots % abs(period), None, None
            order = ns.argsort(knots)
            knots, values = knots[order], values[order]
            knots = ns.concat([knots[-1:] - abs(period), knots, knots[:1] + abs(period)])
            values = ns.concat([values[-1:], values, values[:1]])
        below = ns.maximum(ns.searchsorted(knots, x, side="right") - 1, 0)
        above = ns.minimum(below + 1, len(knots) - 1)
        x0, x1, y0, y1 = (
            ns._take_unchecked(a, i, 0) for a in (knots, values) for i in (below, above)
        )
        slope = (y1 - y0) / ns.where(above == below, 1, x1 - x0)
        # An infinite value spoils the line from one end, and perhaps not from the other.
        line = slope * (x - x0) + y0
        line = ns.where(ns.isnan(line), ns.where(y0 == y1, y0, slope * (x - x1) + y1), line)
        line = ns.where(ns.isnan(x) & (len(knots) > 1), x, ns.where(x == x0, y0, line))
        line = ns.where(x < knots[0], values[0] if left is None else left, line)
        return self._cast(
            ns.where(x > knots[-1], values[-1] if right is None else right, line), values.dtype
        )

    @op
    def unwrap(
        self, p: Array, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
    ) -> Array:
        """`p` with each jump of more than `discont`, or half a period, less whole periods."""
        xp = self._xp
        given, p = p, self._cast(p, xp.result_type(p, period))
        jumps = xp.diff(p if _UNWRAP_PROMOTES_FIRST else given, axis=axis)
        if isinstance(period, np.integer):  # An unsigned one has no negative.
            period = int(period)
        half = period / 2 if p.dtype.kind == "f" else period // 2
        least = (jumps + half) % period - half
        if 2 * half == period:  # A jump of half a period keeps its direction.
            least = xp.where((least == -half) & (jumps > 0), half, least)
        corrections = xp.where(
            abs(jumps) < (period / 2 if discont is None else discont), 0, least - jumps
        )
        running = xp.cumulative_sum(corrections, axis=axis, include_initial=True)
        return self._cast(p + running, p.dtype) if p.size else p.copy()

    @op
    def angle(self, z: Array, deg: bool = False) -> Array:
        """The angle of complex numbers, in radians or degrees."""
        if z._is_traced:  # At zero there is no slope, and 0 is the convention.
            z = self._xp.where(z == 0, detached(z), z)
        radians = self._xp.atan2(z.imag if z.dtype.kind == "c" else 0, z.real)
        return radians * (180 / math.pi) if deg else radians

    @op
    def sinc(self, x: Array) -> Array:
        """sin(pi * x) / (pi * x), which is 1 at 0."""
        xp = self._xp
        angle = math.pi * self._inexact(x)
        zero, others = xp.where(x == 0, angle, 0), xp.where(x == 0, 1, angle)
        return xp.where(x == 0, 1 - zero * zero / 6, xp.sin(others) / others)  # With its curvature.

    @op
    def i0(self, x: Array) -> Array:
        """The modified Bessel function of the first kind and of order 0."""
        xp = self._xp
        if x.dtype.kind == "c":
            raise TypeError(f"dtype {x.dtype} is not supported")
        result = (x := self._inexact(x)).dtype
        size = abs(x := self._cast(x, self._device._fit(dtypes.float64)))
        near, far = xp.where(size < _I0_SEAM, x, 0), xp.where(size < _I0_SEAM, _I0_SEAM, size)
        quarter, total = near * near / 4, xp.ones_like(near)
        for k in range(_I0_TERMS, 0, -1):
            total = 1 + total * quarter / (k * k)
        beyond = xp.exp(far) * (_series(_I0_FAR, 1 / far) / xp.sqrt(2 * math.pi * far))
        return self._cast(xp.where(size < _I0_SEAM, total, beyond), result)

    @op
    def real_if_close(self, a: Array, tol: float = 100) -> Array:
        """The real part if no imaginary one reaches `tol`, which above 1 counts epsilons."""
        if a.dtype.kind != "c":
            return a
        limit = tol * self._xp.finfo(a.dtype).eps if tol > 1 else tol
        return a.real if self._xp.all(abs(a.imag) < limit) else a
