"""Computes waiting terms: op by op at first, and in one kernel once their chain has come often."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ...kernels.library import chain as library
from ...kernels.library import elementwise
from ...kernels.library.elementwise.formula import Formula
from ...kernels.library.elementwise.operands import Launcher
from ...kernels.runtime.arrays import AnyArray
from ...kernels.runtime.dialects import type_name
from ...kernels.runtime.recent import Recent
from . import memory, pacing
from .evaluation import lock, require_unforked
from .terms import STORED, Source, Term, Window, kernel_operands, launch_arguments

#: Longer chains build slowly and run out of registers. Metal binds at most 31 buffers.
MAX_STEPS, MAX_ARRAYS, MAX_RESULTS = 48, 12, 8
#: A small chain is built once its kernel would have saved this many launches.
BUILD_COST = 128
_NEEDS_CHAIN = frozenset([Term, Window])


@dataclass(slots=True, eq=False)
class Habit:
    """What is known of all the chains that one kernel would serve."""

    #: Launches that the kernel has still to save before it is built.
    debt: int
    formula: Formula | None = None
    launcher: Launcher | None = None


habits: Recent[Habit] = Recent()
#: How many chains have been computed.
epoch = 0


class Chain:
    """The waiting terms behind a root, each after its arguments. Hold the lock."""

    __slots__ = ("_links", "_numbers", "_places", "_uses", "_windows", "sources", "terms")

    def __init__(self, root: Term) -> None:
        self.terms: list[Term] = []
        self.sources: list[Source] = []
        #: Of each term, its step and its arguments: the number of a term, or `~i` for source `i`.
        self._links: list[tuple[Any, ...]] = []
        self._uses: list[int] = []
        self._numbers: list[int] = []
        self._windows: list[tuple[int, tuple[int, ...]]] = []
        self._places: dict[object, int] = {}
        self._add(root)

    def _add(self, term: Term) -> int:
        places, sources = self._places, self.sources
        link: list[Any] = [term.step]
        one: Any
        for one in term.arguments:
            if type(one) is Term:
                if one.value is None:
                    if (place := places.get(id(one))) is None:
                        place = self._add(one)
                    self._uses[place] += 1
                    link.append(place)
                    continue
                one = one.value
            place = new = ~len(sources)
            if type(one) in STORED:
                place = places.setdefault(id(one), new)
            elif type(one) is not Window:  # Equal numbers stay apart: no value decides a build.
                self._numbers.append(new)
            elif (place := places.setdefault(one.identity, new)) == new:
                self._windows.append((new, one.strides))
            if place == new:
                sources.append(one)
            link.append(place)
        place = places[id(term)] = len(self.terms)
        self.terms.append(term)
        self._links.append(tuple(link))
        self._uses.append(0)
        return place

    def needed_later(self) -> tuple[int, ...]:
        """The root, and the terms that an array or another chain holds.

        A miscount costs time alone: a term that is not kept stays waiting, with its arguments.
        """
        if len(self.terms) == 1:
            return (0,)
        counts = zip(map(sys.getrefcount, self.terms[:-1]), self._uses, strict=False)
        # Beside its uses here, two lists hold a term, and so does the call that counts.
        held = [place for place, (count, uses) in enumerate(counts) if count > uses + 3]
        # A scalar that is broadcast is no result of this kernel.
        shape = self.terms[-1].step.shape
        return (*[one for one in held if self.terms[one].step.shape == shape], len(self.terms) - 1)

    def overflow(self, results: int = 1) -> Term | None:
        """If one kernel cannot take the chain, a term to compute first."""
        steps, arrays = len(self.terms), len(self.sources) - len(self._numbers)
        if steps <= MAX_STEPS and arrays <= MAX_ARRAYS and results <= MAX_RESULTS:
            return None
        depths: list[int] = []
        for _, *arguments in self._links[: steps // 2]:
            depths.append(1 + max([depths[one] for one in arguments if one >= 0], default=0))
        return self.terms[depths.index(max(depths))]

    def habit(self, purpose: Hashable, launches: int = 0) -> Habit | None:
        """Count one more run of the chain and of `launches` more. None if no build is due yet."""
        key = tuple(self._links), tuple(self._numbers), tuple(self._windows), purpose
        if (habit := habits.get(key)) is None:
            can_wait = all(link[0].alone for link in self._links)
            habit = habits.keep(key, Habit(BUILD_COST * can_wait))
        if habit.debt <= 0:
            return habit
        # A lone op that MLX lacks saves no launch, but most of the time that one takes.
        saved = len(self.terms) + len(self._windows) + launches - 1
        habit.debt -= saved or not self.terms[0].step.is_native
        return None

    def formula(self, habit: Habit, kept: tuple[int, ...] = ()) -> Formula:
        if habit.formula is None:
            steps = [
                library.ChainStep(step.expression, type_name(step.dtype._mlx), tuple(arguments))
                for step, *arguments in self._links
            ]
            habit.formula = library.formula(tuple(steps), len(self.sources), kept)
        return habit.formula

    def compute(self, kept: tuple[int, ...]) -> None:
        """Give their values to the terms in `kept`."""
        habit = self.habit(kept)
        values = self._together(habit, kept) if habit else self._apart(kept)
        for place, value in zip(kept, values, strict=False):
            self.terms[place].keep(value)

    def _apart(self, kept: tuple[int, ...]) -> list[AnyArray]:
        values: list[Any] = [None] * len(self.terms) + self.sources[::-1]
        for place, (step, *arguments) in enumerate(self._links):
            values[place] = step.alone([values[one] for one in arguments])
        return [values[place] for place in kept]

    def _together(self, habit: Habit, kept: tuple[int, ...]) -> list[AnyArray]:
        step, sources = self.terms[-1].step, self.sources
        target, formula = step.target, self.formula(habit, kept)
        if target.simulated:  # It computes the operands and the results at once, and copies.
            memory.charge(4 * len(kept) * step.nbytes)
        if target.traced:
            operands = kernel_operands(sources)
            return [elementwise.compute(target, formula, step.shape, operands, step.dtype._mlx)]
        if habit.launcher is None:
            dtypes = [self.terms[place].dtype._mlx for place in kept]
            habit.launcher = elementwise.prepare(
                target,
                formula,
                step.shape,
                kernel_operands(sources),
                dtypes,
                unrolled=not step.alone,
            )
        return habit.launcher(*launch_arguments(sources))


def force(root: Term) -> AnyArray:
    """The values, which are kept from now on, as are those on the way that are needed later."""
    require_unforked()
    step = root.step
    with lock:
        if root.value is not None:
            return root.value
        value = _compute(root)
        if not step.alone or step.nbytes >= pacing.EAGER_BYTES:
            pacing.run_ahead(value, step.processor, step.target.stream)
        return value


def _compute(root: Term) -> AnyArray:
    global epoch
    step = root.step
    if step.is_native and step.alone and _NEEDS_CHAIN.isdisjoint(map(type, root.arguments)):
        root.keep(step.alone(root.arguments))  # No kernel would save a launch.
    while root.value is None:
        chain = Chain(root)
        kept = chain.needed_later()
        # A launch that follows a transform has one result, and gives it to that transform.
        is_shared = step.target.traced and len(kept) > 1
        if first := chain.terms[kept[0]] if is_shared else chain.overflow(len(kept)):
            del chain  # It would count as a holder of its terms.
            force(first)
        else:
            chain.compute(kept)
    epoch += 1
    return root.value


def inline(root: Term, purpose: Hashable) -> tuple[Habit, Formula, list[Source]] | None:
    """The chain for a kernel that keeps none of its terms, if that one is due. Hold the lock."""
    while True:
        chain = Chain(root)
        # A term that a second kernel needs is kept, or a loop would redo all its turns.
        again = [one for one in chain.terms if one.inlined_in not in (None, root.inlined_in)]
        again = again and [one for one in again if one.step.shape == root.step.shape]
        if not (first := again[-1] if again else chain.overflow()):
            break
        del chain, again
        force(first)
    if not (habit := chain.habit(purpose, launches=1)):
        return None
    kernel = object()
    for term in chain.terms:
        term.inlined_in = kernel
    return habit, chain.formula(habit), chain.sources
