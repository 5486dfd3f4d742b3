"""`mlxbackend launch`: starts the ranks of a job, and stops them all when one fails."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from shutil import which
from typing import IO

from ..kernels.runtime.mlx_internals import LAUNCHER
from . import _rank

_LOOPBACK = "127.0.0.1"
#: How long ranks get to end by themselves after SIGTERM.
_GRACE_SECONDS = 3


def launch(
    script: Sequence[str],
    ranks: int | None,
    engine: str | None,
    hostfile: Path | None,
    timeout: float | None,
) -> int:
    """Run `python *script` on each rank, and give the job's exit status."""
    if not Path(script[0]).is_file():
        raise ValueError(f"there is no script {script[0]}")
    if (ranks is None) == (hostfile is None) or (ranks is not None and ranks < 1):
        raise ValueError("give either -n, with at least 1, or --hostfile")
    settings = {"PYTHONUNBUFFERED": "1"}
    if timeout is not None:
        settings["MLXBACKEND_TIMEOUT"] = str(timeout)
    # By its path, which spares each rank a second import of MLX.
    command = [sys.executable, "-P", _rank.__file__, *script]
    with tempfile.TemporaryDirectory() as scratch:
        if ranks is None:
            options = [f"--hostfile={hostfile}", *(f"--env={k}={v}" for k, v in settings.items())]
            options += [f"--backend={engine}"] if engine else []
            jobs = [([sys.executable, "-c", LAUNCHER, *options, "--", *command], settings)]
        elif engine == "mpi":
            jobs = [([*_mpirun(ranks), *command], settings)]
        else:
            variables = settings | _rendezvous(engine or "ring", ranks, Path(scratch))
            jobs = [(command, variables | _own_settings(engine, rank)) for rank in range(ranks)]
        return _supervise(jobs)


def _mpirun(ranks: int) -> list[str]:
    if not which("mpirun"):
        raise ValueError("the mpi engine needs Open MPI's mpirun on PATH")
    return ["mpirun", "-n", str(ranks), "--host", f"localhost:{ranks}", "--bind-to", "none"]


def _rendezvous(engine: str, ranks: int, scratch: Path) -> dict[str, str]:
    if engine == "nccl":
        port = str(_free_ports(1)[0])
        return {"NCCL_HOST_IP": _LOOPBACK, "NCCL_PORT": port, "MLX_WORLD_SIZE": str(ranks)}
    if engine != "ring":
        raise ValueError(f"the {engine} engine links several machines, so it needs --hostfile")
    addresses = [[f"{_LOOPBACK}:{port}"] for port in _free_ports(ranks)]
    (hosts := scratch / "hosts.json").write_text(json.dumps(addresses) * (ranks > 1), "utf-8")
    return {"MLX_HOSTFILE": str(hosts)}


def _own_settings(engine: str | None, rank: int) -> dict[str, str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    gpu = visible[rank % len(visible)] or str(rank)
    return {"MLX_RANK": str(rank)} | ({"CUDA_VISIBLE_DEVICES": gpu} if engine == "nccl" else {})


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((_LOOPBACK, 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


def _supervise(jobs: list[tuple[list[str], dict[str, str]]]) -> int:
    processes: list[subprocess.Popen[bytes]] = []
    readers, failures = [], list[int]()
    with _noting_signals(failures):
        try:
            for command, variables in jobs:
                pipe = subprocess.PIPE
                process = subprocess.Popen(
                    command,
                    env=os.environ | variables,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    start_new_session=True,
                )
                processes.append(process)
                for pair in ((process.stdout, sys.stdout), (process.stderr, sys.stderr)):
                    readers.append(threading.Thread(target=_relay, args=(*pair, failures)))
                    readers[-1].start()
            while not failures and None in (codes := [one.poll() for one in processes]):
                failures += filter(None, codes)
                time.sleep(0.02)
            failures += filter(None, [one.poll() for one in processes])
        finally:
            _stop(processes)
    for reader in readers:
        reader.join()
    return _rank.exit_status(failures[0]) if failures else 0


@contextmanager
def _noting_signals(failures: list[int]) -> Iterator[None]:
    """A second Ctrl-C must not interrupt the clean-up that the first began."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    previous = [signal.signal(one, lambda number, _: failures.append(-number)) for one in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, previous, strict=True):
            signal.signal(number, handler)


def _relay(source: IO[bytes], to: IO[str], failures: list[int]) -> None:
    """MLX's launcher exits with 0 after a failure, so a rank's last line has to tell."""
    for line in source:
        if failure := _rank.FAILURE.match(line):
            failures.append(int(failure[1]))
        with suppress(BrokenPipeError):
            os.write(to.fileno(), line)


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """End each one's session, with all that it has started."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in processes:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, number)
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
