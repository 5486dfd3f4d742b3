"""What a check found, for people and as JSON. Neither names a user, a host or a folder."""

import json
import re
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from .._backend import MLXBackend
from ..dispatch import disabled

_MAX_FAILURES_SHOWN = 40
#: A smaller gain may be noise.
_NOTABLE_GAIN = 1.25


@dataclass
class Failure:
    call: str
    problem: str
    #: As "op:kind". With this route turned off, the call is right.
    route: str | None = None

    def __post_init__(self) -> None:
        self.problem = _without_folders(self.problem)

    def __str__(self) -> str:
        return f"FAILED {self.call}{f' on {self.route}' if self.route else ''}\n  {self.problem}"


@dataclass
class Timing:
    call: str
    #: The kind of route that the router takes.
    taken: str
    #: By kind of route.
    seconds: dict[str, float]

    def __str__(self) -> str:
        times = ", ".join(
            f"{kind}{'*' * (kind == self.taken)} {seconds * 1e3:.3g} ms"
            for kind, seconds in self.seconds.items()
        )
        fastest = min(self.seconds, key=self.seconds.__getitem__)
        gain = self.seconds[self.taken] / self.seconds[fastest]
        remark = f"; {fastest} is {gain:.1f} times as fast" * (gain > _NOTABLE_GAIN)
        return f"{self.call}: {times}{remark}"


@dataclass
class Report:
    versions: dict[str, Any]
    device: dict[str, Any]
    #: The routes that were off from the start, and so were not checked.
    disabled_routes: list[str]
    proofs: int = 0
    calls: int = 0
    failures: list[Failure] = field(default_factory=list)
    #: Ops, each with the reason.
    unchecked: dict[str, str] = field(default_factory=dict)
    timings: list[Timing] = field(default_factory=list)

    @classmethod
    def about(cls, xp: MLXBackend) -> Self:
        facts = asdict(xp.device_info())
        device = {name: facts[name] for name in ("name", "kind", "architecture", "memory_size")}
        return cls(dict(xp.versions()), device, sorted(disabled.routes))

    @property
    def setting(self) -> str | None:
        """The environment variable that turns off the routes that failed."""
        faulty = {failure.route for failure in self.failures if failure.route}
        routes = ",".join(sorted({*faulty, *self.disabled_routes}))
        return f"{disabled.VARIABLE}={routes}" if faulty else None

    def as_json(self) -> str:
        verdict = {"passed": not self.failures, "setting": self.setting}
        return json.dumps(verdict | asdict(self), indent=2)

    def __str__(self) -> str:
        versions = ", ".join(f"{name} {number}" for name, number in self.versions.items() if number)
        parts = [f"{self.device['name']} ({self.device['kind']})\n{versions}"]
        if self.device["kind"] == "simulator":
            parts.append("The simulator says nothing of a real GPU's answers or speed.")
        if self.disabled_routes:
            parts.append(f"Turned off, and so not checked: {', '.join(self.disabled_routes)}")
        if self.timings:
            parts.append("\n".join(["Times. A * marks the route in use.", *map(str, self.timings)]))
        if self.unchecked:
            example = next(iter(self.unchecked.values()))
            parts.append(f"Ops that were not checked in full: {len(self.unchecked)}\n  {example}")
        parts += map(str, self.failures[:_MAX_FAILURES_SHOWN])
        if len(self.failures) > _MAX_FAILURES_SHOWN:
            parts.append("There are more failures, which --json lists.")
        counts = f"{self.proofs:,} proofs and " * bool(self.proofs) + f"{self.calls:,} calls"
        if self.failures:
            parts.append(f"{len(self.failures)} of {counts} failed.")
        else:
            parts.append(f"All {counts} passed." if self.calls else "Nothing was checked.")
        if self.setting:
            parts.append(f"To turn off the routes that failed:\n  export {self.setting}")
        return "\n\n".join(parts)


def _without_folders(text: str) -> str:
    """Paths keep their last part. The known folders go first, since their names may hold spaces."""
    known = {Path.home(), Path.cwd(), Path(sys.prefix), Path(__file__).parents[2]}
    for folder in sorted((str(one) for one in known if one.name), key=len, reverse=True):
        text = text.replace(folder, "/folder")
    return re.sub(r"(?<![\w)\]])(?:/[^\s/'\":]+)+/", ".../", text)
