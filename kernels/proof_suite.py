"""Proves every built-in kernel."""

import importlib
import importlib.util
import pkgutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from types import ModuleType
from typing import TextIO

from .library import special
from .library.elementwise.formula import Formula
from .proof import Case, prove
from .runtime.kernel import Kernel
from .runtime.target import Target

PACKAGE = __name__.removesuffix(".proof_suite")
_LIBRARY = f"{PACKAGE}.library"
_MAX_FAILURES_SHOWN = 20


def prove_all(
    target: Target, out: TextIO | None = None, only: str | Iterable[str] | None = None
) -> bool:
    """Run the cases of each family in kernels/library, print a table, and say whether all passed.

    A built-in kernel that no case launches is a failure too. `only` names the modules to run.
    """
    out = out or sys.stdout
    proofs = dict(case_modules())
    chosen = [only] if isinstance(only, str) else list(only or proofs)
    if unknown := [name for name in chosen if name not in proofs]:
        raise ValueError(f"no proofs for {', '.join(unknown)}: choose from {', '.join(proofs)}")

    where = "the Metal simulator" if target.simulated else f"the GPU ({target.dialect})"
    print(f"Proving kernels in {where}\n", file=out)
    print(f"{'module':<16}{'kernels':>8}{'cases':>8}{'failed':>8}{'seconds':>9}", file=out)
    failures: list[str] = []
    launched: set[str] = set()
    for name in chosen:
        start = time.perf_counter()
        results = prove(target, _with_progress(name, proofs[name].cases(), out))
        failed = [f"{name}: {result}" for result in results if not result.passed]
        kernels = {kernel for result in results for kernel in result.kernels}
        seconds = time.perf_counter() - start
        row = f"{name:<16}{len(kernels):>8}{len(results):>8}{len(failed):>8}{seconds:>9.1f}"
        print(row, file=out, flush=True)
        failures += failed[:_MAX_FAILURES_SHOWN]
        if len(failed) > _MAX_FAILURES_SHOWN:
            failures.append(f"{name}: and {len(failed) - _MAX_FAILURES_SHOWN} more cases")
        launched |= kernels

    failures += [
        f"{name}: no case launches the kernel {kernel}"
        for name, kernels in built_in_kernels().items()
        if not only or name in chosen
        for kernel in sorted(kernels - launched)
    ]
    print(file=out)
    for failure in failures:
        print(f"FAILED {failure}", file=out)
    if not failures:
        print(f"All {len(launched)} kernels passed.", file=out)
    return not failures


def _with_progress(name: str, cases: Iterable[Case], out: TextIO) -> Iterator[Case]:
    if not out.isatty():
        yield from cases
        return
    erase = "\r\x1b[K"
    for number, case in enumerate(cases, 1):
        print(f"{erase}{name:<24}{number:>8}  {case.name:.44}", end="", file=out, flush=True)
        yield case
    print(erase, end="", file=out)


def _families() -> Iterator[tuple[str, ModuleType]]:
    for module in pkgutil.iter_modules(importlib.import_module(_LIBRARY).__path__):
        yield module.name, importlib.import_module(f"{_LIBRARY}.{module.name}")


def case_modules() -> Iterator[tuple[str, ModuleType]]:
    """The name of each family of kernels, and the module with its `cases()`."""
    for family, _ in _families():
        if importlib.util.find_spec(cases := f"{_LIBRARY}.{family}.cases"):
            yield family, importlib.import_module(cases)


def built_in_kernels() -> dict[str, set[str]]:
    """The names of the kernels that each module holds. Found, so that none can be forgotten."""
    found: dict[str, set[str]] = {}
    for name, family in _families():
        parts = [
            part.name for part in pkgutil.iter_modules(family.__path__) if part.name != "cases"
        ]
        modules = [
            family,
            *(importlib.import_module(f"{family.__name__}.{part}") for part in parts),
        ]
        found[name] = set(_kernels_in(list(map(vars, modules)), {}))
    # These make their kernels for each formula.
    made = {
        "reduce": {"reduce"},
        "chain": found["chain"] | {"patch"},
        "special": {*special.KERNELS},
    }
    return found | made


def _kernels_in(value: object, seen: dict[int, object]) -> Iterator[str]:
    """Search containers and objects of our own classes, whose kernels may be made on first use."""
    if id(value) in seen:
        return
    seen[id(value)] = value
    if isinstance(value, Kernel | Formula):
        yield value.name
        return
    members: list[object] = []
    if isinstance(value, Mapping):
        members = [member for key, member in value.items() if key != "__builtins__"]
    elif isinstance(value, list | tuple):
        members = list(value)
    elif (kind := type(value)).__module__.startswith(PACKAGE):
        lazy = [name for name, member in vars(kind).items() if isinstance(member, cached_property)]
        names = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ()), *lazy]
        members = [getattr(value, name, None) for name in names]
    for member in members:
        yield from _kernels_in(member, seen)
