"""A function as data: the public calls that it makes, in a form that JSON holds.

Public calls keep their meaning from one release to the next, and MLX's own graphs need not.
docs/executables.md gives the format.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ...array.handle import HostArray

Json: TypeAlias = Any


@dataclass
class Program:
    #: {"parameters": …, "calls": […], "result": …}
    main: Json = None
    constants: list[HostArray] = field(default_factory=list)
    #: The dtype and the shape of each value, by its number. None is a length that is left open.
    types: list[tuple[str, list[int | None]]] = field(default_factory=list)
    #: The containers that it names, other than plain lists, tuples and dicts.
    classes: dict[str, type] = field(default_factory=dict)

    @property
    def takes_any_length(self) -> bool:
        return any(None in shape for _, shape in self.types)
