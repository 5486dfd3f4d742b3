"""Runs an engine's ops one at a time and to their end, which is why they pair up in call order."""

from __future__ import annotations

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import mlx.core as mx
import numpy as np

from .._blocks import new_lock
from ..array.errors import DistributedError
from ..engines.mlx import evaluation
from ..engines.mlx.processor import CPU, Processor
from ..engines.mlx.transfer import export_host, import_host
from ._deadlines import Watchdog
from ._engines import ENGINES, join_error

#: Held while ranks agree and transfer, and never around an op of the backend, which may be a
#: user's. MPI, as MLX starts it, takes one call at a time in a process.
lock = new_lock()

_NOTE_BYTES = 256
_SENT, _RECEIVED = "send", "recv"
LOST_PEER = "a peer has died, or has not made this call"

P = ParamSpec("P")
R = TypeVar("R")


def _in_step(method: Callable[Concatenate[Channel, P], R]) -> Callable[Concatenate[Channel, P], R]:
    """A rank that stops between two transfers would pair the wrong bytes from then on."""

    @wraps(method)
    def exclusive(self: Channel, /, *args: P.args, **kwargs: P.kwargs) -> R:
        evaluation.require_unforked()
        with lock:
            if self._is_midway:
                raise DistributedError(
                    f"rank {self.rank} was interrupted inside a collective, so this group is out"
                    " of step; start the job again"
                )
            try:
                self._is_midway = True
                result = method(self, *args, **kwargs)
            except DistributedError:
                self._is_midway = False
                raise
            self._is_midway = False
            return result

    return exclusive


class Channel:
    """One of MLX's groups, with the notes by which its ranks check that they agree."""

    def __init__(self, engine: str, group: mx.distributed.Group, timeout: float) -> None:
        self.engine, self.group, self.timeout = engine, group, timeout
        self.rank, self.size = group.rank(), group.size()
        self.processor = Processor.of("gpu") if ENGINES[engine].on_gpu else CPU
        self._stream, self._watchdog = _resources(self.processor)
        self._is_broken = self._is_midway = False
        #: By peer: our sends that it has yet to answer, and its sends that we have yet to take.
        self._unanswered: dict[int, deque[str]] = defaultdict(deque)
        self._untaken: dict[int, deque[tuple[str, mx.array]]] = defaultdict(deque)

    @_in_step
    def run(
        self, op: str, *arguments: Any, label: str | None = None, agreed: str | None = None
    ) -> mx.array:
        """One op of `mx.distributed`, on arrays that are computed, once ranks agree on a call."""
        if agreed:
            self._agree(agreed)
        return self._run(op, *arguments, label=label)

    @_in_step
    def agree(self, call: str) -> None:
        """Raise on every rank unless all of them describe the same call."""
        self._agree(call)

    @_in_step
    def greet(self) -> None:
        """The ring engine takes whoever connects first for a neighbour. Find out that it is one."""
        try:
            self._agree("init", ENGINES[self.engine].join_failure)
        except DistributedError as error:
            raise join_error(self.engine, error) from error

    def _run(
        self, op: str, *arguments: Any, label: str | None = None, cause: str = LOST_PEER
    ) -> mx.array:
        what = f"{label or op} on rank {self.rank}"
        if self._is_broken:
            raise DistributedError(f"{what}: this group has lost a peer")
        function: Callable[..., mx.array] = getattr(mx.distributed, op)
        stream, watchdog = self._stream, self._watchdog
        result = function(*arguments, group=self.group, stream=stream)
        try:
            watchdog.expect(what, self.timeout, cause)
            mx.eval(result)  # Outside the evaluation lock: this stream and this array are ours.
            watchdog.relax()
        except BaseException as error:
            watchdog.relax()
            if not isinstance(error, RuntimeError):
                raise
            self._is_broken = True
            raise DistributedError(f"{what} failed on {self.engine}: {error}") from error
        return result

    def _agree(self, call: str, cause: str = LOST_PEER) -> None:
        self._hear_answers()
        notes = self._run("all_gather", self._note(call), label=call, cause=cause)
        calls = list(map(_text, export_host(notes, self.processor).reshape(self.size, -1)))
        if len(set(calls)) > 1:
            raise _disagreement(dict(enumerate(calls)))

    @_in_step
    def send(self, content: str, data: mx.array, peer: int) -> None:
        """Send bytes, with a note that the peer answers when it takes them.

        The answer is heard later, so that ranks may all send before any receives.
        """
        self._run("send", self._note(f"{_SENT} {data.size} {content}"), peer)
        if data.size:
            self._run("send", data, peer)
        self._unanswered[peer].append(content)

    @_in_step
    def receive(self, content: str, peer: int) -> mx.array:
        while not self._untaken[peer]:
            self._read_note(peer)
        sent, data = self._untaken[peer].popleft()
        self._run("send", self._note(f"{_RECEIVED} 0 {content}"), peer)
        if sent != content:
            raise _disagreement({peer: f"send {sent}", self.rank: f"recv {content}"})
        return data

    def hear_answers(self) -> None:
        """Wait until each peer has taken all that was sent to it, and agrees about it."""
        if any(self._unanswered.values()):
            _in_step(Channel._hear_answers)(self)

    def _hear_answers(self) -> None:
        for peer, unanswered in list(self._unanswered.items()):
            while unanswered:
                self._read_note(peer)

    def _read_note(self, peer: int) -> None:
        note = self._run("recv", (_NOTE_BYTES,), mx.uint8, peer, label=f"a wait for rank {peer}")
        text = _text(export_host(note, self.processor))
        kind, size, content = (*text.split(" ", 2), "", "")[:3]
        if kind == _SENT:
            shape = (int(size),)
            data = self._run("recv", shape, mx.uint8, peer) if int(size) else mx.array([], mx.uint8)
            self._untaken[peer].append((content, data))
        elif kind != _RECEIVED or not self._unanswered[peer]:
            self._is_broken = True
            raise _disagreement({peer: text, self.rank: "send or recv"})
        elif (sent := self._unanswered[peer].popleft()) != content:
            raise _disagreement({self.rank: f"send {sent}", peer: f"recv {content}"})

    def _note(self, text: str) -> mx.array:
        data = np.frombuffer(text.encode().ljust(_NOTE_BYTES), np.uint8)
        note: mx.array = import_host(data, self.processor)
        evaluation.evaluate(note)
        return note


class Call:
    """A channel for one transfer, before which the ranks compare `description`, if there is one."""

    def __init__(self, channel: Channel, description: str | None) -> None:
        self.rank, self.size, self.processor = channel.rank, channel.size, channel.processor
        self.run = partial(channel.run, agreed=description)


def brief(text: str) -> str:
    """`text`, short enough for a note. A digest stands for what is cut off."""
    if len(text) <= 180:
        return text
    return f"{text[:150]}... {hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _text(note: np.ndarray[Any, Any]) -> str:
    return note.tobytes().decode(errors="replace").rstrip()


def _disagreement(calls: dict[int, str]) -> DistributedError:
    listed = "; ".join(f"rank {rank}: {call}" for rank, call in sorted(calls.items()))
    return DistributedError(f"the ranks disagree ({listed})")


@cache
def _resources(processor: Processor) -> tuple[mx.Stream, Watchdog]:
    return evaluation.take_stream(processor.place), Watchdog()
