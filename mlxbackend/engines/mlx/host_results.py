"""Arrays that NumPy holds under `grad`, and the graph of their rules.

MLX hears of such an array only when one of its own ops takes it. It then orders the rules that lead
there, and sees a scalar in the place of each. A loss that no op of MLX's leads to does without it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from operator import attrgetter
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np

from ...array.handle import HostArray
from ...array.shapes import Shape
from ...kernels.runtime.target import as_default
from ..base import QUIET
from .evaluation import host_view
from .transfer import import_host

#: From the cotangent of a result to that of one operand, which may be the same array.
Rule: TypeAlias = Callable[[HostArray], HostArray]
Link: TypeAlias = "tuple[Node | mx.array, Rule]"

_numbers = count()


class Cotangent:
    """That of one array, in two shares.

    MLX's rules hold this and never its `Node`, since no collector sees a cycle through MLX's graph.
    """

    from_numpy: HostArray | None = None
    from_mlx: mx.array | None = None

    def add(self, share: HostArray) -> None:
        self.from_numpy = share if self.from_numpy is None else self.from_numpy + share

    def take(self) -> HostArray:
        """The whole of it. Call this inside a rule, where MLX keeps every graph, or after them."""
        if self.from_mlx is not None:
            mx.eval(self.from_mlx)
            self.add(host_view(self.from_mlx))
        whole, self.from_numpy, self.from_mlx = self.from_numpy, None, None
        assert whole is not None
        return np.asarray(whole)


class Node:
    """An array in the graph, without its values, which are freed unless a rule needs them."""

    __slots__ = ("_number", "cotangent", "is_apart", "links", "place", "shape", "stream")

    def __init__(self, shape: Shape, stream: mx.Stream, links: Sequence[Link]) -> None:
        """A result has `links` to its operands. An argument of `grad` has none."""
        self.shape, self.stream, self.links = shape, stream, links
        self.cotangent, self._number = Cotangent(), next(_numbers)
        self.place: mx.array | None = None
        #: No op of MLX's lies between it and the arguments.
        self.is_apart = True
        for source, _ in links:
            self.is_apart &= type(source) is Node and source.is_apart

    def placed(self) -> mx.array:
        """The scalar that stands for it in MLX's graph."""
        for node in self._history(lambda one: one.place is None):
            node.place = node._tell_mlx()
        assert self.place is not None
        return self.place

    def pull_back(self, seed: HostArray) -> None:
        """Send the arguments their cotangents, for a node that is apart."""
        self.cotangent.add(seed)
        for node in reversed(self._history(attrgetter("links"))):
            whole = node.cotangent.take()
            for source, rule in node.links:
                source.cotangent.add(rule(whole))  # type: ignore[union-attr]

    def _history(self, counts: Callable[[Node], Any]) -> list[Node]:
        """The nodes that count, back from this one to those that do not, the oldest first."""
        found, waiting = set(), [self]
        while waiting:
            if counts(node := waiting.pop()) and node not in found:
                found.add(node)
                waiting += [one for one, _ in node.links if type(one) is Node]
        return sorted(found, key=attrgetter("_number"))

    def _tell_mlx(self) -> mx.array:
        own, senders = self.cotangent, [_sender(*link) for link in self.links]

        def pull_back(*_: Any) -> list[mx.array]:
            run = QUIET.copy().run
            seed = run(own.take)
            return [run(send, seed) for send in senders]

        places = [one.place if isinstance(one, Node) else one for one, _ in self.links]
        return _with_rule(mx.array(0.0), pull_back, places, self.stream)


class HostResult:
    """NumPy's values, and their node. They are copied only if MLX needs them and has no copy."""

    __slots__ = ("_copy", "dtype", "nbytes", "node", "shape", "values")

    def __init__(
        self, values: HostArray, dtype: mx.Dtype, node: Node, copy: mx.array | None = None
    ) -> None:
        self.values, self.node, self._copy = values, node, copy
        self.shape, self.dtype, self.nbytes = values.shape, dtype, values.nbytes

    def made(self) -> mx.array:
        """For MLX's own ops."""
        own = self.node.cotangent

        def keep(_: Any, cotangent: mx.array, __: Any) -> mx.array:
            own.from_mlx = cotangent
            return mx.array(0.0)

        copy = import_host(self.values) if self._copy is None else self._copy
        return _with_rule(copy, keep, [self.node.placed()], self.node.stream)


def _sender(source: Node | mx.array, rule: Rule) -> Callable[[HostArray], mx.array]:
    """A function from a result's cotangent to what MLX is told of an operand's."""
    if not isinstance(source, Node):
        return lambda seed: import_host(np.asarray(rule(seed)))
    cotangent = source.cotangent

    def send(seed: HostArray) -> mx.array:
        cotangent.add(rule(seed))
        return mx.array(0.0)

    return send


def _with_rule(
    result: mx.array, rule: Callable[..., Any], operands: Sequence[Any], stream: mx.Stream
) -> mx.array:
    custom = mx.custom_function(lambda *_: result)
    custom.vjp(rule)
    with as_default(stream):
        return custom(*operands)  # type: ignore[return-value]
