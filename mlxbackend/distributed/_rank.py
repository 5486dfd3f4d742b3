"""Runs a script as one rank: prefixes its output, reports its end, and never outlives its parent.

The launcher runs this file by its path, so it imports nothing of the package.
"""

import os
import re
import runpy
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO

FAILURE = re.compile(rb"mlxbackend: rank \d+ failed with status (\d+)")
_INSIDE = "--inside"


def exit_status(returncode: int) -> int:
    """As a shell gives it."""
    return 128 - returncode if returncode < 0 else returncode


def supervise(script: list[str]) -> int:
    under_mpi = "OMPI_COMM_WORLD_RANK" in os.environ
    rank = os.environ["OMPI_COMM_WORLD_RANK" if under_mpi else "MLX_RANK"]
    command = [sys.executable, *(["-P", __file__, _INSIDE] if under_mpi else []), *script]
    parent, pipe = os.getppid(), subprocess.PIPE
    child = subprocess.Popen(
        command,
        env=os.environ | {"MLX_RANK": rank},
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
    )
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    prefix = f"[{rank}] ".encode()
    readers = [
        threading.Thread(target=_prefix, args=(source, descriptor, prefix), daemon=True)
        for descriptor, source in ((1, child.stdout), (2, child.stderr))
    ]
    for reader in readers:
        reader.start()
    while child.poll() is None:
        if stopping.wait(0.02) or os.getppid() != parent:
            stopping.set()
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)
            child.kill()
    for reader in readers:
        reader.join(1)  # A process that the script left behind may hold the pipe open.
    status = exit_status(child.returncode)
    if status and not stopping.is_set():
        # It must begin a line, and MLX's launcher may be halfway through one of its own.
        os.write(2, f"\nmlxbackend: rank {rank} failed with status {status}\n".encode())
    return status


def _prefix(source: IO[bytes], descriptor: int, prefix: bytes) -> None:
    for line in source:
        with suppress(BrokenPipeError):
            os.write(descriptor, prefix + line.removesuffix(b"\n") + b"\n")


def run_inside(script: list[str]) -> None:
    """A rank that fails must skip MPI's finalisation, which would wait for all the others."""
    sys.argv = script
    sys.path.insert(0, str(Path(script[0]).resolve().parent))
    try:
        runpy.run_path(script[0], run_name="__main__")
        return
    except SystemExit as request:
        if not request.code:
            return
        status = request.code if isinstance(request.code, int) else 1
        if not isinstance(request.code, int):
            print(request.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    if sys.argv[1] == _INSIDE:
        run_inside(sys.argv[2:])
    else:
        os._exit(supervise(sys.argv[1:]))
