"""The routes that a user has turned off on GPUs, such as those that `mlxbackend check` names."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .routing import Routed

VARIABLE = "MLXBACKEND_DISABLE_ROUTES"
#: Those that compute on the GPU.
KINDS = "native", "kernel", "composite"

#: Each is "op:kind". After a change, the router must forget its choices.
routes = set(os.environ.get(VARIABLE, "").replace(",", " ").split())


def refusal(op: str, kind: str) -> str | None:
    return f"{VARIABLE} turns it off" if f"{op}:{kind}" in routes else None


def require_known(ops: Mapping[str, Routed[Any]]) -> None:
    """A misspelt name would leave a faulty route on."""
    for name in sorted(routes):
        op, _, kind = name.partition(":")
        if op not in ops or kind not in KINDS or all(one.kind != kind for one in ops[op].routes):
            raise ValueError(
                f"{VARIABLE}: there is no GPU route {name!r}; write op:route, such as matmul:native"
            )
