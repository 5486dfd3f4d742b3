"""Einstein summation, as a sequence of matrix products."""

from __future__ import annotations

import math
import operator
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple, TypeAlias

from ...array.array import Array
from ...array.dtypes import DTypeLike
from ...array.outputs import Out
from ...array.shapes import Shape, require_choice
from ...dispatch.family import Family, op

#: A letter, or for an axis under an ellipsis its position from the ellipsis's end: -1, -2, ...
Label: TypeAlias = str | int

_LETTERS = ascii_uppercase + ascii_lowercase
_SUBSCRIPTS = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class Term(NamedTuple):
    array: Array
    labels: list[Label]


def _spelled(sublist: Iterable[Any]) -> str:
    """The subscripts for a list of numbers, as in `einsum(a, [0, 1], [1, 0])`."""
    letters = []
    for item in sublist:
        if item is not ... and not 0 <= operator.index(item) < len(_LETTERS):
            raise ValueError(f"subscript {item} is not within the valid range [0, 52)")
        letters.append("..." if item is ... else _LETTERS[item])
    return "".join(letters)


def _split(subscripts: str) -> tuple[str, bool, str]:
    """The letters before the ellipsis, whether there is one, and the letters after it."""
    if not (match := _SUBSCRIPTS.fullmatch(subscripts)):
        raise ValueError(f"subscripts must be letters and at most one '...', got {subscripts!r}")
    return match[1], bool(match[2]), match[3]


def _input_labels(subscripts: str, shape: Shape) -> list[Label]:
    before, has_ellipsis, after = _split(subscripts)
    spare = len(shape) - len(before) - len(after)
    if spare < 0 or (spare and not has_ellipsis):
        raise ValueError(f"subscripts {subscripts!r} do not fit an operand of shape {shape}")
    return [*before, *range(-spare, 0), *after]


def _output_labels(subscripts: str | None, terms: Sequence[Term]) -> list[Label]:
    counts = Counter(label for term in terms for label in term.labels)
    unnamed = sorted(label for label in counts if isinstance(label, int))
    if subscripts is None:
        single = [label for label in counts if isinstance(label, str) and counts[label] == 1]
        return [*unnamed, *sorted(single)]
    before, has_ellipsis, after = _split(subscripts)
    if unnamed and not has_ellipsis:
        raise ValueError(f"output {subscripts!r} needs a '...' for the axes that have no letter")
    labels: list[Label] = [*before, *unnamed, *after]
    if len(set(labels)) < len(labels) or not set(labels) <= set(counts):
        raise ValueError(f"output {subscripts!r} must name distinct subscripts of the operands")
    return labels


def _lengths(terms: Sequence[Term]) -> dict[Label, int]:
    """The length of each label. Between operands, a length of one broadcasts."""
    lengths: dict[Label, int] = {}
    for array, labels in terms:
        for label, length in zip(labels, array.shape, strict=True):
            known = lengths.get(label, 1)
            if length != array.shape[labels.index(label)] or len({1, known, length}) > 2:
                name = label if isinstance(label, str) else "..."
                shapes = " ".join(str(term.array.shape) for term in terms)
                raise ValueError(f"subscript {name!r} has different lengths in shapes {shapes}")
            lengths[label] = known if length == 1 else length
    return lengths


def _arranged(term: Term, *groups: list[Label]) -> Array:
    """The array with one axis for each group of labels."""
    axes = [[term.labels.index(label) for label in group] for group in groups]
    shape = [math.prod(term.array.shape[axis] for axis in group) for group in axes]
    return term.array.transpose([axis for group in axes for axis in group]).reshape(shape)


class Einsum(Family):
    @op
    def einsum(
        self,
        /,
        *operands: Any,
        out: Out = None,
        dtype: DTypeLike | None = None,
        optimize: bool | str | Sequence[Any] = False,
    ) -> Array:
        """The sum of products that subscripts describe, as in `einsum("ij,jk->ik", a, b)`.

        Operands are always contracted in pairs, in a greedy order, whichever `optimize` is given.
        """
        # A sequence is a path of contractions, or a strategy and a limit on memory.
        strategy = optimize[0] if isinstance(optimize, list | tuple) and optimize else optimize
        require_choice("optimize", strategy, False, True, "greedy", "optimal", "einsum_path")
        terms, output = self._parsed(operands, dtype)
        lengths = _lengths(terms)
        terms = [self._plain(term, lengths) for term in terms]

        def needed(*absent: int) -> set[Label]:
            others = [term.labels for i, term in enumerate(terms) if i not in absent]
            return set(output).union(*others)

        def growth(pair: tuple[int, int]) -> int:
            kept = needed(*pair) & {label for i in pair for label in terms[i].labels}
            size = math.prod(lengths[label] for label in kept)
            return size - sum(terms[i].array.size for i in pair)

        terms = [self._summed(term, needed(i)) for i, term in enumerate(terms)]
        while len(terms) > 1:
            i, j = min(combinations(range(len(terms)), 2), key=growth)
            terms[i] = self._contracted(terms[i], terms[j], needed(i, j), lengths)
            del terms[j]
        return _arranged(terms[0], *[[label] for label in output])

    def _parsed(
        self, arguments: tuple[Any, ...], dtype: DTypeLike | None
    ) -> tuple[list[Term], list[Label]]:
        if len(arguments) < 2:
            raise ValueError("needs subscripts and at least one operand")
        if isinstance(arguments[0], str):
            left, arrow, right = arguments[0].replace(" ", "").partition("->")
            inputs, output, operands = left.split(","), right if arrow else None, arguments[1:]
        else:
            inputs, operands = list(map(_spelled, arguments[1::2])), arguments[:-1:2]
            output = _spelled(arguments[-1]) if len(arguments) % 2 else None
        if len(inputs) != len(operands):
            raise ValueError(f"got subscripts for {len(inputs)} operands, but {len(operands)} came")
        arrays = list(map(self._adopt, operands))
        common = self._dtype(dtype, self._common_dtype(arrays))
        if dtype is not None and not all(self._xp.can_cast(x, common) for x in arrays):
            raise TypeError(f"cannot cast {self._common_dtype(arrays)} safely to {common}")
        terms = [
            Term(self._cast(x, common), _input_labels(subscripts, x.shape))
            for x, subscripts in zip(arrays, inputs, strict=True)
        ]
        return terms, _output_labels(output, terms)

    def _plain(self, term: Term, lengths: dict[Label, int]) -> Term:
        """`term` along the diagonal of each repeated label, and without its broadcast axes."""
        xp = self._xp
        x, labels = term
        while repeated := [label for label in labels if labels.count(label) > 1]:
            pair = [axis for axis, label in enumerate(labels) if label == repeated[0]][:2]
            x = xp.linalg.diagonal(xp.moveaxis(x, pair, (-2, -1)))
            labels = [label for axis, label in enumerate(labels) if axis not in pair] + repeated[:1]
        spread = [axis for axis, label in enumerate(labels) if x.shape[axis] != lengths[label]]
        kept = [label for axis, label in enumerate(labels) if axis not in spread]
        return Term(xp.squeeze(x, spread), kept)

    def _summed(self, term: Term, needed: set[Label]) -> Term:
        x, labels = term
        if axes := [axis for axis, label in enumerate(labels) if label not in needed]:
            x = self._xp.sum(x, axis=axes, dtype=x.dtype)
        return Term(x, [label for label in labels if label in needed])

    def _contracted(self, a: Term, b: Term, needed: set[Label], lengths: dict[Label, int]) -> Term:
        """The product of two terms, summed over the shared labels that nothing else needs."""
        batch = [label for label in a.labels if label in b.labels and label in needed]
        inner = [label for label in a.labels if label in b.labels and label not in needed]
        rows = [label for label in a.labels if label not in b.labels]
        columns = [label for label in b.labels if label not in a.labels]
        left, right = _arranged(a, batch, rows, inner), _arranged(b, batch, inner, columns)
        product = left @ right if inner else left * right
        labels = batch + rows + columns
        return Term(product.reshape([lengths[label] for label in labels]), labels)
