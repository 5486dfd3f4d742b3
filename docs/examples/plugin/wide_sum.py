"""A backend that sums float32 in float64. `mean`, which is built on `sum`, changes with it."""

from typing import Any

from mlxbackend import Array, MLXBackend
from mlxbackend.plugins import Plugin


class WideSumBackend(MLXBackend):
    def sum(self, x: Array, /, *, dtype: Any = None, **options: Any) -> Array:
        x = self.asarray(x)
        if x.dtype != self.float32 or dtype not in (None, self.float32):
            return super().sum(x, dtype=dtype, **options)
        return self.astype(super().sum(x, dtype=self.float64, **options), self.float32)


def mlxbackend_plugin() -> Plugin:
    return Plugin("wide-sum", lambda device="cpu": WideSumBackend(device), api_version=(1, 0))
