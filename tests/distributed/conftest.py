"""Runs real ranks on the loopback address."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ENVIRONMENT = {
    "PYTHONPATH": os.pathsep.join(
        [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    ),
    "OPENBLAS_NUM_THREADS": "1",
    # Open MPI: allow a container's root user, use shared memory alone, and share the cores.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi,uct,usnic",
    "OMPI_MCA_oob_tcp_if_include": "127.0.0.0/8",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}
_PRELUDE = """
import os, signal, sys, time
import numpy as np
import mlxbackend
from mlxbackend import distributed
xp = mlxbackend.MLXBackend("cpu")
rank = int(os.environ["MLX_RANK"])
"""


class Launcher:
    def __init__(self, folder):
        self.folder, self.environment = folder, os.environ | ENVIRONMENT

    def script(self, source):
        (path := self.folder / "a script.py").write_text(_PRELUDE + textwrap.dedent(source))
        return path

    def start(self, *arguments):
        command = [sys.executable, "-m", "mlxbackend", "launch", *map(str, arguments)]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=self.environment, stdout=pipe, stderr=pipe, text=True)

    def run(self, *arguments):
        """The status, the output and the errors."""
        with self.start(*arguments) as process:
            try:
                output, errors = process.communicate(timeout=200)
            finally:
                process.terminate()
        return process.returncode, output, errors


@pytest.fixture
def launcher(tmp_path):
    return Launcher(tmp_path)


@pytest.fixture(params=["ring", "mpi"])
def engine(request):
    return request.param
