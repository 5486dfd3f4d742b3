"""Arrays that NumPy holds under `grad`. MLX orders their rules, and sees only placeholders."""

import mlx.core as mx
import numpy as np

from ...array.handle import HostArray
from ...array.shapes import Shape
from ...kernels.runtime.target import as_default
from .evaluation import host_view
from .transfer import import_host


class Cotangent:
    """That of one array: what NumPy's rules have sent, apart from what MLX's ops pull back.

    Rules hold this and never its `HostResult`, since no collector sees a cycle through MLX's graph.
    """

    def __init__(self) -> None:
        self.sent: HostArray | None = None
        self.has_share_in_mlx = False

    def add(self, share: HostArray) -> None:
        self.sent = share if self.sent is None else np.asarray(self.sent + share)

    def take(self, from_mlx: mx.array) -> HostArray:
        """The whole of it. Call this inside a rule, where MLX keeps every graph, or after them."""
        if self.has_share_in_mlx:
            mx.eval(from_mlx)
            self.add(host_view(from_mlx))
        whole, self.sent = self.sent, None
        assert whole is not None
        return whole


class HostResult:
    """NumPy's values, and their place in MLX's graph. They are copied only if MLX needs them."""

    def __init__(
        self, values: HostArray, place: mx.array, cotangent: Cotangent, stream: mx.Stream | None
    ) -> None:
        """Without a `stream` to copy them on, `place` holds the values already."""
        self.values, self.place, self.cotangent, self._stream = values, place, cotangent, stream
        self.shape, self.dtype, self.nbytes = place.shape, place.dtype, place.nbytes

    def made(self) -> mx.array:
        """For MLX's own ops."""
        self.cotangent.has_share_in_mlx = True
        if self._stream is None:
            return self.place
        copy = import_host(self.values)
        filled = mx.custom_function(lambda _: copy)
        filled.vjp(lambda _, cotangent, __: cotangent)
        with as_default(self._stream):
            return filled(self.place)  # type: ignore[return-value]


def placeholder(shape: Shape, dtype: mx.Dtype, stream: mx.Stream) -> mx.array:
    """Zeros that take no memory."""
    return mx.broadcast_to(mx.array(0, dtype), shape, stream=stream)
