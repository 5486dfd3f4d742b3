"""What models need around their layers: selection, encodings of labels and positions, clipping."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...array import dtypes, trees
from ...array.array import Array
from ...array.shapes import as_axis, broadcast
from ...dispatch.family import Family, op
from .common import floats, integer, require_integers, widened

#: Up to this many features, a GPU is quicker to find each one's angle than to launch two tables.
_MAX_TURNED_AT_ONCE = 1 << 14


class TopK(NamedTuple):
    values: Array
    indices: Array


class Clipped(NamedTuple):
    gradients: Any
    #: Before the clipping.
    norm: Array


class Helpers(Family):
    @op
    def topk(self, input: Array, k: int, dim: int = -1, largest: bool = True) -> TopK:
        """The `k` greatest or least elements along `dim`, in order, and their positions.

        NaN is the greatest, and of equal elements the first comes first.
        """
        xp, axis = self._xp, as_axis(dim, input.ndim)
        if not 0 <= integer("k", k) <= input.shape[axis]:
            raise ValueError(f"k must be from 0 to the {input.shape[axis]} elements, got {k}")
        order = xp.argsort(input, axis=axis, descending=bool(largest))
        indices = order[(*[slice(None)] * axis, slice(k))].copy()
        return TopK(xp.take_along_axis(input, indices, axis=axis), indices)

    @op
    def one_hot(self, tensor: Array, num_classes: int = -1) -> Array:
        """A new last axis of int64, with a 1 at each label. -1 reads the greatest label."""
        xp = self._xp
        require_integers("tensor", tensor)
        if (count := integer("num_classes", num_classes)) == -1:
            count = int(xp.max(tensor)) + 1
        if count < 1:
            raise ValueError(f"there must be at least one class, got {count}")
        labels = self._cast(tensor, dtypes.int64)
        result = xp.astype(labels[..., None] == xp.arange(count), dtypes.int64)
        error = IndexError(f"a label is none of the {count} classes")
        return self._require("nn.one_hot", result, (labels >= 0) & (labels < count), error)

    @op
    def normalize(self, input: Array, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Array:
        """Each line along `dim`, divided by its `p`-norm, or by `eps` if that is greater."""
        xp = self._xp
        wide = widened(*floats(self, input=input))
        norms = xp.linalg.vector_norm(wide, axis=dim, keepdims=True, ord=p)
        return self._cast(wide / xp.maximum(norms, eps), input.dtype)

    @op
    def rotary_embedding(
        self,
        input: Array,
        positions: Array | None = None,
        *,
        base: float = 10000.0,
        interleaved: bool = False,
    ) -> Array:
        """Turns pair i of the features (..., L, E) by the angle position / base ** (2 i / E).

        `positions` broadcast to (..., L), and count from 0 by default. A pair is a feature of each
        half, as in transformers, or with `interleaved` two neighbours.
        """
        xp = self._xp
        (x,) = floats(self, input=input)
        if x.ndim < 2 or x.shape[-1] % 2:
            raise ValueError(f"input must be (..., L, E) with an even E, got shape {x.shape}")
        if not base > 0:
            raise ValueError(f"base must be above 0, got {base}")
        places = xp.arange(x.shape[-2]) if positions is None else positions
        if broadcast(places.shape, x.shape[:-1]) != x.shape[:-1]:
            raise ValueError(f"positions {places.shape} must broadcast to {x.shape[:-1]}")
        half = x.shape[-1] // 2
        rates = np.multiply.outer([-1, 1], base ** -(np.arange(half) / half))
        axis, rates = (-1, rates.T) if interleaved else (-2, rates)
        # In float32, the angle of a far position would lose its last digits.
        signed = xp.asarray(rates, dtype=dtypes.float64)
        pairs, wide = x.reshape(*x.shape[:-1], *rates.shape), dtypes.accumulator(x.dtype)
        is_small = x.device.kind != "cpu" and x.size <= _MAX_TURNED_AT_ONCE
        table = pairs.shape if is_small else (*places.shape, *rates.shape)
        # Views come before casts, so that each table fuses into one kernel.
        places = xp.broadcast_to(places[..., None, None], table)
        cos = self._cast(xp.cos(self._cast(places, signed.dtype) * signed), wide)
        sin = self._cast(xp.sin(self._cast(places, signed.dtype) * signed), wide)
        turned = self._cast(pairs * cos + xp.flip(pairs, axis=axis) * sin, x.dtype)
        return turned.reshape(x.shape)

    @op
    def clip_grad_norm(self, gradients: Any, max_norm: float, norm_type: float = 2.0) -> Clipped:
        """A container of gradients, scaled so that their joint norm is at most `max_norm`."""
        xp = self._xp
        if not (max_norm >= 0 and norm_type > 0):
            raise ValueError(f"needs max_norm >= 0 and norm_type > 0, got {max_norm}, {norm_type}")
        trees.require_arrays(gradients, "gradients", "cannot clip {}")
        arrays = [widened(*floats(self, gradients=x)) for x in trees.arrays_of(gradients) if x.size]
        norms = [xp.linalg.vector_norm(x, ord=norm_type) for x in arrays] or [xp.zeros(())]
        if norm_type == math.inf:
            total = reduce(xp.maximum, norms)
        else:
            total = xp.linalg.vector_norm(xp.stack(norms), ord=norm_type)
        factor = xp.minimum(max_norm / (total + 1e-6), 1)  # PyTorch's guard against a norm of 0.
        scaled = trees.map_arrays(lambda x: self._cast(widened(x) * factor, x.dtype), gradients)
        dtype = self._common_dtype(trees.arrays_of(gradients) or [total])
        return Clipped(scaled, self._cast(total, dtype))

    @op
    def clip_grad_value(self, gradients: Any, clip_value: float) -> Any:
        """A container of gradients, with each element kept within `clip_value` of 0."""
        if not clip_value >= 0:
            raise ValueError(f"clip_value must be at least 0, got {clip_value}")
        trees.require_arrays(gradients, "gradients", "cannot clip {}")
        return trees.map_arrays(lambda x: self._xp.clip(x, -clip_value, clip_value), gradients)
