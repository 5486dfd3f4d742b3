"""Cuts the chain of a loop that reads no value, and at the same op each time.

A cut after a fixed number of steps would drift through the loop's body, and each place would need
a kernel of its own. So each term has a rank, a hash of the last few ops that lead to it. The least
rank in the second half of a chain names one place in the body, and the cut waits for that place.
"""

from . import chains, pacing
from .evaluation import lock
from .terms import STORED, Term, Window

#: The depths from which ranks are compared, from which a cut may come, and at which it must.
_WATCHED, SHORTEST, LONGEST = 12, 24, 48
#: An op shifts out of the rank after ten more.
_SHIFT, _MASK = 3, (1 << 30) - 1
_NONE: frozenset[object] = frozenset()


def place(term: Term) -> bool:
    """Measure a new term, and cut before it if that is due. True if a GPU starts on the cut."""
    parent = _measure(term)
    if parent is None:
        term.rank = term.least = term.step.code & _MASK
        return False
    rank = term.rank = (parent.rank << _SHIFT) + term.step.code & _MASK
    depth, least = term.depth, parent.least
    term.least = rank if depth <= _WATCHED or (rank < least and depth < SHORTEST) else least
    if depth < SHORTEST and len(term.arrays) <= chains.MAX_ARRAYS:
        return False
    has_started = False
    with lock:
        while parent and _is_due(term, parent):
            if term.epoch == chains.epoch:
                step, value = parent.step, chains.force(parent)
                has_started = pacing.run_ahead(value, step.processor, step.target.stream)
            parent = _measure_again(term, chains.epoch)
    return has_started


def _is_due(term: Term, parent: Term) -> bool:
    if term.depth >= SHORTEST and (term.rank <= parent.least or term.depth >= LONGEST):
        return True
    return len(term.arrays) > chains.MAX_ARRAYS


def _measure(term: Term) -> Term | None:
    """Set its depth and its arrays, and give its deepest argument that waits."""
    parent, depth, arrays, epoch = None, 0, _NONE, chains.epoch
    for one in term.arguments:
        if type(one) is Term:
            if one.value is not None:
                arrays |= {id(one.value)}
                continue
            arrays = arrays | one.arrays if arrays else one.arrays
            if one.depth > depth:
                parent, depth = one, one.depth
            if one.epoch < epoch:
                epoch = one.epoch
        elif type(one) is Window:
            arrays |= {one.identity}
        elif type(one) in STORED:
            arrays |= {id(one)}
    term.depth, term.arrays, term.epoch = depth + 1, arrays, epoch
    return parent


def _measure_again(term: Term, epoch: int) -> Term | None:
    """Terms on the way may have been computed since they were measured."""
    for one in term.arguments:
        if type(one) is Term and one.value is None and one.epoch < epoch:
            _measure_again(one, epoch)
    return _measure(term)
