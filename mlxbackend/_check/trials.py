"""Runs a call on each route that can take it, and finds the route behind a wrong result."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Self

from .._backend import MLXBackend
from ..array.array import Array
from ..array.handle import HostArray
from ..dispatch import disabled
from ..dispatch.observers import Decision, DecisionLog, observed_by
from ..dispatch.routes import Route
from ..dispatch.routing import forget_choices
from ..dispatch.scope import force_route
from .calls import CPU, Call, accepted_calls
from .comparison import mismatch_of_call
from .report import Failure, Report

_DTYPES = "float32", "float64", "complex64", "int64"


class Trial(NamedTuple):
    title: str
    #: The results of the call on a backend.
    run: Callable[[MLXBackend], Any]
    #: How a GPU's results differ from the CPU's, which are NumPy's, if they do.
    mismatch: Callable[[Any, Any], str | None]


def sample_trials(name: str) -> Iterator[Trial]:
    """For each dtype, one call on plain arrays and one on views."""
    for dtype in _DTYPES:
        samples = list(islice(accepted_calls(name, dtype), 2))
        for call, on_views in zip([*samples[:1], *samples[-1:]], (False, True), strict=False):
            title = f"{call}{' on reversed, transposed views' * on_views}"
            compare = partial(mismatch_of_call, call, any_width=True)
            yield Trial(title, partial(_run_sample, call, on_views), compare)


def _run_sample(call: Call, on_views: bool, xp: MLXBackend) -> list[Array]:
    def placed(values: HostArray) -> Array:
        if on_views and values.ndim:
            return xp.asarray(values[::-1].T.copy()).T[::-1]
        return xp.asarray(values, copy=True)

    return call(xp, *map(placed, call.arrays()))


class Examiner:
    """Adds its findings to a report. A faulty route stays off until the `with` block ends, so that
    it is reported once, and the routes that take its place are checked.
    """

    def __init__(self, xp: MLXBackend, report: Report) -> None:
        self._xp, self._report = xp, report
        self._already_off = set(disabled.routes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        _turn_off(self._already_off)

    def examine(self, trial: Trial) -> None:
        wanted = trial.run(CPU)
        steps = self._examine_route(trial, wanted, None)
        others = [route for step in steps if len(step._able) > 1 for route in step._able]
        for route in dict.fromkeys(others):
            if route.kind != "host":  # That is NumPy itself.
                self._examine_route(trial, wanted, route)

    def _examine_route(self, trial: Trial, wanted: Any, forced: Route | None) -> list[Decision]:
        self._report.calls += 1
        problem, steps = self._attempt(trial, wanted, forced)
        if not problem:
            return steps
        before = set(disabled.routes)
        # Inner steps come first, since a composite is only as right as the ops that it calls.
        on_gpu = [step for step in reversed(steps) if step.route in disabled.KINDS]
        for suspect in dict.fromkeys(f"{step.op}:{step.route}" for step in on_gpu):
            _turn_off({*before, suspect})
            is_still_wrong, new_steps = self._attempt(trial, wanted, forced)
            if not is_still_wrong:
                self._report.failures.append(Failure(trial.title, problem, suspect))
                return new_steps
        _turn_off(before)
        self._report.failures.append(Failure(trial.title, problem))
        return []

    def _attempt(
        self, trial: Trial, wanted: Any, forced: Route | None
    ) -> tuple[str | None, list[Decision]]:
        log = DecisionLog()
        try:
            with observed_by(log), force_route(forced) if forced else nullcontext():
                found = trial.run(self._xp)
            problem = trial.mismatch(found, wanted)
        except Exception as error:  # One broken route must not hide the state of the others.
            problem = f"{type(error).__name__}: {error}"
        return problem, log.steps()


def _turn_off(routes: set[str]) -> None:
    disabled.routes = routes
    forget_choices()
