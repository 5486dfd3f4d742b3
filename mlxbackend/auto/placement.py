"""Chooses the side on which a call runs.

An array moves only once staying has cost as much as moving. A trip to the GPU that did not pay for
itself doubles the price of the next, so that no loop sends an array to and fro. The way back is
never made dearer: on the host, nothing is slower than in NumPy.

A loop may also lose more on small calls and copies than the GPU saves it. That debt raises the size
at which work goes there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from . import costs, site
from .residence import Residence

_MOST_DOUBLINGS = 12
#: In microseconds. Each unit of debt counts the GPU's latency once more.
_DEBT_UNIT, _MOST_DEBT = 1000.0, 16_000.0
#: The share of a saving forgone that pays debt off, so that the GPU is tried again.
_FORGIVEN = 0.1
_debt = 0.0


class Need(NamedTuple):
    """What a call needs of one operand."""

    #: None for an array that is not ours.
    home: Residence | None
    nbytes: int
    is_written: bool = False


@dataclass(slots=True)
class _Trips:
    """Those of all arrays of about one size, since a loop's arrays are new at each turn."""

    doublings: int = 0
    is_under_way: bool = False
    #: The time that the GPU has saved on this trip.
    earned: float = 0.0


_trips: defaultdict[int, _Trips] = defaultdict(_Trips)


def _trips_of(nbytes: int) -> _Trips:
    return _trips[nbytes.bit_length()]


def _owe(time: float) -> None:
    global _debt
    _debt = min(max(_debt + time, 0.0), _MOST_DEBT)


def wariness(latency: float) -> float:
    """What the debt adds to the latency of a call."""
    return latency * (_debt // _DEBT_UNIT)


def forgo(saving: float) -> None:
    """For a call that stays on the host, of which the GPU would have saved so much time."""
    if _debt and saving > 0:
        _owe(-_FORGIVEN * saving)


def earn(saving: float, homes: Iterable[Residence]) -> None:
    """For a call that runs on the GPU."""
    if _debt or saving < 0:
        _owe(-saving)
    for size in {home.nbytes.bit_length() for home in homes}:
        _trips[size].earned += saving


def _note(event: site.Event) -> None:
    if event.kind != "host":
        _owe(min(costs.of_moving(event.nbytes), 4 * costs.MOVE))
    trips = _trips_of(event.nbytes)
    if event.kind == "upload" and not trips.is_under_way:
        trips.is_under_way, trips.earned = True, 0.0
    elif event.kind == "download" and trips.is_under_way:
        has_paid = trips.earned > 4 * costs.of_moving(event.nbytes)
        trips.doublings = 0 if has_paid else min(trips.doublings + 1, _MOST_DOUBLINGS)
        trips.is_under_way = False


site.watchers.append(_note)


def forget_trips() -> None:
    _trips.clear()
    _owe(-_MOST_DEBT)


def takes_part(home: Residence, nbytes: int) -> bool:
    """Whether a copy of just a view is the better bargain. If so, its cost counts as staying."""
    cost = costs.of_moving(nbytes)
    if is_cheaper := 4 * nbytes < home.nbytes and cost < _price_of_move(home):
        home.paid += cost / costs.of_moving(home.nbytes)
        _trips_of(home.nbytes).earned -= cost
    return is_cheaper


def _surcharge(nbytes: int) -> int:
    return 1 << _trips_of(nbytes).doublings


def _price_of_move(home: Residence) -> float:
    times = _surcharge(home.nbytes) if home.on_host else 1
    return costs.of_moving(home.nbytes) * max(times - home.paid, 0)


def _price(need: Need) -> float:
    home, nbytes, is_written = need
    if home is None or not home.can_move:
        return costs.of_moving(nbytes) * _surcharge(nbytes)
    if is_written or 4 * nbytes >= home.nbytes:
        return _price_of_move(home)
    return min(_price_of_move(home), costs.of_moving(nbytes))


def _whole(needs: Sequence[Need]) -> float:
    return sum([costs.of_moving(one.home.nbytes if one.home else one.nbytes) for one in needs])


def choose(saving: float, latency: float, needs: Sequence[Need]) -> tuple[bool, float]:
    """Whether to run on the GPU, which would save so much time, and what the results have paid."""
    on_host_only: list[Need] = []
    on_gpu_only: list[Need] = []
    seen: set[Residence | None] = set()
    for need in needs:
        if (home := need.home) is None or home not in seen:
            seen.add(home)
            if home is None or (home.gpu is None and not home.is_blank):
                on_host_only.append(need)
            elif not home.on_host:
                on_gpu_only.append(need)
    expected = saving - wariness(latency)
    prefers_gpu, gain, paid = expected > 0, abs(expected), 0.0
    away, there = (on_host_only, on_gpu_only) if prefers_gpu else (on_gpu_only, on_host_only)
    is_worth = not away or 3 * _whole(away) <= gain
    if has_its_way := is_worth or sum(map(_price, away)) - sum(map(_price, there)) <= gain:
        for home, _, _ in there:
            if home and home.paid:
                home.paid = max(home.paid - gain / _whole(there), 0)
    else:
        share = gain / _whole(away)
        for home, _, _ in away:
            if home:
                home.paid += share
                paid = max(paid, home.paid)
    if goes := prefers_gpu == has_its_way:
        earn(saving, filter(None, seen))
    else:
        forgo(saving)
    return goes, paid
