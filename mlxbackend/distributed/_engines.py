"""MLX's engines: which one launched this process, how to join it, and what it lacks."""

import atexit
import ctypes
import ctypes.util
import os
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import mlx.core as mx

from ..array.errors import DistributedError
from ._deadlines import within_deadline


class Engine(NamedTuple):
    #: The variable that its launcher sets.
    marker: str
    lacks: frozenset[str] = frozenset()
    #: It works on a GPU's stream and memory. The others need the CPU's.
    on_gpu: bool = False
    #: What keeps its ranks from joining.
    join_failure: str = "a peer has not started, or has died"


ENGINES = {
    "ring": Engine(
        "MLX_HOSTFILE",
        frozenset({"split"}),
        join_failure="a peer has not started or has died, or a stray connection reached a rank's"
        " port first and was taken for its neighbour",
    ),
    "mpi": Engine("OMPI_COMM_WORLD_SIZE"),
    "nccl": Engine("NCCL_HOST_IP", frozenset({"send", "recv", "recv_like"}), on_gpu=True),
    "jaccl": Engine("MLX_IBV_DEVICES", frozenset({"split"})),
}
#: That of a process that was not launched.
ALONE = "none"


def launched_by() -> str:
    """The engine whose launcher started this process."""
    found = next((name for name, one in ENGINES.items() if one.marker in os.environ), None)
    if found is None and "MLX_RANK" in os.environ:
        markers = ", ".join(one.marker for one in ENGINES.values())
        raise DistributedError(f"MLX_RANK is set, but none of {markers} says where the peers are")
    return found or ALONE


def join(name: str, timeout: float) -> mx.distributed.Group | None:
    """Connect to all other ranks. None if there are no others."""
    try:
        if name == ALONE or _is_only_rank(name):
            return None
        if name == "mpi" and (library := _mpi_library()):
            os.environ.setdefault("MLX_MPI_LIBNAME", library)
        group = _wait_for_every_rank_to_join(name, timeout)
    except (OSError, RuntimeError, ValueError) as error:
        raise join_error(name, error) from error
    if name == "ring":
        _never_destroy(group)  # Its destructor can wait for ever for its own threads.
    elif name == "mpi":
        # Its destructor finalises MPI, but Python may exit without calling it.
        _never_destroy(group)
        atexit.register(_finalise_mpi_last)
    return group


def join_error(name: str, error: Exception) -> DistributedError:
    # MLX's own errors and ours are RuntimeErrors. The others come from the job's settings.
    cause = f"; {ENGINES[name].join_failure}" if isinstance(error, RuntimeError) else ""
    return DistributedError(f"this rank cannot join its peers on {name}: {error}{cause}")


def _wait_for_every_rank_to_join(name: str, timeout: float) -> mx.distributed.Group:
    reason = f"init timed out after {timeout:g} s: {ENGINES[name].join_failure}"
    return within_deadline(partial(mx.distributed.init, strict=True, backend=name), timeout, reason)


def _is_only_rank(name: str) -> bool:
    marker = os.environ.get(ENGINES[name].marker, "")
    if name == "ring" and marker:
        return not Path(marker).read_text("utf-8").strip()  # As MLX's launcher writes it.
    return name == "mpi" and marker == "1"


def _mpi_library() -> str | None:
    """MLX looks only for the name that a development package installs."""
    mpirun = shutil.which("mpirun")
    beside = sorted(Path(mpirun).resolve().parents[1].glob("lib/libmpi.*")) if mpirun else []
    shared = [path for path in beside if {".so", ".dylib"} & set(path.suffixes)]
    return str(shared[0]) if shared else ctypes.util.find_library("mpi")


def _finalise_mpi_last() -> None:
    """Not after an error: it would wait for all ranks, while they wait for this one."""
    if not hasattr(sys, "last_value"):
        # Other exit handlers may still communicate. MLX has made MPI's symbols global.
        ctypes.pythonapi.Py_AtExit(ctypes.CDLL(None).MPI_Finalize)


def _never_destroy(group: mx.distributed.Group) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(group))
