"""Ends a process that waits too long for its peers. A wait inside MLX cannot be interrupted."""

import faulthandler
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Watchdog:
    """Looks at its deadline now and then, so that setting one costs next to nothing."""

    def __init__(self) -> None:
        self._wait: tuple[float, float, str] | None = None
        threading.Thread(target=self._watch, name="mlxbackend-watchdog", daemon=True).start()

    def expect(self, what: str, timeout: float) -> None:
        self._wait = time.monotonic() + timeout, timeout, what

    def relax(self) -> None:
        self._wait = None

    def _watch(self) -> None:
        while not ((wait := self._wait) and time.monotonic() > wait[0]):
            time.sleep(0.2)
        end_process(
            f"{wait[2]} timed out after {wait[1]:g} s: a peer has died, or has not made this call"
        )


def end_process(reason: str) -> None:
    try:
        print(f"mlxbackend: {reason}", file=sys.stderr, flush=True)
        sys.stdout.flush()
    finally:
        os._exit(1)


@contextmanager
def fatal_deadline(timeout: float) -> Iterator[None]:
    """For MLX's calls that keep Python's lock, which no Python thread could watch."""
    faulthandler.dump_traceback_later(timeout, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
