"""The recursion of CTC, against that of plain probabilities in NumPy's float64."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, product

import mlx.core as mx
import numpy as np

from ...proof import Case
from ...proof.samples import host, normal
from . import MAX_STATES, arrivals, losses


def cases() -> Iterator[Case]:
    for shape in [(1, 1, 1), (9, 3, 7), (6, 2, 301), (3, 1, MAX_STATES)]:
        emissions, can_skip = normal(shape), host(normal(shape[1:], seed=1)) > 0
        # Every other state is a start, so that none stays out of reach after the first step.
        is_start = np.broadcast_to(np.arange(shape[2]) % 2 == 0, shape[1:])
        chances = [is_start.astype(np.float64)]
        for emitted in host(emissions)[:-1]:
            scores = np.pad(chances[-1] * np.exp(emitted), [(0, 0), (2, 0)])
            chances.append(scores[:, 2:] + scores[:, 1:-1] + can_skip * scores[:, :-2])
        with np.errstate(divide="ignore"):
            control = np.log(chances).clip(-1e30)
        skips, starts = (mx.array(mask.tolist()) for mask in (can_skip, is_start))
        candidate = partial(arrivals, emissions=emissions, can_skip=skips, is_start=starts)
        yield Case(f"arrivals {shape}", candidate, control, atol=1e-5)
    yield _against_all_paths()


def _against_all_paths() -> Case:
    """The last three items have a fault, and like the impossible one before them, no loss."""
    labels = np.array([[1, 2], [1, 1], [2, 7], [0, 0], [2, 2], [1, 0], [1, 2], [1, 2]])
    durations, lengths = np.array([[5, 4, 1, 0, 2, 0, 6, 0], [2, 2, 1, 0, 2, 2, 0, -1]])
    log_probs, control = normal((5, len(labels), 3)), np.zeros(len(labels))
    for item, values in enumerate(host(log_probs).swapaxes(0, 1)[:4]):
        wanted = list(labels[item, : lengths[item]])
        paths = product(range(3), repeat=durations[item])
        kept = [path for path in paths if [one for one, _ in groupby(path) if one] == wanted]
        scores = [values[range(len(path)), path].sum(dtype=np.float64) for path in kept]
        control[item] = -np.logaddexp.reduce(scores)
    given = list(map(mx.array, (labels, durations, lengths)))
    return Case(
        "losses",
        lambda target: losses(target, log_probs, *given, blank=0, impossible=0),
        [control, np.array([0, 0, 0, 0, 0, 1, 2, 3], np.int32)],
        atol=1e-5,
    )
